//! Reading the rows from before a recording's start, beside its fetches.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{StreamExt, stream};
use itertools::Itertools;
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;

use super::ranges::{PageRequest, RangePlanner};
use crate::background::blocking;
use crate::dataverse::{self, Client, DataverseError, Query, Reading};
use crate::model::{Batch, History, Tracker, VersionRange};
use crate::session::{self, Lease, Session, SessionError, Staging};
use crate::tracking::{Phase, ProgressSet, Result, TaskProgress, TrackingError};

const TABLES_AT_ONCE: usize = 4;
/// Each stream holds a page in memory, so the service's hint is followed only this far.
const MOST_STREAMS: usize = 16;
/// Between tries to take the lease from another process.
const LEASE_PAUSE: Duration = Duration::from_millis(100);

/// It takes the session's lease only to save, so fetches go on meanwhile, also those of another process.
pub struct Fill {
    pub client: Client,
    pub session: PathBuf,
    /// Held by whatever in this process has the lease.
    pub writer: Arc<Mutex<()>>,
    pub progress_set: ProgressSet,
    pub cancel: CancellationToken,
}

/// Every row of a range, as it was when it was read.
struct RangeRead {
    range: VersionRange,
    batch: Batch,
    /// From the lowest version in the batch to the highest.
    span: Option<VersionRange>,
}

impl Fill {
    /// A failure or a cancellation keeps every page that was saved.
    pub async fn run(&self, histories: Vec<History>) -> Result<()> {
        let tables = histories.iter().map(|history| history.tracker.layout.table.clone()).collect_vec();
        let filling = stream::iter(histories).map(|history| self.fill_table(history));
        let filling = filling.buffer_unordered(TABLES_AT_ONCE).collect::<Vec<_>>();
        let outcomes = self.progress_set.with_sizes(&self.client, &tables, filling).await;
        let path = self.session.clone();
        blocking(move || Session::open(&path)?.checkpoint()).await?;
        outcomes.into_iter().collect()
    }

    async fn fill_table(&self, history: History) -> Result<()> {
        let task = self.progress_set.task(&history.tracker.name);
        task.enter(Phase::Filling);
        task.resume_at(history.latest().map_or(0, |latest| latest.rows));
        let unread = history.recorded.iter().flat_map(|recorded| recorded.unread.clone()).collect_vec();
        let (sender, receiver) = mpsc::channel(self.streams());
        let client = self.client.logging_to(task.request_log.clone());
        let reading = self.cancel.run_until_cancelled(self.read(&client, &history.tracker, &unread, sender));
        let (read, saved) = tokio::join!(reading, self.save(&history.tracker, &task, receiver));
        saved?;
        read.ok_or(TrackingError::Cancelled)?.map_err(|error| TrackingError::from(error).explained(None))
    }

    fn streams(&self) -> usize {
        self.client.scheduler().pages_at_once().min(MOST_STREAMS)
    }

    async fn read(
        &self,
        client: &Client,
        tracker: &Tracker,
        unread: &[VersionRange],
        pages: mpsc::Sender<RangeRead>,
    ) -> dataverse::Result<()> {
        let mut planner = RangePlanner::new(unread, tracker.page_size);
        let mut in_flight = FuturesUnordered::new();
        loop {
            while in_flight.len() < self.streams()
                && let Some(request) = planner.next_request()
            {
                in_flight.push(async move { (request, read_page(client, tracker, request).await) });
            }
            match in_flight.next().await {
                None => return Ok(()),
                Some((request, Err(error))) => {
                    planner.shrink_pages(request, error.smaller_page_size(request.size).ok_or(error)?)
                }
                Some((request, Ok(read))) => {
                    planner.answered(request, read.span, read.batch.len(), read.range.up_to);
                    // The saver closes its channel only by failing, and its error is then the one reported.
                    if pages.send(read).await.is_err() {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Saves in one commit whatever has arrived during the commit before.
    async fn save(&self, tracker: &Tracker, task: &TaskProgress, mut pages: mpsc::Receiver<RangeRead>) -> Result<()> {
        let mut arrived = Vec::new();
        while pages.recv_many(&mut arrived, MOST_STREAMS).await > 0 {
            let _writer = self.cancel.run_until_cancelled(self.writer.lock()).await.ok_or(TrackingError::Cancelled)?;
            let lease = self.wait_for_lease().await?;
            arrived.extend(std::iter::from_fn(|| pages.try_recv().ok()).take(MOST_STREAMS));
            let (batches, ranges): (Vec<_>, Vec<_>) = arrived.drain(..).map(|read| (read.batch, read.range)).unzip();
            let id = tracker.id;
            task.set_rows(blocking(move || Staging::open(lease, id)?.add_earlier_rows(&batches, &ranges)).await?);
            task.request_log.take_exchanges();
        }
        Ok(())
    }

    async fn wait_for_lease(&self) -> Result<Arc<Lease>> {
        loop {
            let path = self.session.clone();
            let taken: session::Result<_> = blocking(move || Lease::take(&Session::open(&path)?)).await;
            if !matches!(taken, Err(SessionError::Busy)) {
                return Ok(Arc::new(taken?));
            }
            self.cancel.run_until_cancelled(tokio::time::sleep(LEASE_PAUSE)).await.ok_or(TrackingError::Cancelled)?;
        }
    }
}

/// Reads the low end of the request's range. The next page is asked for by version, so no link has to stay valid.
async fn read_page(client: &Client, tracker: &Tracker, request: PageRequest) -> dataverse::Result<RangeRead> {
    let PageRequest { range, size, .. } = request;
    let query = Query { page_size: size, ..Query::new(tracker, Reading::Plain) };
    let mut pages = client.pages(&query, client.version_range_link(&tracker.layout, range)).without_read_ahead();
    while let Some(page) = pages.next().await? {
        let versions =
            page.batch.entries().map(|entry| tracker.layout.version_of(entry.row?)).collect::<Option<Vec<_>>>();
        let is_as_asked = |it: &Vec<u64>| it.is_sorted() && it.iter().all(|version| range.contains(*version));
        let versions = versions.filter(is_as_asked).ok_or_else(|| DataverseError::Unreadable {
            why: "its rows are not those of the versions asked for, in their order".into(),
            request_id: None,
        })?;
        if let Some((lowest, highest)) = versions.first().zip(versions.last()) {
            let may_go_on = page.next_link.is_some() || versions.len() >= size as usize;
            let range = if may_go_on { VersionRange { up_to: *highest, ..range } } else { range };
            return Ok(RangeRead {
                range,
                batch: page.batch,
                span: Some(VersionRange { above: lowest - 1, up_to: *highest }),
            });
        }
    }
    Ok(RangeRead { range, batch: Batch::default(), span: None })
}
