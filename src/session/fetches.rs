//! Reading a tracker's fetches.

use jiff::Timestamp;

use super::fetch_record::{FetchRecord, Nanoseconds};
use super::position::Position;
use super::records::{Record, numbered_slot, slots_of};
use super::{Result, Session, SessionError};
use crate::model::{Counts, Failure, Fetch, History, Round, Tracker, TrackerId};

impl Record for Failure {
    const TABLE: &'static str = "failures";
}

impl Session {
    /// The tracker's fetches, counted under `tracker.compared`, which need not be what is saved.
    pub fn history(&self, tracker: Tracker) -> Result<History> {
        self.reading(|| {
            let position = self.position(tracker.id)?;
            let records = FetchRecord::load_all(&self.connection, slots_of(tracker.id), position.fetch_records)?;
            let mut fetches = Vec::with_capacity(records.len());
            for record in records {
                fetches.push(self.counted(&tracker, record)?);
            }
            let failures = Failure::load_all(&self.connection, slots_of(tracker.id), position.failure_records)?;
            Ok(history_at(tracker, position, fetches, failures))
        })
    }

    /// A history of only the latest fetch, and of no failure. That is all that the next fetch needs.
    pub fn latest_history(&self, tracker: Tracker) -> Result<History> {
        self.reading(|| {
            let position = self.position(tracker.id)?;
            let latest = self.latest_fetch(tracker.id, &position)?;
            Ok(history_at(tracker, position, Vec::from_iter(latest), Vec::new()))
        })
    }

    pub(super) fn latest_fetch(&self, tracker: TrackerId, position: &Position) -> Result<Option<Fetch>> {
        let load = |number| FetchRecord::load(&self.connection, numbered_slot(tracker, number));
        Ok(position.latest.map(load).transpose()?.map(FetchRecord::into_fetch))
    }

    /// The histories of [`Session::select_trackers`].
    pub fn select_histories(&self, name: Option<&str>) -> Result<Vec<History>> {
        self.reading(|| self.select_trackers(name)?.into_iter().map(|tracker| self.history(tracker)).collect())
    }

    /// The histories of all trackers, paused ones too.
    pub fn histories(&self) -> Result<Vec<History>> {
        self.reading(|| self.trackers()?.into_iter().map(|tracker| self.history(tracker)).collect())
    }

    /// The fetch with this number, or the latest.
    pub fn select_fetch(history: &History, number: Option<u32>) -> Result<&Fetch> {
        let tracker = || history.tracker.name.clone();
        let latest = history.latest().ok_or_else(|| SessionError::Unfinished(tracker()))?;
        let number = number.unwrap_or(latest.number);
        history.fetch(number).ok_or_else(|| SessionError::NoSuchFetch {
            tracker: tracker(),
            number,
            latest: latest.number,
        })
    }

    /// Takes fetch `number` out of the run of empty fetches that includes it, in `history` alone.
    pub fn single_out(&self, history: &mut History, number: u32) -> Result<()> {
        if let Some(index) = history.fetches.iter().position(|fetch| fetch.includes(number)) {
            let time_of = |number: u32| Nanoseconds::load(&self.connection, number.into()).map(Timestamp::from);
            let pieces = history.fetches[index].split_at(number, time_of)?;
            history.fetches.splice(index..=index, pieces);
        }
        Ok(())
    }

    /// Every fetch after the baselines, oldest first.
    pub fn rounds(&self) -> Result<Vec<Round>> {
        self.reading(|| {
            let times = Nanoseconds::load_all(&self.connection, 1..=i64::MAX, self.last_fetch_number()?)?;
            Ok(times.into_iter().zip(1..).map(|(time, number)| Round { number, fetched_at: time.into() }).collect())
        })
    }

    /// An empty note removes it.
    pub fn set_note(&self, tracker: TrackerId, number: u32, note: &str) -> Result<()> {
        self.edit(|| {
            let mut history = self.history(self.tracker(tracker)?)?;
            let numbers = Self::select_fetch(&history, Some(number)).map(|run| run.first_number()..=run.number)?;
            self.single_out(&mut history, number)?;
            for piece in history.fetches.iter_mut().filter(|fetch| numbers.contains(&fetch.number)) {
                if piece.number == number {
                    piece.note = Some(note.trim().to_owned()).filter(|note| !note.is_empty());
                }
                FetchRecord::store(&self.connection, tracker, piece, &history.tracker.compared)?;
            }
            self.change_position(tracker, |position| {
                position.latest = history.latest().map(Fetch::first_number);
                position.fetch_records = history.fetches.len() as u32;
                Ok(())
            })
        })
    }

    pub(super) fn cache_counts(&self, History { tracker, fetches, .. }: &History) -> Result<()> {
        let mut with_changes = fetches.iter().filter(|fetch| fetch.counts.total() > 0);
        with_changes.try_for_each(|fetch| FetchRecord::store(&self.connection, tracker.id, fetch, &tracker.compared))
    }

    fn counted(&self, tracker: &Tracker, record: FetchRecord) -> Result<Fetch> {
        if record.is_counted_under(&tracker.compared) {
            return Ok(record.into_fetch());
        }
        let fetch = record.into_fetch();
        Ok(Fetch { counts: self.count_changes(tracker, &fetch)?, ..fetch })
    }

    fn count_changes(&self, tracker: &Tracker, fetch: &Fetch) -> Result<Counts> {
        let mut counts = Counts::default();
        self.for_each_verdict(tracker, &fetch.versions, |verdict| {
            counts[verdict.kind(&tracker.compared)] += u64::from(verdict.is_change());
        })?;
        Ok(counts)
    }

    /// The latest fetch, counted under the tracker's compared columns.
    pub(super) fn counted_latest(&self, tracker: &Tracker) -> Result<Option<Fetch>> {
        let load =
            |number| self.counted(tracker, FetchRecord::load(&self.connection, numbered_slot(tracker.id, number))?);
        self.position(tracker.id)?.latest.map(load).transpose()
    }
}

fn history_at(tracker: Tracker, position: Position, fetches: Vec<Fetch>, failures: Vec<Failure>) -> History {
    let Position { cursor, is_failing, fetched_by, maybe_restored, recorded, .. } = position;
    History { tracker, fetches, cursor, failures, is_failing, fetched_by, maybe_restored, recorded }
}
