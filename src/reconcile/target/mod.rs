//! The other system's rows, from any kind of file, as one table of text.

mod delimited;
mod header;
mod json_lines;
mod session;
mod spool;
mod workbook;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

pub use header::{Names, is_annotation, simplified};
pub use spool::{Record, Spool, SpoolReader, TargetCell};

use super::numbers::canonical;
use super::{DecimalMark, Options, ReconcileError, Result};
use crate::model::{Tracker, Value, text};
use crate::session::{Session, SessionError};

pub const MAX_ROWS: usize = 50_000_000;
/// A table has about 1,000 columns at most, and an export may add two of labels to each.
pub const MAX_COLUMNS: usize = 4000;
pub const MAX_UNPACKED_BYTES: u64 = 4 << 30;
const COLUMNS_NAMED: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    Delimited(u8),
    Workbook,
    JsonLines,
    Session { fetched_at: Timestamp, whole: bool },
}

impl TargetKind {
    /// Whether text is exactly as the other system holds it, with null apart from empty text.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::JsonLines | Self::Session { .. })
    }
}

#[derive(Debug)]
pub struct Target {
    pub path: PathBuf,
    pub header: Vec<String>,
    /// For each column, the first value among the first rows.
    pub examples: Vec<Option<String>>,
    pub(super) kind: TargetKind,
    pub(super) spool: Spool,
    /// Whole sentences on what was odd about the file.
    pub(super) notes: Vec<String>,
}

/// What the reader of each kind of file returns.
struct Content {
    header: Vec<String>,
    kind: TargetKind,
    notes: Vec<String>,
}

impl Target {
    /// Reads the rows that are meant for `tracker`. Afterwards the file may change or go.
    pub fn read(path: &Path, tracker: &Tracker, options: &Options, cancel: &CancellationToken) -> Result<Self> {
        let names = Names::new(&tracker.layout, options);
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let mut writer = spool::SpoolWriter::new(cancel)?;
        // SQLite must look first: closing any other handle on an open session would release SQLite's locks.
        let content = match (Session::open(path), extension.as_str()) {
            (Ok(other), _) => session::read(&other, tracker, &mut writer)?,
            (Err(error), crate::session::EXTENSION) | (Err(error @ SessionError::NewerFormat(_)), _) => {
                return Err(error.into());
            }
            (_, "xlsx" | "xlsm" | "xls" | "xlsb" | "ods") => workbook::read(path, &names, options, &mut writer)?,
            (_, "jsonl" | "ndjson" | "json") => json_lines::read(path, tracker, &mut writer)?,
            _ => delimited::read(path, &names, &mut writer)?,
        };
        let Content { header, kind, mut notes } = content;
        if ["fetched_at", "kind", "repeats"].iter().all(|name| header.iter().any(|own| own == name)) {
            return Err(ReconcileError::Changes);
        }
        let mut spool = writer.finish()?;
        if let Some(last) = spool.len().checked_sub(1).filter(|_| !kind.is_exact())
            && is_total(spool.reader().get(last)?)
        {
            notes.push(format!("Line {} of the target is a total, and was left out.", spool.line(last)));
            spool.pop();
        }
        Ok(Self { path: path.to_owned(), examples: examples(&spool, header.len())?, header, kind, spool, notes })
    }

    pub fn rows(&self) -> usize {
        self.spool.len()
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether it has lines that a person can look up.
    pub fn is_file(&self) -> bool {
        !matches!(self.kind, TargetKind::Session { .. })
    }

    pub(super) fn header_in_words(&self) -> String {
        list_in_words(self.header.iter().filter(|name| !name.is_empty() && !is_annotation(name)))
    }
}

fn examples(spool: &Spool, columns: usize) -> Result<Vec<Option<String>>> {
    let mut examples = vec![None; columns];
    let mut reader = spool.reader();
    for row in 0..spool.len().min(100) {
        let record = reader.get(row)?;
        for (column, example) in examples.iter_mut().enumerate().filter(|(_, example)| example.is_none()) {
            *example = record.cell(column).filled().map(str::to_owned);
        }
    }
    Ok(examples)
}

/// Whether the row has the word that a spreadsheet puts before its sums, and then nothing but numbers.
fn is_total(record: Record<'_>) -> bool {
    const WORDS: [&str; 8] = ["total", "totals", "grandtotal", "sum", "summe", "gesamt", "ergebnis", "totaal"];
    let mut filled = record.texts().map(str::trim).filter(|text| !text.is_empty());
    filled.next().is_some_and(|first| WORDS.contains(&simplified(first).as_str()))
        && filled.all(|text| canonical(text, DecimalMark::Point).is_some())
}

/// The first few names, and how many follow.
pub(super) fn list_in_words(names: impl Iterator<Item = impl AsRef<str>>) -> String {
    let names = names.map(|name| text::clip(name.as_ref(), 60)).collect_vec();
    let more = names.len().saturating_sub(COLUMNS_NAMED);
    let rest = if more > 0 { format!(" and {more} more") } else { String::new() };
    names.iter().take(COLUMNS_NAMED).join(", ") + &rest
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> ReconcileError {
    move |source| ReconcileError::Io { path: path.to_owned(), source }
}

/// The file as UTF-8, if it is that or UTF-16 with a byte order mark. Other bytes pass through.
fn open_text(path: &Path) -> Result<impl Read + use<>> {
    let file = File::open(path).map_err(unreadable(path))?;
    Ok(encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
}

fn push_value(record: &mut spool::RecordBuilder, value: Value<'_>) {
    let is_number = value.json().starts_with(|first: char| first.is_ascii_digit() || first == '-');
    match value.text().as_deref() {
        None => record.push(TargetCell::Null),
        Some(text) if is_number => record.push(TargetCell::Number(text)),
        Some(text) => record.push(TargetCell::Text(text)),
    }
}
