//! One tracker's part in a fetch: what to ask for, and what to conclude from the answer.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::read::{Draft, Start, shrink_pages, with_judge};
use super::restore::link_went_back;
use super::{FetchJob, Phase, Result, TaskProgress, TrackingError};
use crate::background::blocking;
use crate::dataverse::{Client, DataverseError, Page, Query, ReaderSlot, Reading};
use crate::model::{Arrival, Cursor, Fetch, FetchKind, History, Mode, POLL_OVERLAP, RowKey, Tracker, VersionCursor};
use crate::session::{Publication, Staging};

/// A table whose last fetch brought more than this is asked as a page read, and no longer as a light request.
const QUIET_UP_TO: u64 = 500;

pub struct TrackerFetch {
    pub job: FetchJob,
    /// The job's, but logging to this tracker's progress.
    pub client: Client,
    pub task_progress: Arc<TaskProgress>,
    /// As it stood before, with only the latest of its fetches.
    pub history: History,
    number: u32,
    slot: ReaderSlot,
    warnings: Mutex<Vec<String>>,
}

pub enum Fetched {
    Published(Box<Fetch>),
    /// It brought nothing, and is left for the job to save.
    Empty(Box<(History, Publication)>),
}

impl TrackerFetch {
    pub fn new(job: &FetchJob, history: History, number: u32) -> Self {
        let task_progress = job.progress_set.task(&history.tracker.name);
        let client = job.client.logging_to(Arc::clone(&task_progress.request_log));
        Self {
            job: job.clone(),
            client,
            task_progress,
            history,
            number,
            slot: ReaderSlot::among(Arc::clone(&job.readers)),
            warnings: Mutex::default(),
        }
    }

    pub fn tracker(&self) -> &Tracker {
        &self.history.tracker
    }

    pub fn warn(&self, sentences: String) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(sentences);
    }

    pub async fn cancellable<T, E: Into<TrackingError>>(&self, wait: impl Future<Output = Result<T, E>>) -> Result<T> {
        self.job.cancellable(wait).await
    }

    pub async fn wait_for_reader(&self) -> Result<()> {
        self.job.cancel.run_until_cancelled(self.slot.take()).await.ok_or(TrackingError::Cancelled)
    }

    pub async fn fetch(self, note: Option<String>) -> (Result<Fetched>, Vec<String>) {
        let outcome = self.try_fetch(note).await;
        self.end(outcome).await
    }

    /// The outcome, and the warnings.
    pub async fn end(self, outcome: Result<Fetched>) -> (Result<Fetched>, Vec<String>) {
        match &outcome {
            Ok(Fetched::Published(fetch)) if fetch.counts.unchanged > 0 || fetch.kind.is_resync() => {
                self.look_for_new_columns().await;
            }
            Ok(_) | Err(TrackingError::OtherUser { .. }) => {}
            Err(_) => self.give_back_space().await,
        }
        (outcome, self.warnings.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    pub async fn try_fetch(&self, note: Option<String>) -> Result<Fetched> {
        self.job.check_user(&self.history)?.into_iter().for_each(|warning| self.warn(warning));
        let history = &self.history;
        let (kind, phase, start) = match self.tracker().mode {
            _ if history.fetches.is_empty() => (FetchKind::Baseline, Phase::Baseline, self.whole_table()),
            Mode::Tracking => (FetchKind::Delta, Phase::Fetching, self.changes_since(&history.cursor)),
            Mode::Modifiedon | Mode::Versions => {
                (FetchKind::Poll, Phase::Fetching, self.changes_since(&history.cursor))
            }
            Mode::Compare => (FetchKind::Compare, Phase::ReadingAll, self.whole_table()),
        };
        self.task_progress.enter(phase);
        if history.maybe_restored {
            self.warn(format!(
                "{} may have been restored from a backup. A resync shows what that undid.",
                self.tracker().name
            ));
        }
        self.fetch_from(kind, start, note).await.map_err(|error| match kind {
            FetchKind::Baseline => error,
            _ => error.explained(history.link_age(self.job.clock.now())),
        })
    }

    async fn fetch_from(&self, kind: FetchKind, mut start: Start, note: Option<String>) -> Result<Fetched> {
        let is_quiet = self.history.latest().is_some_and(|latest| latest.counts.total() <= QUIET_UP_TO);
        if is_quiet && !kind.reads_whole_table() {
            let asked_at = self.job.clock.now();
            let mut pages = self.client.pages(&start.query, start.link.clone());
            if self.job.is_repeated {
                pages = pages.failing_fast();
            }
            match self.cancellable(pages.only_empty_page(Some(&self.slot))).await {
                Ok(Some(page)) => return self.empty_fetch(kind, asked_at, page, note),
                Ok(None) => start.under_way = Some((pages, asked_at)),
                Err(error) => shrink_pages(&mut start.query, error)?,
            }
        }
        self.wait_for_reader().await?;
        let reading = start.query.reading;
        let mut draft = self.read(kind, start).await?;
        if self.versions_went_back(&draft) {
            if kind == FetchKind::Delta {
                return Err(TrackingError::VersionsWentBack);
            }
            self.warn(TrackingError::VersionsWentBack.to_string());
        }
        if kind == FetchKind::Compare && !draft.cut_short {
            draft.judge =
                with_judge(draft.judge, |judge| judge.stage_missing(Arrival::NotInRead, &HashSet::new())).await?.0;
        }
        let cursor = self.cursor_after(&draft);
        // Without etags, only the feed can say which rows a long baseline read ahead of its link. That merely
        // explains them later, so failure is no error.
        let is_long_baseline = kind == FetchKind::Baseline && reading == Reading::Tracked && draft.several_pages;
        let reported = match is_long_baseline && self.tracker().layout.table.may_lack_etags() {
            true => self.reported_since(&cursor).await.ok().flatten().unwrap_or_default(),
            false => HashSet::new(),
        };
        self.publish(draft, cursor, note, reported).await
    }

    /// Most fetches of most tables end here, without a thread or a connection to the file.
    fn empty_fetch(&self, kind: FetchKind, asked_at: Timestamp, page: Page, note: Option<String>) -> Result<Fetched> {
        // An empty delta may come without a link, which leaves the old one in force.
        let cursor = match page.delta_link.filter(|_| kind == FetchKind::Delta) {
            Some(link) => {
                self.client.environment().admit(&link).map_err(DataverseError::from)?;
                if link_went_back(&self.tracker().layout.table, &self.history.cursor, &link) {
                    return Err(TrackingError::VersionsWentBack);
                }
                Cursor::DeltaLink { link, issued: asked_at }
            }
            None => self.history.cursor.clone(),
        };
        let publication = Publication { note, ..self.publication(kind, asked_at, cursor) };
        Ok(Fetched::Empty(Box::new((self.history.clone(), publication))))
    }

    /// As for a fetch that staged nothing.
    pub fn publication(&self, kind: FetchKind, fetched_at: Timestamp, cursor: Cursor) -> Publication {
        Publication {
            number: self.number,
            user: self.job.user.clone(),
            exchanges: self.task_progress.request_log.take_exchanges(),
            ..Publication::of_nothing(&self.history, kind, fetched_at, cursor)
        }
    }

    pub async fn publish(
        &self,
        draft: Draft,
        cursor: Cursor,
        note: Option<String>,
        reported: HashSet<RowKey>,
    ) -> Result<Fetched> {
        if self.job.cancel.is_cancelled() {
            return Err(TrackingError::Cancelled);
        }
        self.task_progress.enter(Phase::Saving);
        let Draft { judge, several_pages, cut_short, usual_page_size, .. } = draft;
        let was_shrunk = judge.staging.history().tracker.page_size != usual_page_size;
        let settled_from = judge.settled_from();
        let all_read_ahead = judge.kind.is_resync() || (judge.kind == FetchKind::Baseline && several_pages);
        let read_ahead_from = if all_read_ahead { self.history.next_version() } else { settled_from };
        let bare = self.publication(judge.kind, judge.started_at, cursor);
        let publication = Publication { cut_short, note, read_ahead_from, settled_from, reported, ..bare };
        let fetch = blocking(move || judge.staging.publish(publication)).await?;
        if was_shrunk {
            let id = self.tracker().id;
            self.job
                .with_session(move |session, lease| {
                    session.amend_tracker(lease, id, |it| it.page_size = usual_page_size)
                })
                .await?;
        }
        self.job.progress_set.count_published();
        tracing::info!(tracker = self.tracker().name, number = fetch.number, kind = ?fetch.kind, "published: {}", fetch.outcome());
        Ok(Fetched::Published(Box::new(fetch)))
    }

    pub fn versions_went_back(&self, draft: &Draft) -> bool {
        let went_back = |link: &String| link_went_back(&self.tracker().layout.table, &self.history.cursor, link);
        draft.judge.versions_went_back() || draft.delta_link.as_ref().is_some_and(went_back)
    }

    pub fn whole_table(&self) -> Start {
        let reading = if self.tracker().mode == Mode::Tracking { Reading::Tracked } else { Reading::Plain };
        self.start_at(reading, self.client.table_link(&self.tracker().layout))
    }

    pub fn changes_since(&self, cursor: &Cursor) -> Start {
        match cursor {
            Cursor::DeltaLink { link, .. } => self.start_at(Reading::Delta, link.clone()),
            Cursor::ModifiedSince(newest) => {
                let since = newest.saturating_sub(POLL_OVERLAP).unwrap_or(*newest);
                self.start_at(Reading::Plain, self.client.modified_since_link(&self.tracker().layout, since))
            }
            Cursor::AboveVersion(cursor) => {
                self.start_at(Reading::Plain, self.client.versions_above_link(&self.tracker().layout, cursor.above))
            }
            Cursor::Start => self.whole_table(),
        }
    }

    fn start_at(&self, reading: Reading, link: String) -> Start {
        Start { query: Query::new(self.tracker(), reading), link, under_way: None }
    }

    pub fn cursor_after(&self, Draft { judge, delta_link, .. }: &Draft) -> Cursor {
        match (self.tracker().mode, delta_link, judge.newest_modified) {
            (Mode::Tracking, Some(link), _) => Cursor::DeltaLink { link: link.clone(), issued: judge.started_at },
            // After a restore the counter stands below the cursor, which would then never see a write.
            (Mode::Versions, ..) if judge.kind.is_resync() && judge.versions_went_back() => {
                Cursor::AboveVersion(VersionCursor::above(judge.highest_version.unwrap_or_default()))
            }
            (Mode::Versions, ..) if let Cursor::AboveVersion(before) = &self.history.cursor => {
                let began = judge.began_at_service.unwrap_or(judge.started_at);
                let ended = began.checked_add(self.job.clock.now().duration_since(judge.started_at)).unwrap_or(began);
                Cursor::AboveVersion(before.after_poll(began, ended, judge.highest_version))
            }
            (Mode::Modifiedon, _, Some(newest)) => {
                // Once a poll has found nothing new after the overlap has run out, no write is left to commit at or
                // before `newest`. Otherwise a quiet table's last bulk load would be read again for ever.
                let past_newest = newest.checked_add(POLL_OVERLAP + SignedDuration::from_secs(1)).unwrap_or(newest);
                let found_nothing = judge.staging.next_version() == self.history.next_version();
                let is_settled = found_nothing && judge.began_at_service.is_some_and(|began| began > past_newest);
                let newest = if is_settled { past_newest } else { newest };
                match self.history.cursor {
                    Cursor::ModifiedSince(before) => Cursor::ModifiedSince(before.max(newest)),
                    _ => Cursor::ModifiedSince(newest),
                }
            }
            _ => self.history.cursor.clone(),
        }
    }

    /// An edit to a column that the table gained after the baseline looks like no edit at all. This only explains, so
    /// failure is no error.
    async fn look_for_new_columns(&self) {
        let tracker = self.tracker();
        if tracker.every_column == Some(false) {
            return;
        }
        let Ok(mut lacking) = self.cancellable(self.client.without_retries().columns(&tracker.layout.table)).await
        else {
            return;
        };
        let layout = &tracker.layout;
        lacking.retain(|it| {
            it.is_among_all() && it.logical_name != layout.table.key && layout.position(&it.logical_name).is_none()
        });
        // Where it is not known how a tracker began, one that lacks only a few columns will have begun with all.
        if tracker.every_column.is_none() && lacking.len() * 10 > layout.columns.len() {
            return;
        }
        if !lacking.is_empty() {
            let names = lacking.iter().map(|column| format!("{} ({})", column.display_name, column.logical_name));
            self.warn(format!(
                "{name} does not fetch {}, which its table has now, so an edit there shows as an unchanged row. A new \
                 baseline includes it: `dvdelta baseline {}`, or F4 in the explorer.",
                names.format(", "),
                layout.table.logical_name,
                name = tracker.name,
            ));
        }
        if lacking != tracker.new_columns {
            let id = tracker.id;
            let _ = self
                .job
                .with_session(move |session, lease| session.amend_tracker(lease, id, |it| it.new_columns = lacking))
                .await;
        }
    }

    /// Deletes a failed fetch's pages. A baseline keeps its own, to go on from.
    async fn give_back_space(&self) {
        if self.task_progress.has_rows() {
            let lease = Arc::clone(&self.job.lease);
            let tracker = self.tracker().id;
            // If this fails too, the next fetch does it.
            let _ = blocking(move || Staging::open(lease, tracker)?.resume()).await;
        }
    }
}
