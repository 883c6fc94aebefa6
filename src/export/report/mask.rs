//! Names and values as the report shows them, with or without the data.

use crate::insight::{Mask, Private};
use crate::model::{Cell, Column, Difference, text};
use crate::query::wording;

const NAME_WIDTH: usize = 100;

pub fn name(mask: &Mask, noun: &'static str, original: &str) -> String {
    text::clip(&mask.text(noun, original), NAME_WIDTH)
}

/// Text that no stand-in would make useful, such as a note.
pub fn or_nothing(mask: &Mask, original: Option<&str>, width: usize) -> String {
    text::clip(original.filter(|_| !mask.hides()).unwrap_or_default(), width)
}

pub fn value(mask: &Mask, column: &Column, cell: Cell<'_>) -> String {
    match cell.value.text() {
        _ if !mask.hides() => visible(&wording::value(column, cell)),
        Some(text) if !text.is_empty() => mask.show(&Private::of_cell(column, cell)).into_owned(),
        // Null and empty text say nothing about anyone, and often explain a difference.
        _ => cell.value.json().to_owned(),
    }
}

pub fn old_and_new(mask: &Mask, difference: &Difference<'_>) -> [String; 2] {
    if mask.hides() {
        [difference.old, difference.new].map(|cell| value(mask, difference.column, cell))
    } else {
        wording::old_and_new(difference).map(|shown| visible(&shown))
    }
}

/// A browser hides and obeys some of the same characters as a terminal.
pub fn visible(text: &str) -> String {
    text::visible(text).into_owned()
}
