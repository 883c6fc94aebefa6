//! One `RemoteExecutionContext`, as Dataverse sends it to a webhook or a Service Bus endpoint.

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::model::{Event, User};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Context<'a> {
    message_name: String,
    primary_entity_name: String,
    primary_entity_id: Option<Uuid>,
    operation_created_on: Time,
    initiating_user_id: Option<Uuid>,
    user_id: Option<Uuid>,
    correlation_id: Option<Uuid>,
    request_id: Option<Uuid>,
    depth: Option<u32>,
    stage: Option<u32>,
    #[serde(borrow)]
    input_parameters: Option<Vec<Pair<'a>>>,
    #[serde(borrow)]
    output_parameters: Option<Vec<Pair<'a>>>,
}

#[derive(Deserialize)]
struct Pair<'a> {
    #[serde(alias = "Key")]
    key: String,
    #[serde(borrow, alias = "Value")]
    value: Option<&'a RawValue>,
}

/// A row's values, or without `attributes` a reference to the row.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entity<'a> {
    id: Option<Uuid>,
    logical_name: Option<String>,
    #[serde(borrow)]
    attributes: Option<Vec<Pair<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct EntityCollection<'a> {
    #[serde(borrow)]
    entities: Vec<Entity<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reference {
    id: Uuid,
    name: Option<String>,
}

struct Time(Timestamp);

impl Time {
    /// `/Date(1773480790000-0700)/`, whose offset does not move the instant, or the ISO 8601 that PowerShell and
    /// Json.NET turn it into.
    fn parse(text: &str) -> Option<Timestamp> {
        let Some(inner) = text.strip_prefix("/Date(").and_then(|rest| rest.strip_suffix(")/")) else {
            return text.parse().ok();
        };
        let end = inner.rfind(['+', '-']).filter(|sign| *sign > 0).unwrap_or(inner.len());
        Timestamp::from_millisecond(inner[..end].parse().ok()?).ok()
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let unreadable = || serde::de::Error::custom(format!("\"{text}\" is not a time with a time zone"));
        Self::parse(&text).map(Self).ok_or_else(unreadable)
    }
}

fn find<'a, T: Deserialize<'a>>(pairs: &[Pair<'a>], key: &str) -> Option<T> {
    serde_json::from_str(pairs.iter().find(|pair| pair.key == key)?.value?.get()).ok()
}

/// The same for one message however it was formatted.
pub type EventDigest = [u8; 16];

impl Context<'_> {
    /// An event for each row that the message names.
    pub fn events(&self) -> Vec<(Event, EventDigest)> {
        let parameters = self.input_parameters.as_deref().unwrap_or_default();
        let targets = find::<EntityCollection<'_>>(parameters, "Targets").map(|collection| collection.entities);
        let Some(targets) = targets.or_else(|| find(parameters, "Targets")) else {
            let target = find(parameters, "Target").unwrap_or_default();
            return self.event(self.primary_entity_id, &target).into_iter().collect();
        };
        // The rows of a `CreateMultiple` have their ids only in its result.
        let ids: Vec<Uuid> = find(self.output_parameters.as_deref().unwrap_or_default(), "Ids").unwrap_or_default();
        targets.iter().enumerate().filter_map(|(index, target)| self.event(ids.get(index).copied(), target)).collect()
    }

    /// The name that the same write has as a standard table's message for one row.
    fn message(&self) -> &str {
        match self.message_name.as_str() {
            "CreateMultiple" | "OnExternalCreated" => "Create",
            "UpdateMultiple" | "OnExternalUpdated" => "Update",
            "DeleteMultiple" | "OnExternalDeleted" => "Delete",
            "UpsertMultiple" => "Upsert",
            other => other,
        }
    }

    /// F&O puts the whole row in `Target`, whatever was written.
    fn columns(&self, target: &Entity<'_>) -> Option<Vec<String>> {
        match self.message_name.as_str() {
            "OnExternalUpdated" => find(self.input_parameters.as_deref()?, "ChangedFields"),
            "OnExternalDeleted" => None,
            _ => Some(target.attributes.as_ref()?.iter().map(|pair| pair.key.clone()).collect()),
        }
    }

    fn event(&self, id: Option<Uuid>, target: &Entity<'_>) -> Option<(Event, EventDigest)> {
        let is_set = |id: &Uuid| !id.is_nil();
        // A message that is not bound to one table, such as `Associate`, gives its table as `none`.
        let tables = [Some(&self.primary_entity_name), target.logical_name.as_ref()].into_iter().flatten();
        let table = tables.map(|name| name.to_lowercase()).find(|name| !matches!(name.as_str(), "" | "none"))?;
        let written = target.attributes.as_deref().unwrap_or_default();
        let id = [id, target.id, find(written, &format!("{table}id"))].into_iter().flatten().find(is_set)?;
        let user = self.initiating_user_id.filter(is_set).or(self.user_id).filter(is_set).map(|id| {
            let writer = find::<Reference>(written, "modifiedby").filter(|writer| writer.id == id);
            User { id, name: writer.and_then(|writer| writer.name) }
        });
        let event = Event {
            table,
            id,
            at: self.operation_created_on.0,
            message: self.message().to_owned(),
            columns: self.columns(target),
            modified: find(written, "modifiedon").map(|Time(time)| time),
            user,
        };
        let values = written.iter().sorted_by_key(|pair| &pair.key).map(|pair| {
            let value = pair.value.and_then(|raw| serde_json::from_str(raw.get()).ok());
            (&pair.key, canonical(value.unwrap_or_default()))
        });
        let operation = (self.correlation_id, self.request_id, self.depth, self.stage);
        let identity = (&event.message, event.at, event.user.as_ref().map(|user| user.id), operation);
        let digest = Sha256::digest(serde_json::json!([identity, values.collect_vec()]).to_string());
        Some((event, std::array::from_fn(|index| digest[index])))
    }
}

/// One spelling of a value, whichever tool wrote it out again.
fn canonical(value: Json) -> Json {
    match value {
        Json::Number(number) => number.as_f64().into(),
        Json::String(text) => Time::parse(&text).map_or(text, |time| time.to_string()).into(),
        Json::Array(items) => items.into_iter().map(canonical).collect(),
        Json::Object(members) => {
            members.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).map(|(name, value)| (name, canonical(value))).collect()
        }
        plain => plain,
    }
}
