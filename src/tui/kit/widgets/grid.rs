//! A table with headers and a cell cursor. It is given only the rows on screen.

use std::ops::Range;

use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::canvas::{Canvas, Pane, clipped};
use super::cursor::Cursor;
use crate::model::{Kind, text};
use crate::tui::kit::theme::Theme;

const GAP: usize = 2;
const MARKER: usize = 2;
const WIDEST: usize = 40;
/// Text is not cut to less than this to make room for more columns. They scroll instead.
const NARROWEST: usize = 12;
/// In turn: the width that the filling column asks for, and how narrow the others get for that.
const SQUEEZES: [(usize, usize); 2] = [(48, 16), (24, NARROWEST)];
/// Less of a column than this says nothing.
const SHORTEST_GLIMPSE: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sizing {
    Fit,
    /// Never cut. Where room is short, its cells give their brief form.
    Abbreviate,
    /// Takes the room that the others leave.
    Fill,
}

#[derive(Clone, PartialEq)]
pub struct GridColumn {
    pub title: String,
    pub sizing: Sizing,
}

#[derive(Clone, Copy, Default)]
pub enum Tone {
    #[default]
    Plain,
    Muted,
    Alarm,
    Kind(Kind),
}

impl Tone {
    pub fn style(self, theme: Theme) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Muted => theme.muted(),
            Self::Alarm => theme.bad().bold(),
            Self::Kind(kind) => theme.kind(kind),
        }
    }
}

#[derive(Clone, Default)]
pub struct GridCell {
    text: String,
    /// For where the text does not fit.
    brief: Option<String>,
    tone: Tone,
}

impl GridCell {
    pub fn new(text: &str, tone: Tone) -> Self {
        // More than any terminal is wide.
        Self { text: text::clip(text, 400), brief: None, tone }
    }

    pub fn or_briefly(self, brief: Option<String>) -> Self {
        Self { brief, ..self }
    }

    fn within(&self, width: usize) -> &str {
        self.brief.as_deref().filter(|_| self.text.width() > width).unwrap_or(&self.text)
    }
}

#[derive(Clone, Default)]
pub struct Grid {
    pub cursor: Cursor,
    /// `None` where whole rows are selected.
    pub selected_column: Option<usize>,
    first_column: usize,
    /// Columns only widen while scrolling, so that they do not jitter.
    widest_seen: Vec<usize>,
}

impl Grid {
    pub fn forget_widths(&mut self) {
        self.widest_seen.clear();
    }

    /// `row` gives `None` for one that has not been read yet. Returns the columns that were drawn whole.
    pub fn draw<'r>(
        &mut self,
        canvas: &mut Canvas<'_, '_>,
        mut area: Rect,
        pane: Option<Pane>,
        columns: &[GridColumn],
        length: usize,
        row: impl Fn(usize) -> Option<&'r [GridCell]>,
    ) -> Range<usize> {
        let theme = canvas.theme;
        let heading = Canvas::take_line(&mut area);
        let room = usize::from(area.width).saturating_sub(MARKER);
        let on_screen = self.cursor.fit(length, area.height).filter_map(&row).collect_vec();
        let mut widths = self.widths(columns, &on_screen, room);
        let whole = self.scroll(&widths, room);
        let offset = |widths: &[usize], column| widths[whole.start..column].iter().map(|it| it + GAP).sum::<usize>();
        let rest = room.saturating_sub(offset(&widths, whole.end));
        let glimpsed = widths.get_mut(whole.end).filter(|_| rest >= SHORTEST_GLIMPSE).map(|width| *width = rest);
        let drawn = whole.start..whole.end + usize::from(glimpsed.is_some());
        let selected = self.selected_column.filter(|_| pane == canvas.focus);

        let lay_out = |span: &dyn Fn(usize) -> Span<'static>| {
            let spans = Itertools::intersperse(drawn.clone().map(span), Span::raw(" ".repeat(GAP)));
            clipped(spans.collect(), room)
        };
        let mut titles = lay_out(&|column| {
            let style = if selected == Some(column) { theme.accent().underlined() } else { theme.muted() };
            let GridColumn { title, sizing } = &columns[column];
            let title = if *sizing == Sizing::Abbreviate && title.width() > widths[column] { "" } else { title };
            Span::styled(text::pad(title, widths[column]), style)
        });
        titles.spans.insert(0, Span::styled(if whole.start > 0 { "← " } else { "  " }, theme.muted()));
        canvas.line(heading, titles);

        canvas.list(area, &mut self.cursor, length, pane, |index| {
            let Some(cells) = row(index) else { return Line::default() };
            lay_out(&|column| {
                let cell = cells.get(column).cloned().unwrap_or_default();
                Span::styled(text::pad(cell.within(widths[column]), widths[column]), cell.tone.style(theme))
            })
        });
        let line = self.cursor.window(length).position(|index| index == self.cursor.index);
        if let Some((line, column)) = line.zip(selected.filter(|column| whole.contains(column))) {
            let x = area.x + (MARKER + offset(&widths, column)) as u16;
            let cell = Rect::new(x, area.y + line as u16, widths[column] as u16, 1).intersection(area);
            canvas.frame.buffer_mut().set_style(cell, theme.accent().underlined());
        }
        whole
    }

    fn widths(&mut self, columns: &[GridColumn], rows: &[&[GridCell]], room: usize) -> Vec<usize> {
        let cells = |column: usize| rows.iter().filter_map(move |cells| cells.get(column));
        self.widest_seen.resize(columns.len(), 0);
        for (column, seen) in self.widest_seen.iter_mut().enumerate() {
            *seen =
                cells(column).map(|cell| cell.text.width()).fold(columns[column].title.width().max(*seen), usize::max);
        }
        let of = |sizing| columns.iter().positions(move |column| column.sizing == sizing);
        let mut widths = self.widest_seen.iter().map(|seen| WIDEST.min(*seen)).collect_vec();
        let span = |widths: &[usize]| widths.iter().map(|width| width + GAP).sum::<usize>().saturating_sub(GAP);
        let Some(fill) = of(Sizing::Fill).next() else { return widths };
        if span(&widths) > room {
            for column in of(Sizing::Abbreviate) {
                widths[column] = cells(column).map(|cell| cell.within(0).width()).max().unwrap_or(1);
            }
        }
        for (wanted, narrowest) in SQUEEZES {
            widths[fill] = self.widest_seen[fill].min(wanted);
            while span(&widths) > room
                && let Some(widest) = of(Sizing::Fit).filter(|it| widths[*it] > narrowest).max_by_key(|it| widths[*it])
            {
                widths[widest] -= 1;
            }
        }
        let up_to_the_edge = room.saturating_sub(span(&widths[..=fill]) - widths[fill]).max(NARROWEST);
        widths[fill] =
            self.widest_seen[fill].min(widths[fill] + room.saturating_sub(span(&widths))).min(up_to_the_edge);
        widths
    }

    /// Scrolls sideways as little as shows the selected column whole, and returns the columns that fit.
    fn scroll(&mut self, widths: &[usize], room: usize) -> Range<usize> {
        let fitting = |widths: &mut dyn Iterator<Item = &usize>| {
            let ends = widths.scan(0, |used, width| {
                *used += width + GAP;
                Some(*used - GAP)
            });
            ends.take_while(|end| *end <= room).count().max(1)
        };
        let Some(last) = widths.len().checked_sub(1) else { return 0..0 };
        let leftmost_showing = |column: usize| column + 1 - fitting(&mut widths[..=column].iter().rev());
        let selected = self.selected_column.unwrap_or(0).min(last);
        self.first_column = self.first_column.min(leftmost_showing(last)).clamp(leftmost_showing(selected), selected);
        self.first_column..self.first_column + fitting(&mut widths[self.first_column..].iter())
    }
}
