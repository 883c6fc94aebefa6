//! The one gate through which a customer's data enters a sentence, so that a report can be written without it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;

use serde::{Serialize, Serializer};

use crate::model::{Cell, Column, ColumnType};

/// Stand-ins are numbered in order of appearance. Unlike a hash, that leaves nothing to test a guess against.
pub struct Mask {
    /// For each noun, the number of each original. `None` lets the data through.
    stand_ins: Option<RefCell<HashMap<&'static str, HashMap<String, usize>>>>,
}

impl Mask {
    pub fn new(hides: bool) -> Self {
        Self { stand_ins: hides.then(RefCell::default) }
    }

    pub fn off() -> Self {
        Self::new(false)
    }

    pub fn hides(&self) -> bool {
        self.stand_ins.is_some()
    }

    /// The text itself, or a stand-in such as "User 2".
    pub fn text<'a>(&self, noun: &'static str, original: &'a str) -> Cow<'a, str> {
        let Some(stand_ins) = &self.stand_ins else { return original.into() };
        let mut stand_ins = stand_ins.borrow_mut();
        let known = stand_ins.entry(noun).or_default();
        let next = known.len() + 1;
        format!("{noun} {}", known.entry(original.to_owned()).or_insert(next)).into()
    }

    pub fn show<'a>(&self, private: &'a Private) -> Cow<'a, str> {
        if self.hides() { self.text(private.noun, &private.identity) } else { private.shown.as_str().into() }
    }
}

/// A name or a value from the customer's data. Only a [`Mask`] can put it into a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Private {
    shown: String,
    noun: &'static str,
    /// Equal identities get the same stand-in.
    identity: String,
}

impl Private {
    pub fn new(noun: &'static str, text: &str) -> Self {
        Self { noun, identity: text.to_owned(), shown: text.to_owned() }
    }

    pub fn of_cell(column: &Column, cell: Cell<'_>) -> Self {
        let text = cell.value.text().unwrap_or_default();
        let is_id = matches!(column.kind, ColumnType::Lookup | ColumnType::Guid);
        Self {
            noun: if column.is_company() { "Company" } else { "Value" },
            identity: if is_id { text.to_lowercase() } else { text.into_owned() },
            shown: cell.shown_in(column).unwrap_or_default().into_owned(),
        }
    }
}

impl Serialize for Private {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.shown.serialize(serializer)
    }
}
