//! The left side of a term, as typed.

use std::ops::Range;

use itertools::Itertools;

use super::caseless::equals_ignoring_case;
use crate::model::Column;
use crate::model::names::{self, NameError, Named};

/// The fields of a change, and what each holds. A column with one of these names is written `new.time`.
pub const FIELDS: [(&str, &str); 9] = [
    ("kind", "created, updated, deleted, unchanged or returned"),
    ("changed", "a column that differs"),
    ("by", "who wrote the row"),
    ("time", "when it was written, or else fetched"),
    ("table", "the table"),
    ("fetch", "the fetch's number"),
    ("reason", "why an unchanged row came back"),
    ("id", "the row's id"),
    ("row", "the row's name"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Old,
    New,
}

impl Side {
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Old => "old.",
            Self::New => "new.",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldName {
    /// Without the side.
    pub name: String,
    pub side: Option<Side>,
    pub span: Range<usize>,
}

impl FieldName {
    pub fn new(typed: &str, span: Range<usize>) -> Self {
        let has =
            |side: &Side| typed.get(..side.prefix().len()).is_some_and(|it| it.eq_ignore_ascii_case(side.prefix()));
        let side = [Side::Old, Side::New].into_iter().find(has);
        let name = &typed[side.map_or(0, |side| side.prefix().len())..];
        Self { name: name.split_whitespace().join(" "), side, span }
    }
}

/// How a filter names this column.
pub fn column_field(logical_name: &str) -> String {
    let is_taken = FIELDS.iter().any(|(field, _)| field.eq_ignore_ascii_case(logical_name));
    format!("{}{logical_name}", if is_taken { Side::New.prefix() } else { "" })
}

/// The position of the column with this name. Unlike [`names::find`] it is quick to say that there is none, which is
/// the usual answer among many tables.
pub fn find_column(columns: &[Column], name: &str) -> Result<Option<usize>, NameError> {
    let is_named = |column: &&Column| column.names().into_iter().any(|known| equals_ignoring_case(known, name));
    let named = columns.iter().filter(is_named).cloned().collect_vec();
    let found = if named.len() > 1 { Some(names::find(&named, name)?) } else { named.first() };
    Ok(found.and_then(|found| columns.iter().position(|column| column.property == found.property)))
}
