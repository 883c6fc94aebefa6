//! A list of things to do, each with a line of explanation. Typing narrows it.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::popup::{Dialog, Response, inside_width, popup};
use crate::model::text;
use crate::tui::kit::keymap::Key;
use crate::tui::kit::widgets::{Canvas, Hint, Motion, Picker, cell, cell_width, wrapped};

/// A shorter menu is read at a glance, and shows its search line only once someone types.
const SEARCHABLE_FROM: usize = 9;

pub struct Choice<T> {
    label: String,
    /// `None` for a line that is only there to be read.
    value: Option<T>,
    /// Shown before the label, such as its key.
    lead: String,
    lead_style: Option<Style>,
    /// Shown below the list while this choice is selected.
    note: String,
    disabled_reason: Option<&'static str>,
}

impl<T> Choice<T> {
    pub fn new(label: impl Into<String>, value: T) -> Self {
        Self { value: Some(value), ..Self::text(label) }
    }

    pub fn text(label: impl Into<String>) -> Self {
        let label = label.into();
        Self { label, value: None, lead: String::new(), lead_style: None, note: String::new(), disabled_reason: None }
    }

    pub fn led_by(self, lead: impl Into<String>, lead_style: Option<Style>) -> Self {
        Self { lead: lead.into(), lead_style, ..self }
    }

    pub fn noting(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    pub fn unless(self, disabled_reason: Option<&'static str>) -> Self {
        Self { disabled_reason, ..self }
    }
}

pub struct Menu<T> {
    title: String,
    intro: String,
    choices: Vec<Choice<T>>,
    picker: Picker,
    is_confirmation: bool,
}

impl Menu<()> {
    /// A question whose first answer, the one that a stray Enter gives, is the same as Esc.
    pub fn confirming(title: &str, intro: String, keep: &str, go_ahead: &str) -> Self {
        Self { is_confirmation: true, ..Self::new(title, intro, [Choice::text(keep), Choice::new(go_ahead, ())]) }
    }
}

impl<T> Menu<T> {
    pub fn new(
        title: impl Into<String>,
        intro: impl Into<String>,
        choices: impl IntoIterator<Item = Choice<T>>,
    ) -> Self {
        let choices = Vec::from_iter(choices);
        let mut picker = Picker::default();
        picker.set_items(choices.iter().map(|choice| [choice.label.as_str()]));
        Self { title: title.into(), intro: intro.into(), choices, picker, is_confirmation: false }
    }

    pub fn starting_at(mut self, choice: usize) -> Self {
        self.picker.select(choice);
        self
    }

    pub fn take_chosen(&mut self) -> Option<T> {
        self.choices[self.picker.selected()?].value.take()
    }
}

impl<T> Dialog for Menu<T> {
    fn press(&mut self, key: KeyEvent) -> Response {
        let selected = self.picker.selected().map(|index| &self.choices[index]);
        match (key.code, selected) {
            (KeyCode::Esc, _) => return Response::Close,
            (KeyCode::Enter, Some(Choice { disabled_reason: Some(reason), .. })) => {
                return Response::Toast(format!("Not now: {reason}."));
            }
            (KeyCode::Enter, Some(choice)) if choice.value.is_some() || self.is_confirmation => return Response::Done,
            _ => match Motion::of(key, self.picker.query.wants(key)) {
                Some(motion) => self.picker.go(motion),
                None => self.picker.query.press(key),
            },
        }
        self.picker.refilter();
        Response::Nothing
    }

    fn paste(&mut self, text: &str) -> Response {
        self.picker.query.paste(text);
        self.picker.refilter();
        Response::Nothing
    }

    fn go(&mut self, motion: Motion) {
        self.picker.go(motion);
    }

    fn must_be_read(&self) -> bool {
        self.is_confirmation
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) -> Vec<Hint> {
        let theme = canvas.theme;
        let width = inside_width(area, 84);
        let note_of = |choice: &Choice<T>| match choice.disabled_reason {
            Some(reason) => format!("Not now: {reason}."),
            None => text::visible(&choice.note).into_owned(),
        };
        // With a blank line to set it off.
        let height_of = |text: &str| if text.is_empty() { 0 } else { wrapped(text).line_count(width) + 1 };
        let intro = text::visible(&self.intro).into_owned();
        let note_height = self.choices.iter().map(|choice| height_of(&note_of(choice))).max().unwrap_or(0).min(6);
        let searchable = usize::from(self.choices.len() >= SEARCHABLE_FROM || !self.picker.query.text().is_empty());
        let height = height_of(&intro) + searchable + self.choices.len() + note_height;
        let (frame, inside) = popup(canvas, area, &self.title, width, height);
        let fixed = |height: usize| Constraint::Length(height as u16);
        let heights = [fixed(height_of(&intro)), fixed(searchable), Constraint::Min(2), fixed(note_height)];
        let [intro_area, query, list, mut note] = Layout::vertical(heights).areas(inside);

        canvas.frame.render_widget(wrapped(intro), intro_area);
        if searchable > 0 {
            self.picker.draw_query(canvas, query, "Type to search");
        }
        let lead_width = cell_width(self.choices.iter().map(|choice| choice.lead.as_str()), 0, 30);
        self.picker.draw_list(canvas, list, |picker, index| {
            let choice = &self.choices[index];
            let style = if choice.disabled_reason.is_some() { theme.muted().italic() } else { Style::new() };
            let gap = if lead_width > 0 { "  " } else { "" };
            let lead = [cell(&choice.lead, lead_width, choice.lead_style.unwrap_or(theme.accent())), Span::raw(gap)];
            let room = usize::from(list.width).saturating_sub(2 + lead_width + gap.len());
            Line::from_iter(lead.into_iter().chain(picker.highlight(&choice.label, room, style)))
        });
        if self.picker.shown().len() > usize::from(list.height) {
            canvas.footnote(frame, "↑↓ for more");
        }
        Canvas::take_line(&mut note);
        if let Some(selected) = self.picker.selected() {
            canvas.frame.render_widget(wrapped(note_of(&self.choices[selected])), note);
        }
        vec![canvas.note("↑↓", "move"), canvas.hint(Key::ENTER, "choose"), canvas.hint(Key::ESC, "close")]
    }
}
