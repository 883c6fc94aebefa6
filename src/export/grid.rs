//! Changes and rows as lines of fields, for CSV and for workbooks alike.

use std::borrow::Cow;

use uuid::Uuid;

use super::time_text::TimeText;
use super::walk::{Entry, Sink};
use super::{Result, Source};
use crate::model::{Cell, Column, ColumnType, Difference, Kind, Layout, Row, Tracker, Value};

pub const CHANGE_HEADER: [&str; 20] = [
    "table",
    "fetch",
    "fetched_at",
    "kind",
    "id",
    "name",
    "column",
    "column_label",
    "old",
    "new",
    "old_label",
    "new_label",
    "detail",
    "reason",
    "values",
    "ignored_changes",
    "repeats",
    "missed",
    "time",
    "by",
];
/// Where `column` and the five fields after it start.
const DIFFERENCE_FIELDS: usize = 6;
/// A spreadsheet shows null and empty text alike, so the label says which it is.
const EMPTY_TEXT: &str = "(empty text)";

#[derive(Clone, Debug)]
pub enum Field<'a> {
    Text(Cow<'a, str>),
    /// As the service spelled it.
    Number(Cow<'a, str>),
}

impl<'a> Field<'a> {
    const BLANK: Self = Self::Text(Cow::Borrowed(""));

    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    fn optional(text: Option<impl Into<Cow<'a, str>>>) -> Self {
        text.map_or(Self::BLANK, Self::text)
    }

    fn value(column: &Column, value: Value<'a>) -> Self {
        let numeric = matches!(column.kind, ColumnType::Number | ColumnType::Money | ColumnType::Choice);
        let is_number = |text: &str| text.parse::<f64>().is_ok_and(f64::is_finite);
        match value.text() {
            Some(text) if (numeric || !value.is_string()) && is_number(&text) => Self::Number(text),
            text => Self::optional(text),
        }
    }

    fn label(column: &Column, cell: Cell<'a>) -> Self {
        Self::optional(cell.label_in(column).or((cell.value.json() == r#""""#).then_some(EMPTY_TEXT.into())))
    }
}

/// Somewhere to put lines.
pub trait Grid {
    /// `kind` is `None` for a snapshot's row.
    fn line(&mut self, kind: Option<Kind>, fields: &[Field<'_>]) -> Result<()>;
}

pub fn header(source: &Source) -> Vec<String> {
    if !source.part.is_snapshot() {
        return CHANGE_HEADER.map(str::to_owned).into();
    }
    let Layout { table, columns } = &*source.history.tracker.layout;
    let mut header = vec![table.key.clone()];
    for column in columns {
        header.extend(snapshot_suffixes(column).iter().map(|suffix| format!("{}{suffix}", column.property)));
    }
    header
}

/// A snapshot has a label only where the value alone means nothing to a reader.
fn snapshot_suffixes(column: &Column) -> &'static [&'static str] {
    match column.kind {
        ColumnType::Lookup => &["", "@label", "@table"],
        ColumnType::Choice | ColumnType::MultiSelect => &["", "@label"],
        _ => &[""],
    }
}

/// Turns one source's changes or rows into the lines that go under its [`header`].
pub struct Lines<'g, G> {
    grid: &'g mut G,
    fetched_at: TimeText,
    time: TimeText,
    values: String,
    ignored: String,
}

impl<'g, G> Lines<'g, G> {
    pub fn new(grid: &'g mut G) -> Self {
        Self {
            grid,
            fetched_at: TimeText::default(),
            time: TimeText::default(),
            values: String::new(),
            ignored: String::new(),
        }
    }
}

impl<G: Grid> Sink for Lines<'_, G> {
    /// One line for each compared column that differs, and one for a change that has none.
    fn change(&mut self, Entry { tracker, fetch, change, reason }: &Entry<'_>) -> Result<()> {
        let differences: Vec<Difference<'_>> = change.differences(tracker).collect();

        self.ignored.clear();
        for Difference { column, old, new, .. } in differences.iter().filter(|it| !it.compared) {
            let [old, new] = [old, new].map(|cell| brief(column, *cell).unwrap_or(Cow::Borrowed("null")));
            append(&mut self.ignored, column, &[&old, " -> ", &new]);
        }
        self.values.clear();
        if let (Kind::Created | Kind::Deleted | Kind::Returned, Some(row)) = (change.kind, change.record()) {
            for (cell, column) in row.cells().zip(&tracker.layout.columns) {
                if let Some(value) = brief(column, cell) {
                    append(&mut self.values, column, &[&value]);
                }
            }
        }

        let mut id = Uuid::encode_buffer();
        let mut fields: [Field<'_>; CHANGE_HEADER.len()] = [
            Field::text(&tracker.name),
            Field::Number(fetch.number.to_string().into()),
            Field::text(self.fetched_at.of(fetch.fetched_at)),
            Field::text(change.kind.word()),
            Field::text(&*change.id.hyphenated().encode_lower(&mut id)),
            Field::optional(change.name(&tracker.layout)),
            Field::BLANK,
            Field::BLANK,
            Field::BLANK,
            Field::BLANK,
            Field::BLANK,
            Field::BLANK,
            Field::optional(change.detail.map(|detail| detail.word())),
            Field::optional(reason.as_ref().map(|reason| reason.short())),
            Field::text(&self.values),
            Field::text(&self.ignored),
            Field::Number(if change.repeats == 0 { "0".into() } else { change.repeats.to_string().into() }),
            Field::text(if change.missed { "true" } else { "false" }),
            Field::text(self.time.of(change.time(&tracker.layout, fetch))),
            Field::optional(change.by(&tracker.layout)),
        ];
        let mut compared = differences.iter().filter(|it| it.compared).peekable();
        if compared.peek().is_none() {
            return self.grid.line(Some(change.kind), &fields);
        }
        for &Difference { column, old, new, .. } in compared {
            let difference = [
                Field::text(&column.property),
                Field::text(&column.display_name),
                Field::value(column, old.value),
                Field::value(column, new.value),
                Field::label(column, old),
                Field::label(column, new),
            ];
            fields[DIFFERENCE_FIELDS..].iter_mut().zip(difference).for_each(|(field, filled)| *field = filled);
            self.grid.line(Some(change.kind), &fields)?;
        }
        Ok(())
    }

    fn row(&mut self, tracker: &Tracker, row: Row<'_>) -> Result<()> {
        let mut fields = Vec::with_capacity(2 * tracker.layout.columns.len());
        fields.push(Field::text(row.id()));
        let cells = row.cells().chain(std::iter::repeat(Cell::default()));
        for (cell, column) in cells.zip(&tracker.layout.columns) {
            fields.extend((0..snapshot_suffixes(column).len()).map(|part| match part {
                0 => Field::value(column, cell.value),
                1 => Field::label(column, cell),
                _ => Field::optional(cell.table.text()),
            }));
        }
        self.grid.line(None, &fields)
    }
}

/// The label of a lookup or a choice, else the value: the labels of numbers and dates are rounded.
fn brief<'a>(column: &Column, cell: Cell<'a>) -> Option<Cow<'a, str>> {
    if snapshot_suffixes(column).len() > 1 { cell.shown_in(column) } else { cell.value.text() }
}

fn append(list: &mut String, column: &Column, pieces: &[&str]) {
    let separator = if list.is_empty() { "" } else { "; " };
    list.extend([separator, &column.property, ": "]);
    list.extend(pieces.iter().copied());
}
