//! Another session's latest snapshot of the same table.

use super::spool::{RecordBuilder, SpoolWriter};
use super::{Content, TargetCell, TargetKind, push_value};
use crate::model::{Tracker, Version};
use crate::reconcile::comparer::has_labels;
use crate::reconcile::{ReconcileError, Result};
use crate::session::Session;

pub(super) fn read(other: &Session, ours: &Tracker, writer: &mut SpoolWriter<'_>) -> Result<Content> {
    let table = &ours.layout.table.logical_name;
    let trackers = other.trackers()?.into_iter().filter(|tracker| tracker.layout.table.logical_name == *table);
    let tracker = trackers.min_by_key(|tracker| (tracker.paused, tracker.name != ours.name));
    let history = other.history(tracker.ok_or_else(|| ReconcileError::TableNotInTarget(table.clone()))?)?;
    let tracker = &history.tracker;
    let fetch = Session::select_fetch(&history, None)?;

    let mut header = vec![tracker.layout.table.key.clone()];
    for column in tracker.layout.columns.iter().filter(|column| !column.dropped) {
        header.push(column.logical_name.clone());
        header.extend(has_labels(column.kind).then(|| format!("{}@label", column.logical_name)));
    }
    let live = other.snapshot(tracker, fetch)?;
    let mut record = RecordBuilder::default();
    other.for_each_row(
        tracker.id,
        &(Version::FIRST..fetch.versions.end),
        |version| live.contains(version),
        |_, row| {
            record.clear();
            record.push(TargetCell::Text(row.id()));
            for (cell, column) in row.cells().zip(&tracker.layout.columns).filter(|(_, column)| !column.dropped) {
                push_value(&mut record, cell.value);
                if has_labels(column.kind) {
                    record.push(cell.shown_in(column).as_deref().map_or(TargetCell::Null, TargetCell::Text));
                }
            }
            writer.push(0, &record)
        },
    )?;
    let kind = TargetKind::Session { fetched_at: fetch.fetched_at, whole: fetch.whole };
    Ok(Content { header, kind, notes: Vec::new() })
}
