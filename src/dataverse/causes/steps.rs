//! Plug-in, webhook and Service Bus steps, and classic workflows.

use serde::Deserialize;
use uuid::Uuid;

use super::{Asker, List, column_list, is_written_elsewhere, literal, name_or_unnamed};
use crate::dataverse::Result;
use crate::model::Table;
use crate::model::causes::{Automation, Listener, Source, Triggers};

const WEBHOOK_CONTRACT: i64 = 8;

#[derive(Deserialize)]
struct Step {
    name: Option<String>,
    stage: Option<i64>,
    filteringattributes: Option<String>,
    ishidden: Option<Flag>,
    #[serde(rename = "_eventhandler_value")]
    handler: Option<Uuid>,
    #[serde(rename = "_eventhandler_value@Microsoft.Dynamics.CRM.lookuplogicalname")]
    handler_table: Option<String>,
    sdkmessageid: Option<Message>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Flag {
    Managed {
        #[serde(rename = "Value")]
        value: bool,
    },
    Plain(bool),
}

#[derive(Deserialize)]
struct Message {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Endpoint {
    serviceendpointid: Option<Uuid>,
    contract: Option<i64>,
}

impl Step {
    /// `None` for the platform's own steps, and for those on messages that write no row.
    fn listener(&self, table: &Table, endpoints: &[Endpoint]) -> Option<Listener> {
        let is_hidden = matches!(self.ishidden, Some(Flag::Managed { value: true } | Flag::Plain(true)));
        if is_hidden || !matches!(self.stage, None | Some(10 | 20 | 40)) {
            return None;
        }
        // A step on the bulk form of a message runs once for many rows.
        let message = self.sdkmessageid.as_ref()?.name.as_deref()?;
        let on = match message.trim_end_matches("Multiple") {
            "Create" | "OnExternalCreated" => Triggers { create: true, ..Triggers::default() },
            "Update" | "OnExternalUpdated" => Triggers { update: true, ..Triggers::default() },
            "Delete" | "OnExternalDeleted" => Triggers { delete: true, ..Triggers::default() },
            _ => return None,
        };
        let kind =
            match endpoints.iter().find(|it| it.serviceendpointid.is_some() && it.serviceendpointid == self.handler) {
                Some(endpoint) if endpoint.contract == Some(WEBHOOK_CONTRACT) => Automation::Webhook,
                Some(_) => Automation::ServiceBus,
                None if self.handler_table.as_deref() == Some("serviceendpoint") => Automation::Endpoint,
                None => Automation::Plugin,
            };
        Some(Listener {
            table: table.logical_name.clone(),
            kind,
            name: name_or_unnamed(self.name.clone()),
            on,
            columns: column_list(self.filteringattributes.as_deref().filter(|_| on.update)),
            conditional: message.ends_with("Multiple")
                || is_written_elsewhere(table) && !message.starts_with("OnExternal"),
        })
    }
}

#[derive(Deserialize)]
struct Workflow {
    name: Option<String>,
    category: Option<i64>,
    triggeroncreate: Option<bool>,
    triggerondelete: Option<bool>,
    triggeronupdateattributelist: Option<String>,
    scope: Option<i64>,
}

impl Asker<'_> {
    pub(super) async fn steps(&self, tables: &[&Table]) -> Result<()> {
        let endpoints = List::new(Source::Endpoints, "serviceendpoints", "serviceendpointid,contract", "");
        let endpoints = self.list::<Endpoint>(endpoints).await?;
        let for_every_table = self.enabled_steps("_sdkmessagefilterid_value eq null and statecode eq 0").await?;
        for table in tables {
            let filter = format!("sdkmessagefilterid/primaryobjecttypecode eq {} and statecode eq 0", literal(table));
            let own = self.enabled_steps(&filter).await?;
            let listeners = own.iter().chain(&for_every_table).filter_map(|step| step.listener(table, &endpoints));
            self.keep(|causes| causes.listeners.extend(listeners));
        }
        Ok(())
    }

    async fn enabled_steps(&self, filter: &str) -> Result<Vec<Step>> {
        let select = "name,stage,filteringattributes,ishidden,_eventhandler_value";
        let list = List::new(Source::Steps, "sdkmessageprocessingsteps", select, filter);
        self.list(List { expand: "sdkmessageid($select=name)", page_size: 5000, ..list }).await
    }

    pub(super) async fn workflows(&self, table: &Table) -> Result<()> {
        const CLASSIC: i64 = 0;
        const ORGANIZATION: i64 = 4;
        let select = "name,category,triggeroncreate,triggerondelete,triggeronupdateattributelist,scope";
        let filter = format!("primaryentity eq {} and type eq 1 and statecode eq 1", literal(table));
        let workflows = self.list::<Workflow>(List::new(Source::Workflows, "workflows", select, &filter)).await?;
        let listener = |workflow: Workflow| {
            // Unlike a step, a workflow that lists no column does not listen to updates.
            let columns = column_list(workflow.triggeronupdateattributelist.as_deref());
            let on = Triggers {
                create: workflow.triggeroncreate == Some(true),
                update: !columns.is_empty(),
                delete: workflow.triggerondelete == Some(true),
            };
            (workflow.category == Some(CLASSIC) && on != Triggers::default()).then(|| Listener {
                table: table.logical_name.clone(),
                kind: Automation::Workflow,
                name: name_or_unnamed(workflow.name),
                on,
                columns,
                conditional: workflow.scope.is_some_and(|scope| scope != ORGANIZATION),
            })
        };
        self.keep(|causes| causes.listeners.extend(workflows.into_iter().filter_map(listener)));
        Ok(())
    }
}
