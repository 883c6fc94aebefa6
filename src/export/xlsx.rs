//! An Excel workbook: a summary sheet, then the lines, on as many sheets as they need.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use rust_xlsxwriter::{Color, ConditionalFormatFormula, Format, Workbook, Worksheet};

use super::grid::{self, CHANGE_HEADER, Field, Grid, Lines};
use super::walk::walk;
use super::{ExportProgress, Exported, Result, Source, wording};
use crate::model::{Kind, text};
use crate::session::{Session, library};

const SHEET_ROWS: u32 = 1_048_576;
/// In UTF-16 units.
const CELL_LENGTH: usize = 32_767;
const CUT_MARK: &str = "… [cut]";
/// Excel keeps no more than this, and `f64` gives any such number back digit for digit.
const EXACT_DIGITS: usize = 15;
/// Excel's limit for a number format.
const MAX_DECIMALS: usize = 30;
/// The most that a cell's tags take in a sheet's XML, and that escaping makes of one byte of its text.
const MAX_CELL_OVERHEAD: u64 = 100;
const MAX_ESCAPED_BYTE: u64 = 7;
/// Packing takes most of the time at the usual level of 6.
const COMPRESSION_LEVEL: u8 = 2;
const SUMMARY: &str = "Summary";
const SUMMARY_HEADER: [&str; 11] = [
    "table",
    "fetch",
    "fetched_at",
    "created",
    "updated",
    "deleted",
    "unchanged",
    "returned",
    "missed",
    "rows",
    "note",
];

/// Lines wait in unnamed files in `folder` until the workbook is packed.
pub fn write(
    session: &Session,
    sources: &[Source],
    remarks: &[String],
    out: impl Write + Send,
    folder: &Path,
    progress: &ExportProgress,
) -> Result<Exported> {
    let mut book = Book::new(folder, SHEET_ROWS)?;
    let (snapshots, changes): (Vec<_>, Vec<_>) = sources.iter().partition(|source| source.part.is_snapshot());
    let mut rows = 0;
    for (index, source) in changes.into_iter().chain(snapshots).enumerate() {
        if source.part.is_snapshot() {
            book.start(&source.history.tracker.name, grid::header(source))?;
        } else if index == 0 {
            book.start("Changes", grid::header(source))?;
        }
        rows += walk(session, source, progress, &mut Lines::new(&mut book))?;
    }
    let notices = book.notices();
    book.summarise(session, sources, &[remarks, &notices].concat())?;
    book.save(out, progress)?;
    Ok(Exported { rows, notices })
}

/// A table that is no changes, with the lines of its summary.
pub struct Sheet<'a> {
    pub title: &'a str,
    pub header: Vec<String>,
    pub summary: Vec<Vec<Field<'a>>>,
}

/// `fill` writes the table's lines. Returns the notices.
pub fn write_one_table(
    sheet: Sheet<'_>,
    out: impl Write + Send,
    folder: &Path,
    progress: &ExportProgress,
    fill: impl FnOnce(&mut dyn Grid) -> Result<()>,
) -> Result<Vec<String>> {
    let mut book = Book::new(folder, SHEET_ROWS)?;
    book.start(sheet.title, sheet.header)?;
    fill(&mut book)?;
    let notices = book.notices();
    book.workbook.worksheet_from_index(0)?.set_column_width(0, 30)?;
    let notes = notices.iter().map(|notice| vec![Field::text(notice)]);
    for (row, fields) in (0..).zip(sheet.summary.into_iter().chain(notes)) {
        book.write_fields(0, row, None, &fields)?;
    }
    book.save(out, progress)?;
    Ok(notices)
}

struct Book {
    workbook: Workbook,
    sheet_rows: u32,
    /// Of the sheets so far. The last is being filled.
    names: Vec<String>,
    title: String,
    header: Vec<String>,
    next_row: u32,
    /// Set for a sheet of changes. Rules on this column colour its lines, so that a blank cell need not be written.
    kind_column: Option<u16>,
    styles: HashMap<Option<Kind>, Style, foldhash::fast::RandomState>,
    /// No fewer than the bytes of XML so far.
    size_bound: u64,
    further_sheets: u64,
    cut_cells: u64,
    long_numbers: u64,
}

struct Style {
    text: Format,
    /// By the number of decimals. Excel's general format rounds to 11 characters, as in 1.2E+11.
    numbers: Vec<Format>,
}

impl Style {
    fn new(fill: Option<u32>) -> Self {
        let plain = fill.map_or(Format::new(), |rgb| Format::new().set_background_color(Color::RGB(rgb)));
        let fixed = |decimals| plain.clone().set_num_format(format!("{:.decimals$}", 0.0));
        let numbers = (0..=MAX_DECIMALS).map(fixed).chain([plain.clone()]).collect();
        // The text format keeps a value from turning into a formula when someone edits its cell.
        Self { text: plain.set_num_format("@"), numbers }
    }

    fn for_number(&self, number: f64) -> &Format {
        let decimals = match number.fract() == 0.0 {
            true => 0,
            false => number.to_string().split_once('.').map_or(0, |(_, fraction)| fraction.len()),
        };
        &self.numbers[decimals.min(MAX_DECIMALS + 1)]
    }
}

fn fill_of(kind: Kind) -> u32 {
    match kind {
        Kind::Created => 0xE2F3E4,
        Kind::Updated => 0xFFF4CE,
        Kind::Deleted => 0xFBE0DF,
        Kind::Unchanged => 0xF3E0F5,
        Kind::Returned => 0xDDF1F6,
    }
}

impl Book {
    fn new(folder: &Path, sheet_rows: u32) -> Result<Self> {
        let mut workbook = Workbook::new();
        workbook.set_tempdir(folder)?;
        workbook.set_zip_compression_level(COMPRESSION_LEVEL);
        workbook.add_worksheet_with_constant_memory()?.set_name(SUMMARY)?;
        Ok(Self {
            workbook,
            sheet_rows,
            names: vec![SUMMARY.to_owned()],
            title: String::new(),
            header: Vec::new(),
            next_row: 0,
            kind_column: None,
            styles: HashMap::default(),
            size_bound: 0,
            further_sheets: 0,
            cut_cells: 0,
            long_numbers: 0,
        })
    }

    fn start(&mut self, title: &str, header: Vec<String>) -> Result<()> {
        // A sheet's name has at most 31 characters, and some of them go to its number.
        self.title = title.chars().take(25).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        self.kind_column =
            (0..).zip(&header).find(|(_, name)| *name == "kind" && header == CHANGE_HEADER).map(|(at, _)| at);
        self.header = header;
        self.add_sheet()
    }

    fn add_sheet(&mut self) -> Result<()> {
        let mut name = self.title.clone();
        let mut number = 1;
        // Excel keeps "History" for itself.
        while self.names.iter().map(String::as_str).chain(["History"]).any(|taken| taken.eq_ignore_ascii_case(&name)) {
            number += 1;
            name = format!("{} {number}", self.title);
        }
        let sheet = self.workbook.add_worksheet_with_constant_memory()?.set_name(&name)?.set_freeze_panes(1, 0)?;
        write_header(sheet, 0, &self.header)?;
        // Excel extends a filter only as far as its range says, and the number of lines is not known yet.
        let last_column = u16::try_from(self.header.len() - 1).unwrap_or(u16::MAX);
        sheet.autofilter(0, 0, self.sheet_rows - 1, last_column)?;
        sheet.set_column_range_format(0, last_column, &Style::new(None).text)?;
        if let Some(column) = self.kind_column {
            for kind in Kind::ALL {
                let rule = format!("=${}2=\"{}\"", rust_xlsxwriter::column_number_to_name(column), kind.word());
                let fill = Format::new().set_background_color(Color::RGB(fill_of(kind)));
                let rule = ConditionalFormatFormula::new().set_rule(rule.as_str()).set_format(fill);
                sheet.add_conditional_format(1, 0, self.sheet_rows - 1, last_column, &rule)?;
            }
        }
        self.names.push(name);
        self.next_row = 1;
        Ok(())
    }

    fn write_fields(&mut self, sheet: usize, row: u32, kind: Option<Kind>, fields: &[Field<'_>]) -> Result<()> {
        let is_summary = sheet == 0;
        let sheet = self.workbook.worksheet_from_index(sheet)?;
        for (column, field) in (0..).zip(fields) {
            let fill = kind.filter(|_| is_summary || self.kind_column.is_none_or(|at| at == column));
            let style = self.styles.entry(fill).or_insert_with(|| Style::new(fill.map(fill_of)));
            let (Field::Text(content) | Field::Number(content)) = field;
            self.size_bound += MAX_CELL_OVERHEAD + MAX_ESCAPED_BYTE * content.len() as u64;
            let text = match field {
                Field::Text(text) => text,
                Field::Number(digits) => {
                    if let Some(number) = exactly(digits) {
                        sheet.write_number_with_format(row, column, number, style.for_number(number))?;
                        continue;
                    }
                    self.long_numbers += 1;
                    digits
                }
            };
            let cut = cut_to_fit(text);
            self.cut_cells += u64::from(cut.is_some());
            let text = cut.unwrap_or_else(|| text.to_string());
            // Looking a format up costs more than writing a cell, so plain text takes its column's.
            if fill.is_some() || is_summary {
                sheet.write_string_with_format(row, column, text, &style.text)?;
            } else if !text.is_empty() {
                sheet.write_string(row, column, text)?;
            }
        }
        Ok(())
    }

    fn save(mut self, out: impl Write + Send, progress: &ExportProgress) -> Result<()> {
        // A sheet past 4 GB needs ZIP64, which some programs other than Excel cannot open.
        self.workbook.use_zip_large_file(self.size_bound > u64::from(u32::MAX));
        let saved = self.workbook.save_to_writer(Interruptible { out, progress, interrupted: false });
        progress.check()?;
        Ok(saved?)
    }

    fn notices(&self) -> Vec<String> {
        let notices = [
            (self.further_sheets, "further sheet", "Excel allows 1,048,576 lines on a sheet, so they go on in", "."),
            (
                self.cut_cells,
                "cell",
                "Excel allows 32,767 characters in a cell, so the text is cut in",
                ". A .jsonl export has it in full.",
            ),
            (self.long_numbers, "number", "Excel keeps 15 digits, so text is used for", " with more."),
        ];
        let needed = notices.into_iter().filter(|(count, ..)| *count > 0);
        needed.map(|(count, noun, start, end)| format!("{start} {}{end}", text::count(count, noun))).collect()
    }

    fn summarise(&mut self, session: &Session, sources: &[Source], notices: &[String]) -> Result<()> {
        let mut facts = vec![
            ("Session", library::name_of(session.path())),
            ("Environment", session.environment().origin().to_owned()),
        ];
        facts.extend(sources.iter().map(|source| ("Exported", wording::scope(source))));
        let cautions = sources.iter().filter_map(wording::caution).chain(notices.iter().cloned());
        facts.extend(cautions.map(|caution| ("Note", caution)));
        let mut row = 0;
        for (label, fact) in facts {
            self.write_fields(0, row, None, &[Field::text(label), Field::text(fact)])?;
            row += 1;
        }
        for kind in Kind::ALL {
            row += 1;
            self.write_fields(0, row, Some(kind), &[Field::text(kind.word())])?;
            self.workbook.worksheet_from_index(0)?.write_string(row, 1, kind.meaning())?;
        }
        row += 2;
        write_header(self.workbook.worksheet_from_index(0)?, row, &SUMMARY_HEADER)?;
        for source in sources {
            for fetch in source.fetches()? {
                let number = |number: u64| Field::Number(number.to_string().into());
                let time = Field::text(format!("{:.0}", fetch.fetched_at));
                let mut fields = vec![Field::text(&source.history.tracker.name), number(fetch.number.into()), time];
                fields.extend(Kind::ALL.map(|kind| number(fetch.counts[kind])));
                fields.push(number(fetch.missed));
                fields.push(if fetch.whole { number(fetch.rows) } else { Field::text("") });
                fields.push(Field::text(fetch.note.as_deref().unwrap_or_default()));
                row += 1;
                self.write_fields(0, row, None, &fields)?;
            }
        }
        Ok(())
    }
}

impl Grid for Book {
    fn line(&mut self, kind: Option<Kind>, fields: &[Field<'_>]) -> Result<()> {
        if self.next_row == self.sheet_rows {
            self.further_sheets += 1;
            self.add_sheet()?;
        }
        self.next_row += 1;
        self.write_fields(self.names.len() - 1, self.next_row - 1, kind, fields)
    }
}

fn write_header(sheet: &mut Worksheet, row: u32, header: &[impl AsRef<str>]) -> Result<()> {
    let format = Format::new().set_bold().set_font_color(Color::White).set_background_color(Color::RGB(0x24364B));
    for (column, name) in (0..).zip(header.iter().map(AsRef::as_ref)) {
        let width = match name {
            "fetch" | "kind" | "repeats" | "missed" | "rows" => 11,
            _ if Kind::ALL.iter().any(|kind| kind.word() == name) => 11,
            "reason" | "values" | "ignored_changes" | "note" => 50,
            _ if name.ends_with("id") => 38,
            _ => 24,
        };
        sheet.set_column_width(column, width)?.write_string_with_format(row, column, name, &format)?;
    }
    Ok(())
}

fn exactly(digits: &str) -> Option<f64> {
    let mantissa = digits.split(['e', 'E']).next()?;
    let significant = mantissa.trim_matches(['-', '+', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    let number: f64 = digits.parse().ok()?;
    (significant == 0 || (significant <= EXACT_DIGITS && number.is_normal())).then_some(number)
}

/// `None` where the text fits in a cell as it is.
fn cut_to_fit(text: &str) -> Option<String> {
    if text.len() <= CELL_LENGTH || text.encode_utf16().nth(CELL_LENGTH).is_none() {
        return None;
    }
    let mut length = CUT_MARK.len();
    let fits = |character: &char| {
        length += character.len_utf16();
        length <= CELL_LENGTH
    };
    Some(text.chars().take_while(fits).chain(CUT_MARK.chars()).collect())
}

/// Lets a cancel end the packing, which takes seconds for a large workbook.
struct Interruptible<'m, W> {
    out: W,
    progress: &'m ExportProgress,
    interrupted: bool,
}

impl<W: Write> Write for Interruptible<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Only once: the zip writer finishes its file when dropped, and complains on stderr if it cannot.
        if !self.interrupted
            && let Err(cancelled) = self.progress.check()
        {
            self.interrupted = true;
            return Err(io::Error::other(cancelled.to_string()));
        }
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_that_excel_keeps_whole_are_numbers() {
        for digits in ["-12.5", "0.0000", "2500.0000000000", "999999999999999", "1.5E+3", "0.000000000000000001"] {
            assert_eq!(exactly(digits), digits.parse().ok(), "{digits}");
        }
        for digits in ["9007199254740993", "1234567890.123456", "1e-400"] {
            assert_eq!(exactly(digits), None, "{digits}");
        }
    }

    #[test]
    fn what_passes_a_limit_goes_on_elsewhere_or_is_reported() {
        let folder = tempfile::tempdir().unwrap();
        let mut book = Book::new(folder.path(), 3).unwrap();
        book.start("history", vec!["text".to_owned()]).unwrap();
        for text in ["a", "b", "c", &"x".repeat(CELL_LENGTH), &"😀".repeat(CELL_LENGTH / 2 + 1)] {
            book.line(None, &[Field::text(text)]).unwrap();
        }
        assert_eq!(book.names, ["Summary", "history 2", "history 3", "history 4"]);
        let notices = book.notices();
        assert!(notices[0].contains("2 further sheets") && notices[1].contains("1 cell."), "{notices:?}");
        book.workbook.save_to_writer(io::sink()).unwrap();
    }

    fn packed(book: Book) -> Vec<u8> {
        let mut bytes = Vec::new();
        book.save(&mut bytes, &ExportProgress::default()).unwrap();
        bytes
    }

    #[test]
    fn each_number_shows_its_own_decimals() {
        let folder = tempfile::tempdir().unwrap();
        let mut book = Book::new(folder.path(), 3).unwrap();
        book.start("a", vec!["a".to_owned()]).unwrap();
        book.line(None, &["812400000.7310", "1.5E-6"].map(|digits| Field::Number(digits.into()))).unwrap();
        let mut archive = zip::ZipArchive::new(io::Cursor::new(packed(book))).unwrap();
        let styles = io::read_to_string(archive.by_name("xl/styles.xml").unwrap()).unwrap();
        assert!(styles.contains(r#""0.000""#) && styles.contains(r#""0.0000000""#), "{styles}");
    }

    #[test]
    fn zip64_is_used_only_where_a_sheet_may_need_it() {
        let folder = tempfile::tempdir().unwrap();
        for (size_bound, version_needed) in [(0, 20), (5 << 30, 45)] {
            let book = Book { size_bound, ..Book::new(folder.path(), 3).unwrap() };
            assert_eq!(packed(book)[4], version_needed);
        }
    }

    #[test]
    fn a_cancel_ends_the_packing() {
        let folder = tempfile::tempdir().unwrap();
        let progress = ExportProgress::default();
        let mut book = Book::new(folder.path(), 3).unwrap();
        progress.cancel.cancel();
        let out = Interruptible { out: io::sink(), progress: &progress, interrupted: false };
        assert!(book.workbook.save_to_writer(out).is_err());
    }
}
