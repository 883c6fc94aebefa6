//! Writing an export to a file, whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::csv::BYTE_ORDER_MARK;
use super::write_behind::write_behind;
use super::{ExportError, ExportProgress, OutputFormat, Printer, Result, Source, report, wording, xlsx};
use crate::atomic_file::Draft;
use crate::query::Evidence;
use crate::session::{Session, SessionError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Xlsx,
    Jsonl,
    Html,
}

impl Format {
    pub const ALL: [Self; 4] = [Self::Csv, Self::Xlsx, Self::Jsonl, Self::Html];

    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Xlsx => "xlsx",
            Self::Jsonl => "jsonl",
            Self::Html => "html",
        }
    }

    pub fn from_path(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("ndjson") => Some(Self::Jsonl),
            Some("htm") => Some(Self::Html),
            _ => Self::ALL.into_iter().find(|format| extension == format.extension()),
        }
        .ok_or_else(|| ExportError::UnknownFormat(path.to_owned()))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub overwrite: bool,
    /// Stand-ins in place of the customer's data. Only the report has this.
    pub without_data: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exported {
    /// The changes and snapshot rows in the file.
    pub rows: u64,
    /// Whole sentences on what the file lacks, or holds in another way than expected.
    pub notices: Vec<String>,
}

/// The format follows from the extension. The file is readable by its owner only.
pub fn to_file(
    session: &Session,
    sources: &[Source],
    path: &Path,
    options: Options,
    progress: &ExportProgress,
) -> Result<Exported> {
    write_sources(session, sources, &[], path, options, progress)
}

/// The row's changes. A workbook and a report also have the sentences.
pub fn evidence_to_file(
    session: &Session,
    evidence: &Evidence,
    path: &Path,
    overwrite: bool,
    progress: &ExportProgress,
) -> Result<Exported> {
    let options = Options { overwrite, without_data: false };
    write_sources(session, &Source::all_of(&evidence.timeline), &evidence.sentences, path, options, progress)
}

fn write_sources(
    session: &Session,
    sources: &[Source],
    remarks: &[String],
    path: &Path,
    options: Options,
    progress: &ExportProgress,
) -> Result<Exported> {
    let format = Format::from_path(path)?;
    if options.without_data && format != Format::Html {
        return Err(ExportError::DataCannotBeLeftOut);
    }
    if format == Format::Csv && sources.len() > 1 && sources.iter().any(|source| source.part.is_snapshot()) {
        return Err(ExportError::MixedColumns);
    }
    write_whole(path, options.overwrite, progress, |out, folder| match format {
        Format::Csv => {
            out.write_all(BYTE_ORDER_MARK.as_bytes())?;
            write_listing(session, sources, OutputFormat::Csv, out, progress)
        }
        Format::Jsonl => write_listing(session, sources, OutputFormat::Jsonl, out, progress),
        Format::Xlsx => xlsx::write(session, sources, remarks, out, folder, progress),
        Format::Html => report::write(session, sources, remarks, out, options.without_data, progress),
    })
}

/// Gives `fill` a draft and its folder, and puts the draft in place if all went well.
pub(super) fn write_whole(
    path: &Path,
    overwrite: bool,
    progress: &ExportProgress,
    fill: impl FnOnce(&mut BufWriter<File>, &Path) -> Result<Exported>,
) -> Result<Exported> {
    check_target(path, overwrite)?;
    let write_and_place = || {
        let draft = Draft::beside(path)?;
        let mut out = BufWriter::new(draft.open()?);
        let exported = draft.syncing_during(|| fill(&mut out, draft.folder()))??;
        out.into_inner().map_err(io::IntoInnerError::into_error)?;
        progress.check()?;
        // Writing can take long enough for something else to have taken the name.
        check_target(path, overwrite)?;
        draft.place(overwrite)?;
        Ok(exported)
    };
    write_and_place().map_err(|error| match error {
        ExportError::Output(source) => ExportError::File { path: path.to_owned(), source },
        other => other,
    })
}

fn write_listing(
    session: &Session,
    sources: &[Source],
    listing: OutputFormat,
    out: &mut BufWriter<File>,
    progress: &ExportProgress,
) -> Result<Exported> {
    write_behind(out, |out| {
        let mut printer = Printer::new(listing, out, false);
        printer.mixes_trackers = sources.len() > 1;
        let rows = sources.iter().map(|source| printer.write(session, source, progress)).sum::<Result<u64>>()?;
        Ok(Exported { rows, notices: sources.iter().filter_map(wording::caution).chain(printer.notices()).collect() })
    })
}

fn check_target(path: &Path, overwrite: bool) -> Result<()> {
    let Ok(existing) = fs::metadata(path) else { return Ok(()) };
    if !existing.is_file() {
        return Err(ExportError::NotAFile(path.to_owned()));
    }
    // SQLite must do the looking: closing any other handle on an open session would release SQLite's locks.
    match Session::open(path) {
        Ok(_) | Err(SessionError::NewerFormat(_) | SessionError::Damaged(_) | SessionError::Busy) => {
            Err(ExportError::IsSession(path.to_owned()))
        }
        Err(_) if overwrite => Ok(()),
        Err(_) => Err(ExportError::Exists(path.to_owned())),
    }
}
