//! One change or snapshot row, as far as it has been read.

use jiff::Timestamp;

use super::field::Place;
use super::tables::Table;
use crate::filter::FieldValue;
use crate::model::{Change, ColumnType, Fetch, Kind, Row, Stored, Version, holds_position, positions_in};

/// The answer is in a part of the subject that has not been read yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unread;

/// Each stage costs several times the one before, so a scan goes on only for the subjects that need it.
#[derive(Clone, Copy)]
pub enum Read<'a> {
    Verdict,
    /// The version itself, and its whole stored text.
    Stored(Stored<'a>, &'a str),
    /// With the earlier values.
    Change(&'a Change),
    /// With the reason in short, for an unchanged row.
    Explained(&'a Change, Option<&'a str>),
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub table: &'a Table,
    pub fetch: &'a Fetch,
    pub version: Version,
    /// `None` for a row of a snapshot.
    pub kind: Option<Kind>,
    /// The bytes of a column set. A net change has them only once it is read.
    pub differing: Result<&'a [u8], Unread>,
    pub read: Read<'a>,
}

impl<'a> Subject<'a> {
    pub fn change(&self) -> Result<&'a Change, Unread> {
        match self.read {
            Read::Change(change) | Read::Explained(change, _) => Ok(change),
            Read::Verdict | Read::Stored(..) => Err(Unread),
        }
    }

    /// The row that arrived, or the last known values of a deleted one.
    #[inline]
    pub fn record(&self) -> Result<Option<Row<'a>>, Unread> {
        match self.read {
            Read::Stored(Stored::Row(row), _) => Ok(Some(row)),
            _ => self.change().map(Change::record),
        }
    }

    pub fn reason(&self) -> Result<Option<&'a str>, Unread> {
        match self.read {
            Read::Explained(_, reason) => Ok(reason),
            _ if self.kind == Some(Kind::Unchanged) => Err(Unread),
            _ => Ok(None),
        }
    }

    /// The positions of the columns that differ.
    #[inline]
    pub fn changed(&self) -> Result<impl Iterator<Item = usize> + use<'a>, Unread> {
        let columns = self.table.layout().columns.len();
        Ok(positions_in(self.differing?).take_while(move |position| *position < columns))
    }

    #[inline]
    pub fn differs_in_any(&self, columns: &[u8]) -> Result<bool, Unread> {
        Ok(self.differing?.iter().zip(columns).any(|(differs, asked)| differs & asked != 0))
    }

    pub fn time(&self) -> Result<Timestamp, Unread> {
        let stamps = self.table.stamps;
        let written = self.stamp(stamps.on, |row, kind, differs_in| stamps.written_at(row, kind, differs_in))?;
        Ok(written.unwrap_or(self.fetch.fetched_at))
    }

    /// `None` where the table lacks the column, or the row has no values to tell. For `changed`, it is the first column.
    pub fn value(&self, place: Place) -> Result<Option<FieldValue<'a>>, Unread> {
        let layout = self.table.layout();
        let cell = |row: Row<'a>, position: usize| FieldValue::cell(&layout.columns[position], row.cell(position));
        let text = |text: Option<&'a str>| Some(text.map_or(FieldValue::Null, FieldValue::text));
        Ok(match place {
            Place::Nowhere => None,
            Place::Table => text(Some(&self.table.history.tracker.name)),
            Place::Kind => text(self.kind.map(Kind::word)),
            Place::Fetch => Some(FieldValue::Integer(self.fetch.number)),
            Place::Time => Some(FieldValue::Time(self.time()?)),
            Place::Reason => text(self.reason()?),
            Place::Changed => text(self.changed()?.next().map(|position| &*layout.columns[position].logical_name)),
            Place::Id => Some(FieldValue::Typed {
                kind: ColumnType::Guid,
                value: match self.read {
                    Read::Stored(stored, _) => stored.id().into(),
                    _ => self.change()?.id.to_string().into(),
                },
                label: None,
            }),
            Place::By => {
                let stamps = self.table.stamps;
                let writer = self.stamp(stamps.by, |row, kind, differs_in| stamps.writer(row, kind, differs_in))?;
                Some(
                    writer
                        .zip(stamps.by)
                        .map_or(FieldValue::Null, |(it, at)| FieldValue::cell(&layout.columns[at], it)),
                )
            }
            Place::Row => match self.table.name_column {
                Some(position) => Some(self.record()?.map_or(FieldValue::Null, |row| cell(row, position))),
                None => text(None),
            },
            Place::Column(position) => self.record()?.map(|row| cell(row, position)),
            Place::OldColumn(position) => match self.kind {
                None | Some(Kind::Created | Kind::Returned) => None,
                _ if self.changed()?.any(|it| it == position) => self.change()?.before().map(|row| cell(row, position)),
                _ => self.record()?.map(|row| cell(row, position)),
            },
        })
    }

    /// Reads one of the row's stamps, unless the verdict already shows that it says nothing of this change.
    fn stamp<T>(
        &self,
        column: Option<usize>,
        read: impl FnOnce(Row<'a>, Kind, &dyn Fn(usize) -> bool) -> Option<T>,
    ) -> Result<Option<T>, Unread> {
        // In a snapshot, a row's stamps tell of its last write, as a new row's do.
        let kind = self.kind.unwrap_or(Kind::Created);
        let differing = self.differing?;
        let differs_in = |position| holds_position(differing, position);
        let is_same_write = matches!(kind, Kind::Updated | Kind::Unchanged) && !self.table.stamps.moved(differs_in);
        if column.is_none() || kind == Kind::Deleted || is_same_write {
            return Ok(None);
        }
        Ok(self.record()?.and_then(|row| read(row, kind, &differs_in)))
    }
}
