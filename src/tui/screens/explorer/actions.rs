//! The explorer's keys: its own, and those of its parts.

use super::{fetching, inspect, recording, trackers};
use crate::tui::kit::{Binding, Key, bind};
use crate::tui::screens::list;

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
const LEADING: [Action; 12] = [
    Action::List(list::Action::AcceptFilter),
    Action::List(list::Action::Complete),
    Action::Fetching(fetching::Action::Fetch),
    Action::Experiments,
    Action::List(list::Action::Filter),
    Action::ToggleCompared,
    Action::Recording(recording::Action::Coverage),
    Action::Recording(recording::Action::KeepChanged),
    Action::List(list::Action::Keep),
    Action::List(list::Action::Hide),
    Action::Findings,
    Action::Export,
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
