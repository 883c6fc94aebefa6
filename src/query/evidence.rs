//! Whether one row was sent, and when.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::evidence_wording::{about_absence, about_row, about_uncovered_tables};
use super::scan::stop_if_cancelled;
use super::{Query, RowReference, Scope, Tables, Timeline};
use crate::filter::{contains_ignoring_case, equals_ignoring_case};
use crate::model::{History, How, RowKey, Table, TrackerId, Version, names, text};
use crate::session::{Result, Session, SessionError, VersionsByTracker};

/// More rows of one name than this are listed, and not each described.
const MOST_DESCRIBED: usize = 10;
const MOST_SUGGESTED: usize = 5;

#[derive(Clone, Debug)]
pub struct Evidence {
    /// The answer, a paragraph each. They are not yet made visible.
    pub sentences: Vec<String>,
    /// The rows that fit, also those that only a baseline holds.
    pub rows: Vec<(TrackerId, RowKey)>,
    /// Their changes.
    pub timeline: Timeline,
}

/// A name may be that of several rows, now or earlier. They are all included.
pub fn evidence(
    session: &Session,
    tables: &Tables,
    row: &RowReference,
    cancel: &CancellationToken,
) -> Result<Evidence> {
    let asked = tables
        .histories()
        .filter(|history| is_asked_of(row, &history.tracker.layout.table))
        .map(Arc::as_ref)
        .collect_vec();
    let mut similar_names = BTreeSet::new();
    let mut found: Vec<(&History, RowKey)> = Vec::new();
    for history in &asked {
        let keys = match row {
            RowReference::Id { id, .. } => keys_with_id(session, history, *id)?,
            RowReference::Name(name) => keys_with_name(session, history, name, &mut similar_names, cancel)?,
        };
        found.extend(keys.into_iter().map(|key| (*history, key)));
    }

    let mut sentences = Vec::from_iter(about_environment(session, row));
    if found.len() > 1 {
        let rest =
            if found.len() > MOST_DESCRIBED { " Give an id to hear about one that is not described here." } else { "" };
        sentences.push(format!("{} fit.{rest}", text::count(found.len() as u64, "tracked row")));
    }
    let mut versions = VersionsByTracker::new();
    for (index, (history, key)) in found.iter().enumerate() {
        stop_if_cancelled(cancel)?;
        let mut copies = session.row_history(history, *key)?;
        // Another process may have fetched since `tables` was read.
        copies.retain(|copy| copy.version < history.next_version());
        let set = versions.entry(history.tracker.id).or_default();
        for copy in &copies {
            set.put(copy.version);
        }
        if index < MOST_DESCRIBED {
            sentences.extend(about_row(history, key.id, &copies, tables.zone()));
        }
    }
    if found.is_empty() {
        let quiet = session.quiet_tables()?.into_iter().filter(|it| is_asked_of(row, &it.table)).collect_vec();
        sentences.extend(about_absence(row, &asked, &quiet, tables.zone()));
        let coverage = session.coverage()?.map(|coverage| coverage.tables).unwrap_or_default();
        let uncovered = coverage.iter().filter(|it| it.how == How::None && is_asked_of(row, &it.table)).collect_vec();
        sentences.extend(about_uncovered_tables(&uncovered));
        if !similar_names.is_empty() {
            sentences.push(format!("These names are similar: {}.", similar_names.iter().join(", ")));
        }
    }

    let mut query = Query::new(tables, Scope::All).within(Arc::new(versions));
    if let Some(only) = only_table(&found, &asked) {
        query = query.of_table(only);
    }
    let rows = found.iter().map(|(history, key)| (history.tracker.id, *key)).collect();
    Ok(Evidence { sentences, rows, timeline: query.timeline(session, None, cancel)? })
}

fn only_table(found: &[(&History, RowKey)], asked: &[&History]) -> Option<TrackerId> {
    let concerned = if found.is_empty() { asked.to_vec() } else { found.iter().map(|(history, _)| *history).collect() };
    concerned.into_iter().map(|history| history.tracker.id).all_equal_value().ok()
}

fn is_asked_of(row: &RowReference, table: &Table) -> bool {
    match row {
        RowReference::Id { table: Some(name), .. } => names::is_named(table, name),
        _ => true,
    }
}

/// A copy of an environment has the same ids, so the row may well be found.
fn about_environment(session: &Session, row: &RowReference) -> Option<String> {
    let RowReference::Id { environment: Some(other), .. } = row else { return None };
    let own = session.environment().origin();
    (other.origin() != own).then(|| format!("The address is in {}, but this session is of {own}.", other.origin()))
}

fn keys_with_id(session: &Session, history: &History, id: Uuid) -> Result<Vec<RowKey>> {
    Ok(session.index_entries_of(history.tracker.id, id)?.into_iter().map(|entry| entry.key).collect())
}

fn keys_with_name(
    session: &Session,
    history: &History,
    typed: &str,
    similar: &mut BTreeSet<String>,
    cancel: &CancellationToken,
) -> Result<Vec<RowKey>> {
    let layout = &history.tracker.layout;
    let Some(column) = layout.name_column() else { return Ok(Vec::new()) };
    let tidied = names::tidy(typed);
    let mut keys = BTreeSet::new();
    let versions = Version::FIRST..history.next_version();
    session.for_each_row(
        history.tracker.id,
        &versions,
        |_| true,
        |_, row| {
            let Some(name) = row.cell(column).value.text() else { return stop_if_cancelled(cancel) };
            if equals_ignoring_case(name.trim(), typed) || equals_ignoring_case(name.trim(), tidied) {
                let id = Uuid::try_parse(row.id()).map_err(|_| SessionError::Damaged("a row has no id".into()))?;
                keys.insert(RowKey::new(id, layout.partition_of(row).as_deref()));
            } else if similar.len() < MOST_SUGGESTED && contains_ignoring_case(&name, tidied) {
                similar.insert(text::clip(&name, 80));
            }
            stop_if_cancelled(cancel)
        },
    )?;
    Ok(keys.into_iter().collect())
}
