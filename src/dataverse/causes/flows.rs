//! Cloud flows: what sets them off, and which columns they write.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use uuid::Uuid;

use super::{Asker, List, column_list, is_written_elsewhere, literal, name_or_unnamed};
use crate::dataverse::Result;
use crate::model::Table;
use crate::model::causes::{Automation, Listener, PossibleWriter, Source, Triggers};

const ORGANIZATION_SCOPE: i64 = 4;

#[derive(Deserialize)]
struct Flow {
    workflowid: Option<Uuid>,
    name: Option<String>,
    #[serde(default, deserialize_with = "outline")]
    clientdata: Outline,
}

/// All that is kept of a definition.
#[derive(Default)]
struct Outline {
    triggers: Vec<Trigger>,
    writes: BTreeSet<Write>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Write {
    entity_set: String,
    column: String,
    creates: bool,
}

#[derive(Deserialize)]
struct Trigger {
    /// In a registration, the flow's id.
    name: Option<String>,
    entityname: Option<String>,
    message: Option<i64>,
    filteringattributes: Option<String>,
    filterexpression: Option<String>,
    scope: Option<i64>,
    /// Only a definition tells.
    #[serde(skip)]
    has_conditions: bool,
}

fn outline<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Outline, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?.unwrap_or_default();
    let mut outline = Outline::default();
    outline.gather(&serde_json::from_str(&text).unwrap_or_default());
    Ok(outline)
}

impl Outline {
    /// Actions nest in conditions, loops and scopes, so every object is looked at.
    fn gather(&mut self, node: &Value) {
        let parameters = &node["inputs"]["parameters"];
        let text = |key: &str| parameters[key].as_str().map(str::to_owned);
        match node["inputs"]["host"]["operationId"].as_str() {
            Some("SubscribeWebhookTrigger") => self.triggers.push(Trigger {
                name: None,
                entityname: text("subscriptionRequest/entityname"),
                message: parameters["subscriptionRequest/message"].as_i64(),
                filteringattributes: text("subscriptionRequest/filteringattributes"),
                filterexpression: text("subscriptionRequest/filterexpression"),
                scope: parameters["subscriptionRequest/scope"].as_i64(),
                has_conditions: node["conditions"].as_array().is_some_and(|conditions| !conditions.is_empty()),
            }),
            Some(operation) if operation.starts_with("Update") || operation.starts_with("CreateRecord") => {
                let keys = parameters.as_object().into_iter().flat_map(|parameters| parameters.keys());
                let columns = keys.filter_map(|key| key.strip_prefix("item/")?.split('@').next());
                let creates = operation.starts_with("Create");
                let write = |column: &str| {
                    Some(Write { entity_set: text("entityName")?, column: column.to_lowercase(), creates })
                };
                self.writes.extend(columns.filter_map(write));
            }
            _ => {}
        }
        match node {
            Value::Object(members) => members.values().for_each(|member| self.gather(member)),
            Value::Array(items) => items.iter().for_each(|item| self.gather(item)),
            _ => {}
        }
    }
}

impl Trigger {
    fn listener(&self, table: &Table, name: Option<String>) -> Option<Listener> {
        let message = self.message?;
        let on = Triggers {
            create: matches!(message, 1 | 4 | 5 | 7),
            update: matches!(message, 3 | 4 | 6 | 7),
            delete: matches!(message, 2 | 5 | 6 | 7),
        };
        let has_row_filter = self.filterexpression.as_deref().is_some_and(|filter| !filter.trim().is_empty());
        (on != Triggers::default()).then(|| Listener {
            table: table.logical_name.clone(),
            kind: Automation::Flow,
            name: name_or_unnamed(name),
            on,
            columns: column_list(self.filteringattributes.as_deref()),
            conditional: has_row_filter
                || self.has_conditions
                || is_written_elsewhere(table)
                || self.scope.is_some_and(|scope| scope != ORGANIZATION_SCOPE),
        })
    }

    fn flow_id(&self) -> Option<Uuid> {
        self.name.as_deref()?.split(':').next()?.parse().ok()
    }
}

impl Asker<'_> {
    /// Only flows in solutions have a definition here, and a flow can be on without a registration. So both are read.
    pub(super) async fn flows(&self, tables: &[&Table]) -> Result<()> {
        let filter = "category eq 5 and type eq 1 and statecode eq 1";
        let list = List::new(Source::Flows, "workflows", "workflowid,name,clientdata", filter);
        let flows = self.list::<Flow>(List { page_size: 200, ..list }).await?;
        for table in tables {
            let select = "name,message,filteringattributes,filterexpression,scope";
            let filter = format!("entityname eq {} and softdeletestatus eq 0", literal(table));
            let registered = List::new(Source::FlowTriggers, "callbackregistrations", select, &filter);
            let registered = self.list::<Trigger>(registered).await?;
            self.keep(|causes| {
                causes.listeners.extend(listeners(table, &registered, &flows));
                for creates in [false, true] {
                    causes.possible_writers.extend(flows.iter().filter_map(|flow| writer(table, flow, creates)));
                }
            });
        }
        Ok(())
    }
}

fn listeners(table: &Table, registered: &[Trigger], flows: &[Flow]) -> Vec<Listener> {
    let is_of = |trigger: &Trigger, flow: &Flow| flow.workflowid.is_some() && trigger.flow_id() == flow.workflowid;
    let mut listeners = Vec::new();
    for trigger in registered {
        let flow = flows.iter().find(|flow| is_of(trigger, flow));
        let has_conditions = flow.is_some_and(|flow| flow.clientdata.triggers.iter().any(|it| it.has_conditions));
        let listener = trigger.listener(table, flow.map_or(&trigger.name, |flow| &flow.name).clone());
        listeners.extend(listener.map(|it| Listener { conditional: it.conditional || has_conditions, ..it }));
    }
    for flow in flows.iter().filter(|flow| !registered.iter().any(|trigger| is_of(trigger, flow))) {
        let triggers = flow.clientdata.triggers.iter().filter(|it| it.entityname.as_ref() == Some(&table.logical_name));
        listeners.extend(triggers.filter_map(|trigger| trigger.listener(table, flow.name.clone())));
    }
    listeners
}

fn writer(table: &Table, flow: &Flow, creates: bool) -> Option<PossibleWriter> {
    let writes =
        flow.clientdata.writes.iter().filter(|write| write.entity_set == table.entity_set && write.creates == creates);
    let columns: Vec<_> = writes.map(|write| write.column.clone()).collect();
    (!columns.is_empty()).then(|| PossibleWriter {
        table: table.logical_name.clone(),
        kind: Automation::Flow,
        name: name_or_unnamed(flow.name.clone()),
        columns,
        only_in_new_rows: creates,
    })
}
