//! Why a target could not be reconciled.

use std::io;
use std::path::PathBuf;

use super::{MAX_COLUMNS, MAX_ROWS, MAX_UNPACKED_BYTES};
use crate::model::names::NameError;
use crate::model::text::{clip, grouped};
use crate::problem::{Hinted, Problem, Remedy};
use crate::session::SessionError;

#[derive(Debug, thiserror::Error)]
pub enum ReconcileError {
    #[error("Cannot read {path}: {source}.")]
    Io { path: PathBuf, source: io::Error },
    #[error("Cannot keep the target's rows in the temporary folder: {0}.")]
    Spool(io::Error),
    #[error("Line {0} of the target is binary, or is text in neither UTF-8 nor UTF-16 with a byte order mark.")]
    NotText(u64),
    #[error("The target has no header and no rows.")]
    Empty,
    #[error("Line {line} of the target has {cells} cells, and its header has {columns}.")]
    TooManyCells { line: u64, cells: usize, columns: usize },
    #[error("A quote on line {0} of the target is never closed.")]
    OpenQuote(u64),
    #[error("Line {0} of the target is not one JSON object.")]
    NotJson(u64),
    #[error("The target cannot be read as an .xlsx workbook: {0}.")]
    Workbook(String),
    #[error("The workbook has no sheet named \"{name}\".")]
    UnknownSheet { name: String, sheets: Vec<String> },
    #[error("Several sheets of the workbook have the table's columns.")]
    SeveralSheets(Vec<String>),
    #[error("The target is an export of changes, not of rows.")]
    Changes,
    #[error("The target session does not track {0}.")]
    TableNotInTarget(String),
    #[error("The target has more than {} rows.", grouped(MAX_ROWS as u64))]
    TooManyRows,
    #[error("The target has more than {} columns.", grouped(MAX_COLUMNS as u64))]
    TooManyColumns,
    #[error("Line {0} of the target is longer than 256 MB.")]
    RowTooLong(u64),
    #[error("The workbook is larger than {} GB when unpacked.", MAX_UNPACKED_BYTES >> 30)]
    WorkbookTooLarge,
    #[error("The target has no column for {key}, the table's primary key.")]
    NoKey { key: String, suggestion: Option<String>, header: String },
    #[error("The key column {0} is not in the target.")]
    KeyNotInTarget(String),
    #[error("The target has no column named \"{}\".", clip(.name, 80))]
    NotInTarget { name: String, header: String },
    #[error("\"{}\" is not a pair of columns.", clip(.0, 80))]
    NotAPair(String),
    #[error("The column {0} is mapped twice.")]
    MappedTwice(String),
    #[error("\"{value}\", on line {line} in the target's column {column}, could be read as more than one date.")]
    AmbiguousDate { column: String, value: String, line: u32 },
    #[error("\"{value}\", on line {line} in the target's column {column}, could have decimals or thousands.")]
    AmbiguousNumber { column: String, value: String, line: u32 },
    #[error("There is no time zone named \"{}\".", clip(.0, 80))]
    UnknownZone(String),
    #[error("{}", .0.cause)]
    Filter(Problem),
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Session(#[from] SessionError),
}

impl Hinted for ReconcileError {
    fn hint(&self) -> String {
        let fixed = match self {
            Self::Io { .. } => "Check the path, and close the file in any program that locks it.",
            Self::Spool(_) => "It needs about as much free space as the target takes. TMP, or TMPDIR, chooses another.",
            Self::NotText(_) => "Save it again as CSV UTF-8, or as an .xlsx workbook.",
            Self::Empty => "Export it again, with the column names above the rows.",
            Self::TooManyCells { .. } | Self::OpenQuote(_) => {
                "A value probably holds the separator or a quote. Export it again with quotes around text, or as .xlsx."
            }
            Self::NotJson(_) => "Save it as JSON Lines, with one row's object on each line.",
            Self::Workbook(_) => "Save it again from Excel as .xlsx without a password, or as CSV UTF-8.",
            Self::UnknownSheet { sheets, .. } | Self::SeveralSheets(sheets) => {
                return format!("Name one with --sheet: {}.", sheets.join(", "));
            }
            Self::Changes => "Export it again with --snapshot, or give the other session as the target.",
            Self::TableNotInTarget(_) => "Take a baseline of the table in that session first.",
            Self::TooManyRows | Self::TooManyColumns | Self::RowTooLong(_) => {
                "Check that it is the right file, and export only what is to be compared."
            }
            Self::WorkbookTooLarge => "Save the sheet as CSV UTF-8.",
            Self::NoKey { key, suggestion, header } => {
                let example = suggestion.as_ref().map(|key| format!(", such as --key {key}")).unwrap_or_default();
                return format!(
                    "Name a business key with --key{example}, or the id's column with --map THEIRS={key}. The \
                     target's columns are: {header}."
                );
            }
            Self::KeyNotInTarget(key) => return format!("Say which column holds it, with --map THEIRS={key}."),
            Self::NotInTarget { header, .. } => {
                return format!("In --map, theirs comes first. Its columns are: {header}.");
            }
            Self::NotAPair(_) | Self::MappedTwice(_) => "Write --map theirs=ours,theirs=ours, with each column once.",
            Self::AmbiguousDate { .. } => "Add --dates day-first, month-first or year-first.",
            Self::AmbiguousNumber { .. } => "Add --decimal point or --decimal comma, for the mark before the decimals.",
            Self::UnknownZone(_) => "Give a name such as Europe/Berlin, an offset such as +01:00, or local.",
            Self::Filter(problem) => &problem.hint,
            Self::Name(NameError::Unknown { nearest, .. }) if nearest.is_empty() => {
                "Only the columns that the session fetches can be compared."
            }
            Self::Name(error) => return error.hint(),
            Self::Session(error) => return error.hint(),
        };
        fixed.to_owned()
    }

    fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::UnknownSheet { .. }
            | Self::SeveralSheets(_)
            | Self::NoKey { .. }
            | Self::KeyNotInTarget(_)
            | Self::NotInTarget { .. }
            | Self::NotAPair(_)
            | Self::MappedTwice(_)
            | Self::AmbiguousDate { .. }
            | Self::AmbiguousNumber { .. }
            | Self::UnknownZone(_)
            | Self::Filter(_)
            | Self::Name(_) => Some(Remedy::FixUsage),
            Self::Session(error) => error.remedy(),
            _ => None,
        }
    }
}
