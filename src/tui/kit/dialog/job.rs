//! Work that the user waits for: its progress, the way to cancel it, and a sign-in that it asks for.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};
use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::text::Line;
use tokio_util::sync::CancellationToken;

use super::popup::{Dialog, Response, inside_width, popup};
use crate::auth::{Prompt, explain_aadsts};
use crate::dataverse::RequestLog;
use crate::model::text;
use crate::tracking::ProgressSet;
use crate::tui::kit::keymap::Key;
use crate::tui::kit::widgets::{Canvas, Hint, wrapped};

/// Work this quick shows no popup.
const UNNOTICED: Duration = Duration::from_millis(250);

pub struct Job {
    title: String,
    started: Instant,
    pub cancel: CancellationToken,
    can_be_cancelled: bool,
    progress: Box<dyn Fn() -> Vec<String>>,
    sign_in: Arc<OnceLock<Prompt>>,
}

impl Job {
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            started: Instant::now(),
            cancel: CancellationToken::new(),
            can_be_cancelled: true,
            progress: Box::new(Vec::new),
            sign_in: Arc::default(),
        }
    }

    /// A job that counts down the retries of the requests which go to the log.
    pub fn requesting(title: &str) -> (Self, Arc<RequestLog>) {
        let set = ProgressSet::default();
        let task = set.task(title);
        let log = Arc::clone(&task.request_log);
        let progress = move || {
            let _shown_while_held = &task;
            set.in_words()
        };
        (Self::new(title).showing(progress), log)
    }

    /// `progress` gives the popup's lines. While there are none, it shows the title.
    pub fn showing(self, progress: impl Fn() -> Vec<String> + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// For a step that commits whatever the user presses.
    pub fn without_cancel(self) -> Self {
        Self { can_be_cancelled: false, ..self }
    }

    /// Shows what a sign-in asks of the user.
    pub fn on_prompt(&self) -> impl Fn(Prompt) + Send + Sync + use<> {
        let shown = Arc::clone(&self.sign_in);
        move |prompt| drop(shown.set(prompt))
    }

    /// Whether keys typed meanwhile are still meant for what follows.
    pub fn was_quick(&self) -> bool {
        self.started.elapsed() < 2 * UNNOTICED
    }

    fn lines(&self) -> Vec<String> {
        let waiting = |deadline: &Instant| {
            let left = deadline.saturating_duration_since(Instant::now()).as_secs();
            format!("Waiting {}:{:02} more. If the browser shows an AADSTS code, paste it here.", left / 60, left % 60)
        };
        match self.sign_in.get() {
            _ if self.cancel.is_cancelled() => vec!["Cancelling…".into()],
            None => Some((self.progress)()).filter(|it| !it.is_empty()).unwrap_or(vec![format!("{}…", self.title)]),
            Some(Prompt::DeviceCode { url, code, deadline }) => {
                vec![format!("Open {url}"), format!("and enter the code {code}"), String::new(), waiting(deadline)]
            }
            Some(Prompt::Browser { url, opened, deadline }) => {
                let ask = if *opened { "Finish signing in in your browser." } else { "No browser opened." };
                let ask = format!("{ask} y copies the address, which is:");
                vec![ask, url.clone(), String::new(), waiting(deadline)]
            }
        }
    }
}

impl Dialog for Job {
    fn press(&mut self, key: KeyEvent) -> Response {
        match (key.code, self.sign_in.get().cloned()) {
            (KeyCode::Char('y'), Some(Prompt::Browser { url, .. })) => {
                Response::Copy { what: "the address", text: url }
            }
            (KeyCode::Char('y'), Some(Prompt::DeviceCode { code, .. })) => {
                Response::Copy { what: "the code", text: code }
            }
            (KeyCode::Esc, _) if self.can_be_cancelled => {
                self.cancel.cancel();
                Response::Nothing
            }
            _ => Response::Later,
        }
    }

    fn paste(&mut self, text: &str) -> Response {
        let Some(problem) = explain_aadsts(text) else { return Response::Later };
        self.cancel_job();
        Response::Error(problem)
    }

    fn is_visible(&self) -> bool {
        self.started.elapsed() >= UNNOTICED || self.sign_in.get().is_some()
    }

    fn is_job(&self) -> bool {
        true
    }

    fn cancel_job(&self) -> bool {
        if self.can_be_cancelled {
            self.cancel.cancel();
        }
        true
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) -> Vec<Hint> {
        let width = inside_width(area, 76);
        let lines = self.lines();
        let paragraph = wrapped(lines.iter().map(|line| Line::raw(text::visible(line))).collect_vec());
        let (_, inside) = popup(canvas, area, &self.title, width, paragraph.line_count(width));
        canvas.frame.render_widget(paragraph, inside);
        let cancel = self.can_be_cancelled.then(|| canvas.hint(Key::ESC, "cancel"));
        cancel.into_iter().chain(self.sign_in.get().map(|_| canvas.hint(Key::char('y'), "copy"))).collect()
    }
}
