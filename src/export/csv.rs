//! CSV that a spreadsheet opens without running any of it.

use std::io::Write;

use csv::{ByteRecord, Terminator, Writer, WriterBuilder};

use super::grid::{Field, Grid};
use super::{ExportError, Result};
use crate::model::spreadsheet::{guarded, without_controls};
use crate::model::{Kind, text};

/// Without it, Excel reads a file in the system's code page.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Csv<W: Write> {
    writer: Writer<W>,
    record: ByteRecord,
    guarded_cells: u64,
}

impl<W: Write> Csv<W> {
    pub fn new(out: W) -> Self {
        let writer = WriterBuilder::new().terminator(Terminator::CRLF).buffer_capacity(1 << 17).from_writer(out);
        Self { writer, record: ByteRecord::new(), guarded_cells: 0 }
    }

    /// Writes the header, unless `written` says that the output has it already.
    pub fn start(&mut self, header: Vec<String>, written: &mut Option<Vec<String>>) -> Result<()> {
        match written {
            Some(earlier) if *earlier == header => Ok(()),
            Some(_) => Err(ExportError::MixedColumns),
            None => self.line(None, &written.insert(header).iter().map(Field::text).collect::<Vec<_>>()),
        }
    }

    /// Returns how many cells got a guard.
    pub fn finish(mut self) -> Result<u64> {
        self.writer.flush()?;
        Ok(self.guarded_cells)
    }
}

impl<W: Write> Grid for Csv<W> {
    fn line(&mut self, _: Option<Kind>, fields: &[Field<'_>]) -> Result<()> {
        self.record.clear();
        for field in fields {
            match field {
                Field::Number(number) => self.record.push_field(number.as_bytes()),
                Field::Text(text) if text.is_empty() => self.record.push_field(b""),
                Field::Text(text) => {
                    let text = without_controls(text);
                    let guarded = guarded(&text);
                    self.guarded_cells += u64::from(guarded.is_some());
                    self.record.push_field(guarded.as_deref().unwrap_or(&text).as_bytes());
                }
            }
        }
        Ok(self.writer.write_byte_record(&self.record)?)
    }
}

/// What to tell the user about the guards, if there are any.
pub fn guard_notice(cells: u64) -> Option<String> {
    let reason = "so that a spreadsheet cannot run it as a formula. A .xlsx or .jsonl export has the text as it is.";
    (cells > 0).then(|| format!("A ' was put into the text of {}, {reason}", text::count(cells, "cell")))
}
