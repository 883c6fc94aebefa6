//! `RetrieveTotalRecordCount`.

use serde_json::json;

use super::call::{Call, named_value};
use super::reply::{Answer, Refusal, Reply};
use crate::demo::controls::State;

/// One table that cannot be counted fails the whole call.
pub fn answer(state: &State, call: &Call, parameters: &str) -> Answer {
    let list = named_value(parameters, "EntityNames").and_then(|alias| call.option(alias)).unwrap_or_default();
    let names: Vec<String> = serde_json::from_str(list)
        .map_err(|error| Refusal::invalid_argument(format!("EntityNames is not valid: {error}")))?;
    let count = |name: &String| match state.environment.tables.get(name) {
        Some(table) if !table.definition.is_operations() && !table.definition.is_intersect() => Ok(table.size()),
        _ => Err(Refusal::invalid_argument(format!("Entity {name} is not valid for read."))),
    };
    let counts = names.iter().map(count).collect::<Result<Vec<_>, _>>()?;
    let body = json!({
        "@odata.context": call.context("Microsoft.Dynamics.CRM.RetrieveTotalRecordCountResponse"),
        "EntityRecordCountCollection": {"Count": names.len(), "IsReadOnly": false, "Keys": names, "Values": counts},
    });
    Ok(Reply::json(body.to_string()))
}
