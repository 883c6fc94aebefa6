//! The words for what an export covers. Texts from here are not yet made visible.

use itertools::Itertools;
use jiff::tz::TimeZone;

use super::{Part, Source};
use crate::model::{Fetch, History, Kind, Mode, text};
use crate::query::wording::local_time;

/// What a reader could wrongly conclude from this source.
pub fn caution(Source { history, part }: &Source) -> Option<String> {
    let about_snapshot = match part {
        Part::Snapshot { fetch, .. } => history.fetch(*fetch).and_then(|fetch| caution_about_snapshot(history, fetch)),
        _ => None,
    };
    about_snapshot.or_else(|| caution_about_changes(history))
}

pub fn caution_about_snapshot(history: &History, fetch: &Fetch) -> Option<String> {
    let name = &history.tracker.name;
    let extent = "so this snapshot has only the rows that arrived since";
    match history.recorded {
        _ if fetch.whole => None,
        Some(_) => {
            Some(format!("{name} is recorded and not filled, {extent}. `dvdelta record --fill` reads the others."))
        }
        None => Some(format!("{name} was started from a token, {extent}.")),
    }
}

pub fn caution_about_changes(History { tracker, .. }: &History) -> Option<String> {
    let column = match tracker.mode {
        Mode::Modifiedon => "modifiedon",
        Mode::Versions => "versionnumber",
        Mode::Tracking | Mode::Compare => return None,
    };
    Some(format!("{} polls {column}, so it cannot see deletions.", tracker.name))
}

/// "account, contact: Fetch 3, 2027-01-04 08:00:00: no changes", with a number in place of many names.
pub fn quiet_tables(sources: &[&Source]) -> Option<String> {
    const MOST_NAMED: usize = 4;
    let fetch = sources.iter().filter_map(|source| source.quiet_fetch()).max_by_key(|fetch| fetch.fetched_at)?;
    let tables = match sources.len() {
        ..=MOST_NAMED => sources.iter().map(|source| &source.history.tracker.name).join(", "),
        many => text::count(many as u64, "table"),
    };
    Some(heading(&tables, fetch, &fetch.title(), &fetch.outcome()))
}

pub fn heading(tables: &str, fetch: &Fetch, title: &str, outcome: &str) -> String {
    let note = fetch.note.as_ref().map(|note| format!(", \"{note}\"")).unwrap_or_default();
    format!("{tables}: {title}, {}{note}: {outcome}", local_time(fetch.fetched_at, &TimeZone::system()))
}

/// "account: fetch 3, only updated, deleted".
pub fn scope(Source { history, part }: &Source) -> String {
    let extent = match part {
        Part::Snapshot { fetch, .. } => format!("the snapshot after fetch {fetch}"),
        Part::Net { from, to, .. } => format!("the net changes from fetch {from} to {to}"),
        Part::Changes { fetches, .. } => match fetches.iter().filter(|number| **number > 0).collect_vec()[..] {
            [] => "no fetch after the baseline".to_owned(),
            [only] => format!("fetch {only}"),
            ref several => {
                let times =
                    several.iter().filter_map(|number| history.fetch(**number)).map(|fetch| u64::from(fetch.times()));
                text::count(times.sum(), "fetch")
            }
        },
    };
    let kinds = Kind::ALL.into_iter().filter(|kind| part.kinds().contains(*kind)).map(Kind::word).collect_vec();
    let filter = match kinds.len() {
        _ if !part.is_filtered() => String::new(),
        count if count == Kind::ALL.len() => ", filtered".to_owned(),
        _ => format!(", filtered ({})", kinds.join(", ")),
    };
    format!("{}: {extent}{filter}", history.tracker.name)
}
