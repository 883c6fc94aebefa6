//! The journal as the `RemoteExecutionContext` messages that a webhook or Service Bus endpoint would receive.

use jiff::{Timestamp, civil::Date, tz::Offset};

use super::environment::{Environment, Event, Operation, Written};
use super::json::{Object, array, plain};
use super::schema::Kind;
use super::table::stable_id;

/// Dataverse strips the parameters from a larger message.
const SIZE_LIMIT: usize = 256 * 1024;

pub fn json_lines(environment: &Environment) -> String {
    environment.journal.iter().map(|event| message(environment, event) + "\n").collect()
}

fn message(environment: &Environment, event: &Event) -> String {
    let target = if event.operation == Operation::Delete {
        reference(&event.table, &event.id.to_string())
    } else {
        let written = event.written.iter().filter(|written| written.column.name != "versionnumber");
        let attributes: Vec<_> =
            written.map(|written| pair(&written.column.name, &value(environment, written))).collect();
        typed("Entity")
            .raw("Attributes", &array(&attributes))
            .text("Id", &event.id.to_string())
            .text("LogicalName", &event.table)
            .finish()
    };
    let parameters = if target.len() > SIZE_LIMIT { Vec::new() } else { vec![pair("Target", &target)] };
    let user = event.stamp.user.to_string();
    Object::default()
        .text("CorrelationId", &stable_id("correlation", event.stamp.at.as_second().unsigned_abs()).to_string())
        .raw("Depth", "1")
        .text("InitiatingUserId", &user)
        .raw("InputParameters", &array(&parameters))
        .text("MessageName", &format!("{:?}", event.operation))
        .raw("OperationCreatedOn", &date(event.stamp.at))
        .text("OperationId", &stable_id("operation", event.number).to_string())
        .raw("ParentContext", "null")
        .raw("PostEntityImages", "[]")
        .raw("PreEntityImages", "[]")
        .text("PrimaryEntityId", &event.id.to_string())
        .text("PrimaryEntityName", &event.table)
        .text("RequestId", &stable_id("request", event.number).to_string())
        .raw("Stage", "40")
        .text("UserId", &user)
        .finish()
}

fn value(environment: &Environment, written: &Written) -> String {
    let Some(raw) = written.new.as_deref() else { return "null".to_owned() };
    let column = &written.column;
    let option = |raw: &str| typed("OptionSetValue").raw("Value", raw).finish();
    let midnight = |day: Date| Offset::UTC.to_timestamp(day.into());
    match column.kind {
        Kind::Money => typed("Money").raw("Value", raw).finish(),
        Kind::MultiSelectPicklist => array(&plain(raw).split(',').map(option).collect::<Vec<_>>()),
        Kind::DateTime => plain(raw).parse().map_or_else(|_| raw.to_owned(), date),
        Kind::Date => plain(raw).parse().and_then(midnight).map_or_else(|_| raw.to_owned(), date),
        kind if kind.is_choice() => option(raw),
        kind if kind.is_lookup() => {
            let table = environment.looked_up(column, raw).map_or(&column.targets[0], |(table, _)| &table.name);
            reference(table, &plain(raw))
        }
        _ => raw.to_owned(),
    }
}

fn typed(name: &str) -> Object {
    let mut object = Object::default();
    object.raw("__type", &format!(r#""{name}:http:\/\/schemas.microsoft.com\/xrm\/2011\/Contracts""#));
    object
}

fn reference(table: &str, id: &str) -> String {
    typed("EntityReference").text("Id", id).text("LogicalName", table).raw("Name", "null").finish()
}

fn pair(key: &str, value: &str) -> String {
    Object::default().text("key", key).raw("value", value).finish()
}

fn date(at: Timestamp) -> String {
    format!(r#""\/Date({})\/""#, at.as_millisecond())
}
