//! Which part of a tracker's history is exported.

use std::sync::Arc;

use itertools::Itertools;

use super::Result;
use crate::insight::{NetChange, net_changes};
use crate::model::{Fetch, FetchKind, History, Kind, KindSet, Verdict, Version};
use crate::query::{Scope, Timeline};
use crate::session::{Session, VersionSet};

#[derive(Clone, Debug)]
pub struct Source {
    pub history: History,
    pub part: Part,
}

/// `only` narrows a part to the versions that a filter shows.
#[derive(Clone, Debug)]
pub enum Part {
    Changes {
        fetches: Vec<u32>,
        kinds: KindSet,
        only: Option<Arc<VersionSet>>,
    },
    Snapshot {
        fetch: u32,
        only: Option<Arc<VersionSet>>,
    },
    /// How the snapshot after `to` differs from that after `from`. `only` goes by [`NetChange::after`].
    Net {
        from: u32,
        to: u32,
        kinds: KindSet,
        only: Option<Arc<VersionSet>>,
    },
}

impl Part {
    /// Every change of every fetch.
    pub fn all_changes(history: &History) -> Self {
        let fetches = history.fetches.iter().map(|fetch| fetch.number).collect();
        Self::Changes { fetches, kinds: KindSet::ALL, only: None }
    }

    /// `None` where the tracker has no fetch in the scope.
    fn of_scope(scope: &Scope, history: &History, kinds: KindSet, only: Option<Arc<VersionSet>>) -> Option<Self> {
        let fetches = if *scope == Scope::All { &history.fetches } else { scope.fetches_of(history) };
        let last = fetches.last()?.number;
        Some(match scope {
            Scope::Snapshot(_) => Self::Snapshot { fetch: last, only },
            Scope::Net { from, to } => {
                let from = Scope::Snapshot(Some(*from.min(to))).fetches_of(history).last()?.number;
                Self::Net { from, to: last, kinds, only }
            }
            _ => Self::Changes { fetches: fetches.iter().map(|fetch| fetch.number).collect(), kinds, only },
        })
    }

    fn only(&self) -> Option<&VersionSet> {
        let (Self::Changes { only, .. } | Self::Snapshot { only, .. } | Self::Net { only, .. }) = self;
        only.as_deref()
    }

    pub(super) fn kinds(&self) -> KindSet {
        match self {
            Self::Changes { kinds, .. } | Self::Net { kinds, .. } => *kinds,
            Self::Snapshot { .. } => KindSet::ALL,
        }
    }

    pub(super) fn is_filtered(&self) -> bool {
        self.only().is_some() || self.kinds() != KindSet::ALL
    }

    pub(super) fn is_snapshot(&self) -> bool {
        matches!(self, Self::Snapshot { .. })
    }

    pub(super) fn shows(&self, version: Version) -> bool {
        self.only().is_none_or(|only| only.contains(version))
    }

    fn shows_change(&self, kind: Kind, version: Version) -> bool {
        self.kinds().contains(kind) && self.shows(version)
    }
}

impl Source {
    /// One for each of the timeline's tables. A filter that leaves nothing of a table leaves out the table, unless it is
    /// the last, whose header an empty export still needs.
    pub fn all_of(timeline: &Timeline) -> Vec<Self> {
        let query = timeline.query();
        let mut versions = query.is_narrowed().then(|| timeline.versions());
        let source = |history: &History, only: Option<VersionSet>| {
            let part = Part::of_scope(query.scope(), history, query.kinds(), only.map(Arc::new))?;
            Some(Self { history: history.clone(), part })
        };
        let shown = query.histories().filter_map(|history| match &mut versions {
            Some(versions) => source(history, Some(versions.remove(&history.tracker.id)?)),
            None => source(history, None),
        });
        let mut sources: Vec<Self> = shown.collect();
        if sources.is_empty() {
            sources.extend(query.histories().find_map(|history| source(history, Some(VersionSet::default()))));
        }
        sources
    }

    /// Its one fetch, if that is an ordinary one that found nothing.
    pub(super) fn quiet_fetch(&self) -> Option<&Fetch> {
        let Part::Changes { fetches, .. } = &self.part else { return None };
        let fetch = self.history.fetch(*fetches.iter().exactly_one().ok()?)?;
        let is_ordinary = matches!(fetch.kind, FetchKind::Delta | FetchKind::Poll | FetchKind::Compare);
        (is_ordinary && fetch.counts.total() == 0).then_some(fetch)
    }

    /// False spares the search for the fetch's cascades.
    pub(super) fn may_show_unchanged(&self, fetch: &Fetch) -> bool {
        let mut versions = (fetch.versions.start.0..fetch.versions.end.0).map(Version);
        self.part.kinds().contains(Kind::Unchanged) && versions.any(|version| self.part.shows(version))
    }

    pub(super) fn fetch(&self, number: u32) -> Result<&Fetch> {
        Ok(Session::select_fetch(&self.history, Some(number))?)
    }

    /// The fetches that the part draws on, in its own order.
    pub(super) fn fetches(&self) -> Result<Vec<&Fetch>> {
        match &self.part {
            Part::Changes { fetches, .. } => fetches.iter().map(|number| self.fetch(*number)).collect(),
            Part::Snapshot { fetch, .. } => Ok(vec![self.fetch(*fetch)?]),
            Part::Net { from, to, .. } => (*from.min(to)..=*from.max(to)).map(|number| self.fetch(number)).collect(),
        }
    }

    pub(super) fn wants(&self, verdict: &Verdict<'_>) -> bool {
        verdict.is_change() && self.part.shows_change(verdict.kind(&self.history.tracker.compared), verdict.version)
    }

    pub(super) fn net_changes(&self, session: &Session, from: u32, to: u32) -> Result<Vec<NetChange>> {
        let mut changes = net_changes(session, &self.history, from, to)?;
        changes.retain(|change| self.part.shows_change(change.kind, change.after));
        Ok(changes)
    }
}
