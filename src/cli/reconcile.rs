//! `reconcile`.

use std::io::{self, BufWriter};
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tokio_util::sync::CancellationToken;

use super::arguments::Reconcile;
use super::console::{self, Console, say, with_status_line};
use super::{CHECK_FAILED, Failure, Outcome};
use crate::background::blocking;
use crate::export::{self, ExportProgress, OutputFormat};
use crate::filter::Filter;
use crate::model::text;
use crate::problem::Problem;
use crate::reconcile::{self, Plan, Selection, Summary, Target};
use crate::session::Session;

pub async fn reconcile(console: &Console, asked: Reconcile) -> Outcome {
    let filter = asked.filter.parsed()?;
    asked.out.as_deref().map(export::Format::from_path).transpose()?;
    let asked = Arc::new(asked);
    let cancel = console.cancel().clone();
    let progress = ExportProgress::stopped_by(cancel.clone());
    let comparing = blocking({
        let asked = Arc::clone(&asked);
        move || compare(&asked, &filter, &cancel)
    });
    let (session, selection) = with_status_line(comparing, || "reconciling".to_owned()).await?;
    let reconciliation = &selection.reconciliation;

    if let Some(out) = &asked.out {
        let exported = export::mismatches_to_file(&selection, out, asked.force, &progress)?;
        console::say_exported(&exported, out);
    }
    let summary = Summary::new(&session, &selection, &TimeZone::system())?;
    let format = asked.format.listing;
    if matches!(format, OutputFormat::Jsonl | OutputFormat::Csv) {
        export::summary_text(&summary).lines().for_each(say);
    }
    let stdout = BufWriter::with_capacity(1 << 16, io::stdout());
    let printed = export::print_mismatches(&session, &selection, &summary, format, stdout, &progress);
    // A reader that has seen enough does not make the check hold.
    match console::printed(printed.map(|notices| notices.iter().for_each(|notice| say(notice)))) {
        Ok(()) | Err(Failure::ClosedPipe) => {}
        Err(failure) => return Err(failure),
    }
    if summary.total == 0 && !reconciliation.has_suspect_columns() {
        return Ok(());
    }
    let age = Timestamp::now().duration_since(reconciliation.fetch.fetched_at);
    if age > reconcile::FRESH_FOR {
        say(&format!(
            "The snapshot is {} old. If the target is newer, run `dvdelta fetch` first.",
            text::duration(age)
        ));
    }
    Err(Failure::Reported(CHECK_FAILED))
}

fn compare(asked: &Reconcile, filter: &Filter, cancel: &CancellationToken) -> Result<(Session, Selection), Problem> {
    let session = Session::open(&asked.session.path)?;
    let tracker = session.select_trackers(asked.table.as_deref())?.into_iter().exactly_one().map_err(|several| {
        let names = several.take(12).map(|tracker| tracker.name).join(", ");
        Problem::usage(
            "A target is compared with one table, and the session has several.",
            format!("Name one with --table, such as: {names}."),
        )
    })?;
    let history = Arc::new(session.history(tracker)?);
    let options = asked.options()?;
    let target = Arc::new(Target::read(&asked.target, &history.tracker, &options, cancel)?);
    let plan = Plan::new(&history.tracker.layout, &target, &options)?;
    let reconciliation = Arc::new(reconcile::reconcile(&session, history, target, plan, cancel)?);
    Ok((session, Selection::new(&reconciliation, filter, cancel)?))
}
