//! The two ways to start following tables: with baselines, or by recording from now.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use jiff::SignedDuration;

use super::access::Access;
use super::baselines::{self, Started};
use crate::dataverse::Client;
use crate::model::{NotCovered, Table, TrackerId, text};
use crate::problem::Problem;
use crate::recording::{NamedTable, RecordRequest};
use crate::session::Session;
use crate::tracking::Plan;
use crate::tui::kit::{Choice, Menu, Outcome, Ui};
use crate::workspace::{Command, Workspace};

/// What has been reported for a read of every column on a real tenant.
const USUAL_ROWS_A_SECOND: u64 = 900;
/// About two minutes at that speed.
const LARGE_FROM: u64 = 100_000;

/// Approximate numbers of rows, by logical name.
pub type Sizes = HashMap<String, u64>;

pub enum Wanted {
    Baselines(Vec<Plan>),
    Recording { request: RecordRequest, fill: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Baseline,
    Record { fill: bool },
}

impl Wanted {
    pub fn business_tables(environment: Arc<[Table]>) -> Self {
        Self::Recording {
            request: RecordRequest { business_tables: true, ..RecordRequest::new(environment) },
            fill: false,
        }
    }

    pub fn recording_of(environment: Arc<[Table]>, named: Vec<NamedTable>, fill: bool) -> Self {
        Self::Recording { request: RecordRequest { named, ..RecordRequest::new(environment) }, fill }
    }

    /// For a session's name.
    pub fn in_words(&self) -> String {
        match self {
            Self::Baselines(plans) => name_or_count(&plans.iter().map(Plan::table).collect_vec()),
            Self::Recording { request, .. } if let [only] = &request.named[..] => only.table.display_name.clone(),
            Self::Recording { .. } => "recording".to_owned(),
        }
    }

    pub async fn start(self, ui: &Ui, access: &Access, workspace: &Workspace) -> Outcome<Started> {
        match self {
            Self::Baselines(plans) => baselines::take(ui, access, workspace, plans, None).await,
            Self::Recording { request, fill } => {
                let trackers = record(ui, access, workspace, request).await?;
                if fill {
                    workspace.send(Command::Fill(Some(trackers.clone())));
                }
                Ok(Started { trackers, are_all_finished: true })
            }
        }
    }
}

fn name_or_count(tables: &[&Table]) -> String {
    match tables {
        [only] => only.display_name.clone(),
        _ => text::count(tables.len() as u64, "table"),
    }
}

/// Returns the trackers of the tables that it names.
pub async fn record(
    ui: &Ui,
    access: &Access,
    workspace: &Workspace,
    request: RecordRequest,
) -> Outcome<Vec<TrackerId>> {
    let command = Command::Record(Box::new(request.clone()));
    while let Err(stop) = baselines::perform(ui, workspace, "Starting to record", command.clone()).await {
        access.recover(ui, stop).await?;
    }
    let path = workspace.file().path.clone();
    let read = move || Ok::<_, Problem>(request.named_trackers(&Session::open(&path)?.trackers()?));
    ui.wait_blocking("Starting to record", read).await
}

/// Asks what to record. `chosen` are the ticked tables, or else the selected one.
pub async fn choose_recording(
    ui: &Ui,
    environment: Arc<[Table]>,
    chosen: Vec<Table>,
    are_ticked: bool,
) -> Outcome<Wanted> {
    let everything = Choice::new("Every business table", None).noting(
        "For \"what does this button write?\". It leaves out the platform's logs, jobs and solution components. Each \
         fetch asks each table once.",
    );
    let these = name_or_count(&chosen.iter().collect_vec());
    let unrecordable = chosen.iter().all(|table| NotCovered::of(table).is_some());
    let why_not = unrecordable.then_some("only standard tables can be recorded, and others need a baseline");
    let only = Choice::new(format!("Only {these}"), Some(false))
        .noting("A row shows its values at its first write, and a diff from then on.")
        .unless(why_not);
    let filled = Choice::new(format!("Only {these}, and fill in the earlier rows behind"), Some(true))
        .noting("You can fetch at once. A row shows a diff as soon as the fill has read it.")
        .unless(why_not);
    let choices = std::iter::once(everything).chain([only, filled].into_iter().filter(|_| !chosen.is_empty()));
    let intro =
        "No rows are read beforehand. Start it, act in the app, and press F5 to see every row that was written.";
    let menu = Menu::new("Record from now", intro, choices).starting_at(usize::from(are_ticked));
    Ok(match ui.choose(menu).await? {
        None => Wanted::business_tables(environment),
        Some(fill) => {
            Wanted::recording_of(environment, chosen.into_iter().map(NamedTable::with_every_column).collect(), fill)
        }
    })
}

/// A baseline, unless the tables are large and the user would rather not wait. `sizes` is `None` while they are
/// still on their way.
pub async fn choose_way(ui: &Ui, access: &Access, tables: &[Table], sizes: Option<&Sizes>) -> Outcome<Way> {
    let count = |client: Client| {
        let tables = tables.to_vec();
        async move { Ok::<_, Problem>(client.table_sizes(&tables).await) }
    };
    let sizes = match sizes {
        Some(sizes) => sizes,
        None => &access.ask(ui, "Counting the rows", count).await?,
    };
    let rows: u64 = tables.iter().filter_map(|table| sizes.get(&table.logical_name)).sum();
    if rows < LARGE_FROM {
        return Ok(Way::Baseline);
    }
    let time = text::duration(SignedDuration::from_secs((rows / USUAL_ROWS_A_SECOND).cast_signed()));
    let is_recordable = tables.iter().all(|table| NotCovered::of(table).is_none());
    let why_not = (!is_recordable).then_some("only standard tables can be recorded");
    let choices = [
        Choice::new("Start now, and fill in the earlier rows behind", Way::Record { fill: true })
            .noting(
                "You can fetch at once. The fill reads several ranges side by side, and can be stopped and resumed.",
            )
            .unless(why_not),
        Choice::new("Start now, and read no earlier rows", Way::Record { fill: false })
            .noting("A row shows its values at its first write, and a diff from then on.")
            .unless(why_not),
        Choice::new("Take the baseline first", Way::Baseline)
            .noting("Reads every row as an integration does, one page after another."),
    ];
    let title = format!("{}: about {}", name_or_count(&tables.iter().collect_vec()), text::count(rows, "row"));
    let intro = format!("A baseline of every column would take about {time} at the usual speed of a real environment.");
    ui.choose(Menu::new(title, intro, choices)).await
}
