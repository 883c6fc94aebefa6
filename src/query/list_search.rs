//! Looking for text in a change: in its values, old and new, and in everything that the list says about it.
//!
//! Wording a change costs ten times what searching its values does, so it is worded only where the text could lie
//! outside any one value.

use jiff::tz::TimeZone;

use super::subject::{Read, Subject, Unread};
use super::tables::Table;
use super::wording;
use crate::filter::{Search, contains_ignoring_case};
use crate::model::{Cell, Column, ColumnSet, Kind, Stored};

/// Every word of a reason or a deletion's remark that is neither a value nor a column's name.
const WORDS: &str = "already read by the baseline an earlier fetch ignored message written update upsert assign \
    setstate likely possible cascade whole-table touch in no other difference newer version visible same sent again \
    cause unknown fetched column differs never seen this tracker deleted or longer to you last";
/// What stands between the values of a change, and between the hours and minutes of its time.
const PUNCTUATION: [char; 6] = [':', '→', '·', '×', '"', '…'];

#[derive(Debug)]
pub struct ListSearch {
    search: Search,
    zone: TimeZone,
    names_table: bool,
    names_kind: Option<Kind>,
    named_columns: ColumnSet,
    /// It is in a label that only the metadata has, which a row's text does not show.
    in_metadata: bool,
    may_be_in_remark: bool,
    may_span_values: bool,
}

impl ListSearch {
    pub fn new(search: &Search, table: &Table, shows_table: bool, zone: &TimeZone) -> Self {
        let tracker = &table.history.tracker;
        let columns = &tracker.layout.columns;
        let text = search.text();
        let mut named_columns = ColumnSet::empty(columns.len());
        for (position, column) in columns.iter().enumerate() {
            named_columns.set(position, search.is_match(&column.display_name) || search.is_match(&column.logical_name));
        }
        let mut words = text.split_whitespace().map(|word| word.trim_matches(|it: char| !it.is_alphanumeric()));
        Self {
            search: search.clone(),
            zone: zone.clone(),
            names_table: shows_table && (search.is_match(&tracker.label()) || search.is_match(&tracker.name)),
            names_kind: Kind::ALL.into_iter().find(|kind| kind.word().eq_ignore_ascii_case(text)),
            in_metadata: columns.iter().flat_map(|column| &column.choices).any(|choice| search.is_match(&choice.label)),
            may_be_in_remark: !named_columns.is_empty()
                || text.contains([',', ';'])
                || words.any(|word| contains_ignoring_case(WORDS, word)),
            may_span_values: text.contains(PUNCTUATION) || search.is_match("null"),
            named_columns,
        }
    }

    pub fn matches(&self, subject: &Subject<'_>) -> Result<bool, Unread> {
        let is_named = self.names_table
            || (subject.kind.is_some() && subject.kind == self.names_kind)
            || subject.differs_in_any(self.named_columns.as_bytes())?;
        Ok(is_named || self.is_in_values(subject)? || self.is_in_wording(subject)?)
    }

    fn is_in_values(&self, subject: &Subject<'_>) -> Result<bool, Unread> {
        let tracker = &subject.table.history.tracker;
        let has_old_values = subject.changed()?.next().is_some();
        // The stored text holds the old values too, unless they are long.
        if let Read::Stored(Stored::Row(row), text) = subject.read
            && !self.in_metadata
            && (!has_old_values || text.len() > row.as_text().len())
            && !self.search.may_be_in_json(text)
        {
            return Ok(false);
        }
        let Some(row) = subject.record()? else { return Ok(self.search.is_match(&subject.change()?.id.to_string())) };
        let mut cells = row.cells().zip(&tracker.layout.columns);
        if self.search.is_match(row.id()) || cells.any(|(cell, column)| self.is_in_cell(column, cell)) {
            return Ok(true);
        }
        Ok(has_old_values && subject.change()?.differences(tracker).any(|it| self.is_in_cell(it.column, it.old)))
    }

    fn is_in_cell(&self, column: &Column, cell: Cell<'_>) -> bool {
        cell.value.text().into_iter().chain(cell.label_in(column)).any(|text| self.search.is_match(&text))
    }

    fn is_in_wording(&self, subject: &Subject<'_>) -> Result<bool, Unread> {
        let has_remark = matches!(subject.kind, Some(Kind::Unchanged | Kind::Deleted));
        if subject.kind.is_none() || !(self.may_span_values || (self.may_be_in_remark && has_remark)) {
            return Ok(false);
        }
        let summary = wording::summary(&subject.table.history.tracker, subject.change()?, subject.reason()?);
        if self.search.is_match(&summary) {
            return Ok(true);
        }
        Ok(self.search.text().contains(':') && self.search.is_match(&wording::local_time(subject.time()?, &self.zone)))
    }
}
