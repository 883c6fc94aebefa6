//! The words for a change, shared by the explorer's list, the text output and the report. Texts from here are not yet
//! made visible.

use std::borrow::Cow;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::filter::FieldValue;
use crate::model::{Cell, Change, Column, ColumnType, Difference, Kind, Layout, Row, Tracker};

/// How many characters of a value are shown, and how many of them come before the first difference.
const SHOWN: usize = 60;
const LEAD: usize = 20;
/// How many columns one line tells of.
const COLUMNS_IN_A_LINE: usize = 6;
const SHOWN_IN_A_PREVIEW: usize = 30;

/// A change in one line. `reason` is an unchanged row's, in short.
pub fn summary(tracker: &Tracker, change: &Change, reason: Option<&str>) -> String {
    let words = match change.kind {
        Kind::Created | Kind::Returned => change.record().map(|row| preview(tracker, row)).unwrap_or_default(),
        Kind::Updated => {
            let compared = change.differences(tracker).filter(|it| it.compared);
            let in_words = |it: Difference<'_>| format!("{}: {}", it.column.display_name, old_and_new(&it).join(" → "));
            compared.take(COLUMNS_IN_A_LINE).map(in_words).join(" · ")
        }
        Kind::Deleted => change.about_deletion().unwrap_or_default(),
        Kind::Unchanged => reason.unwrap_or_default().to_owned(),
    };
    if change.repeats > 0 { format!("×{} {words}", u32::from(change.repeats) + 1) } else { words }
}

/// The first few compared values, to tell rows of the same name apart.
pub fn preview(tracker: &Tracker, row: Row<'_>) -> String {
    let name = tracker.layout.name_column();
    let cells = row.cells().zip(&tracker.layout.columns).enumerate();
    let telling = cells.filter(|(position, _)| tracker.compared.contains(*position) && Some(*position) != name);
    // The list has a time of its own.
    let telling = telling.filter(|(_, (_, column))| column.logical_name != "createdon");
    let shown = telling.filter_map(|(_, (cell, column))| cell.shown_in(column));
    shown.take(COLUMNS_IN_A_LINE).map(|value| cut(&value, 0, SHOWN_IN_A_PREVIEW)).join(" · ")
}

/// Old and new, worded so that they look different. Text is in quotes, so null and empty text can be told apart.
pub fn old_and_new(difference: &Difference<'_>) -> [String; 2] {
    let &Difference { column, old, new, .. } = difference;
    let shown = difference.shown();
    let skipped = skipped_in(&shown);
    [(old, &shown[0]), (new, &shown[1])].map(|(cell, shown)| excerpt(column, cell, shown.as_deref(), skipped))
}

/// Two values that differ, worded as [`old_and_new`] does.
pub fn contrasted(values: [&FieldValue<'_>; 2]) -> [String; 2] {
    let shown = told_apart(values);
    let skipped = skipped_in(&shown);
    [0, 1].map(|side| match (values[side], &shown[side]) {
        (_, None) => "null".to_owned(),
        (FieldValue::Typed { kind: ColumnType::Text, .. }, Some(text)) => format!("\"{}\"", cut(text, skipped, SHOWN)),
        (_, Some(text)) => cut(text, skipped, SHOWN),
    })
}

/// What a person would call two values that differ. Where the labels are alike, the values are added.
pub fn told_apart<'a>(values: [&'a FieldValue<'_>; 2]) -> [Option<Cow<'a, str>>; 2] {
    let is_ambiguous = values[0].shown() == values[1].shown();
    values.map(|value| match value {
        FieldValue::Typed { value, label: Some(label), .. } if is_ambiguous => {
            Some(format!("{label} ({value})").into())
        }
        value => value.shown(),
    })
}

/// How many characters to leave out of long values, so that their first difference shows.
fn skipped_in(shown: &[Option<Cow<'_, str>>; 2]) -> usize {
    let alike = match shown {
        [Some(old), Some(new)] => old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count(),
        _ => 0,
    };
    let is_long = shown.iter().flatten().any(|text| text.chars().nth(SHOWN).is_some());
    if is_long { alike.saturating_sub(LEAD) } else { 0 }
}

pub fn value(column: &Column, cell: Cell<'_>) -> String {
    excerpt(column, cell, cell.shown_in(column).as_deref(), 0)
}

fn excerpt(column: &Column, cell: Cell<'_>, shown: Option<&str>, skipped: usize) -> String {
    let Some(shown) = shown else { return "null".to_owned() };
    let excerpt = cut(shown, skipped, SHOWN);
    if cell.value.is_string() && cell.label_in(column).is_none() { format!("\"{excerpt}\"") } else { excerpt }
}

fn cut(text: &str, skipped: usize, length: usize) -> String {
    let mut rest = text.chars().skip(skipped);
    let mut kept: String = (skipped > 0).then_some('…').into_iter().chain(rest.by_ref().take(length)).collect();
    kept.extend(rest.next().map(|_| '…'));
    kept
}

/// What there is to say about a change beside its values and its reason.
pub fn remarks(change: &Change) -> Vec<String> {
    let repeats = (change.repeats > 0).then(|| format!("arrived {} times", u32::from(change.repeats) + 1));
    let missed = change.missed.then(|| "missed by the feed".to_owned());
    [change.about_deletion(), repeats, missed].into_iter().flatten().collect()
}

pub fn local_time(time: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(time).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// Whether a cascade could be the reason in short. Direct evidence outranks one, and spares the search for it.
pub fn depends_on_cascades(layout: &Layout, change: &Change) -> bool {
    let mut differing = change.differing.iter().filter_map(|position| layout.columns.get(position));
    change.kind == Kind::Unchanged && !change.already_read && differing.all(Column::is_bookkeeping)
}
