//! How often the recorded writes set each listener off.

use serde::Serialize;

use super::TableAnalysis;
use super::groups::{Explanation, Group};
use crate::model::causes::{Automation, Causes, Listener};
use crate::model::{Column, History, Kind, Layout};

#[derive(Clone, Debug, Serialize)]
pub struct Firing {
    /// The tracker's name.
    pub table: String,
    pub kind: Automation,
    pub name: String,
    pub columns: Vec<String>,
    /// A lower bound, unless the listener is conditional: a column that is sent with its old value fires it too.
    pub fires: u64,
    pub conditional: bool,
    #[serde(skip)]
    pub listener: Listener,
    /// The groups of changes that match it.
    #[serde(skip)]
    pub(in crate::insight) groups: Vec<u32>,
}

pub fn firings(table: &TableAnalysis, causes: &Causes) -> Vec<Firing> {
    let tracker = &table.history.tracker;
    let firing = |listener: &Listener| {
        let groups = table.sorted.numbers(|group| sets_off(group, listener, &table.history));
        Firing {
            table: tracker.name.clone(),
            kind: listener.kind,
            name: listener.name.clone(),
            columns: listener.columns.clone(),
            fires: table.sorted.count(&groups),
            conditional: listener.conditional,
            listener: listener.clone(),
            groups,
        }
    };
    causes.listeners.iter().filter(|listener| listener.table == tracker.layout.table.logical_name).map(firing).collect()
}

fn sets_off(group: &Group, listener: &Listener, history: &History) -> bool {
    let layout = &history.tracker.layout;
    // The platform computes these without an update, and moves the version for any reason.
    let is_written = |column: &&Column| {
        column.computed.is_none() && column.logical_name != "versionnumber" && !is_rollup_companion(column, layout)
    };
    let mut written = group.differing.iter().filter_map(|position| layout.columns.get(position)).filter(is_written);
    match group.kind {
        _ if group.explanation == Explanation::AlreadyRead => false,
        Kind::Created => listener.on.create,
        Kind::Deleted => listener.on.delete,
        // Nobody knows its columns, and only a recording knows that it was not created.
        Kind::Returned => (listener.on.create || history.recorded.is_some()) && listener.fires_on_every_update(),
        Kind::Updated | Kind::Unchanged => {
            listener.on.update
                && written.any(|column| listener.columns.is_empty() || listener.columns.contains(&column.logical_name))
        }
    }
}

/// A rollup keeps its time and its state in `<name>_date` and `<name>_state`.
fn is_rollup_companion(column: &Column, layout: &Layout) -> bool {
    let stem = ["_date", "_state", "_base"].into_iter().find_map(|suffix| column.logical_name.strip_suffix(suffix));
    stem.and_then(|stem| layout.position(stem)).is_some_and(|position| layout.columns[position].computed.is_some())
}
