//! The one pass over a source that feeds every format.

use std::thread;

use itertools::Itertools;

use super::read_ahead::ReadAhead;
use super::{ExportProgress, Part, Result, Source};
use crate::insight::{Explainer, Reason, cascades_of_each};
use crate::model::{Change, Counts, Fetch, History, Row, Tracker, Version, text};
use crate::query::{ListedChange, Timeline, TimelineReader};
use crate::session::{Session, SessionError};

const NET_CHANGES_AT_ONCE: usize = 256;

/// What the changes or rows that follow belong to.
pub struct Heading<'a> {
    pub tracker: &'a Tracker,
    pub fetch: &'a Fetch,
    pub title: String,
    pub outcome: String,
}

pub struct Entry<'a> {
    pub tracker: &'a Tracker,
    /// The fetch that brought the change.
    pub fetch: &'a Fetch,
    pub change: &'a Change,
    /// Why an unchanged row was sent.
    pub reason: Option<Reason<'a>>,
}

pub trait Sink {
    /// False where the headings are all that is wanted.
    fn takes_rows(&self) -> bool {
        true
    }

    fn heading(&mut self, _heading: &Heading<'_>) -> Result<()> {
        Ok(())
    }

    fn change(&mut self, entry: &Entry<'_>) -> Result<()>;

    fn row(&mut self, tracker: &Tracker, row: Row<'_>) -> Result<()>;
}

/// Hands a source's changes or rows to `sink` in order, and returns how many there were.
pub fn walk(session: &Session, source: &Source, progress: &ExportProgress, sink: &mut dyn Sink) -> Result<u64> {
    let before = progress.rows();
    let mut walk = Walk { session, source, progress, sink };
    match source.part {
        Part::Changes { .. } => walk.changes()?,
        Part::Snapshot { fetch, .. } => walk.snapshot(source.fetch(fetch)?)?,
        Part::Net { from, to, .. } => walk.net(source.fetch(from.min(to))?, source.fetch(from.max(to))?)?,
    }
    Ok(progress.rows() - before)
}

/// Hands a timeline's changes to `sink` in its order, with no headings.
pub fn walk_timeline(
    session: &Session,
    timeline: &Timeline,
    progress: &ExportProgress,
    sink: &mut dyn Sink,
) -> Result<()> {
    for chunk in TimelineReader::new(timeline, session, &progress.cancel) {
        for ListedChange { history, fetch, change, explainer } in &chunk? {
            let reason = explainer.reason(session, history, change)?;
            sink.change(&Entry { tracker: &history.tracker, fetch, change, reason })?;
            progress.count_row()?;
        }
    }
    Ok(())
}

struct Walk<'a> {
    session: &'a Session,
    source: &'a Source,
    progress: &'a ExportProgress,
    sink: &'a mut dyn Sink,
}

impl Walk<'_> {
    /// Another thread reads the rows while this one looks for cascades and then writes.
    fn changes(&mut self) -> Result<()> {
        let Self { session, source, progress, .. } = *self;
        let fetches = source.fetches()?;
        if !self.sink.takes_rows() {
            return fetches.iter().try_for_each(|fetch| self.heading(fetch, fetch.title(), fetch.outcome()));
        }
        thread::scope(|scope| {
            let ahead = ReadAhead::start(scope, session.path(), source, &fetches);
            let explained = fetches.iter().copied().filter(|fetch| source.may_show_unchanged(fetch)).collect_vec();
            let mut cascades = cascades_of_each(session, &source.history, &explained, &progress.cancel);
            for fetch in &fetches {
                self.heading(fetch, fetch.title(), fetch.outcome())?;
                let cascades = source.may_show_unchanged(fetch).then(|| cascades.next()).flatten();
                let cascades = cascades.transpose()?.unwrap_or_default();
                let explainer = Explainer::knowing(session, &source.history, cascades)?;
                ahead.next_fetch(|changes| self.some_changes(&explainer, changes))?;
            }
            Ok(())
        })
    }

    fn snapshot(&mut self, fetch: &Fetch) -> Result<()> {
        let Source { history: History { tracker, .. }, part } = self.source;
        let extent = if fetch.whole { "" } else { ", not the whole table" };
        let outcome = format!("{}{extent}", text::count(fetch.rows, "row"));
        self.heading(fetch, format!("Snapshot after fetch {}", fetch.number), outcome)?;
        if !self.sink.takes_rows() {
            return Ok(());
        }
        let live = self.session.snapshot(tracker, fetch)?;
        let wanted = |version| live.contains(version) && part.shows(version);
        self.session.for_each_row(tracker.id, &(Version::FIRST..fetch.versions.end), wanted, |_, row| {
            self.sink.row(tracker, row)?;
            self.progress.count_row()
        })
    }

    fn net(&mut self, from: &Fetch, to: &Fetch) -> Result<()> {
        let Self { session, source: Source { history, .. }, .. } = *self;
        let changes = self.source.net_changes(session, from.number, to.number)?;
        let mut counts = Counts::default();
        changes.iter().for_each(|change| counts[change.kind] += 1);
        self.heading(to, format!("Net changes from fetch {} to {}", from.number, to.number), counts.in_words())?;
        if !self.sink.takes_rows() {
            return Ok(());
        }
        let explainer = Explainer::quick();
        for chunk in changes.chunks(NET_CHANGES_AT_ONCE) {
            let read = || chunk.iter().map(|net| net.read(session, history)).collect::<Result<Vec<_>, SessionError>>();
            self.some_changes(&explainer, &session.reading(read)?)?;
        }
        Ok(())
    }

    fn heading(&mut self, fetch: &Fetch, title: String, outcome: String) -> Result<()> {
        self.progress.check()?;
        self.sink.heading(&Heading { tracker: &self.source.history.tracker, fetch, title, outcome })
    }

    /// A reason may take a query, so they are all found under one lock. None is held while the sink writes.
    fn some_changes(&mut self, explainer: &Explainer, changes: &[Change]) -> Result<()> {
        let Self { session, source: Source { history, .. }, .. } = *self;
        let reason = |change| explainer.reason(session, history, change);
        let reasons: Vec<_> = session.reading(|| changes.iter().map(reason).try_collect())?;
        for (change, reason) in changes.iter().zip(reasons) {
            let fetch = self.source.fetch(change.fetch)?;
            self.sink.change(&Entry { tracker: &history.tracker, fetch, change, reason })?;
            self.progress.count_row()?;
        }
        Ok(())
    }
}
