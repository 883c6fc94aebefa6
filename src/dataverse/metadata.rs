//! Tables and columns from metadata.

use futures_util::future::join_all;
use itertools::Itertools;
use serde::Deserialize;

use super::query::escaped;
use super::{Client, Reason, Result};
use crate::model::{Choice, Column, ColumnType, Computed, Layout, Table, TableKind, Tracking};

const ELASTIC_PROVIDER: &str = "1d9bde74-9ebd-4da9-8ff5-aa74945b9f74";
const TABLE_PROPERTIES: &str = "LogicalName,SchemaName,EntitySetName,DisplayName,PrimaryIdAttribute,\
    PrimaryNameAttribute,ChangeTrackingEnabled,CanChangeTrackingBeEnabled,DataProviderId";
const COLUMN_PROPERTIES: &str = "LogicalName,SchemaName,DisplayName,AttributeType,AttributeTypeName,IsValidForRead,\
    IsValidODataAttribute,IsSecured,SourceType";

#[derive(Deserialize)]
pub(super) struct List<T> {
    pub value: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Managed<T> {
    value: Option<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Label {
    user_localized_label: Option<Localized>,
    localized_labels: Option<Vec<Localized>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Localized {
    label: Option<String>,
}

fn label_text(label: Option<Label>) -> Option<String> {
    let Label { user_localized_label, localized_labels } = label?;
    let labels = user_localized_label.into_iter().chain(localized_labels.into_iter().flatten());
    labels.filter_map(|localized| localized.label).find(|text| !text.trim().is_empty())
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TableDefinition {
    logical_name: String,
    schema_name: Option<String>,
    entity_set_name: Option<String>,
    display_name: Option<Label>,
    primary_id_attribute: Option<String>,
    primary_name_attribute: Option<String>,
    change_tracking_enabled: Option<bool>,
    can_change_tracking_be_enabled: Option<Managed<bool>>,
    table_type: Option<String>,
    data_provider_id: Option<String>,
}

impl TableDefinition {
    fn into_table(self) -> Option<Table> {
        let provider = self.data_provider_id.filter(|id| id.bytes().any(|byte| !b"0-".contains(&byte)));
        let is_fno = ["mserp_", "mshr_"].iter().any(|prefix| self.logical_name.starts_with(prefix));
        let kind = match (self.table_type.as_deref(), provider) {
            (Some("Elastic"), _) => TableKind::Elastic,
            (_, Some(id)) if id.eq_ignore_ascii_case(ELASTIC_PROVIDER) => TableKind::Elastic,
            (Some("Virtual"), _) | (_, Some(_)) if is_fno => TableKind::FinanceAndOperations,
            (Some("Virtual"), _) | (_, Some(_)) => TableKind::Virtual,
            _ => TableKind::Standard,
        };
        // Some system tables are tracked although tracking "cannot be enabled" on them.
        let tracking = match (self.change_tracking_enabled, self.can_change_tracking_be_enabled.and_then(|it| it.value))
        {
            (Some(true), _) => Tracking::On,
            (_, Some(false)) => Tracking::Locked,
            _ => Tracking::Off,
        };
        Some(Table {
            entity_set: self.entity_set_name.filter(|name| !name.is_empty())?,
            key: self.primary_id_attribute?,
            primary_name: self.primary_name_attribute,
            schema_name: self.schema_name.unwrap_or_else(|| self.logical_name.clone()),
            display_name: label_text(self.display_name).unwrap_or_else(|| self.logical_name.clone()),
            logical_name: self.logical_name,
            tracking,
            kind,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ColumnDefinition {
    logical_name: String,
    schema_name: Option<String>,
    display_name: Option<Label>,
    attribute_type: Option<String>,
    attribute_type_name: Option<Managed<String>>,
    is_valid_for_read: Option<bool>,
    #[serde(rename = "IsValidODataAttribute")]
    is_valid_odata_attribute: Option<bool>,
    is_secured: Option<bool>,
    source_type: Option<i64>,
}

impl ColumnDefinition {
    fn into_column(self, table: &Table) -> Option<Column> {
        if self.is_valid_for_read == Some(false) || self.is_valid_odata_attribute == Some(false) {
            return None;
        }
        let type_name =
            self.attribute_type_name.and_then(|name| name.value).or(self.attribute_type).unwrap_or_default();
        let holds_a_file = matches!(
            (table.logical_name.as_str(), self.logical_name.as_str()),
            ("annotation", "documentbody" | "documentbody_binary")
                | ("activitymimeattachment" | "attachment", "body" | "body_binary")
        );
        let kind = match type_name.trim_end_matches("Type") {
            "Virtual" | "PartyList" | "CalendarRules" => return None,
            name if holds_a_file || name == "Image" => ColumnType::Content,
            "String" | "Memo" | "EntityName" => ColumnType::Text,
            "Integer" | "BigInt" | "Decimal" | "Double" => ColumnType::Number,
            "Money" => ColumnType::Money,
            "Boolean" => ColumnType::YesNo,
            "Picklist" | "State" | "Status" => ColumnType::Choice,
            "MultiSelectPicklist" => ColumnType::MultiSelect,
            "DateTime" => ColumnType::Date,
            "Uniqueidentifier" => ColumnType::Guid,
            "Lookup" | "Customer" | "Owner" => ColumnType::Lookup,
            "File" => ColumnType::File,
            _ => ColumnType::Other,
        };
        let name = self.logical_name;
        Some(Column {
            property: if kind == ColumnType::Lookup { format!("_{name}_value") } else { name.clone() },
            schema_name: self.schema_name.unwrap_or_else(|| name.clone()),
            display_name: label_text(self.display_name).unwrap_or_else(|| name.clone()),
            logical_name: name,
            kind,
            computed: match self.source_type {
                Some(1) => Some(Computed::Calculated),
                Some(2) => Some(Computed::Rollup),
                Some(3) => Some(Computed::Formula),
                _ => None,
            },
            secured: self.is_secured.unwrap_or(false),
            choices: Vec::new(),
            dropped: false,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ChoiceColumn {
    logical_name: String,
    option_set: Option<OptionSet>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct OptionSet {
    options: Vec<OptionDefinition>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct OptionDefinition {
    value: Option<i64>,
    label: Option<Label>,
}

pub(super) fn definition_path(table: &Table) -> String {
    format!("EntityDefinitions(LogicalName='{}')", escaped(&table.logical_name.replace('\'', "''")))
}

impl Client {
    /// Without their columns: asking for those of every table stalls a large environment.
    pub async fn tables(&self) -> Result<Vec<Table>> {
        let path = |more| format!("EntityDefinitions?$select={TABLE_PROPERTIES}{more}&$filter=IsPrivate%20eq%20false");
        let list: List<TableDefinition> = match self.json(&path(",TableType"), None).await {
            // Older servers do not know TableType.
            Err(error) if matches!(error.reason(), Some(Reason::UnknownProperty(_) | Reason::Other)) => {
                self.json(&path(""), None).await?
            }
            list => list?,
        };
        let tables = list.value.into_iter().filter_map(TableDefinition::into_table);
        Ok(tables.sorted_by_cached_key(|table| table.display_name.to_lowercase()).collect())
    }

    /// The columns that `$select` accepts.
    pub async fn columns(&self, table: &Table) -> Result<Vec<Column>> {
        let path = format!("{}/Attributes?$select={COLUMN_PROPERTIES}", definition_path(table));
        let list: List<ColumnDefinition> = self.json(&path, None).await?;
        let columns = list.value.into_iter().filter_map(|column| column.into_column(table));
        Ok(columns.sorted_by_cached_key(|column| column.display_name.to_lowercase()).collect())
    }

    /// Adds choice labels, for rows that arrive without their own. They only help reading, so failure is no error.
    pub async fn add_choices(&self, layout: &mut Layout) {
        let has = |kind| layout.columns.iter().any(|column| column.kind == kind);
        let casts = [
            ("Picklist", has(ColumnType::Choice)),
            ("State", layout.position("statecode").is_some()),
            ("Status", layout.position("statuscode").is_some()),
            ("MultiSelectPicklist", has(ColumnType::MultiSelect)),
        ];
        let client = self.without_retries();
        let lists = join_all(casts.into_iter().filter(|(_, needed)| *needed).map(|(cast, _)| {
            let client = &client;
            let table = definition_path(&layout.table);
            let path = format!(
                "{table}/Attributes/Microsoft.Dynamics.CRM.{cast}AttributeMetadata?$select=LogicalName&$expand=OptionSet"
            );
            async move { client.json::<List<ChoiceColumn>>(&path, None).await }
        }));
        for found in lists.await.into_iter().flatten().flat_map(|list| list.value) {
            if let Some((position, set)) = layout.position(&found.logical_name).zip(found.option_set) {
                let choice = |it: OptionDefinition| Some(Choice { value: it.value?, label: label_text(it.label)? });
                layout.columns[position].choices = set.options.into_iter().filter_map(choice).collect();
            }
        }
    }
}
