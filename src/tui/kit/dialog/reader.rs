//! Text to read, scroll and copy: an error, a row's history, a whole value.

use crossterm::event::KeyEvent;
use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::popup::{Dialog, Response, inside_width, popup};
use crate::model::text;
use crate::problem::Problem;
use crate::tui::kit::keymap::Key;
use crate::tui::kit::theme::Theme;
use crate::tui::kit::widgets::{Canvas, Hint, Motion, wrapped};

/// Wrapping costs time on every frame.
const MOST_LINES: usize = 1500;

/// `T` is what its offers stand for.
pub struct Reader<T = ()> {
    title: String,
    lines: Vec<Line<'static>>,
    offers: Vec<(Key, String, T)>,
    chosen: Option<T>,
    scroll: usize,
    page: usize,
    width: u16,
}

impl<T> Reader<T> {
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            lines: Vec::new(),
            offers: Vec::new(),
            chosen: None,
            scroll: 0,
            page: 1,
            width: 110,
        }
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
    pub fn offering(mut self, key: Key, label: impl Into<String>, value: T) -> Self {
        self.offers.push((key, label.into(), value));
        self
    }

    pub fn take_chosen(&mut self) -> Option<T> {
        self.chosen.take()
    }
}

impl<T> Dialog for Reader<T> {
    fn press(&mut self, event: KeyEvent) -> Response {
        let Some(key) = Key::of(event) else { return Response::Nothing };
        if let Some(position) = self.offers.iter().position(|(offered, ..)| *offered == key) {
            self.chosen = Some(self.offers.remove(position).2);
            return Response::Done;
        }
        if let Some(motion) = Motion::of(event, false) {
            self.go(motion);
        }
        match key {
            _ if [Key::ESC, Key::ENTER, Key::char('q')].contains(&key) => Response::Close,
            _ if key == Key::char('y') => Response::Copy { what: "the text", text: self.lines.iter().join("\n") },
            _ => Response::Nothing,
        }
    }

    fn must_be_read(&self) -> bool {
        true
    }

    fn go(&mut self, motion: Motion) {
        self.scroll = motion.from(self.scroll, self.page);
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) -> Vec<Hint> {
        let width = inside_width(area, self.width);
        let mut hints =
            self.offers.iter().map(|(key, label, _)| canvas.hint(*key, &text::visible(label))).collect_vec();
        // The way forward belongs where the eyes are, and not only in the footer.
        let next_step = self.offers.iter().positions(|(key, ..)| *key == Key::ENTER);
        let next_step = next_step.flat_map(|position| [Line::default(), hints[position].line.clone()]);
        let paragraph = wrapped(self.lines.iter().cloned().chain(next_step).collect_vec());
        let length = paragraph.line_count(width);
        let (frame, inside) = popup(canvas, area, &self.title, width, length);
        self.page = inside.height.into();
        self.scroll = self.scroll.min(length.saturating_sub(self.page)).min(usize::from(u16::MAX / 2));
        canvas.frame.render_widget(paragraph.scroll((self.scroll as u16, 0)), inside);
        if length > self.page {
            canvas.footnote(frame, &format!("↑↓ {} of {length} lines", self.scroll + self.page));
        }
        hints.extend([canvas.hint(Key::ESC, "close"), canvas.hint(Key::char('y'), "copy this text")]);
        hints
    }
}
