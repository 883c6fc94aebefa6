//! The groups that could be a cascade: the values that some unchanged rows share.
//!
//! Candidates come from a sample of the unchanged rows, so memory does not grow with the table.

use foldhash::HashMap;
use itertools::Itertools;

use super::keys::{KeyReader, key_within};
use super::tally::{Seen, WriteSigns};
use crate::model::{Tracker, Version};
use crate::session::{Result, Session, SessionError, Verdicts};

/// The sample holds about this many values: 20,000 rows of 20 columns.
const SAMPLED_VALUES: u64 = 400_000;

/// The rows with one value in one column, in all companies or in one.
#[derive(Clone, Debug)]
pub struct Group {
    pub key: u64,
    pub column: usize,
    pub is_within_company: bool,
    pub seen: Seen,
    /// Indexes into [`CandidateGroups::sample`].
    pub sampled: Vec<u32>,
}

/// One value of one sampled row. Sorting brings each group's together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Sighting {
    key: u64,
    company: Option<u64>,
    column: usize,
    row: u32,
}

pub struct CandidateGroups {
    pub groups: Vec<Group>,
    pub sample: Vec<Version>,
    /// How many ways there are to split the table into groups.
    pub splits: usize,
    by_key: HashMap<u64, usize>,
    /// For the columns that have a group.
    pub keys: KeyReader,
}

impl CandidateGroups {
    pub fn group_of(&self, key: u64) -> Option<usize> {
        self.by_key.get(&key).copied()
    }

    /// The group of the company that holds all of a group's rows.
    pub fn company_of(&self, group: &Group) -> Option<usize> {
        self.group_of(group.seen.company?)
    }

    /// Finds the candidates: groups that hold two sampled rows, and at least `least_share` of the sample.
    pub fn draw(
        session: &Session,
        helper: &mut Session,
        tracker: &Tracker,
        verdicts: &Verdicts,
        unexplained: u64,
        least_share: f64,
    ) -> Result<Self> {
        let mut keys = KeyReader::new(&tracker.layout);
        let company_column = tracker.layout.company_column();
        let size = SAMPLED_VALUES / keys.column_count().max(1) as u64;
        let splits = keys.column_count() * if company_column.is_some() { 2 } else { 1 };

        // Seeded, so that a fetch always gets the same answer.
        let mut dice = fastrand::Rng::with_seed(0);
        let signs = WriteSigns::of(tracker);
        let drawn =
            verdicts.changes().filter(|verdict| signs.is_unexplained(verdict) && dice.u64(..unexplained) < size);
        let sample = drawn.map(|verdict| verdict.version).collect_vec();
        let middle = sample.len() / 2;
        let [earlier, later] = session.side_by_side(helper, [0..middle, middle..sample.len()], |session, half| {
            let mut rows = session.rows(tracker.id)?;
            let mut keys = keys.clone();
            let mut sightings = Vec::new();
            session.reading(|| {
                for index in half {
                    let (keys, company) = keys.read(rows.row(sample[index])?);
                    let verdict = verdicts.get(sample[index]);
                    let kept = keys.iter().filter(|(column, _)| verdict.is_some_and(|it| !it.differs_in(*column)));
                    sightings.extend(kept.map(|&(column, key)| Sighting { key, company, column, row: index as u32 }));
                }
                sightings.sort_unstable();
                Ok::<_, SessionError>(sightings)
            })
        })?;

        let least = ((sample.len() as f64 * least_share) as usize).max(2);
        let mut groups = Vec::new();
        let mut by_key = HashMap::default();
        let mut sightings = earlier.into_iter().merge(later).peekable();
        // Most values are seen once, so one buffer serves them all.
        let mut of_value = Vec::new();
        while let Some(&Sighting { key, column, .. }) = sightings.peek() {
            of_value.clear();
            of_value.extend(sightings.peeking_take_while(|sighting| sighting.key == key));
            if of_value.len() < least {
                continue;
            }
            let within = of_value.chunk_by(|a, b| a.company == b.company).filter(|rows| rows.len() >= least);
            let within = within.filter(|_| Some(column) != company_column);
            let within = within.filter_map(|rows| Some((key_within(key, rows[0].company?), true, rows)));
            for (key, is_within_company, rows) in std::iter::once((key, false, &of_value[..])).chain(within) {
                let sampled = rows.iter().map(|sighting| sighting.row).collect();
                by_key.insert(key, groups.len());
                groups.push(Group { key, column, is_within_company, seen: Seen::default(), sampled });
            }
        }
        keys.keep(groups.iter().map(|group| group.column));
        Ok(Self { groups, sample, splits, by_key, keys })
    }
}
