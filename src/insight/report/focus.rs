//! The changes that one line of the insights stands for.

use std::ops::Range;

use uuid::Uuid;

use super::row_facts::{PollMiss, RowFacts, row_facts};
use crate::insight::Cascade;
use crate::insight::messages::Timeline;
use crate::model::{ColumnSet, Fetch, History, Kind, TrackerId, Verdict, Version};
use crate::session::{Result, Session, SessionError, VersionSet};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Focus {
    pub tracker: TrackerId,
    /// `None` where the changes may be in any fetch.
    pub fetch: Option<u32>,
    pub(super) label: String,
    pub(super) criterion: Criterion,
}

/// What the changes have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Criterion {
    Kind(Kind),
    Difference(Kind, usize),
    /// Exactly these compared columns differ.
    Differences(ColumnSet),
    Missed,
    Cascade(Box<Cascade>),
    /// The row that has this version.
    Row(Version),
    User(Uuid),
    PollMiss(PollMiss),
    NoMessage,
}

/// One fetch or all of them, never the baseline.
pub fn fetches_in(history: &History, fetch: Option<u32>) -> &[Fetch] {
    match fetch {
        None => history.fetches.get(1..).unwrap_or_default(),
        Some(number) => history.fetch(number).filter(|fetch| fetch.number > 0).map_or(&[], std::slice::from_ref),
    }
}

pub fn versions_in(fetches: &[Fetch]) -> Range<Version> {
    let ends = fetches.first().zip(fetches.last());
    ends.map_or(Version::FIRST..Version::FIRST, |(first, last)| first.versions.start..last.versions.end)
}

/// Fills `bytes` with those of the set of compared columns that differ.
pub fn compared_differences(verdict: &Verdict<'_>, compared: &ColumnSet, bytes: &mut Vec<u8>) {
    bytes.clear();
    bytes.extend(verdict.differing.iter().zip(compared.as_bytes()).map(|(differs, counts)| differs & counts));
}

impl Focus {
    /// A few words for a filter's title.
    pub fn label(&self) -> String {
        self.label.clone()
    }

    pub fn versions(&self, session: &Session, history: &History) -> Result<VersionSet> {
        let (tracker, fetches) = (&history.tracker, fetches_in(history, self.fetch));
        let kind_of = |verdict: &Verdict<'_>| verdict.kind(&tracker.compared);
        let by_verdict = |wanted: &mut dyn FnMut(&Fetch, &Verdict<'_>) -> bool| {
            let mut versions = VersionSet::default();
            for fetch in fetches {
                session.for_each_verdict(tracker, &fetch.versions, |verdict| {
                    if verdict.is_change() && wanted(fetch, &verdict) {
                        versions.put(verdict.version);
                    }
                })?;
            }
            Ok::<_, SessionError>(versions)
        };
        let by_facts = |timeline: Option<Timeline>, wanted: &dyn Fn(&RowFacts) -> bool| {
            let mut versions = VersionSet::default();
            row_facts(session, history, fetches, timeline.as_ref(), |facts| {
                if wanted(&facts) {
                    versions.put(facts.version);
                }
            })?;
            Ok(versions)
        };
        match &self.criterion {
            Criterion::Kind(kind) => by_verdict(&mut |_, verdict| kind_of(verdict) == *kind),
            Criterion::Difference(kind, column) => {
                by_verdict(&mut |_, verdict| kind_of(verdict) == *kind && verdict.differs_in(*column))
            }
            Criterion::Differences(columns) => {
                let mut bytes = Vec::new();
                by_verdict(&mut |_, verdict| {
                    compared_differences(verdict, &tracker.compared, &mut bytes);
                    bytes == columns.as_bytes()
                })
            }
            Criterion::Missed => by_verdict(&mut |fetch, verdict| verdict.is_missed(fetch.kind)),
            Criterion::Cascade(cascade) => {
                let (changes, mut versions) = (by_verdict(&mut |_, _| true)?, VersionSet::default());
                session.for_each_row(
                    tracker.id,
                    &versions_in(fetches),
                    |one| changes.contains(one),
                    |version, row| {
                        if cascade.holds(row) {
                            versions.put(version);
                        }
                        Ok::<_, SessionError>(())
                    },
                )?;
                Ok(versions)
            }
            Criterion::Row(version) => {
                let key = session.change(history, *version)?.key(&tracker.layout);
                let changes = session.row_history(history, key)?.into_iter();
                let listed = changes.filter(|change| change.listed && versions_in(fetches).contains(&change.version));
                Ok(listed.map(|change| change.version).collect())
            }
            Criterion::User(id) => by_facts(None, &|facts| facts.user.as_ref().is_some_and(|user| user.id == *id)),
            Criterion::PollMiss(miss) => by_facts(None, &|facts| facts.poll_miss == Some(*miss)),
            Criterion::NoMessage => {
                by_facts(Timeline::load(session, history)?, &|facts| facts.has_message == Some(false))
            }
        }
    }
}
