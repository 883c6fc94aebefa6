//! The one gate through which a customer's data enters the report.

use std::collections::HashMap;

use crate::export::wording;
use crate::model::{Cell, Column, ColumnType, Difference, Value, text};

const NAME_WIDTH: usize = 100;

/// Stand-ins are numbered in order of appearance. Unlike a hash, that leaves nothing to test a guess against.
pub struct Mask {
    /// For each noun, the number of each original. `None` lets the data through.
    stand_ins: Option<HashMap<&'static str, HashMap<String, usize>>>,
}

impl Mask {
    pub fn new(without_data: bool) -> Self {
        Self { stand_ins: without_data.then(HashMap::new) }
    }

    pub fn hides(&self) -> bool {
        self.stand_ins.is_some()
    }

    /// The text itself, or a stand-in such as "User 2".
    pub fn text(&mut self, noun: &'static str, original: &str) -> String {
        let Some(stand_ins) = &mut self.stand_ins else { return text::clip(original, NAME_WIDTH) };
        let known = stand_ins.entry(noun).or_default();
        let next = known.len() + 1;
        format!("{noun} {}", known.entry(original.to_owned()).or_insert(next))
    }

    /// Text that no stand-in would make useful, such as a note.
    pub fn or_nothing(&self, original: Option<&str>, width: usize) -> String {
        text::clip(original.filter(|_| !self.hides()).unwrap_or_default(), width)
    }

    pub fn value(&mut self, column: &Column, cell: Cell<'_>) -> String {
        if self.hides() { self.stand_in(column, cell.value) } else { visible(&wording::value(column, cell)) }
    }

    pub fn old_and_new(&mut self, difference: &Difference<'_>) -> [String; 2] {
        if self.hides() {
            [difference.old, difference.new].map(|cell| self.stand_in(difference.column, cell.value))
        } else {
            wording::old_and_new(difference).map(|shown| visible(&shown))
        }
    }

    /// Null and empty text say nothing about anyone, and often explain a difference.
    fn stand_in(&mut self, column: &Column, value: Value<'_>) -> String {
        match value.text() {
            Some(text) if matches!(column.kind, ColumnType::Lookup | ColumnType::Guid) => {
                self.text("Value", &text.to_lowercase())
            }
            Some(text) if !text.is_empty() && column.is_company() => self.text("Company", &text),
            Some(text) if !text.is_empty() => self.text("Value", &text),
            _ => value.json().to_owned(),
        }
    }
}

/// A browser hides and obeys some of the same characters as a terminal.
pub fn visible(text: &str) -> String {
    text::visible(text).into_owned()
}
