//! As much metadata as dvdelta asks for.

use serde_json::{Value, json};

use crate::columns::{Column, KEY};

pub const USER: &str = "7b1c0de4-52a9-4f6e-8d33-0c5e9a41f2b7";

fn label(text: &str) -> Value {
    let localized = json!({"Label": text, "LanguageCode": 1033, "IsManaged": true, "MetadataId": USER});
    json!({"LocalizedLabels": [localized], "UserLocalizedLabel": localized})
}

/// A table's Web API name is its name with an `s`.
pub fn tables<'a>(names: impl Iterator<Item = &'a String>) -> Value {
    let table = |name: &String| {
        json!({
            "LogicalName": name, "SchemaName": name, "EntitySetName": format!("{name}s"), "DisplayName": label(name),
            "PrimaryIdAttribute": KEY, "PrimaryNameAttribute": "name", "ChangeTrackingEnabled": true,
            "TableType": "Standard",
        })
    };
    json!({"value": names.map(table).collect::<Value>()})
}

pub fn columns(columns: &[Column]) -> Value {
    let column = |Column { logical_name, display_name, content, .. }: &Column| json!({"LogicalName": logical_name, "DisplayName": label(display_name), "AttributeType": content.attribute_type()});
    json!({"value": columns.iter().map(column).collect::<Value>()})
}
