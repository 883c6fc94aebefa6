//! What all dialogs share.

use crossterm::event::KeyEvent;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::widgets::Clear;

use crate::problem::Problem;
use crate::tui::kit::widgets::{Canvas, Hint, Motion};

/// What a dialog makes of some input.
pub enum Response {
    Nothing,
    /// The input is for whatever comes after this dialog.
    Later,
    Close,
    /// Close, with an answer.
    Done,
    Toast(String),
    Copy {
        what: &'static str,
        text: String,
    },
    Error(Problem),
}

pub trait Dialog {
    fn press(&mut self, key: KeyEvent) -> Response;

    /// Returns the hints for the footer.
    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) -> Vec<Hint>;

    fn paste(&mut self, _text: &str) -> Response {
        Response::Nothing
    }

    fn go(&mut self, _motion: Motion) {}

    fn is_visible(&self) -> bool {
        true
    }

    fn must_be_read(&self) -> bool {
        false
    }

    fn is_job(&self) -> bool {
        false
    }

    /// Returns whether there was a job to cancel.
    fn cancel_job(&self) -> bool {
        false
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
