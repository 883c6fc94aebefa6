//! A screen's own tasks. They end with the screen, so no reply comes late.

use std::cell::RefCell;
use std::ops::Deref;
use std::task::{Poll, ready};

use futures_util::stream::{self, LocalBoxStream, SelectAll};
use futures_util::{Stream, StreamExt};
use tokio_util::sync::CancellationToken;

use super::outcome::Outcome;
use super::ui::Ui;

/// `R` is what the tasks reply.
pub struct Context<R> {
    ui: Ui,
    tasks: RefCell<SelectAll<LocalBoxStream<'static, Option<R>>>>,
    pub(super) closed: CancellationToken,
}

impl<R> Deref for Context<R> {
    type Target = Ui;

    fn deref(&self) -> &Ui {
        &self.ui
    }
}

impl<R: 'static> Context<R> {
    pub fn new(ui: &Ui) -> Self {
        Self { ui: ui.clone(), tasks: RefCell::default(), closed: CancellationToken::new() }
    }

    /// Runs `task` on the loop, so it must leave slow work to [`Ui`]. Its value is the reply, and its failure is shown.
    pub fn spawn(&self, task: impl AsyncFnOnce(&Ui) -> Outcome<R> + 'static) {
        self.start(async |ui| task(ui).await.map(Some));
    }

    /// As [`Context::spawn`], for a task with nothing to reply.
    pub fn run(&self, task: impl AsyncFnOnce(&Ui) -> Outcome + 'static) {
        self.start(async |ui| task(ui).await.map(|()| None));
    }

    fn start(&self, task: impl AsyncFnOnce(&Ui) -> Outcome<Option<R>> + 'static) {
        let ui = self.ui.clone();
        self.tasks
            .borrow_mut()
            .push(stream::once(async move { ui.ok_or_show(task(&ui).await).flatten() }).boxed_local());
        self.ui.redraw();
    }

    /// Each item is a reply.
    pub fn listen(&self, replies: impl Stream<Item = R> + 'static) {
        self.tasks.borrow_mut().push(replies.map(Some).boxed_local());
        self.ui.redraw();
    }

    pub fn close(&self) {
        self.closed.cancel();
    }

    pub fn poll_reply(&mut self, task: &mut std::task::Context<'_>) -> Poll<R> {
        while let Some(ended) = ready!(self.tasks.get_mut().poll_next_unpin(task)) {
            self.ui.redraw();
            if let Some(reply) = ended {
                return Poll::Ready(reply);
            }
        }
        Poll::Pending
    }
}
