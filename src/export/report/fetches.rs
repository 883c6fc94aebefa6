//! The report's account of each tracker: its set-up, its fetches and their requests.

use itertools::Itertools;
use jiff::Timestamp;

use super::mask::{self, visible};

use crate::export::Result;
use crate::insight::Mask;
use crate::model::{Fetch, Mode, Tracker, text};
use crate::session::Session;

const COLUMNS_NAMED: usize = 20;

pub struct Table {
    pub title: String,
    pub setup: String,

    pub fetches: Vec<FetchLine>,
}

pub struct FetchLine {
    pub title: String,
    pub time: String,
    pub outcome: String,
    pub note: String,
}

pub struct Request {
    pub fetch: String,
    pub time: String,
    pub status: String,
    pub took: String,
    pub id: String,
}

/// At most `limit` fetches, in order. The latest win, and those with something to show win over the empty ones.
pub fn choose<'f>(fetches: &[&'f Fetch], limit: usize) -> Vec<&'f Fetch> {
    let is_empty = |fetch: &Fetch| fetch.number > 0 && fetch.counts.total() == 0 && fetch.note.is_none();
    let ranked = fetches.iter().copied().sorted_by_key(|fetch| (is_empty(fetch), std::cmp::Reverse(fetch.number)));
    ranked.take(limit).sorted_by_key(|fetch| fetch.number).collect()
}

pub fn table(tracker: &Tracker, fetches: &[&Fetch], mask: &Mask) -> Table {
    let line = |fetch: &&Fetch| FetchLine {
        title: fetch.title(),
        time: utc(fetch.fetched_at),
        outcome: fetch.outcome(),
        note: mask::or_nothing(mask, fetch.note.as_deref(), 400),
    };
    let lines = fetches.iter().map(line).collect();
    Table { title: visible(&tracker.name), setup: setup(tracker, mask), fetches: lines }
}

fn setup(tracker: &Tracker, mask: &Mask) -> String {
    let mode = match tracker.mode {
        Mode::Tracking => "followed by change tracking",
        Mode::Modifiedon => "polled by modifiedon",
        Mode::Versions => "polled by versionnumber",
        Mode::Compare => "read in full and compared",
    };
    let columns = tracker.layout.columns.iter().enumerate();
    let compared = columns.filter(|(position, _)| tracker.compared.contains(*position)).collect_vec();
    let mut names = compared.iter().take(COLUMNS_NAMED).map(|(_, column)| visible(&column.display_name)).join(", ");
    match compared.len() {
        0 => names.push_str("none"),
        count if count > COLUMNS_NAMED => names += &format!(" and {} more", count - COLUMNS_NAMED),
        _ => {}
    }
    let user = mask::name(mask, "User", &tracker.taken_by.label());
    let table = visible(&tracker.layout.table.logical_name);
    format!("Table {table}, {mode}. Started by {user}. Compared columns: {names}.")
}

/// The last `limit` requests of these fetches, and how many there are.
pub fn requests(
    session: &Session,
    tracker: &Tracker,
    fetches: &[&Fetch],
    limit: usize,
    mask: &Mask,
) -> Result<(Vec<Request>, usize)> {
    let mut shown = Vec::new();
    let mut total = 0;
    for fetch in fetches.iter().rev() {
        let exchanges = session.requests(tracker.id, fetch.number)?;
        total += exchanges.len();
        shown.extend(exchanges.iter().rev().take(limit - shown.len()).map(|exchange| Request {
            fetch: visible(&format!("{}: {}", tracker.name, fetch.title())),
            time: utc(exchange.sent_at),
            status: exchange.status.map_or_else(|| "no answer".to_owned(), |status| status.to_string()),
            took: format!("{} ms", text::grouped(exchange.millis.into())),
            id: mask::or_nothing(mask, exchange.request_id.as_deref(), 100),
        }));
    }
    shown.reverse();
    Ok((shown, total))
}

pub fn utc(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S").to_string()
}
