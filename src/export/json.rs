//! JSON Lines. Values are copied as the tokens that the service sent, so no digit is lost.

use std::io::Write;

use foldhash::HashMap;

use super::Result;
use super::time_text::TimeText;
use super::walk::{Entry, Sink};
use crate::dataverse::cell_properties;
use crate::model::{Cell, Change, Column, Difference, Layout, Row, Tracker, TrackerId};

/// One row as the Web API would return it.
pub fn row_json(layout: &Layout, row: Row<'_>) -> String {
    let mut line = Line::default();
    line.record(&Keys::new(layout), row);
    line.into_text()
}

/// Any value as JSON on one line that is safe to print.
pub fn one_safe_line(value: &impl serde::Serialize) -> String {
    let mut line = Line::default();
    line.value(value);
    line.into_text()
}

pub struct JsonLines<W> {
    out: W,
    keys: HashMap<TrackerId, Keys>,
    line: Line,
    /// Whether a snapshot's rows have to say whose they are.
    names_tracker: bool,
    fetched_at: TimeText,
    time: TimeText,
}

impl<W: Write> JsonLines<W> {
    pub fn new(out: W, names_tracker: bool) -> Self {
        Self {
            out,
            names_tracker,
            keys: HashMap::default(),
            line: Line::default(),
            fetched_at: TimeText::default(),
            time: TimeText::default(),
        }
    }

    fn end_line(&mut self) -> Result<()> {
        self.line.write_to(&mut self.out)
    }
}

impl<W: Write> Sink for JsonLines<W> {
    fn change(&mut self, Entry { tracker, fetch, change, reason }: &Entry<'_>) -> Result<()> {
        let layout = &tracker.layout;
        self.line.open_change(self.keys.entry(tracker.id).or_insert_with(|| Keys::new(layout)), tracker, change);
        self.line.raw(r#","fetched_at":""#).raw(self.fetched_at.of(fetch.fetched_at));
        self.line.raw(r#"","time":""#).raw(self.time.of(change.time(layout, fetch)));
        self.line.raw(r#"","by":"#).value(&change.by(layout));
        if let Some(reason) = reason {
            self.line.raw(r#","reason":"#).value(&reason.short());
        }
        self.line.raw("}");
        self.end_line()
    }

    fn row(&mut self, tracker: &Tracker, row: Row<'_>) -> Result<()> {
        self.line.record(self.keys.entry(tracker.id).or_insert_with(|| Keys::new(&tracker.layout)), row);
        if self.names_tracker {
            self.line.0.pop();
            self.line.raw(r#","@dvdelta.table":"#).value(&tracker.name).raw("}");
        }
        self.end_line()
    }
}

/// A layout's property names, escaped once, each with its colon.
struct Keys {
    id: String,
    columns: Vec<ColumnKeys>,
}

/// Each starts with a comma.
struct ColumnKeys {
    value: String,
    label: String,
    table: String,
    dropped: bool,
}

impl Keys {
    fn new(layout: &Layout) -> Self {
        let key = |name: &str| format!("{}:", serde_json::Value::from(name));
        let column_keys = |column: &Column| {
            let [value, label, table] = cell_properties(column).map(|name| format!(",{}", key(&name)));
            ColumnKeys { value, label, table, dropped: column.dropped }
        };
        Self { id: key(&layout.table.key), columns: layout.columns.iter().map(column_keys).collect() }
    }
}

#[derive(Default)]
pub(super) struct Line(Vec<u8>);

impl Line {
    pub fn raw(&mut self, json: &str) -> &mut Self {
        self.0.extend_from_slice(json.as_bytes());
        self
    }

    pub fn value(&mut self, value: &(impl serde::Serialize + ?Sized)) -> &mut Self {
        serde_json::to_writer(&mut self.0, value).expect("plain values can be written to memory");
        self
    }

    /// Everything but the closing brace.
    fn open_change(&mut self, keys: &Keys, tracker: &Tracker, change: &Change) {
        let layout = &tracker.layout;
        self.raw(r#"{"table":"#).value(&tracker.name).raw(r#","fetch":"#).value(&change.fetch);
        self.raw(r#","id":"#).value(&change.id).raw(r#","name":"#).value(&change.name(layout));
        self.raw(r#","kind":""#).raw(change.kind.word());
        self.raw(r#"","detail":"#).value(&change.detail.map(|detail| detail.word()));

        let differences: Vec<Difference<'_>> = change.differences(tracker).collect();
        for (opening, compared) in [(r#","changes":{"#, true), (r#","ignored_changes":{"#, false)] {
            self.raw(opening);
            for (index, difference) in differences.iter().filter(|it| it.compared == compared).enumerate() {
                self.raw(&keys.columns[difference.position].value[usize::from(index == 0)..]).difference(difference);
            }
            self.raw("}");
        }

        self.raw(r#","record":"#);
        match change.record() {
            Some(row) => self.record(keys, row),
            None => self.raw("null"),
        };
        self.raw(r#","repeats":"#).value(&change.repeats).raw(r#","missed":"#).value(&change.missed);
        if layout.partition_column().is_some() {
            self.raw(r#","partition":"#).value(&change.record().and_then(|row| layout.partition_of(row)));
        }
    }

    fn difference(&mut self, &Difference { column, old, new, .. }: &Difference<'_>) {
        self.raw(r#"{"old":"#).raw(old.value.json()).raw(r#","new":"#).raw(new.value.json());
        for (key, cell) in [(r#","old_label":"#, old), (r#","new_label":"#, new)] {
            if !cell.label.is_null() {
                self.raw(key).raw(cell.label.json());
            } else if let Some(label) = cell.label_in(column) {
                self.raw(key).value(&label);
            }
        }
        for (key, table) in [(r#","old_table":"#, old.table), (r#","new_table":"#, new.table)] {
            if !table.is_null() {
                self.raw(key).raw(table.json());
            }
        }
        self.raw("}");
    }

    fn record(&mut self, keys: &Keys, row: Row<'_>) -> &mut Self {
        self.raw("{");
        let etag = row.etag();
        if !etag.is_null() {
            self.raw(r#""@odata.etag":"#).raw(etag.json()).raw(",");
        }
        self.raw(&keys.id).raw("\"").raw(row.id()).raw("\"");
        for (Cell { value, label, table }, keys) in row.cells().zip(&keys.columns) {
            // A column that is no longer fetched has no known value, which is not the same as null.
            if keys.dropped && value.is_null() {
                continue;
            }
            if !label.is_null() {
                self.raw(&keys.label).raw(label.json());
            }
            if !table.is_null() {
                self.raw(&keys.table).raw(table.json());
            }
            self.raw(&keys.value).raw(value.json());
        }
        self.raw("}")
    }

    /// Respells, without changing any value, what would end the line early and what is not ASCII. PowerShell reads
    /// a pipe in the console's code page, and a terminal would obey some of those characters.
    fn make_printable(&mut self) {
        // JSON allows line breaks only between tokens, where an object value may have them.
        if let Some(at) = memchr::memchr2(b'\n', b'\r', &self.0) {
            let rest = self.0[at..].iter_mut();
            rest.filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
        }
        if self.0.is_ascii() {
            return;
        }
        let line = std::mem::take(&mut self.0);
        let line = String::from_utf8_lossy(&line);
        let mut rest = &*line;
        self.0.reserve(2 * rest.len());
        while let Some(at) = rest.bytes().position(|byte| !byte.is_ascii()) {
            self.raw(&rest[..at]);
            let mut characters = rest[at..].chars();
            for unit in characters.next().unwrap_or_default().encode_utf16(&mut [0; 2]) {
                write!(self.0, "\\u{unit:04x}").expect("memory can be written to");
            }
            rest = characters.as_str();
        }
        self.raw(rest);
    }

    /// Ends the line, and leaves this one empty for the next.
    pub fn write_to(&mut self, out: &mut impl Write) -> Result<()> {
        self.make_printable();
        self.raw("\n");
        out.write_all(&self.0)?;
        self.0.clear();
        Ok(())
    }

    fn into_text(mut self) -> String {
        self.make_printable();
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_spread_over_lines_keeps_its_meaning_on_one_of_ascii() {
        let sent = "{\r\n \"a\": [1,\n2], \"b\": \"\u{9b}2J \u{2028} £5 € 😀\"\n}";
        let line = Line(sent.into()).into_text();
        assert!(line.is_ascii() && !line.contains(['\n', '\r']), "{line:?}");
        assert_eq!(line.parse::<serde_json::Value>().unwrap(), sent.parse::<serde_json::Value>().unwrap());
    }
}
