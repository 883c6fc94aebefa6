//! Finding the cascades of many fetches, which share their passes over the table.

use std::ops::Range;

use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::Cascade;
use super::census::Census;
use super::choose::{TINY_TABLE, choose};
use super::stayed::{FETCHES_IN_A_PASS, Pass};
use super::tally::Tally;
use crate::model::{Fetch, FetchKind, History, Version};
use crate::session::{Result, Session, SessionError};

/// A pass takes no further fetch once it holds this many groups, or this many sampled values. That bounds its memory.
const GROUPS_IN_A_PASS: usize = 100_000;
const SAMPLED_IN_A_PASS: usize = 2_000_000;

/// Strongest first. Only a feed's fetch on a whole snapshot can have any.
pub fn find_cascades(session: &Session, history: &History, fetch: &Fetch) -> Result<Vec<Cascade>> {
    cascades_of_each(session, history, &[fetch], &CancellationToken::new()).flatten_ok().collect()
}

/// What [`find_cascades`] gives for each fetch in turn. Ascending order is the quickest.
pub fn cascades_of_each<'a>(
    session: &'a Session,
    history: &'a History,
    mut fetches: &'a [&'a Fetch],
    cancel: &'a CancellationToken,
) -> impl Iterator<Item = Result<Vec<Cascade>>> + 'a {
    let mut search = Search { session, helper: None, history, cancel };
    std::iter::from_fn(move || (!fetches.is_empty()).then(|| search.one_pass(&mut fetches))).flatten_ok()
}

/// What one fetch's returned rows tell.
#[derive(Default)]
struct Lead {
    table: Tally,
    /// Stands unless a group explains more.
    touch: Option<Cascade>,
    census: Option<Census>,
}

struct Search<'a> {
    session: &'a Session,
    helper: Option<Session>,
    history: &'a History,
    cancel: &'a CancellationToken,
}

impl Search<'_> {
    /// Takes at least one of the `waiting` fetches.
    fn one_pass(&mut self, waiting: &mut &[&Fetch]) -> Result<Vec<Vec<Cascade>>> {
        let (mut leads, mut groups, mut sampled) = (Vec::<(&Fetch, Lead)>::new(), 0, 0);
        while let Some(&fetch) = waiting.first()
            && leads.last().is_none_or(|(last, _)| last.number < fetch.number)
            && (leads.len() < FETCHES_IN_A_PASS && groups < GROUPS_IN_A_PASS && sampled < SAMPLED_IN_A_PASS)
        {
            *waiting = &waiting[1..];
            let lead = self.lead(fetch)?;
            for group in lead.census.iter().flat_map(|census| &census.groups) {
                (groups, sampled) = (groups + 1, sampled + group.sampled.len());
            }
            leads.push((fetch, lead));
        }
        self.count_stayed(
            leads.iter_mut().filter_map(|(fetch, lead)| Some((*fetch, lead.census.as_mut()?))).collect(),
        )?;
        leads.into_iter().map(|(fetch, lead)| self.conclude(fetch, lead)).collect()
    }

    fn lead(&mut self, fetch: &Fetch) -> Result<Lead> {
        if self.cancel.is_cancelled() {
            return Err(SessionError::Cancelled);
        }
        if fetch.counts.unchanged < 2 || !fetch.whole || !matches!(fetch.kind, FetchKind::Delta | FetchKind::Poll) {
            return Ok(Lead::default());
        }
        let tracker = &self.history.tracker;
        let verdicts = self.session.verdicts(tracker, fetch)?;
        let table = Tally::of_table(tracker, fetch, &verdicts);
        if table.unchanged < 2 {
            return Ok(Lead::default());
        }
        let weak = table.held() <= TINY_TABLE;
        let touch = table.came_back_together().then(|| Cascade::of_tally(self.history, fetch, table, table, weak));
        if touch.is_some() && table.stayed == 0 {
            return Ok(Lead { table, touch, census: None });
        }
        // When nearly every row came back, only one group that holds nearly all of them says more.
        let least_share = if touch.is_some() { 0.9 } else { 0.0 };
        let mut census = Census::draw(self.session, self.helper()?, tracker, &verdicts, table.unchanged, least_share)?;
        if !census.groups.is_empty() {
            let count = |session: &Session, half| census.count_returned(session, tracker, &verdicts, half);
            for half in self.in_halves(fetch.versions.clone(), count)? {
                census.groups.iter_mut().zip(half).for_each(|(group, seen)| group.seen.add(seen));
            }
        }
        Ok(Lead { table, touch, census: Some(census) })
    }

    fn count_stayed(&mut self, mut fetches: Vec<(&Fetch, &mut Census)>) -> Result<()> {
        let (lent, cancel) = (fetches.iter().map(|(fetch, census)| (*fetch, &**census)).collect(), self.cancel);
        let Some(pass) = Pass::plan(self.session, &self.history.tracker, lent)? else { return Ok(()) };
        let halves = self.in_halves(pass.versions(), |session, half| pass.count(session, half, cancel))?;
        for watched in halves.into_iter().flatten() {
            fetches[watched.fetch].1.groups[watched.group].seen.add(watched.seen);
        }
        Ok(())
    }

    fn conclude(&self, fetch: &Fetch, Lead { table, touch, census }: Lead) -> Result<Vec<Cascade>> {
        let Some(census) = census else { return Ok(Vec::from_iter(touch)) };
        let (mut rows, mut cascades) = (self.session.rows(self.history.tracker.id)?, Vec::new());
        for choice in choose(&census, table, &self.history.tracker.layout) {
            let group = &census.groups[choice.group];
            let row = rows.row(census.sample[group.sampled[0] as usize])?;
            let counted = Cascade::of_tally(self.history, fetch, group.seen.tally, table, choice.weak);
            cascades.push(counted.naming(&census, group, row, &self.history.tracker.layout));
        }
        Ok(if cascades.is_empty() { Vec::from_iter(touch) } else { cascades })
    }

    fn in_halves<T: Send>(
        &mut self,
        versions: Range<Version>,
        count: impl Fn(&Session, Range<Version>) -> Result<T> + Sync,
    ) -> Result<[T; 2]> {
        let middle = Version(versions.start.0.midpoint(versions.end.0));
        self.session.side_by_side(self.helper()?, [versions.start..middle, middle..versions.end], count)
    }

    /// A second connection. Most fetches need none.
    fn helper(&mut self) -> Result<&mut Session> {
        Ok(match &mut self.helper {
            Some(helper) => helper,
            unopened => unopened.insert(Session::open(self.session.path())?),
        })
    }
}
