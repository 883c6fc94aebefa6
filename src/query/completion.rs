//! What could come next in a filter that is being typed.

use std::ops::Range;

use itertools::Itertools;

use super::{Counted, Field, Tables};
use crate::filter::{
    Expected, FIELDS, FieldName, Side, column_field, contains_ignoring_case, equals_ignoring_case, expected_after,
    quoted_if_needed,
};
use crate::model::{Column, ColumnType, Kind, text};

const MOST_SUGGESTIONS: usize = 200;
const TIMES: [(&str, &str); 5] = [
    ("-1h", "an hour ago"),
    ("-15m", "a quarter of an hour ago"),
    ("22:00", "the last time that the clock showed this"),
    ("today", ""),
    ("yesterday", ""),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    /// What goes into the filter, with its quotes.
    pub text: String,
    /// A few words to show beside it. They are not yet made visible.
    pub about: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Completion {
    /// The bytes that a suggestion takes the place of.
    pub replace: Range<usize>,
    /// Those that start with what was typed come first.
    pub suggestions: Vec<Suggestion>,
    /// The field whose values only the rows can tell. See [`Completion::add_values`].
    pub values_of: Option<Field>,
    typed: String,
}

/// `cursor` is a byte's place in `text`.
pub fn complete(tables: &Tables, text: &str, cursor: usize) -> Completion {
    let cursor = text.floor_char_boundary(cursor);
    match expected_after(&text[..cursor]) {
        Expected::Nothing => Completion { replace: cursor..cursor, ..Completion::default() },
        Expected::Field { typed, start } => {
            let FieldName { name, side, .. } = FieldName::new(&typed, start..cursor);
            let own =
                FIELDS.iter().filter(|_| side.is_none()).map(|(name, about)| (name.to_string(), about.to_string()));
            let column = |column: &Column| match side {
                Some(Side::Old) => {
                    (format!("{}{}", Side::Old.prefix(), column.logical_name), column.display_name.clone())
                }
                _ => (column_field(&column.logical_name), column.display_name.clone()),
            };
            let mut completion = Completion { replace: start..cursor, typed: name, ..Completion::default() };
            completion.offer(own.chain(tables.columns().map(column)));
            completion
        }
        Expected::Value { field, typed, start } => {
            let field = Field::named(&field);
            let known = known_values(tables, &field);
            let is_in_rows = matches!(field, Field::By | Field::Reason | Field::Row | Field::Fetch)
                || (known.is_empty() && tables.columns_of(&field).next().is_some());
            let values_of = is_in_rows.then_some(field);
            let mut completion = Completion { replace: start..cursor, typed, values_of, suggestions: Vec::new() };
            completion.offer(known.into_iter());
            completion
        }
    }
}

/// The values that take no read to list, each with a few words.
fn known_values(tables: &Tables, field: &Field) -> Vec<(String, String)> {
    let owned = |(value, about): (&str, &str)| (value.to_owned(), about.to_owned());
    match field {
        Field::Kind => Kind::ALL.map(|kind| owned((kind.word(), kind.meaning()))).into(),
        Field::Table => tables.histories().map(|it| (it.tracker.name.clone(), it.tracker.label())).collect(),
        Field::Changed => tables.columns().map(|it| owned((&it.logical_name, &it.display_name))).collect(),
        Field::Time => TIMES.map(owned).into(),
        _ if tables.columns_of(field).any(|column| column.kind == ColumnType::Date) => TIMES.map(owned).into(),
        _ => {
            let choices = tables.columns_of(field).flat_map(|column| &column.choices);
            choices.map(|choice| (choice.label.clone(), choice.value.to_string())).collect()
        }
    }
}

impl Completion {
    /// For rows that are no changes. Each candidate is a text and a few words about it.
    pub fn among(replace: Range<usize>, typed: String, candidates: impl Iterator<Item = (String, String)>) -> Self {
        let mut completion = Self { replace, typed, ..Self::default() };
        completion.offer(candidates);
        completion
    }

    /// Suggests the commonest values, given a count by [`Completion::values_of`].
    pub fn add_values(&mut self, counted: &Counted) {
        let values = counted.groups.iter().filter_map(|group| Some((group.values.first()?.text()?, group.count)));
        let typed = self.typed.clone();
        let fitting =
            values.filter(|(value, _)| !value.contains(char::is_control) && contains_ignoring_case(value, &typed));
        self.offer(fitting.take(MOST_SUGGESTIONS).map(|(value, count)| (value.to_owned(), text::count(count, "row"))));
    }

    fn offer(&mut self, candidates: impl Iterator<Item = (String, String)>) {
        let typed = &self.typed;
        let starts = |text: &str| text.get(..typed.len()).is_some_and(|start| equals_ignoring_case(start, typed));
        // One or two letters are somewhere in nearly everything.
        let holds = |text: &str| typed.len() > 2 && contains_ignoring_case(text, typed);
        let rank = |(text, about): &(String, String)| {
            let name = text.strip_prefix(Side::Old.prefix()).unwrap_or(text);
            [starts(name), starts(about), holds(name) || holds(about)].into_iter().position(|fits| fits)
        };
        let ranked = candidates.filter_map(|it| Some((rank(&it)?, it))).unique_by(|(_, (text, _))| text.clone());
        let best = ranked.sorted_by_key(|(rank, _)| *rank).take(MOST_SUGGESTIONS);
        let suggestions =
            best.map(|(_, (text, about))| Suggestion { text: quoted_if_needed(&text), about }).collect_vec();
        self.suggestions.extend(suggestions);
    }
}
