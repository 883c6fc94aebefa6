//! The rows that came back in the most fetches.

use std::cmp::Reverse;

use itertools::Itertools;

use super::entries::ReturningRow;
use super::totals::counted;
use super::window::Window;
use super::{Insights, TOP};
use crate::insight::Private;
use crate::model::{Kind, Version};
use crate::session::{Result, Session};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Returns {
    times: u16,
    unchanged: u16,
}

pub fn add(session: &Session, window: &Window<'_>, insights: &mut Insights) -> Result<()> {
    let tracker = &window.history.tracker;
    for (version, returns) in most_returned(session, window)? {
        let change = session.change(window.history, version)?;
        let name = change.name(&tracker.layout).map(|name| Private::new("Name", &name));
        let row = ReturningRow { id: change.id, name, unchanged: returns.unchanged.into() };
        insights.returning_rows.push(counted(tracker, row, returns.times.into()));
    }
    Ok(())
}

/// The window's rows that came back more than once until its end, each by its newest version.
fn most_returned(session: &Session, window: &Window<'_>) -> Result<Vec<(Version, Returns)>> {
    let tracker = &window.history.tracker;
    let among = &window.versions;
    // One place for each version. A row's count moves on to its newest.
    let mut counts = vec![Returns::default()];
    session.for_each_verdict(tracker, &(Version::FIRST..among.end), |verdict| {
        let previous = verdict.previous.filter(|_| !verdict.superseded);
        let mut returns = previous.and_then(|one| counts.get_mut(one.index())).map(std::mem::take).unwrap_or_default();
        if window.counts(&verdict) {
            let is_unchanged = verdict.kind(&tracker.compared) == Kind::Unchanged;
            returns.times = returns.times.saturating_add(1);
            returns.unchanged = returns.unchanged.saturating_add(is_unchanged.into());
        }
        counts.push(returns);
    })?;
    let rows = (0..).map(Version).zip(counts).filter(|(version, returns)| returns.times > 1 && among.contains(version));
    Ok(rows.k_smallest_by_key(TOP, |(version, returns)| (Reverse(*returns), *version)).collect())
}
