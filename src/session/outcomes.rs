//! Writing down how a fetch ended for each tracker.

use jiff::Timestamp;

use super::fetch_record::{FetchRecord, Nanoseconds};
use super::records::{Record, numbered_slot};
use super::{Lease, Publication, Result, Session};
use crate::model::{Failure, Fetch, FetchKind, History, Tracker, TrackerId};

/// The last few tries tell enough about an empty fetch.
const EMPTY_FETCH_REQUESTS: usize = 3;

/// An attempt that left no fetch.
#[derive(Debug)]
pub struct FailedAttempt {
    pub tracker: TrackerId,
    pub at: Timestamp,
    pub cause: String,
    pub versions_went_back: bool,
}

impl Session {
    /// Publishes fetches that staged nothing, and notes failures, for any number of trackers in one commit. Each
    /// history is the tracker's from before the fetch.
    pub fn save_outcomes(
        &self,
        lease: &Lease,
        empty: Vec<(History, Publication)>,
        failed: &[FailedAttempt],
    ) -> Result<Vec<Fetch>> {
        let _turn = lease.turn();
        self.write(|| {
            failed.iter().try_for_each(|attempt| self.add_failure(attempt))?;
            let publish = |(history, publication): (History, Publication)| {
                let fetch = publication.uncounted_fetch(&history, history.next_version());
                self.add_fetch(&history.tracker, &fetch, publication).map(|()| fetch)
            };
            empty.into_iter().map(publish).collect()
        })
    }

    /// Gives a number to a fetch in which no tracker may have taken part. It does nothing for one that has its time.
    pub fn save_round(&self, lease: &Lease, number: u32, fetched_at: Timestamp) -> Result<()> {
        let _turn = lease.turn();
        self.write(|| self.add_round(number, fetched_at))
    }

    fn add_round(&self, number: u32, fetched_at: Timestamp) -> Result<()> {
        if number > self.last_fetch_number()? {
            Nanoseconds::from(fetched_at).save(&self.connection, number.into())?;
            self.change_header(|header| header.last_fetch = number)?;
        }
        Ok(())
    }

    pub(super) fn add_fetch(&self, tracker: &Tracker, fetch: &Fetch, publication: Publication) -> Result<()> {
        let Publication { cursor, user, mut exchanges, .. } = publication;
        self.add_round(fetch.number, fetch.fetched_at)?;
        if self.last_user()?.as_ref() != Some(&user) {
            self.change_header(|header| header.last_user = Some(user.clone()))?;
        }
        if fetch.is_empty() {
            self.delete_staged_requests(tracker.id)?;
            exchanges.drain(..exchanges.len().saturating_sub(EMPTY_FETCH_REQUESTS));
        } else {
            self.stage_requests(tracker.id, &std::mem::take(&mut exchanges))?;
            self.number_staged_requests(tracker.id, fetch.number)?;
        }
        self.change_position(tracker.id, |position| {
            // A failure ends a run, so that it can be shown in its place.
            let before = self.latest_fetch(tracker.id, position)?.filter(|_| !position.is_failing);
            let run = before.and_then(|before| before.joined_with(fetch));
            let stored = run.as_ref().unwrap_or(fetch);
            position.fetch_records += u32::from(run.is_none());
            position.latest = Some(stored.first_number());
            position.cursor = cursor;
            position.fetched_by = user;
            position.bookmark = None;
            position.is_failing = false;
            position.maybe_restored &= fetch.kind != FetchKind::Recovery;
            position.last_requests = exchanges;
            FetchRecord::store(&self.connection, tracker.id, stored, &tracker.compared)
        })
    }

    fn add_failure(&self, attempt: &FailedAttempt) -> Result<()> {
        self.change_position(attempt.tracker, |position| {
            position.failure_records += u32::from(!position.is_failing);
            let slot = numbered_slot(attempt.tracker, position.failure_records - 1);
            let earlier = position.is_failing.then(|| Failure::load(&self.connection, slot)).transpose()?;
            position.is_failing = true;
            position.maybe_restored |= attempt.versions_went_back;
            let failure = Failure {
                first_at: earlier.as_ref().map_or(attempt.at, |earlier| earlier.first_at),
                last_at: attempt.at,
                attempts: earlier.map_or(1, |earlier| earlier.attempts + 1),
                cause: attempt.cause.clone(),
            };
            failure.save(&self.connection, slot)
        })
    }
}
