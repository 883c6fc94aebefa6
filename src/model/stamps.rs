//! Who last wrote a row, and when, as its own columns tell.

use jiff::Timestamp;
use uuid::Uuid;

use super::{Cell, Kind, Layout, Row, User};

/// The positions of `modifiedon` and `modifiedby`, where they are fetched.
#[derive(Clone, Copy, Debug)]
pub struct Stamps {
    pub on: Option<usize>,
    pub by: Option<usize>,
}

impl Stamps {
    pub fn of(layout: &Layout) -> Self {
        Self { on: layout.position("modifiedon"), by: layout.position("modifiedby") }
    }

    pub fn time(self, row: Row<'_>) -> Option<Timestamp> {
        row.cell(self.on?).value.text()?.parse().ok()
    }

    pub fn user(self, row: Row<'_>) -> Option<User> {
        let cell = row.cell(self.by?);
        Some(User { id: Uuid::try_parse(&cell.value.text()?).ok()?, name: cell.label.text().map(Into::into) })
    }

    /// Unless one of them moved, they tell of an earlier write and not of this change.
    pub fn moved(self, differs_in: impl Fn(usize) -> bool) -> bool {
        self.on.into_iter().chain(self.by).any(differs_in)
    }

    /// The `modifiedby` of a row that is new here, or in which a stamp moved. A deletion names nobody.
    pub fn writer(self, row: Row<'_>, kind: Kind, differs_in: impl Fn(usize) -> bool) -> Option<Cell<'_>> {
        let column = self.by.filter(|_| is_first_copy(kind) || self.moved(differs_in))?;
        Some(row.cell(column)).filter(|cell| !cell.value.is_null())
    }

    /// The `modifiedon` of a row that is new here, or in which it moved.
    pub fn written_at(self, row: Row<'_>, kind: Kind, differs_in: impl Fn(usize) -> bool) -> Option<Timestamp> {
        (is_first_copy(kind) || self.on.is_some_and(differs_in)).then(|| self.time(row))?
    }
}

fn is_first_copy(kind: Kind) -> bool {
    matches!(kind, Kind::Created | Kind::Returned)
}
