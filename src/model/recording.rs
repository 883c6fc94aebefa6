//! A recording: which tables it follows from which moment, and what it cannot see.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Mode, Start, Table, TableKind, Tracker, text};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recording {
    pub proof: Proof,
    pub tables: Vec<RecordedTable>,
    /// The service answers a quiet table without a new link, so each fetch has to bring a fresh token along.
    pub needs_fresh_tokens: bool,
}

/// Whether the environment has shown that its feed follows a token made of a row version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Proof {
    Held { table: Table },
    Failed { why: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedTable {
    pub table: Table,
    /// Once the table has a tracker, the tracker's cursor takes over from this.
    pub source: ChangeSource,
    /// How many fetches in a row met a refusal that is not understood.
    #[serde(default)]
    pub unexplained_refusals: u32,
    /// The last attempt to ask it got no answer, so its silence proves less.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_failing: bool,
    /// Where a refused table stood, so that recording it again loses none of its writes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before_refusal: Option<ChangeSource>,
}

impl RecordedTable {
    pub fn new(table: Table, source: ChangeSource) -> Self {
        Self { table, source, unexplained_refusals: 0, is_failing: false, before_refusal: None }
    }

    pub fn move_to(&mut self, source: ChangeSource) {
        let is_refused = matches!(source, ChangeSource::None(NotCovered::Refused(_)));
        self.before_refusal = Some(std::mem::replace(&mut self.source, source)).filter(|_| is_refused);
        self.unexplained_refusals = 0;
        self.is_failing = false;
    }
}

/// Where news of a quiet table comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeSource {
    Feed { start: Start, token: String },
    Versions { start: Start, why: NoFeed },
    None(NotCovered),
}

/// Why a table is polled by `versionnumber`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum NoFeed {
    #[error("Change tracking is off.")]
    TrackingOff,
    #[error("This environment's feed cannot be started from now.")]
    ProofFailed,
    #[error("The feed was refused. {0}")]
    Refused(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum NotCovered {
    #[error("A finance and operations table counts its own versions. Take a baseline of it.")]
    FinanceAndOperations,
    #[error("A virtual table has no row versions in Dataverse. Take a baseline of it.")]
    Virtual,
    #[error("An elastic table counts its own versions. Take a baseline of it.")]
    Elastic,
    #[error("It has no versionnumber. Take a baseline of it.")]
    NoVersionNumber,
    #[error("{0}")]
    Refused(String),
    #[error("Its token went back or was disowned, as after a restore from a backup. Record it again.")]
    Restored,
    #[error("You stopped recording it.")]
    Stopped,
}

impl NotCovered {
    /// The reason that a table's metadata already gives.
    pub fn of(table: &Table) -> Option<Self> {
        match table.kind {
            TableKind::Standard => None,
            TableKind::Elastic => Some(Self::Elastic),
            TableKind::Virtual => Some(Self::Virtual),
            TableKind::FinanceAndOperations => Some(Self::FinanceAndOperations),
        }
    }
}

/// How much of a table's changes is seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Feed,
    Versions,
    None,
}

impl How {
    pub fn word(self) -> &'static str {
        match self {
            Self::Feed => "feed",
            Self::Versions => "versions",
            Self::None => "none",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Feed => "by the feed",
            Self::Versions => "without deletions",
            Self::None => "not covered",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableCoverage {
    pub table: Table,
    pub how: How,
    pub why: Option<String>,
    /// It is followed, and has no tracker yet.
    pub quiet: bool,
    pub stopped: bool,
}

/// What a recording sees of each of its tables, as the session now stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    pub proof: Proof,
    pub tables: Vec<TableCoverage>,
}

impl ChangeSource {
    pub fn start(&self) -> Option<Start> {
        match self {
            Self::Feed { start, .. } | Self::Versions { start, .. } => Some(*start),
            Self::None(_) => None,
        }
    }
}

impl Recording {
    pub fn table(&self, logical_name: &str) -> Option<&RecordedTable> {
        self.tables.iter().find(|recorded| recorded.table.logical_name == logical_name)
    }

    /// The followed tables that have none of these trackers.
    pub fn quiet_tables(&self, trackers: &[Tracker]) -> Vec<RecordedTable> {
        let tracked: HashSet<_> = trackers.iter().map(|tracker| &tracker.layout.table.logical_name).collect();
        let is_quiet = |it: &&RecordedTable| it.source.start().is_some() && !tracked.contains(&it.table.logical_name);
        self.tables.iter().filter(is_quiet).cloned().collect()
    }

    /// Gives each table its new source, unless it has been given another since it was read.
    pub fn move_tables(&mut self, moves: Vec<(RecordedTable, ChangeSource)>) {
        let mut moves: HashMap<_, _> =
            moves.into_iter().map(|(it, to)| (it.table.logical_name, (it.source, to))).collect();
        for recorded in &mut self.tables {
            if let Some((_, to)) =
                moves.remove(&recorded.table.logical_name).filter(|(from, _)| *from == recorded.source)
            {
                recorded.move_to(to);
            }
        }
    }

    pub fn coverage(&self, all: &[Tracker]) -> Coverage {
        let mut trackers = HashMap::new();
        for tracker in all {
            let best = trackers.entry(tracker.layout.table.logical_name.as_str()).or_insert(tracker);
            if best.paused {
                *best = tracker;
            }
        }
        let describe = |RecordedTable { table, source, .. }: &RecordedTable| {
            let tracker = trackers.get(table.logical_name.as_str());
            let is_paused = tracker.is_some_and(|tracker| tracker.paused);
            let (how, why) = match (tracker.map(|tracker| tracker.mode), source) {
                _ if is_paused => (How::None, Some(NotCovered::Stopped.to_string())),
                (Some(Mode::Tracking), _) | (None, ChangeSource::Feed { .. }) => (How::Feed, None),
                (Some(Mode::Versions) | None, ChangeSource::Versions { why, .. }) => {
                    (How::Versions, Some(why.to_string()))
                }
                (Some(mode), _) => (How::Versions, Some(format!("Its tracker has the mode {}.", mode.word()))),
                (None, ChangeSource::None(why)) => (How::None, Some(why.to_string())),
            };
            let stopped = is_paused || (tracker.is_none() && *source == ChangeSource::None(NotCovered::Stopped));
            TableCoverage { table: table.clone(), how, why, quiet: tracker.is_none() && how != How::None, stopped }
        };
        Coverage { proof: self.proof.clone(), tables: self.tables.iter().map(describe).collect() }
    }
}

impl Coverage {
    pub fn count(&self, how: How) -> u64 {
        self.tables.iter().filter(|table| table.how == how).count() as u64
    }

    pub fn quiet_tables(&self) -> impl Iterator<Item = &Table> {
        self.tables.iter().filter(|it| it.quiet).map(|it| &it.table)
    }

    pub fn quiet(&self) -> u64 {
        self.quiet_tables().count() as u64
    }

    /// "812 tables: 700 by the feed, 64 without deletions, 48 not covered".
    pub fn in_words(&self) -> String {
        let parts = [How::Feed, How::Versions, How::None].into_iter().filter(|how| self.count(*how) > 0);
        let parts: Vec<_> = parts.map(|how| format!("{} {}", text::grouped(self.count(how)), how.meaning())).collect();
        format!("{}: {}", text::count(self.tables.len() as u64, "table"), parts.join(", "))
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Held { table } => write!(
                f,
                "The feed was started from a made token, which Microsoft does not document. A test on {} showed that \
                 this environment follows one.",
                table.display_name
            ),
            Self::Failed { why } => write!(
                f,
                "The feed could not be started from now, so tables are polled by versionnumber, which shows no \
                 deletions. {why}"
            ),
        }
    }
}
