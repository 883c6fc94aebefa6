//! The rows that the report lists: all of them, or a sample of each kind from the latest fetches.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::mask::{self, visible};
use crate::export::walk::{Entry, Heading, Sink, walk};
use crate::export::{ExportProgress, Part, Result, Source};
use crate::insight::{Mask, Reason};
use crate::model::{Change, Kind, Layout, Row, Tracker, TrackerId, Version, text};
use crate::query::wording;
use crate::session::{Session, VersionSet};

const FIELDS_SHOWN: usize = 8;
const REASON_WIDTH: usize = 200;

pub struct Group {
    pub title: String,
    pub note: String,
    pub items: Vec<Item>,
}

#[derive(Default)]
pub struct Item {
    /// `None` for a snapshot's row.
    pub kind: Option<Kind>,
    pub name: String,
    pub id: String,
    pub by: Option<String>,
    pub remarks: Vec<String>,
    pub fields: Vec<Field>,
    /// How many fields are left out.
    pub more: usize,
}

pub struct Field {
    pub column: String,
    pub ignored: bool,
    pub old: Option<String>,
    pub new: String,
}

pub struct Rows<'m> {
    mask: &'m Mask,
    /// Changes that are listed before any other of their fetch and kind.
    preferred: &'m [(TrackerId, Version)],
    pub groups: Vec<Group>,
    /// How many rows the sources have, listed or not.
    pub total: u64,
}

impl<'m> Rows<'m> {
    pub fn new(mask: &'m Mask, preferred: &'m [(TrackerId, Version)]) -> Self {
        Self { mask, preferred, groups: Vec::new(), total: 0 }
    }

    /// Lists at most `limit` of the source's rows.
    pub fn add(&mut self, session: &Session, source: &Source, limit: usize, progress: &ExportProgress) -> Result<()> {
        let own = self.preferred.iter().filter(|(tracker, _)| *tracker == source.history.tracker.id);
        let preferred = own.map(|(_, version)| *version).collect();
        let mut candidates = Candidates { limit, preferred, total: 0, by_fetch_and_kind: BTreeMap::new() };
        candidates.gather(session, source, progress)?;
        self.total += candidates.total;
        let (fetches, versions) = candidates.choose();
        let only = Some(Arc::new(versions.into_iter().collect()));
        let part = match source.part {
            Part::Changes { kinds, .. } => Part::Changes { fetches, kinds, only },
            Part::Snapshot { fetch, .. } => Part::Snapshot { fetch, only },
            Part::Net { from, to, kinds, .. } => Part::Net { from, to, kinds, only },
        };
        walk(session, &Source { history: source.history.clone(), part }, progress, self)?;
        self.groups.retain(|group| !group.items.is_empty());
        Ok(())
    }

    fn push(&mut self, item: Item) {
        if let Some(group) = self.groups.last_mut() {
            group.items.push(item);
        }
    }
}

impl Sink for Rows<'_> {
    fn heading(&mut self, Heading { tracker, fetch, title, .. }: &Heading<'_>) -> Result<()> {
        let title = visible(&format!("{}: {title}", tracker.name));
        self.groups.push(Group {
            title,
            note: mask::or_nothing(self.mask, fetch.note.as_deref(), 120),
            items: Vec::new(),
        });
        Ok(())
    }

    fn change(&mut self, entry: &Entry<'_>) -> Result<()> {
        self.push(item_of(self.mask, entry.tracker, entry.change, entry.reason.as_ref()));
        Ok(())
    }

    fn row(&mut self, tracker: &Tracker, row: Row<'_>) -> Result<()> {
        let mut item = bare_item(self.mask, &tracker.layout, row.id(), Some(row));
        list_values(self.mask, &mut item, tracker, row);
        self.push(item);
        Ok(())
    }
}

pub fn item_of(mask: &Mask, tracker: &Tracker, change: &Change, reason: Option<&Reason<'_>>) -> Item {
    let mut item = bare_item(mask, &tracker.layout, &change.id.to_string(), change.record());
    item.kind = Some(change.kind);
    item.remarks.extend(reason.map(|reason| text::clip(&reason.short_through(mask), REASON_WIDTH)));
    let by = change.by(&tracker.layout).map(|by| mask::name(mask, "User", &by));
    item.by = by.filter(|by| !item.remarks.iter().any(|reason| reason.contains(by)));
    item.remarks.extend(wording::remarks(change));

    // These differ with every write, so they say nothing.
    let mut differences: Vec<_> =
        change.differences(tracker).filter(|it| it.compared || !it.column.is_bookkeeping()).collect();
    if change.kind == Kind::Unchanged && differences.is_empty() && item.remarks.is_empty() {
        item.remarks.push("no visible difference".to_owned());
    }
    differences.sort_by_key(|it| !it.compared);
    item.more = differences.len().saturating_sub(FIELDS_SHOWN);
    for difference in differences.iter().take(FIELDS_SHOWN) {
        let [old, new] = mask::old_and_new(mask, difference);
        let column = visible(&difference.column.display_name);
        item.fields.push(Field { column, ignored: !difference.compared, old: Some(old), new });
    }
    if let (Kind::Created | Kind::Deleted | Kind::Returned, Some(row)) = (change.kind, change.record()) {
        list_values(mask, &mut item, tracker, row);
    }
    item
}

fn bare_item(mask: &Mask, layout: &Layout, id: &str, row: Option<Row<'_>>) -> Item {
    let name = row.and_then(|row| layout.name_of(row));
    let name = name.map_or_else(|| "(no name)".to_owned(), |name| mask::name(mask, "Name", &name));
    Item { name, id: mask::name(mask, "Row", id), ..Item::default() }
}

/// The compared columns first. The name is on show already.
fn list_values(mask: &Mask, item: &mut Item, tracker: &Tracker, row: Row<'_>) {
    let name = tracker.layout.name_column();
    let mut cells: Vec<_> = row.cells().zip(&tracker.layout.columns).enumerate().collect();
    cells.retain(|(at, (cell, column))| !cell.value.is_null() && !column.is_bookkeeping() && Some(*at) != name);
    cells.sort_by_key(|(position, _)| !tracker.compared.contains(*position));
    item.more = cells.len().saturating_sub(FIELDS_SHOWN);
    for (_, (cell, column)) in cells.into_iter().take(FIELDS_SHOWN) {
        let new = mask::value(mask, column, cell);
        item.fields.push(Field { column: visible(&column.display_name), ignored: false, old: None, new });
    }
}

/// The first rows of each fetch and kind, so that one deletion is not lost among a million updates.
struct Candidates {
    limit: usize,
    preferred: VersionSet,
    total: u64,
    by_fetch_and_kind: BTreeMap<(u32, usize), Vec<Version>>,
}

impl Candidates {
    fn gather(&mut self, session: &Session, source: &Source, progress: &ExportProgress) -> Result<()> {
        let tracker = &source.history.tracker;
        match source.part {
            Part::Changes { .. } => {
                for fetch in source.fetches()?.into_iter().filter(|fetch| fetch.counts.total() > 0) {
                    progress.check()?;
                    session.for_each_verdict(tracker, &fetch.versions, |verdict| {
                        if source.wants(&verdict) {
                            self.offer(fetch.number, verdict.kind(&tracker.compared) as usize, verdict.version);
                        }
                    })?;
                }
            }
            Part::Snapshot { fetch, .. } => {
                let live = session.snapshot(tracker, source.fetch(fetch)?)?;
                live.iter().filter(|version| source.part.shows(*version)).for_each(|it| self.offer(fetch, 0, it));
            }
            Part::Net { from, to, .. } => {
                let changes = source.net_changes(session, from, to)?;
                changes.iter().for_each(|change| self.offer(to, change.kind as usize, change.after));
            }
        }
        Ok(())
    }

    fn offer(&mut self, fetch: u32, kind: usize, version: Version) {
        self.total += 1;
        let versions = self.by_fetch_and_kind.entry((fetch, kind)).or_default();
        if self.preferred.contains(version) {
            versions.insert(0, version);
        } else if versions.len() < self.limit {
            versions.push(version);
        }
    }

    /// Takes one row from each fetch and kind in turn, the latest fetch first. Returns the fetches in order too.
    fn choose(&self) -> (Vec<u32>, Vec<Version>) {
        let round = |rank: usize| {
            let lists = self.by_fetch_and_kind.iter().rev();
            lists.filter_map(move |((fetch, _), versions)| Some((*fetch, *versions.get(rank)?)))
        };
        let (mut fetches, versions): (Vec<_>, Vec<_>) = (0..self.limit).flat_map(round).take(self.limit).unzip();
        fetches.sort_unstable();
        fetches.dedup();
        (fetches, versions)
    }
}
