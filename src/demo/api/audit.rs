//! `RetrieveRecordChangeHistory`: a row's audit entries, newest first.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::call::{Call, Resource, named_value};
use super::render::Renderer;
use super::reply::{Answer, Refusal, Reply};
use crate::demo::controls::State;
use crate::demo::environment::{Event, Operation, Written};
use crate::demo::json::{Cell, Object, array, quote};
use crate::demo::schema::{Column, Kind};
use crate::demo::table::stable_id;

#[derive(Deserialize)]
struct Target {
    #[serde(rename = "@odata.id")]
    path: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Paging {
    page_number: usize,
    count: usize,
}

pub fn history(state: &State, call: &Call, parameters: &str) -> Answer {
    let environment = &state.environment;
    if state.quirks.audit_forbidden {
        return Err(Refusal::no_privilege(environment.user, "prvReadRecordAuditHistory"));
    }
    let target = parameter::<Target>(call, parameters, "Target")?.and_then(|target| {
        let resource = Resource::parse(&format!("/api/data/v9.2/{}", target.path.rsplit('/').next()?))?;
        Some((environment.table_of_set(&resource.name)?, resource.key?.parse::<uuid::Uuid>().ok()?))
    });
    let (table, id) = target.ok_or_else(|| Refusal::invalid_argument("Target must refer to a row."))?;
    let paging = parameter(call, parameters, "PagingInfo")?.unwrap_or(Paging { page_number: 1, count: 5000 });

    let is_audited = |event: &&Event| {
        let did_something = event.operation != Operation::Update || changed(event).next().is_some();
        table.definition.audited && event.table == table.name && event.id == id && did_something
    };
    let events: Vec<_> = environment.journal.iter().rev().filter(is_audited).collect();
    let mut pages = events.chunks(paging.count.max(1)).skip(paging.page_number.saturating_sub(1));
    let renderer = Renderer::new(state, call, table);
    let details: Vec<_> =
        pages.next().unwrap_or_default().iter().map(|event| detail(state, &renderer, event)).collect();
    let cookie = pages.next().map(|_| quote(&format!("<cookie page=\"{}\" />", paging.page_number)));
    let collection = Object::default()
        .raw("MoreRecords", &cookie.is_some().to_string())
        .raw("PagingCookie", cookie.as_deref().unwrap_or("null"))
        .raw("TotalRecordCount", &events.len().to_string())
        .raw("AuditDetails", &array(&details))
        .finish();
    let context = call.context("Microsoft.Dynamics.CRM.RetrieveRecordChangeHistoryResponse");
    Ok(Reply::json(
        Object::default().text("@odata.context", &context).raw("AuditDetailCollection", &collection).finish(),
    ))
}

/// Reads a parameter through its alias. Microsoft's samples quote that JSON with apostrophes.
fn parameter<T: DeserializeOwned>(call: &Call, parameters: &str, name: &str) -> Result<Option<T>, Refusal> {
    let Some(alias) = named_value(parameters, name) else { return Ok(None) };
    let json = call.option(alias).unwrap_or_default().replace('\'', "\"");
    serde_json::from_str(&json).map_err(|error| Refusal::invalid_argument(format!("{name} is not valid: {error}")))
}

fn changed(event: &Event) -> impl Iterator<Item = &Written> {
    event.written.iter().filter(|written| written.old != written.new && !written.column.is_system())
}

fn detail(state: &State, renderer: &Renderer, event: &Event) -> String {
    let side = |cell: fn(&Written) -> &Cell| {
        let mut object = Object::default();
        object.text("@odata.type", &format!("#Microsoft.Dynamics.CRM.{}", event.table));
        for written in changed(event) {
            if let Some(raw) = cell(written) {
                renderer.property(&mut object, &written.column, raw);
            }
        }
        object.finish()
    };
    let mut detail = Object::default();
    detail
        .text("@odata.type", "#Microsoft.Dynamics.CRM.AttributeAuditDetail")
        .raw("InvalidNewValueAttributes", "[]")
        .raw("LocLabelLanguageCode", "0")
        .raw("DeletedAttributes", r#"{"Count":0,"Keys":[],"Values":[]}"#)
        .raw("OldValue", &side(|written| &written.old))
        .raw("NewValue", &side(|written| &written.new));
    if !state.quirks.audit_record_absent {
        detail.raw("AuditRecord", &record(renderer, event));
    }
    detail.finish()
}

fn record(renderer: &Renderer, event: &Event) -> String {
    let column = |schema: &str, kind| Column { schema: schema.to_owned(), kind, ..Column::default() }.named();
    let number = event.operation as i64;
    let mut record = Object::default();
    record.text("auditid", &stable_id("audit", event.number).to_string());
    renderer.property(&mut record, &column("createdon", Kind::DateTime), &quote(&event.stamp.at.to_string()));
    for name in ["action", "operation"] {
        let choice =
            Column { options: vec![(number, format!("{:?}", event.operation))], ..column(name, Kind::Picklist) };
        renderer.property(&mut record, &choice, &number.to_string());
    }
    let user = Column { targets: vec!["systemuser".to_owned()], ..column("userid", Kind::Lookup) };
    renderer.property(&mut record, &user, &quote(&event.stamp.user.to_string()));
    record.finish()
}
