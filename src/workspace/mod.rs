//! The owner of one open session: its connection, its two ordered queues and its watch. Both fronts work through it.

mod command;
mod edits;
mod event;
mod filling;
mod location;
mod queue;
mod state;
mod turn;
mod watch;

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use tokio::sync::mpsc::unbounded_channel;
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

pub use command::{Command, DEFAULT_BUDGET, Edit, ResyncOptions, WatchOptions};
use edits::PendingEdit;
pub use event::{Activity, Event, Events, Status, WatchStatus};
pub use state::SessionFile;
use state::{PendingCommand, Shared};
use watch::Watch;

use crate::auth::Environment;
use crate::background::blocking;
use crate::dataverse::Connection;
use crate::problem::Problem;
use crate::session::{self, Session, library};

/// A handle. When the last is dropped, running work is cancelled; [`Workspace::close`] also waits for it.
#[derive(Clone, Debug)]
pub struct Workspace {
    shared: Arc<Shared>,
    edits: mpsc::Sender<Option<PendingEdit>>,
    tasks: TaskTracker,
    is_new: bool,
    _close_on_drop: Arc<DropGuard>,
}

impl Workspace {
    pub async fn open(path: PathBuf) -> session::Result<(Self, Events)> {
        Self::start(false, move || Session::open(&path)).await
    }

    /// Makes a new session, which [`Workspace::close`] removes again if nothing was put into it.
    pub async fn create(path: PathBuf, environment: &Environment, demo: bool) -> session::Result<(Self, Events)> {
        let environment = environment.clone();
        Self::start(true, move || Session::create(&path, &environment, demo)).await
    }

    async fn start(
        is_new: bool,
        open: impl FnOnce() -> session::Result<Session> + Send + 'static,
    ) -> session::Result<(Self, Events)> {
        let open = || open().and_then(|it| Ok((it.data_version()?, location::caution(it.path()), it)));
        let (data_version, caution, session) = blocking(open).await?;
        let file = SessionFile {
            path: session.path().to_owned(),
            environment: session.environment().clone(),
            demo: session.is_demo(),
            read_only: session.is_read_only(),
        };
        let (sender, events) = unbounded_channel();
        let shared = Arc::new(Shared::new(file, sender));
        let (edits, pending_edits) = mpsc::channel();
        let tasks = TaskTracker::new();
        tasks.spawn(queue::run(Arc::clone(&shared)));
        let for_edits = Arc::clone(&shared);
        tasks.spawn_blocking(move || edits::run(&for_edits, &session, &pending_edits, data_version));
        if let Some(caution) = caution.filter(|_| !shared.file.read_only) {
            shared.tell(Event::Notice(caution));
        }
        tasks.close();
        let _close_on_drop = Arc::new(shared.closed.clone().drop_guard());
        Ok((Self { shared, edits, tasks, is_new, _close_on_drop }, events))
    }

    pub fn file(&self) -> &SessionFile {
        &self.shared.file
    }

    /// Commands and a watch that waited for a sign-in go on.
    pub fn connect(&self, connection: Connection) -> Result<(), Problem> {
        let own = &self.file().environment;
        let other = connection.client.environment();
        if !other.same_as(own) {
            return Err(Problem::usage(
                format!("This session belongs to {own}, not to {other}."),
                format!("Sign in to {own}."),
            ));
        }
        self.shared.change(|state| {
            state.connection = Some(connection);
            state.needs_sign_in = false;
            state.watch.iter_mut().for_each(|watch| watch.try_all_again(Instant::now()));
        });
        Ok(())
    }

    pub fn disconnect(&self) {
        self.shared.change(|state| state.connection = None);
    }

    pub fn connection(&self) -> Option<Connection> {
        self.shared.state().connection.clone()
    }

    /// Its outcome comes as an event.
    pub fn send(&self, command: Command) {
        self.enqueue(PendingCommand { command, cancel: self.shared.closed.child_token(), reply: None });
    }

    /// As [`Workspace::send`], but the command's last event is returned instead, and it does not wait for a sign-in.
    /// `cancel` cancels this command alone.
    pub async fn perform(&self, command: Command, cancel: &CancellationToken) -> Event {
        let (reply, mut answer) = oneshot::channel();
        let own = self.shared.closed.child_token();
        self.enqueue(PendingCommand { command, cancel: own.clone(), reply: Some(reply) });
        let answered = match cancel.run_until_cancelled(&mut answer).await {
            Some(answered) => answered,
            None => {
                own.cancel();
                self.shared.change(|state| state.queue.retain(|pending| !pending.cancel.is_cancelled()));
                answer.await
            }
        };
        answered.unwrap_or_else(|_| Event::Failed(Problem::cancelled()))
    }

    fn enqueue(&self, pending: PendingCommand) {
        self.shared.change(|state| {
            let now = Instant::now();
            match pending.command {
                Command::Edit(edit) => {
                    let is_sent = self.edits.send(Some(PendingEdit { edit, reply: pending.reply })).is_ok();
                    state.unsaved_edits += usize::from(is_sent);
                    return;
                }
                Command::Watch(options) => state.watch = options.map(|options| Watch::new(options, now)),
                Command::Fill(ref only) => {
                    state.fills.retain(|fill| !fill.is_cancelled());
                    state.fills.push(pending.cancel.clone());
                    self.tasks.spawn(filling::run(Arc::clone(&self.shared), only.clone(), pending));
                    return;
                }
                Command::StopFilling => state.fills.drain(..).for_each(|fill| fill.cancel()),
                Command::AcceptUser => {
                    state.accepted_user = state.connection.as_ref().map(|connection| connection.user.id);
                    state.watch.iter_mut().for_each(|watch| watch.try_all_again(now));
                }
                _ => {
                    // The user may have closed the earlier request to sign in, so it is made again.
                    if state.needs_sign_in && pending.reply.is_none() && !matches!(pending.command, Command::Import(_))
                    {
                        self.shared.tell(Event::NeedsSignIn(queue::not_signed_in()));
                    }
                    return state.queue.push_back(pending);
                }
            }
            let _ = pending.reply.map(|reply| reply.send(Event::Changed));
        });
    }

    /// Cancels the running command and those that wait. A watch goes on, and edits are saved.
    pub fn cancel(&self) {
        self.shared.change(|state| {
            state.queue.clear();
            state.running.iter().for_each(|(_, cancel)| cancel.cancel());
        });
    }

    pub fn status(&self) -> Status {
        let state = self.shared.state();
        Status {
            activity: state.running.as_ref().map(|(activity, _)| *activity),
            progress: self.shared.progress.clone(),
            is_filling: state.is_filling(),
            fill: self.shared.fill_progress.clone(),
            is_cancelling: state.running.as_ref().is_some_and(|(_, cancel)| cancel.is_cancelled()),
            queued: state.queue.len(),
            needs_sign_in: state.needs_sign_in,
            watch: state.watch.as_ref().map(Watch::status),
            requests_today: state.requests_today(),
        }
    }

    /// Whether it will do nothing more until it is told to, or until a watch's next fetch is due.
    pub fn is_idle(&self) -> bool {
        let state = self.shared.state();
        let is_due = state.watch.as_ref().is_some_and(|watch| watch.due <= Instant::now());
        let has_import = state.queue.iter().any(|pending| matches!(pending.command, Command::Import(_)));
        let has_work = has_import || (!state.needs_sign_in && (is_due || !state.queue.is_empty()));
        state.running.is_none() && state.unsaved_edits == 0 && !has_work
    }

    /// Cancels what is running, waits until that has cleared up and every edit is saved, and lets go of the file.
    pub async fn close(self) {
        self.shared.closed.cancel();
        self.cancel();
        let _ = self.edits.send(None);
        self.tasks.wait().await;
        let path = self.file().path.clone();
        if self.is_new {
            // A blank file that cannot be removed does no harm.
            let _ = blocking(move || {
                let is_blank = Session::open(&path)?.is_blank()?;
                is_blank.then(|| library::delete(&path)).transpose()
            })
            .await;
        }
    }
}
