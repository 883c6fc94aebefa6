//! One row's outcome in one fetch, with its values.

use std::borrow::Cow;

use uuid::Uuid;

use super::{Cell, Column, ColumnSet, Detail, Kind, Layout, Row, RowKey, Tracker, Version};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub version: Version,
    pub fetch: u32,
    pub id: Uuid,
    pub kind: Kind,
    pub detail: Option<Detail>,
    /// The text of the last known [`Row`] before this fetch. Bulk reads leave it out where no value differs.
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

impl Change {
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

    pub fn key(&self, layout: &Layout) -> RowKey {
        RowKey::new(self.id, self.record().and_then(|row| layout.partition_of(row)).as_deref())
    }

    pub fn differences<'a>(&'a self, tracker: &'a Tracker) -> impl Iterator<Item = Difference<'a>> {
        let pairs = self.before().zip(self.after()).into_iter().flat_map(|(old, new)| old.cells().zip(new.cells()));
        pairs.zip(&tracker.layout.columns).enumerate().filter(|(position, _)| self.differing.contains(*position)).map(
            |(position, ((old, new), column))| {
                let compared = tracker.compared.contains(position);
                Difference { position, column, compared, old, new }
            },
        )
    }
}
