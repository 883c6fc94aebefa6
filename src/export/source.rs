//! Which part of a tracker's history is exported.

use std::sync::Arc;

use super::Result;
use crate::insight::{NetChange, net_changes};
use crate::model::{Fetch, History, Kind, KindSet, Verdict, Version};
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
