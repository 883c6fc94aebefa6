//! Who deleted a row, and what a row held before it came back with no earlier copy.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::{Asker, List, literal};
use crate::dataverse::Result;
use crate::model::causes::{AuditedWrite, EarlierValue, Period, Source, TableQuestion};
use crate::model::{Layout, text};

const UPDATE: i64 = 2;
const DELETE: i64 = 3;
const SELECT: &str = "createdon,operation,objecttypecode,_objectid_value,_userid_value";
/// Where the list has no values, this many rows are asked for one by one.
const ROWS_ASKED_SINGLY: usize = 10;
const VALUE_WIDTH: usize = 200;

#[derive(Deserialize)]
struct Entry {
    createdon: Option<Timestamp>,
    operation: Option<i64>,
    #[serde(rename = "_objectid_value")]
    id: Option<Uuid>,
    #[serde(rename = "_userid_value")]
    user: Option<String>,
    #[serde(rename = "_userid_value@OData.Community.Display.V1.FormattedValue")]
    user_name: Option<String>,
    changedata: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ChangeData {
    changed_attributes: Vec<ChangedAttribute>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ChangedAttribute {
    logical_name: String,
    old_value: Value,
}

impl Entry {
    fn into_write(
        self,
        layout: &Layout,
        operation: i64,
        wanted: &HashMap<Uuid, Option<String>>,
    ) -> Option<AuditedWrite> {
        let id = self.id.filter(|id| wanted.contains_key(id) && self.operation == Some(operation))?;
        let data: ChangeData = self.changedata.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let earlier = data.changed_attributes.into_iter().filter_map(|ChangedAttribute { logical_name, old_value }| {
            let text =
                old_value.as_str().map(str::to_owned).or_else(|| (!old_value.is_null()).then(|| old_value.to_string()));
            earlier_value(layout, &logical_name, text)
        });
        Some(AuditedWrite {
            table: layout.table.logical_name.clone(),
            id,
            name: wanted[&id].clone(),
            at: self.createdon,
            by: self.user_name.or(self.user),
            deleted: operation == DELETE,
            earlier: earlier.collect(),
        })
    }
}

/// A column that the user chose not to fetch does not enter the session this way either.
fn earlier_value(layout: &Layout, name: &str, value: Option<String>) -> Option<EarlierValue> {
    let column = layout.columns.iter().find(|column| column.logical_name == name || column.property == name)?;
    Some(EarlierValue {
        column: column.logical_name.clone(),
        value: value.map(|value| text::clip(&value, VALUE_WIDTH)),
    })
}

impl Asker<'_> {
    pub(super) async fn audit(&self, asked: &TableQuestion) -> Result<()> {
        let TableQuestion { layout, period: Period { from, to }, deleted, without_copy } = asked;
        let filter = |operation| {
            let table = literal(&layout.table);
            format!(
                "objecttypecode eq {table} and operation eq {operation} and createdon ge {from:.0} and createdon le {to:.0}"
            )
        };
        let mut writes = Vec::new();
        if !deleted.is_empty() {
            let deleted = deleted.iter().cloned().collect();
            let entries = self.list::<Entry>(entries(SELECT, &filter(DELETE))).await?;
            writes.extend(entries.into_iter().filter_map(|entry| entry.into_write(layout, DELETE, &deleted)));
        }
        if !without_copy.is_empty() {
            // Microsoft does not promise `changedata`, so its failure is no gap yet.
            let mut listed = Vec::<Entry>::new();
            let read = self.read_into(&mut listed, &entries(&format!("{SELECT},changedata"), &filter(UPDATE))).await;
            if read.is_ok() && listed.iter().all(|entry| entry.changedata.is_some()) {
                let wanted = without_copy.iter().cloned().collect();
                writes.extend(listed.into_iter().filter_map(|entry| entry.into_write(layout, UPDATE, &wanted)));
            } else {
                writes.extend(self.audit_singly(asked).await?);
            }
        }
        writes.retain(|write| write.deleted || !write.earlier.is_empty());
        self.keep(|causes| causes.audit.extend(writes));
        Ok(())
    }

    async fn audit_singly(
        &self,
        TableQuestion { layout, period, without_copy, .. }: &TableQuestion,
    ) -> Result<Vec<AuditedWrite>> {
        let mut writes = Vec::new();
        for (id, name) in without_copy.iter().take(ROWS_ASKED_SINGLY) {
            let entries = match self.client.audit_entries(layout, *id).await {
                Ok(entries) => entries,
                Err(error) => return self.note_failure(Source::Audit, error).map(|()| writes),
            };
            for entry in
                entries.into_iter().filter(|entry| entry.at.is_some_and(|at| (period.from..=period.to).contains(&at)))
            {
                let earlier =
                    entry.values.into_iter().filter_map(|it| earlier_value(layout, &it.property, it.old)).collect();
                let table = layout.table.logical_name.clone();
                writes.push(AuditedWrite {
                    table,
                    id: *id,
                    name: name.clone(),
                    at: entry.at,
                    by: entry.user,
                    deleted: false,
                    earlier,
                });
            }
        }
        if without_copy.len() > ROWS_ASKED_SINGLY {
            self.note_cut(Source::Audit, ROWS_ASKED_SINGLY);
        }
        Ok(writes)
    }
}

fn entries<'a>(select: &'a str, filter: &'a str) -> List<'a> {
    List { page_size: 5000, pages: 2, ..List::new(Source::Audit, "audits", select, filter) }
}
