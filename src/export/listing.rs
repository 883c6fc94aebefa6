//! The text listing, for people at a terminal.

use std::io::Write;

use crossterm::style::{Color, ContentStyle, Stylize};
use jiff::tz::TimeZone;

use super::walk::{Entry, Heading, Sink};
use super::{Result, wording};
use crate::model::text::{self, visible};
use crate::model::{Kind, Row, Tracker};

const NAME_WIDTH: usize = 80;
/// Most names are shorter, so the ids line up.
const NAME_COLUMN: usize = 28;

pub struct Text<W> {
    pub out: W,
    pub colour: bool,
    /// False for the summary.
    pub rows: bool,
}

impl<W: Write> Text<W> {
    fn styled(&mut self, style: ContentStyle, text: &str) -> Result<()> {
        Ok(if self.colour { write!(self.out, "{}", style.apply(text)) } else { self.out.write_all(text.as_bytes()) }?)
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
        let time = fetch.fetched_at.to_zoned_datetime(TimeZone::system());
        let note = fetch.note.as_ref().map(|note| format!(", \"{note}\"")).unwrap_or_default();
        let line = format!("{}: {title}, {}{note}: {outcome}", tracker.name, time.strftime("%Y-%m-%d %H:%M:%S"));
        self.styled(ContentStyle::new().bold(), &visible(&line))?;
        Ok(writeln!(self.out)?)
    }

    fn change(&mut self, Entry { tracker, change, reason, .. }: &Entry<'_>) -> Result<()> {
        let verdict = format!("{} {:<10}", change.kind.mark(), change.kind.word());
        self.styled(ContentStyle::new().with(colour_of(change.kind)), &verdict)?;
        self.out.write_all(b" ")?;
        self.name_and_id(change.name(&tracker.layout).as_deref(), change.id)?;
        for remark in reason.iter().map(|reason| reason.short()).chain(wording::remarks(change)) {
            self.indented(&remark)?;
        }
        let (compared, ignored): (Vec<_>, Vec<_>) = change.differences(tracker).partition(|it| it.compared);
        for difference in compared.iter().chain(&ignored) {
            let [old, new] = wording::old_and_new(difference);
            let role = if difference.compared { "" } else { " (ignored)" };
            self.indented(&format!("{}{role}: {old} -> {new}", difference.column.display_name))?;
        }
        Ok(())
    }

    fn row(&mut self, tracker: &Tracker, row: Row<'_>) -> Result<()> {
        self.name_and_id(tracker.layout.name_of(row).as_deref(), row.id())?;
        for (cell, column) in row.cells().zip(&tracker.layout.columns).filter(|(cell, _)| !cell.value.is_null()) {
            self.indented(&format!("{}: {}", column.display_name, wording::value(column, cell)))?;
        }
        Ok(())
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
