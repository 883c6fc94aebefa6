//! Finding the cascades of many fetches, which share their passes over the table.

use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::candidates::CandidateGroups;
use super::choose::{TINY_TABLE, choose};
use super::not_returned::{FETCHES_IN_A_PASS, Pass};
use super::tally::{Tally, WriteSigns};
use super::{Cascade, ReturnedGroups, SmallGroups};
use crate::insight::halves::Halves;
use crate::model::{Fetch, FetchKind, History};
use crate::session::{Result, Session, SessionError};

/// A pass takes no further fetch once it holds this many groups, or this many sampled values. That bounds its memory.
const GROUPS_IN_A_PASS: usize = 100_000;
const SAMPLED_IN_A_PASS: usize = 2_000_000;

/// Strongest first. Only a feed's fetch on a whole snapshot can have any.
pub fn find_cascades(session: &Session, history: &History, fetch: &Fetch) -> Result<Vec<Cascade>> {
    cascades_of_each(session, history, &[fetch], &CancellationToken::new())
        .map_ok(|found| found.cascades)
        .flatten_ok()
        .collect()
}

/// The groups of each fetch in turn. Ascending order is the quickest.
pub fn cascades_of_each<'a>(
    session: &'a Session,
    history: &'a History,
    mut fetches: &'a [&'a Fetch],
    cancel: &'a CancellationToken,
) -> impl Iterator<Item = Result<ReturnedGroups>> + 'a {
    let mut search = Search { session, halves: Halves::new(session), history, cancel };
    std::iter::from_fn(move || (!fetches.is_empty()).then(|| search.one_pass(&mut fetches))).flatten_ok()
}

/// What one fetch's returned rows tell.
#[derive(Default)]
struct FetchEvidence {
    table: Tally,
    /// Stands unless a group explains more.
    touch: Option<Cascade>,
    candidates: Option<CandidateGroups>,
}

struct Search<'a> {
    session: &'a Session,
    halves: Halves<'a>,
    history: &'a History,
    cancel: &'a CancellationToken,
}

impl Search<'_> {
    /// Takes at least one of the `waiting` fetches.
    fn one_pass(&mut self, waiting: &mut &[&Fetch]) -> Result<Vec<ReturnedGroups>> {
        let mut taken = Vec::<(&Fetch, FetchEvidence)>::new();
        let mut groups = 0;
        let mut sampled = 0;
        while let Some(&fetch) = waiting.first()
            && taken.last().is_none_or(|(last, _)| last.number < fetch.number)
            && (taken.len() < FETCHES_IN_A_PASS && groups < GROUPS_IN_A_PASS && sampled < SAMPLED_IN_A_PASS)
        {
            *waiting = &waiting[1..];
            let evidence = self.evidence(fetch)?;
            for group in evidence.candidates.iter().flat_map(|candidates| &candidates.groups) {
                groups += 1;
                sampled += group.sampled.len();
            }
            taken.push((fetch, evidence));
        }
        let open = taken.iter_mut().filter_map(|(fetch, evidence)| Some((*fetch, evidence.candidates.as_mut()?)));
        self.count_not_returned(open.collect())?;
        taken.into_iter().map(|(fetch, evidence)| self.conclude(fetch, evidence)).collect()
    }

    fn evidence(&mut self, fetch: &Fetch) -> Result<FetchEvidence> {
        if self.cancel.is_cancelled() {
            return Err(SessionError::Cancelled);
        }
        if fetch.counts.unchanged < 2 || !fetch.whole || !matches!(fetch.kind, FetchKind::Delta | FetchKind::Poll) {
            return Ok(FetchEvidence::default());
        }
        let tracker = &self.history.tracker;
        let verdicts = self.session.verdicts(tracker, fetch)?;
        let table = Tally::of_table(&WriteSigns::of(tracker), fetch, &verdicts);
        if table.unchanged < 2 {
            return Ok(FetchEvidence::default());
        }
        let weak = table.held() <= TINY_TABLE;
        let touch = table.came_back_together().then(|| Cascade::of_tally(self.history, fetch, table, table, weak));
        if touch.is_some() && table.not_returned == 0 {
            return Ok(FetchEvidence { table, touch, candidates: None });
        }
        // When nearly every row came back, only one group that holds nearly all of them says more.
        let least_share = if touch.is_some() { 0.9 } else { 0.0 };
        let mut candidates = CandidateGroups::draw(
            self.session,
            self.halves.helper()?,
            tracker,
            &verdicts,
            table.unchanged,
            least_share,
        )?;
        if !candidates.groups.is_empty() {
            let count = |session: &Session, half| candidates.count_returned(session, tracker, &verdicts, half);
            for half in self.halves.read(fetch.versions.clone(), count)? {
                candidates.groups.iter_mut().zip(half).for_each(|(group, seen)| group.seen.add(seen));
            }
        }
        Ok(FetchEvidence { table, touch, candidates: Some(candidates) })
    }

    fn count_not_returned(&mut self, mut fetches: Vec<(&Fetch, &mut CandidateGroups)>) -> Result<()> {
        let lent = fetches.iter().map(|(fetch, candidates)| (*fetch, &**candidates)).collect();
        let cancel = self.cancel;
        let Some(pass) = Pass::plan(self.session, &self.history.tracker, lent)? else { return Ok(()) };
        let halves = self.halves.read(pass.versions(), |session, half| pass.count(session, half, cancel))?;
        for watched in halves.into_iter().flatten() {
            fetches[watched.fetch].1.groups[watched.group].seen.add(watched.seen);
        }
        Ok(())
    }

    fn conclude(&self, fetch: &Fetch, evidence: FetchEvidence) -> Result<ReturnedGroups> {
        let FetchEvidence { table, touch, candidates } = evidence;
        let mut found = ReturnedGroups::default();
        if let Some(candidates) = candidates {
            let tracker = &self.history.tracker;
            let chosen = choose(&candidates, table, &tracker.layout);
            let mut rows = self.session.rows(tracker.id)?;
            for choice in chosen.cascades {
                let group = &candidates.groups[choice.group];
                let row = rows.row(candidates.sample[group.sampled[0] as usize])?;
                let counted = Cascade::of_tally(self.history, fetch, group.seen.tally, table, choice.weak);
                found.cascades.push(counted.naming(&candidates, group, row, &tracker.layout));
            }
            let parts = chosen.parts.iter().map(|part| &candidates.groups[*part]).collect_vec();
            found.small_groups = SmallGroups::of(tracker, fetch, &parts).filter(|_| touch.is_none());
        }
        if found.cascades.is_empty() {
            found.cascades.extend(touch);
        }
        Ok(found)
    }
}
