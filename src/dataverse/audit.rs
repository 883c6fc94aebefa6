//! A row's audit entries, and why there may be none.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::metadata::{List, definition_path};
use super::page::LABEL;
use super::query::escaped;
use super::{Client, DataverseError, Reason, Result};
use crate::model::{Layout, Table, TableKind, Value, text};

const NEWEST_ENTRIES: u32 = 50;
const VALUE_WIDTH: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Audit {
    /// Newest first.
    pub entries: Vec<AuditEntry>,
    /// Set exactly when there are no entries.
    pub why_empty: Option<String>,
    /// The service holds older entries too.
    pub more: bool,
}

/// The service may leave out who and when.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditEntry {
    pub at: Option<Timestamp>,
    pub user: Option<String>,
    pub action: String,
    pub values: Vec<AuditedValue>,
}

/// One column's values as a person would call them. `None` is null.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditedValue {
    pub property: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl AuditEntry {
    /// "Update by Dana Ruiz: Phone 555-0100 → 555-0142".
    pub fn in_words(&self, layout: &Layout) -> String {
        let by = self.user.as_deref().unwrap_or("a user whom the service does not name");
        let shown =
            |value: &Option<String>| value.as_ref().map_or("(null)".into(), |text| text::clip(text, VALUE_WIDTH));
        let values = self.values.iter().map(|AuditedValue { property, old, new }| {
            let column = layout.columns.iter().find(|column| column.property == *property);
            let name = column.map_or_else(|| format!("{property} (not fetched)"), |column| column.display_name.clone());
            format!("{name} {} → {}", shown(old), shown(new))
        });
        let colon = if self.values.is_empty() { "" } else { ": " };
        format!("{} by {by}{colon}{}", self.action, values.format("; "))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    audit_detail_collection: Collection,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Collection {
    more_records: Option<bool>,
    audit_details: Option<Vec<Detail>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Detail {
    #[serde(rename = "@odata.type")]
    kind: Option<String>,
    old_value: Option<Properties>,
    new_value: Option<Properties>,
    audit_record: Option<Properties>,
}

/// Raw, so that no digit is lost.
#[derive(Default, Deserialize)]
struct Properties(BTreeMap<String, Box<RawValue>>);

impl Properties {
    fn text(&self, name: &str) -> Option<String> {
        Value::from_json(self.0.get(name)?.get()).text().map(Into::into)
    }

    fn label(&self, name: &str) -> Option<String> {
        self.text(&format!("{name}@{LABEL}"))
    }

    fn shown(&self, name: &str) -> Option<String> {
        self.label(name).or_else(|| self.text(name))
    }
}

impl From<Detail> for AuditEntry {
    fn from(detail: Detail) -> Self {
        let [old, new, record] =
            [detail.old_value, detail.new_value, detail.audit_record].map(Option::unwrap_or_default);
        let properties = old.0.keys().merge(new.0.keys()).dedup().filter(|name| !name.contains('@'));
        let value = |name: &String| AuditedValue { property: name.clone(), old: old.shown(name), new: new.shown(name) };
        let kind = detail.kind.as_deref().and_then(|kind| kind.rsplit('.').next());
        let action = match (record.text("action").as_deref(), kind) {
            (Some("1"), _) => "Create",
            (Some("2"), _) => "Update",
            (Some("3"), _) => "Delete",
            (Some("12"), _) => "Merge",
            (Some("13"), _) => "Assign",
            (Some("41"), _) => "Set state",
            (_, Some("AttributeAuditDetail")) => "Write",
            (_, Some("ShareAuditDetail")) => "Sharing",
            (_, Some("RelationshipAuditDetail")) => "Relationship change",
            _ => "Entry",
        };
        Self {
            at: record.text("createdon").and_then(|time| time.parse().ok()),
            user: record.shown("_userid_value"),
            action: record.label("action").unwrap_or_else(|| action.to_owned()),
            values: properties.map(value).collect(),
        }
    }
}

impl Client {
    /// The row's newest audit entries.
    pub async fn audit(&self, layout: &Layout, id: Uuid) -> Result<Audit> {
        let table = &layout.table;
        let empty = |why| Ok(Audit { entries: Vec::new(), why_empty: Some(why), more: false });
        let collection = match self.change_history(layout, id).await {
            Ok(collection) => collection,
            Err(DataverseError::Refused(refusal)) if matches!(refusal.reason(), Reason::Privilege(_)) => {
                return empty(format!(
                    "You may not read this row's audit history. It takes two privileges, so ask an administrator for \
                     View Audit History (prvReadRecordAuditHistory) and View Audit Summary (prvReadAuditSummary). {refusal}"
                ));
            }
            Err(error)
                if is_virtual(table) && matches!(error.reason(), Some(Reason::Other | Reason::InvalidArgument)) =>
            {
                return empty(format!("{VIRTUAL} {error}"));
            }
            Err(error) => return Err(error),
        };
        let entries = collection.audit_details.into_iter().flatten().map(AuditEntry::from).collect_vec();
        if entries.is_empty() {
            return empty(self.why_no_audit(table).await);
        }
        Ok(Audit { entries, why_empty: None, more: collection.more_records.unwrap_or(false) })
    }

    /// The same entries, with a refusal as an error.
    pub(super) async fn audit_entries(&self, layout: &Layout, id: Uuid) -> Result<Vec<AuditEntry>> {
        Ok(self.change_history(layout, id).await?.audit_details.into_iter().flatten().map(AuditEntry::from).collect())
    }

    async fn change_history(&self, layout: &Layout, id: Uuid) -> Result<Collection> {
        let target = serde_json::json!({ "@odata.id": format!("{}({id})", layout.table.entity_set) }).to_string();
        let paging = serde_json::json!({ "PageNumber": 1, "Count": NEWEST_ENTRIES }).to_string();
        let path = format!(
            "RetrieveRecordChangeHistory(Target=@t,PagingInfo=@p)?@t={}&@p={}",
            escaped(&target),
            escaped(&paging)
        );
        Ok(self.json::<Answer>(&path, Some("odata.include-annotations=\"*\"")).await?.audit_detail_collection)
    }

    async fn why_no_audit(&self, table: &Table) -> String {
        #[derive(Deserialize)]
        struct Organization {
            isauditenabled: Option<bool>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Definition {
            is_audit_enabled: Flag,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Flag {
            value: bool,
        }
        if is_virtual(table) {
            return VIRTUAL.to_owned();
        }
        let client = self.without_retries();
        let path = format!("{}?$select=IsAuditEnabled", definition_path(table));
        let (organizations, definition) = tokio::join!(
            client.json::<List<Organization>>("organizations?$select=isauditenabled", None),
            client.json::<Definition>(&path, None)
        );
        let for_environment = organizations.ok().and_then(|list| list.value.first()?.isauditenabled);
        let name = &table.display_name;
        match (for_environment, definition.ok().map(|definition| definition.is_audit_enabled.value)) {
            (Some(false), _) => "Auditing is off for this environment. An administrator can turn it on.".to_owned(),
            (_, Some(false)) => format!("Auditing is off for the table {name}. A customizer can turn it on."),
            (Some(true), Some(true)) => format!(
                "Auditing is on for {name}, and holds no entry for this row. Its writes may have changed no audited \
                 column, be older than the log, or not be logged yet."
            ),
            _ => "The service holds no audit entry for this row, and did not say whether auditing is on.".to_owned(),
        }
    }
}

const VIRTUAL: &str =
    "This is a virtual table: its rows are written in another system, which Dataverse does not audit.";

fn is_virtual(table: &Table) -> bool {
    matches!(table.kind, TableKind::Virtual | TableKind::FinanceAndOperations)
}
