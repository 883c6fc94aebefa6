//! The change list. It holds eight bytes for each row, and text only for the rows on screen.

use std::collections::HashMap;
use std::sync::Arc;

use super::detail::Summary;
use super::search::Search;
use super::tab::{Scope, Tab};
use crate::insight::{self, Focus, NetChange};
use crate::model::{Change, ColumnSet, Counts, History, Kind, KindSet, TrackerId, Version};
use crate::session::{Result, Session};
use crate::tui::widgets::{Cursor, Motion};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    pub version: Version,
    /// `None` for a row of a snapshot.
    pub kind: Option<Kind>,
}

/// Everything that decides which rows a listing holds, whatever their kinds.
#[derive(Clone, Debug)]
pub struct Source {
    pub tracker: TrackerId,
    pub scope: Scope,
    pub focus: Option<Arc<Focus>>,
    /// Where the versions in scope end. A new fetch moves it for some scopes.
    end: Option<Version>,
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        let identity = |it: &Self| (it.tracker, it.scope, it.end, it.focus.as_ref().map(Arc::as_ptr));
        identity(self) == identity(other)
    }
}

impl Source {
    pub fn of(tab: &Tab) -> (Self, ColumnSet) {
        let (tracker, end) = (&tab.history.tracker, tab.fetch().map(|fetch| fetch.versions.end));
        (Self { tracker: tracker.id, scope: tab.scope, focus: tab.focus.clone(), end }, tracker.compared.clone())
    }
}

/// The rows in scope, in order of version.
pub struct Listing {
    pub source: Source,
    pub history: Arc<History>,
    pub items: Vec<Item>,
    pub counts: Counts,
    /// One for each item, for a net difference.
    net: Vec<NetChange>,
}

impl Listing {
    pub fn read(session: &Session, history: Arc<History>, source: Source) -> Result<Self> {
        let (tracker, mut items, mut net) = (&history.tracker, Vec::new(), Vec::new());
        match (source.scope, source.scope.snapshot(), source.end) {
            (.., None) => {}
            (_, Some(number), _) => {
                let snapshot = session.snapshot(tracker, Session::select_fetch(&history, Some(number))?)?;
                items.extend(snapshot.iter().map(|version| Item { version, kind: None }));
            }
            (Scope::Net { from, to }, ..) => {
                net = insight::net_changes(session, &history, from, to)?;
                net.sort_unstable_by_key(|change| change.after);
                items.extend(net.iter().map(|change| Item { version: change.after, kind: Some(change.kind) }));
            }
            (scope, _, Some(end)) => {
                let first =
                    if let Scope::Fetch(number) = scope { history.fetch(number) } else { history.fetches.get(1) };
                let focused = source.focus.as_ref().map(|focus| focus.versions(session, &history)).transpose()?;
                session.for_each_verdict(
                    tracker,
                    &(first.map_or(end, |fetch| fetch.versions.start)..end),
                    |verdict| {
                        if verdict.is_change()
                            && focused.as_ref().is_none_or(|focused| focused.contains(verdict.version))
                        {
                            items.push(Item { version: verdict.version, kind: Some(verdict.kind(&tracker.compared)) });
                        }
                    },
                )?;
            }
        }
        let mut tally = [0; Kind::ALL.len()];
        items.iter().filter_map(|item| item.kind).for_each(|kind| tally[kind as usize] += 1);
        let mut counts = Counts::default();
        Kind::ALL.into_iter().for_each(|kind| counts[kind] = tally[kind as usize]);
        Ok(Self { source, history, items, counts, net })
    }

    pub fn change(&self, session: &Session, version: Version) -> Result<Change> {
        match self.net.binary_search_by_key(&version, |change| change.after) {
            Ok(index) => self.net[index].read(session, &self.history),
            Err(_) => session.change(&self.history, version),
        }
    }
}

#[derive(Default)]
pub struct ChangeList {
    pub listing: Option<Arc<Listing>>,
    /// Counts the listings, to tell which one a reply is about.
    pub serial: u64,
    pub search: Option<Search>,
    pub summaries: HashMap<Version, Summary>,
    pub cursor: Cursor,
    /// What the kinds and the search leave.
    pub shown: Vec<Item>,
    shown_under: Option<KindSet>,
}

impl ChangeList {
    pub fn take(&mut self, listing: Listing) {
        // Judging again can bring other rows into a focus, and the search has not looked at those.
        self.search.take_if(|_| listing.source.focus.is_some());
        self.listing = Some(Arc::new(listing));
        self.serial += 1;
        self.summaries.clear();
        self.invalidate();
    }

    pub fn invalidate(&mut self) {
        self.shown_under = None;
    }

    /// Brings `shown` up to date, with the cursor on `selected` or the next row that is left.
    pub fn sift(&mut self, kinds: KindSet, selected: Option<Version>) {
        if self.shown_under.replace(kinds) == Some(kinds) {
            return;
        }
        let items = self.listing.as_ref().map_or(&[][..], |listing| &listing.items);
        let hits = self.search.as_ref().map(|search| &search.hits);
        // Writing every item and moving on only for the kept ones avoids a branch that cannot be predicted.
        self.shown.clear();
        self.shown.extend_from_slice(items);
        let mut kept = 0;
        for item in items {
            self.shown[kept] = *item;
            kept += usize::from(
                item.kind.is_none_or(|kind| kinds.contains(kind)) & hits.is_none_or(|hits| hits.contains(item.version)),
            );
        }
        self.shown.truncate(kept);
        self.go(Motion::To(self.shown.partition_point(|item| Some(item.version) < selected)));
    }

    pub fn go(&mut self, motion: Motion) {
        self.cursor.go(motion, self.shown.len());
    }

    pub fn selected(&self) -> Option<Item> {
        self.shown.get(self.cursor.index).copied()
    }

    pub fn on_screen(&mut self) -> &[Item] {
        &self.shown[self.cursor.window(self.shown.len())]
    }

    pub fn total(&self) -> usize {
        self.listing.as_ref().map_or(0, |listing| listing.items.len())
    }
}
