//! What the workspace asks for: one round of fetches or resyncs over some trackers, side by side.

use std::sync::{Arc, Mutex, PoisonError};

use futures_util::{StreamExt, stream};
use itertools::Itertools;
use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::fetch::{Fetched, TrackerFetch};
use super::{Clock, ProgressSet, Result, TrackingError};
use crate::background::blocking;
use crate::dataverse::Client;
use crate::model::{Fetch, History, Tracker, User};
use crate::problem::Hinted;
use crate::session::{self, FailedAttempt, Lease, Session};

/// A few more than the scheduler lets ask at once, so that it is never idle.
const TRACKERS_AT_ONCE: usize = 32;
/// Each reader holds several pages in memory, so the service's hint is followed only this far.
const MOST_READERS: usize = 8;
/// So that one or two long reads hold no other table up.
const FEWEST_READERS: usize = 4;

/// One signed-in user's turn at a session.
#[derive(Clone, Debug)]
pub struct FetchJob {
    pub client: Client,
    pub user: User,
    pub lease: Arc<Lease>,
    pub consent: Consent,
    pub clock: Clock,
    /// It is one of a watch's, so a table that fails at once is left to the next and holds no other up.
    pub is_repeated: bool,
    pub progress_set: ProgressSet,
    pub cancel: CancellationToken,
    /// One for each tracker that may judge and save rows at a time.
    pub(super) readers: Arc<Semaphore>,
    /// Why the empty fetches and failures of a round were not saved. It waits, so that the published ones are still shown.
    unsaved: Arc<Mutex<Option<TrackingError>>>,
}

/// What is done only when the user has said so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Consent {
    /// Go on from someone else's fetches, though they may have seen other rows or values.
    pub other_user: bool,
    /// Give up a link that is refused for a reason that is not understood.
    pub replace_link: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Finishes the baseline instead, where that was interrupted.
    Fetch { note: Option<String> },
    /// First stops fetching the columns with these Web API names, in the tables that have lost them.
    Resync { drop: Vec<String> },
}

/// What an operation did to one tracker. A resync can record a fetch and still fail.
#[derive(Debug)]
pub struct Report {
    pub tracker: Tracker,
    pub fetches: Vec<Fetch>,
    /// Whole sentences.
    pub warning: Option<String>,
    pub outcome: Result<()>,
}

impl Report {
    pub fn new(tracker: Tracker) -> Self {
        Self { tracker, fetches: Vec::new(), warning: None, outcome: Ok(()) }
    }

    pub(super) fn warn(&mut self, sentences: String) {
        self.warning = Some(self.warning.take().into_iter().chain([sentences]).unique().join(" "));
    }

    pub fn has_changes(&self) -> bool {
        self.fetches.iter().any(|fetch| fetch.counts.total() > 0)
    }
}

impl FetchJob {
    pub fn new(client: Client, user: User, lease: Arc<Lease>) -> Self {
        let readers = Arc::new(Semaphore::new(client.scheduler().pages_at_once().clamp(FEWEST_READERS, MOST_READERS)));
        let progress_set = ProgressSet::default();
        Self {
            client,
            user,
            lease,
            consent: Consent::default(),
            clock: Clock::default(),
            is_repeated: false,
            unsaved: Arc::default(),
            progress_set,
            cancel: CancellationToken::new(),
            readers,
        }
    }

    /// One report for each tracker, in order. One tracker's failure leaves the others' fetches intact. Follow it with
    /// [`FetchJob::finish`].
    pub async fn perform(&self, operation: &Operation, trackers: Vec<Tracker>) -> Result<Vec<Report>> {
        self.check_organization().await?;
        let mut reports = trackers.into_iter().map(Report::new).collect_vec();
        match operation {
            Operation::Fetch { note } => self.fetch_each(&mut reports, note).await?,
            Operation::Resync { drop } => self.resync_each(&mut reports, drop).await?,
        }
        Ok(reports)
    }

    /// Makes the session file whole by itself, and says if anything could not be saved.
    pub async fn finish(&self) -> Result<()> {
        let checkpoint = self.with_session(|session, _| session.checkpoint()).await;
        self.unsaved.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(checkpoint, Err)
    }

    pub async fn check_organization(&self) -> Result<()> {
        let Some(organization) = self.client.organization() else { return Ok(()) };
        self.with_session(move |session, _| session.check_organization(organization)).await
    }

    /// Refuses to go on from someone else's fetches without consent. With it, returns a warning.
    pub fn check_user(&self, history: &History) -> Result<Option<String>> {
        match TrackingError::for_other_user(history, &self.user) {
            Some(error) if !self.consent.other_user => Err(error),
            accepted => Ok(accepted.map(|error| error.to_string())),
        }
    }

    /// Only waits are cancelled, so a cancelled job never leaves a write half done.
    pub async fn cancellable<T, E: Into<TrackingError>>(&self, wait: impl Future<Output = Result<T, E>>) -> Result<T> {
        self.cancel.run_until_cancelled(wait).await.ok_or(TrackingError::Cancelled)?.map_err(Into::into)
    }

    pub async fn with_session<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Session, &Lease) -> session::Result<T> + Send + 'static,
    ) -> Result<T> {
        let lease = Arc::clone(&self.lease);
        Ok(blocking(move || work(&lease.open_session()?, &lease)).await?)
    }

    pub(super) async fn fetch_each(&self, reports: &mut [Report], note: &Option<String>) -> Result<()> {
        let fetch = |fetch: TrackerFetch| fetch.fetch(note.clone());
        self.round(reports.iter_mut().filter(|report| report.outcome.is_ok()).collect(), fetch).await
    }

    /// Runs `work` for each report's tracker as a part of the session's next fetch. What brought no rows is saved at
    /// the end, in one commit: were it lost, the next fetch would only ask again from the old link.
    pub(super) async fn round<F: Future<Output = (Result<Fetched>, Vec<String>)>>(
        &self,
        mut reports: Vec<&mut Report>,
        work: impl Fn(TrackerFetch) -> F,
    ) -> Result<()> {
        let trackers = reports.iter().map(|report| report.tracker.clone()).collect_vec();
        let (last_number, histories) = self
            .with_session(|session, _| {
                session.reading(|| {
                    let histories: Vec<History> =
                        trackers.into_iter().map(|it| session.latest_history(it)).try_collect()?;
                    Ok((session.last_fetch_number()?, histories))
                })
            })
            .await?;
        let started_at = self.clock.now();
        self.progress_set.expect_tables(histories.len());
        let running = stream::iter(histories.into_iter().enumerate()).map(|(index, history)| {
            let fetching = work(TrackerFetch::new(self, history, last_number + 1));
            async move { (index, fetching.await) }
        });
        let mut ended = running.buffer_unordered(TRACKERS_AT_ONCE);
        let mut empty = Vec::new();
        let mut failed = Vec::new();
        while let Some((index, (outcome, warnings))) = ended.next().await {
            self.progress_set.finish_table();
            let report = &mut *reports[index];
            warnings.into_iter().for_each(|warning| report.warn(warning));
            report.outcome = outcome.map(|fetched| match fetched {
                Fetched::Published(fetch) => report.fetches.push(*fetch),
                Fetched::Empty(unsaved) => empty.push((index, *unsaved)),
            });
            if let Err(error) = &report.outcome {
                tracing::warn!(tracker = report.tracker.name, remedy = ?error.remedy(), "not fetched");
                failed.extend(failed_attempt(&report.tracker, started_at, error));
            }
        }
        tracing::info!(
            number = last_number + 1,
            tables = reports.len(),
            empty = empty.len(),
            failed = failed.len(),
            "fetch ended"
        );
        if empty.is_empty() && failed.is_empty() {
            return Ok(());
        }
        let (indices, empty): (Vec<_>, Vec<_>) = empty.into_iter().unzip();
        let saved = self.with_session(move |session, lease| session.save_outcomes(lease, empty, &failed)).await;
        match saved {
            Ok(fetches) => {
                indices.into_iter().zip(fetches).for_each(|(index, fetch)| reports[index].fetches.push(fetch))
            }
            Err(error) => *self.unsaved.lock().unwrap_or_else(PoisonError::into_inner) = Some(error),
        }
        Ok(())
    }
}

/// `None` where the service was not what stood in the way.
fn failed_attempt(tracker: &Tracker, at: Timestamp, error: &TrackingError) -> Option<FailedAttempt> {
    (!matches!(error, TrackingError::Cancelled | TrackingError::OtherUser { .. })).then(|| FailedAttempt {
        tracker: tracker.id,
        at,
        cause: error.to_string(),
        versions_went_back: matches!(error, TrackingError::VersionsWentBack),
    })
}
