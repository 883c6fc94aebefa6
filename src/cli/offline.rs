//! The commands that need only the session file: `show`, `insights`, `events` and `export`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::Outcome;
use super::arguments::{Export, InsightsFormat, Output, Trackers};
use super::console::{self, Console, say, with_status_line};
use crate::background::blocking;
use crate::export::{self, ExportProgress, Options, Part, Source};
use crate::insight::{self, Insights};
use crate::model::{History, text};
use crate::session::Session;

/// The session, and each selected tracker that has this fetch, with the fetch's number.
fn open(trackers: &Trackers, fetch: Option<u32>) -> Outcome<(Session, Vec<(History, u32)>)> {
    let session = Session::open(&trackers.session.path)?;
    let histories = session.select_histories(trackers.table.as_deref())?;
    let (having, lacking): (Vec<_>, Vec<_>) = histories
        .into_iter()
        .map(|history| Session::select_fetch(&history, fetch).map(|fetch| fetch.number).map(|number| (history, number)))
        .partition_result();
    let mut lacking = lacking.into_iter();
    if let Some(error) = having.is_empty().then(|| lacking.next()).flatten() {
        return Err(error.into());
    }
    lacking.for_each(|error| say(&error.to_string()));
    Ok((session, having))
}

pub fn show(trackers: &Trackers, fetch: Option<u32>, output: &Output) -> Outcome {
    let (session, found) = open(trackers, fetch)?;
    let mut printer = console::printer(output.format.listing);
    found.into_iter().try_for_each(|(history, number)| {
        let part = Part::Changes { fetches: vec![number], kinds: output.only.kinds(), only: None };
        console::printed(printer.print(&session, &Source { history, part }))
    })?;
    printer.notices().iter().for_each(|notice| say(notice));
    Ok(())
}

pub fn insights(trackers: &Trackers, fetch: Option<u32>, format: InsightsFormat) -> Outcome {
    let (session, found) = open(trackers, fetch)?;
    let insights = Insights::gather(
        &session,
        &found.into_iter().map(|(history, _)| history).collect_vec(),
        fetch,
        &Default::default(),
    )?;
    console::print(&match format {
        InsightsFormat::Json => export::insights_json(&insights),
        InsightsFormat::Text => export::insights_text(&insights),
    })
}

pub fn events(paths: &[PathBuf], session: &Path) -> Outcome {
    let imported = insight::import_events(&Session::open(session)?, paths, &Default::default())?;
    console::print(&format!("{}\n", text::visible(&imported.in_words())))
}

pub async fn export(console: &Console, asked: Export) -> Outcome {
    let (session, found) = open(&asked.trackers, asked.fetch)?;
    let source = |(history, number): (History, u32)| {
        let all = || history.fetches.iter().map(|fetch| fetch.number).collect();
        let fetches = asked.fetch.map_or_else(all, |number| vec![number]);
        let part = match asked.snapshot {
            true => Part::Snapshot { fetch: number, only: None },
            false => Part::Changes { fetches, kinds: asked.only.kinds(), only: None },
        };
        Source { history, part }
    };
    let sources = found.into_iter().map(source).collect_vec();
    let options = Options { overwrite: asked.force, without_data: asked.without_data };
    let (meter, out) = (Arc::new(ExportProgress::stopped_by(console.cancel().clone())), asked.out.clone());
    let writing = blocking({
        let meter = Arc::clone(&meter);
        move || export::to_file(&session, &sources, &out, options, &meter)
    });
    let progress = || format!("exporting, {}", text::count(meter.rows(), "row"));
    let exported = with_status_line(writing, progress).await?;
    exported.notices.iter().for_each(|notice| say(notice));
    say(&format!("Wrote {} to {}.", text::count(exported.rows, "row"), asked.out.display()));
    Ok(())
}
