//! What mismatches can be filtered, counted and sorted by.

use super::{Cause, MismatchRow, Reconciliation, Status};
use crate::filter::{Expected, FieldName, FieldValue, FilterError, Side, expected_after};
use crate::model::{ColumnType, names};
use crate::query::{Completion, Names};

/// With each one's name in a filter, its title, and what it holds.
const OWN_FIELDS: [(Field, &str, &str, &str); 8] = [
    (Field::Status, "status", "Status", "missing, extra, different or duplicate"),
    (Field::Cause, "cause", "Cause", "not-applied, missed-by-feed or null"),
    (Field::Changed, "changed", "Differs in", "a column that differs"),
    (Field::Key, "key", "Key", "the key that the rows are paired by"),
    (Field::Row, "row", "Row", "the row's name"),
    (Field::Fetch, "fetch", "Fetch", "the fetch that brought what the target lacks"),
    (Field::Id, "id", "Id", "the row's id in Dataverse"),
    (Field::Table, "table", "Table", "the table"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Status,
    Cause,
    /// The columns that differ.
    Changed,
    Key,
    /// The row's name.
    Row,
    Fetch,
    Id,
    Table,
    Column {
        /// In the layout.
        position: usize,
        origin: Origin,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Dataverse's value, or the target's for a row that only the target has.
    Either,
    Dataverse,
    Target,
}

impl Origin {
    fn prefix(self) -> &'static str {
        match self {
            Self::Either => "",
            Self::Dataverse => "dataverse.",
            Self::Target => "target.",
        }
    }
}

impl Field {
    /// Those that are no column.
    pub fn own() -> impl Iterator<Item = Self> {
        OWN_FIELDS.into_iter().map(|(field, ..)| field)
    }

    /// Every column as Dataverse has it, each followed by the target's where there is one.
    pub fn columns(reconciliation: &Reconciliation) -> impl Iterator<Item = Self> {
        (0..reconciliation.history.tracker.layout.columns.len()).flat_map(|position| {
            let in_target = reconciliation.comparer_at(position).map(|_| Origin::Target);
            std::iter::once(Origin::Either).chain(in_target).map(move |origin| Self::Column { position, origin })
        })
    }

    /// As in a filter of changes, `old.` and `new.` work too: the target is the side that lags.
    pub fn named(reconciliation: &Reconciliation, typed: &FieldName) -> Result<Self, FilterError> {
        let with_prefix = |origin: Origin| {
            let (start, rest) = typed.name.split_at_checked(origin.prefix().len())?;
            start.eq_ignore_ascii_case(origin.prefix()).then_some((origin, rest))
        };
        let (origin, name) = match typed.side {
            Some(Side::Old) => (Origin::Target, typed.name.as_str()),
            Some(Side::New) => (Origin::Dataverse, typed.name.as_str()),
            None => {
                with_prefix(Origin::Dataverse).or(with_prefix(Origin::Target)).unwrap_or((Origin::Either, &typed.name))
            }
        };
        let layout = &reconciliation.history.tracker.layout;
        let own = OWN_FIELDS.iter().find(|(_, own, ..)| origin == Origin::Either && own.eq_ignore_ascii_case(name));
        if let Some(field) =
            own.map(|(field, ..)| *field).or(name.eq_ignore_ascii_case(&layout.table.key).then_some(Self::Id))
        {
            return Ok(field);
        }
        let column =
            names::find(&layout.columns, name).map_err(|error| FilterError::of_name(typed.span.clone(), &error))?;
        let position = layout.position(&column.logical_name).unwrap_or_default();
        if origin == Origin::Target && reconciliation.comparer_at(position).is_none() {
            let message = format!("{} is not among the compared columns.", column.logical_name);
            return Err(FilterError::new(typed.span.clone(), message, "Leave out the prefix, for Dataverse's value."));
        }
        Ok(Self::Column { position, origin })
    }

    /// As a filter names it.
    pub fn name(self, reconciliation: &Reconciliation) -> String {
        let Self::Column { position, origin } = self else {
            return OWN_FIELDS.iter().filter(|(field, ..)| *field == self).map(|(_, name, ..)| *name).collect();
        };
        let name = &reconciliation.history.tracker.layout.columns[position].logical_name;
        let is_taken = origin == Origin::Either && OWN_FIELDS.iter().any(|(_, own, ..)| own == name);
        format!("{}{name}", if is_taken { Origin::Dataverse } else { origin }.prefix())
    }

    pub fn title(self, reconciliation: &Reconciliation, names: Names) -> String {
        let Self::Column { position, origin } = self else {
            return OWN_FIELDS.iter().filter(|(field, ..)| *field == self).map(|(_, _, title, _)| *title).collect();
        };
        let name = names.of(&reconciliation.history.tracker.layout.columns[position]);
        if origin == Origin::Target { format!("{name} (target)") } else { name.to_owned() }
    }

    /// Whether its value takes a look at the rows.
    pub(super) fn needs_rows(self) -> bool {
        matches!(self, Self::Key | Self::Row | Self::Id | Self::Column { .. })
    }

    /// For `Changed`, the first of its values.
    pub fn value<'a>(self, row: &MismatchRow<'a>) -> FieldValue<'a> {
        let reconciliation = row.reconciliation;
        let tracker = &reconciliation.history.tracker;
        let value = match self {
            Self::Status => Some(FieldValue::text(row.mismatch.status.word())),
            Self::Cause => row.mismatch.cause().map(|cause| FieldValue::text(cause.word())),
            Self::Changed => row.differing_columns().next().map(|column| FieldValue::text(&column.logical_name)),
            Self::Key => row.key().map(FieldValue::text),
            Self::Row => row.name().map(FieldValue::text),
            Self::Fetch => row.fetch().map(|fetch| FieldValue::Integer(fetch.number)),
            Self::Id => row.id().map(|value| FieldValue::Typed { kind: ColumnType::Guid, value, label: None }),
            Self::Table => Some(FieldValue::text(&tracker.name)),
            Self::Column { position, origin } => {
                let ours = || Some(FieldValue::cell(&tracker.layout.columns[position], row.live_row()?.cell(position)));
                let theirs = || Some(reconciliation.comparer_at(position)?.value(row.record?));
                match origin {
                    Origin::Either => ours().or_else(theirs),
                    Origin::Dataverse => ours(),
                    Origin::Target => theirs(),
                }
            }
        };
        value.unwrap_or(FieldValue::Null)
    }

    /// What could come next in a filter that is being typed. `cursor` is a byte's place in `text`.
    pub fn complete(reconciliation: &Reconciliation, text: &str, cursor: usize) -> Completion {
        let cursor = text.floor_char_boundary(cursor);
        match expected_after(&text[..cursor]) {
            Expected::Nothing => Completion::among(cursor..cursor, String::new(), std::iter::empty()),
            Expected::Field { typed, start } => {
                let own = OWN_FIELDS.iter().map(|(_, name, _, about)| (name.to_string(), about.to_string()));
                let column = |field: Self| (field.name(reconciliation), field.title(reconciliation, Names::Display));
                Completion::among(start..cursor, typed, own.chain(Self::columns(reconciliation).map(column)))
            }
            Expected::Value { field, typed, start } => {
                let values = Self::named(reconciliation, &field).map(|field| field.known_values(reconciliation));
                Completion::among(start..cursor, typed, values.unwrap_or_default().into_iter())
            }
        }
    }

    /// The values that take no read to list, each with a few words.
    pub(super) fn known_values(self, reconciliation: &Reconciliation) -> Vec<(String, String)> {
        match self {
            Self::Status => Status::ALL.map(|status| (status.word().to_owned(), status.meaning().to_owned())).into(),
            Self::Cause => Cause::ALL.map(|cause| (cause.word().to_owned(), cause.meaning().to_owned())).into(),
            Self::Changed => {
                let columns = reconciliation.plan.compared.iter().map(|pair| &pair.column);
                columns.map(|column| (column.logical_name.clone(), column.display_name.clone())).collect()
            }
            Self::Column { position, .. } => {
                let choices = &reconciliation.history.tracker.layout.columns[position].choices;
                choices.iter().map(|choice| (choice.label.clone(), choice.value.to_string())).collect()
            }
            _ => Vec::new(),
        }
    }
}
