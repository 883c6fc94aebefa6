//! The text listing, for people at a terminal.

use std::io::Write;

use crossterm::style::{Color, ContentStyle, Stylize};
use jiff::tz::TimeZone;

use super::Result;
use super::walk::{Entry, Heading, Sink};
use super::wording::heading;
use crate::model::text::{self, visible};
use crate::model::{Kind, Row, Tracker};
use crate::query::wording;

const NAME_WIDTH: usize = 80;
/// Most names are shorter, so the ids line up.
const NAME_COLUMN: usize = 28;

pub struct Text<W> {
    pub out: W,
    pub colour: bool,
    /// False for the summary.
    pub rows: bool,
    /// Set where there are no headings, so that each change says when and where it was.
    pub timeline_zone: Option<TimeZone>,
}

impl<W: Write> Text<W> {
    fn styled(&mut self, style: ContentStyle, text: &str) -> Result<()> {
        Ok(if self.colour { write!(self.out, "{}", style.apply(text)) } else { self.out.write_all(text.as_bytes()) }?)
    }

    /// The name and the bookkeeping are left out of a change's values, whose first line tells of them.
    fn values(&mut self, tracker: &Tracker, row: Row<'_>, is_change: bool) -> Result<()> {
        let name = tracker.layout.name_column();
        for (position, (cell, column)) in row.cells().zip(&tracker.layout.columns).enumerate() {
            let is_told = is_change && (Some(position) == name || column.is_bookkeeping());
            if !cell.value.is_null() && !is_told {
                self.indented(&format!("{}: {}", column.display_name, wording::value(column, cell)))?;
            }
        }
        Ok(())
    }

    fn name_and_id(&mut self, name: Option<&str>, id: impl std::fmt::Display) -> Result<()> {
        let name = text::clip(name.unwrap_or("(no name)"), NAME_WIDTH);
        let gap = NAME_COLUMN.saturating_sub(unicode_width::UnicodeWidthStr::width(name.as_str()));
        Ok(writeln!(self.out, "{name}{:gap$}  {id}", "")?)
    }

    fn indented(&mut self, line: &str) -> Result<()> {
        Ok(writeln!(self.out, "    {}", visible(line))?)
    }
}

impl<W: Write> Sink for Text<W> {
    fn takes_rows(&self) -> bool {
        self.rows
    }

    fn heading(&mut self, Heading { tracker, fetch, title, outcome }: &Heading<'_>) -> Result<()> {
        let line = heading(&tracker.name, fetch, title, outcome);
        self.styled(ContentStyle::new().bold(), &visible(&line))?;
        Ok(writeln!(self.out)?)
    }

    fn change(&mut self, Entry { tracker, fetch, change, reason }: &Entry<'_>) -> Result<()> {
        if let Some(zone) = &self.timeline_zone {
            let time = wording::local_time(change.time(&tracker.layout, fetch), zone);
            write!(self.out, "{time}  fetch {}  {}  ", fetch.number, visible(&tracker.name))?;
        }
        let verdict = format!("{} {:<10}", change.kind.mark(), change.kind.word());
        self.styled(ContentStyle::new().with(colour_of(change.kind)), &verdict)?;
        self.out.write_all(b" ")?;
        let by =
            change.by(&tracker.layout).map(|by| format!("  by {}", text::clip(&by, NAME_WIDTH))).unwrap_or_default();
        self.name_and_id(change.name(&tracker.layout).as_deref(), format_args!("{}{by}", change.id))?;
        for remark in reason.iter().map(|reason| reason.short()).chain(wording::remarks(change)) {
            self.indented(&remark)?;
        }
        let (compared, ignored): (Vec<_>, Vec<_>) = change.differences(tracker).partition(|it| it.compared);
        for difference in compared.iter().chain(&ignored) {
            let [old, new] = wording::old_and_new(difference);
            let role = if difference.compared { "" } else { " (ignored)" };
            self.indented(&format!("{}{role}: {old} -> {new}", difference.column.display_name))?;
        }
        match (change.kind, change.after()) {
            (Kind::Created | Kind::Returned, Some(row)) => self.values(tracker, row, true),
            _ => Ok(()),
        }
    }

    fn row(&mut self, tracker: &Tracker, row: Row<'_>) -> Result<()> {
        self.name_and_id(tracker.layout.name_of(row).as_deref(), row.id())?;
        self.values(tracker, row, false)
    }
}

fn colour_of(kind: Kind) -> Color {
    match kind {
        Kind::Created => Color::DarkGreen,
        Kind::Updated => Color::DarkYellow,
        Kind::Deleted => Color::DarkRed,
        Kind::Unchanged => Color::DarkMagenta,
        Kind::Returned => Color::DarkCyan,
    }
}
