//! Planning trackers, and waiting for their baselines.

use std::sync::Arc;

use futures_util::future::try_join_all;
use itertools::Itertools;

use super::access::Access;
use crate::background::blocking;
use crate::dataverse::Client;
use crate::model::{Mode, Selection, Table, Tracker, TrackerId, Tracking, names};
use crate::problem::Problem;
use crate::session::Session;
use crate::tracking::{Plan, Report, TrackingError};
use crate::tui::kit::{Job, Outcome, Stop, Ui};
use crate::workspace::{Command, Event, Workspace};

/// The new trackers.
pub struct Started {
    pub trackers: Vec<TrackerId>,
    pub are_all_finished: bool,
}

/// Each table with no column chosen yet.
async fn selections(ui: &Ui, access: &Access, tables: &[Table]) -> Outcome<Vec<Selection>> {
    let list = |client: Client| {
        let client = Arc::new(client);
        let one = |table: &Table| {
            let client = Arc::clone(&client);
            let table = table.clone();
            async move { client.columns(&table).await.map(|columns| Selection::new(table, columns)) }
        };
        try_join_all(tables.iter().map(one).collect_vec())
    };
    access.ask(ui, "Listing the columns", list).await
}

pub async fn selection(ui: &Ui, access: &Access, table: &Table) -> Outcome<Selection> {
    selections(ui, access, std::slice::from_ref(table)).await?.pop().ok_or(Stop::Dismissed)
}

pub async fn all_tables(ui: &Ui, access: &Access) -> Outcome<Vec<Table>> {
    access.ask(ui, "Finding the tables", |client| async move { client.tables().await }).await
}

/// `untracked` is the mode for the tables whose change tracking is off.
pub async fn plan_all_columns(ui: &Ui, access: &Access, tables: &[Table], untracked: Mode) -> Outcome<Vec<Plan>> {
    let plan = |mut selection: Selection| {
        selection.choose_all();
        Plan::new(&selection, if selection.table.tracking == Tracking::On { Mode::Tracking } else { untracked }, None)
    };
    Ok(selections(ui, access, tables).await?.into_iter().map(plan).try_collect()?)
}

/// The tables, columns and roles of `models`, and a sentence on what this environment lacks of them.
pub async fn plan_like(ui: &Ui, access: &Access, models: &[Tracker]) -> Outcome<(Vec<Plan>, String)> {
    let here = all_tables(ui, access).await?;
    let mut lacking = Vec::new();
    let mut found = Vec::new();
    for model in models {
        let name = &model.layout.table.logical_name;
        match names::find(&here, name) {
            Ok(table) => found.push((model, table.clone())),
            Err(_) => lacking.push(format!("the table {name}")),
        }
    }
    let (models, tables): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let mut plans = Vec::new();
    for (model, mut selection) in models.into_iter().zip(selections(ui, access, &tables).await?) {
        let columns = selection.copy_roles(&model.layout, &model.compared);
        lacking.extend(columns.iter().map(|column| format!("{}.{column}", selection.table.logical_name)));
        plans.push(Plan::new(&selection, model.mode, None)?);
    }
    let lacking =
        if lacking.is_empty() { String::new() } else { format!("This environment lacks {}.", lacking.join(", ")) };
    if plans.is_empty() {
        return Err(Problem::new(lacking, "Start a new session and pick its tables.").into());
    }
    Ok((plans, lacking))
}

/// Fails only if no tracker came of it, so that after a refusal the user is still where the choice can be changed.
pub async fn take(
    ui: &Ui,
    access: &Access,
    workspace: &Workspace,
    plans: Vec<Plan>,
    replaces: Option<TrackerId>,
) -> Outcome<Started> {
    let command = Command::AddTrackers { plans, replaces };
    let reports = loop {
        match perform(ui, workspace, "Taking the baseline", command.clone()).await {
            Ok(Event::Finished { reports, .. }) => break reports,
            Ok(_) => return Err(Stop::Dismissed),
            Err(stop) => drop(access.recover(ui, stop).await?),
        }
    };
    let path = workspace.file().path.clone();
    let kept = ui.hold(Job::new("Saving").without_cancel(), blocking(move || Session::open(&path)?.trackers())).await?;
    let trackers = reports.iter().map(|it| it.tracker.id).filter(|id| kept.iter().any(|it| it.id == *id)).collect_vec();
    ui.toast(reports.iter().filter_map(|report| report.warning.as_ref()).unique().join(" "));
    let failure = first_failure(ui, reports);
    match failure {
        Some(stop) if trackers.is_empty() => Err(stop),
        _ => {
            let are_all_finished = ui.ok_or_show(failure.map_or(Ok(()), Err)).is_some();
            Ok(Started { trackers, are_all_finished })
        }
    }
}

fn first_failure(ui: &Ui, reports: Vec<Report>) -> Option<Stop> {
    let is_one = reports.len() == 1;
    let failed = reports.into_iter().filter_map(|report| Some((report.tracker.label(), report.outcome.err()?)));
    let (tables, errors): (Vec<_>, Vec<_>) = failed.unzip();
    Some(match errors.into_iter().next()? {
        TrackingError::Cancelled => {
            ui.toast("Cancelled. The pages read so far are kept.");
            Stop::Dismissed
        }
        error if is_one => error.into(),
        error => {
            let problem = Problem::from(error);
            Problem { cause: format!("No baseline of {}. {}", tables.join(", "), problem.cause), ..problem }.into()
        }
    })
}

/// Holds the screen until the workspace has carried out `command`, after whatever it is doing now.
pub async fn perform(ui: &Ui, workspace: &Workspace, title: &str, command: Command) -> Outcome<Event> {
    let progress = workspace.status().progress;
    let job = Job::new(title).showing(move || progress.in_words());
    let cancel = job.cancel.clone();
    match ui.hold(job, workspace.perform(command, &cancel)).await {
        Event::Failed(_) if cancel.is_cancelled() => {
            ui.toast("Cancelled.");
            Err(Stop::Dismissed)
        }
        Event::Failed(problem) | Event::NeedsSignIn(problem) => Err(problem.into()),
        event => Ok(event),
    }
}
