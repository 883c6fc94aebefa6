//! A question with a one-line answer.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::popup::{Dialog, Response, inside_width, popup};
use crate::model::text;
use crate::problem::Problem;
use crate::tui::kit::keymap::Key;
use crate::tui::kit::widgets::{Canvas, Field, Hint, wrapped};

pub struct Prompt {
    title: String,
    intro: String,
    field: Field,
    /// What a pasted line break becomes.
    joint: &'static str,
    problem: Option<Problem>,
}

impl Prompt {
    pub fn new(title: impl Into<String>, intro: impl Into<String>, field: Field) -> Self {
        Self { title: title.into(), intro: intro.into(), field, joint: "", problem: None }
    }

    pub fn joining_lines_with(self, joint: &'static str) -> Self {
        Self { joint, ..self }
    }

    pub fn typed(&self) -> String {
        self.field.text().trim().to_owned()
    }

    pub fn refuse(&mut self, problem: Problem) {
        self.problem = Some(problem);
    }
}

impl Dialog for Prompt {
    fn press(&mut self, key: KeyEvent) -> Response {
        match key.code {
            KeyCode::Esc => return Response::Close,
            KeyCode::Enter => return Response::Done,
            _ => self.field.press(key),
        }
        Response::Nothing
    }

    fn paste(&mut self, text: &str) -> Response {
        self.field.paste_joined(text, self.joint);
        Response::Nothing
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) -> Vec<Hint> {
        let theme = canvas.theme;
        let width = inside_width(area, 90);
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
        vec![canvas.hint(Key::ENTER, "go ahead"), canvas.hint(Key::Ctrl('u'), "clear"), canvas.hint(Key::ESC, "cancel")]
    }
}
