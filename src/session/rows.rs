//! Row versions, stored a few to a compressed block.

use std::ops::{ControlFlow, Range};

use lz4_flex::block::{self, CompressTable};

use super::encoding::{append_crc, slot, slots, verify_crc, version_in};
use super::{Result, Session, SessionError};
use crate::model::{ROW_SEPARATOR, Row, Stored, TrackerId, Version};

/// Two packed blocks this long fill a database page. Larger ones would compress better, but a delta must unpack one
/// for each row that it looks up.
const PACKED_BYTES: usize = 4048;
/// However well rows compress, a lookup should not have to unpack more than this.
const UNPACKED_BYTES: usize = 4 * PACKED_BYTES;
/// A scan lets go of the file this often, so that it never holds back a checkpoint, and what it has
/// read is still in the processor's cache when it is unpacked.
const SCAN_BYTES: usize = 256 << 10;

/// Packs consecutive versions into blocks.
pub(super) struct BlockWriter {
    open: Vec<u8>,
    open_from: Version,
    /// How much is likely to fit in a block, going by the last one.
    room: usize,
    table: CompressTable,
    scratch: Vec<u8>,
    closed: Vec<(Version, Vec<u8>)>,
}

impl BlockWriter {
    pub fn starting_at(first: Version) -> Self {
        let (open, scratch, closed) = Default::default();
        Self { open, open_from: first, room: UNPACKED_BYTES, table: CompressTable::default(), scratch, closed }
    }

    pub fn push(&mut self, text: &[&str]) {
        let length: usize = text.iter().map(|piece| piece.len()).sum();
        while !self.open.is_empty() && self.open.len() + length > self.room {
            self.close_block();
        }
        text.iter().for_each(|piece| self.open.extend_from_slice(piece.as_bytes()));
        self.open.push(ROW_SEPARATOR);
    }

    /// Packs the open rows, or the first of them that fit. A row that is too large by itself gets a larger block.
    fn close_block(&mut self) {
        self.scratch.resize(self.scratch.len().max(block::get_maximum_output_size(self.open.len())), 0);
        let mut rows = &self.open[..];
        let length = loop {
            let length = block::compress_into_with_table(rows, &mut self.scratch, &mut self.table)
                .expect("the buffer has the maximum output size");
            self.room = (rows.len().saturating_mul(PACKED_BYTES) / length).min(UNPACKED_BYTES);
            let fewer = || memchr::memrchr(ROW_SEPARATOR, &rows[..self.room.min(rows.len() - 1)]);
            match (length > PACKED_BYTES).then(fewer).flatten() {
                Some(last) => rows = &rows[..=last],
                None => break length,
            }
        };
        let mut packed = Vec::with_capacity(length + 8);
        packed.extend((rows.len() as u32).to_le_bytes());
        packed.extend_from_slice(&self.scratch[..length]);
        self.closed.push((self.open_from, packed));
        self.open_from.0 += memchr::memchr_iter(ROW_SEPARATOR, rows).count() as u32;
        self.open.drain(..rows.len());
    }

    pub fn save(mut self, session: &Session, tracker: TrackerId) -> Result<()> {
        while !self.open.is_empty() {
            self.close_block();
        }
        let mut insert = session.connection.prepare_cached("INSERT INTO row_blocks VALUES (?, ?)")?;
        for (first, block) in self.closed {
            let slot = slot(tracker, first);
            insert.execute((slot, append_crc(slot, block)))?;
        }
        Ok(())
    }
}

/// One unpacked block.
#[derive(Default)]
pub(super) struct Block {
    first: u32,
    /// Never shrinks, so that unpacking need not clear it first.
    buffer: Vec<u8>,
    length: usize,
    ends: Vec<usize>,
}

impl Block {
    fn unpack(&mut self, first: Version, packed: &[u8]) -> Result<()> {
        let broken = || SessionError::damaged("a block of rows cannot be unpacked");
        self.ends.clear();
        let (length, compressed) = block::uncompressed_size(packed).map_err(|_| broken())?;
        // LZ4 cannot expand further than this.
        if length / 256 > compressed.len() {
            return Err(broken());
        }
        self.buffer.resize(self.buffer.len().max(length + 64), 0);
        self.length = block::decompress_into(compressed, &mut self.buffer).map_err(|_| broken())?;
        self.first = first.0;
        self.ends.extend(memchr::memchr_iter(ROW_SEPARATOR, &self.buffer[..self.length]));
        Ok(())
    }

    pub fn holds(&self, version: Version) -> bool {
        version.0 >= self.first && ((version.0 - self.first) as usize) < self.ends.len()
    }

    pub fn versions(&self) -> impl Iterator<Item = Version> + use<> {
        (self.first..=u32::MAX).take(self.ends.len()).map(Version)
    }

    /// `version` must be one of [`Block::versions`].
    fn raw(&self, version: Version) -> &[u8] {
        let index = (version.0 - self.first) as usize;
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before] + 1);
        &self.buffer[start..self.ends[index]]
    }

    pub fn text(&self, version: Version) -> Result<&str> {
        simdutf8::basic::from_utf8(self.raw(version)).map_err(|_| SessionError::damaged("a row is not text"))
    }
}

/// Reads versions by number. It keeps the last block, so neighbours are cheap.
pub struct RowReader<'s> {
    query: rusqlite::CachedStatement<'s>,
    tracker: TrackerId,
    block: Block,
}

impl RowReader<'_> {
    pub fn get(&mut self, version: Version) -> Result<Stored<'_>> {
        self.text(version).map(Stored::read)
    }

    pub(super) fn text(&mut self, version: Version) -> Result<&str> {
        if !self.block.holds(version) {
            let mut rows = self.query.query((slot(self.tracker, Version(0)), slot(self.tracker, version)))?;
            if let Some(row) = rows.next()? {
                let slot = row.get(0)?;
                self.block.unpack(version_in(slot), verify_crc(slot, row.get_ref(1)?)?)?;
            }
        }
        if !self.block.holds(version) {
            return Err(SessionError::damaged("a row is missing"));
        }
        self.block.text(version)
    }

    /// A version that is known not to be a deletion.
    pub fn row(&mut self, version: Version) -> Result<Row<'_>> {
        match self.get(version)? {
            Stored::Row(row) => Ok(row),
            Stored::Deletion { .. } => Err(SessionError::damaged("a deletion stands where a row belongs")),
        }
    }
}

impl Session {
    /// Wrap a run of reads in [`Session::reading`].
    pub fn rows(&self, tracker: TrackerId) -> Result<RowReader<'_>> {
        let query = self.connection.prepare_cached(
            "SELECT slot, block FROM row_blocks WHERE slot BETWEEN ? AND ? ORDER BY slot DESC LIMIT 1",
        )?;
        Ok(RowReader { query, tracker, block: Block::default() })
    }

    /// Visits the rows among `versions` that are `wanted`, in order. Deletions are passed over.
    pub fn for_each_row<E: From<SessionError>>(
        &self,
        tracker: TrackerId,
        versions: &Range<Version>,
        wanted: impl Fn(Version) -> bool,
        mut visit: impl FnMut(Version, Row<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.for_each_block(tracker, versions, &wanted, |block| {
            for version in block.versions().filter(|version| versions.contains(version) && wanted(*version)) {
                if let Stored::Row(row) = Stored::read(block.text(version)?) {
                    visit(version, row)?;
                }
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    /// Visits every block that holds a `wanted` one of `versions`, and at least one block for each [`SCAN_BYTES`] passed.
    /// No lock is held during the visits.
    pub(super) fn for_each_block<E: From<SessionError>>(
        &self,
        tracker: TrackerId,
        versions: &Range<Version>,
        wanted: impl Fn(Version) -> bool,
        mut visit: impl FnMut(&Block) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        if versions.is_empty() {
            return Ok(());
        }
        let mut left = slots(tracker, versions);
        left.start = self.slot_covering("row_blocks", tracker, versions.start)?;
        let mut block = Block::default();
        let mut packed = Vec::new();
        while !left.is_empty() {
            let places = self.load_blocks(&left, &mut packed)?;
            let missing = || SessionError::damaged("a row is missing");
            places.first().ok_or_else(missing)?;
            let mut places = places.into_iter().peekable();
            while let Some((slot, place)) = places.next() {
                if slot != left.start {
                    return Err(missing().into());
                }
                if let Some(&(next, _)) = places.peek()
                    && !(slot..next).map(version_in).any(&wanted)
                {
                    left.start = next;
                    continue;
                }
                block.unpack(version_in(slot), &packed[place])?;
                left.start += block.ends.len().max(1) as i64;
                if visit(&block)?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Fills `packed` with the first blocks among `slots`, and says where each lies in it.
    fn load_blocks(&self, slots: &Range<i64>, packed: &mut Vec<u8>) -> Result<Vec<(i64, Range<usize>)>> {
        let mut query =
            self.connection.prepare_cached("SELECT slot, block FROM row_blocks WHERE slot >= ? AND slot < ?")?;
        let mut rows = query.query((slots.start, slots.end))?;
        let mut places = Vec::new();
        packed.clear();
        while packed.len() < SCAN_BYTES
            && let Some(row) = rows.next()?
        {
            let slot = row.get(0)?;
            let start = packed.len();
            packed.extend_from_slice(verify_crc(slot, row.get_ref(1)?)?);
            places.push((slot, start..packed.len()));
        }
        Ok(places)
    }

    /// The slot of the blob in `table` that holds `version`.
    pub(super) fn slot_covering(&self, table: &'static str, tracker: TrackerId, version: Version) -> Result<i64> {
        let statement = format!("SELECT max(slot) FROM {table} WHERE slot BETWEEN ? AND ?");
        let bounds = (slot(tracker, Version(0)), slot(tracker, version));
        let found: Option<i64> = self.connection.prepare_cached(&statement)?.query_row(bounds, |row| row.get(0))?;
        found
            .filter(|slot| (bounds.0..=bounds.1).contains(slot))
            .ok_or_else(|| SessionError::damaged("a row is missing"))
    }
}
