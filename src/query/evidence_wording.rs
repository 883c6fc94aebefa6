//! Saying when a row came and when it did not, with the time that the fetches cover.

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use uuid::Uuid;

use super::RowReference;
use crate::model::{Change, ChangeSource, Counts, Fetch, FetchKind, History, Mode, RecordedTable, TableCoverage, text};

/// How many gaps, outages or tables one sentence names.
const MOST_NAMED: usize = 3;

/// `copies` are the row's stored versions, newest first.
pub fn about_row(history: &History, id: Uuid, copies: &[Change], zone: &TimeZone) -> Vec<String> {
    let tracker = &history.tracker;
    let name =
        copies.iter().find_map(|copy| copy.name(&tracker.layout)).map(|name| format!("{} ", text::clip(&name, 80)));
    let mut sentences = vec![format!("{}({} {id}):", name.unwrap_or_default(), tracker.name)];
    let changes = copies.iter().rev().filter(|copy| copy.listed).filter_map(|it| Some((it, history.fetch(it.fetch)?)));
    let (read, returned): (Vec<_>, Vec<_>) = changes.partition(|(_, fetch)| fetch.kind.reads_whole_table());
    let when = |fetch: &Fetch| format!("fetch {} on {}", fetch.number, moment(fetch.fetched_at, zone));
    match returned[..] {
        [] => {}
        [(change, fetch)] => sentences.push(format!("Returned once, as {}, in {}.", change.kind.word(), when(fetch))),
        [(_, first), .., (_, last)] => {
            let mut counts = Counts::default();
            returned.iter().for_each(|(change, _)| counts[change.kind] += 1);
            let times = text::count(returned.len() as u64, "time");
            sentences.push(format!(
                "Returned {times} ({}), first in {} and last in {}.",
                counts.in_words(),
                when(first),
                when(last)
            ));
        }
    }
    for (change, fetch) in read.iter().rev().take(MOST_NAMED).rev() {
        let missed = if change.missed { ", which the feed had not reported" } else { "" };
        sentences.push(format!("Reading the whole table in {} found it {}{missed}.", when(fetch), change.kind.word()));
    }
    let last_returned = returned.last().map(|(_, fetch)| fetch.number);
    let silence = not_returned(history, last_returned, zone);
    if !read.is_empty() && !silence.is_empty() {
        sentences.push("The rest is about ordinary fetches alone.".to_owned());
    }
    sentences.extend(silence);
    let was_checked = history.fetches.iter().any(|fetch| fetch.kind.is_resync());
    if returned.is_empty() && !was_checked && tracker.mode == Mode::Tracking {
        sentences.push("A resync would show whether it changed without being sent.".to_owned());
    }
    vec![sentences.join(" ")]
}

/// For a row that none of `histories` has ever held.
pub fn about_absence(
    row: &RowReference,
    histories: &[&History],
    quiet: &[RecordedTable],
    zone: &TimeZone,
) -> Vec<String> {
    let opening = match row {
        RowReference::Id { table: Some(table), .. } if histories.is_empty() && quiet.is_empty() => {
            return vec![format!("This session does not track {table}, so it cannot say whether the row was sent.")];
        }
        RowReference::Id { id, table: Some(table), .. } => format!("This session has never seen {table} {id}."),
        RowReference::Id { id, .. } => {
            format!("No tracked table has held {id}, though a table that is not tracked may.")
        }
        RowReference::Name(name)
            if !quiet.is_empty() || histories.iter().any(|it| it.latest().is_some_and(|it| !it.whole)) =>
        {
            let name = text::clip(name, 80);
            format!("No row named \"{name}\" has come. Rows from before the start were not read, so it may well exist.")
        }
        RowReference::Name(name) => format!("No tracked row has been named \"{}\".", text::clip(name, 80)),
    };
    // Tables that were fetched together have the same to say, but for a few seconds.
    let told = histories.iter().map(|history| (not_returned(history, None, zone).join(" "), &history.tracker.name));
    let groups =
        told.into_group_map().into_iter().sorted_by_key(|(_, tables)| (std::cmp::Reverse(tables.len()), tables[0]));
    let paragraphs = groups.map(|(sentences, tables)| format!("{}: {sentences}", few(&tables, "tables")));
    std::iter::once(opening).chain(paragraphs).chain(about_quiet_tables(quiet, zone)).collect()
}

pub fn about_uncovered_tables(uncovered: &[&TableCoverage]) -> Option<String> {
    let names = uncovered.iter().map(|it| &it.table.logical_name).collect_vec();
    let why = match uncovered {
        [] => return None,
        [only] => only.why.as_ref().map(|why| format!(" {why}")).unwrap_or_default(),
        _ => String::new(),
    };
    Some(format!("{}: Not covered by the recording.{why}", few(&names, "tables")))
}

fn about_quiet_tables(quiet: &[RecordedTable], zone: &TimeZone) -> Option<String> {
    let since = moment(quiet.iter().filter_map(|it| it.source.start()).map(|start| start.time).max()?, zone);
    let names = few(&quiet.iter().map(|it| &it.table.logical_name).collect_vec(), "tables");
    let is_polled = |it: &RecordedTable| matches!(it.source, ChangeSource::Versions { .. });
    let blind = if quiet.iter().any(is_polled) { " Where a table is polled, a deletion would not show." } else { "" };
    let failing = quiet.iter().filter(|it| it.is_failing).map(|it| &it.table.logical_name).collect_vec();
    let unknown = match failing.as_slice() {
        [] => String::new(),
        failing => format!(" The last fetch of {} failed, so a write may be waiting.", few(failing, "tables")),
    };
    Some(format!("{names}: Recorded since {since}, and no fetch has found a write to any row.{blind}{unknown}"))
}

/// The fetches after `last_returned`, or after the baseline, with whatever weakens their silence.
fn not_returned(history: &History, last_returned: Option<u32>, zone: &TimeZone) -> Vec<String> {
    let since = history.fetches.partition_point(|fetch| fetch.number <= last_returned.unwrap_or(0));
    let Some(covered) = since.checked_sub(1).map(|start| &history.fetches[start..]) else {
        return vec!["The baseline is not finished, so nothing has been fetched.".to_owned()];
    };
    let between = |start, end| stretch(start, end, zone);
    let mut sentences = Vec::new();
    match covered {
        [start, later @ ..] if let Some((first, last)) = later.first().zip(later.last()) => {
            let fetches = match first.first_number() {
                only if only == last.number => format!("fetch {only}, which covers"),
                number => format!("fetches {number} to {}, which cover", last.number),
            };
            let after_dead_link = covered.iter().tuple_windows().filter(|(_, fetch)| fetch.kind == FetchKind::Recovery);
            let gaps =
                after_dead_link.map(|(before, fetch)| between(before.fetched_at, fetch.fetched_at)).collect_vec();
            let extent = if gaps.is_empty() { "no gap".to_owned() } else { text::count(gaps.len() as u64, "gap") };
            sentences.push(format!(
                "Not returned in {fetches} {} with {extent}.",
                between(start.fetched_at, last.fetched_at)
            ));
            if !gaps.is_empty() {
                let gaps = few(&gaps, "gaps");
                sentences.push(format!("From {gaps} the feed was not read: a resync found only the rows that differ."));
            }
            let is_bridged =
                |at| later.iter().find(|it| it.fetched_at > at).is_some_and(|it| it.kind != FetchKind::Recovery);
            let outages = history.failures.iter().filter(|it| it.first_at > start.fetched_at && is_bridged(it.last_at));
            let outages = outages.map(|it| between(it.first_at, it.last_at)).collect_vec();
            if !outages.is_empty() {
                sentences.push(format!(
                    "Fetches failed from {}, and the next one made up for them.",
                    few(&outages, "outages")
                ));
            }
        }
        _ if last_returned.is_none() => sentences.push("The table has not been fetched since its baseline.".to_owned()),
        _ => {}
    }
    if let Some(failure) = history.failures.last().filter(|_| history.is_failing) {
        sentences.push(format!(
            "Every fetch since {} has failed, so nothing later is known.",
            moment(failure.first_at, zone)
        ));
    }
    sentences.extend(blind_spot(history.tracker.mode).map(str::to_owned));
    sentences
}

fn blind_spot(mode: Mode) -> Option<&'static str> {
    match mode {
        Mode::Tracking => None,
        Mode::Compare => Some("This tracker compares whole reads, so it does not show what the feed sends."),
        _ => Some("This tracker polls, so it cannot see a deletion and does not show what the feed sends."),
    }
}

fn moment(time: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(time).strftime("%A %-d %B %H:%M").to_string()
}

/// "Monday 4 January 03:15 to 04:15", with the second day only where it is another.
fn stretch(start: Timestamp, end: Timestamp, zone: &TimeZone) -> String {
    let local_end = zone.to_datetime(end);
    let is_same_day = zone.to_datetime(start).date() == local_end.date();
    let end = if is_same_day { local_end.strftime("%H:%M").to_string() } else { moment(end, zone) };
    format!("{} to {end}", moment(start, zone))
}

fn few(items: &[impl std::fmt::Display], noun: &str) -> String {
    match items.split_at_checked(MOST_NAMED) {
        Some((named, rest @ [_, _, ..])) => format!("{} and {} more {noun}", named.iter().join(", "), rest.len()),
        _ => items.iter().join(", "),
    }
}
