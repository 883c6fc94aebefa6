//! Starting a recording, or adding to one.

use std::collections::HashSet;

use futures_util::future::{join_all, try_join_all};
use itertools::Itertools;

use super::business::is_business_table;
use super::proof::{Now, find_now, service_time, with_own_log};
use super::quiet::{peek, refused_source};
use super::trackers::{News, add_trackers};
use super::{NamedTable, RecordRequest, rows};
use crate::dataverse::{self, Client};
use crate::model::{ChangeSource, NoFeed, NotCovered, RecordedTable, Recording, Start, Table, Tracker, Tracking};
use crate::tracking::{FetchJob, Result};

/// So many tables are asked at the start whether they can be followed, which takes one round trip. The first fetch
/// finds it out for the others.
const CHECKED_AT_THE_START: usize = 24;
const PREFERRED_FOR_THE_PROOF: usize = 3;

/// Returns sentences for the user.
pub async fn start(job: &FetchJob, request: &RecordRequest) -> Result<Vec<String>> {
    job.check_organization().await?;
    let task = job.progress_set.task("starting to record");
    let (before, trackers) = job.with_session(|session, _| Ok((session.recording()?, session.trackers()?))).await?;
    let of_rows = request.rows.iter().map(|row| NamedTable::with_every_column(row.table.clone()));
    let named =
        request.named.iter().cloned().chain(of_rows).unique_by(|it| it.table.logical_name.clone()).collect_vec();

    let client = job.client.logging_to(task.request_log.clone());
    let placing = place_new_tables(&client, request, &named, before.as_ref(), &trackers);
    let placed = job.cancellable(placing).await?;
    let except = request.except.clone();
    let resumed = trackers_to_resume(&trackers, &named);
    job.with_session(move |session, _| {
        session.edit(|| {
            placed.into_iter().try_for_each(|placed| session.add_to_recording(placed))?;
            resumed.into_iter().try_for_each(|tracker| session.set_paused(tracker.id, false))?;
            session.stop_recording(&except)
        })
    })
    .await?;

    let has_other_columns =
        |it: &&NamedTable| it.selection.is_some() && trackers.iter().any(|old| old.is_of(&it.table));
    let keeps_columns =
        |it: &NamedTable| format!("{} has a tracker already, which keeps its columns.", it.table.logical_name);
    let mut notices = named.iter().filter(has_other_columns).map(keeps_columns).collect_vec();
    if let Some((_, error)) = add_trackers(job, named, News::Unknown).await?.into_iter().next() {
        return Err(error.into());
    }
    notices.extend(rows::hold_copies(job, request).await?);
    Ok(notices)
}

/// The latest tracker of each named table that has only paused ones.
fn trackers_to_resume(trackers: &[Tracker], named: &[NamedTable]) -> Vec<Tracker> {
    let to_resume = |named: &NamedTable| {
        let own = trackers.iter().filter(|tracker| tracker.is_of(&named.table)).collect_vec();
        own.last().filter(|_| own.iter().all(|tracker| tracker.paused)).copied().cloned()
    };
    named.iter().filter_map(to_resume).collect()
}

/// The tables that are not followed yet, each with its place. `None` if there are none.
async fn place_new_tables(
    client: &Client,
    request: &RecordRequest,
    named: &[NamedTable],
    before: Option<&Recording>,
    trackers: &[Tracker],
) -> dataverse::Result<Option<Recording>> {
    let is_new = |table: &&Table| {
        let has_tracker = || trackers.iter().any(|tracker| tracker.is_of(table));
        let known = before.and_then(|recording| recording.table(&table.logical_name));
        known.is_none_or(|known| known.source.start().is_none() && !has_tracker())
            && !request.except.contains(&table.logical_name)
    };
    let listed = named.iter().map(|named| &named.table).chain(&request.quiet);
    if before.is_some() && !request.business_tables && !listed.clone().any(|table| is_new(&table)) {
        return Ok(None);
    }
    let preferred = listed.clone().map(|table| table.logical_name.as_str()).take(PREFERRED_FOR_THE_PROOF).collect_vec();
    let (now, business) =
        tokio::join!(find_now(client, &request.environment, &preferred), business_tables(client, request));
    let now = now?;
    let tables = listed.chain(business).filter(is_new).unique_by(|table| &table.logical_name);
    let mut tables = try_join_all(tables.map(|table| place(client, table, &now, before))).await?;

    let is_named = |table: &Table| named.iter().any(|named| named.table.logical_name == table.logical_name);
    let followed = tables.iter_mut().filter(|recorded| recorded.source.start().is_some());
    // Polled tables are the likelier to be refused, since some have no versionnumber.
    let by_need = followed.sorted_by_key(|it| (!is_named(&it.table), matches!(it.source, ChangeSource::Feed { .. })));
    let checks = by_need.take(CHECKED_AT_THE_START.max(named.len())).map(|recorded| async {
        // What cannot be found out now is found out by the first fetch.
        if let Ok(answer) = peek(&client.without_retries(), recorded).await {
            recorded.move_to(answer.source);
        }
    });
    join_all(checks).await;
    Ok(Some(Recording { proof: now.proof, tables, needs_fresh_tokens: false }))
}

async fn business_tables<'a>(client: &Client, request: &'a RecordRequest) -> Vec<&'a Table> {
    if !request.business_tables {
        return Vec::new();
    }
    // Without this list a recording only covers more.
    let components = HashSet::from_iter(client.without_retries().component_tables().await.unwrap_or_default());
    request.environment.iter().filter(|table| is_business_table(table, &components)).collect()
}

async fn place(
    client: &Client,
    table: &Table,
    now: &Now,
    before: Option<&Recording>,
) -> dataverse::Result<RecordedTable> {
    if let Some(kept) = before.and_then(|recording| recording.table(&table.logical_name)?.before_refusal.clone()) {
        return Ok(RecordedTable::new(table.clone(), kept));
    }
    let why = if table.tracking == Tracking::On { NoFeed::ProofFailed } else { NoFeed::TrackingOff };
    let start = now.version.map(|version| Start { version, time: now.time });
    let source = match (NotCovered::of(table), start, &now.token) {
        (Some(why), ..) => ChangeSource::None(why),
        (_, Some(start), Some(token)) if table.tracking == Tracking::On => {
            ChangeSource::Feed { start, token: token.to_string() }
        }
        (_, Some(start), _) => ChangeSource::Versions { start, why },
        (_, None, _) => {
            let client = with_own_log(client);
            match client.newest_rows(table, 1).await {
                Ok(newest) => {
                    let version = newest.versions().max().unwrap_or_default();
                    ChangeSource::Versions { start: Start { version, time: service_time(&client) }, why }
                }
                Err(error) if error.is_about_the_table() => refused_source(&error),
                Err(error) => return Err(error),
            }
        }
    };
    Ok(RecordedTable::new(table.clone(), source))
}
