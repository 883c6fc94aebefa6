//! The stretch of one tracker's history that is analysed, and what all trackers' analyses share.

use std::cell::OnceCell;
use std::ops::Range;

use jiff::SignedDuration;
use tokio_util::sync::CancellationToken;

use super::Extent;
use super::children::Parents;
use crate::insight::halves::Halves;
use crate::model::causes::Causes;
use crate::model::{Fetch, History, Verdict, Version};
use crate::session::{Result, Session, SessionError, Verdicts, VersionSet};

/// Format 1 numbered each table's fetches by itself, so one number is one round only if the times agree too.
const LONGEST_ROUND: SignedDuration = SignedDuration::from_hours(1);

pub struct Context<'a> {
    pub halves: Halves<'a>,
    pub causes: &'a Causes,
    pub extent: Extent<'a>,
    pub cancel: &'a CancellationToken,
    pub parents: Parents,
    all_histories: OnceCell<Vec<History>>,
}

impl<'a> Context<'a> {
    pub fn new(halves: Halves<'a>, causes: &'a Causes, extent: Extent<'a>, cancel: &'a CancellationToken) -> Self {
        Self { halves, causes, extent, cancel, parents: Parents::default(), all_histories: OnceCell::new() }
    }

    pub fn session(&self) -> &'a Session {
        self.halves.session
    }

    pub fn check(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(SessionError::Cancelled) } else { Ok(()) }
    }

    pub fn all_histories(&self) -> Result<&[History]> {
        match self.all_histories.get() {
            Some(histories) => Ok(histories),
            None => self.session().histories().map(|histories| &self.all_histories.get_or_init(|| histories)[..]),
        }
    }

    /// Every tracker's part in the round that `fetch` belongs to, whether it is analysed or not. Empty ones are left out.
    pub fn round_of(&self, fetch: &Fetch) -> Result<Vec<(&History, &Fetch)>> {
        let parts = self.all_histories()?.iter().filter_map(|history| Some((history, history.fetch(fetch.number)?)));
        let is_together = |other: &Fetch| other.fetched_at.duration_since(fetch.fetched_at).abs() <= LONGEST_ROUND;
        Ok(parts.filter(|(_, other)| other.counts.total() > 0 && is_together(other)).collect())
    }
}

/// One fetch or all of them, never the baseline. A change's *place* is its version's distance from the first.
pub struct Window<'a> {
    pub history: &'a History,
    pub fetches: &'a [Fetch],
    pub versions: Range<Version>,
    pub verdicts: Verdicts,
    /// Set under a filter. It holds nothing if the filter shows nothing of this tracker.
    only: Option<Option<&'a VersionSet>>,
}

impl<'a> Window<'a> {
    pub fn open(session: &Session, history: &'a History, extent: Extent<'a>) -> Result<Self> {
        let fetches = match extent.fetch {
            None => history.fetches.get(1..).unwrap_or_default(),
            Some(number) => {
                history.fetch(number).filter(|fetch| fetch.number > 0).map_or(&[][..], std::slice::from_ref)
            }
        };
        let ends = fetches.first().zip(fetches.last());
        let versions =
            ends.map_or(Version::FIRST..Version::FIRST, |(first, last)| first.versions.start..last.versions.end);
        let verdicts = session.verdicts_around(&history.tracker, &versions)?;
        let only = extent.only.map(|only| only.get(&history.tracker.id));
        Ok(Self { history, fetches, versions, verdicts, only })
    }

    pub fn len(&self) -> usize {
        self.versions.end.index() - self.versions.start.index()
    }

    /// `None` for a version from before the window.
    pub fn place(&self, version: Version) -> Option<usize> {
        version.index().checked_sub(self.versions.start.index())
    }

    pub fn is_filtered(&self) -> bool {
        self.only.is_some()
    }

    /// Whether it is a change, and one that the filter shows.
    pub fn counts(&self, verdict: &Verdict<'_>) -> bool {
        verdict.is_change() && self.only.is_none_or(|only| only.is_some_and(|only| only.contains(verdict.version)))
    }

    /// A fetch's verdicts, each with its place.
    pub fn verdicts_of(&self, fetch: &Fetch) -> impl Iterator<Item = (usize, Verdict<'_>)> + use<'_> {
        self.verdicts.among(&fetch.versions).filter_map(|verdict| Some((self.place(verdict.version)?, verdict)))
    }
}
