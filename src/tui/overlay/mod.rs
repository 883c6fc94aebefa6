//! What opens on top of a screen: a menu, a question, or something to read.

mod help;
mod menu;
mod prompt;
mod reader;

use std::rc::Rc;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::widgets::Clear;

pub use menu::{Choice, Menu};
pub use prompt::Prompt;
pub use reader::Reader;

use super::app::App;
use super::chrome::Hint;
use super::widgets::{Canvas, Motion};

pub type Handler = Rc<dyn Fn(&mut App)>;

pub enum Overlay {
    Menu(Box<Menu>),
    Prompt(Prompt),
    Reader(Reader),
}

impl Overlay {
    pub fn go(&mut self, motion: Motion) {
        match self {
            Self::Menu(menu) => menu.picker.go(motion),
            Self::Prompt(_) => {}
            Self::Reader(reader) => reader.go(motion),
        }
    }

    /// Returns the hints for the footer.
    pub fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) -> Vec<Hint> {
        match self {
            Self::Menu(menu) => menu.draw(canvas, area),
            Self::Prompt(prompt) => prompt.draw(canvas, area),
            Self::Reader(reader) => reader.draw(canvas, area),
        }
    }
}

/// The width inside a popup that would like to be `wanted` wide.
pub fn inside_width(area: Rect, wanted: u16) -> u16 {
    wanted.min(area.width.saturating_sub(4))
}

/// Clears and frames the middle of `area`. Returns the frame, and the room inside it.
pub fn popup(canvas: &mut Canvas<'_, '_>, area: Rect, title: &str, width: u16, height: usize) -> (Rect, Rect) {
    let height = u16::try_from(height + 2).unwrap_or(u16::MAX);
    let frame = area.centered(Constraint::Length(width + 4), Constraint::Length(height));
    canvas.frame.render_widget(Clear, frame);
    (frame, canvas.panel(frame, title, true).inner(Margin::new(1, 0)))
}

impl App {
    pub(super) fn press_in_overlay(&mut self, key: KeyEvent) {
        let Some(overlay) = self.overlays.last_mut() else { return };
        let typing = match overlay {
            Overlay::Menu(menu) => menu.picker.query.wants(key),
            Overlay::Prompt(_) => true,
            Overlay::Reader(_) => false,
        };
        if let Some(motion) = Motion::of(key, typing) {
            return overlay.go(motion);
        }
        match (overlay, key.code) {
            (_, KeyCode::Esc) | (Overlay::Reader(_), KeyCode::Char('q')) => drop(self.overlays.pop()),
            (Overlay::Menu(menu), KeyCode::Enter) => match menu.chosen() {
                Some(Ok(handler)) => self.close_and(&*handler),
                Some(Err(obstacle)) => self.say(format!("Not now: {obstacle}.")),
                None => {}
            },
            (Overlay::Menu(menu), _) => menu.edit(|query| query.press(key)),
            (Overlay::Prompt(_), KeyCode::Enter) => self.answer_prompt(),
            (Overlay::Prompt(prompt), _) => prompt.field.press(key),
            (Overlay::Reader(reader), KeyCode::Char('y')) => {
                let text = reader.plain_text();
                self.copy("the text", &text);
            }
            (Overlay::Reader(reader), code) => match reader.handler(code) {
                Some(handler) => self.close_and(&*handler),
                None if code == KeyCode::Enter => drop(self.overlays.pop()),
                None => {}
            },
        }
    }

    pub(super) fn paste_in_overlay(&mut self, text: &str) {
        match self.overlays.last_mut() {
            Some(Overlay::Menu(menu)) => menu.edit(|query| query.paste(text)),
            Some(Overlay::Prompt(prompt)) => prompt.field.paste_joined(text, prompt.joint),
            _ => {}
        }
    }

    fn close_and(&mut self, handler: &dyn Fn(&mut Self)) {
        self.overlays.pop();
        handler(self);
    }
}
