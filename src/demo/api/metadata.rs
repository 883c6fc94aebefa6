//! `EntityDefinitions`: tables, their columns, and the options of choice columns.

use serde_json::{Value, json};

use super::call::{Call, Resource, named_value, split_outside};
use super::filter::{passes, select};
use super::reply::{Answer, Refusal, Reply};
use crate::demo::controls::State;
use crate::demo::schema::{Column, Kind, Shape, Source, Storage};
use crate::demo::table::{Table, stable_id};

const ELASTIC_PROVIDER: &str = "1d9bde74-9ebd-4da9-8ff5-aa74945b9f74";

#[derive(Default)]
struct Options<'a> {
    select: Option<&'a str>,
    filter: Option<&'a str>,
    expand: Option<&'a str>,
}

impl<'a> Options<'a> {
    /// Each expanded property, with the options in its brackets.
    fn expansions(&self) -> impl Iterator<Item = (&'a str, Options<'a>)> {
        self.expand.into_iter().flat_map(|list| split_outside(list, '(', ')')).map(|item| {
            let (name, inner) = item.trim_end_matches(')').split_once('(').unwrap_or((item, ""));
            let option = |prefix: &str| inner.split(';').find_map(|option| option.strip_prefix(prefix));
            (name, Options { select: option("$select="), filter: option("$filter="), expand: None })
        })
    }
}

pub fn answer(state: &State, call: &Call, resource: &Resource) -> Answer {
    if let Some(barred) = ["$top", "$orderby", "$skiptoken"].into_iter().find(|name| call.option(name).is_some()) {
        return Err(Refusal::bad_query(format!("The query parameter {barred} is not supported")));
    }
    let options =
        Options { select: call.option("$select"), filter: call.option("$filter"), expand: call.option("$expand") };
    let mut tables = state.environment.tables.values();
    let mut body = match (&resource.key, resource.rest.as_slice()) {
        (None, []) => {
            let tables = tables.filter_map(|table| shaped_table(state, table, &options).transpose());
            json!({"value": tables.collect::<Result<Vec<_>, _>>()?})
        }
        (None, [segment, ..]) => return Err(Refusal::no_segment(segment)),
        (Some(key), rest) => {
            let name = named_value(key, "LogicalName");
            let is_meant = |table: &&Table| {
                name.map_or_else(|| stable_id(&table.name, 0).to_string() == *key, |name| name == table.name)
            };
            let missing = || Refusal::new(404, 0x8004_0217, format!("EntityMetadata With Id = {key} does not exist."));
            let table = tables.find(is_meant).ok_or_else(missing)?;
            match rest {
                [] => shaped_table(state, table, &options)?.ok_or_else(missing)?,
                [first, cast @ ..] if first == "Attributes" && cast.len() < 2 => {
                    json!({"value": shaped_columns(table, cast.first(), &options)?})
                }
                [.., last] => return Err(Refusal::no_segment(last)),
            }
        }
    };
    body["@odata.context"] = call.context("EntityDefinitions").into();
    Ok(Reply::json(body.to_string()))
}

fn shaped_table(state: &State, table: &Table, options: &Options) -> Result<Option<Value>, Refusal> {
    let whole = describe_table(state, table);
    let mut shaped = select(&whole, options.select, "MetadataId", "EntityMetadata")?;
    for (name, inner) in options.expansions() {
        if name != "Attributes" {
            return Err(Refusal::no_property(name, "EntityMetadata"));
        }
        shaped[name] = shaped_columns(table, None, &inner)?.into();
    }
    Ok(passes(&whole, options.filter, "EntityMetadata")?.then_some(shaped))
}

fn shaped_columns(table: &Table, cast: Option<&String>, options: &Options) -> Result<Vec<Value>, Refusal> {
    let cast = cast.map(|cast| concrete_type(cast).ok_or_else(|| Refusal::no_segment(cast))).transpose()?;
    let type_name = format!("{}AttributeMetadata", cast.unwrap_or_default());
    let companions: Vec<_> = table.columns().filter_map(|(_, column)| companion(column)).collect();
    let columns = table.columns().map(|(_, column)| (&**column, true)).chain(companions.iter().map(|it| (it, false)));
    let mut shaped = Vec::new();
    for (column, selectable) in columns.filter(|(column, _)| cast.is_none_or(|cast| cast == subtype(column.kind))) {
        let mut whole = describe_column(table, column, selectable);
        if cast.is_some() || options.select.is_none() {
            add_subtype_properties(&mut whole, column);
        }
        let mut item = select(&whole, options.select, "MetadataId", &type_name)?;
        if cast.is_none() && !subtype(column.kind).is_empty() {
            item["@odata.type"] = format!("#Microsoft.Dynamics.CRM.{}AttributeMetadata", subtype(column.kind)).into();
        }
        for (name, _) in options.expansions() {
            let set = option_set(column).filter(|_| cast.is_some() && matches!(name, "OptionSet" | "GlobalOptionSet"));
            item[name] = set.ok_or_else(|| Refusal::no_property(name, &type_name))?;
        }
        if passes(&whole, options.filter, &type_name)? {
            shaped.push(item);
        }
    }
    Ok(shaped)
}

fn describe_table(state: &State, table: &Table) -> Value {
    let definition = &table.definition;
    let (table_type, provider, external_name) = match &definition.storage {
        Storage::Standard => ("Standard", None, None),
        Storage::Elastic => ("Elastic", Some(ELASTIC_PROVIDER.to_owned()), None),
        Storage::Operations { external_name, .. } => {
            ("Virtual", Some(stable_id("provider", 0).to_string()), Some(external_name))
        }
    };
    let mut whole = json!({
        "MetadataId": stable_id(&table.name, 0), "LogicalName": table.name, "SchemaName": definition.schema,
        "EntitySetName": definition.set, "LogicalCollectionName": definition.set,
        "DisplayName": label(&definition.label), "DisplayCollectionName": label(""), "Description": label(""),
        "PrimaryIdAttribute": definition.key_name(),
        "PrimaryNameAttribute": (!definition.is_intersect()).then_some(&definition.name_column),
        "ChangeTrackingEnabled": definition.is_tracked(),
        "CanChangeTrackingBeEnabled": managed(!definition.locked, "canchangetrackingbeenabled"),
        "IsAuditEnabled": managed(definition.audited, "canmodifyauditsettings"),
        "IsCustomEntity": table.name.contains('_'), "IsActivity": definition.shape == Shape::Activity,
        "IsIntersect": definition.is_intersect(), "IsSolutionAware": definition.solution_aware,
        "IsLogicalEntity": false, "IsPrivate": definition.private,
        "DataProviderId": provider, "ExternalName": external_name,
    });
    if !state.quirks.table_type_rejected {
        whole["TableType"] = table_type.into();
    }
    whole
}

fn describe_column(table: &Table, column: &Column, selectable: bool) -> Value {
    let type_name = if column.kind == Kind::Date { "DateTime".to_owned() } else { format!("{:?}", column.kind) };
    let has_no_old_type = matches!(column.kind, Kind::MultiSelectPicklist | Kind::File | Kind::Image);
    let is_writable = selectable && column.source == Source::Stored && !column.is_system();
    json!({
        "MetadataId": stable_id(&format!("{}.{}", table.name, column.name), 0),
        "LogicalName": column.name, "SchemaName": column.schema, "EntityLogicalName": table.name,
        "DisplayName": label(&column.label), "Description": label(""), "AttributeOf": column.of,
        "AttributeType": if has_no_old_type { "Virtual" } else { &type_name },
        "AttributeTypeName": {"Value": format!("{type_name}Type")},
        "IsValidForRead": true, "IsValidForCreate": is_writable, "IsValidForUpdate": is_writable,
        "IsValidODataAttribute": selectable, "IsPrimaryId": column.name == table.definition.key_name(),
        "IsPrimaryName": column.name == table.definition.name_column, "IsLogical": column.of.is_some(),
        "IsSecured": column.secured, "IsCustomAttribute": column.name.starts_with("cr1_") || table.definition.is_operations(),
        "SourceType": selectable.then_some(column.source as u8),
        "IsAuditEnabled": managed(is_writable, "canmodifyauditsettings"),
    })
}

fn add_subtype_properties(whole: &mut Value, column: &Column) {
    let (format, behaviour) = match column.kind {
        kind if kind.is_lookup() => return whole["Targets"] = json!(column.targets),
        kind if kind.is_fractional() => return whole["Precision"] = 2.into(),
        Kind::Date => ("DateOnly", "DateOnly"),
        Kind::DateTime => ("DateAndTime", "UserLocal"),
        _ => return,
    };
    whole["Format"] = format.into();
    whole["DateTimeBehavior"] = json!({"Value": behaviour});
}

/// The column that holds a lookup's or a choice's label. It is listed, but cannot be selected.
fn companion(column: &Column) -> Option<Column> {
    let kind = match column.kind {
        kind if kind.is_lookup() => Kind::String,
        _ => option_set(column).map(|_| Kind::Virtual)?,
    };
    Some(
        Column { schema: format!("{}Name", column.schema), kind, of: Some(column.name.clone()), ..Column::default() }
            .named(),
    )
}

fn option_set(column: &Column) -> Option<Value> {
    let option = |value: i64, text: &str| json!({"Value": value, "Label": label(text)});
    if column.kind == Kind::Boolean {
        return Some(json!({"Name": column.name, "TrueOption": option(1, "Yes"), "FalseOption": option(0, "No")}));
    }
    let options: Vec<_> = column.options.iter().map(|(value, text)| option(*value, text)).collect();
    (!options.is_empty()).then(|| json!({"Name": column.name, "Options": options}))
}

/// The stem of the column's metadata type, as in `PicklistAttributeMetadata`.
fn subtype(kind: Kind) -> String {
    match kind {
        Kind::Customer | Kind::Owner => "Lookup".to_owned(),
        Kind::Date => "DateTime".to_owned(),
        Kind::Uniqueidentifier | Kind::Virtual => String::new(),
        kind => format!("{kind:?}"),
    }
}

fn concrete_type(cast: &str) -> Option<&str> {
    let stem = cast.strip_prefix("Microsoft.Dynamics.CRM.")?.strip_suffix("AttributeMetadata")?;
    serde_json::from_value(stem.into()).is_ok_and(|kind| subtype(kind) == stem).then_some(stem)
}

fn label(text: &str) -> Value {
    let label = (!text.is_empty()).then(|| json!({"Label": text, "LanguageCode": 1033}));
    json!({"LocalizedLabels": label.as_slice(), "UserLocalizedLabel": label})
}

fn managed(value: bool, name: &str) -> Value {
    json!({"Value": value, "CanBeChanged": value, "ManagedPropertyLogicalName": name})
}
