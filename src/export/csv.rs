//! CSV that a spreadsheet opens without running any of it.

use std::borrow::Cow;
use std::io::Write;

use csv::{ByteRecord, Terminator, Writer, WriterBuilder};

use itertools::Itertools;

use super::grid::{Field, Grid};
use super::{ExportError, Result};
use crate::model::{Kind, text};

/// Without it, Excel reads a file in the system's code page.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Csv<W: Write> {
    writer: Writer<W>,
    record: ByteRecord,
}

impl<W: Write> Csv<W> {
    pub fn new(out: W) -> Self {
        let writer = WriterBuilder::new().terminator(Terminator::CRLF).buffer_capacity(1 << 17).from_writer(out);
        Self { writer, record: ByteRecord::new() }
    }

    /// Writes the header, unless `written` says that the output has it already.
    pub fn start(&mut self, header: Vec<String>, written: &mut Option<Vec<String>>) -> Result<()> {
        match written {
            Some(earlier) if *earlier == header => Ok(()),
            Some(_) => Err(ExportError::MixedColumns),
            None => self.line(None, &written.insert(header).iter().map(Field::text).collect::<Vec<_>>()),
        }
    }

    pub fn finish(mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }
}

impl<W: Write> Grid for Csv<W> {
    fn line(&mut self, _: Option<Kind>, fields: &[Field<'_>]) -> Result<()> {
        self.record.clear();
        for field in fields {
            match field {
                Field::Number(number) => self.record.push_field(number.as_bytes()),
                Field::Text(text) if text.is_empty() => self.record.push_field(b""),
                Field::Text(text) => self.record.push_field(harmless(text).as_bytes()),
            }
        }
        Ok(self.writer.write_byte_record(&self.record)?)
    }
}

/// Text that is neither a formula in a spreadsheet nor an escape in a terminal.
fn harmless(text: &str) -> Cow<'_, str> {
    // No early exit, so that this compiles to vector instructions. 0xc2 leads the C1 controls.
    let suspect = text.bytes().fold(false, |seen, byte| seen | (byte < 0x20) | (byte == 0x7f) | (byte == 0xc2));
    let text = if suspect { Cow::Owned(with_controls_marked(text)) } else { Cow::Borrowed(text) };
    let is_formula = text.starts_with(['\t', '\r', '\n']) || starts_formula(&text);
    // Where the list separator is a semicolon, Excel ignores the quotes and starts a cell after each of these.
    let cuts = memchr::memchr2_iter(b';', b'\n', text.as_bytes()).map(|at| at + 1);
    let mut guards =
        is_formula.then_some(0).into_iter().chain(cuts.filter(|at| starts_formula(&text[*at..]))).peekable();
    if guards.peek().is_none() {
        return text;
    }
    let bounds = std::iter::once(0).chain(guards).chain([text.len()]);
    bounds.tuple_windows().map(|(start, end)| &text[start..end]).join("'").into()
}

fn starts_formula(text: &str) -> bool {
    // Nearly all text is cleared here, without decoding it.
    if matches!(text.as_bytes(), [first, ..] | [b' ', first, ..] if first.is_ascii_alphanumeric()) {
        return false;
    }
    let is_skipped = |character: char| character == '"' || (character.is_whitespace() && character != '\n');
    text.trim_start_matches(is_skipped).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// Tabs and line breaks stay, since a cell can hold them.
fn with_controls_marked(text: &str) -> String {
    let mut marked = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        if !character.is_control() || matches!(character, '\t' | '\n') || text[at..].starts_with("\r\n") {
            marked.push(character);
        } else {
            marked.push_str(&text::visible(character.encode_utf8(&mut [0; 4])));
        }
    }
    marked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_becomes_neither_formula_nor_escape() {
        for (text, written) in [
            ("=1+1", "'=1+1"),
            ("  @SUM(A1)", "'  @SUM(A1)"),
            ("+46 8 555", "'+46 8 555"),
            ("a;=1;b\n\"@x", "a;'=1;b\n'\"@x"),
            ("\tx", "'\tx"),
            ("\r=1", "<CR>=1"),
            ("a=b\r\nc\u{a0}£", "a=b\r\nc\u{a0}£"),
            ("\u{1b}[2J\u{9b}", "<ESC>[2J<U+009B>"),
        ] {
            assert_eq!(harmless(text), written);
        }
    }
}
