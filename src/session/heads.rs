//! The index from a row's key to its newest version.
//!
//! Keys are random, so one SQLite row for each would cost more than storing the rows themselves. They are kept sorted
//! in buckets instead, and a fetch rewrites each bucket that it touches once, when it is published.

use itertools::Itertools;
use rusqlite::OptionalExtension;
use uuid::Uuid;

use super::encoding::{seal, unseal};
use super::{Result, Session};
use crate::model::{RowKey, TrackerId, Version};

/// Two buckets fill one database page.
pub(super) const BUCKET_HEADS: usize = 138;
const KEY_BYTES: usize = 24;
const HEAD_BYTES: usize = KEY_BYTES + 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Head {
    pub key: RowKey,
    pub version: Version,
    pub presence: Presence,
}

/// The numbers are part of the session format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Live = 0,
    Deleted = 1,
    /// A staged deletion that only a look at the row can confirm.
    Doubtful = 2,
}

/// Big-endian, so that bytes sort as keys do.
fn key_bytes(key: RowKey) -> [u8; KEY_BYTES] {
    let mut bytes = [0; KEY_BYTES];
    bytes[..16].copy_from_slice(key.id.as_bytes());
    bytes[16..].copy_from_slice(&key.partition.to_be_bytes());
    bytes
}

fn decode(bytes: &[u8; HEAD_BYTES]) -> Head {
    fn take<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
        std::array::from_fn(|offset| bytes[start + offset])
    }
    Head {
        key: RowKey { id: Uuid::from_bytes(take(bytes, 0)), partition: u64::from_be_bytes(take(bytes, 16)) },
        version: Version(u32::from_le_bytes(take(bytes, KEY_BYTES))),
        presence: [Presence::Live, Presence::Deleted, Presence::Doubtful][usize::from(bytes[HEAD_BYTES - 1].min(2))],
    }
}

pub(super) fn pack(heads: &[Head]) -> Vec<u8> {
    let mut bucket = Vec::with_capacity(heads.len() * HEAD_BYTES + 4);
    for head in heads {
        bucket.extend(key_bytes(head.key));
        bucket.extend(head.version.0.to_le_bytes());
        bucket.push(head.presence as u8);
    }
    seal(bucket)
}

pub(super) fn unpack(bucket: &[u8]) -> Vec<Head> {
    bucket.as_chunks().0.iter().map(decode).collect()
}

const COVERING: &str =
    "SELECT first_key, bucket FROM heads WHERE tracker = ? AND first_key <= ? ORDER BY first_key DESC LIMIT 1";
const FOLLOWING: &str =
    "SELECT first_key, bucket FROM heads WHERE tracker = ? AND first_key > ? ORDER BY first_key LIMIT 1";

/// Looks up published heads. It keeps the last bucket, so ask in key order.
pub struct HeadReader<'s> {
    query: rusqlite::CachedStatement<'s>,
    tracker: TrackerId,
    bucket: Vec<[u8; HEAD_BYTES]>,
}

impl HeadReader<'_> {
    pub fn get(&mut self, key: RowKey) -> Result<Option<Head>> {
        let wanted = key_bytes(key);
        let wanted = wanted.as_slice();
        let ends = self.bucket.first().zip(self.bucket.last());
        if !ends.is_some_and(|(first, last)| (&first[..KEY_BYTES]..=&last[..KEY_BYTES]).contains(&wanted)) {
            self.bucket.clear();
            if let Some(row) = self.query.query((self.tracker.0, wanted))?.next()? {
                self.bucket.extend_from_slice(unseal(row.get_ref(1)?)?.as_chunks().0);
            }
        }
        let found = self.bucket.binary_search_by(|head| head[..KEY_BYTES].cmp(wanted));
        Ok(found.ok().map(|index| decode(&self.bucket[index])))
    }
}

impl Session {
    /// Wrap a run of lookups in [`Session::reading`].
    pub fn heads(&self, tracker: TrackerId) -> Result<HeadReader<'_>> {
        Ok(HeadReader { query: self.connection.prepare_cached(COVERING)?, tracker, bucket: Vec::new() })
    }

    /// The heads of one GUID. An elastic table can hold it in several partitions.
    pub fn heads_of(&self, tracker: TrackerId, id: Uuid) -> Result<Vec<Head>> {
        let heads = self.heads_from(tracker, RowKey { id, partition: 0 });
        heads.take_while(|head| head.as_ref().map_or(true, |head| head.key.id == id)).collect()
    }

    /// Every head from `start` on, in key order, in bounded memory and with no lock held between buckets.
    pub fn heads_from(&self, tracker: TrackerId, start: RowKey) -> impl Iterator<Item = Result<Head>> + '_ {
        let mut next = Some((COVERING, key_bytes(start).to_vec()));
        let buckets = std::iter::from_fn(move || {
            let (statement, key) = next.take()?;
            let bucket = self.bucket(statement, tracker, &key).transpose()?;
            Some(bucket.map(|(first_key, heads)| {
                next = Some((FOLLOWING, first_key));
                heads
            }))
        });
        buckets.flatten_ok().filter_ok(move |head| head.key >= start)
    }

    fn bucket(&self, statement: &str, tracker: TrackerId, key: &[u8]) -> Result<Option<(Vec<u8>, Vec<Head>)>> {
        let mut query = self.connection.prepare_cached(statement)?;
        let mut rows = query.query((tracker.0, key))?;
        rows.next()?.map(|row| Ok((row.get(0)?, unpack(unseal(row.get_ref(1)?)?)))).transpose()
    }

    /// Merges heads, sorted and one to a key, into the index.
    pub(super) fn merge_heads(&self, tracker: TrackerId, newer: impl Iterator<Item = Head>) -> Result<()> {
        let mut newer = newer.peekable();
        let mut following = self
            .connection
            .prepare_cached("SELECT first_key FROM heads WHERE tracker = ? AND first_key > ? ORDER BY 1")?;
        let mut save = self
            .connection
            .prepare_cached("INSERT INTO heads VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET bucket = excluded.bucket")?;
        while let Some(next) = newer.peek() {
            // The first bucket's key is empty, so some bucket covers every key.
            let (first_key, older) = self.bucket(COVERING, tracker, &key_bytes(next.key))?.unwrap_or_default();
            let end: Option<Vec<u8>> = following.query_row((tracker.0, &first_key), |row| row.get(0)).optional()?;
            let within =
                newer.peeking_take_while(|head| end.as_deref().is_none_or(|end| &key_bytes(head.key)[..] < end));
            let merged = older.into_iter().merge_join_by(within, |old, new| old.key.cmp(&new.key));

            let mut first_key = Some(first_key);
            let mut save_bucket = |heads: &[Head]| {
                let key = first_key.take().unwrap_or_else(|| key_bytes(heads[0].key).to_vec());
                save.execute((tracker.0, key, pack(heads)))
            };
            let mut pending = Vec::new();
            for pair in merged {
                pending.push(pair.reduce(|_, new| new));
                if pending.len() == 2 * BUCKET_HEADS {
                    save_bucket(&pending[..BUCKET_HEADS])?;
                    pending.drain(..BUCKET_HEADS);
                }
            }
            // An even split, so that the next insertion does not split off a bucket of one.
            let parts = pending.len().div_ceil(BUCKET_HEADS).max(1);
            for heads in pending.chunks(pending.len().div_ceil(parts).max(1)) {
                save_bucket(heads)?;
            }
        }
        Ok(())
    }
}
