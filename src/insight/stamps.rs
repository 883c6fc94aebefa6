//! Who last wrote a row, and when, as its own columns tell.

use jiff::Timestamp;
use uuid::Uuid;

use crate::model::{Layout, Row, User};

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
}
