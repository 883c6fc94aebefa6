//! One line of text being typed.

use std::ops::Range;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Span;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};
use unicode_width::UnicodeWidthChar;

use super::canvas::Canvas;
use crate::model::text;

/// Twice the longest link that Dataverse can send.
const LONGEST: usize = 65_536;

#[derive(Clone, Debug, Default)]
pub struct Field {
    input: Input,
    /// A suggestion, which typing replaces and editing keeps.
    suggested: bool,
}

impl Field {
    pub fn with(text: impl Into<String>) -> Self {
        Self { input: Input::new(text.into()), suggested: false }
    }

    pub fn suggesting(text: impl Into<String>) -> Self {
        Self { suggested: true, ..Self::with(text) }
    }

    pub fn text(&self) -> &str {
        self.input.value()
    }

    /// The caret's place in the text, in bytes.
    pub fn caret(&self) -> usize {
        self.text().chars().take(self.input.cursor()).map(char::len_utf8).sum()
    }

    /// Leaves the caret after the new text.
    pub fn replace(&mut self, bytes: Range<usize>, new: &str) {
        let head = self.text()[..bytes.start].to_owned() + new;
        let cursor = head.chars().count();
        *self = Self { input: Input::new(head + &self.text()[bytes.end..]).with_cursor(cursor), suggested: false };
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// An empty field leaves Home and End to the list beside it.
    pub fn wants(&self, key: KeyEvent) -> bool {
        !(self.text().is_empty() && matches!(key.code, KeyCode::Home | KeyCode::End))
    }

    pub fn press(&mut self, key: KeyEvent) {
        let is_ctrl = key.modifiers == KeyModifiers::CONTROL;
        if std::mem::take(&mut self.suggested) && matches!(key.code, KeyCode::Char(_)) && !is_ctrl {
            self.clear();
        }
        match key.code {
            KeyCode::Backspace if is_ctrl => drop(self.input.handle(InputRequest::DeletePrevWord)),
            _ => drop(self.input.handle_event(&Event::Key(key))),
        }
    }

    pub fn paste(&mut self, pasted: &str) {
        self.paste_joined(pasted, "");
    }

    /// Puts `joint` where the text had line breaks.
    pub fn paste_joined(&mut self, pasted: &str, joint: &str) {
        if self.suggested {
            self.clear();
        }
        let pasted = pasted.trim().split(['\r', '\n', '\t']).filter(|line| !line.is_empty()).join(joint);
        let old = self.text();
        let cursor = self.input.cursor();
        let head: String =
            old.chars().take(cursor).chain(pasted.chars().filter(|c| !c.is_control())).take(LONGEST).collect();
        let cursor_after = head.chars().count();
        self.input = Input::new(head + &old.chars().skip(cursor).collect::<String>()).with_cursor(cursor_after);
    }

    pub fn draw(&self, canvas: &mut Canvas<'_, '_>, area: Rect, placeholder: &str, focused: bool) {
        self.draw_as(canvas, area, placeholder, focused, 0..0, |character| character);
    }

    pub fn draw_masked(&self, canvas: &mut Canvas<'_, '_>, area: Rect, placeholder: &str, focused: bool) {
        self.draw_as(canvas, area, placeholder, focused, 0..0, |_| '•');
    }

    /// Points at the `wrong` bytes of the text.
    pub fn draw_marked(&self, canvas: &mut Canvas<'_, '_>, area: Rect, placeholder: &str, wrong: Range<usize>) {
        self.draw_as(canvas, area, placeholder, true, wrong, |character| character);
    }

    fn draw_as(
        &self,
        canvas: &mut Canvas<'_, '_>,
        area: Rect,
        placeholder: &str,
        focused: bool,
        wrong: Range<usize>,
        show: fn(char) -> char,
    ) {
        let shown = self.text().chars().map(|c| if text::is_invisible(c) { '·' } else { show(c) }).collect_vec();
        let cursor = if focused { self.input.cursor().min(shown.len()) } else { 0 };
        // Scrolls so that the cursor stays in view.
        let mut start = cursor;
        let mut before = 0;
        while start > 0 && before + shown[start - 1].width().unwrap_or(0) < usize::from(area.width) {
            start -= 1;
            before += shown[start].width().unwrap_or(0);
        }
        let span = match shown[start..].iter().collect::<String>() {
            _ if shown.is_empty() => Span::styled(text::clip(placeholder, area.width.into()), canvas.theme.muted()),
            // Like a selection, which typing replaces too.
            visible if self.suggested && focused => Span::raw(text::clip(&visible, area.width.into())).reversed(),
            visible => Span::raw(text::clip(&visible, area.width.into())),
        };
        canvas.line(area, span);
        let cells_before = |byte: usize| {
            let characters = self.text().char_indices().take_while(|(at, _)| *at < byte).count();
            let cells = shown[..characters].iter().skip(start).filter_map(|c| c.width()).sum::<usize>();
            cells.min(area.width.into()) as u16
        };
        let from = cells_before(wrong.start);
        let marked = Rect { x: area.x + from, width: cells_before(wrong.end).saturating_sub(from), ..area };
        canvas.frame.buffer_mut().set_style(marked, canvas.theme.bad().underlined());
        if focused && !area.is_empty() {
            canvas.caret = Some((area.x + before as u16, area.y).into());
        }
    }
}
