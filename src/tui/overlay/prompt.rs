//! A question with a one-line answer.

use std::rc::Rc;

use crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{Overlay, inside_width, popup};
use crate::model::text;
use crate::problem::Problem;
use crate::tui::app::App;
use crate::tui::chrome::{Hint, hint};
use crate::tui::widgets::{Canvas, Field, Target, wrapped};

type Answer = dyn Fn(&mut App, &str) -> Result<(), Problem>;

pub struct Prompt {
    title: String,
    intro: String,
    pub field: Field,
    /// What a pasted line break becomes.
    pub joint: &'static str,
    problem: Option<Problem>,
    on_answer: Rc<Answer>,
}

impl From<Prompt> for Overlay {
    fn from(prompt: Prompt) -> Self {
        Self::Prompt(prompt)
    }
}

impl Prompt {
    /// If `on_answer` fails, the prompt stays, with what was typed and why it will not do.
    pub fn new(
        title: impl Into<String>,
        intro: impl Into<String>,
        field: Field,
        on_answer: impl Fn(&mut App, &str) -> Result<(), Problem> + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            intro: intro.into(),
            field,
            joint: "",
            problem: None,
            on_answer: Rc::new(on_answer),
        }
    }

    pub fn joining_lines_with(self, joint: &'static str) -> Self {
        Self { joint, ..self }
    }

    pub(super) fn draw(&self, canvas: &mut Canvas<'_, '_>, area: Rect) -> Vec<Hint> {
        let (theme, width) = (canvas.theme, inside_width(area, 90));
        let intro = text::visible(&self.intro).into_owned();
        let problem = self.problem.as_ref().map(|problem| text::visible(&problem.to_string()).into_owned());
        let height =
            [Some(&intro), problem.as_ref()].into_iter().flatten().map(|it| wrapped(it.as_str()).line_count(width) + 1);
        let (_, mut inside) = popup(canvas, area, &self.title, width, height.sum::<usize>() + 1);
        let most = inside.height.saturating_sub(2);
        canvas.paragraph(&mut inside, intro, most);
        Canvas::take_line(&mut inside);
        let line = Canvas::take_line(&mut inside);
        canvas.line(line, Span::styled(">", theme.accent()));
        self.field.draw(canvas, Rect { x: line.x + 2, width: line.width.saturating_sub(2), ..line }, "", true);
        if let Some(problem) = problem {
            Canvas::take_line(&mut inside);
            canvas.paragraph(&mut inside, Line::styled(problem, theme.bad()), u16::MAX);
        }
        vec![
            hint(theme, "Enter", "go ahead", Some(Target::Key(KeyCode::Enter))),
            hint(theme, "Ctrl+U", "clear", None),
            hint(theme, "Esc", "cancel", Some(Target::Key(KeyCode::Esc))),
        ]
    }
}

impl App {
    pub(super) fn answer_prompt(&mut self) {
        let Some(Overlay::Prompt(prompt)) = self.overlays.pop() else { return };
        if let Err(problem) = (prompt.on_answer)(self, prompt.field.text().trim()) {
            self.open(Prompt { problem: Some(problem), ..prompt });
        }
    }
}
