//! Which rows and deletions make up a page, and where the next page begins.

use std::borrow::Cow;
use std::ops::Bound::{Excluded, Unbounded};

use itertools::Itertools;

use super::plain::{Order, PlainRead};
use crate::demo::generated::Generated;
use crate::demo::json::Cell;
use crate::demo::quirks::{Conflict, Quirks, TokenStamp};
use crate::demo::table::{Key, Row, Table};
use crate::demo::token::DeltaToken;

/// Versions and keys, straight from an index.
type Places<'a> = Box<dyn Iterator<Item = (u64, Key)> + 'a>;

#[derive(Clone)]
pub enum Read {
    Plain(PlainRead),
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
    Row { version: u64, cells: Cow<'a, [Cell]> },
    Deletion(Key),
}

impl<'a> Entry<'a> {
    fn of(row: Cow<'a, Row>) -> Self {
        match row {
            Cow::Borrowed(row) => Self::Row { version: row.version, cells: Cow::Borrowed(&row.cells) },
            Cow::Owned(row) => Self::Row { version: row.version, cells: Cow::Owned(row.cells) },
        }
    }
}

pub struct Page<'a> {
    pub entries: Vec<Entry<'a>>,
    pub next: Option<Cursor>,
}

impl Cursor {
    pub fn page_of<'a>(&self, table: &'a Table, quirks: &Quirks, size: usize) -> Page<'a> {
        let next = |after| Some(Self { read: self.read.clone(), page: self.page + 1, after });
        if quirks.empty_pages && self.page % 2 == 1 {
            return Page { entries: Vec::new(), next: next(self.after.clone()) };
        }
        let mut remaining = self.remaining(table, quirks);
        let places: Vec<_> = remaining.by_ref().take(size).collect();
        let next = remaining.next().and_then(|_| next(places.last().cloned()));
        let keys = places.into_iter().map(|(_, key)| key);
        if let Read::Plain(_) = self.read {
            return Page { entries: keys.filter_map(|key| table.row(&key)).map(Entry::of).collect(), next };
        }

        let repeated = self.after.as_ref().filter(|_| quirks.repeats_across_pages).and_then(|(_, key)| table.row(key));
        let mut entries: Vec<_> = repeated.map(Entry::of).into_iter().collect();
        for key in keys {
            self.push_tracked(&mut entries, table, quirks, key);
        }
        if quirks.deletions_in_baseline && next.is_none() && matches!(self.read, Read::Baseline { .. }) {
            entries.extend(
                table.tombstones.keys().filter(|key| !table.rows.contains_key(key)).cloned().map(Entry::Deletion),
            );
        }
        let deletions_first = quirks.row_and_deletion == Some(Conflict::DeletionFirst);
        entries.sort_by_key(|entry| matches!(entry, Entry::Deletion(_)) != deletions_first);
        Page { entries, next }
    }

    /// What this read has yet to send.
    fn remaining<'a>(&'a self, table: &'a Table, quirks: &Quirks) -> Places<'a> {
        let is_live = |key: &Key| table.rows.contains_key(key) || !table.tombstones.contains_key(key);
        match &self.read {
            Read::Delta { since, started } => {
                let last = if quirks.token_stamp == TokenStamp::Start { started.version } else { u64::MAX };
                self.oldest_first(table, since.version, last)
            }
            Read::Baseline { started } if quirks.token_stamp == TokenStamp::End => Box::new(
                self.oldest_first(table, 0, u64::MAX)
                    .filter(move |(version, key)| *version > started.version || is_live(key)),
            ),
            Read::Baseline { .. } => self.by_key(table),
            Read::Plain(read) => {
                let places = match read.order {
                    Order::Key => self.by_key(table),
                    Order::OldestVersion => self.oldest_first(table, read.above_version, read.up_to_version),
                    Order::NewestVersion => self.newest_first(table),
                };
                Box::new(places.filter(move |(version, key)| {
                    (read.above_version + 1..=read.up_to_version).contains(version)
                        && is_live(key)
                        && (!read.tests_values() || table.row(key).is_some_and(|row| read.admits_values(table, &row)))
                }))
            }
        }
    }

    fn by_key<'a>(&'a self, table: &'a Table) -> Places<'a> {
        let after = self.after.as_ref().map(|(_, key)| key);
        let held = table.rows.range((after.map_or(Unbounded, Excluded), Unbounded));
        let generated = table.generated_rows(after.map_or(0, Generated::version_near)..=u64::MAX);
        let generated = generated.filter(move |(_, key)| Some(key) > after);
        Box::new(held.map(|(key, row)| (row.version, key.clone())).merge_by(generated, |a, b| a.1 < b.1))
    }

    fn oldest_first<'a>(&self, table: &'a Table, above: u64, up_to: u64) -> Places<'a> {
        let after = self.after.clone().unwrap_or_else(|| (above + 1, Key::default()));
        let generated = table.generated_rows(self.after.as_ref().map_or(above, |(version, _)| *version) + 1..=up_to);
        let held = table.feed.range((Excluded(after), Unbounded)).cloned();
        Box::new(held.take_while(move |(version, _)| *version <= up_to).merge(generated))
    }

    fn newest_first<'a>(&self, table: &'a Table) -> Places<'a> {
        let before = self.after.clone().unwrap_or_else(|| (u64::MAX, Key::default()));
        let generated = table.generated_rows(0..=before.0 - 1).rev();
        Box::new(table.feed.range(..before).rev().cloned().merge_by(generated, |a, b| a > b))
    }

    fn push_tracked<'a>(&self, entries: &mut Vec<Entry<'a>>, table: &'a Table, quirks: &Quirks, key: Key) {
        let is_also_sent = |version: u64| {
            quirks.row_and_deletion.is_some()
                && matches!(self.read, Read::Delta { since, .. } if version > since.version)
        };
        let tombstone = table.tombstones.get(&key);
        if let Some(row) = table.row(&key) {
            if quirks.repeats_within_pages {
                let version = row.version - u64::from(row.earlier.is_some());
                entries.push(Entry::Row { version, cells: row.earlier.as_ref().unwrap_or(&row.cells).clone().into() });
            }
            entries.push(Entry::of(row));
            entries.extend(tombstone.filter(|it| is_also_sent(it.version)).map(|_| Entry::Deletion(key)));
        } else {
            entries.extend(
                tombstone.filter(|it| is_also_sent(it.row.version)).map(|it| Entry::of(Cow::Borrowed(&it.row))),
            );
            entries.push(Entry::Deletion(key));
        }
    }
}
