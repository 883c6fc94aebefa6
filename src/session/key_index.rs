//! The index from a row's key to its newest version.
//!
//! Keys are random, so one SQLite row for each would cost more than storing the rows themselves. They are kept sorted
//! in buckets instead, and a fetch rewrites each bucket that it touches once, when it is published.

use itertools::Itertools;
use uuid::Uuid;

use super::encoding::{append_crc, verify_crc};
use super::{Result, Session, SessionError};
use crate::model::{RowKey, TrackerId, Version};

/// Two buckets fill one database page.
pub(super) const BUCKET_HEADS: usize = 137;
/// A baseline leaves room in each bucket, or the first delta to create rows would split most of them.
const FRESH_BUCKET_HEADS: usize = 120;
const KEY_BYTES: usize = 24;
const HEAD_BYTES: usize = KEY_BYTES + 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexEntry {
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

#[inline]
fn key_from(bytes: &[u8]) -> RowKey {
    RowKey { id: Uuid::from_bytes(take(bytes, 0)), partition: u64::from_be_bytes(take(bytes, 16)) }
}

#[inline]
fn take<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    *bytes[start..].first_chunk().expect("a whole head")
}

fn decode(bytes: &[u8; HEAD_BYTES]) -> IndexEntry {
    IndexEntry {
        key: key_from(bytes),
        version: Version(u32::from_le_bytes(take(bytes, KEY_BYTES))),
        presence: [Presence::Live, Presence::Deleted, Presence::Doubtful][usize::from(bytes[HEAD_BYTES - 1].min(2))],
    }
}

fn encode(head: IndexEntry) -> [u8; HEAD_BYTES] {
    let mut bytes = [head.presence as u8; HEAD_BYTES];
    bytes[..KEY_BYTES].copy_from_slice(&key_bytes(head.key));
    bytes[KEY_BYTES..HEAD_BYTES - 1].copy_from_slice(&head.version.0.to_le_bytes());
    bytes
}

/// Where `key` is among sorted heads, or else where it belongs.
fn find(heads: &[[u8; HEAD_BYTES]], key: RowKey) -> Result<usize, usize> {
    heads.binary_search_by_key(&key, |head| key_from(head))
}

pub(super) fn pack(heads: &[IndexEntry]) -> Vec<u8> {
    heads.iter().copied().map(encode).collect_vec().into_flattened()
}

pub(super) fn unpack(bucket: &[u8]) -> Vec<IndexEntry> {
    bucket.as_chunks().0.iter().map(decode).collect()
}

type Key = [u8; KEY_BYTES];
/// The first bucket starts here.
const LOWEST: Key = [0; KEY_BYTES];
/// The last bucket ends here, and holds this key too.
const HIGHEST: Key = [u8::MAX; KEY_BYTES];

/// The heads from `first` up to `end`. Its blob holds both bounds, so that a bucket which is missing from a damaged
/// file is noticed, and its rows are not taken for new ones.
struct Bucket {
    first: Key,
    end: Key,
    heads: Vec<[u8; HEAD_BYTES]>,
}

impl Bucket {
    fn covers(&self, key: &Key) -> bool {
        self.first <= *key && (*key < self.end || self.end == HIGHEST)
    }
}

/// Looks up published heads. It keeps the last bucket, so ask in key order.
pub struct KeyIndexReader<'s> {
    query: rusqlite::CachedStatement<'s>,
    tracker: TrackerId,
    bucket: Bucket,
}

impl KeyIndexReader<'_> {
    pub fn get(&mut self, key: RowKey) -> Result<Option<IndexEntry>> {
        let heads = &self.covering(&key_bytes(key))?.heads;
        Ok(find(heads, key).ok().map(|index| decode(&heads[index])))
    }

    fn covering(&mut self, key: &Key) -> Result<&Bucket> {
        let Self { query, tracker, bucket } = self;
        if bucket.covers(key) {
            return Ok(bucket);
        }
        if let Some(row) = query.query((tracker.0, key))?.next()?
            && let Some((rest, end)) = verify_crc(tracker.0.into(), row.get_ref(0)?)?.split_last_chunk()
            && let Some((heads, first)) = rest.split_last_chunk()
        {
            bucket.first = *first;
            bucket.end = *end;
            heads.as_chunks().0.clone_into(&mut bucket.heads);
        }
        bucket.covers(key).then_some(&*bucket).ok_or_else(|| SessionError::damaged("a part of its index is missing"))
    }
}

impl Session {
    /// Wrap a run of lookups in [`Session::reading`].
    pub fn key_index(&self, tracker: TrackerId) -> Result<KeyIndexReader<'_>> {
        let query = self.connection.prepare_cached(
            "SELECT bucket FROM heads WHERE tracker = ? AND first_key <= ? ORDER BY first_key DESC LIMIT 1",
        )?;
        Ok(KeyIndexReader { query, tracker, bucket: Bucket { first: LOWEST, end: LOWEST, heads: Vec::new() } })
    }

    /// The heads of one GUID. An elastic table can hold it in several partitions.
    pub fn index_entries_of(&self, tracker: TrackerId, id: Uuid) -> Result<Vec<IndexEntry>> {
        let heads = self.index_entries_from(tracker, RowKey { id, partition: 0 });
        heads.take_while(|head| head.as_ref().map_or(true, |head| head.key.id == id)).collect()
    }

    /// Every head from `start` on, in key order, in bounded memory and with no lock held between buckets.
    pub fn index_entries_from(
        &self,
        tracker: TrackerId,
        start: RowKey,
    ) -> impl Iterator<Item = Result<IndexEntry>> + '_ {
        let mut next = Some(key_bytes(start));
        let buckets = std::iter::from_fn(move || {
            let from = next.take()?;
            Some(self.bucket(tracker, &from).map(|Bucket { end, heads, .. }| {
                next = (end != HIGHEST).then_some(end);
                heads.into_iter().filter(move |head| head[..KEY_BYTES] >= from[..]).map(|head| decode(&head))
            }))
        });
        buckets.flatten_ok()
    }

    fn bucket(&self, tracker: TrackerId, key: &Key) -> Result<Bucket> {
        let mut reader = self.key_index(tracker)?;
        reader.covering(key)?;
        Ok(reader.bucket)
    }

    fn save_bucket(&self, tracker: TrackerId, first: Key, end: Key, heads: &[[u8; HEAD_BYTES]]) -> Result<()> {
        let bucket = [heads.as_flattened(), &first, &end].concat();
        self.connection
            .prepare_cached("INSERT INTO heads VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET bucket = excluded.bucket")?
            .execute((tracker.0, first, append_crc(tracker.0.into(), bucket)))?;
        Ok(())
    }

    /// Gives a new tracker one empty bucket for all keys.
    pub(super) fn start_key_index(&self, tracker: TrackerId) -> Result<()> {
        self.save_bucket(tracker, LOWEST, HIGHEST, &[])
    }

    /// Merges heads, sorted and one to a key, into the index.
    pub(super) fn merge_into_key_index(
        &self,
        tracker: TrackerId,
        newer: impl Iterator<Item = IndexEntry>,
    ) -> Result<()> {
        let mut newer = newer.peekable();
        let mut pending = Vec::new();
        while let Some(next) = newer.peek() {
            let bucket = self.bucket(tracker, &key_bytes(next.key))?;
            let mut first = bucket.first;
            let mut older = &bucket.heads[..];
            let mut split_off = |pending: &mut Vec<[u8; HEAD_BYTES]>, count: usize| {
                let end = pending.get(count).map_or(bucket.end, |head| take(head, 0));
                self.save_bucket(tracker, std::mem::replace(&mut first, end), end, pending.drain(..count).as_slice())
            };
            for head in newer.peeking_take_while(|head| bucket.covers(&key_bytes(head.key))) {
                let (before, after) = find(older, head.key).map_or_else(|gap| (gap, gap), |same| (same, same + 1));
                pending.extend_from_slice(&older[..before]);
                pending.push(encode(head));
                older = &older[after..];
                if pending.len() >= 2 * BUCKET_HEADS {
                    split_off(&mut pending, FRESH_BUCKET_HEADS)?;
                }
            }
            pending.extend_from_slice(older);
            // An even split, so that the next insertion does not split off a bucket of one.
            for parts in (1..=pending.len().div_ceil(BUCKET_HEADS)).rev() {
                let count = pending.len() / parts;
                split_off(&mut pending, count)?;
            }
        }
        Ok(())
    }
}
