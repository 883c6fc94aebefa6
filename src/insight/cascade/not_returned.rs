//! Counting the rows of each group that its fetch did not return, for several fetches in one pass over the table.
//!
//! These rows only count against a group. So one that fails is out for good, and the pass ends with the last of them.

use std::ops::Range;

use foldhash::HashMap;
use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::candidates::{CandidateGroups, Group};
use super::keys::{KeyReader, key_within};
use super::tally::Seen;
use crate::model::{Fetch, Tracker, Version};
use crate::session::{Result, Session, SessionError};

/// So that a fetch's place in a pass fits a byte.
pub const FETCHES_IN_A_PASS: usize = u8::MAX as usize;
/// After this many versions, the pass drops the groups that can no longer qualify.
const STRIDE: u32 = 16_384;

/// A group that is still counted.
#[derive(Clone, Copy)]
pub struct Watched {
    /// Indexes into the pass's fetches, and into that fetch's groups.
    pub fetch: usize,
    pub group: usize,
    pub seen: Seen,
}

pub struct Pass<'a> {
    tracker: &'a Tracker,
    fetches: Vec<(&'a Fetch, &'a CandidateGroups)>,
    /// For each version, how many of the fetches ended before its row was replaced or deleted.
    outlived: Vec<u8>,
}

impl<'a> Pass<'a> {
    /// The fetches are in ascending order, and their returned rows have been counted. `None` if no group is left.
    pub fn plan(
        session: &Session,
        tracker: &'a Tracker,
        fetches: Vec<(&'a Fetch, &'a CandidateGroups)>,
    ) -> Result<Option<Self>> {
        let is_open =
            |candidates: &CandidateGroups| candidates.groups.iter().any(|group| group.seen.tally.largely_came_back());
        let Some((last, _)) = fetches.iter().rfind(|(_, candidates)| is_open(candidates)) else { return Ok(None) };
        let mut outlived = vec![0; Version::FIRST.index()];
        session.for_each_verdict(tracker, &(Version::FIRST..last.versions.end), |verdict| {
            if let Some(previous) = verdict.previous {
                let ended = fetches.partition_point(|(fetch, _)| fetch.versions.end <= verdict.version);
                outlived[previous.index()] = outlived[previous.index()].min(ended as u8);
            }
            outlived.push(if verdict.enters_snapshot() { fetches.len() as u8 } else { 0 });
        })?;
        outlived.truncate(last.versions.start.index());
        Ok(Some(Self { tracker, fetches, outlived }))
    }

    pub fn versions(&self) -> Range<Version> {
        Version::FIRST..Version(self.outlived.len() as u32)
    }

    /// Counts some of [`Pass::versions`]. The counts are whole for each group that largely came back, and for the
    /// companies of a fetch that has one.
    pub fn count(
        &self,
        session: &Session,
        versions: Range<Version>,
        cancel: &CancellationToken,
    ) -> Result<Vec<Watched>> {
        let watch = |(fetch, (_, candidates)): (usize, &(_, &CandidateGroups))| {
            (0..candidates.groups.len()).map(move |group| Watched { fetch, group, seen: Seen::default() })
        };
        let mut open = self.fetches.iter().enumerate().flat_map(watch).collect_vec();
        let mut keys = KeyReader::new(&self.tracker.layout);
        let mut closed = Vec::new();
        for start in (versions.start.0..versions.end.0).step_by(STRIDE as usize) {
            if cancel.is_cancelled() {
                return Err(SessionError::Cancelled);
            }
            closed.extend(self.take_hopeless(&mut open).filter(|watched| watched.seen.tally.not_returned > 0));
            if open.is_empty() {
                break;
            }
            keys.keep(open.iter().map(|watched| self.group(watched).column));
            let stride = Version(start)..Version(start.saturating_add(STRIDE)).min(versions.end);
            self.count_stride(session, &stride, &mut keys, &mut open)?;
        }
        closed.extend(open);
        Ok(closed)
    }

    fn group(&self, watched: &Watched) -> &Group {
        &self.fetches[watched.fetch].1.groups[watched.group]
    }

    /// The fetches that could have returned the row at `version`, and did not.
    fn passed_over_by(&self, version: Version) -> Range<usize> {
        let before = self.fetches.partition_point(|(fetch, _)| fetch.versions.start <= version);
        before..self.outlived[version.index()].into()
    }

    fn take_hopeless(&self, open: &mut Vec<Watched>) -> impl Iterator<Item = Watched> {
        let is_hopeful = |watched: &Watched| (self.group(watched).seen.tally + watched.seen.tally).largely_came_back();
        let mut has_hope = vec![false; self.fetches.len()];
        open.iter().filter(|watched| is_hopeful(watched)).for_each(|watched| has_hope[watched.fetch] = true);
        let company = self.tracker.layout.company_column();
        open.extract_if(.., move |watched| {
            !(is_hopeful(watched) || has_hope[watched.fetch] && Some(self.group(watched).column) == company)
        })
    }

    fn count_stride(
        &self,
        session: &Session,
        versions: &Range<Version>,
        keys: &mut KeyReader,
        open: &mut [Watched],
    ) -> Result<()> {
        let mut by_key = HashMap::<u64, Vec<&mut Watched>>::default();
        for watched in open {
            by_key.entry(self.group(watched).key).or_default().push(watched);
        }
        let wanted = |version| !self.passed_over_by(version).is_empty();
        session.for_each_row(self.tracker.id, versions, wanted, |version, row| {
            let fetches = self.passed_over_by(version);
            let (keys, company) = keys.read(row);
            let within = keys.iter().filter_map(|(_, key)| Some(key_within(*key, company?)));
            for key in keys.iter().map(|(_, key)| *key).chain(within) {
                for watched in by_key.get_mut(&key).into_iter().flatten().filter(|it| fetches.contains(&it.fetch)) {
                    watched.seen.in_company(company).not_returned += 1;
                }
            }
            Ok::<_, SessionError>(())
        })
    }
}
