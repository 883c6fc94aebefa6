//! What a front can ask of a workspace.

use std::path::PathBuf;
use std::time::Duration;

use crate::model::{ColumnSet, TrackerId};
use crate::recording::RecordRequest;
use crate::session::{self, Session};
use crate::tracking::Plan;

/// Half of what a licensed user may send in a day.
pub const DEFAULT_BUDGET: u32 = 20_000;

/// Where `only` is `None`, a command is for the trackers that are active when its turn comes.
#[derive(Clone, Debug)]
pub enum Command {
    Fetch {
        note: Option<String>,
        only: Option<Vec<TrackerId>>,
    },
    Resync {
        only: Option<Vec<TrackerId>>,
        options: ResyncOptions,
    },
    /// Takes the baselines side by side. If all succeed, `replaces` is paused.
    AddTrackers {
        plans: Vec<Plan>,
        replaces: Option<TrackerId>,
    },
    /// Starts a recording, or adds to it.
    Record(Box<RecordRequest>),
    /// Reads the earlier rows of recorded trackers, beside the queue. It ends in a notice or a failure.
    Fill(Option<Vec<TrackerId>>),
    StopFilling,
    Edit(Edit),
    /// Files and folders of saved messages.
    Import(Vec<PathBuf>),
    /// `None` stops watching, and lets a running fetch end.
    Watch(Option<WatchOptions>),
    /// Lets the connected user go on from someone else's fetches, though they may have seen other rows or values.
    AcceptUser,
}

#[derive(Clone, Debug, Default)]
pub struct ResyncOptions {
    /// The Web API names of columns to stop fetching, in the tables that have lost them.
    pub drop: Vec<String>,
    /// Give up a link that is refused for a reason that is not understood.
    pub replace_link: bool,
}

#[derive(Clone, Debug)]
pub struct WatchOptions {
    pub interval: Duration,
    /// Requests a day.
    pub budget: u32,
    pub only: Option<Vec<TrackerId>>,
    /// For its first fetch.
    pub note: Option<String>,
}

impl WatchOptions {
    pub fn every(interval: Duration) -> Self {
        Self { interval, budget: DEFAULT_BUDGET, only: None, note: None }
    }
}

/// A change that needs no connection, and does not wait for a running fetch.
#[derive(Clone, Debug)]
pub enum Edit {
    /// An empty note removes it.
    Note {
        tracker: TrackerId,
        fetch: u32,
        note: String,
    },
    Pause {
        trackers: Vec<TrackerId>,
        paused: bool,
    },
    Compared {
        tracker: TrackerId,
        compared: ColumnSet,
    },
    /// Of the tables with these logical names.
    StopRecording(Vec<String>),
    /// Stops recording every table that has shown no change.
    KeepChangedTables,
}

impl Edit {
    pub(super) fn apply(&self, session: &Session) -> session::Result<()> {
        match self {
            Self::Note { tracker, fetch, note } => session.set_note(*tracker, *fetch, note),
            Self::Pause { trackers, paused } => {
                session.edit(|| trackers.iter().try_for_each(|id| session.set_paused(*id, *paused)))
            }
            Self::StopRecording(tables) => session.stop_recording(tables),
            Self::KeepChangedTables => session.keep_changed_tables(),
            Self::Compared { tracker, compared } => session.set_compared(*tracker, compared),
        }
    }
}
