//! What one row has in one field.

use std::borrow::Cow;

use jiff::Timestamp;

use crate::model::{Cell, Column, ColumnType};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldValue<'a> {
    Null,
    Integer(u32),
    Time(Timestamp),
    /// A value as the service spelled it, to be read by its column's type.
    Typed {
        kind: ColumnType,
        value: Cow<'a, str>,
        label: Option<Cow<'a, str>>,
    },
}

impl<'a> FieldValue<'a> {
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Typed { kind: ColumnType::Text, value: text.into(), label: None }
    }

    pub fn cell(column: &Column, cell: Cell<'a>) -> Self {
        cell.value.text().map_or(Self::Null, |value| Self::Typed {
            kind: column.kind,
            value,
            label: cell.label_in(column),
        })
    }

    /// The label, else the value. `None` for null.
    pub fn shown(&self) -> Option<Cow<'_, str>> {
        Some(match self {
            Self::Null => return None,
            Self::Integer(number) => number.to_string().into(),
            Self::Time(time) => format!("{time:.0}").into(),
            Self::Typed { value, label, .. } => Cow::Borrowed(label.as_ref().unwrap_or(value)),
        })
    }
}
