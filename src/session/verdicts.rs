//! Verdicts, stored as fixed-size records, a page to a blob.

use std::collections::HashMap;
use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::encoding::{append_crc, slot, verify_crc, version_in};
use super::{Result, Session, SessionError};
use crate::model::{Arrival, Etag, Fetch, Tracker, TrackerId, Verdict, Version};

/// The previous version (4 bytes), repeats (2), arrival and etag (1), flags (1). The differing columns follow.
const FIXED_BYTES: usize = 8;

/// The verdicts on a run of consecutive versions.
#[derive(Clone, Debug)]
pub struct Verdicts {
    first: Version,
    stride: usize,
    records: Vec<u8>,
}

impl Verdicts {
    pub(super) fn starting_at(first: Version, tracker: &Tracker) -> Self {
        Self { first, stride: FIXED_BYTES + tracker.compared.as_bytes().len(), records: Vec::new() }
    }

    pub fn versions(&self) -> Range<Version> {
        self.first..Version(self.first.0 + (self.records.len() / self.stride) as u32)
    }

    #[inline]
    pub fn get(&self, version: Version) -> Option<Verdict<'_>> {
        let start = version.0.checked_sub(self.first.0)? as usize * self.stride;
        Some(decode(version, self.records.get(start..start + self.stride)?))
    }

    /// All of them, also those that are no change.
    pub fn iter(&self) -> impl Iterator<Item = Verdict<'_>> {
        let first = self.first.0;
        let records = self.records.chunks_exact(self.stride).enumerate();
        records.map(move |(offset, record)| decode(Version(first + offset as u32), record))
    }

    #[inline]
    pub fn among(&self, versions: &Range<Version>) -> impl Iterator<Item = Verdict<'_>> + use<'_> {
        (versions.start.0..versions.end.0).filter_map(|number| self.get(Version(number)))
    }

    pub fn changes(&self) -> impl Iterator<Item = Verdict<'_>> {
        self.iter().filter(Verdict::is_change)
    }

    pub(super) fn push(&mut self, verdict: &Verdict<'_>) {
        let end = self.records.len() + self.stride;
        self.records.extend(encode(verdict));
        self.records.extend_from_slice(verdict.differing);
        self.records.resize(end, 0);
    }

    pub(super) fn amend(&mut self, version: Version, change: impl FnOnce(&mut Verdict<'_>)) {
        let Some(mut verdict) = self.get(version) else { return };
        change(&mut verdict);
        let fixed = encode(&verdict);
        let start = (version.0 - self.first.0) as usize * self.stride;
        self.records[start..start + FIXED_BYTES].copy_from_slice(&fixed);
    }

    pub(super) fn save(self, session: &Session, tracker: TrackerId) -> Result<()> {
        let mut insert = session.connection.prepare_cached("INSERT OR REPLACE INTO verdict_pages VALUES (?, ?)")?;
        let slot = slot(tracker, self.first);
        insert.execute((slot, append_crc(slot, self.records)))?;
        Ok(())
    }
}

fn encode(verdict: &Verdict<'_>) -> [u8; FIXED_BYTES] {
    let [a, b, c, d] = verdict.previous.map_or(0, |version| version.0).to_le_bytes();
    let [e, f] = verdict.repeats.to_le_bytes();
    let flags = [verdict.listed, verdict.superseded, verdict.reported, verdict.already_read];
    let flags = flags.into_iter().enumerate().map(|(bit, set)| u8::from(set) << bit).sum();
    [a, b, c, d, e, f, verdict.arrival as u8 | (verdict.etag as u8) << 4, flags]
}

#[inline]
fn decode(version: Version, record: &[u8]) -> Verdict<'_> {
    use Arrival::*;
    const ARRIVALS: [Arrival; 8] =
        [New, Again, Unplaced, Deleted, DeletedNeverSeen, DeletedAgain, NotInRead, NotInRead];
    let (&[a, b, c, d, e, f, facts, flags], differing) = record.split_first_chunk().expect("a whole record");
    let previous = u32::from_le_bytes([a, b, c, d]);
    Verdict {
        version,
        // Only an earlier version, so that walking a row's history ends whatever the file holds.
        previous: (previous != 0 && previous < version.0).then_some(Version(previous)),
        arrival: ARRIVALS[usize::from(facts & 7)],
        etag: [Etag::Absent, Etag::Same, Etag::Moved, Etag::Moved][usize::from(facts >> 4 & 3)],
        listed: flags & 1 != 0,
        superseded: flags & 2 != 0,
        reported: flags & 4 != 0,
        already_read: flags & 8 != 0,
        repeats: u16::from_le_bytes([e, f]),
        differing,
    }
}

/// A set of one tracker's versions, one bit each.
#[derive(Clone, Debug, Default)]
pub struct VersionSet(FixedBitSet);

/// Some of a session's changes or rows. A tracker that is left out has none.
pub type VersionsByTracker = HashMap<TrackerId, VersionSet>;

impl VersionSet {
    pub fn contains(&self, version: Version) -> bool {
        self.0.contains(version.index())
    }

    /// Returns whether it was there already.
    pub fn put(&mut self, version: Version) -> bool {
        if version.index() >= self.0.len() {
            self.0.grow((version.index() + 1).next_power_of_two());
        }
        self.0.put(version.index())
    }

    pub fn remove(&mut self, version: Version) {
        if self.contains(version) {
            self.0.remove(version.index());
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Version> + '_ {
        self.0.ones().map(|index| Version(index as u32))
    }
}

impl FromIterator<Version> for VersionSet {
    fn from_iter<I: IntoIterator<Item = Version>>(versions: I) -> Self {
        let mut set = Self::default();
        for version in versions {
            set.put(version);
        }
        set
    }
}

impl Session {
    /// All of a fetch's verdicts in memory: about 11 bytes a change for 20 columns.
    pub fn verdicts(&self, tracker: &Tracker, fetch: &Fetch) -> Result<Verdicts> {
        self.verdicts_around(tracker, &fetch.versions)
    }

    /// The verdicts of every page that holds one of `versions`, read by one query however many fetches they span.
    pub fn verdicts_around(&self, tracker: &Tracker, versions: &Range<Version>) -> Result<Verdicts> {
        if versions.is_empty() {
            return Ok(Verdicts::starting_at(versions.start, tracker));
        }
        let first = self.slot_covering("verdict_pages", tracker.id, versions.start)?;
        let mut all = Verdicts::starting_at(version_in(first), tracker);
        let mut query =
            self.connection.prepare_cached("SELECT slot, page FROM verdict_pages WHERE slot >= ? AND slot < ?")?;
        let mut pages = query.query((first, slot(tracker.id, versions.end)))?;
        while let Some(page) = pages.next()? {
            // The checksum covers the slot, so a page out of its place fails it.
            all.records.extend_from_slice(verify_crc(slot(tracker.id, all.versions().end), page.get_ref(1)?)?);
        }
        let whole = all.records.len().is_multiple_of(all.stride) && all.versions().end >= versions.end;
        whole.then_some(all).ok_or_else(|| SessionError::damaged("a verdict is missing"))
    }

    /// Visits the verdicts on `versions` in order, in bounded memory.
    pub fn for_each_verdict(
        &self,
        tracker: &Tracker,
        versions: &Range<Version>,
        mut visit: impl FnMut(Verdict<'_>),
    ) -> Result<()> {
        for page in self.verdict_pages(tracker, versions) {
            page?.iter().filter(|verdict| versions.contains(&verdict.version)).for_each(&mut visit);
        }
        Ok(())
    }

    /// The versions that make up the snapshot after `fetch`.
    pub fn snapshot(&self, tracker: &Tracker, fetch: &Fetch) -> Result<VersionSet> {
        let mut live = VersionSet::default();
        self.for_each_verdict(tracker, &(Version::FIRST..fetch.versions.end), |verdict| {
            if let Some(previous) = verdict.previous {
                live.remove(previous);
            }
            if verdict.enters_snapshot() {
                live.put(verdict.version);
            }
        })?;
        Ok(live)
    }

    /// The pages that cover `versions`. No page straddles two fetches.
    pub(super) fn verdict_pages<'s>(
        &'s self,
        tracker: &'s Tracker,
        versions: &Range<Version>,
    ) -> impl Iterator<Item = Result<Verdicts>> + use<'s> {
        let mut left = versions.clone();
        std::iter::from_fn(move || {
            let page = (!left.is_empty()).then(|| self.verdict_page(tracker, left.start))?;
            left.start = page.as_ref().map_or(left.end, |page| page.versions().end);
            Some(page)
        })
    }

    /// The page that holds the verdict on `version`.
    pub(super) fn verdict_page(&self, tracker: &Tracker, version: Version) -> Result<Verdicts> {
        let slot = self.slot_covering("verdict_pages", tracker.id, version)?;
        let mut query = self.connection.prepare_cached("SELECT page FROM verdict_pages WHERE slot = ?")?;
        let mut page = Verdicts::starting_at(version_in(slot), tracker);
        if let Some(row) = query.query([slot])?.next()? {
            page.records = verify_crc(slot, row.get_ref(0)?)?.to_vec();
        }
        let whole = page.records.len().is_multiple_of(page.stride) && page.versions().contains(&version);
        whole.then_some(page).ok_or_else(|| SessionError::damaged("a verdict is missing"))
    }
}
