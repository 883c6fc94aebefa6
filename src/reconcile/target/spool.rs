//! The target's rows in an unnamed temporary file, so that memory does not grow with their text.
//!
//! A row is its number of cells, then for each the place where its text ends, then all the text.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;

use tokio_util::sync::CancellationToken;

use super::MAX_ROWS;
use crate::reconcile::{ReconcileError, Result, check};

/// The top bits of a cell's end say what kind of cell it is.
const NULL: u32 = 1 << 31;
const NUMBER: u32 = 1 << 30;
const MAX_ROW_BYTES: usize = 256 << 20;
const WORD: usize = size_of::<u32>();
const READ_AHEAD_BYTES: u64 = 128 << 10;
/// Rows that are asked for this close after one another are being read in order.
const NEAR_ROWS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetCell<'a> {
    Null,
    Text(&'a str),
    /// Stored as a number, so its notation is not in question.
    Number(&'a str),
}

impl<'a> TargetCell<'a> {
    #[inline]
    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Null => None,
            Self::Text(text) | Self::Number(text) => Some(text),
        }
    }

    /// The text without its padding, unless it is one of the ways to write that there is no value.
    #[inline]
    pub fn filled(self) -> Option<&'a str> {
        self.text().map(str::trim).filter(|text| !matches!(*text, "" | "NULL" | "null" | "(null)" | "\\N"))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    ends: &'a [[u8; WORD]],
    text: &'a str,
}

impl<'a> Record<'a> {
    /// Null past the end of a short row.
    #[inline]
    pub fn cell(self, column: usize) -> TargetCell<'a> {
        let Some(end) = self.ends.get(column).map(|end| u32::from_le_bytes(*end)) else { return TargetCell::Null };
        let start = column.checked_sub(1).map_or(0, |before| u32::from_le_bytes(self.ends[before]));
        let place = |end: u32| (end & !(NULL | NUMBER)) as usize;
        let text = self.text.get(place(start)..place(end)).unwrap_or_default();
        match end & (NULL | NUMBER) {
            0 => TargetCell::Text(text),
            NUMBER => TargetCell::Number(text),
            _ => TargetCell::Null,
        }
    }

    pub fn texts(self) -> impl Iterator<Item = &'a str> {
        (0..self.ends.len()).filter_map(move |column| self.cell(column).text())
    }

    /// The cells' texts with nothing between them.
    pub fn all_text(self) -> &'a str {
        self.text
    }
}

/// A row that is being put together, in order of column.
#[derive(Default)]
pub struct RecordBuilder {
    ends: Vec<u32>,
    text: String,
}

impl RecordBuilder {
    pub fn push(&mut self, cell: TargetCell<'_>) {
        self.text.push_str(cell.text().unwrap_or_default());
        let kind = match cell {
            TargetCell::Null => NULL,
            TargetCell::Number(_) => NUMBER,
            TargetCell::Text(_) => 0,
        };
        self.ends.push(self.text.len() as u32 | kind);
    }

    /// Fills the columns before `column` that have no cell yet.
    pub fn skip_to(&mut self, column: usize) {
        while self.ends.len() < column {
            self.push(TargetCell::Null);
        }
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn clear(&mut self) {
        self.ends.clear();
        self.text.clear();
    }
}

pub struct SpoolWriter<'c> {
    out: BufWriter<File>,
    starts: Vec<u64>,
    lines: Vec<u32>,
    head: Vec<u8>,
    cancel: &'c CancellationToken,
}

impl<'c> SpoolWriter<'c> {
    pub fn new(cancel: &'c CancellationToken) -> Result<Self> {
        let out = BufWriter::with_capacity(256 << 10, tempfile::tempfile().map_err(ReconcileError::Spool)?);
        Ok(Self { out, starts: vec![0], lines: Vec::new(), head: Vec::new(), cancel })
    }

    pub fn push(&mut self, line: u64, record: &RecordBuilder) -> Result<()> {
        self.push_text(line, &record.text, record.ends.iter().copied())
    }

    /// `ends` are the places in `text` where its cells end.
    pub fn push_text(&mut self, line: u64, text: &str, ends: impl ExactSizeIterator<Item = u32>) -> Result<()> {
        if self.lines.len().is_multiple_of(1024) {
            check(self.cancel)?;
        }
        if self.lines.len() == MAX_ROWS {
            return Err(ReconcileError::TooManyRows);
        }
        if text.len() > MAX_ROW_BYTES {
            return Err(ReconcileError::RowTooLong(line));
        }
        self.head.clear();
        self.head.extend((ends.len() as u32).to_le_bytes());
        self.head.extend(ends.flat_map(u32::to_le_bytes));
        self.out
            .write_all(&self.head)
            .and_then(|()| self.out.write_all(text.as_bytes()))
            .map_err(ReconcileError::Spool)?;
        self.starts.push(self.starts[self.lines.len()] + (self.head.len() + text.len()) as u64);
        self.lines.push(u32::try_from(line).unwrap_or(u32::MAX));
        Ok(())
    }

    pub fn finish(self) -> Result<Spool> {
        let file = self.out.into_inner().map_err(|error| ReconcileError::Spool(error.into_error()))?;
        Ok(Spool { file, starts: self.starts, lines: self.lines })
    }
}

#[derive(Debug)]
pub struct Spool {
    file: File,
    /// Where each row starts, and where the last ends.
    starts: Vec<u64>,
    lines: Vec<u32>,
}

impl Spool {
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn pop(&mut self) {
        self.lines.pop();
        self.starts.pop();
    }

    /// Brings the places of these rows into the processor's cache. Done together, the waits for memory overlap.
    pub fn prefetch(&self, rows: impl Iterator<Item = usize>) {
        std::hint::black_box(rows.fold(0, |all, row| all ^ self.starts[row]));
    }

    /// The row's line in the user's file.
    pub fn line(&self, row: usize) -> u32 {
        self.lines[row]
    }

    pub fn reader(&self) -> SpoolReader<'_> {
        SpoolReader { spool: self, loaded: 0..0, buffer: Vec::new() }
    }
}

/// Reads rows in any order, and reads ahead while they are asked for in the file's.
pub struct SpoolReader<'s> {
    spool: &'s Spool,
    loaded: Range<usize>,
    buffer: Vec<u8>,
}

impl SpoolReader<'_> {
    #[inline]
    pub fn get(&mut self, row: usize) -> Result<Record<'_>> {
        if !self.loaded.contains(&row) {
            self.load(row).map_err(ReconcileError::Spool)?;
        }
        let place = |row: usize| (self.spool.starts[row] - self.spool.starts[self.loaded.start]) as usize;
        let decode = || {
            let (count, rest) = self.buffer[place(row)..place(row + 1)].split_first_chunk()?;
            let (ends, text) = rest.split_at_checked(u32::from_le_bytes(*count) as usize * WORD)?;
            Some(Record { ends: ends.as_chunks().0, text: str::from_utf8(text).ok()? })
        };
        decode().ok_or_else(|| ReconcileError::Spool(io::ErrorKind::InvalidData.into()))
    }

    fn load(&mut self, row: usize) -> io::Result<()> {
        let starts = &self.spool.starts[row..];
        let is_in_order = (self.loaded.end..self.loaded.end + NEAR_ROWS).contains(&row);
        let wanted = if is_in_order { (4 * self.loaded.len()).clamp(1, starts.len() - 1) } else { 1 };
        let rows = starts[1..=wanted].partition_point(|end| end - starts[0] <= READ_AHEAD_BYTES).max(1);
        let length = (starts[rows] - starts[0]) as usize;
        self.buffer.resize(self.buffer.len().max(length), 0);
        self.loaded = 0..0;
        read_at(&self.spool.file, &mut self.buffer[..length], starts[0])?;
        self.loaded = row..row + rows;
        Ok(())
    }
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let read = std::os::windows::fs::FileExt::seek_read(file, buffer, offset)?;
    if read == buffer.len() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
