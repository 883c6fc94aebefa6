//! A reconciliation's mismatches for people and programs.

mod json;
mod lines;
mod report;
mod text;

use std::io::Write;
use std::path::Path;

use jiff::tz::TimeZone;

use super::csv::{BYTE_ORDER_MARK, Csv, guard_notice};
use super::file::write_whole;
use super::{ExportError, ExportProgress, Exported, Format, OutputFormat, Result, xlsx};
use crate::reconcile::{MismatchReader, MismatchRow, Selection, Summary};
use crate::session::Session;

pub use text::summary_text;

/// Prints and flushes. Only the formats for reading start with the summary. Returns notices as an export does.
pub fn print_mismatches(
    session: &Session,
    selection: &Selection,
    summary: &Summary,
    format: OutputFormat,
    mut out: impl Write,
    progress: &ExportProgress,
) -> Result<Vec<String>> {
    let rows = Rows { session, selection, progress };
    let mut notices = Vec::new();
    match format {
        OutputFormat::Summary => out.write_all(summary_text(summary).as_bytes())?,
        OutputFormat::Text => text::write(rows, summary, &mut out)?,
        OutputFormat::Jsonl => json::write(rows, &mut out)?,
        OutputFormat::Csv => notices.extend(write_csv(rows, &mut out)?),
    }
    out.flush()?;
    Ok(notices)
}

/// The format follows from the extension, as in [`super::to_file`].
pub fn mismatches_to_file(
    selection: &Selection,
    path: &Path,
    overwrite: bool,
    progress: &ExportProgress,
) -> Result<Exported> {
    let format = Format::from_path(path)?;
    let target = &selection.reconciliation.target;
    if target.is_file() && path.canonicalize().is_ok_and(|path| target.path.canonicalize().is_ok_and(|it| it == path)) {
        return Err(ExportError::IsTarget(path.to_owned()));
    }
    let session = &Session::open(&selection.reconciliation.session)?;
    let summary = Summary::new(session, selection, &TimeZone::UTC)?;
    let rows = Rows { session, selection, progress };
    write_whole(path, overwrite, progress, |out, folder| {
        let notices = match format {
            Format::Csv => {
                out.write_all(BYTE_ORDER_MARK.as_bytes())?;
                write_csv(rows, out)?.into_iter().collect()
            }
            Format::Jsonl => json::write(rows, out).map(|()| Vec::new())?,
            Format::Html => report::write(rows, &summary, out).map(|()| Vec::new())?,
            Format::Xlsx => {
                let sheet =
                    xlsx::Sheet { title: "Mismatches", header: lines::header(), summary: lines::of_summary(&summary) };
                xlsx::write_one_table(sheet, out, folder, progress, |grid| lines::write(rows, grid))?
            }
        };
        Ok(Exported { rows: summary.total, notices })
    })
}

fn write_csv(rows: Rows<'_>, out: impl Write) -> Result<Option<String>> {
    let mut csv = Csv::new(out);
    csv.start(lines::header(), &mut None)?;
    lines::write(rows, &mut csv)?;
    csv.finish().map(guard_notice)
}

#[derive(Clone, Copy)]
struct Rows<'a> {
    session: &'a Session,
    selection: &'a Selection,
    progress: &'a ExportProgress,
}

impl Rows<'_> {
    fn for_each(self, mut visit: impl FnMut(&MismatchRow<'_>) -> Result<()>) -> Result<()> {
        let mut reader = MismatchReader::new(self.session, &self.selection.reconciliation)?;
        self.selection.mismatches().try_for_each(|mismatch| {
            visit(&reader.read(mismatch)?)?;
            self.progress.count_row()
        })
    }
}
