//! The evidence about one row: whether it was sent, when, and what changed each time.

use std::cmp::Reverse;
use std::path::PathBuf;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use tokio_util::sync::CancellationToken;

use super::current::Current;
use crate::background::blocking;
use crate::export;
use crate::model::{Change, History, Kind, text};
use crate::problem::Problem;
use crate::query::wording::local_time;
use crate::query::{self, Evidence, Names, RowReference, Tables};
use crate::session::Session;
use crate::tui::kit::{Job, Outcome, Reader, Theme, Ui};
use crate::tui::screens::list::diff::{self, styled};

const MOST_ROWS: usize = 10;
const MOST_VERSIONS: usize = 200;
const LONGEST_VALUE: usize = 100;

/// What looking for a row takes.
#[derive(Clone)]
pub struct RowFinder {
    path: PathBuf,
    tables: Tables,
    names: Names,
}

/// The lines about one moment.
type Moment = (Timestamp, Vec<Line<'static>>);

impl RowFinder {
    pub fn new(current: Current<'_>) -> Self {
        let path = current.session.workspace.file().path.clone();
        Self { path, tables: current.session.tables.clone(), names: current.list.names }
    }

    /// The evidence, and a reader that shows it under `name`.
    pub async fn find<T>(&self, ui: &Ui, reference: RowReference, name: &str) -> Outcome<(Evidence, Reader<T>)> {
        let theme = ui.theme();
        let job = Job::new("Looking for the row");
        let cancel = job.cancel.clone();
        let finder = self.clone();
        let (evidence, moments) = ui.wait(job, blocking(move || finder.read(&reference, theme, &cancel))).await?;
        let mut reader = Reader::new(format!("History of {name}, newest first"));
        evidence.sentences.iter().for_each(|sentence| reader.write(sentence, Style::new()));
        if !moments.is_empty() {
            reader.blank();
            moments.into_iter().flat_map(|(_, lines)| lines).for_each(|line| reader.push(line));
            reader.blank();
            reader.write("A fetch's time is when dvdelta asked, not when the row was written.", theme.muted());
        }
        Ok((evidence, reader))
    }

    fn read(
        &self,
        reference: &RowReference,
        theme: Theme,
        cancel: &CancellationToken,
    ) -> Result<(Evidence, Vec<Moment>), Problem> {
        let session = Session::open(&self.path)?;
        let evidence = query::evidence(&session, &self.tables, reference, cancel)?;
        let zone = self.tables.zone();
        let mut moments = Vec::new();
        let rows =
            evidence.rows.iter().take(MOST_ROWS).filter_map(|(table, key)| Some((self.tables.get(*table)?, *key)));
        for (history, key) in rows {
            let versions = session.row_history(history, key)?;
            let told = versions.iter().take(MOST_VERSIONS).filter(|version| version.listed || version.before.is_none());
            moments.extend(told.filter_map(|version| version_lines(theme, zone, history, version, self.names)));
            if let Some(older) = versions.get(MOST_VERSIONS).and_then(|version| history.fetch(version.fetch)) {
                moments
                    .push((older.fetched_at, vec![Line::styled("An export has the older versions.", theme.warning())]));
            }
            let layout = &history.tracker.layout;
            for event in session.events_of(&layout.table.logical_name, key.id)? {
                let words = format!("{}  message: {}", local_time(event.at, zone), event.in_words(layout));
                moments.push((
                    event.at,
                    vec![Line::styled(text::visible(&words).into_owned(), theme.kind(Kind::Returned))],
                ));
            }
        }
        moments.sort_by_key(|(time, _)| Reverse(*time));
        Ok((evidence, moments))
    }

    pub async fn export(self, ui: &Ui, evidence: Evidence) -> Outcome {
        crate::tui::screens::export::to_file(ui, "row history.html".into(), move |path, overwrite, progress| {
            export::evidence_to_file(&Session::open(&self.path)?, &evidence, path, overwrite, progress)
        })
        .await
    }
}

/// One stored version's heading and differences, with the time of its fetch.
fn version_lines(theme: Theme, zone: &TimeZone, history: &History, version: &Change, names: Names) -> Option<Moment> {
    let fetch = history.fetch(version.fetch)?;
    let verdict = match version.detail {
        _ if !version.listed => Span::raw("first read"),
        Some(detail) => Span::styled(
            format!("{} {} ({})", version.kind.mark(), version.kind.word(), detail.word()),
            theme.kind(version.kind),
        ),
        None => Span::styled(format!("{} {}", version.kind.mark(), version.kind.word()), theme.kind(version.kind)),
    };
    let note = fetch.note.as_ref().map(|note| format!("  “{}”", text::clip(note, 60))).unwrap_or_default();
    let heading = Line::from(vec![
        Span::styled(format!("{}  {}  ", local_time(fetch.fetched_at, zone), fetch.title()), Style::new().bold()),
        verdict,
        Span::styled(if version.missed { " missed" } else { "" }, theme.bad()),
        Span::styled(note, theme.muted()),
    ]);
    let differences = version.differences(&history.tracker).sorted_by_key(|it| !it.compared).map(|it| {
        let (old, new) = diff::contrast(&it, LONGEST_VALUE);
        let name = format!("  {}{}: ", text::visible(names.of(it.column)), if it.compared { "" } else { " (ignored)" });
        let name = Span::styled(name, if it.compared { Style::new() } else { theme.muted() });
        Line::from(
            [vec![name], styled(theme, &old, theme.bad()), vec![Span::raw(" → ")], styled(theme, &new, theme.good())]
                .concat(),
        )
    });
    Some((fetch.fetched_at, std::iter::once(heading).chain(differences).collect()))
}
