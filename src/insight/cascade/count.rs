//! Counting how many of each group's rows came back.

use std::ops::Range;

use super::census::Census;
use super::keys::{KeyReader, key_within};
use super::tally::{Tally, is_suspect};
use crate::model::{Fetch, Tracker, Verdict, Version};
use crate::session::{Result, Session, SessionError, Verdicts, VersionSet};

/// After this many versions, the scan drops the columns in which no group can still qualify.
const STRIDE: u32 = 16_384;

/// What one thread saw of a group.
#[derive(Clone, Copy, Default)]
struct Seen {
    tally: Tally,
    company: Option<usize>,
}

impl Census {
    /// Counts the groups over the snapshot after `fetch`. The counts are exact in each column where some group largely
    /// came back, and in the company column.
    pub fn count(&mut self, session: &Session, tracker: &Tracker, fetch: &Fetch, verdicts: &Verdicts) -> Result<()> {
        if self.groups.is_empty() {
            return Ok(());
        }
        let (snapshot, mut helper) = (session.snapshot(tracker, fetch)?, Session::open(session.path())?);
        // The returned rows go first. From then on a group can only lose, so one that fails is out for good.
        for (versions, narrows) in [(fetch.versions.clone(), false), (Version::FIRST..fetch.versions.start, true)] {
            let scan = Scan { census: self, tracker, verdicts, snapshot: &snapshot, narrows };
            let middle = Version(versions.start.0.midpoint(versions.end.0));
            let halves = [versions.start..middle, middle..versions.end];
            for half in session.side_by_side(&mut helper, halves, |session, half| scan.count(session, half))? {
                for (group, seen) in self.groups.iter_mut().zip(half).filter(|(_, seen)| seen.tally.total() > 0) {
                    group.company = shared_company(group.company, group.tally, seen.company);
                    group.tally = group.tally + seen.tally;
                }
            }
        }
        Ok(())
    }
}

/// The company of all a group's rows, when rows of `company` join those `counted` so far.
fn shared_company(so_far: Option<usize>, counted: Tally, company: Option<usize>) -> Option<usize> {
    company.filter(|_| so_far == company || counted.total() == 0)
}

struct Scan<'a> {
    census: &'a Census,
    tracker: &'a Tracker,
    verdicts: &'a Verdicts,
    snapshot: &'a VersionSet,
    narrows: bool,
}

impl Scan<'_> {
    /// One count for each group.
    fn count(&self, session: &Session, versions: Range<Version>) -> Result<Vec<Seen>> {
        let Census { groups, keys, .. } = self.census;
        let (mut keys, mut seen) = (keys.clone(), vec![Seen::default(); groups.len()]);
        for start in (versions.start.0..versions.end.0).step_by(STRIDE as usize) {
            if self.narrows {
                let hopeful = groups.iter().zip(&seen).filter(|(all, own)| (all.tally + own.tally).largely_came_back());
                keys.keep(hopeful.map(|(group, _)| group.column));
            }
            if keys.column_count() == 0 {
                break;
            }
            let stride = Version(start)..Version(start.saturating_add(STRIDE)).min(versions.end);
            self.count_stride(session, &stride, &mut keys, &mut seen)?;
        }
        Ok(seen)
    }

    fn count_stride(
        &self,
        session: &Session,
        versions: &Range<Version>,
        keys: &mut KeyReader,
        seen: &mut [Seen],
    ) -> Result<()> {
        let group_of = |key| self.census.by_key.get(&key).copied();
        let is_live = |version| self.snapshot.contains(version);
        session.for_each_row(self.tracker.id, versions, is_live, |version, row| {
            let verdict = self.verdicts.get(version).filter(Verdict::is_change);
            let suspect = verdict.is_some_and(|verdict| is_suspect(self.tracker, &verdict));
            let (keys, company_key) = keys.read(row);
            let company = company_key.and_then(group_of);
            for &(column, key) in keys {
                let Some(of_value) = group_of(key) else { continue };
                let within = company_key.and_then(|company| group_of(key_within(key, company)));
                for group in std::iter::once(of_value).chain(within) {
                    let seen = &mut seen[group];
                    seen.company = shared_company(seen.company, seen.tally, company);
                    seen.tally.count(verdict.as_ref(), suspect, Some(column));
                }
            }
            Ok::<_, SessionError>(())
        })
    }
}
