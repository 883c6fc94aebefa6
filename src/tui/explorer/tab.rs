//! One tracker in the explorer, and where the user is in it.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::insight::{Explainer, Focus};
use crate::model::{Fetch, FetchKind, History, KindSet, Version};
use crate::tui::widgets::{Cursor, Motion};

/// Which rows the list holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// A fetch's changes. The baseline has none, and shows its snapshot.
    Fetch(u32),
    Snapshot(u32),
    AllFetches,
    Net {
        from: u32,
        to: u32,
    },
}

impl Scope {
    /// The fetch whose snapshot is listed, if rows are listed rather than changes.
    pub fn snapshot(self) -> Option<u32> {
        match self {
            Self::Fetch(number @ 0) | Self::Snapshot(number) => Some(number),
            _ => None,
        }
    }
}

pub struct Tab {
    /// Its compared columns are the user's latest word, even before they are saved.
    pub history: Arc<History>,
    pub(super) scope: Scope,
    pub(super) kinds: KindSet,
    pub(super) focus: Option<Arc<Focus>>,
    pub(super) scope_before_focus: Scope,
    /// The service has refused the link, and no fetch has succeeded since.
    pub link_refused: bool,
    pub(super) selected: Option<Version>,
    /// By fetch.
    pub(super) explainers: HashMap<u32, Arc<Explainer>>,
    /// The fetch pane's lines, newest first. A run of empty fetches is one line.
    pub(super) lines: Vec<RangeInclusive<u32>>,
    pub(super) fetch_cursor: Cursor,
    /// Whether the user has changed a role here, which the file may not hold yet.
    pub(super) has_own_roles: bool,
    pub(super) counts_stale: bool,
}

impl Tab {
    pub(super) fn new(history: History) -> Self {
        Self {
            scope: Scope::Fetch(history.latest().map_or(0, |fetch| fetch.number)),
            lines: fold(&history.fetches),
            history: Arc::new(history),
            kinds: KindSet::ALL,
            focus: None,
            scope_before_focus: Scope::Fetch(0),
            link_refused: false,
            selected: None,
            explainers: HashMap::new(),
            fetch_cursor: Cursor::default(),
            has_own_roles: false,
            counts_stale: false,
        }
    }

    pub(super) fn refreshed(mut self, mut history: History) -> Self {
        if self.has_own_roles && history.tracker.compared != self.history.tracker.compared {
            history.tracker.compared = self.history.tracker.compared.clone();
            self.counts_stale = true;
        }
        (self.lines, self.history) = (fold(&history.fetches), Arc::new(history));
        self
    }

    /// The fetch that the fetch pane points at.
    pub fn fetch(&self) -> Option<&Fetch> {
        match self.scope {
            Scope::Fetch(number) | Scope::Snapshot(number) | Scope::Net { to: number, .. } => {
                self.history.fetch(number)
            }
            Scope::AllFetches => self.history.latest(),
        }
    }

    pub(super) fn show(&mut self, scope: Scope) {
        if scope != self.scope {
            (self.scope, self.focus, self.selected) = (scope, None, None);
        }
    }

    pub(super) fn show_latest(&mut self) {
        self.show(Scope::Fetch(self.history.latest().map_or(0, |fetch| fetch.number)));
    }

    pub(super) fn point_at_fetch(&mut self) {
        let number = self.fetch().map_or(0, |fetch| fetch.number);
        self.fetch_cursor.index = self.lines.partition_point(|line| *line.start() > number);
    }

    pub(super) fn go_through_fetches(&mut self, motion: Motion) {
        self.point_at_fetch();
        self.fetch_cursor.go(motion, self.lines.len());
        if let Some(number) = self.lines.get(self.fetch_cursor.index).map(|line| *line.end()) {
            self.show(if matches!(self.scope, Scope::Snapshot(_)) {
                Scope::Snapshot(number)
            } else {
                Scope::Fetch(number)
            });
        }
    }

    pub(super) fn toggle_compared(&mut self, column: usize) {
        let compared = &mut Arc::make_mut(&mut self.history).tracker.compared;
        compared.set(column, !compared.contains(column));
        (self.has_own_roles, self.counts_stale) = (true, true);
        self.explainers.clear();
    }
}

fn fold(fetches: &[Fetch]) -> Vec<RangeInclusive<u32>> {
    let is_quiet = |fetch: &Fetch| {
        matches!(fetch.kind, FetchKind::Delta | FetchKind::Poll | FetchKind::Compare)
            && fetch.counts.total() == 0
            && fetch.note.is_none()
    };
    let runs = fetches.chunk_by(|older, newer| is_quiet(older) && is_quiet(newer));
    runs.rev().map(|run| run[0].first_number()..=run[run.len() - 1].number).collect()
}
