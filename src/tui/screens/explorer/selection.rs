//! Which table, and which part of its history, the list shows.

use std::ops::RangeInclusive;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::memory::Marks;
use crate::model::{Failure, Fetch, FetchKind, History, TrackerId};
use crate::query::{Query, Scope, Tables};

#[derive(Clone, PartialEq)]
pub struct Selection {
    /// `None` for all of them.
    pub table: Option<TrackerId>,
    pub period: Period,
}

#[derive(Clone, PartialEq)]
pub enum Period {
    /// What was unread at some moment, so that the list stays while it is being read.
    Since(Marks),
    All,
    Fetches(RangeInclusive<u32>),
    /// Fetches that failed.
    Gap(Failure),
    /// After this fetch. A baseline has no changes, and is shown as its snapshot.
    Snapshot(u32),
    Net {
        from: u32,
        to: u32,
    },
}

impl Period {
    pub fn fetch(number: u32) -> Self {
        if number == 0 { Self::Snapshot(0) } else { Self::Fetches(number..=number) }
    }

    pub fn scope(&self) -> Scope {
        match self {
            Self::Since(marks) => marks.scope(),
            Self::All => Scope::All,
            Self::Fetches(numbers) => Scope::Fetches(numbers.clone()),
            Self::Gap(_) => Scope::Fetches(0..=0),
            Self::Snapshot(number) => Scope::Snapshot(Some(*number)),
            &Self::Net { from, to } => Scope::Net { from, to },
        }
    }

    /// The one fetch that it ends with, if it names one.
    pub fn number(&self) -> Option<u32> {
        match self {
            Self::Fetches(numbers) => Some(*numbers.end()),
            Self::Snapshot(number) | Self::Net { to: number, .. } => Some(*number),
            Self::Since(_) | Self::All | Self::Gap(_) => None,
        }
    }

    pub fn spans_time(&self) -> bool {
        matches!(self, Self::Since(_) | Self::All)
    }
}

/// A time in the format `today` if it is today's, and otherwise in the shortest form that tells its day.
pub fn clock(time: Timestamp, zone: &TimeZone, today: &str) -> String {
    let now = Timestamp::now();
    let local = zone.to_datetime(time);
    let format = match now.duration_since(time).as_hours() / 24 {
        _ if local.date() == zone.to_datetime(now).date() => today,
        0..6 if time < now => "%a %H:%M",
        0..300 => "%b %d %H:%M",
        _ => "%Y-%m-%d",
    };
    local.strftime(format).to_string()
}

fn numbers_with_changes(tables: &Tables, scope: &Scope) -> impl Iterator<Item = u32> {
    let fetches = tables.histories().flat_map(|history| scope.fetches_of(history));
    fetches.filter(|fetch| fetch.counts.total() > 0).map(|fetch| fetch.number)
}

impl Selection {
    /// What is new, or else the last thing that happened, or else the first table's baseline.
    pub fn on_opening(tables: &Tables, last_read: &Marks) -> Self {
        let period = match numbers_with_changes(tables, &last_read.scope()).all_equal_value() {
            Ok(only) => Period::fetch(only),
            Err(Some(_)) => Period::Since(last_read.clone()),
            Err(None) => Period::fetch(numbers_with_changes(tables, &Scope::All).max().unwrap_or(0)),
        };
        let first = tables.histories().map(|history| &history.tracker).find(|tracker| !tracker.paused);
        Self { table: first.filter(|_| period == Period::Snapshot(0)).map(|tracker| tracker.id), period }
    }

    pub fn query(&self, tables: &Tables) -> Query {
        let query = Query::new(tables, self.period.scope());
        match self.table {
            Some(table) => query.of_table(table),
            None => query,
        }
    }

    pub fn histories<'t>(&self, tables: &'t Tables) -> impl Iterator<Item = &'t Arc<History>> + use<'t> {
        let table = self.table;
        tables.histories().filter(move |history| table.is_none_or(|table| table == history.tracker.id))
    }

    /// The period's last fetch, of the table that has most to say about it.
    pub fn fetch<'t>(&self, tables: &'t Tables) -> Option<&'t Fetch> {
        let number = self.period.number()?;
        let fetches = self.histories(tables).filter_map(|history| history.fetch(number));
        fetches.max_by_key(|fetch| (fetch.note.is_some(), !fetch.is_empty()))
    }

    pub fn title(&self, tables: &Tables) -> String {
        let time = |time| clock(time, tables.zone(), "%H:%M:%S");
        let period = match (&self.period, self.fetch(tables)) {
            (Period::Since(_), _) => "Since you last looked".to_owned(),
            (Period::All, _) => "All fetches".to_owned(),
            (Period::Gap(failure), _) => {
                format!("Not fetched from {} to {}", time(failure.first_at), time(failure.last_at))
            }
            (Period::Net { from, to }, _) => format!("Net difference from fetch {from} to fetch {to}"),
            (Period::Fetches(numbers), _) if numbers.start() < numbers.end() => {
                format!("Fetches {} to {}", numbers.start(), numbers.end())
            }
            (Period::Fetches(_) | Period::Snapshot(0), Some(fetch)) if fetch.run.is_none() => {
                let note = fetch.note.as_ref().map(|note| format!(" · “{note}”")).unwrap_or_default();
                format!("{} · {}{note}", fetch.title(), time(fetch.fetched_at))
            }
            (Period::Fetches(numbers), _) => format!("Fetch {}", numbers.end()),
            (Period::Snapshot(0), _) if tables.histories().next().is_none() => "Recording".to_owned(),
            (Period::Snapshot(0), _) => "Baseline".to_owned(),
            (Period::Snapshot(number), Some(fetch)) if !fetch.whole => format!("Partial snapshot after fetch {number}"),
            (Period::Snapshot(number), _) => format!("Snapshot after fetch {number}"),
        };
        match self.histories(tables).at_most_one() {
            Ok(None) => period,
            Ok(Some(history)) => format!("{} · {period}", history.tracker.label()),
            Err(_) => format!("All tables · {period}"),
        }
    }

    pub fn why_empty(&self, tables: &Tables) -> String {
        let words = match (&self.period, self.fetch(tables).map(|fetch| fetch.kind)) {
            _ if tables.histories().next().is_none() => "No table has shown a change yet.",
            _ if self.histories(tables).all(|history| history.fetches.is_empty()) => {
                "The baseline is not finished. F5 goes on from its last page."
            }
            (Period::Gap(failure), _) => {
                return format!("{} What changed meanwhile comes with the next fetch that works.", failure.cause);
            }
            (Period::Snapshot(_), Some(FetchKind::Token)) => {
                "No rows were read. F5 shows what the token's owner would receive."
            }
            (Period::Snapshot(_), Some(FetchKind::Recording)) => {
                "No rows were read. F5 shows what has been written since."
            }
            (Period::Snapshot(_), _) => "There are no rows.",
            (Period::Net { .. }, _) => "The two snapshots have no difference in the fetched columns.",
            (Period::Since(_), _) => "Nothing is new.",
            (Period::Fetches(_), None) => "This table was not asked in this fetch.",
            (_, Some(kind)) if kind.reads_whole_table() => "The table has no difference from the snapshot.",
            _ => "The service returned no rows.",
        };
        words.to_owned()
    }
}
