//! Reconciling a table with another system's copy: choosing the file, checking the plan, and browsing the mismatches.

mod mismatches;
mod plan;
mod view;

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use self::plan::Step;
pub use self::view::MismatchesView;
use super::access::Access;
use super::baselines;
use super::paths::typed_path;
use crate::background::blocking;
use crate::model::{History, Tracker, TrackerId};
use crate::problem::Problem;
use crate::reconcile::{self, DateOrder, DecimalMark, Options, Plan, ReconcileError, Selection, Summary, Target};
use crate::session::Session;
use crate::tui::kit::{self, Choice, Field, Job, Menu, Outcome, Prompt, Ui};
use crate::workspace::{Command, Event, Workspace};

/// The table that is to be reconciled.
pub struct Subject {
    pub access: Access,
    pub workspace: Workspace,
    pub tracker: TrackerId,
    /// Why there can be no fetch first.
    pub cannot_fetch: Option<&'static str>,
}

/// Asks for the target unless `path` is given, and ends when the user leaves the mismatches.
pub async fn run(ui: &Ui, subject: &Subject, path: Option<PathBuf>) -> Outcome {
    let tracker = &subject.history(ui).await?.tracker;
    let target = match path {
        Some(path) => read_target(ui, tracker, path).await?,
        None => {
            let title = format!("Reconcile {}", tracker.label());
            let intro =
                "The other system's rows, as a CSV, text, .xlsx or .jsonl file. Or another session of this table:";
            let read = async |typed: String| read_target(ui, tracker, typed_path(&typed)?).await;
            ui.prompt(Prompt::new(title, intro, Field::default()), read).await?
        }
    };
    let mut options = plan::proposal(ui, tracker, &target).await?;
    loop {
        let history = subject.history(ui).await?;
        let step = plan::check(ui, subject, &history, &target, &mut options).await?;
        let compare = async {
            if step == Step::FetchFirst {
                subject
                    .perform(ui, "Fetching", Command::Fetch { note: None, only: Some(vec![subject.tracker]) })
                    .await?;
            }
            subject.compare(ui, &target, &mut options).await
        };
        if let Some((selection, summary)) = ui.ok_or_show(compare.await) {
            let zone = ui.platform().zone.clone();
            // Its one answer is the wish to change the plan.
            kit::ask(ui, |answer| MismatchesView::new(&selection, summary, zone, answer), async |()| Ok(())).await?;
        }
    }
}

impl Subject {
    /// Waits for a fetch or a resync of the table, which has to succeed.
    pub async fn perform(&self, ui: &Ui, title: &str, command: Command) -> Outcome {
        self.access.connect(ui).await?;
        if let Event::Finished { reports, .. } = baselines::perform(ui, &self.workspace, title, command).await? {
            reports.into_iter().try_for_each(|report| report.outcome)?;
        }
        Ok(())
    }

    async fn history(&self, ui: &Ui) -> Outcome<Arc<History>> {
        let path = self.workspace.file().path.clone();
        let tracker = self.tracker;
        let read = move || Session::open(&path).and_then(|session| session.history(session.tracker(tracker)?));
        ui.wait_blocking("Reading the session", read).await.map(Arc::new)
    }

    /// Where a column can be read in two ways, the user says which.
    async fn compare(&self, ui: &Ui, target: &Arc<Target>, options: &mut Options) -> Outcome<(Selection, Summary)> {
        loop {
            let history = self.history(ui).await?;
            let plan = Plan::new(&history.tracker.layout, target, options)?;
            let path = self.workspace.file().path.clone();
            let target = Arc::clone(target);
            let zone = ui.platform().zone.clone();
            let compare = move |cancel: &_| {
                let session = Session::open(&path)?;
                let selection =
                    Selection::all(&Arc::new(reconcile::reconcile(&session, history, target, plan, cancel)?));
                Summary::new(&session, &selection, &zone).map(|summary| (selection, summary))
            };
            match wait(ui, "Comparing", compare).await? {
                Err(error @ ReconcileError::AmbiguousDate { .. }) => {
                    let choices = [
                        Choice::new("Day first: 01/05 is 1 May", DateOrder::DayFirst),
                        Choice::new("Month first: 01/05 is 5 January", DateOrder::MonthFirst),
                        Choice::new("Year first: 26-01-05 is 5 January 2026", DateOrder::YearFirst),
                    ];
                    options.dates =
                        Some(ui.choose(Menu::new("How are dates written?", error.to_string(), choices)).await?);
                }
                Err(error @ ReconcileError::AmbiguousNumber { .. }) => {
                    let choices = [
                        Choice::new("With a decimal point, as in 1,234.50", DecimalMark::Point),
                        Choice::new("With a decimal comma, as in 1.234,50", DecimalMark::Comma),
                    ];
                    options.decimal =
                        Some(ui.choose(Menu::new("How are numbers written?", error.to_string(), choices)).await?);
                }
                outcome => return Ok(outcome?),
            }
        }
    }
}

async fn read_target(ui: &Ui, tracker: &Tracker, path: PathBuf) -> Outcome<Arc<Target>> {
    let mut options = Options::default();
    loop {
        let read = {
            let path = path.clone();
            let tracker = tracker.clone();
            let options = options.clone();
            move |cancel: &_| Target::read(&path, &tracker, &options, cancel)
        };
        match wait(ui, "Reading the target", read).await? {
            Err(ReconcileError::SeveralSheets(sheets)) => {
                let choices = sheets.into_iter().map(|sheet| Choice::new(sheet.clone(), sheet));
                options.sheet = Some(ui.choose(Menu::new("Which sheet?", "", choices)).await?);
            }
            target => return Ok(Arc::new(target?)),
        }
    }
}

/// Runs `work` off the loop. Esc cancels it.
async fn wait<T: Send + 'static>(
    ui: &Ui,
    title: &str,
    work: impl FnOnce(&CancellationToken) -> T + Send + 'static,
) -> Outcome<T> {
    let job = Job::new(title);
    let cancel = job.cancel.clone();
    ui.wait(job, blocking(move || Ok::<_, Problem>(work(&cancel)))).await
}
