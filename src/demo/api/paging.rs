//! Which rows and deletions make up a page, and where the next page begins.

use std::ops::Bound::{Excluded, Included, Unbounded};

use jiff::Timestamp;

use crate::demo::json::Cell;
use crate::demo::quirks::{Conflict, Quirks, TokenStamp};
use crate::demo::table::{Key, Row, Table};
use crate::demo::token::DeltaToken;

#[derive(Clone, Copy)]
pub enum Read {
    Plain { modified_from: Option<Timestamp> },
    Baseline { started: DeltaToken },
    Delta { since: DeltaToken, started: DeltaToken },
}

#[derive(Clone)]
pub struct Cursor {
    pub read: Read,
    pub page: u32,
    /// The version and key of the last entry sent.
    pub after: Option<(u64, Key)>,
}

pub enum Entry<'a> {
    Row { version: u64, cells: &'a [Cell] },
    Deletion(&'a Key),
}

impl<'a> Entry<'a> {
    fn of(row: &'a Row) -> Self {
        Self::Row { version: row.version, cells: &row.cells }
    }
}

pub struct Page<'a> {
    pub entries: Vec<Entry<'a>>,
    pub next: Option<Cursor>,
}

impl Cursor {
    pub fn page_of<'a>(&self, table: &'a Table, quirks: &Quirks, size: usize) -> Page<'a> {
        let next = |after| Some(Self { read: self.read, page: self.page + 1, after });
        if quirks.empty_pages && self.page % 2 == 1 {
            return Page { entries: Vec::new(), next: next(self.after.clone()) };
        }
        let mut remaining = self.remaining(table, quirks);
        let places: Vec<_> = remaining.by_ref().take(size).collect();
        let next = remaining.next().and_then(|_| next(places.last().map(|(version, key)| (*version, (*key).clone()))));
        let keys = places.into_iter().map(|(_, key)| key);
        if let Read::Plain { .. } = self.read {
            return Page { entries: keys.map(|key| Entry::of(&table.rows[key])).collect(), next };
        }

        let repeated =
            self.after.as_ref().filter(|_| quirks.repeats_across_pages).and_then(|(_, key)| table.rows.get(key));
        let mut entries: Vec<_> = repeated.map(Entry::of).into_iter().collect();
        for key in keys {
            self.push_tracked(&mut entries, table, quirks, key);
        }
        if quirks.deletions_in_baseline && next.is_none() && matches!(self.read, Read::Baseline { .. }) {
            entries.extend(table.tombstones.keys().filter(|key| !table.rows.contains_key(key)).map(Entry::Deletion));
        }
        let deletions_first = quirks.row_and_deletion == Some(Conflict::DeletionFirst);
        entries.sort_by_key(|entry| matches!(entry, Entry::Deletion(_)) != deletions_first);
        Page { entries, next }
    }

    /// The versions and keys that this read has yet to send, straight from an index.
    fn remaining<'a>(&self, table: &'a Table, quirks: &Quirks) -> Box<dyn Iterator<Item = (u64, &'a Key)> + 'a> {
        let by_version = |since: u64| {
            let after = self.after.clone().map_or(Included((since + 1, Key::default())), Excluded);
            table.feed.range((after, Unbounded)).map(|(version, key)| (*version, key))
        };
        let by_key = || table.rows.range((self.after.as_ref().map_or(Unbounded, |(_, key)| Excluded(key)), Unbounded));
        match self.read {
            Read::Delta { since, started } => {
                let last = if quirks.token_stamp == TokenStamp::Start { started.version } else { u64::MAX };
                Box::new(by_version(since.version).take_while(move |(version, _)| *version <= last))
            }
            Read::Baseline { started } if quirks.token_stamp == TokenStamp::End => Box::new(
                by_version(0).filter(move |(version, key)| *version > started.version || table.rows.contains_key(key)),
            ),
            Read::Plain { modified_from: Some(from) } => {
                let slot = table.slot("modifiedon");
                let modified =
                    move |row: &Row| row.cells[slot?].as_deref()?.trim_matches('"').parse::<Timestamp>().ok();
                Box::new(
                    by_key().filter(move |(_, row)| modified(row) >= Some(from)).map(|(key, row)| (row.version, key)),
                )
            }
            _ => Box::new(by_key().map(|(key, row)| (row.version, key))),
        }
    }

    fn push_tracked<'a>(&self, entries: &mut Vec<Entry<'a>>, table: &'a Table, quirks: &Quirks, key: &'a Key) {
        let is_also_sent = |version: u64| {
            quirks.row_and_deletion.is_some()
                && matches!(self.read, Read::Delta { since, .. } if version > since.version)
        };
        let tombstone = table.tombstones.get(key);
        if let Some(row) = table.rows.get(key) {
            if quirks.repeats_within_pages {
                let version = row.version - u64::from(row.earlier.is_some());
                entries.push(Entry::Row { version, cells: row.earlier.as_ref().unwrap_or(&row.cells) });
            }
            entries.push(Entry::of(row));
            entries.extend(tombstone.filter(|it| is_also_sent(it.version)).map(|_| Entry::Deletion(key)));
        } else {
            entries.extend(tombstone.filter(|it| is_also_sent(it.row.version)).map(|it| Entry::of(&it.row)));
            entries.push(Entry::Deletion(key));
        }
    }
}
