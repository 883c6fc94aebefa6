//! Work that talks to Dataverse: showing it, cancelling it, and signing in on the way.

use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::Line;
use tokio_util::sync::CancellationToken;

use super::app::App;
use super::chrome::{Hint, hint};
use super::overlay::{Reader, inside_width, popup};
use super::widgets::{Canvas, Target, wrapped};
use crate::auth::{Prompt, explain_aadsts};
use crate::dataverse::{Client, Connection};
use crate::export::ExportProgress;
use crate::model::text;
use crate::problem::{Problem, Remedy};
use crate::tracking::{Progress, ProgressSet};

/// Work this quick shows no popup, and keys typed meanwhile are kept for afterwards.
const UNNOTICED: Duration = Duration::from_millis(250);

/// Something to do once signed in. It is kept, to be done again after a sign-in that it turns out to need.
pub type Errand = Rc<dyn Fn(&mut App, Connection)>;

pub struct Work {
    title: String,
    /// Otherwise the screen stays usable, and progress goes to the status line.
    holds: bool,
    started: Instant,
    typed_ahead: Vec<Event>,
    pub progress_set: ProgressSet,
    pub cancel: CancellationToken,
    pub export_progress: Arc<ExportProgress>,
    pub prompt: Arc<OnceLock<Prompt>>,
}

impl Work {
    pub fn holding(title: impl Into<String>) -> Self {
        Self { holds: true, ..Self::behind(title) }
    }

    pub fn behind(title: impl Into<String>) -> Self {
        let cancel = CancellationToken::new();
        Self {
            title: title.into(),
            holds: false,
            started: Instant::now(),
            typed_ahead: Vec::new(),
            progress_set: ProgressSet::default(),
            export_progress: Arc::new(ExportProgress::stopped_by(cancel.clone())),
            cancel,
            prompt: Arc::default(),
        }
    }

    pub fn shows_popup(&self) -> bool {
        self.started.elapsed() >= UNNOTICED || self.prompt.get().is_some()
    }

    pub fn progress(&self) -> Vec<String> {
        let lines: Vec<_> = self.progress_set.progress().iter().map(Progress::in_words).collect();
        match self.export_progress.rows() {
            _ if self.cancel.is_cancelled() => vec!["Cancelling…".into()],
            _ if !lines.is_empty() => lines,
            0 => vec![format!("{}…", self.title)],
            rows => vec![format!("{}: {}", self.title, text::count(rows, "row"))],
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_, '_>, area: Rect) -> Vec<Hint> {
        let (theme, width) = (canvas.theme, inside_width(area, 76));
        let mut hints = vec![hint(theme, "Esc", "cancel", Some(Target::Key(KeyCode::Esc)))];
        let waiting = |deadline: &Instant| {
            let left = deadline.saturating_duration_since(Instant::now()).as_secs();
            format!("Waiting {}:{:02} more. If the browser shows an AADSTS code, paste it here.", left / 60, left % 60)
        };
        let lines = match self.prompt.get() {
            None => self.progress(),
            Some(Prompt::DeviceCode { url, code, deadline }) => {
                vec![format!("Open {url}"), format!("and enter the code {code}"), String::new(), waiting(deadline)]
            }
            Some(Prompt::Browser { url, opened, deadline }) => {
                let ask = if *opened { "Finish signing in in your browser." } else { "No browser opened." };
                let ask = format!("{ask} y copies the address, which is:");
                vec![ask, url.clone(), String::new(), waiting(deadline)]
            }
        };
        if self.prompt.get().is_some() {
            hints.push(hint(theme, "y", "copy", Some(Target::Key(KeyCode::Char('y')))));
        }
        let paragraph = wrapped(lines.iter().map(|line| Line::raw(text::visible(line))).collect::<Vec<_>>());
        let (_, inside) = popup(canvas, area, &self.title, width, paragraph.line_count(width));
        canvas.frame.render_widget(paragraph, inside);
        hints
    }
}

impl App {
    pub fn is_held_by_work(&self) -> bool {
        self.work.is_some()
    }

    pub fn is_working(&self) -> bool {
        self.work.is_some() || self.fetching.is_some()
    }

    /// Cancels the work that is in front.
    pub fn cancel_work(&mut self) {
        self.work.iter().chain(&self.fetching).take(1).for_each(|work| work.cancel.cancel());
    }

    pub fn cancel_all_work(&mut self) {
        self.after_fetch.clear();
        self.work.iter().chain(&self.fetching).for_each(|work| work.cancel.cancel());
    }

    fn slot(&mut self, holds: bool) -> &mut Option<Work> {
        if holds { &mut self.work } else { &mut self.fetching }
    }

    pub(super) fn press_while_held(&mut self, key: KeyEvent) {
        let Some(work) = &mut self.work else { return };
        match (key.code, work.prompt.get().cloned()) {
            (KeyCode::Char('y'), Some(Prompt::Browser { url, .. })) => self.copy("the address", &url),
            (KeyCode::Char('y'), Some(Prompt::DeviceCode { code, .. })) => self.copy("the code", &code),
            (KeyCode::Esc, _) => self.cancel_work(),
            _ => work.typed_ahead.push(Event::Key(key)),
        }
    }

    pub(super) fn paste_while_held(&mut self, text: &str) {
        match (explain_aadsts(text), &mut self.work) {
            (Some(problem), _) => {
                self.cancel_work();
                self.complain(problem);
            }
            (None, Some(work)) => work.typed_ahead.push(Event::Paste(text.to_owned())),
            _ => {}
        }
    }

    /// Runs `task` to its end. It must watch the work's `cancel` itself.
    pub fn begin<T: Send + 'static>(
        &mut self,
        work: Work,
        task: impl Future<Output = T> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + 'static,
    ) {
        let holds = work.holds;
        if self.slot(holds).is_some() {
            return self.say("Not now: something else is running. Esc cancels it.");
        }
        *self.slot(holds) = Some(work);
        self.tasks.spawn(task, move |app, result| {
            let Some(work) = app.slot(holds).take() else { return };
            then(app, result);
            if !holds {
                std::mem::take(&mut app.after_fetch).into_iter().for_each(|waiting| waiting(app));
            }
            // An Enter typed ahead must not dismiss an error unread.
            if work.started.elapsed() < 2 * UNNOTICED && app.overlays.is_empty() {
                app.typed_ahead.extend(work.typed_ahead);
            }
        });
    }

    /// Puts off what needs the session's lease, which the running fetch holds.
    pub fn after_the_fetch(&mut self, then: impl FnOnce(&mut Self) + 'static) {
        self.say("That starts when the running fetch has ended.");
        self.after_fetch.push(Box::new(then));
    }

    /// Runs a `question` that can be dropped at any point. Its failure is shown.
    pub fn ask<T: Send + 'static, E: Into<Problem> + Send + 'static>(
        &mut self,
        work: Work,
        question: impl Future<Output = Result<T, E>> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + 'static,
    ) {
        let cancellable = work.cancel.clone().run_until_cancelled_owned(question);
        self.begin(work, cancellable, |app, answer| match answer {
            Some(Ok(answer)) => then(app, answer),
            Some(Err(problem)) => app.fail(problem.into()),
            None => app.say("Cancelled."),
        });
    }

    /// As [`App::ask`], with a client whose retries show as a countdown.
    pub fn ask_dataverse<T: Send + 'static, F>(
        &mut self,
        title: &str,
        client: &Client,
        question: impl FnOnce(Client) -> F,
        then: impl FnOnce(&mut Self, T) + 'static,
    ) where
        F: Future<Output = crate::dataverse::Result<T>> + Send + 'static,
    {
        let work = Work::holding(title);
        let task_progress = work.progress_set.task(title);
        let question = question(client.logging_to(Arc::clone(&task_progress.request_log)));
        self.ask(work, async move { (question.await, task_progress).0 }, then);
    }

    /// Does `errand` with the present connection, or with the open session's saved sign-in.
    pub fn connected(&mut self, errand: impl Fn(&mut Self, Connection) + 'static) {
        let errand: Errand = Rc::new(errand);
        self.errand = Some(Rc::clone(&errand));
        if let Some(connection) = self.connection.clone() {
            return errand(self, connection);
        }
        let Some(environment) = self.explorer.as_ref().map(|it| it.file.environment.clone()) else { return };
        let connector = self.connector_for(&environment);
        let work = Work::holding(format!("Connecting to {}", environment.short_name()));
        let task_progress = work.progress_set.task(&environment.short_name());
        let resume = async move {
            let profile = connector.profile(None, Some(&environment), None).map_err(Problem::needing_sign_in)?;
            connector.resume(&profile, Arc::clone(&task_progress.request_log)).await
        };
        self.ask(work, resume, |app, connection| {
            if app.explorer.is_some() {
                app.go_on_with(connection, app.errand.clone());
            }
        });
    }

    /// Takes up the errand that was waiting for a sign-in.
    pub fn go_on_with(&mut self, connection: Connection, errand: Option<Errand>) {
        if let Some(watch) = self.explorer.as_mut().and_then(|explorer| explorer.watch.as_mut()) {
            watch.due.get_or_insert_with(Instant::now);
        }
        self.connection = Some(connection.clone());
        let notices = connection.notices.join(" ");
        if let Some(errand) = errand {
            errand(self, connection);
        }
        if !notices.is_empty() {
            self.say(notices);
        }
    }

    /// Shows a problem, with the way to sign in where that is the cure.
    pub fn fail(&mut self, problem: Problem) {
        if problem.remedy != Some(Remedy::SignIn) || self.screen() == super::actions::Screen::Connect {
            return self.complain(problem);
        }
        let problem = Problem::new(problem.cause, "Nothing is lost. After signing in you are back here.");
        let reader = Reader::of_problem(&problem, self.edges.theme).titled("Sign-in needed");
        self.open(reader.offering(KeyCode::Enter, "sign in", Self::sign_in_again));
    }
}
