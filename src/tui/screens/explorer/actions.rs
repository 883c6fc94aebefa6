//! The explorer's keys: its own and those of its parts, when they can be used, and what the footer calls them.

use super::current::Current;
use super::selection::Period;
use super::{fetching, inspect, recording, trackers};
use crate::tui::kit::{Binding, Key, bind};
use crate::tui::screens::list::{self, DETAIL};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    List(list::Action),
    Fetching(fetching::Action),
    Inspect(inspect::Action),
    Trackers(trackers::Action),
    Recording(recording::Action),
    Experiments,
    Findings,
    Export,
    ToggleCompared,
    Pause,
    Snapshot,
    NetDifference,
    OlderFetch,
    NewerFetch,
    Earlier,
    Later,
    MarkRead,
    Close,
}

/// What the footer shows first, where it has room for only some.
const LEADING: [Action; 15] = [
    Action::List(list::Action::AcceptFilter),
    Action::List(list::Action::Complete),
    Action::Fetching(fetching::Action::Fetch),
    Action::Experiments,
    Action::List(list::Action::Filter),
    Action::ToggleCompared,
    Action::Recording(recording::Action::Coverage),
    Action::Recording(recording::Action::KeepChanged),
    Action::Findings,
    Action::List(list::Action::Keep),
    Action::List(list::Action::Hide),
    Action::Export,
    Action::Inspect(inspect::Action::FindRow),
    Action::Trackers(trackers::Action::Reconcile),
    Action::Trackers(trackers::Action::Resync),
];

pub fn keys() -> Vec<Binding<Action>> {
    use Action::*;
    let own = [
        bind(&[Key::char('e')], Experiments, "experiments", "Run an experiment in the demo environment"),
        bind(&[Key::char('i')], Findings, "findings", "Show the findings: who causes the traffic, and what to do"),
        bind(&[Key::char('x')], Export, "export", "Export to Excel, CSV or JSON Lines, or write a report"),
        bind(&[Key::char('c')], ToggleCompared, "ignore column", "Ignore or compare the selected column, and re-judge"),
        bind(&[Key::char('[')], Earlier, "", "Jump to the histogram's previous bar"),
        bind(&[Key::char(']')], Later, "", "Jump to the histogram's next bar"),
        bind(&[Key::char(',')], OlderFetch, "", "Go to the older fetch"),
        bind(&[Key::char('.')], NewerFetch, "", "Go to the newer fetch"),
        bind(&[Key::char('s')], Snapshot, "", "Browse the table's snapshot after this fetch, or go back"),
        bind(&[Key::char('d')], NetDifference, "", "Show the net difference between two fetches"),
        bind(&[Key::char('M')], MarkRead, "", "Mark every change as read"),
        bind(&[Key::char('P')], Pause, "", "Pause or resume the table, which also stops recording it"),
        bind(&[Key::char('H')], Close, "", "Close the session, and go to Home"),
    ];
    let mut keys: Vec<_> = (list::keys().into_iter().map(|binding| binding.map(List)))
        .chain(inspect::keys().into_iter().map(|binding| binding.map(Inspect)))
        .chain(fetching::keys().into_iter().map(|binding| binding.map(Fetching)))
        .chain(own)
        .chain(recording::keys().into_iter().map(|binding| binding.map(Recording)))
        .chain(trackers::keys().into_iter().map(|binding| binding.map(Trackers)))
        .collect();
    keys.sort_by_key(|binding| LEADING.iter().position(|action| *action == binding.action).unwrap_or(LEADING.len()));
    keys
}

pub fn disabled_reason(action: Action, current: Current<'_>) -> Option<&'static str> {
    let is_unfetched = current.session.tables.histories().all(|history| history.fetches.len() < 2);
    match action {
        Action::List(action) => current.list.disabled_reason(action),
        Action::Fetching(action) => fetching::disabled_reason(action, current.session),
        Action::Inspect(inspect::Action::Open) if current.is_beside_list() => None,
        Action::Inspect(action) => inspect::disabled_reason(action, current),
        Action::Recording(action) => recording::disabled_reason(action, current),
        Action::Trackers(action) => trackers::disabled_reason(action, current),
        Action::Experiments if !current.session.workspace.file().demo => Some("experiments belong to the demo"),
        Action::Findings | Action::NetDifference if is_unfetched => Some("nothing has been fetched yet"),
        Action::Export | Action::Snapshot if current.fetch_number().is_none() => Some("the baseline is not finished"),
        Action::Snapshot => current.lacks_table(),
        Action::Pause => current.session.cannot_write().or(current.lacks_table()),
        _ => None,
    }
}

pub fn hint(action: Action, current: Current<'_>) -> Option<&'static str> {
    use list::Action::{AcceptFilter, Complete, CountBy, Hide, Keep};
    let is_at_baseline = current.selection.period == Period::Snapshot(0);
    match action {
        Action::List(AcceptFilter | Complete) => None,
        _ if current.list.is_typing() => Some(""),
        Action::List(Keep | Hide | CountBy) | Action::Export if is_at_baseline => Some(""),
        Action::Inspect(inspect::Action::Open) if current.is_beside_list() => Some("its rows"),
        Action::Inspect(inspect::Action::Open) if current.list.focus == DETAIL => Some("whole value"),
        Action::ToggleCompared if current.list.focus != DETAIL => Some(""),
        Action::ToggleCompared if current.list.selected_line().is_some_and(|it| it.is_ignored) => {
            Some("compare column")
        }
        Action::Fetching(fetching::Action::Watch) if current.session.workspace.status().watch.is_some() => {
            Some("stop watching")
        }
        Action::Pause if current.table().is_some_and(|it| it.recorded.is_some() && !it.tracker.paused) => {
            Some("stop recording")
        }
        Action::Experiments if current.session.is_ended_demo() => Some("new demo"),
        _ => None,
    }
}
