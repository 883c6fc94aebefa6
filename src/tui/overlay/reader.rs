//! Text to read, scroll and copy: an error, a row's history, a whole value.

use std::rc::Rc;

use crossterm::event::KeyCode;
use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::{Handler, Overlay, inside_width, popup};
use crate::model::text;
use crate::problem::Problem;
use crate::tui::Theme;
use crate::tui::actions::Key;
use crate::tui::app::App;
use crate::tui::chrome::{Hint, hint};
use crate::tui::widgets::{Canvas, Motion, Target, wrapped};

/// Wrapping costs time on every frame.
const MOST_LINES: usize = 1500;

pub struct Reader {
    title: String,
    lines: Vec<Line<'static>>,
    offers: Vec<(KeyCode, String, Handler)>,
    scroll: usize,
    page: usize,
    width: u16,
}

impl From<Reader> for Overlay {
    fn from(reader: Reader) -> Self {
        Self::Reader(reader)
    }
}

impl Reader {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), lines: Vec::new(), offers: Vec::new(), scroll: 0, page: 1, width: 110 }
    }

    pub fn of_problem(problem: &Problem, theme: Theme) -> Self {
        let mut reader = Self { width: 76, ..Self::new("That did not work") };
        reader.write(&problem.cause, theme.bad().bold());
        reader.blank();
        reader.write(&problem.hint, Style::new());
        reader
    }

    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Adds anyone's text as one line.
    pub fn write(&mut self, line: &str, style: Style) {
        self.push(Line::styled(text::visible(line).into_owned(), style));
    }

    pub fn blank(&mut self) {
        self.push(Line::default());
    }

    /// Adds a line whose text is already safe to show.
    pub fn push(&mut self, line: Line<'static>) {
        match self.lines.len() {
            ..MOST_LINES => self.lines.push(line),
            MOST_LINES => self.lines.push(Line::raw("The rest is left out here. An export has all of it.")),
            _ => {}
        }
    }

    /// A key that closes the reader and does something.
    pub fn offering(mut self, key: KeyCode, label: impl Into<String>, handler: impl Fn(&mut App) + 'static) -> Self {
        self.offers.push((key, label.into(), Rc::new(handler)));
        self
    }

    pub(super) fn handler(&self, key: KeyCode) -> Option<Handler> {
        self.offers.iter().find(|(offered, ..)| *offered == key).map(|(.., handler)| Rc::clone(handler))
    }

    pub(super) fn plain_text(&self) -> String {
        self.lines.iter().join("\n")
    }

    pub(super) fn go(&mut self, motion: Motion) {
        self.scroll = match motion {
            Motion::By(lines) => self.scroll.saturating_add_signed(lines),
            Motion::Pages(pages) => self.scroll.saturating_add_signed(pages * self.page as isize),
            Motion::To(line) => line,
        };
    }

    pub(super) fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) -> Vec<Hint> {
        let (theme, width) = (canvas.theme, inside_width(area, self.width));
        let offer = |(key, label, _): &(KeyCode, String, Handler)| {
            hint(theme, &Key::Plain(*key).to_string(), &text::visible(label), Some(Target::Key(*key)))
        };
        // The way forward belongs where the eyes are, and not only in the footer.
        let next_step =
            self.offers.iter().filter(|(key, ..)| *key == KeyCode::Enter).flat_map(|it| [Line::default(), offer(it).0]);
        let paragraph = wrapped(self.lines.iter().cloned().chain(next_step).collect_vec());
        let length = paragraph.line_count(width);
        let (frame, inside) = popup(canvas, area, &self.title, width, length);
        self.page = inside.height.into();
        self.scroll = self.scroll.min(length.saturating_sub(self.page)).min(usize::from(u16::MAX / 2));
        canvas.frame.render_widget(paragraph.scroll((self.scroll as u16, 0)), inside);
        if length > self.page {
            canvas.footnote(frame, &format!("↑↓ {} of {length} lines", self.scroll + self.page));
        }
        let always = [
            hint(theme, "Esc", "close", Some(Target::Key(KeyCode::Esc))),
            hint(theme, "y", "copy this text", Some(Target::Key(KeyCode::Char('y')))),
        ];
        self.offers.iter().map(offer).chain(always).collect()
    }
}
