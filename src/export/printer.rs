//! What the commands print on stdout.

use std::collections::HashSet;
use std::io::Write;

use itertools::Itertools;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::csv::Csv;
use super::grid::{self, CHANGE_HEADER, Field, Grid, Lines};
use super::json::{JsonLines, one_safe_line};
use super::listing::Text;
use super::walk::{Sink, walk, walk_timeline};
use super::{ExportProgress, Result, Source, counts, wording};
use crate::model::text;
use crate::query::{Counted, GroupValue, Timeline};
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
            OutputFormat::Jsonl => walk(session, source, progress, &mut JsonLines::new(out, self.mixes_trackers)),
            OutputFormat::Csv => {
                let mut csv = Csv::new(out);
                csv.start(grid::header(source), &mut self.csv_header)?;
                let rows = walk(session, source, progress, &mut Lines::new(&mut csv))?;
                self.guarded_cells += csv.finish()?;
                Ok(rows)
            }
            OutputFormat::Text | OutputFormat::Summary => {
                let rows = self.listing == OutputFormat::Text;
                let rows =
                    walk(session, source, progress, &mut Text { out, colour: self.colour, rows, timeline_zone: None })?;
                self.caution(wording::caution(source))?;
                Ok(rows)
            }
        }
    }

    /// Like [`Printer::print`] for each. As text, the tables in which a fetch found nothing share one line.
    pub fn print_all(&mut self, session: &Session, sources: &[Source]) -> Result<()> {
        let (mut quiet, mut others): (Vec<_>, Vec<_>) =
            sources.iter().partition(|source| source.quiet_fetch().is_some());
        if quiet.len() < 2 || !self.is_for_reading() {
            quiet.clear();
            others = sources.iter().collect();
        }
        for source in others {
            self.write(session, source, &ExportProgress::default())?;
        }
        if let Some(line) = wording::quiet_tables(&quiet) {
            writeln!(self.out, "{}", text::visible(&line))?;
        }
        quiet.into_iter().try_for_each(|source| self.caution(wording::caution(source)))?;
        self.flush()
    }

    /// Prints a timeline's changes in its order, and flushes. As text, each table's counts follow.
    pub fn print_timeline(&mut self, session: &Session, timeline: &Timeline) -> Result<()> {
        let out = &mut self.out;
        let tables = timeline.query().tables();
        let walk = |sink: &mut dyn Sink| walk_timeline(session, timeline, &ExportProgress::default(), sink);
        match self.listing {
            OutputFormat::Jsonl => walk(&mut JsonLines::new(out, false))?,
            OutputFormat::Csv => {
                let mut csv = Csv::new(out);
                csv.start(CHANGE_HEADER.map(str::to_owned).into(), &mut self.csv_header)?;
                walk(&mut Lines::new(&mut csv))?;
                self.guarded_cells += csv.finish()?;
            }
            OutputFormat::Text => {
                walk(&mut Text { out, colour: self.colour, rows: true, timeline_zone: Some(tables.zone().clone()) })?;
            }
            OutputFormat::Summary => {}
        }
        if self.is_for_reading() {
            for (history, counts) in
                timeline.counts_by_tracker().iter().filter_map(|(id, it)| Some((tables.get(*id)?, it)))
            {
                writeln!(self.out, "{}: {}", text::visible(&history.tracker.name), counts.in_words())?;
            }
            timeline
                .query()
                .histories()
                .try_for_each(|history| self.caution(wording::caution_about_changes(history)))?;
        }
        self.flush()
    }

    /// `fields` are the fields as they were typed. `label` words a group's value in the field at a position, for text.
    pub fn print_counts(
        &mut self,
        fields: &[String],
        counted: &Counted,
        label: impl Fn(usize, &GroupValue) -> String,
    ) -> Result<()> {
        match self.listing {
            OutputFormat::Summary => writeln!(self.out, "{}", counts::in_words(counted))?,
            OutputFormat::Jsonl => counts::write_json_lines(&mut self.out, fields, counted)?,
            OutputFormat::Csv => {
                let mut csv = Csv::new(&mut self.out);
                csv.start(counts::header(fields), &mut self.csv_header)?;
                counted.groups.iter().try_for_each(|group| csv.line(None, &counts::csv_fields(group)))?;
                self.guarded_cells += csv.finish()?;
            }
            OutputFormat::Text => {
                self.aligned(&counts::text_lines(fields, counted, label))?;
                writeln!(self.out, "{}", counts::in_words(counted))?;
            }
        }
        self.flush()
    }

    /// Whether the output is for people, so that a sentence can go with it.
    pub fn is_for_reading(&self) -> bool {
        matches!(self.listing, OutputFormat::Text | OutputFormat::Summary)
    }

    fn caution(&mut self, caution: Option<String>) -> Result<()> {
        if let Some(caution) = caution.filter(|it| self.cautions.insert(it.clone())) {
            writeln!(self.out, "{}", text::visible(&caution))?;
        }
        Ok(())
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
