//! Counting each group among the rows that its fetch stored.

use std::ops::Range;

use super::candidates::CandidateGroups;
use super::keys::key_within;
use super::tally::{Seen, WriteSigns};
use crate::model::{Tracker, Version};
use crate::session::{Result, Session, SessionError, Verdicts};

impl CandidateGroups {
    /// One count for each group, over some of the versions that `verdicts` are on.
    pub fn count_returned(
        &self,
        session: &Session,
        tracker: &Tracker,
        verdicts: &Verdicts,
        versions: Range<Version>,
    ) -> Result<Vec<Seen>> {
        let signs = WriteSigns::of(tracker);
        let mut keys = self.keys.clone();
        let mut seen = vec![Seen::default(); self.groups.len()];
        let is_live = |version| verdicts.get(version).is_some_and(|verdict| verdict.enters_snapshot());
        session.for_each_row(tracker.id, &versions, is_live, |version, row| {
            let verdict = verdicts.get(version).filter(|verdict| verdict.is_change());
            let is_unexplained = verdict.is_some_and(|verdict| signs.is_unexplained(&verdict));
            let (keys, company) = keys.read(row);
            for &(column, key) in keys {
                let Some(of_value) = self.group_of(key) else { continue };
                let within = company.and_then(|company| self.group_of(key_within(key, company)));
                for group in std::iter::once(of_value).chain(within) {
                    seen[group].in_company(company).count(verdict.as_ref(), is_unexplained, Some(column));
                }
            }
            Ok::<_, SessionError>(())
        })?;
        Ok(seen)
    }
}
