//! `tables` and `columns`.

use std::sync::Arc;

use serde_json::json;

use super::Outcome;
use super::arguments::Env;
use super::console::{self, Console, say};
use super::sign_in::connect;
use crate::dataverse::Client;
use crate::export::OutputFormat;
use crate::model::{Column, Computed, ENABLE_STEPS, Table, Tracking, names};
use crate::problem::Problem;

pub async fn tables(console: &Console, env: &Env, listing: OutputFormat) -> Outcome {
    let tables = list_tables(console, &connect(console, env, None).await?.client).await?;
    let rows = tables.iter().map(|table| {
        let Table { logical_name, display_name, entity_set, tracking, kind, .. } = table;
        vec![json!(logical_name), json!(display_name), json!(tracking), json!(kind), json!(entity_set)]
    });
    let header = ["table", "display_name", "tracking", "kind", "web_api_name"];
    console::printed(console::printer(listing).print_records(&header, rows))?;
    if matches!(listing, OutputFormat::Text) && tables.iter().any(|table| table.tracking != Tracking::On) {
        say(&format!("Tracking that is locked cannot be turned on. Tracking that is off can. {ENABLE_STEPS}"));
    }
    Ok(())
}

pub async fn columns(console: &Console, table: &str, env: &Env, listing: OutputFormat) -> Outcome {
    let (_, columns) = describe(console, &connect(console, env, None).await?.client, table).await?;
    let rows = columns.iter().map(|column| {
        let Column { logical_name, display_name, property, kind, computed, secured, .. } = column;
        let computed = computed.map(Computed::word);
        vec![json!(logical_name), json!(display_name), json!(kind), json!(property), json!(computed), json!(secured)]
    });
    let header = ["column", "display_name", "type", "web_api_name", "computed", "secured"];
    console::printed(console::printer(listing).print_records(&header, rows))
}

/// The table that goes by this name, and its columns.
async fn describe(console: &Console, client: &Client, name: &str) -> Result<(Table, Vec<Column>), Problem> {
    let table = names::find(&list_tables(console, client).await?, name)?.clone();
    let task_progress = console.progress_set.task("columns");
    let columns = console.ask(client.logging_to(Arc::clone(&task_progress.request_log)).columns(&table)).await?;
    Ok((table, columns))
}

pub async fn list_tables(console: &Console, client: &Client) -> Result<Vec<Table>, Problem> {
    let task_progress = console.progress_set.task("tables");
    console.ask(client.logging_to(Arc::clone(&task_progress.request_log)).tables()).await
}
