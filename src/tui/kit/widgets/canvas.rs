//! Drawing on a frame, and remembering what the mouse can hit.

use jiff::tz::TimeZone;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, Paragraph, Wrap};
use unicode_width::UnicodeWidthStr;

use super::cursor::Cursor;
use crate::model::text;
use crate::tui::kit::keymap::Key;
use crate::tui::kit::theme::Theme;

/// The name of one part of a screen that has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pane(pub &'static str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Key(Key),
    Pane(Pane),
    /// Without a pane, in the one list of a screen or a dialog.
    Row(Option<Pane>, usize),
}

impl Target {
    pub fn pane(self) -> Option<Pane> {
        match self {
            Self::Key(_) => None,
            Self::Pane(pane) => Some(pane),
            Self::Row(pane, _) => pane,
        }
    }
}

/// A few words, and what a click on them does.
pub struct Hint {
    pub line: Line<'static>,
    pub target: Option<Target>,
}

#[derive(Default)]
pub struct Hits(Vec<(Rect, Target)>);

impl Hits {
    /// What was drawn there last.
    pub fn at(&self, x: u16, y: u16) -> Option<Target> {
        self.0.iter().rev().find(|(area, _)| area.contains(Position { x, y })).map(|(_, target)| *target)
    }
}

pub struct Canvas<'a, 'frame> {
    pub frame: &'a mut Frame<'frame>,
    pub theme: Theme,
    pub zone: &'a TimeZone,
    pub hits: Hits,
    pub caret: Option<Position>,
    /// The pane that has the keyboard.
    pub focus: Option<Pane>,
}

/// Anyone's text, safe to show, in exactly `width` cells.
pub fn cell(text: &str, width: usize, style: Style) -> Span<'static> {
    Span::styled(text::pad(text, width), style)
}

/// The width that fits the widest of `texts`, within bounds.
pub fn cell_width<'t>(texts: impl Iterator<Item = &'t str>, least: usize, most: usize) -> usize {
    texts.map(UnicodeWidthStr::width).max().unwrap_or(0).max(least).min(most)
}

/// Cuts spans to `width` cells, with an ellipsis where something is lost.
pub fn clipped(spans: Vec<Span<'static>>, width: usize) -> Line<'static> {
    if spans.iter().map(Span::width).sum::<usize>() <= width {
        return spans.into();
    }
    let mut kept = Vec::new();
    let mut room = width;
    for span in spans {
        if span.width() >= room {
            kept.push(Span::styled(text::clip(&format!("{}  ", span.content), room), span.style));
            break;
        }
        room -= span.width();
        kept.push(span);
    }
    kept.into()
}

pub fn wrapped<'t>(text: impl Into<Text<'t>>) -> Paragraph<'t> {
    Paragraph::new(text).wrap(Wrap { trim: false })
}

impl Canvas<'_, '_> {
    pub fn target(&mut self, area: Rect, target: Target) {
        self.hits.0.push((area, target));
    }

    pub fn line<'t>(&mut self, area: Rect, line: impl Into<Line<'t>>) {
        self.frame.render_widget(line.into(), area);
    }

    pub fn hint(&self, key: Key, label: &str) -> Hint {
        Hint { target: Some(Target::Key(key)), ..self.note(&key.to_string(), label) }
    }

    /// A hint that cannot be clicked.
    pub fn note(&self, keys: &str, label: &str) -> Hint {
        let line = Line::from(vec![Span::styled(keys.to_owned(), self.theme.accent()), Span::raw(format!(" {label}"))]);
        Hint { line, target: None }
    }

    /// Draws hints side by side. Those that do not fit whole are left out.
    pub fn clickable_row(&mut self, mut area: Rect, gap: u16, hints: impl IntoIterator<Item = Hint>) {
        for Hint { line, target } in hints {
            let Some(width) = u16::try_from(line.width()).ok().filter(|width| *width <= area.width) else { return };
            self.line(Rect { width, ..area }, line);
            if let Some(target) = target {
                self.target(Rect { width, ..area }, target);
            }
            let used = area.width.min(width + gap);
            area.x += used;
            area.width -= used;
        }
    }

    /// A titled box. Returns its inside.
    pub fn panel(&mut self, area: Rect, title: &str, focused: bool) -> Rect {
        let (border, title_style) = if focused {
            (self.theme.accent().not_bold(), self.theme.accent())
        } else {
            (self.theme.muted(), Style::reset())
        };
        let title = format!(" {} ", text::clip(title, usize::from(area.width).saturating_sub(4)));
        // Without colour, the line itself has to show the focus.
        let lines = if focused && self.theme == Theme::Plain { BorderType::Double } else { BorderType::Plain };
        let block = Block::bordered().border_type(lines).border_style(border).title(Span::styled(title, title_style));
        let inside = block.inner(area);
        self.frame.render_widget(block, area);
        inside
    }

    /// A panel that the mouse and the focus know.
    pub fn pane(&mut self, area: Rect, title: &str, pane: Pane) -> Rect {
        self.target(area, Target::Pane(pane));
        self.panel(area, title, self.focus == Some(pane))
    }

    /// Writes on the bottom border of a panel.
    pub fn footnote(&mut self, panel: Rect, note: &str) {
        if panel.height >= 2 && panel.width > 6 && !note.is_empty() {
            let note = format!(" {} ", text::clip(note, usize::from(panel.width) - 6));
            let width = note.width() as u16;
            let area = Rect::new(panel.right() - 2 - width, panel.bottom() - 1, width, 1);
            self.line(area, Span::styled(note, Style::reset().patch(self.theme.muted())));
        }
    }

    /// Wraps `text` at the top of `area`, in at most `most` lines, and takes those lines off the area.
    pub fn paragraph<'t>(&mut self, area: &mut Rect, text: impl Into<Text<'t>>, most: u16) {
        let paragraph = wrapped(text);
        let height = paragraph.line_count(area.width).min(most.min(area.height).into()) as u16;
        self.frame.render_widget(paragraph, Rect { height, ..*area });
        area.y += height;
        area.height -= height;
    }

    /// Takes the top line off `area`.
    pub fn take_line(area: &mut Rect) -> Rect {
        let line = Rect { height: area.height.min(1), ..*area };
        area.y += line.height;
        area.height -= line.height;
        line
    }

    /// Draws the rows around the cursor, each after a two-cell marker. Only those rows are ever built.
    pub fn list(
        &mut self,
        area: Rect,
        cursor: &mut Cursor,
        length: usize,
        pane: Option<Pane>,
        mut row: impl FnMut(usize) -> Line<'static>,
    ) {
        let focused = pane == self.focus;
        for (index, place) in cursor.fit(length, area.height).zip(area.rows()) {
            let mut line = row(index);
            let selected = index == cursor.index;
            line.spans.insert(0, Span::raw(if selected { "▸ " } else { "  " }));
            self.line(place, line);
            if selected && focused {
                self.select(place);
            }
            self.target(place, Target::Row(pane, index));
        }
    }

    /// Reverses `area` in one colour, since reversed colours make a patchwork.
    pub fn select(&mut self, area: Rect) {
        self.frame.buffer_mut().set_style(area, Style::new().fg(Color::Reset).reversed());
    }
}
