//! Moving pages from the service to the judge. Downloading, parsing, assessing, judging and saving each run on their
//! own thread.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::assess::{Assessed, SnapshotLookup};
use super::judge::{Judge, Judged};
use super::progress::{Phase, TaskProgress};
use super::{Result, TrackingError};
use crate::background::{blocking, joined};
use crate::dataverse::{Client, DataverseError, Page, Query, Reading};
use crate::model::{Batch, Cursor, Fetch, FetchKind, History, RowKey, TrackerId};
use crate::session::{self, Lease, Publication, SessionError, Staging};

const LOOKUPS_AT_ONCE: usize = 4;
/// Judged pages wait here while a checkpoint waits for the disk.
const PAGES_UNSAVED: usize = 2;

/// One tracker's share of a job.
pub struct TrackerFetch {
    pub client: Client,
    pub task_progress: Arc<TaskProgress>,
    pub lease: Arc<Lease>,
    pub cancel: CancellationToken,
    pub tracker: TrackerId,
}

/// A fetch that has been read and not yet published.
pub struct Draft {
    pub judge: Judge,
    pub delta_link: Option<String>,
    /// A read of several pages can hold values newer than its link.
    pub several_pages: bool,
}

#[derive(Default)]
struct Ending {
    delta_link: Option<String>,
    pages: u64,
    entries: u64,
}

/// Runs a step of the judge's off the async threads, and hands the judge back.
pub async fn with_judge<T: Send + 'static>(
    mut judge: Judge,
    step: impl FnOnce(&mut Judge) -> session::Result<T> + Send + 'static,
) -> Result<(Judge, T)> {
    Ok(blocking(move || step(&mut judge).map(|result| (judge, result))).await?)
}

impl TrackerFetch {
    /// Only waits for the service are cancelled, so a cancelled job never leaves a write half done.
    pub async fn cancellable<T, E: Into<TrackingError>>(&self, wait: impl Future<Output = Result<T, E>>) -> Result<T> {
        self.cancel.run_until_cancelled(wait).await.ok_or(TrackingError::Cancelled)?.map_err(Into::into)
    }

    pub async fn history(&self) -> Result<History> {
        let (lease, tracker) = (Arc::clone(&self.lease), self.tracker);
        Ok(blocking(move || Staging::open(lease, tracker).map(|staging| staging.history().clone())).await?)
    }

    pub async fn draft(&self, kind: FetchKind) -> Result<Draft> {
        let (lease, tracker) = (Arc::clone(&self.lease), self.tracker);
        let judge = blocking(move || Judge::new(Staging::open(lease, tracker)?, kind)).await?;
        Ok(Draft { judge, delta_link: None, several_pages: false })
    }

    /// Reads from `link` to the end, starting over with smaller pages or without labels where that is what it takes.
    pub async fn read(&self, kind: FetchKind, reading: Reading, link: &str) -> Result<Draft> {
        let judge = self.draft(kind).await?.judge;
        let mut query = Query::new(&judge.staging.history().tracker, reading);
        let (had_labels, usual_page_size) = (query.labels, query.page_size);
        let (mut judge, mut resume_at) = with_judge(judge, Judge::resume).await?;
        loop {
            let resumed = resume_at.is_some();
            let ending;
            (judge, ending) = self.pump(judge, &query, resume_at.take().unwrap_or_else(|| link.to_owned())).await?;
            let mut failure = None;
            match ending {
                // An empty delta may come without a link, which leaves the old one in force.
                Ok(Ending { delta_link, pages, entries })
                    if delta_link.is_some()
                        || reading == Reading::Plain
                        || (reading, entries) == (Reading::Delta, 0) =>
                {
                    let judge = self.settle(judge, &query).await?;
                    return Ok(Draft { judge, delta_link, several_pages: resumed || pages > 1 });
                }
                Ok(_) if query.labels => query.labels = false,
                Ok(_) => (query.labels, failure) = (had_labels, Some(TrackingError::NoDeltaLink)),
                Err(error) if resumed && error.invalidates_link() => {}
                Err(TrackingError::Dataverse(DataverseError::ForeignLink(_))) if resumed => {}
                Err(TrackingError::Dataverse(error)) => match error.smaller_page_size(query.page_size) {
                    Some(smaller) => query.page_size = smaller,
                    None => return Err(error.into()),
                },
                Err(error) => return Err(error),
            }
            let Query { page_size, labels, .. } = query;
            // A baseline must resume at the size that it began with. One oversized delta must not slow all later ones.
            let page_size = if kind == FetchKind::Baseline { page_size } else { usual_page_size };
            let start_over =
                move |judge: &mut Judge| judge.restart().and_then(|()| judge.staging.adapt(page_size, labels));
            judge = with_judge(judge, start_over).await?.0;
            if let Some(failure) = failure {
                return Err(failure);
            }
        }
    }

    /// The outer error is the session's. After the inner one, the judge can start over.
    async fn pump(&self, mut judge: Judge, query: &Query, link: String) -> Result<(Judge, Result<Ending>)> {
        let (sender, parsed) = mpsc::channel(1);
        // No page waits here, since each takes megabytes.
        let (assessed, unjudged) = sync_channel(0);
        let assessing = self.assess_ahead(&judge, parsed, assessed);
        let (judged, unsaved) = mpsc::channel(PAGES_UNSAVED);
        let (saving, saver) = (self.save_behind(&judge, unsaved), judged.clone());
        let mut pages = self.client.pages(query, link);
        let (request_log, spent) = (Arc::clone(&self.task_progress.request_log), pages.returns());
        let judging = tokio::task::spawn_blocking(move || {
            for (assessed, next_link) in unjudged {
                judge.began_at_service = judge.began_at_service.or(request_log.first_answered());
                let page = judge.prepare(&assessed, next_link)?;
                let _ = spent.send(assessed.batch);
                if judged.blocking_send(page).is_err() {
                    break;
                }
            }
            Ok::<_, SessionError>(judge)
        });
        let reading = self.cancellable(async move {
            let mut ending = Ending::default();
            // A later stage closes its channel only by failing, and its error is then the one reported.
            while let Some(mut page) = tokio::select! {
                page = pages.next() => page?,
                () = sender.closed() => None,
                () = saver.closed() => None,
            } {
                ending.delta_link = page.delta_link.take();
                (ending.pages, ending.entries) = (ending.pages + 1, ending.entries + page.batch.len() as u64);
                let _ = sender.send(page).await;
            }
            Ok::<_, TrackingError>(ending)
        });
        let ending = reading.await.and_then(|ending| {
            let admitted = ending.delta_link.as_deref().map(|link| self.client.environment().admit(link));
            admitted.transpose().map_err(|foreign| TrackingError::Dataverse(foreign.into()))?;
            Ok(ending)
        });
        let (assessed, judge, saved) = (joined(assessing.await), joined(judging.await), joined(saving.await));
        Ok((saved.and(assessed).and(judge)?, ending))
    }

    /// Looks each page's rows up in the snapshot while the judge packs the page before. Each goes on with its next link.
    fn assess_ahead(
        &self,
        judge: &Judge,
        mut pages: mpsc::Receiver<Page>,
        assessed: SyncSender<(Assessed, Option<String>)>,
    ) -> JoinHandle<session::Result<()>> {
        let open = self.lookup_opener(judge);
        tokio::task::spawn_blocking(move || {
            let mut lookup = open()?;
            while let Some(Page { batch, next_link, .. }) = pages.blocking_recv() {
                if assessed.send((lookup.page(batch)?, next_link)).is_err() {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Opening reads the file, so the caller runs it off the async threads.
    fn lookup_opener(&self, judge: &Judge) -> impl FnOnce() -> session::Result<SnapshotLookup> + use<> {
        let (lease, tracker, kind) = (Arc::clone(&self.lease), judge.staging.history().tracker.clone(), judge.kind);
        move || SnapshotLookup::open(&lease, tracker, kind)
    }

    /// Saves judged pages through a connection of its own.
    fn save_behind(&self, judge: &Judge, mut pages: mpsc::Receiver<Judged>) -> JoinHandle<session::Result<()>> {
        let (lease, tracker, task_progress) = (Arc::clone(&self.lease), self.tracker, Arc::clone(&self.task_progress));
        let mut rows = u64::from(judge.staging.next_version().0 - judge.staging.history().next_version().0);
        tokio::task::spawn_blocking(move || {
            let mut staging = Staging::open(lease, tracker)?;
            while let Some(Judged { page, bookmark, entries, is_last }) = pages.blocking_recv() {
                if is_last {
                    staging.leave_checkpoint_to_publishing()?;
                }
                staging.save(page, &task_progress.request_log.take_exchanges(), bookmark.as_ref())?;
                rows += entries as u64;
                task_progress.set_rows(rows);
            }
            Ok(())
        })
    }

    /// Where an id came both as a row and as a deletion, order proves nothing, so this asks for the row itself.
    async fn settle(&self, judge: Judge, query: &Query) -> Result<Judge> {
        let (mut judge, unsettled) = with_judge(judge, Judge::begin_settling).await?;
        if unsettled.is_empty() {
            return Ok(judge);
        }
        let mut lookup = blocking(self.lookup_opener(&judge)).await?;
        let look_up = |(id, partition): (_, Option<String>)| async move {
            self.client.look_up(query, id, partition.as_deref()).await
        };
        let mut answers = stream::iter(unsettled).map(look_up).buffered(LOOKUPS_AT_ONCE).ready_chunks(100);
        while let Some(batches) =
            self.cancellable(async { answers.next().await.map(Result::<Vec<Batch>, _>::from_iter).transpose() }).await?
        {
            let take = move |judge: &mut Judge| {
                batches.into_iter().try_for_each(|batch| judge.take(&lookup.answer(batch)?)).map(|()| lookup)
            };
            (judge, lookup) = with_judge(judge, take).await?;
        }
        Ok(judge)
    }

    /// The keys that a read from `link` returns. Nothing is stored, and no link moves.
    pub async fn keys_from(&self, mut query: Query, link: &str) -> Result<HashSet<RowKey>> {
        let mut keys = HashSet::new();
        let mut pages = self.client.pages(&query, link.to_owned());
        self.cancellable(async {
            loop {
                match pages.next().await {
                    Ok(Some(page)) => keys.extend(page.batch.entries().map(|entry| entry.key)),
                    Ok(None) => return Ok::<_, TrackingError>(keys),
                    Err(error) => {
                        query.page_size = error.smaller_page_size(query.page_size).ok_or(error)?;
                        pages = self.client.pages(&query, link.to_owned());
                    }
                }
            }
        })
        .await
    }

    pub async fn publish(
        &self,
        draft: Draft,
        cursor: Cursor,
        note: Option<String>,
        reported: HashSet<RowKey>,
    ) -> Result<Fetch> {
        if self.cancel.is_cancelled() {
            return Err(TrackingError::Cancelled);
        }
        self.task_progress.enter(Phase::Saving);
        let Draft { judge, several_pages, .. } = draft;
        let (kind, settled_from) = (judge.kind, judge.settled_from());
        let all_read_ahead = kind.is_resync() || (kind == FetchKind::Baseline && several_pages);
        let publication = Publication {
            kind,
            fetched_at: judge.started_at,
            note,
            cursor,
            read_ahead_from: if all_read_ahead { judge.staging.history().next_version() } else { settled_from },
            settled_from,
            reported,
            exchanges: self.task_progress.request_log.take_exchanges(),
        };
        Ok(blocking(move || judge.staging.publish(publication)).await?)
    }
}
