//! How a timeline's entries spread over time.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::scan::{Visitor, scan};
use super::subject::{Subject, Unread};
use super::{Entry, Query, Timeline, coverage};
use crate::model::{History, TrackerId};
use crate::session::{Result, Session};

/// The time of each of a timeline's entries, from which a histogram of any width is drawn without a read.
#[derive(Clone, Debug, Default)]
pub struct Times {
    /// Since 1970, in the timeline's order.
    seconds: Arc<[u32]>,
    span: Range<u32>,
    unwatched: Vec<Range<u32>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Histogram {
    pub start: Timestamp,
    pub end: Timestamp,
    pub buckets: Vec<Bucket>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bucket {
    pub start: Timestamp,
    pub count: u64,
    /// False where no fetch was made for unusually long. Its rows came with a later one.
    pub watched: bool,
    /// The position in the timeline of its first entry.
    pub first: Option<usize>,
}

fn seconds(time: Timestamp) -> u32 {
    time.as_second().clamp(0, u32::MAX.into()) as u32
}

fn timestamp(seconds: u32) -> Timestamp {
    Timestamp::from_second(seconds.into()).unwrap_or_default()
}

impl Visitor for Vec<(Entry, u32)> {
    fn visit(&mut self, subject: &Subject<'_>) -> Result<(), Unread> {
        self.push((Entry::of(subject), seconds(subject.time()?)));
        Ok(())
    }
}

impl Times {
    pub(super) fn read(timeline: &Timeline, session: &Session, cancel: &CancellationToken) -> Result<Self> {
        let query = timeline.query();
        let listed = query.narrowed_to(timeline.versions());
        // Each batch's times, from its first version on.
        let mut batches: BTreeMap<(TrackerId, u32), Vec<u32>> = BTreeMap::new();
        let keep = |timed: Vec<(Entry, u32)>| {
            let Some((first, last)) = timed.iter().map(|(entry, _)| entry.version.0).minmax().into_option() else {
                return;
            };
            let mut times = vec![0; (last - first + 1) as usize];
            timed.iter().for_each(|(entry, time)| times[(entry.version.0 - first) as usize] = *time);
            batches.insert((timed[0].0.tracker(), first), times);
        };
        scan(&listed, session, cancel, |_| Vec::new(), keep)?;
        let time_of = |entry: &Entry| {
            let ((_, first), times) = batches.range(..=(entry.tracker(), entry.version.0)).next_back()?;
            times.get((entry.version.0.checked_sub(*first)?) as usize).copied()
        };
        let times: Arc<[u32]> = timeline.entries().iter().map(|entry| time_of(entry).unwrap_or(0)).collect();
        if query.scope.is_snapshot() {
            let (first, last) = times.iter().copied().minmax().into_option().unwrap_or_default();
            return Ok(Self { seconds: times, span: first..last, unwatched: Vec::new() });
        }
        let spans = query.histories().filter_map(|history| span_of(query, history));
        let span = spans.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end)).unwrap_or_default();
        let rounds = session.rounds()?.into_iter().map(|round| round.fetched_at);
        let start = query.histories().filter_map(|history| history.fetches.first()).map(|it| it.fetched_at).min();
        let unwatched = coverage::unwatched(rounds.chain(start)).into_iter();
        Ok(Self {
            seconds: times,
            span,
            unwatched: unwatched.map(|gap| seconds(gap.start)..seconds(gap.end)).collect(),
        })
    }

    /// A time outside the fetches' own, which a clock or an import can give, counts in the first or the last bucket.
    pub fn histogram(&self, width: usize) -> Histogram {
        let Range { start, end } = self.span;
        let length = u64::from(end.saturating_sub(start)) + 1;
        let width = width.max(1) as u64;
        let start_of = |bucket: u64| start.saturating_add((bucket * length).div_ceil(width) as u32);
        let empty_bucket = |index| {
            let middle = start_of(index).midpoint(start_of(index + 1));
            let watched = !self.unwatched.iter().any(|gap| gap.contains(&middle));
            Bucket { start: timestamp(start_of(index)), count: 0, watched, first: None }
        };
        let mut buckets = (0..width).map(empty_bucket).collect_vec();
        for (position, time) in self.seconds.iter().enumerate() {
            let index = (u64::from(time.saturating_sub(start)) * width / length).min(width - 1);
            let bucket = &mut buckets[index as usize];
            bucket.count += 1;
            bucket.first.get_or_insert(position);
        }
        Histogram { start: timestamp(start), end: timestamp(end), buckets }
    }
}

/// From the fetch before the scope's first, since that is when its changes began to gather, to its last.
fn span_of(query: &Query, history: &History) -> Option<Range<u32>> {
    let numbers = query.scope.numbers_of(history);
    let within =
        history.fetches.iter().filter(|it| numbers.contains(&it.first_number()) && numbers.contains(&it.number));
    let (first, last) = within.minmax_by_key(|fetch| fetch.number).into_option()?;
    let before = history.fetches.iter().take_while(|fetch| fetch.number < first.number).last().unwrap_or(first);
    Some(seconds(before.fetched_at)..seconds(last.fetched_at))
}
