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
use crate::background::on_two_threads;
use crate::reconcile::{Mismatch, MismatchReader, MismatchRow, Reconciliation, Selection, Summary};
use crate::session::Session;

pub use text::summary_text;

const ROWS_IN_A_CHUNK: usize = 8192;

/// Prints and flushes. Only the formats for reading start with the summary. Returns notices as an export does.
pub fn print_mismatches(
    session: &Session,
    selection: &Selection,
    summary: &Summary,
    format: OutputFormat,
    mut out: impl Write,
    progress: &ExportProgress,
) -> Result<Vec<String>> {
    let rows = Rows::new(session, selection, progress);
    let mut notices = Vec::new();
    match format {
        OutputFormat::Summary => out.write_all(summary_text(summary).as_bytes())?,
        OutputFormat::Text => text::write(rows, summary, &mut out)?,
        OutputFormat::Jsonl => rows.write_chunks(&mut out, json::write)?,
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
    let rows = Rows::new(session, selection, progress);
    write_whole(path, overwrite, progress, |out, folder| {
        let notices = match format {
            Format::Csv => {
                out.write_all(BYTE_ORDER_MARK.as_bytes())?;
                write_csv(rows, out)?.into_iter().collect()
            }
            Format::Jsonl => rows.write_chunks(out, json::write).map(|()| Vec::new())?,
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
    reconciliation: &'a Reconciliation,
    /// Into the reconciliation's mismatches.
    indices: &'a [u32],
    progress: &'a ExportProgress,
}

impl<'a> Rows<'a> {
    fn new(session: &'a Session, selection: &'a Selection, progress: &'a ExportProgress) -> Self {
        Self { session, reconciliation: &selection.reconciliation, indices: &selection.indices, progress }
    }

    fn mismatches(self) -> impl Iterator<Item = &'a Mismatch> {
        self.indices.iter().map(|index| &self.reconciliation.mismatches[*index as usize])
    }

    /// Has two threads put the rows into words, a chunk at a time, and writes what they return in order.
    fn write_chunks(
        self,
        out: &mut impl Write,
        words: impl Fn(Rows<'_>, &mut Vec<u8>) -> Result<()> + Sync,
    ) -> Result<()> {
        let Self { reconciliation, progress, .. } = self;
        for chunk in self.indices.chunks(2 * ROWS_IN_A_CHUNK) {
            let texts = on_two_threads(chunk.split_at(chunk.len() / 2).into(), |indices| {
                let session = &Session::open(&reconciliation.session)?;
                let mut text = Vec::new();
                session.reading(|| words(Rows { session, reconciliation, indices, progress }, &mut text)).map(|()| text)
            });
            texts.into_iter().try_for_each(|text| Ok::<_, ExportError>(out.write_all(&text?)?))?;
        }
        Ok(())
    }

    fn for_each(self, mut visit: impl FnMut(&MismatchRow<'_>) -> Result<()>) -> Result<()> {
        let mut reader = MismatchReader::new(self.session, self.reconciliation)?;
        self.mismatches().try_for_each(|mismatch| {
            visit(&reader.read(mismatch)?)?;
            self.progress.count_row()
        })
    }
}
