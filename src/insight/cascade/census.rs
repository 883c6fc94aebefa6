//! The groups that could be a cascade: the values that some unchanged rows share.
//!
//! Candidates come from a sample of the unchanged rows, so memory does not grow with the table.

use foldhash::HashMap;

use super::keys::{KeyReader, key_within};
use super::tally::{Tally, is_suspect};
use crate::model::{Tracker, Version};
use crate::session::{Result, Session, SessionError, Verdicts};

/// The sample holds about this many values: 20,000 rows of 20 columns.
const SAMPLED_VALUES: u64 = 400_000;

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
    pub by_key: HashMap<u64, usize>,
    /// For the columns that have a group.
    pub keys: KeyReader,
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
        let (mut keys, company_column) = (KeyReader::new(&tracker.layout), tracker.layout.company_column());
        let size = SAMPLED_VALUES / keys.column_count().max(1) as u64;
        let splits = keys.column_count() * if company_column.is_some() { 2 } else { 1 };

        // Seeded, so that a fetch always gets the same answer.
        let mut dice = fastrand::Rng::with_seed(0);
        let drawn = verdicts.changes().filter(|verdict| is_suspect(tracker, verdict) && dice.u64(..suspects) < size);
        let (mut sample, mut sightings) = (Vec::new(), Vec::new());
        let mut rows = session.rows(tracker.id)?;
        session.reading(|| {
            for (index, verdict) in (0u32..).zip(drawn) {
                sample.push(verdict.version);
                let (keys, company) = keys.read(rows.row(verdict.version)?);
                let kept = keys.iter().filter(|(column, _)| !verdict.differs_in(*column));
                sightings.extend(kept.map(|&(column, key)| (key, company, column, index)));
            }
            Ok::<_, SessionError>(())
        })?;

        sightings.sort_unstable();
        let least = ((sample.len() as f64 * least_share) as usize).max(2);
        let (mut groups, mut by_key) = (Vec::new(), HashMap::default());
        for of_value in sightings.chunk_by(|a, b| a.0 == b.0).filter(|rows| rows.len() >= least) {
            let (key, _, column, _) = of_value[0];
            let parent = groups.len();
            let within = of_value.chunk_by(|a, b| a.1 == b.1).filter(|rows| rows.len() >= least);
            let within = within.filter(|_| Some(column) != company_column);
            let within = within.filter_map(|rows| Some((key_within(key, rows[0].1?), Some(parent), rows)));
            for (key, parent, rows) in std::iter::once((key, None, of_value)).chain(within) {
                let sampled = rows.iter().map(|sighting| sighting.3).collect();
                by_key.insert(key, groups.len());
                groups.push(Group { column, parent, company: None, tally: Tally::default(), sampled });
            }
        }
        keys.keep(groups.iter().map(|group| group.column));
        Ok(Self { groups, sample, splits, by_key, keys })
    }
}
