//! A filter bound to one table. Whatever can be decided for the whole table, or from a verdict, is worked out here once.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::field::Place;
use super::list_search::ListSearch;
use super::subject::{Subject, Unread};
use super::tables::Table;
use super::{Field, Tables};
use crate::filter::{Comparison, Expression, FieldValue, Filter, FilterError, Operator, Term};
use crate::model::names::{self, NameError, Named};
use crate::model::{Column, ColumnSet, ColumnType, Fetch, Kind, KindSet, Tracker, TrackerId};

#[derive(Debug, Default)]
pub struct Predicate(Expression<Test>);

#[derive(Debug)]
enum Test {
    Constant(bool),
    /// A snapshot's row has no kind.
    Kind {
        kinds: KindSet,
        without_kind: bool,
    },
    Changed {
        any_of: ColumnSet,
        negated: bool,
    },
    Fetch(Comparison),
    Value(Place, Comparison),
    Search(ListSearch),
}

/// For each of the `chosen` tables. The names in the filter need only be known to one of `all`.
pub fn bind(filter: &Filter, all: &Tables, chosen: &[&Table]) -> Result<BTreeMap<TrackerId, Predicate>, FilterError> {
    filter.bind(|term| match term {
        Term::Comparison(comparison) => check(comparison, all),
        Term::Search(_) => Ok(()),
    })?;
    let bind_to = |table: &&Table| {
        let tests = filter.bind(|term| match term {
            Term::Comparison(comparison) => Ok(Test::of(comparison, &table.history.tracker)),
            Term::Search(search) => Ok(Test::Search(ListSearch::new(search, table, chosen.len() > 1, all.zone()))),
        });
        Ok((table.id(), Predicate(tests?)))
    };
    chosen.iter().map(bind_to).collect()
}

impl Predicate {
    /// False where no change of this fetch can match.
    pub fn may_match(&self, fetch: &Fetch) -> bool {
        let decided = self.0.decide(&|test| match test {
            Test::Constant(outcome) => Some(*outcome),
            Test::Fetch(comparison) => Some(comparison.matches(&FieldValue::Integer(fetch.number))),
            _ => None,
        });
        decided != Some(false)
    }

    #[inline]
    pub fn matches(&self, subject: &Subject<'_>) -> Result<bool, Unread> {
        self.0.decide(&|test| test.matches(subject).ok()).ok_or(Unread)
    }
}

impl Test {
    fn of(comparison: &Comparison, tracker: &Tracker) -> Self {
        let columns = &tracker.layout.columns;
        match Field::named(&comparison.field).known_place_in(&tracker.layout) {
            Place::Nowhere => Self::Constant(false),
            Place::Table => Self::Constant(names_tracker(comparison, tracker) != comparison.operator.is_negative()),
            Place::Fetch => Self::Fetch(comparison.clone()),
            Place::Kind => Self::Kind {
                kinds: Kind::ALL.into_iter().filter(|it| comparison.matches(&FieldValue::text(it.word()))).collect(),
                without_kind: comparison.matches(&FieldValue::Null),
            },
            Place::Changed => {
                // `changed = null` asks that none of all the columns differs.
                let is_null = comparison.value.is_none();
                let mut any_of = ColumnSet::empty(columns.len());
                for (position, column) in columns.iter().enumerate() {
                    any_of.set(position, is_null || names_column(comparison, column));
                }
                Self::Changed { any_of, negated: comparison.operator.is_negative() != is_null }
            }
            place => Self::Value(place, comparison.clone()),
        }
    }

    #[inline]
    fn matches(&self, subject: &Subject<'_>) -> Result<bool, Unread> {
        Ok(match self {
            Self::Constant(outcome) => *outcome,
            Self::Kind { kinds, without_kind } => subject.kind.map_or(*without_kind, |kind| kinds.contains(kind)),
            Self::Changed { any_of, negated } => subject.differs_in_any(any_of.as_bytes())? != *negated,
            Self::Fetch(comparison) => comparison.matches(&FieldValue::Integer(subject.fetch.number)),
            Self::Value(place, comparison) => subject.value(*place)?.is_some_and(|value| comparison.matches(&value)),
            Self::Search(search) => search.matches(subject)?,
        })
    }
}

fn names_any<'a>(comparison: &Comparison, names: impl IntoIterator<Item = &'a str>) -> bool {
    names.into_iter().any(|name| comparison.matches_positively(&FieldValue::text(name)))
}

fn names_column(comparison: &Comparison, column: &Column) -> bool {
    names_any(comparison, column.names())
}

/// A table's second tracker goes by its own name only, so that `table = account` is what `--table account` is.
fn names_tracker(comparison: &Comparison, tracker: &Tracker) -> bool {
    let table = &tracker.layout.table;
    names_any(comparison, [&*tracker.name, &tracker.label()])
        || (tracker.name == table.logical_name && names_any(comparison, table.names()))
}

/// Refuses a term that could never hold, since an empty list would pass for an answer.
fn check(comparison: &Comparison, tables: &Tables) -> Result<(), FilterError> {
    let field = tables.resolve(&comparison.field)?;
    let operator = comparison.operator;
    let Some(typed) = comparison.value.as_deref().filter(|_| !operator.is_containment()) else { return Ok(()) };
    match field {
        Field::Table | Field::Kind | Field::Changed if operator.is_ordering() => {
            let symbols = [Operator::Equal, Operator::NotEqual, Operator::Contains].map(Operator::symbol).join(", ");
            let message = format!("{field} has no order, so {} does not go with it.", operator.symbol());
            Err(FilterError::new(comparison.field.span.clone(), message, format!("Use one of {symbols}.")))
        }
        Field::Kind if !names_any(comparison, Kind::ALL.map(Kind::word)) => {
            Err(comparison.wrong_value("kind", format!("The kinds are {}.", Kind::ALL.map(Kind::word).join(", "))))
        }
        Field::Table if tables.quiet.iter().any(|table| names_any(comparison, table.names())) => Ok(()),
        Field::Table
            if (tables.can_refuse_names() || !tables.quiet.is_empty())
                && !tables.histories().any(|it| names_tracker(comparison, &it.tracker)) =>
        {
            let known = tables.iter().map(|it| &it.layout().table).chain(tables.quiet.iter()).cloned().collect_vec();
            let hint = match names::find(&known, typed) {
                Err(NameError::Unknown { nearest, .. }) if !nearest.is_empty() => {
                    format!("The nearest are: {}.", nearest.join(", "))
                }
                _ => "Counting by table lists those that have changes.".to_owned(),
            };
            Err(comparison.wrong_value("table that this session follows", hint))
        }
        Field::Changed
            if tables.can_refuse_names() && !tables.columns().any(|column| names_column(comparison, column)) =>
        {
            let hint = match tables.nearest_columns(typed).join(", ") {
                nearest if !nearest.is_empty() => format!("The nearest are: {nearest}."),
                _ => "Counting by changed lists the columns that differ.".to_owned(),
            };
            Err(comparison.wrong_value("fetched column", hint))
        }
        Field::Fetch => comparison.check_type(ColumnType::Number),
        Field::Time => comparison.check_type(ColumnType::Date),
        // One table's column may be text where another's is a number.
        _ => (tables.columns_of(&field).map(|column| comparison.check_order(column.kind)))
            .find_or_first(Result::is_ok)
            .unwrap_or(Ok(())),
    }
}
