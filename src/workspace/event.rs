//! What a workspace tells its front.

use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedReceiver;

use crate::insight::Imported;
use crate::model::text;
use crate::problem::Problem;
use crate::tracking::{ProgressSet, Report};

pub type Events = UnboundedReceiver<Event>;

#[derive(Debug)]
pub enum Event {
    /// From now until [`Event::Finished`], [`Status`] has progress to show.
    Started(Activity),
    /// A tracker that needs a sign-in has no report yet. It is fetched after one.
    Finished {
        activity: Activity,
        reports: Vec<Report>,
    },
    Imported(Imported),
    /// An edit was saved, a table of a long fetch is done, or another process has written to the session.
    Changed,
    /// The command stays in the queue until [`Workspace::connect`](super::Workspace::connect) or a cancellation.
    NeedsSignIn(Problem),
    Failed(Problem),
    /// A sentence about a watch's pace, a recording's coverage or the end of a fill.
    Notice(String),
    /// The queue has run empty, and there is no watch.
    Idle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Fetch,
    /// One of a watch's fetches.
    Watch,
    Resync,
    Baseline,
    Record,
    Import,
}

#[derive(Clone, Debug)]
pub struct Status {
    pub activity: Option<Activity>,
    pub progress: ProgressSet,
    pub is_filling: bool,
    pub fill: ProgressSet,
    pub is_cancelling: bool,
    /// Commands that wait for their turn.
    pub queued: usize,
    pub needs_sign_in: bool,
    pub watch: Option<WatchStatus>,
    /// By this workspace, since local midnight.
    pub requests_today: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WatchStatus {
    pub interval: Duration,
    pub budget: u32,
    pub due: Instant,
    /// Set while quiet tables are asked less often than the interval.
    pub quiet_interval: Option<Duration>,
    /// Tables that are tried again with longer and longer pauses.
    pub failing: usize,
    /// Tables that wait for a person.
    pub stopped: usize,
}

impl WatchStatus {
    /// "watching every 30s, quiet tables every 4m".
    pub fn in_words(&self) -> String {
        let quiet = self
            .quiet_interval
            .map(|it| format!(", quiet tables every {}", text::interval_in_words(it)))
            .unwrap_or_default();
        format!("watching every {}{quiet}", text::interval_in_words(self.interval))
    }
}
