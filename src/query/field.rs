//! What a list can show, sort by and count by.

use std::fmt;

use crate::filter::{self, FieldName, Side};
use crate::model::names::NameError;
use crate::model::{Column, Layout};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Table,
    Kind,
    Fetch,
    Time,
    By,
    Reason,
    Id,
    /// The row's name.
    Row,
    /// The columns that differ.
    Changed,
    /// By any of its names. Each table looks it up for itself.
    Column {
        name: String,
        side: Side,
    },
}

/// Which names of tables and columns are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Names {
    #[default]
    Display,
    Logical,
}

impl Names {
    pub fn of(self, column: &Column) -> &str {
        match self {
            Self::Display => &column.display_name,
            Self::Logical => &column.logical_name,
        }
    }
}

/// Where one table keeps a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Table,
    Kind,
    Fetch,
    Time,
    By,
    Reason,
    Id,
    Row,
    Changed,
    Column(usize),
    OldColumn(usize),
    /// The table has no such column.
    Nowhere,
}

impl Field {
    pub fn column(column: &Column) -> Self {
        Self::Column { name: column.logical_name.clone(), side: Side::New }
    }

    /// Any name that is not a field's is taken for a column's.
    pub(super) fn named(typed: &FieldName) -> Self {
        use Field::*;
        let own = [Table, Kind, Fetch, Time, By, Reason, Id, Row, Changed].into_iter();
        let mut own = own.filter(|_| typed.side.is_none());
        own.find(|field| field.to_string().eq_ignore_ascii_case(&typed.name))
            .unwrap_or_else(|| Column { name: typed.name.clone(), side: typed.side.unwrap_or(Side::New) })
    }

    pub(super) fn place_in(&self, layout: &Layout) -> Result<Place, NameError> {
        Ok(match self {
            Self::Table => Place::Table,
            Self::Kind => Place::Kind,
            Self::Fetch => Place::Fetch,
            Self::Time => Place::Time,
            Self::By => Place::By,
            Self::Reason => Place::Reason,
            Self::Id => Place::Id,
            Self::Row => Place::Row,
            Self::Changed => Place::Changed,
            Self::Column { name, .. } if name.eq_ignore_ascii_case(&layout.table.key) => Place::Id,
            Self::Column { name, side } => match (filter::find_column(&layout.columns, name)?, side) {
                (Some(position), Side::New) => Place::Column(position),
                (Some(position), Side::Old) => Place::OldColumn(position),
                (None, _) => Place::Nowhere,
            },
        })
    }

    /// For a field that [`super::Tables::field`] has accepted, and that so is ambiguous nowhere.
    pub(super) fn known_place_in(&self, layout: &Layout) -> Place {
        self.place_in(layout).unwrap_or(Place::Nowhere)
    }
}

impl Place {
    pub fn column(self, layout: &Layout) -> Option<&Column> {
        match self {
            Self::Column(position) | Self::OldColumn(position) => layout.columns.get(position),
            _ => None,
        }
    }
}

/// As a filter names it, without quotes.
impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Table => "table",
            Self::Kind => "kind",
            Self::Fetch => "fetch",
            Self::Time => "time",
            Self::By => "by",
            Self::Reason => "reason",
            Self::Id => "id",
            Self::Row => "row",
            Self::Changed => "changed",
            Self::Column { name, side: Side::New } => return f.write_str(&filter::column_field(name)),
            Self::Column { name, side: Side::Old } => return write!(f, "{}{name}", Side::Old.prefix()),
        })
    }
}
