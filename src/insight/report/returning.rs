//! The rows that came back in the most fetches.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;

use super::TOP;
use crate::model::{Kind, Tracker, Version};
use crate::session::{Result, Session};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Returns {
    pub times: u16,
    pub unchanged: u16,
}

/// The rows with a version `among` these that came back more than once until then, each by its newest version.
pub fn most_returned(session: &Session, tracker: &Tracker, among: &Range<Version>) -> Result<Vec<(Version, Returns)>> {
    // One place for each version. A row's count moves on to its newest.
    let mut counts = vec![Returns::default()];
    session.for_each_verdict(tracker, &(Version::FIRST..among.end), |verdict| {
        let previous = verdict.previous.filter(|_| !verdict.superseded);
        let mut returns = previous.and_then(|one| counts.get_mut(one.index())).map(std::mem::take).unwrap_or_default();
        if verdict.is_change() {
            let is_unchanged = verdict.kind(&tracker.compared) == Kind::Unchanged;
            returns.times = returns.times.saturating_add(1);
            returns.unchanged = returns.unchanged.saturating_add(is_unchanged.into());
        }
        counts.push(returns);
    })?;
    let rows = (0..).map(Version).zip(counts).filter(|(version, returns)| returns.times > 1 && among.contains(version));
    Ok(rows.k_smallest_by_key(TOP, |(version, returns)| (Reverse(*returns), *version)).collect())
}
