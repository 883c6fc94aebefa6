//! The lists that tell what listens to a table and what ran: steps, workflows, flows, jobs, imports and audit.

use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use super::call::{Call, Resource, named_value};
use super::reply::{Answer, Refusal, Reply};
use crate::demo::controls::State;
use crate::demo::environment::Event;
use crate::demo::json::plain;
use crate::demo::table::{Key, stable_id};

const FORMATTED: &str = "OData.Community.Display.V1.FormattedValue";

static SET_UP: LazyLock<Value> =
    LazyLock::new(|| toml::from_str(include_str!("../../../assets/demo/causes.toml")).expect("the file is valid"));

/// Each entity set with the privilege that reading it takes.
const PRIVILEGES: [(&str, &str); 11] = [
    ("sdkmessageprocessingsteps", "prvReadSdkMessageProcessingStep"),
    ("serviceendpoints", "prvReadServiceEndpoint"),
    ("workflows", "prvReadWorkflow"),
    ("callbackregistrations", "prvReadCallbackRegistration"),
    ("msdyn_dualwriteentitymaps", "prvReadmsdyn_dualwriteentitymap"),
    ("asyncoperations", "prvReadAsyncOperation"),
    ("importfiles", "prvReadImportFile"),
    ("bulkdeleteoperations", "prvReadBulkDeleteOperation"),
    ("msdyn_solutionhistories", "prvReadmsdyn_solutionhistory"),
    ("audits", "prvReadAuditSummary"),
    ("systemusers", "prvReadUser"),
];

/// `None` for any other request. Jobs and users are also tables of the demo, which lack the columns asked for here.
pub fn answer(state: &State, call: &Call, resource: &Resource) -> Option<Answer> {
    if resource.rest == ["ManyToOneRelationships"] {
        return Some(Ok(list(call, relationships(state, named_value(resource.key.as_ref()?, "LogicalName")?))));
    }
    let selects = |column| call.option("$select").is_some_and(|list| list.split(',').any(|it| it == column));
    let (set, privilege) = PRIVILEGES.into_iter().find(|(set, _)| *set == resource.name && resource.key.is_none())?;
    let environment = &state.environment;
    let rows = match set {
        "asyncoperations" => selects("startedon").then(|| environment.jobs.clone())?,
        "systemusers" => selects("applicationid").then(|| users(state))?,
        "audits" => environment.journal.iter().filter_map(|event| audit_entry(state, event)).collect(),
        _ => SET_UP[set].as_array().cloned().unwrap_or_default(),
    };
    Some(if state.quirks.lacking_privileges.contains(&privilege) {
        Err(Refusal::no_privilege(environment.user, privilege))
    } else if state.quirks.audit_changedata_rejected && selects("changedata") {
        Err(Refusal::no_property("changedata", "audit"))
    } else {
        Ok(list(call, rows))
    })
}

fn list(call: &Call, rows: Vec<Value>) -> Reply {
    let expanded = call.option("$expand").and_then(|option| option.split('(').next());
    let wanted: Vec<_> = call.option("$select").unwrap_or_default().split(',').chain(expanded).collect();
    let shaped = |row: Value| {
        let members = row.as_object().into_iter().flatten();
        let members = members.filter(|(name, _)| wanted.contains(&name.split('@').next().unwrap_or_default()));
        members.map(|(name, value)| (name.clone(), value.clone())).collect::<Map<_, _>>()
    };
    let passes = |row: &Value| {
        let holds = |alternative: &str| alternative.split(" and ").all(|comparison| compares(row, comparison));
        call.option("$filter").is_none_or(|filter| filter.split(" or ").any(holds))
    };
    Reply::json(json!({"value": rows.into_iter().filter(passes).map(shaped).collect::<Vec<_>>()}).to_string())
}

/// Compares as text, which orders UTC times rightly. A property that a row leaves out is null.
fn compares(row: &Value, comparison: &str) -> bool {
    let [path, operator, literal] = comparison.split(' ').collect::<Vec<_>>()[..] else { return false };
    let value = row.pointer(&format!("/{path}")).unwrap_or(&Value::Null).to_string();
    let order = value.trim_matches('"').cmp(literal.trim_matches('\''));
    match operator {
        "eq" => order.is_eq(),
        "ge" => order.is_ge(),
        "le" => order.is_le(),
        _ => false,
    }
}

fn users(state: &State) -> Vec<Value> {
    let table = state.environment.table("systemuser");
    let user = |key: &Key| {
        let is_application = table.text(key, "title").as_deref() == Some("Application user");
        json!({"systemuserid": key.id, "applicationid": is_application.then(|| stable_id(&table.row_name(key), 0))})
    };
    table.rows.keys().map(user).collect()
}

fn audit_entry(state: &State, event: &Event) -> Option<Value> {
    let environment = &state.environment;
    let changed = event.written.iter().filter(|written| written.old != written.new && !written.column.is_system());
    let changed: Vec<_> = changed
        .map(|written| {
            let [old, new] = [&written.old, &written.new].map(|cell| cell.as_deref().map(plain));
            json!({"logicalName": written.column.name, "oldValue": old, "newValue": new})
        })
        .collect();
    environment.table(&event.table).definition.audited.then(|| {
        json!({
            "createdon": event.stamp.at, "operation": event.operation as i64, "objecttypecode": event.table,
            "_objectid_value": event.id, "_userid_value": event.stamp.user,
            format!("_userid_value@{FORMATTED}"):
                environment.table("systemuser").row_name(&Key { id: event.stamp.user, partition: None }),
            "changedata": json!({"changedAttributes": changed}).to_string(),
        })
    })
}

/// Contacts and notes belong to their parents. Every other lookup only refers.
fn relationships(state: &State, table: &str) -> Vec<Value> {
    let columns = state.environment.tables.get(table).into_iter().flat_map(|table| table.columns());
    let lookups = columns.flat_map(|(_, column)| column.targets.iter().map(move |target| (&column.name, target)));
    let relationship = |(column, target): (&String, &String)| {
        let cascade = match column.as_str() {
            "parentcustomerid" | "objectid" => json!({"Assign": "Cascade", "Delete": "Cascade"}),
            _ => json!({"Assign": "NoCascade", "Delete": "RemoveLink"}),
        };
        json!({"ReferencedEntity": target, "ReferencingAttribute": column, "CascadeConfiguration": cascade})
    };
    lookups.map(relationship).collect()
}
