//! Entries in words, for the rows that are on screen.

use std::borrow::Cow;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use uuid::Uuid;

use super::field::Place;
use super::subject::{Read, Subject};
use super::tables::Table;
use super::wording::{self, depends_on_cascades};
use super::{Entry, Field, Names, Timeline};
use crate::filter::{Condition, FieldValue, Operator};
use crate::model::{Change, Column, ColumnType, Kind, text};
use crate::session::{Result, Session};

/// More than any terminal is wide.
const SHOWN: usize = 400;
/// A longer value is matched by its start.
const LONGEST_IN_A_FILTER: usize = 200;

/// Its texts are clipped, and safe for a terminal.
#[derive(Clone, Debug)]
pub struct DisplayRow {
    pub entry: Entry,
    pub id: Uuid,
    pub fetch: u32,
    pub time: Timestamp,
    pub table: String,
    /// The id, for a row that has no name.
    pub name: String,
    pub change: String,
    /// For where `change` does not fit.
    pub brief: Option<String>,
    pub by: Option<String>,
    pub missed: bool,
    /// One for each field that was asked for. `None` for null, or where the table lacks the column.
    pub cells: Vec<Option<String>>,
    /// `change` will say more after [`super::Tables::explain`].
    pub awaits_reason: bool,
    conditions: Vec<(Field, Condition)>,
}

impl DisplayRow {
    /// What leaves the rows that are like this one in a field of the list, or in one that was asked for.
    /// [`Field::Changed`] stands for the Change cell, and [`Field::Time`] leaves this row and the later ones.
    pub fn condition(&self, field: &Field) -> Option<Condition> {
        self.conditions.iter().find(|(known, _)| known == field).map(|(_, condition)| condition.clone())
    }
}

pub fn rows(
    timeline: &Timeline,
    session: &Session,
    entries: &[Entry],
    fields: &[Field],
    names: Names,
) -> Result<Vec<DisplayRow>> {
    let zone = timeline.query().tables().zone();
    let mut places = foldhash::HashMap::default();
    let row = |entry: &Entry| {
        let (table, fetch) = timeline.source_of(*entry)?;
        let places = places.entry(table.id()).or_insert_with(|| {
            fields.iter().map(|field| (field.clone(), field.known_place_in(table.layout()))).collect_vec()
        });
        let change = timeline.change(session, *entry)?;
        let reason = entry.kind.map(|_| ReasonInWords::of(session, table, &change, names)).transpose()?;
        let reason = reason.unwrap_or_default();
        let subject = Subject {
            table,
            fetch,
            version: entry.version,
            kind: entry.kind,
            differing: Ok(if entry.kind.is_some() { change.differing.as_bytes() } else { &[] }),
            read: Read::Explained(&change, reason.in_a_filter.as_deref()),
        };
        Ok(Cells { subject, change: &change, names, zone }.row(*entry, &reason, places))
    };
    entries.iter().map(row).collect()
}

#[derive(Default)]
struct ReasonInWords {
    shown: Option<String>,
    brief: Option<String>,
    /// Always with display names.
    in_a_filter: Option<String>,
    is_awaited: bool,
}

impl ReasonInWords {
    fn of(session: &Session, table: &Table, change: &Change, names: Names) -> Result<Self> {
        let explainer = match table.explainer(change.fetch) {
            None if depends_on_cascades(table.layout(), change) => {
                return Ok(Self {
                    shown: Some("looking for the cause…".to_owned()),
                    is_awaited: true,
                    ..Self::default()
                });
            }
            None => table.plain_explainer(session)?,
            Some(explainer) => explainer,
        };
        let shown = explainer.reason(session, table.history_named(names), change)?;
        Ok(Self {
            brief: shown.as_ref().and_then(|reason| reason.brief()),
            shown: shown.map(|reason| reason.short()),
            in_a_filter: explainer.reason(session, &table.history, change)?.map(|reason| reason.short()),
            is_awaited: false,
        })
    }
}

/// A subject that has been read in full.
struct Cells<'a> {
    subject: Subject<'a>,
    change: &'a Change,
    names: Names,
    zone: &'a TimeZone,
}

impl Cells<'_> {
    fn row(&self, entry: Entry, reason: &ReasonInWords, asked: &[(Field, Place)]) -> DisplayRow {
        let tracker = &self.subject.table.history_named(self.names).tracker;
        let words = match (entry.kind, self.change.record()) {
            (None, Some(row)) => wording::preview(tracker, row),
            _ => wording::summary(tracker, self.change, reason.shown.as_deref()),
        };
        let brief = match entry.kind {
            Some(Kind::Updated) => Some(self.compared_changes().map(|column| self.names.of(column)).join(", ")),
            _ => reason.brief.clone(),
        };
        let listed =
            [Field::Table, Field::Kind, Field::Fetch, Field::Time, Field::By, Field::Id, Field::Row, Field::Changed];
        let listed = listed.map(|field| (field.clone(), field.known_place_in(&tracker.layout)));
        let condition = |(field, place): &(Field, Place)| Some((field.clone(), self.condition(field, *place)?));
        DisplayRow {
            entry,
            id: self.change.id,
            fetch: self.subject.fetch.number,
            time: self.time(),
            table: self.text(Place::Table).unwrap_or_default(),
            name: (self.text(Place::Row).filter(|it| !it.trim().is_empty()))
                .unwrap_or_else(|| self.change.id.to_string()),
            change: text::clip(&words, SHOWN),
            brief: brief.map(|brief| text::clip(&brief, SHOWN)),
            by: self.text(Place::By),
            missed: self.change.missed && entry.kind.is_some(),
            cells: asked.iter().map(|(_, place)| self.text(*place)).collect(),
            awaits_reason: reason.is_awaited,
            conditions: listed.iter().chain(asked).filter_map(condition).collect(),
        }
    }

    fn time(&self) -> Timestamp {
        self.subject.time().unwrap_or(self.subject.fetch.fetched_at)
    }

    fn value(&self, place: Place) -> Option<FieldValue<'_>> {
        self.subject.value(place).ok().flatten()
    }

    fn compared_changes(&self) -> impl Iterator<Item = &Column> {
        self.change.differences(&self.subject.table.history.tracker).filter(|it| it.compared).map(|it| it.column)
    }

    fn text(&self, place: Place) -> Option<String> {
        let tracker = &self.subject.table.history.tracker;
        let text = match place {
            Place::Table if self.names == Names::Display => tracker.label(),
            Place::Time => wording::local_time(self.time(), self.zone),
            Place::Changed => {
                self.subject.changed().ok()?.map(|at| self.names.of(&tracker.layout.columns[at])).join(", ")
            }
            _ => return Some(text::clip(&self.value(place)?.shown()?, SHOWN)),
        };
        Some(text::clip(&text, SHOWN))
    }

    fn condition(&self, field: &Field, place: Place) -> Option<Condition> {
        match (place, self.subject.kind) {
            // Names repeat.
            (Place::Row, _) => self.condition(&Field::Id, Place::Id),
            (Place::Time, _) => {
                let local = wording::local_time(self.time(), self.zone).replace(' ', "T");
                Some(Condition::new("time", Operator::GreaterOrEqual, Some(&local)))
            }
            (Place::Changed, Some(Kind::Updated)) => {
                let changed = |column: &Column| Condition::equals("changed", Some(&column.logical_name));
                self.compared_changes().map(changed).reduce(Condition::and)
            }
            (Place::Changed, Some(Kind::Unchanged)) => self.condition(&Field::Reason, Place::Reason),
            (Place::Reason, Some(Kind::Unchanged)) if self.subject.reason() == Ok(None) => None,
            (Place::Changed, kind) => kind.and_then(|_| self.condition(&Field::Kind, Place::Kind)),
            _ => Some(condition_like(&field.to_string(), &self.value(place)?)),
        }
    }
}

/// What keeps the rows that have this value in the field.
pub fn condition_like(field: &str, value: &FieldValue<'_>) -> Condition {
    let text = match value {
        // Their labels are rounded.
        FieldValue::Typed { kind: ColumnType::Number | ColumnType::Money | ColumnType::Date, value, .. } => {
            Some(Cow::Borrowed(&**value))
        }
        _ => value.shown(),
    };
    let Some(text) = text else { return Condition::equals(field, None) };
    // A filter is typed on one line.
    let line = text.split(char::is_control).find(|line| !line.is_empty()).unwrap_or_default();
    match &line[..line.floor_char_boundary(LONGEST_IN_A_FILTER)] {
        start if start.is_empty() || start == text => Condition::equals(field, Some(&text)),
        start => Condition::new(field, Operator::Contains, Some(start)),
    }
}
