//! Counting, for each value that some unchanged rows share, how many of its rows came back.
//!
//! Candidates come from a sample of the unchanged rows and are known by a hash, so memory does not grow with the table.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use itertools::Itertools;

use crate::model::{Arrival, Fetch, Kind, Row, Tracker, Value, Verdict, Version};
use crate::session::{Result, Session, SessionError, Verdicts};

/// The sample holds about this many values: 20,000 rows of 20 columns.
const SAMPLED_VALUES: u64 = 400_000;
/// After this many versions, the scan drops the columns in which no group can still qualify.
const STRIDE: u32 = 16_384;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Rows that the fetch did not return.
    pub stayed: u64,
    pub unchanged: u64,
    /// Rows that came back and prove nothing: updated ones, and repeats of what was already read.
    pub explained: u64,
    /// Rows that got the value in this fetch, and so had to come back.
    pub joined: u64,
}

impl Tally {
    pub fn of_table(tracker: &Tracker, fetch: &Fetch, verdicts: &Verdicts) -> Self {
        let mut tally = Self::default();
        for verdict in verdicts.changes().filter(|verdict| verdict.arrival.is_row()) {
            tally.add(Some(&verdict), is_suspect(tracker, &verdict), None);
        }
        Self { stayed: fetch.rows.saturating_sub(tally.returned()), ..tally }
    }

    fn add(&mut self, verdict: Option<&Verdict<'_>>, suspect: bool, column: Option<usize>) {
        *match verdict {
            None => &mut self.stayed,
            Some(verdict) if verdict.arrival != Arrival::Again => &mut self.joined,
            Some(verdict) if column.is_some_and(|column| verdict.differs_in(column)) => &mut self.joined,
            Some(_) if suspect => &mut self.unchanged,
            Some(_) => &mut self.explained,
        } += 1;
    }

    /// The rows that were there before the fetch. Only they are evidence.
    pub fn held(self) -> u64 {
        self.stayed + self.unchanged + self.explained
    }

    pub fn returned(self) -> u64 {
        self.unchanged + self.explained + self.joined
    }

    pub fn total(self) -> u64 {
        self.returned() + self.stayed
    }

    /// All or nearly all came back, most of them unchanged.
    pub fn came_back_together(self) -> bool {
        self.stayed * 10 <= self.held() && self.unchanged > self.explained
    }

    /// Enough came back that some part of it is likely to be complete by chance.
    pub fn largely_came_back(self) -> bool {
        self.stayed * 4 <= self.held() && self.unchanged > self.explained
    }
}

/// The rows with one value in one column, in all companies or in one.
#[derive(Clone, Debug)]
pub struct Group {
    pub column: usize,
    /// For a group within one company, the group of that value in all companies.
    pub parent: Option<usize>,
    /// The group of the company that holds all its rows.
    pub company: Option<usize>,
    pub tally: Tally,
    /// Indexes into [`Census::sample`].
    pub sampled: Vec<u32>,
}

pub struct Census {
    pub groups: Vec<Group>,
    pub sample: Vec<Version>,
    /// How many ways there are to split the table into groups.
    pub splits: usize,
    by_key: HashMap<u64, usize>,
    /// The columns that are still counted, in order.
    columns: Vec<usize>,
    company_column: Option<usize>,
}

/// An unchanged row that dvdelta's own reads do not account for.
fn is_suspect(tracker: &Tracker, verdict: &Verdict<'_>) -> bool {
    verdict.kind(&tracker.compared) == Kind::Unchanged && !verdict.already_read
}

/// `None` for null and empty text, on which nothing is joined.
fn key(column: usize, value: Value<'_>) -> Option<u64> {
    (!matches!(value.json(), "null" | "\"\"")).then(|| FixedState::default().hash_one((column, value)))
}

fn key_within(key: u64, company: u64) -> u64 {
    FixedState::default().hash_one((key, company))
}

impl Census {
    /// Finds the candidates: groups that hold two sampled rows, and at least `least_share` of the sample.
    pub fn draw(
        session: &Session,
        tracker: &Tracker,
        verdicts: &Verdicts,
        suspects: u64,
        least_share: f64,
    ) -> Result<Self> {
        let layout = &tracker.layout;
        let can_group = |column: &usize| !layout.columns[*column].is_bookkeeping() && !layout.columns[*column].dropped;
        let columns = (0..layout.columns.len()).filter(can_group).collect_vec();
        let size = SAMPLED_VALUES / columns.len().max(1) as u64;
        let company_column = layout.company_column();
        let splits = columns.len() * if company_column.is_some() { 2 } else { 1 };
        let mut census = Self {
            groups: Vec::new(),
            sample: Vec::new(),
            splits,
            by_key: HashMap::default(),
            columns,
            company_column,
        };

        // Seeded, so that a fetch always gets the same answer.
        let mut dice = fastrand::Rng::with_seed(0);
        let drawn = verdicts.changes().filter(|verdict| is_suspect(tracker, verdict) && dice.u64(..suspects) < size);
        let (mut sightings, mut keys) = (Vec::new(), Vec::new());
        let mut rows = session.rows(tracker.id)?;
        session.reading(|| {
            for (index, verdict) in (0u32..).zip(drawn) {
                census.sample.push(verdict.version);
                let company = census.read_keys(rows.row(verdict.version)?, &mut keys);
                let kept = keys.iter().filter(|(column, _)| !verdict.differs_in(*column));
                sightings.extend(kept.map(|&(column, key)| (key, company, column, index)));
            }
            Ok::<_, SessionError>(())
        })?;

        sightings.sort_unstable();
        let least = ((census.sample.len() as f64 * least_share) as usize).max(2);
        for of_value in sightings.chunk_by(|a, b| a.0 == b.0).filter(|rows| rows.len() >= least) {
            let (key, _, column, _) = of_value[0];
            let parent = census.groups.len();
            let within = of_value.chunk_by(|a, b| a.1 == b.1).filter(|rows| rows.len() >= least);
            let within = within.filter(|_| Some(column) != company_column);
            let within = within.filter_map(|rows| Some((key_within(key, rows[0].1?), Some(parent), rows)));
            for (key, parent, rows) in std::iter::once((key, None, of_value)).chain(within) {
                let sampled = rows.iter().map(|sighting| sighting.3).collect();
                census.by_key.insert(key, census.groups.len());
                census.groups.push(Group { column, parent, company: None, tally: Tally::default(), sampled });
            }
        }
        census.keep_columns(|_| true);
        Ok(census)
    }

    /// Counts the groups over the snapshot after `fetch`. The counts are exact in each column where some group largely
    /// came back, and in the company column.
    pub fn count(&mut self, session: &Session, tracker: &Tracker, fetch: &Fetch, verdicts: &Verdicts) -> Result<()> {
        if self.groups.is_empty() {
            return Ok(());
        }
        let snapshot = session.snapshot(tracker, fetch)?;
        let mut keys = Vec::new();
        let mut count = |census: &mut Self, versions: Range<Version>| {
            session.for_each_row(
                tracker.id,
                &versions,
                |version| snapshot.contains(version),
                |version, row| {
                    let verdict = verdicts.get(version).filter(Verdict::is_change);
                    let suspect = verdict.is_some_and(|verdict| is_suspect(tracker, &verdict));
                    census.count_row(row, verdict.as_ref(), suspect, &mut keys);
                    Ok::<_, SessionError>(())
                },
            )
        };
        // The returned rows go first. From then on a group can only lose, so one that fails is out for good.
        count(self, fetch.versions.clone())?;
        for start in (Version::FIRST.0..fetch.versions.start.0).step_by(STRIDE as usize) {
            self.keep_columns(|group| group.tally.largely_came_back());
            if self.columns.is_empty() {
                break;
            }
            count(self, Version(start)..Version(start.saturating_add(STRIDE)).min(fetch.versions.start))?;
        }
        Ok(())
    }

    fn count_row(&mut self, row: Row<'_>, verdict: Option<&Verdict<'_>>, suspect: bool, keys: &mut Vec<(usize, u64)>) {
        let company_key = self.read_keys(row, keys);
        let company = company_key.and_then(|key| self.by_key.get(&key).copied());
        for &(column, key) in keys.iter() {
            let Some(&of_value) = self.by_key.get(&key) else { continue };
            let within = company_key.and_then(|company| self.by_key.get(&key_within(key, company)).copied());
            for index in std::iter::once(of_value).chain(within) {
                let group = &mut self.groups[index];
                group.company = company.filter(|_| group.company == company || group.tally.total() == 0);
                group.tally.add(verdict, suspect, Some(column));
            }
        }
    }

    /// Fills `keys` with the row's key in each counted column, and returns that of its company.
    fn read_keys(&self, row: Row<'_>, keys: &mut Vec<(usize, u64)>) -> Option<u64> {
        keys.clear();
        let (mut values, mut next, mut company) = (row.values(), 0, None);
        for &column in &self.columns {
            let found = values.nth(column - next).and_then(|value| key(column, value));
            next = column + 1;
            keys.extend(found.map(|key| (column, key)));
            if Some(column) == self.company_column {
                company = found;
            }
        }
        company
    }

    fn keep_columns(&mut self, is_hopeful: impl Fn(&Group) -> bool) {
        let mut hopeful = vec![false; self.columns.last().map_or(0, |last| last + 1)];
        for group in self.groups.iter().filter(|group| is_hopeful(group)) {
            hopeful[group.column] = true;
        }
        let company = self.company_column.filter(|_| hopeful.contains(&true));
        self.columns.retain(|column| hopeful[*column] || Some(*column) == company);
    }
}
