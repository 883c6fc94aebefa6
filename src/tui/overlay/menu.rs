//! A list of things to do, each with a line of explanation. Typing narrows it.

use std::rc::Rc;

use crossterm::event::KeyCode;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{Handler, Overlay, inside_width, popup};
use crate::model::text;
use crate::tui::app::App;
use crate::tui::chrome::{Hint, hint};
use crate::tui::widgets::{Canvas, Field, Picker, Target, cell, cell_width, wrapped};

/// A shorter menu is read at a glance, and shows its search line only once someone types.
const SEARCHABLE_FROM: usize = 9;

#[derive(Default)]
pub struct Choice {
    pub label: String,
    /// Shown before the label, such as its key.
    pub lead: String,
    pub lead_style: Option<Style>,
    /// Shown below the list while this choice is selected.
    pub note: String,
    pub obstacle: Option<&'static str>,
    pub handler: Option<Handler>,
}

impl Choice {
    pub fn new(label: impl Into<String>, handler: impl Fn(&mut App) + 'static) -> Self {
        Self { label: label.into(), handler: Some(Rc::new(handler)), ..Self::default() }
    }

    pub fn noting(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    pub fn unless(self, obstacle: Option<&'static str>) -> Self {
        Self { obstacle, ..self }
    }
}

pub struct Menu {
    title: String,
    intro: String,
    choices: Vec<Choice>,
    pub picker: Picker,
}

impl From<Menu> for Overlay {
    fn from(menu: Menu) -> Self {
        Self::Menu(Box::new(menu))
    }
}

impl Menu {
    pub fn new(title: impl Into<String>, intro: impl Into<String>, choices: Vec<Choice>) -> Self {
        let mut picker = Picker::default();
        picker.set_items(choices.iter().map(|choice| [choice.label.as_str()]));
        Self { title: title.into(), intro: intro.into(), choices, picker }
    }

    /// A question whose first answer, the one that a stray Enter gives, does nothing.
    pub fn confirming(title: &str, intro: String, keep: &str, go_ahead: Choice) -> Self {
        Self::new(title, intro, vec![Choice::new(keep, |_| {}), go_ahead])
    }

    pub(super) fn edit(&mut self, change: impl FnOnce(&mut Field)) {
        change(&mut self.picker.query);
        self.picker.refilter();
    }

    pub(super) fn chosen(&self) -> Option<Result<Handler, &'static str>> {
        let choice = &self.choices[self.picker.selected()?];
        Some(choice.obstacle.map_or(Ok(choice.handler.clone()?), Err))
    }

    pub(super) fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) -> Vec<Hint> {
        let (theme, width) = (canvas.theme, inside_width(area, 84));
        let note_of = |choice: &Choice| match choice.obstacle {
            Some(obstacle) => format!("Not now: {obstacle}."),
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
            let style = if choice.obstacle.is_some() { theme.muted().italic() } else { Style::new() };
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
        vec![
            hint(theme, "↑↓", "move", None),
            hint(theme, "Enter", "choose", Some(Target::Key(KeyCode::Enter))),
            hint(theme, "Esc", "close", Some(Target::Key(KeyCode::Esc))),
        ]
    }
}
