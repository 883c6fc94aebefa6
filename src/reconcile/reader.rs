//! A mismatch together with the values of both sides.

use std::borrow::Cow;

use itertools::Itertools;
use jiff::tz::TimeZone;

use super::comparer::{Comparer, has_labels};
use super::numbers::canonical;
use super::target::{Record, SpoolReader};
use super::{Cause, DecimalMark, Mismatch, Pair, Reconciliation, Result, Status};
use crate::filter::FieldValue;
use crate::model::{Column, ColumnType, Fetch, Row, text};
use crate::query::wording;
use crate::session::{RowReader, Session};

/// It is quickest in the order of the mismatches. Wrap a run of reads in [`Session::reading`].
pub struct MismatchReader<'a> {
    reconciliation: &'a Reconciliation,
    rows: RowReader<'a>,
    target: SpoolReader<'a>,
}

impl<'a> MismatchReader<'a> {
    pub fn new(session: &'a Session, reconciliation: &'a Reconciliation) -> Result<Self> {
        let rows = session.rows(reconciliation.history.tracker.id)?;
        Ok(Self { reconciliation, rows, target: reconciliation.target.spool.reader() })
    }

    pub fn read<'r>(&'r mut self, mismatch: &'r Mismatch) -> Result<MismatchRow<'r>> {
        Ok(MismatchRow {
            reconciliation: self.reconciliation,
            mismatch,
            row: mismatch.version.map(|version| self.rows.row(version)).transpose()?,
            record: mismatch.target_row.map(|row| self.target.get(row as usize)).transpose()?,
        })
    }
}

#[derive(Clone, Copy)]
pub struct MismatchRow<'a> {
    pub reconciliation: &'a Reconciliation,
    pub mismatch: &'a Mismatch,
    /// For an extra row, its last known copy.
    pub(super) row: Option<Row<'a>>,
    pub(super) record: Option<Record<'a>>,
}

/// One column's value on each side. A side that lacks the row has `None`.
pub struct ColumnValues<'a> {
    pub pair: &'a Pair,
    pub dataverse: Option<FieldValue<'a>>,
    pub target: Option<FieldValue<'a>>,
    pub differs: bool,
}

impl ColumnValues<'_> {
    /// `Dataverse 2500, target 1000`.
    pub fn in_words(&self) -> String {
        let [ours, theirs] = self.contrasted();
        format!("Dataverse {ours}, target {theirs}")
    }

    /// Dataverse's value and the target's, worded so that they look different.
    pub fn contrasted(&self) -> [String; 2] {
        wording::contrasted([&self.dataverse, &self.target].map(|value| value.as_ref().unwrap_or(&FieldValue::Null)))
    }
}

impl<'a> MismatchRow<'a> {
    /// The row in the snapshot.
    pub(super) fn live_row(&self) -> Option<Row<'a>> {
        self.row.filter(|_| self.mismatch.status != Status::Extra)
    }

    fn values(&self, comparer: &'a Comparer, differs: bool) -> ColumnValues<'a> {
        let pair = &comparer.pair;
        let dataverse = self.live_row().map(|row| dataverse_value(pair, row));
        ColumnValues { pair, dataverse, target: self.record.map(|record| comparer.value(record)), differs }
    }

    pub fn differing_columns(&self) -> impl Iterator<Item = &'a Column> + use<'a> {
        let compared = &self.reconciliation.plan.compared;
        self.mismatch.differing().map(|index| &compared[index].column)
    }

    pub fn differences(&self) -> impl Iterator<Item = ColumnValues<'a>> {
        self.mismatch.differing().map(|index| self.values(&self.reconciliation.compared[index], true))
    }

    /// The key's columns, and then the compared ones.
    pub fn columns(&self) -> impl Iterator<Item = ColumnValues<'a>> {
        let key = self.reconciliation.key.iter().map(|part| self.values(part, false));
        let compared = self.reconciliation.compared.iter().enumerate();
        key.chain(compared.map(|(index, comparer)| self.values(comparer, self.mismatch.differing.contains(index))))
    }

    /// Its parts have a `|` between them. `None` where all are empty.
    pub fn key(&self) -> Option<Cow<'a, str>> {
        let part = |comparer: &'a Comparer| match self.live_row() {
            Some(row) => text_of(dataverse_value(&comparer.pair, row), comparer.pair.column.kind),
            None => text_of(comparer.value(self.record?), comparer.pair.column.kind),
        };
        match self.reconciliation.key.as_slice() {
            [only] => part(only),
            parts => {
                let texts = parts.iter().map(part).collect_vec();
                let joined = || texts.iter().map(|text| text.as_deref().unwrap_or_default()).join("|").into();
                texts.iter().any(Option::is_some).then(joined)
            }
        }
    }

    /// The row's id in Dataverse, as far as it is known.
    pub fn id(&self) -> Option<Cow<'a, str>> {
        let from_target =
            || match self.reconciliation.key.iter().find(|it| it.pair.position.is_none())?.value(self.record?) {
                FieldValue::Typed { kind: ColumnType::Guid, value, .. } => Some(value),
                _ => None,
            };
        self.row.map(|row| row.id().into()).or_else(from_target)
    }

    pub fn name(&self) -> Option<Cow<'a, str>> {
        let layout = &self.reconciliation.history.tracker.layout;
        self.row.and_then(|row| layout.name_of(row)).or_else(|| {
            let comparer = self.reconciliation.comparer_at(layout.name_column()?)?;
            text_of(comparer.value(self.record?), ColumnType::Text)
        })
    }

    /// The fetch that brought what the target lacks.
    pub fn fetch(&self) -> Option<&'a Fetch> {
        self.reconciliation.history.fetch_of(self.mismatch.explanation?.1)
    }

    /// Where the row is in the target's file.
    pub fn line(&self) -> Option<u32> {
        let target = &self.reconciliation.target;
        self.mismatch.target_row.filter(|_| target.is_file()).map(|row| target.spool.line(row as usize))
    }

    /// What there is to say beside the status and the values, as a sentence.
    pub fn explanation(&self, zone: &TimeZone) -> Option<String> {
        if self.mismatch.status == Status::Duplicate {
            let [ours, theirs] = self.mismatch.copies.map(|rows| text::count(rows.into(), "row"));
            return Some(format!("The key has {ours} in Dataverse and {theirs} in the target."));
        }
        let fetch = self.fetch()?;
        let when =
            format!("fetch {}, {}", fetch.number, zone.to_datetime(fetch.fetched_at).strftime("%a %Y-%m-%d %H:%M"));
        let is_by_id = self.reconciliation.key[0].pair.position.is_none();
        let what = match self.mismatch.status {
            Status::Missing => "this row",
            Status::Extra if is_by_id => "this row's deletion",
            Status::Extra => "this row's deletion or new key",
            Status::Different | Status::Duplicate => "this change",
        };
        Some(match self.mismatch.cause()? {
            Cause::NotApplied => format!("The feed sent {what} in {when}, and the target did not apply it."),
            Cause::MissedByFeed => format!("The feed never sent {what}. A resync found it in {when}."),
        })
    }
}

/// Spelled as the target's is. A number's or a date's label is left out, since it is rounded.
fn dataverse_value<'a>(pair: &Pair, row: Row<'a>) -> FieldValue<'a> {
    match FieldValue::cell(&pair.column, pair.cell_in(row)) {
        FieldValue::Typed {
            kind: kind @ (ColumnType::Number | ColumnType::Money),
            value: Cow::Borrowed(digits),
            ..
        } => FieldValue::Typed {
            kind,
            value: canonical(digits, DecimalMark::Point).unwrap_or(digits.into()),
            label: None,
        },
        FieldValue::Typed { kind, value, label } => {
            FieldValue::Typed { kind, value, label: label.filter(|_| has_labels(kind)) }
        }
        other => other,
    }
}

/// A lookup's or a choice's label says more to a reader than its value.
fn text_of(value: FieldValue<'_>, kind: ColumnType) -> Option<Cow<'_, str>> {
    match value {
        FieldValue::Typed { label: Some(label), .. } if matches!(kind, ColumnType::Lookup | ColumnType::Choice) => {
            Some(label)
        }
        FieldValue::Typed { value, .. } => Some(value).filter(|value| !value.is_empty()),
        _ => None,
    }
}
