//! The handle through which screens and their tasks talk to the user, and wait for slow work.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::{Notify, oneshot};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::any_screen::AnyScreen;
use super::dialog::{Dialog, Job, Menu, Prompt, Reader, Response};
use super::outcome::{Outcome, Stop};
use super::platform::Platform;
use super::theme::Theme;
use crate::background::{blocking, joined};
use crate::home::Home;
use crate::problem::Problem;

#[derive(Clone)]
pub struct Ui(Rc<Shared>);

type SharedDialog = Rc<RefCell<dyn Dialog>>;

struct OpenDialog {
    dialog: SharedDialog,
    /// Tells the task that waits for it. The dialog closes when that task ends.
    done: Option<oneshot::Sender<()>>,
}

struct Shared {
    platform: Platform,
    theme: Cell<Theme>,
    /// Shown until the next key.
    toast: RefCell<Option<String>>,
    dialogs: RefCell<Vec<OpenDialog>>,
    opened: RefCell<Vec<Box<dyn AnyScreen>>>,
    changed: Arc<Notify>,
    /// Counts the work whose result has not been taken yet.
    pending: TaskTracker,
    /// Counts the part of it that a frame briefly waits for.
    urgent: TaskTracker,
    /// The work that quitting waits for.
    writes: TaskTracker,
    typed_ahead_is_stale: Cell<bool>,
}

/// For screens and their tasks.
impl Ui {
    pub fn platform(&self) -> &Platform {
        &self.0.platform
    }

    pub fn home(&self) -> Home {
        self.0.platform.connector.home().clone()
    }

    pub fn theme(&self) -> Theme {
        self.0.theme.get()
    }

    pub fn toast(&self, message: impl Into<String>) {
        self.0.toast.replace(Some(message.into()).filter(|message| !message.trim().is_empty()));
        self.redraw();
    }

    pub fn copy(&self, what: &str, text: &str) {
        self.toast(match self.0.platform.clipboard.copy(text) {
            true => format!("Copied {what}."),
            false => format!("Sent {what} to the terminal's clipboard."),
        });
    }

    pub fn show(&self, reader: Reader) {
        self.open_dialog(Rc::new(RefCell::new(reader)), None);
    }

    pub fn show_error(&self, problem: impl Into<Problem>) {
        self.show(Reader::of_problem(&problem.into(), self.theme()));
    }

    /// The value, or `None` after showing the failure, if there is one.
    pub fn ok_or_show<T>(&self, result: Result<T, impl Into<Stop>>) -> Option<T> {
        match result.map_err(Into::into) {
            Ok(value) => return Some(value),
            Err(Stop::Failed(problem)) => self.show_error(problem),
            Err(Stop::Dismissed) => {}
        }
        None
    }

    pub async fn choose<T: 'static>(&self, menu: Menu<T>) -> Outcome<T> {
        let menu = Rc::new(RefCell::new(menu));
        self.until_done(menu.clone()).await?;
        menu.borrow_mut().take_chosen().ok_or(Stop::Dismissed)
    }

    /// Shows a reader, and returns the offer that the user takes.
    pub async fn offer<T: 'static>(&self, reader: Reader<T>) -> Outcome<T> {
        let reader = Rc::new(RefCell::new(reader));
        self.until_done(reader.clone()).await?;
        reader.borrow_mut().take_chosen().ok_or(Stop::Dismissed)
    }

    /// While `check` fails, the prompt comes back, with what was typed and why it will not do.
    pub async fn prompt<T>(&self, prompt: Prompt, check: impl AsyncFn(String) -> Outcome<T>) -> Outcome<T> {
        let prompt = Rc::new(RefCell::new(prompt));
        loop {
            self.until_done(prompt.clone()).await?;
            let typed = prompt.borrow().typed();
            match check(typed).await {
                Err(Stop::Failed(problem)) => prompt.borrow_mut().refuse(problem),
                outcome => return outcome,
            }
            self.0.typed_ahead_is_stale.set(true);
        }
    }

    /// Runs `work` off the loop while the screen stays usable. It is dropped with the task that waits for it.
    pub async fn background<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        let _pending = self.0.pending.token();
        let result = joined(AbortOnDropHandle::new(tokio::spawn(work)).await);
        self.redraw();
        result
    }

    /// As [`Ui::background`], for work that runs to its end, even if the user quits.
    pub async fn write<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        joined(self.background(self.0.writes.spawn(work)).await)
    }

    /// Holds the screen until `work` has ended, or Esc drops it.
    pub async fn wait<T: Send + 'static, E: Into<Stop> + Send + 'static>(
        &self,
        job: Job,
        work: impl Future<Output = Result<T, E>> + Send + 'static,
    ) -> Outcome<T> {
        let cancellable = job.cancel.clone().run_until_cancelled_owned(work);
        let Some(result) = self.hold(job, self.background(cancellable)).await else {
            self.toast("Cancelled.");
            return Err(Stop::Dismissed);
        };
        result.map_err(Into::into)
    }

    /// As [`Ui::wait`], for a call that touches files. An unreachable share can block one for minutes.
    pub async fn wait_blocking<T: Send + 'static, E: Into<Stop> + Send + 'static>(
        &self,
        title: &str,
        work: impl FnOnce() -> Result<T, E> + Send + 'static,
    ) -> Outcome<T> {
        self.wait(Job::new(title), blocking(work)).await
    }

    /// Holds the screen until `work` has ended. Esc only cancels the job's token, which `work` must watch.
    pub async fn hold<T>(&self, job: Job, work: impl Future<Output = T>) -> T {
        let _cancel_if_dropped = job.cancel.clone().drop_guard();
        let _pending = self.0.pending.token();
        let job = Rc::new(RefCell::new(job));
        let (done, _open) = oneshot::channel();
        self.open_dialog(job.clone(), Some(done));
        let result = work.await;
        if !job.borrow().was_quick() {
            self.0.typed_ahead_is_stale.set(true);
        }
        self.redraw();
        result
    }

    async fn until_done(&self, dialog: SharedDialog) -> Outcome {
        let (done, answered) = oneshot::channel();
        self.open_dialog(dialog, Some(done));
        answered.await.map_err(|_| Stop::Dismissed)
    }

    fn open_dialog(&self, dialog: SharedDialog, done: Option<oneshot::Sender<()>>) {
        if dialog.borrow().must_be_read() {
            self.0.typed_ahead_is_stale.set(true);
        }
        self.0.dialogs.borrow_mut().push(OpenDialog { dialog, done });
        self.redraw();
    }
}

/// For the shell, and the rest of the kit.
impl Ui {
    pub fn new(platform: Platform) -> Self {
        Self(Rc::new(Shared {
            theme: Cell::new(platform.theme),
            platform,
            toast: RefCell::default(),
            dialogs: RefCell::default(),
            opened: RefCell::default(),
            changed: Arc::default(),
            pending: TaskTracker::new(),
            urgent: TaskTracker::new(),
            writes: TaskTracker::new(),
            typed_ahead_is_stale: Cell::new(false),
        }))
    }

    pub fn redraw(&self) {
        self.0.changed.notify_one();
    }

    pub fn changed(&self) -> Arc<Notify> {
        Arc::clone(&self.0.changed)
    }

    pub fn pending(&self) -> &TaskTracker {
        &self.0.pending
    }

    pub fn urgent(&self) -> &TaskTracker {
        &self.0.urgent
    }

    pub fn is_writing(&self) -> bool {
        !self.0.writes.is_empty()
    }

    pub fn switch_theme(&self) {
        self.0.theme.update(Theme::next);
    }

    pub fn toasted(&self) -> Option<String> {
        self.0.toast.borrow().clone()
    }

    pub(super) fn push(&self, screen: Box<dyn AnyScreen>) {
        self.0.opened.borrow_mut().push(screen);
        self.redraw();
    }

    pub fn take_opened(&self) -> Vec<Box<dyn AnyScreen>> {
        self.0.opened.take()
    }

    /// Whether keys typed ahead were meant for another moment. An Enter among them must not dismiss an error unread.
    pub fn take_typed_ahead_is_stale(&self) -> bool {
        self.0.typed_ahead_is_stale.take()
    }

    pub fn top_dialog(&self) -> Option<SharedDialog> {
        let mut dialogs = self.0.dialogs.borrow_mut();
        dialogs.retain(|open| open.done.as_ref().is_none_or(|done| !done.is_closed()));
        dialogs.last().map(|open| Rc::clone(&open.dialog))
    }

    /// Carries out what the top dialog made of some input.
    pub fn respond(&self, response: Response) {
        let close = || self.0.dialogs.borrow_mut().pop();
        match response {
            Response::Nothing | Response::Later => {}
            Response::Close => drop(close()),
            Response::Done => drop(close().and_then(|open| open.done).map(|done| done.send(()))),
            Response::Toast(message) => self.toast(message),
            Response::Copy { what, text } => self.copy(what, &text),
            Response::Error(problem) => self.show_error(problem),
        }
    }

    /// As Esc on each.
    pub fn dismiss_dialogs(&self) {
        self.0.dialogs.borrow_mut().retain(|open| open.dialog.borrow().cancel_job());
    }
}
