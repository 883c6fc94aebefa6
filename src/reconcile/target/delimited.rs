//! CSV, and text with semicolons, tabs or bars.

use std::io::Read;
use std::path::Path;
use std::sync::mpsc;

use csv::{ByteRecord, ReaderBuilder, StringRecord};
use uuid::Uuid;

use super::header::{LINES_SEARCHED, heading};
use super::spool::SpoolWriter;
use super::{Content, MAX_COLUMNS, Names, TargetKind, open_text, unreadable};
use crate::model::text;
use crate::reconcile::{ReconcileError, Result};

const DELIMITERS: [u8; 4] = *b",;\t|";
const SEARCHED_BYTES: u64 = 1 << 20;
const RECORDS_IN_A_BATCH: usize = 512;
/// A line that is added after the file's last. Where it comes back inside a cell, a quote was left open.
const ENDING: &str = "\n\u{1}end\u{1}";

struct Header {
    delimiter: u8,
    names: Vec<String>,
    /// Where the rows start, in bytes and in lines.
    rows_start: csv::Position,
    /// The reader stops at a carriage return, and counts the line only when it goes on.
    has_carriage_returns: bool,
}

impl Header {
    /// The line of the record that ends at this position among the rows.
    fn line_before(&self, end: &csv::Position) -> u64 {
        self.rows_start.line() + end.line() - 2 + u64::from(self.has_carriage_returns)
    }
}

pub(super) fn read(path: &Path, names: &Names, writer: &mut SpoolWriter<'_>) -> Result<Content> {
    let mut file = open_text(path)?;
    let mut start = Vec::new();
    file.by_ref().take(SEARCHED_BYTES).read_to_end(&mut start).map_err(unreadable(path))?;
    let header = find_header(&start, names)?;
    let rest = start[header.rows_start.byte() as usize..].chain(file).chain(ENDING.as_bytes());
    let mut rows = Rows { header: &header, writer, short_lines: 0, first_short_line: None, last_line: 0 };
    for_each_record(path, &header, reader(header.delimiter).from_reader(rest), |line, record| rows.add(line, record))?;
    let notes = rows.first_short_line.map(|line| {
        let lines = text::count(rows.short_lines, "line");
        format!("The target has {lines} with fewer cells than the header, first line {line}. The cells count as null.")
    });
    Ok(Content {
        kind: TargetKind::Delimited(header.delimiter),
        header: header.names,
        notes: notes.into_iter().collect(),
    })
}

fn reader(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).buffer_capacity(256 << 10);
    builder
}

/// The line and the delimiter that give the most names of columns.
fn find_header(start: &[u8], names: &Names) -> Result<Header> {
    let mut best: Option<((usize, usize), Header)> = None;
    for delimiter in DELIMITERS {
        let mut reader = reader(delimiter).from_reader(start);
        let mut record = ByteRecord::new();
        for _ in 0..LINES_SEARCHED {
            if !reader.read_byte_record(&mut record).unwrap_or(false) {
                break;
            }
            let cells = StringRecord::from_byte_record_lossy(record.clone());
            let score = names.score(cells.iter());
            if score > best.as_ref().map_or((0, 0), |(best, _)| *best) {
                let names = cells.iter().map(heading).collect();
                let rows_start = reader.position().clone();
                let has_carriage_returns = start[..rows_start.byte() as usize].ends_with(b"\r");
                best = Some((score, Header { delimiter, names, rows_start, has_carriage_returns }));
            }
        }
    }
    let (_, mut header) = best.ok_or(ReconcileError::Empty)?;
    let above_rows = &start[..header.rows_start.byte() as usize];
    if above_rows.contains(&0) || header.names.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
        return Err(ReconcileError::NotText(1));
    }
    if header.names.len() > MAX_COLUMNS {
        return Err(ReconcileError::TooManyColumns);
    }
    // A plain list of ids has no header.
    if matches!(&header.names[..], [only] if Uuid::try_parse(only).is_ok()) {
        header.names = vec![names.key.clone()];
        header.rows_start = csv::Position::new();
    }
    Ok(header)
}

/// Parses on a thread of its own, since that takes as long as all that is done with the records. Each is visited
/// with the line on which it ends.
fn for_each_record(
    path: &Path,
    header: &Header,
    mut reader: csv::Reader<impl Read + Send>,
    mut visit: impl FnMut(u64, &StringRecord) -> Result<()>,
) -> Result<()> {
    let mut fill = move |batch: &mut Vec<(u64, StringRecord)>| {
        for (count, (line, record)) in batch.iter_mut().enumerate() {
            let outcome = reader.read_record(record);
            *line = header.line_before(reader.position());
            match outcome.map_err(csv::Error::into_kind) {
                Ok(true) => {}
                Ok(false) => return Ok(count),
                Err(csv::ErrorKind::Io(source)) => return Err(unreadable(path)(source)),
                Err(_) => return Err(ReconcileError::NotText(*line)),
            }
        }
        Ok(batch.len())
    };
    let (send_full, full) = mpsc::sync_channel(4);
    let (send_used, used) = mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            loop {
                let mut batch = used.try_recv().unwrap_or_else(|_| vec![(0, StringRecord::new()); RECORDS_IN_A_BATCH]);
                let filled = fill(&mut batch);
                let is_last = !matches!(filled, Ok(RECORDS_IN_A_BATCH));
                if send_full.send(filled.map(|count| (batch, count))).is_err() || is_last {
                    break;
                }
            }
        });
        for filled in full {
            let (batch, count) = filled?;
            batch[..count].iter().try_for_each(|(line, record)| visit(*line, record))?;
            send_used.send(batch).ok();
        }
        Ok(())
    })
}

struct Rows<'a, 'c> {
    header: &'a Header,
    writer: &'a mut SpoolWriter<'c>,
    short_lines: u64,
    first_short_line: Option<u64>,
    last_line: u64,
}

impl Rows<'_, '_> {
    fn add(&mut self, last_line: u64, record: &StringRecord) -> Result<()> {
        let text = record.as_slice();
        let may_span_lines = last_line > self.last_line + 1;
        let line = last_line.saturating_sub(if may_span_lines { text.matches('\n').count() as u64 } else { 0 });
        self.last_line = last_line;
        if text.ends_with(ENDING) {
            // The file's end left that record unfinished, so its last line was not counted.
            return Err(ReconcileError::OpenQuote(line + u64::from(!self.header.has_carriage_returns)));
        }
        if text == ENDING.trim() || is_no_row(record) || record.iter().eq(&self.header.names) {
            return Ok(());
        }
        let columns = self.header.names.len();
        if record.len() > columns && record.iter().skip(columns).any(|cell| !cell.trim().is_empty()) {
            return Err(ReconcileError::TooManyCells { line, cells: record.len(), columns });
        }
        if record.len() < columns {
            self.short_lines += 1;
            self.first_short_line.get_or_insert(line);
        }
        let ends = (0..record.len().min(columns)).map(|cell| record.range(cell).map_or(0, |range| range.end as u32));
        self.writer.push_text(line, text, ends)
    }
}

/// A blank line, or what SQL Server's tools write under the header and after the rows.
fn is_no_row(record: &StringRecord) -> bool {
    let text = record.as_slice().trim();
    // "(39 rows affected)", in any language.
    let is_row_count = || {
        let inside = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or_default();
        inside.contains(|it: char| it.is_ascii_digit()) && inside.contains(' ') && record[0].trim() == text
    };
    text.bytes().all(|byte| matches!(byte, b'-' | b' ' | b'`' | 0x1a))
        || is_row_count()
        || text.starts_with("Completion time: ")
}
