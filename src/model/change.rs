//! One row's outcome in one fetch, with its values.

use std::borrow::Cow;

use jiff::Timestamp;
use uuid::Uuid;

use super::{Cell, Column, ColumnSet, ColumnType, Detail, Fetch, Kind, Layout, Row, RowKey, Stamps, Tracker, Version};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub version: Version,
    pub fetch: u32,
    pub id: Uuid,
    pub kind: Kind,
    pub detail: Option<Detail>,
    /// The text of the last known [`Row`] before this fetch. In a bulk read, only the cells that differ are sure to be
    /// in it.
    pub before: Option<String>,
    /// The fetch that stored `before`.
    pub before_fetch: Option<u32>,
    /// The text of the [`Row`] that arrived. `None` for a deletion.
    pub after: Option<String>,
    pub differing: ColumnSet,
    /// How many more times the id arrived in this fetch.
    pub repeats: u16,
    /// A resync found this difference, and the feed never reported it.
    pub missed: bool,
    /// `before` was read ahead of the saved link, so this is likely the same write again.
    pub already_read: bool,
    /// False for a version that is stored without being a change, such as a baseline's row.
    pub listed: bool,
}

/// One column in which a row differs from its earlier copy.
#[derive(Clone, Copy, Debug)]
pub struct Difference<'a> {
    pub position: usize,
    pub column: &'a Column,
    pub compared: bool,
    pub old: Cell<'a>,
    pub new: Cell<'a>,
}

impl<'a> Difference<'a> {
    /// What a person would call the old and the new value, put so that they look different. `None` for null.
    pub fn shown(&self) -> [Option<Cow<'a, str>>; 2] {
        let column = self.column;
        let cells = [self.old, self.new];
        let shown = cells.map(|cell| cell.shown_in(column));
        // Two owners can share a name, and two times a minute.
        if shown[0] != shown[1] {
            return shown;
        }
        cells.map(|cell| match (cell.label_in(column), cell.value.text()) {
            (Some(label), Some(value)) if column.kind != ColumnType::Date => Some(format!("{label} ({value})").into()),
            (_, value) => value,
        })
    }
}

impl Change {
    /// What is known about a deletion, in a few words.
    pub fn about_deletion(&self) -> Option<String> {
        Some(match (self.kind, self.detail, self.before_fetch) {
            (_, Some(Detail::NeverSeen), _) => "never seen by this tracker".to_owned(),
            (_, Some(Detail::AlreadyDeleted), _) => "already deleted in an earlier fetch".to_owned(),
            (_, Some(Detail::NotInRead), _) => "deleted, or no longer visible to you".to_owned(),
            (Kind::Deleted, _, Some(0)) => "last seen in the baseline".to_owned(),
            (Kind::Deleted, _, Some(fetch)) => format!("last seen in fetch {fetch}"),
            _ => return None,
        })
    }

    pub fn before(&self) -> Option<Row<'_>> {
        self.before.as_deref().map(Row::from_text)
    }

    pub fn after(&self) -> Option<Row<'_>> {
        self.after.as_deref().map(Row::from_text)
    }

    /// The row that arrived, or the last known values of a deleted one.
    pub fn record(&self) -> Option<Row<'_>> {
        self.after().or_else(|| self.before())
    }

    pub fn name(&self, layout: &Layout) -> Option<Cow<'_, str>> {
        layout.name_of(self.record()?)
    }

    /// The writer's name. See [`Stamps::writer`].
    pub fn by(&self, layout: &Layout) -> Option<Cow<'_, str>> {
        let writer = Stamps::of(layout).writer(self.after()?, self.kind, |column| self.differing.contains(column))?;
        writer.label.text().or_else(|| writer.value.text())
    }

    /// When the row was written, as far as it tells, else when `fetch` brought it.
    pub fn time(&self, layout: &Layout, fetch: &Fetch) -> Timestamp {
        let written = |row| Stamps::of(layout).written_at(row, self.kind, |column| self.differing.contains(column));
        self.after().and_then(written).unwrap_or(fetch.fetched_at)
    }

    pub fn key(&self, layout: &Layout) -> RowKey {
        RowKey::new(self.id, self.record().and_then(|row| layout.partition_of(row)).as_deref())
    }

    pub fn differences<'a>(&'a self, tracker: &'a Tracker) -> impl Iterator<Item = Difference<'a>> {
        let cells = |row: Row<'a>| row.cells_at(self.differing.iter());
        let pairs = self.before().zip(self.after()).into_iter().flat_map(move |(old, new)| cells(old).zip(cells(new)));
        pairs.zip(self.differing.iter()).filter_map(|((old, new), position)| {
            let column = tracker.layout.columns.get(position)?;
            let compared = tracker.compared.contains(position);
            Some(Difference { position, column, compared, old, new })
        })
    }
}
