//! Moving pages from the service to the judge. Downloading, parsing, assessing, judging and saving each run on their
//! own thread.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::assess::{Assessed, SnapshotLookup};
use super::fetch::TrackerFetch;
use super::judge::{Judge, Judged};
use super::{Result, TrackingError};
use crate::background::{blocking, joined};
use crate::dataverse::{DataverseError, Page, Pages, Query, Reading, Reason};
use crate::model::{Batch, FetchKind, RowKey};
use crate::session::{self, SessionError, Staging};

const LOOKUPS_AT_ONCE: usize = 4;
/// Judged pages wait here while a checkpoint waits for the disk.
const PAGES_UNSAVED: usize = 2;

/// A virtual table's provider may stop at this many rows without saying so.
const VIRTUAL_ROW_LIMIT: u64 = 1000;

/// Where a read begins.
pub struct Start {
    pub query: Query,
    pub link: String,
    /// Set if its first page has been asked for already, with the time of that.
    pub under_way: Option<(Pages, Timestamp)>,
}

/// A fetch that has been read and not yet published.
pub struct Draft {
    pub judge: Judge,
    pub delta_link: Option<String>,
    /// A read of several pages can hold values newer than its link.
    pub several_pages: bool,
    /// The read may have ended before the table did, and so proves no deletion.
    pub cut_short: bool,
    /// For later reads.
    pub usual_page_size: u32,
}

#[derive(Default)]
struct Ending {
    delta_link: Option<String>,
    pages: u64,
    entries: u64,
}

impl Ending {
    fn is_complete(&self, reading: Reading) -> bool {
        // An empty delta may come without a link, which leaves the old one in force.
        self.delta_link.is_some() || reading == Reading::Plain || (reading == Reading::Delta && self.entries == 0)
    }
}

/// Runs a step of the judge's off the async threads, and hands the judge back.
pub async fn with_judge<T: Send + 'static>(
    mut judge: Judge,
    step: impl FnOnce(&mut Judge) -> session::Result<T> + Send + 'static,
) -> Result<(Judge, T)> {
    Ok(blocking(move || step(&mut judge).map(|result| (judge, result))).await?)
}

/// Hands the error back if smaller pages are no cure for it.
pub fn shrink_pages(query: &mut Query, error: TrackingError) -> Result<()> {
    let TrackingError::Dataverse(cause) = &error else { return Err(error) };
    query.page_size = cause.smaller_page_size(query.page_size).ok_or(error)?;
    Ok(())
}

impl TrackerFetch {
    /// Reads to the end, starting over with smaller pages or without labels where that is what it takes.
    pub async fn read(&self, kind: FetchKind, start: Start) -> Result<Draft> {
        let Start { mut query, link, under_way } = start;
        let lease = Arc::clone(&self.job.lease);
        let tracker = self.tracker().id;
        let clock = self.job.clock;
        let judge = blocking(move || Judge::new(Staging::open(lease, tracker)?, kind, clock)).await?;
        let (mut judge, resume_at) = with_judge(judge, Judge::resume).await?;
        let mut resumed = resume_at.is_some();
        let mut usual_page_size = self.tracker().page_size;
        let mut pages = match under_way {
            Some((pages, asked_at)) => {
                judge.started_at = asked_at;
                pages
            }
            None => self.client.pages(&query, resume_at.unwrap_or_else(|| link.clone())),
        };
        loop {
            let ending;
            (judge, ending) = self.pump(judge, pages).await?;
            let has_partial_baseline =
                kind == FetchKind::Baseline && judge.staging.next_version() > self.history.next_version();
            let mut failure = None;
            match ending {
                Ok(ending) if ending.is_complete(query.reading) => {
                    let cut_short =
                        query.reading == Reading::Plain && kind.reads_whole_table() && self.may_be_cut_short(&ending);
                    let judge = self.settle(judge, &query).await?;
                    return Ok(Draft {
                        judge,
                        delta_link: ending.delta_link,
                        several_pages: resumed || ending.pages > 1,
                        cut_short,
                        usual_page_size,
                    });
                }
                Ok(_) if query.labels => query.labels = false,
                Ok(_) => {
                    query.labels = self.tracker().labels;
                    failure = Some(TrackingError::NoDeltaLink);
                }
                Err(error) if resumed && self.ends_resuming(&error) => {}
                Err(TrackingError::Dataverse(DataverseError::Refused(refusal)))
                    if resumed && refusal.reason() == Reason::Other =>
                {
                    return Err(TrackingError::LinkRefused(refusal));
                }
                // The pages of one read must all have one size, so only a page that can never fit is worth those read.
                Err(TrackingError::Dataverse(error))
                    if has_partial_baseline && !matches!(error, DataverseError::TooLarge { .. }) =>
                {
                    return Err(error.into());
                }
                Err(error) if !matches!(error, TrackingError::Dataverse(_)) => return Err(error),
                Err(error) => {
                    let is_oversized = matches!(error, TrackingError::Dataverse(DataverseError::TooLarge { .. }));
                    if let Err(error) = shrink_pages(&mut query, error) {
                        failure = Some(error);
                    } else if is_oversized && kind == FetchKind::Baseline {
                        usual_page_size = query.page_size;
                    }
                }
            }
            // A baseline must resume at the size that it began with. One oversized delta or one outage must not slow
            // all later reads.
            let page_size =
                if kind == FetchKind::Baseline && failure.is_none() { query.page_size } else { usual_page_size };
            let labels = query.labels;
            tracing::info!(
                tracker = self.tracker().name,
                page_size = query.page_size,
                labels,
                "starting the read over"
            );
            let start_over =
                move |judge: &mut Judge| judge.restart().and_then(|()| judge.staging.adapt(page_size, labels));
            judge = with_judge(judge, start_over).await?.0;
            if let Some(failure) = failure {
                return Err(failure);
            }
            resumed = false;
            pages = self.client.pages(&query, link.clone());
        }
    }

    /// Whether an interrupted baseline cannot go on from its link, and has to start over.
    fn ends_resuming(&self, error: &TrackingError) -> bool {
        let TrackingError::Dataverse(cause) = error else { return false };
        self.gives_up_link(error)
            || matches!(cause, DataverseError::ForeignLink(_))
            || cause.reason() == Some(Reason::BadPagingCookie)
    }

    fn may_be_cut_short(&self, ending: &Ending) -> bool {
        let is_at_limit = self.tracker().layout.table.may_lack_etags() && ending.entries == VIRTUAL_ROW_LIMIT;
        if is_at_limit {
            self.warn(format!(
                "The read of {} ended at exactly 1,000 rows, where a virtual table can be cut short. So no row is \
                 called deleted for being absent from it.",
                self.tracker().name
            ));
        }
        is_at_limit
    }

    /// The outer error is the session's. After the inner one, the judge can start over.
    async fn pump(&self, mut judge: Judge, mut pages: Pages) -> Result<(Judge, Result<Ending>)> {
        let (sender, parsed) = mpsc::channel(1);
        // No page waits here, since each takes megabytes.
        let (assessed, unjudged) = sync_channel(0);
        let assessing = self.assess_ahead(&judge, parsed, assessed);
        let (judged, unsaved) = mpsc::channel(PAGES_UNSAVED);
        let saving = self.save_behind(&judge, unsaved);
        let saver = judged.clone();
        let request_log = Arc::clone(&self.task_progress.request_log);
        let spent = pages.returns();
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
                ending.pages += 1;
                ending.entries += page.batch.len() as u64;
                let _ = sender.send(page).await;
            }
            Ok::<_, TrackingError>(ending)
        });
        let ending = reading.await.and_then(|ending| {
            let admitted = ending.delta_link.as_deref().map(|link| self.client.environment().admit(link));
            admitted.transpose().map_err(|foreign| TrackingError::Dataverse(foreign.into()))?;
            Ok(ending)
        });
        let assessed = joined(assessing.await);
        let judge = joined(judging.await);
        let saved = joined(saving.await);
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
        let lease = Arc::clone(&self.job.lease);
        let tracker = judge.staging.history().tracker.clone();
        let kind = judge.kind;
        move || SnapshotLookup::open(&lease, tracker, kind)
    }

    /// Saves judged pages through a connection of its own.
    fn save_behind(&self, judge: &Judge, mut pages: mpsc::Receiver<Judged>) -> JoinHandle<session::Result<()>> {
        let lease = Arc::clone(&self.job.lease);
        let tracker = self.tracker().id;
        let task_progress = Arc::clone(&self.task_progress);
        let mut rows = u64::from(judge.staging.next_version().0 - judge.staging.history().next_version().0);
        self.task_progress.resume_at(rows);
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

    /// The keys that a read returns. Nothing is stored, and no link moves.
    pub async fn keys_from(&self, Start { mut query, link, .. }: Start) -> Result<HashSet<RowKey>> {
        let mut keys = HashSet::new();
        let mut pages = self.client.pages(&query, link.clone());
        loop {
            match self.cancellable(pages.next()).await {
                Ok(Some(page)) => keys.extend(page.batch.entries().map(|entry| entry.key)),
                Ok(None) => return Ok(keys),
                Err(error) => {
                    shrink_pages(&mut query, error)?;
                    pages = self.client.pages(&query, link.clone());
                }
            }
        }
    }
}
