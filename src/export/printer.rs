//! What the commands print on stdout.

use std::collections::HashSet;
use std::io::Write;

use itertools::Itertools;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::csv::Csv;
use super::grid::{self, Field, Grid, Lines};
use super::json::{JsonLines, one_safe_line};
use super::listing::Text;
use super::walk::walk;
use super::{ExportProgress, Result, Source, wording};
use crate::model::text;
use crate::session::Session;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum OutputFormat {
    /// For reading
    #[default]
    Text,
    /// Only the counts
    Summary,
    /// One JSON object a line
    Jsonl,
    /// Comma-separated, with a header
    Csv,
}

#[derive(Debug)]
pub struct Printer<W: Write> {
    listing: OutputFormat,
    out: W,
    colour: bool,
    pub(super) mixes_trackers: bool,
    csv_header: Option<Vec<String>>,
    cautions: HashSet<String>,
    guarded_cells: u64,
}

impl<W: Write> Printer<W> {
    /// `out` gets many small writes, so it should buffer them.
    pub fn new(listing: OutputFormat, out: W, colour: bool) -> Self {
        Self {
            listing,
            out,
            colour,
            mixes_trackers: false,
            csv_header: None,
            cautions: HashSet::new(),
            guarded_cells: 0,
        }
    }

    /// Takes the sentences on what was printed in another way than expected since the last call.
    pub fn notices(&mut self) -> Vec<String> {
        super::csv::guard_notice(std::mem::take(&mut self.guarded_cells)).into_iter().collect()
    }

    /// Prints and flushes. Over many calls, a CSV header and a caution each appear once.
    pub fn print(&mut self, session: &Session, source: &Source) -> Result<()> {
        self.write(session, source, &ExportProgress::default())?;
        self.flush()
    }

    pub(super) fn write(&mut self, session: &Session, source: &Source, progress: &ExportProgress) -> Result<u64> {
        let out = &mut self.out;
        match self.listing {
            OutputFormat::Jsonl => walk(
                session,
                source,
                progress,
                &mut JsonLines::new(out, &source.history.tracker.layout, self.mixes_trackers),
            ),
            OutputFormat::Csv => {
                let mut csv = Csv::new(out);
                csv.start(grid::header(source), &mut self.csv_header)?;
                let rows = walk(session, source, progress, &mut Lines::new(&mut csv))?;
                self.guarded_cells += csv.finish()?;
                Ok(rows)
            }
            OutputFormat::Text | OutputFormat::Summary => {
                let mut text = Text { out, colour: self.colour, rows: self.listing == OutputFormat::Text };
                let rows = walk(session, source, progress, &mut text)?;
                if let Some(caution) = wording::caution(source).filter(|it| self.cautions.insert(it.clone())) {
                    writeln!(self.out, "{}", text::visible(&caution))?;
                }
                Ok(rows)
            }
        }
    }

    fn flush(&mut self) -> Result<()> {
        Ok(self.out.flush()?)
    }

    /// Prints rows that are no changes, such as a list of tables. Each has a value for each name in `header`.
    pub fn print_records(&mut self, header: &[&str], rows: impl Iterator<Item = Vec<Value>>) -> Result<()> {
        let names = || header.iter().map(|name| (*name).to_owned());
        match self.listing {
            OutputFormat::Summary => writeln!(self.out, "{}", rows.count())?,
            OutputFormat::Jsonl => {
                for row in rows {
                    writeln!(self.out, "{}", one_safe_line(&names().zip(row).collect::<Value>()))?;
                }
            }
            OutputFormat::Csv => {
                let mut csv = Csv::new(&mut self.out);
                csv.start(names().collect(), &mut self.csv_header)?;
                for row in rows {
                    let field = |value: &Value| match value {
                        Value::Number(number) => Field::Number(number.to_string().into()),
                        other => Field::text(plain(other)),
                    };
                    csv.line(None, &row.iter().map(field).collect_vec())?;
                }
                self.guarded_cells += csv.finish()?;
            }
            OutputFormat::Text => {
                let shown = |row: Vec<Value>| row.iter().map(|value| text::visible(&plain(value)).into()).collect();
                self.aligned(&std::iter::once(names().collect()).chain(rows.map(shown)).collect_vec())?;
            }
        }
        self.flush()
    }

    /// Nothing is clipped, because people copy names from here.
    fn aligned(&mut self, lines: &[Vec<String>]) -> Result<()> {
        const WIDEST: usize = 48;
        let widths = (0..lines[0].len())
            .map(|column| lines.iter().filter_map(|line| line.get(column)).map(|cell| cell.width()).max())
            .map(|widest| widest.unwrap_or(0).min(WIDEST))
            .collect_vec();
        for line in lines {
            let padded =
                |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width.saturating_sub(cell.width()));
            writeln!(self.out, "{}", line.iter().zip(&widths).map(padded).join("  ").trim_end())?;
        }
        Ok(())
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(values) => values.iter().map(plain).join(", "),
        other => other.to_string(),
    }
}
