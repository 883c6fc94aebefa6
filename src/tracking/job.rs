//! What the fronts ask for: a fetch or a resync, of one tracker or of several side by side.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use tokio_util::sync::CancellationToken;

use super::read::{Draft, TrackerFetch, with_judge};
use super::{Phase, ProgressSet, Result};
use crate::background::blocking;
use crate::dataverse::{Client, Reading};
use crate::model::{Arrival, Cursor, Fetch, FetchKind, History, Mode, Tracker, User};
use crate::session::{Lease, Staging};

/// Far below the service's limit of 52 concurrent requests, and it bounds memory.
const TRACKERS_AT_ONCE: usize = 6;
/// A poll looks back this far, for writes that commit late or share a second.
const POLL_OVERLAP: SignedDuration = SignedDuration::from_mins(5);

/// One signed-in user's turn at a session.
#[derive(Clone, Debug)]
pub struct FetchJob {
    pub client: Client,
    pub user: User,
    pub lease: Arc<Lease>,
    pub progress_set: ProgressSet,
    pub cancel: CancellationToken,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Finishes the baseline instead, where that was interrupted.
    Fetch { note: Option<String> },
    /// First stops fetching the columns with these Web API names.
    Resync { drop: Vec<String> },
}

/// What a step did to one tracker. A resync can record a fetch and still fail.
#[derive(Debug)]
pub struct Report {
    pub tracker: Tracker,
    pub fetches: Vec<Fetch>,
    pub warning: Option<String>,
    pub outcome: Result<()>,
}

impl FetchJob {
    /// One report for each tracker, in order. One tracker's failure leaves the others' fetches intact.
    pub async fn perform(&self, step: &Operation, trackers: Vec<Tracker>) -> Vec<Report> {
        let reports = stream::iter(trackers).map(|tracker| self.perform_one(step, tracker));
        reports.buffered(TRACKERS_AT_ONCE).collect().await
    }

    pub(super) async fn perform_one(&self, step: &Operation, tracker: Tracker) -> Report {
        let (run, mut fetches) = (self.run(&tracker), Vec::new());
        let outcome = match step {
            Operation::Fetch { note } => run.fetch(note.clone()).await.map(|fetch| fetches.push(fetch)),
            Operation::Resync { drop } => run.resync(drop, &mut fetches).await,
        };
        if outcome.is_err() {
            run.give_back_space().await;
        }
        let warning = (tracker.taken_by.id != self.user.id).then(|| {
            format!(
                "{} took the baseline of {}, and you are {}. Column security can make that look like a change.",
                tracker.taken_by.label(),
                tracker.name,
                self.user.label()
            )
        });
        Report { tracker, fetches, warning, outcome }
    }

    pub(super) fn run(&self, tracker: &Tracker) -> TrackerFetch {
        let task_progress = self.progress_set.task(&tracker.name);
        TrackerFetch {
            client: self.client.logging_to(Arc::clone(&task_progress.request_log)),
            task_progress,
            lease: Arc::clone(&self.lease),
            cancel: self.cancel.clone(),
            tracker: tracker.id,
        }
    }
}

impl TrackerFetch {
    pub(super) async fn fetch(&self, note: Option<String>) -> Result<Fetch> {
        let history = self.history().await?;
        let (kind, phase, (reading, link)) = match history.tracker.mode {
            _ if history.fetches.is_empty() => (FetchKind::Baseline, Phase::Baseline, self.whole_table(&history)),
            Mode::Tracking => (FetchKind::Delta, Phase::Fetching, self.changes_since(&history, &history.cursor)),
            Mode::Modifiedon => (FetchKind::Poll, Phase::Fetching, self.changes_since(&history, &history.cursor)),
            Mode::Compare => (FetchKind::Compare, Phase::ReadingAll, self.whole_table(&history)),
        };
        self.task_progress.enter(phase);
        let mut draft = self.read(kind, reading, &link).await.map_err(|error| match kind {
            FetchKind::Baseline => error,
            _ => error.explained(history.link_age(Timestamp::now())),
        })?;
        if kind == FetchKind::Compare {
            draft.judge =
                with_judge(draft.judge, |judge| judge.stage_missing(Arrival::NotInRead, &HashSet::new())).await?.0;
        }
        let cursor = cursor_after(&draft, &history);
        // Without etags, only the feed can say which rows a long baseline read ahead of its link. That merely
        // explains them later, so failure is no error.
        let is_long_baseline = kind == FetchKind::Baseline && reading == Reading::Tracked && draft.several_pages;
        let reported = match is_long_baseline && history.tracker.layout.table.may_lack_etags() {
            true => self.reported_since(&history, &cursor).await.ok().flatten().unwrap_or_default(),
            false => HashSet::new(),
        };
        self.publish(draft, cursor, note, reported).await
    }

    pub(super) fn whole_table(&self, history: &History) -> (Reading, String) {
        let reading = if history.tracker.mode == Mode::Tracking { Reading::Tracked } else { Reading::Plain };
        (reading, self.client.table_link(&history.tracker.layout))
    }

    pub(super) fn changes_since(&self, history: &History, cursor: &Cursor) -> (Reading, String) {
        match cursor {
            Cursor::DeltaLink { link, .. } => (Reading::Delta, link.clone()),
            Cursor::ModifiedSince(newest) => {
                let since = newest.saturating_sub(POLL_OVERLAP).unwrap_or(*newest);
                (Reading::Plain, self.client.modified_since_link(&history.tracker.layout, since))
            }
            Cursor::Start => self.whole_table(history),
        }
    }

    /// Deletes a failed fetch's pages. A baseline keeps its own, to go on from.
    async fn give_back_space(&self) {
        let (lease, tracker) = (Arc::clone(&self.lease), self.tracker);
        // If this fails too, the next fetch does it.
        let _ = blocking(move || Staging::open(lease, tracker)?.resume()).await;
    }
}

pub(super) fn cursor_after(draft: &Draft, history: &History) -> Cursor {
    let Draft { judge, delta_link, .. } = draft;
    match (history.tracker.mode, delta_link, judge.newest_modified) {
        (Mode::Tracking, Some(link), _) => Cursor::DeltaLink { link: link.clone(), issued: judge.started_at },
        (Mode::Modifiedon, _, Some(newest)) => match history.cursor {
            Cursor::ModifiedSince(before) => Cursor::ModifiedSince(before.max(newest)),
            _ => Cursor::ModifiedSince(newest),
        },
        _ => history.cursor.clone(),
    }
}
