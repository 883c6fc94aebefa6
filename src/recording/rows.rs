//! Holding a copy of a row before it is written, so that the first try gives a diff.

use futures_util::future::try_join_all;
use itertools::Itertools;
use uuid::Uuid;

use super::proof::unless_refused;
use super::trackers::{News, add_trackers};
use super::{NamedTable, RecordRequest};
use crate::dataverse::{Client, Query, Reading};
use crate::model::{Cell, ColumnType, History, Row, Table, names, text};
use crate::problem::Problem;
use crate::query::RowReference;
use crate::session::Staging;
use crate::tracking::{FetchJob, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WantedRow {
    pub table: Table,
    pub id: Uuid,
}

impl WantedRow {
    /// The row that an address stands for, or an id or a name among the `named` tables.
    pub async fn find(client: &Client, tables: &[Table], named: &[&Table], typed: &str) -> Result<Self, Problem> {
        let tidied = names::tidy(typed);
        let (id, table) = match RowReference::parse(typed) {
            RowReference::Id { environment: Some(other), .. } if !other.same_as(client.environment()) => {
                let cause = format!("That row is in {other}, and this session is for {}.", client.environment());
                return Err(Problem::usage(cause, "Copy the address of a row in this environment."));
            }
            RowReference::Id { id, table, .. } => (Some(id), table),
            RowReference::Name(_) => (None, None),
        };
        let among = match table {
            Some(table) => vec![names::find(tables, &table)?],
            None if named.is_empty() || (id.is_none() && tidied.contains("://")) => {
                let cause = format!("\"{}\" does not say which row of which table it is.", text::clip(tidied, 80));
                return Err(Problem::usage(
                    cause,
                    "Copy the address of the row's form from the browser, or name its table too.",
                ));
            }
            None => named.to_vec(),
        };
        let ids = try_join_all(among.iter().map(|table| client.find_rows(table, id, tidied))).await?;
        let found = among
            .iter()
            .zip(ids)
            .flat_map(|(table, ids)| ids.into_iter().map(|id| Self { table: (*table).clone(), id }));
        let wanted = id.map_or_else(|| format!("named \"{}\"", text::clip(tidied, 80)), |id| id.to_string());
        let tables = among.iter().map(|table| &table.logical_name).join(" or ");
        match found.at_most_one() {
            Ok(Some(row)) => Ok(row),
            Ok(None) => {
                Err(Problem::new(format!("{tables} has no row {wanted}."), "Check it, and that you may read it."))
            }
            Err(_) => Err(Problem::usage(format!("More than one row is {wanted}."), "Give its address or its id.")),
        }
    }
}

/// Stores the request's rows and the rows that they look up in recorded tables. Returns sentences for the user.
pub(super) async fn hold_copies(job: &FetchJob, request: &RecordRequest) -> Result<Vec<String>> {
    let mut notices = Vec::new();
    let mut looked_up = Vec::new();
    for (row, copy) in request.rows.iter().zip(hold(job, &request.rows).await?) {
        let name = &row.table.display_name;
        notices.push(match &copy {
            None => format!("{name} is not recorded from now, so no copy of the row was taken."),
            Some(RowCopy { is_held: true, name: row, .. }) => {
                format!("{name} {row} has a copy, so its next write shows a diff.")
            }
            Some(RowCopy { name: row, .. }) => {
                format!("{name} {row} was written since the recording began. Fetch once, and it has a copy.")
            }
        });
        looked_up.extend(copy.into_iter().flat_map(|copy| copy.lookups));
    }
    let in_table = |(table, id): (String, Uuid)| {
        Some(WantedRow { table: request.environment.iter().find(|it| it.logical_name == table)?.clone(), id })
    };
    let looked_up = looked_up.into_iter().unique().filter_map(in_table).collect_vec();
    let tables = looked_up.iter().map(|row| &row.table).unique_by(|table| &table.logical_name);
    // A table whose columns cannot be read now stays quiet, and only its row goes without a copy.
    add_trackers(job, tables.cloned().map(NamedTable::with_every_column).collect(), News::Unknown).await?;
    hold(job, &looked_up).await?;
    Ok(notices)
}

struct RowCopy {
    name: String,
    is_held: bool,
    /// Tables and ids.
    lookups: Vec<(String, Uuid)>,
}

/// `None` for a row that cannot be read, or whose table has no recorded tracker.
async fn hold(job: &FetchJob, rows: &[WantedRow]) -> Result<Vec<Option<RowCopy>>> {
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let histories = job.with_session(|session, _| session.recorded_histories()).await?;
    let read = async |row: &WantedRow| {
        let Some(history) = histories.iter().find(|it| !it.tracker.paused && it.tracker.is_of(&row.table)) else {
            return Ok(None);
        };
        let query = Query::new(&history.tracker, Reading::Plain);
        unless_refused(job.client.look_up(&query, row.id, None).await).map(|batch| Some((history, batch?)))
    };
    let mut copies = Vec::new();
    for found in job.cancellable(try_join_all(rows.iter().map(read))).await? {
        let Some((history, batch)) = found else {
            copies.push(None);
            continue;
        };
        copies.push(batch.entries().find_map(|entry| entry.row).map(|row| describe(history, row)));
        job.check_user(history)?;
        let tracker = history.tracker.id;
        let lease = job.lease.clone();
        job.with_session(move |_, _| Staging::open(lease, tracker)?.add_earlier_rows(&[batch], &[])).await?;
    }
    Ok(copies)
}

fn describe(history: &History, row: Row<'_>) -> RowCopy {
    let layout = &history.tracker.layout;
    let lookups =
        row.cells().zip(&layout.columns).filter(|(_, it)| it.kind == ColumnType::Lookup && !it.is_bookkeeping());
    let target = |(cell, _): (Cell<'_>, _)| Some((cell.table.text()?.into_owned(), cell.value.text()?.parse().ok()?));
    RowCopy {
        name: layout.name_of(row).map_or_else(|| row.id().to_owned(), |name| text::clip(&name, 80)),
        is_held: history.recorded.as_ref().is_some_and(|recorded| recorded.start.follows_last_write_of(row, layout)),
        lookups: lookups.filter_map(target).collect(),
    }
}
