//! An Excel workbook: the sheet that has the table's columns.

use std::borrow::Cow;
use std::fs::File;
use std::io::BufReader;
use std::ops::ControlFlow;
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use itertools::Itertools;

use super::header::{LINES_SEARCHED, heading, simplified};
use super::spool::{RecordBuilder, SpoolWriter};
use super::{Content, MAX_COLUMNS, MAX_UNPACKED_BYTES, Names, TargetCell, TargetKind, unreadable};
use crate::reconcile::{Options, ReconcileError, Result};

const LAST_SHEET_ROW: u32 = 1_048_575;

type Workbook = Xlsx<BufReader<File>>;

struct Sheet {
    name: String,
    score: (usize, usize),
    header_row: u32,
    header: Vec<String>,
}

pub(super) fn read(path: &Path, names: &Names, options: &Options, writer: &mut SpoolWriter<'_>) -> Result<Content> {
    let mut file = BufReader::new(File::open(path).map_err(unreadable(path))?);
    check_size(&mut file)?;
    let mut workbook = Workbook::new(file).map_err(invalid)?;
    let is_candidate = |sheet: &&calamine::Sheet| {
        sheet.typ == SheetType::WorkSheet && (sheet.visible == SheetVisible::Visible || options.sheet.is_some())
    };
    let titles = workbook.sheets_metadata().iter().filter(is_candidate).map(|sheet| sheet.name.clone()).collect_vec();
    let sheets: Vec<Sheet> = titles.into_iter().map(|title| find_header(&mut workbook, title, names)).try_collect()?;
    let first = choose(&sheets, names, options.sheet.as_deref())?;
    let header = &sheets[first].header;
    // Rows that do not fit on one sheet go on in the next.
    for sheet in sheets[first..].iter().take_while(|sheet| sheet.header == *header) {
        if copy_rows(&mut workbook, sheet, writer)? < LAST_SHEET_ROW {
            break;
        }
    }
    Ok(Content { header: header.clone(), kind: TargetKind::Workbook, notes: Vec::new() })
}

fn invalid(error: impl ToString) -> ReconcileError {
    ReconcileError::Workbook(error.to_string())
}

fn check_size(file: &mut BufReader<File>) -> Result<()> {
    let mut archive = zip::ZipArchive::new(file).map_err(|_| invalid("it is in another format, or has a password"))?;
    let mut total: u64 = 0;
    for index in 0..archive.len() {
        total = total.saturating_add(archive.by_index_raw(index).map_err(invalid)?.size());
    }
    if total > MAX_UNPACKED_BYTES { Err(ReconcileError::WorkbookTooLarge) } else { Ok(()) }
}

fn choose(sheets: &[Sheet], names: &Names, wanted: Option<&str>) -> Result<usize> {
    if let Some(wanted) = wanted {
        return sheets.iter().position(|sheet| simplified(&sheet.name) == simplified(wanted)).ok_or_else(|| {
            let sheets = sheets.iter().map(|sheet| sheet.name.clone()).collect();
            ReconcileError::UnknownSheet { name: wanted.to_owned(), sheets }
        });
    }
    let filled = (0..sheets.len()).filter(|index| !sheets[*index].header.is_empty());
    let likeness = |index: &usize| {
        let Sheet { name, score: (known, _), .. } = &sheets[*index];
        (*known > 0 && names.table.contains(&simplified(name)), *known)
    };
    match filled.max_set_by_key(likeness).as_slice() {
        [] => Err(ReconcileError::Empty),
        [only] => Ok(*only),
        several => {
            Err(ReconcileError::SeveralSheets(several.iter().map(|index| sheets[*index].name.clone()).collect()))
        }
    }
}

fn find_header(workbook: &mut Workbook, name: String, names: &Names) -> Result<Sheet> {
    let mut sheet = Sheet { name: name.clone(), score: (0, 0), header_row: 0, header: Vec::new() };
    let mut searched = 0;
    for_each_row(workbook, &name, |row, cells| {
        let mut header = vec![String::new(); cells.last().map_or(0, |(column, _)| column + 1)];
        for (column, data) in cells {
            header[*column] = heading(&text_of(data));
        }
        let score = names.score(header.iter().map(String::as_str));
        if score > sheet.score {
            sheet = Sheet { name: name.clone(), score, header_row: row, header };
        }
        searched += 1;
        Ok(if searched < LINES_SEARCHED { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })?;
    Ok(sheet)
}

/// Returns the number of the last row.
fn copy_rows(workbook: &mut Workbook, sheet: &Sheet, writer: &mut SpoolWriter<'_>) -> Result<u32> {
    let mut record = RecordBuilder::default();
    let mut last = 0;
    for_each_row(workbook, &sheet.name, |row, cells| {
        last = row;
        record.clear();
        for (column, data) in cells.iter().filter(|(column, _)| *column < sheet.header.len()) {
            let text = text_of(data);
            let is_number = matches!(data, DataRef::Int(_) | DataRef::Float(_));
            record.skip_to(*column);
            record.push(if is_number { TargetCell::Number(&text) } else { TargetCell::Text(&text) });
        }
        if row > sheet.header_row && !record.is_blank() {
            writer.push(u64::from(row) + 1, &record)?;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(last)
}

/// Visits each row that has a value, with its cells in order of column.
fn for_each_row(
    workbook: &mut Workbook,
    sheet: &str,
    mut visit: impl FnMut(u32, &[(usize, DataRef<'_>)]) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(invalid)?;
    let mut cells = Vec::new();
    let mut row = 0;
    loop {
        let next = reader.next_cell().map_err(invalid)?;
        if next.as_ref().is_none_or(|cell| cell.get_position().0 != row) && !cells.is_empty() {
            cells.sort_by_key(|(column, _)| *column);
            if visit(row, &cells)?.is_break() {
                return Ok(());
            }
            cells.clear();
        }
        let Some(cell) = next else { return Ok(()) };
        let (own_row, column) = cell.get_position();
        row = own_row;
        match cell.get_value() {
            DataRef::Empty => {}
            _ if column as usize >= MAX_COLUMNS => return Err(ReconcileError::TooManyColumns),
            data => cells.push((column as usize, data.clone())),
        }
    }
}

fn text_of<'a>(data: &'a DataRef<'_>) -> Cow<'a, str> {
    match data {
        DataRef::Empty => "".into(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.into(),
        DataRef::Int(number) => number.to_string().into(),
        DataRef::Float(number) => number.to_string().into(),
        DataRef::Bool(value) => value.to_string().into(),
        DataRef::Error(error) => error.to_string().into(),
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}").into()
        }
    }
}
