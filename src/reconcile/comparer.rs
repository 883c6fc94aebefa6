//! Reading one of the target's columns by the type of the table's, and telling whether two values are the same.

use std::borrow::Cow;
use std::collections::BTreeSet;

use jiff::tz::TimeZone;
use uuid::Uuid;

use super::notation::Notation;
use super::numbers::{canonical, same_as_double};
use super::target::{Record, TargetCell, TargetKind};
use super::times::WrittenTime;
use super::{DateOrder, DecimalMark, Pair};
use crate::filter::{FieldValue, equals_ignoring_case};
use crate::model::{Cell, ColumnType, spreadsheet};

/// As databases write them, and Excel in its more common languages.
const YES: [&str; 13] = ["true", "1", "-1", "yes", "y", "t", "wahr", "vrai", "waar", "verdadero", "vero", "sant", "ja"];
const NO: [&str; 13] =
    ["false", "0", "no", "n", "f", "falsch", "faux", "onwaar", "falso", "falskt", "nein", "nee", "nej"];

pub fn has_labels(kind: ColumnType) -> bool {
    matches!(kind, ColumnType::Choice | ColumnType::MultiSelect | ColumnType::Lookup | ColumnType::YesNo)
}

#[derive(Clone, Debug)]
pub struct Comparer {
    pub pair: Pair,
    pub notation: Notation,
    pub kind: TargetKind,
    pub zone: TimeZone,
}

impl Comparer {
    #[inline]
    pub fn is_same(&self, ours: Cell<'_>, record: Record<'_>) -> bool {
        let value = ours.value.text();
        let theirs = record.cell(self.pair.target);
        // In a column of decimal commas, even the same characters can be another number.
        if value.as_deref() == theirs.text() && self.notation.decimal == DecimalMark::Point {
            return true;
        }
        match self.pair.column.kind {
            ColumnType::Text | ColumnType::Content | ColumnType::Other => self.is_same_text(value.as_deref(), theirs),
            _ => match (value.as_deref().filter(|value| !value.is_empty()), theirs.filled()) {
                (Some(value), Some(text)) => self.is_same_typed(ours, value, theirs, text),
                (value, text) => value.is_none() && text.is_none(),
            },
        }
    }

    fn is_same_text(&self, ours: Option<&str>, theirs: TargetCell<'_>) -> bool {
        let composed_ours = ours.map(composed);
        let composed_theirs = theirs.text().map(composed);
        if self.kind.is_exact() {
            return composed_ours == composed_theirs;
        }
        let ours = composed_ours.as_deref().unwrap_or_default();
        let written = composed_theirs.as_deref().unwrap_or_default();
        if ours.trim() == written.trim() || ours.trim().is_empty() {
            return ours.trim() == written.trim() || theirs.filled().is_none();
        }
        // Each of these is needed to undo what saving as text does, and most differences have none.
        if ![ours, written].iter().any(|text| text.bytes().any(|byte| matches!(byte, b'\r' | b'\'' | b'<' | b'='))) {
            return false;
        }
        let one_line_ending = |text: &str| text.trim().replace("\r\n", "\n");
        let exported = spreadsheet::without_controls(ours);
        let guarded = spreadsheet::guarded(&exported);
        let written = [written, spreadsheet::unguarded(written.trim())].map(one_line_ending);
        [ours, &exported].into_iter().chain(guarded.as_deref()).any(|ours| written.contains(&one_line_ending(ours)))
    }

    fn is_same_typed(&self, cell: Cell<'_>, ours: &str, theirs: TargetCell<'_>, text: &str) -> bool {
        let is_label = || cell.label_in(&self.pair.column).is_some_and(|label| Self::is_same_label(&label, text));
        match self.pair.column.kind {
            ColumnType::Number | ColumnType::Money => {
                match canonical(ours, DecimalMark::Point).zip(self.number(theirs)) {
                    Some((ours, number)) => {
                        let is_excels = self.kind == TargetKind::Workbook && matches!(theirs, TargetCell::Number(_));
                        ours == number || same_as_double(&ours, &number, is_excels)
                    }
                    None => ours == text,
                }
            }
            ColumnType::Date => match WrittenTime::parse(ours, DateOrder::DayFirst).zip(self.time(theirs)) {
                Some((ours, time)) => ours.is_same(time, &self.zone, self.notation.precision),
                None => ours == text,
            },
            ColumnType::YesNo => yes_or_no(text).is_some_and(|theirs| theirs == (ours == "true")) || is_label(),
            ColumnType::Choice => {
                self.number(theirs).is_some_and(|number| number == ours)
                    || is_label()
                    || self.choice_value(text).as_deref() == Some(ours)
            }
            ColumnType::MultiSelect => is_label() || self.is_same_set(cell, ours, text),
            _ => ours.eq_ignore_ascii_case(text) || guid(text).is_some_and(|id| guid(ours) == Some(id)) || is_label(),
        }
    }

    fn is_same_label(label: &str, text: &str) -> bool {
        equals_ignoring_case(&composed(label.trim()), &composed(spreadsheet::unguarded(text)))
    }

    fn is_same_set(&self, cell: Cell<'_>, values: &str, text: &str) -> bool {
        let set = |list: &str| -> BTreeSet<String> {
            let items = list.split([',', ';', '|']).map(|item| item.trim_matches([' ', '[', ']', '"']).to_lowercase());
            items.filter(|item| !item.is_empty()).collect()
        };
        let column = &self.pair.column;
        let labels = [cell.label_in(column), column.choice_label(values).map(Cow::Owned)];
        let theirs = set(text);
        theirs == set(values) || labels.iter().flatten().any(|labels| theirs == set(labels))
    }

    pub fn number<'a>(&self, cell: TargetCell<'a>) -> Option<Cow<'a, str>> {
        let mark = if matches!(cell, TargetCell::Number(_)) { DecimalMark::Point } else { self.notation.decimal };
        canonical(spreadsheet::unguarded(cell.filled()?), mark)
    }

    pub fn time(&self, cell: TargetCell<'_>) -> Option<WrittenTime> {
        let text = cell.filled()?;
        WrittenTime::parse(text, self.notation.dates).or_else(|| {
            let days: f64 = text.replace(',', ".").parse().ok()?;
            // From 1927 to 2173. A number outside that is no date that Excel turned into one.
            (10_000.0..100_000.0).contains(&days).then(|| WrittenTime::from_excel_serial(days))?
        })
    }

    /// The value of the one choice with this label.
    fn choice_value(&self, label: &str) -> Option<String> {
        let mut named = self.pair.column.choices.iter().filter(|choice| Self::is_same_label(&choice.label, label));
        named.next().filter(|_| named.next().is_none()).map(|choice| choice.value.to_string())
    }

    /// The target's value as Dataverse would spell it. What does not fit the column's type stays text.
    pub fn value<'a>(&self, record: Record<'a>) -> FieldValue<'a> {
        let cell = record.cell(self.pair.target);
        let kind = self.pair.column.kind;
        let is_exact_text = kind == ColumnType::Text && self.kind.is_exact();
        let Some(text) = (if is_exact_text { cell.text() } else { cell.filled() }) else { return FieldValue::Null };
        let value = match kind {
            ColumnType::Number | ColumnType::Money => self.number(cell),
            ColumnType::Choice => self.choice_value(text).map(Cow::Owned).or_else(|| self.number(cell)),
            ColumnType::Date => self.time(cell).map(|time| time.to_iso(&self.zone).into()),
            ColumnType::YesNo => yes_or_no(text).map(|value| value.to_string().into()),
            ColumnType::Guid | ColumnType::Lookup | ColumnType::File => guid(text).map(|id| id.to_string().into()),
            ColumnType::MultiSelect => Some(text.into()),
            ColumnType::Text | ColumnType::Content | ColumnType::Other => None,
        };
        let Some(value) = value else {
            return FieldValue::text(if self.kind.is_exact() { text } else { spreadsheet::unguarded(text) });
        };
        let own_label = self.pair.label.and_then(|label| record.cell(label).filled()).map(Cow::Borrowed);
        let label = own_label.or_else(|| self.pair.column.choice_label(&value).map(Cow::Owned));
        FieldValue::Typed { kind, value, label }
    }
}

/// An accented letter can be one character or two, and is the same letter either way.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { icu_normalizer::ComposingNormalizerBorrowed::new_nfc().normalize(text) }
}

pub fn yes_or_no(text: &str) -> Option<bool> {
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_among(&YES) { Some(true) } else { is_among(&NO).then_some(false) }
}

#[inline]
pub fn guid(text: &str) -> Option<Uuid> {
    Uuid::try_parse(text).ok()
}
