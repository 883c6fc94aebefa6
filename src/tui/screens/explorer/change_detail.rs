//! What the detail pane says about one change.

use itertools::Itertools;

use crate::filter::Condition;
use crate::model::causes::{AuditedWrite, Causes};
use crate::model::{Change, Column, Detail, History, Kind, rec_id};
use crate::query::{DisplayRow, Field, Names, Query, Scope};
use crate::session::{Result, Session};
use crate::tui::screens::list::{ColumnLine, RowDetail, diff};

/// More than any terminal is wide.
const SHOWN: usize = 400;
const AUDITED_WRITES_SHOWN: usize = 2;

/// `row` must have been read with all of the table's columns.
pub fn read(
    session: &Session,
    query: &Query,
    history: &History,
    change: &Change,
    row: &DisplayRow,
    names: Names,
) -> Result<RowDetail> {
    let tracker = &history.tracker;
    let kind = row.entry.kind;
    let has_two_sides = matches!(kind, Some(Kind::Updated | Kind::Unchanged));
    let line = |position: usize, column: &Column, old, new, condition| {
        let name = match if column.dropped { "dropped".to_owned() } else { column.marks() } {
            marks if marks.is_empty() => names.of(column).to_owned(),
            marks => format!("{} ({marks})", names.of(column)),
        };
        ColumnLine { position, name, is_ignored: !tracker.compared.contains(position), old, new, condition }
    };
    let differences = change.differences(tracker).filter(|_| has_two_sides);
    let differences = differences.sorted_by_key(|it| (!it.compared, it.column.is_bookkeeping())).map(|it| {
        let (old, new) = diff::contrast(&it, SHOWN);
        line(it.position, it.column, Some(old), new, Some(Condition::equals("changed", Some(&it.column.logical_name))))
    });
    let cells = change.record().into_iter().flat_map(|row| row.cells()).zip(&tracker.layout.columns).enumerate();
    let rest = cells.filter(|(position, _)| !(has_two_sides && change.differing.contains(*position)));
    let rest =
        rest.sorted_by_key(|(position, _)| !tracker.compared.contains(*position)).map(|(position, (cell, column))| {
            line(position, column, None, diff::plain(cell, column, SHOWN), row.condition(&Field::column(column)))
        });

    let partition =
        change.record().and_then(|row| tracker.layout.partition_of(row)).map(|it| format!("partition {it}"));
    let record = rec_id(&tracker.layout.table, change.id).map(|number| format!("RecId {number}"));
    let heading = [Some(row.name.clone()), partition, record, Some(change.id.to_string())];
    let missed =
        row.missed.then(|| "Missed: a resync found this difference, and the feed never reported it.".to_owned());
    let explanation = match kind {
        Some(Kind::Returned) => Some(format!("{}.", Kind::Returned.meaning())),
        Some(Kind::Deleted) => change.detail.map(|detail| about_deletion(detail).to_owned()),
        Some(Kind::Unchanged) if !row.awaits_reason && !matches!(query.scope(), Scope::Net { .. }) => {
            let explainer = query.tables().explainer(tracker.id, change.fetch).unwrap_or_default();
            explainer.reason(session, history, change)?.map(|reason| {
                let offer =
                    if reason.suggests_all_columns() && !fetches_every_column(history) { " F4 does that." } else { "" };
                format!("{}. {}{offer}", Kind::Unchanged.meaning(), reason.sentence())
            })
        }
        _ => None,
    };
    let repeats = (kind.is_some() && change.repeats > 0)
        .then(|| format!("It arrived {} times in this fetch. The last copy counts.", u32::from(change.repeats) + 1));
    Ok(RowDetail {
        heading: heading.into_iter().flatten().dedup().join(" · "),
        notes: [missed, explanation, repeats]
            .into_iter()
            .flatten()
            .chain(from_audit(session, history, change)?)
            .collect(),
        is_alarming: row.missed,
        old_title: has_two_sides.then_some("Before"),
        new_title: match kind {
            _ if has_two_sides => "After",
            Some(Kind::Deleted) => "Last known value",
            _ => "Value",
        },
        columns: differences.chain(rest).collect(),
    })
}

/// What `causes` has saved of a deletion, or of a row with no earlier copy.
fn from_audit(session: &Session, history: &History, change: &Change) -> Result<Vec<String>> {
    if !change.listed || !matches!(change.kind, Kind::Deleted | Kind::Returned) {
        return Ok(Vec::new());
    }
    let causes: Causes = session.document(Causes::DOCUMENT)?.unwrap_or_default();
    let own =
        causes.audit.iter().filter(|write| write.id == change.id && write.deleted == (change.kind == Kind::Deleted));
    let sentence = |write: &AuditedWrite| {
        let by = write.by.as_deref().unwrap_or("someone");
        match write.deleted {
            true => format!("From audit: deleted by {by}."),
            false => format!(
                "From audit: before {by} wrote it, {}.",
                write.earlier_in_words(&history.tracker.layout, str::to_owned)
            ),
        }
    };
    Ok(own.take(AUDITED_WRITES_SHOWN).map(sentence).collect())
}

pub fn fetches_every_column(history: &History) -> bool {
    history.tracker.every_column == Some(true) && history.tracker.new_columns.is_empty()
}

fn about_deletion(detail: Detail) -> &'static str {
    match detail {
        Detail::NeverSeen => {
            "This tracker never held the row, so its values are not known. It may have been created and deleted \
             between two fetches."
        }
        Detail::AlreadyDeleted => "An earlier fetch already recorded this deletion.",
        _ => "The read lacks this row: it was deleted, or is no longer visible to you.",
    }
}
