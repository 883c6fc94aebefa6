//! What a workspace's handles, its fetch queue and its edit queue share.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::civil::Date;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::watch::Watch;
use super::{Activity, Command, Event};
use crate::auth::Environment;
use crate::dataverse::Connection;
use crate::tracking::ProgressSet;

#[derive(Clone, Debug)]
pub struct SessionFile {
    /// Absolute.
    pub path: PathBuf,
    pub environment: Environment,
    pub demo: bool,
    pub read_only: bool,
}

#[derive(Debug)]
pub struct Shared {
    pub file: SessionFile,
    pub progress: ProgressSet,
    pub fill_progress: ProgressSet,
    /// Held with the session's lease, which the fetch queue and a fill take in turns.
    pub writer: Arc<tokio::sync::Mutex<()>>,
    /// Held by the running fill.
    pub filling: tokio::sync::Mutex<()>,
    /// Tells the fetch queue to look at the state again.
    pub wake: Notify,
    pub closed: CancellationToken,
    events: UnboundedSender<Event>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
pub struct State {
    pub connection: Option<Connection>,
    pub needs_sign_in: bool,
    /// The user who may go on from someone else's fetches.
    pub accepted_user: Option<Uuid>,
    pub queue: VecDeque<PendingCommand>,
    pub running: Option<(Activity, CancellationToken)>,
    /// Of the fills that were asked for. Each is cancelled once it has ended.
    pub fills: Vec<CancellationToken>,
    pub unsaved_edits: usize,
    pub watch: Option<Watch>,
    requests: Option<(Date, u64)>,
}

#[derive(Debug)]
pub struct PendingCommand {
    pub command: Command,
    pub cancel: CancellationToken,
    /// Takes the command's last event, in place of the front's stream.
    pub reply: Option<oneshot::Sender<Event>>,
}

impl Shared {
    pub fn new(file: SessionFile, events: UnboundedSender<Event>) -> Self {
        let progress = ProgressSet::default();
        Self {
            file,
            progress,
            fill_progress: ProgressSet::default(),
            writer: Arc::default(),
            filling: Default::default(),
            wake: Notify::new(),
            closed: CancellationToken::new(),
            events,
            state: Mutex::default(),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the state, and lets the fetch queue act on that.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.wake.notify_one();
        result
    }

    /// A front that has gone needs no news.
    pub fn tell(&self, event: Event) {
        let _ = self.events.send(event);
    }

    pub fn answer(&self, reply: Option<oneshot::Sender<Event>>, event: Event) {
        let unheard = match reply {
            Some(reply) => reply.send(event).err(),
            None => Some(event),
        };
        unheard.into_iter().for_each(|event| self.tell(event));
    }
}

impl State {
    pub fn is_filling(&self) -> bool {
        self.fills.iter().any(|fill| !fill.is_cancelled())
    }

    pub fn requests_today(&self) -> u64 {
        self.requests.filter(|(date, _)| *date == today()).map_or(0, |(_, count)| count)
    }

    pub fn count_requests(&mut self, count: u64) {
        self.requests = Some((today(), self.requests_today() + count));
    }
}

fn today() -> Date {
    jiff::ZonedDateTime::now().date()
}
