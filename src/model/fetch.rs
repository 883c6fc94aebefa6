//! What one tracker got from a fetch, and the requests that it took.

use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Counts, User, Version, text};

/// The order of the variants is part of the session format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FetchKind {
    Baseline,
    /// Stands in for the baseline of a tracker started from someone's token. It has no rows.
    Token,
    Delta,
    Poll,
    Compare,
    /// A resync beside a working feed, so that what the feed does not report is `missed`.
    Resync,
    /// A resync after the link died, or of a partial snapshot. Nothing in it is `missed`.
    Recovery,
    /// Stands in for the baseline of a recorded table.
    Recording,
}

impl FetchKind {
    pub fn reads_whole_table(self) -> bool {
        matches!(self, Self::Baseline | Self::Compare | Self::Resync | Self::Recovery)
    }

    pub fn is_resync(self) -> bool {
        matches!(self, Self::Resync | Self::Recovery)
    }
}

/// One fetch of one tracker, or a run of them that brought nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fetch {
    /// 0 for the baseline. All trackers share the other numbers, so one tracker's can have gaps.
    pub number: u32,
    pub kind: FetchKind,
    pub fetched_at: Timestamp,
    pub note: Option<String>,
    /// Under the tracker's compared columns.
    pub counts: Counts,
    pub missed: u64,
    /// The size of the snapshot after this fetch.
    pub rows: u64,
    /// False while the snapshot is partial, when `rows` is no total.
    pub whole: bool,
    pub versions: Range<Version>,
    /// Versions from here on were read ahead of `cursor`, so the next fetch may repeat them.
    pub read_ahead_from: Version,
    /// Who fetched, where that was someone else than the time before.
    pub new_user: Option<User>,
    /// Set for a run, where `number` and `fetched_at` are those of its last fetch.
    pub run: Option<EmptyRun>,
}

/// The start of a run of empty fetches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EmptyRun {
    pub first_number: u32,
    pub first_at: Timestamp,
    /// The distance between its numbers. A watch may ask a quiet table only in every so many fetches.
    pub step: u32,
}

impl Fetch {
    pub fn first_number(&self) -> u32 {
        self.run.map_or(self.number, |run| run.first_number)
    }

    pub fn first_at(&self) -> Timestamp {
        self.run.map_or(self.fetched_at, |run| run.first_at)
    }

    fn step(&self) -> u32 {
        self.run.map_or(1, |run| run.step.max(1))
    }

    /// How many fetches it stands for.
    pub fn times(&self) -> u32 {
        (self.number - self.first_number()) / self.step() + 1
    }

    pub fn includes(&self, number: u32) -> bool {
        (self.first_number()..=self.number).contains(&number) && (self.number - number).is_multiple_of(self.step())
    }

    /// Whether it is an ordinary fetch about which there is nothing to keep but its time.
    pub fn is_empty(&self) -> bool {
        matches!(self.kind, FetchKind::Delta | FetchKind::Poll | FetchKind::Compare)
            && self.versions.is_empty()
            && self.note.is_none()
            && self.new_user.is_none()
    }

    /// The run that this and the single fetch after it make, if they do.
    pub fn joined_with(&self, next: &Self) -> Option<Self> {
        let step = next.number.checked_sub(self.number)?;
        let is_alike = self.is_empty() && next.is_empty() && self.kind == next.kind && self.whole == next.whole;
        let run = EmptyRun { first_number: self.first_number(), first_at: self.first_at(), step };
        (is_alike && self.run.is_none_or(|run| run.step == step)).then(|| Self { run: Some(run), ..next.clone() })
    }

    /// This run in up to three pieces, so that `number`, which it must include, stands by itself.
    pub fn split_at<E>(&self, number: u32, time_of: impl Fn(u32) -> Result<Timestamp, E>) -> Result<Vec<Self>, E> {
        let step = self.step();
        let time = |number| match number {
            _ if number == self.number => Ok(self.fetched_at),
            _ if number == self.first_number() => Ok(self.first_at()),
            _ => time_of(number),
        };
        let piece = |(first_number, last)| {
            let run = EmptyRun { first_number, first_at: time(first_number)?, step };
            Ok(Self {
                number: last,
                fetched_at: time(last)?,
                run: (first_number < last).then_some(run),
                ..self.clone()
            })
        };
        let before = (number > self.first_number()).then(|| (self.first_number(), number - step));
        let after = (number < self.number).then(|| (number + step, self.number));
        before.into_iter().chain([(number, number)]).chain(after).map(piece).collect()
    }

    /// "Baseline", "Fetch 3", "Fetch 4 (resync)" or "Fetches 5 to 9".
    pub fn title(&self) -> String {
        match self.kind {
            FetchKind::Baseline => "Baseline".to_owned(),
            FetchKind::Recording => "Start of the recording".to_owned(),
            FetchKind::Token => "Start from a token".to_owned(),
            kind if kind.is_resync() => format!("Fetch {} (resync)", self.number),
            _ if self.new_user.is_some() => format!("Fetch {} (by another user)", self.number),
            _ if self.run.is_some() => format!("Fetches {} to {}", self.first_number(), self.number),
            _ => format!("Fetch {}", self.number),
        }
    }

    /// "6 rows", "no changes" or "1 created, 2 unchanged, 1 missed by the feed".
    pub fn outcome(&self) -> String {
        match self.kind {
            FetchKind::Baseline => text::count(self.rows, "row"),
            FetchKind::Recording if self.rows > 0 => text::count(self.rows, "earlier row"),
            FetchKind::Token | FetchKind::Recording => "no rows read".to_owned(),
            _ if self.missed > 0 => {
                format!("{}; {} missed by the feed", self.counts.in_words(), text::grouped(self.missed))
            }
            _ => self.counts.in_words(),
        }
    }
}

/// One request and its answer. It never holds a credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    pub url: String,
    /// `None` when no answer came.
    pub status: Option<u16>,
    pub sent_at: Timestamp,
    pub millis: u32,
    pub bytes: u32,
    pub request_id: Option<String>,
}

/// One fetch over all the tables that took part in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Round {
    pub number: u32,
    pub fetched_at: Timestamp,
}

/// Attempts to fetch one tracker that failed one after the other. They have no numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub first_at: Timestamp,
    pub last_at: Timestamp,
    pub attempts: u32,
    /// Of the last attempt.
    pub cause: String,
}
