//! Pairing the snapshot's rows with the target's by key.
//!
//! Only a digest of each of the target's keys is in memory. The snapshot is read once, in its own order.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::path::Path;

use foldhash::{HashMap, HashMapExt};
use tokio_util::sync::CancellationToken;

use super::comparer::Comparer;
use super::halves::in_halves;
use super::key::{KeyDigest, KeyHasher};
use super::target::{Record, SpoolReader};
use super::{Mismatch, Result, Status, Target, check};
use crate::background::on_two_threads;
use crate::model::{ColumnSet, History, Row, Version};
use crate::session::{Session, VersionSet};

const BATCH_BYTES: usize = 64 << 10;

/// What every step of one reconciliation works on.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub session: &'a Path,
    pub history: &'a History,
    pub live: &'a VersionSet,
    pub target: &'a Target,
    pub key: &'a [Comparer],
    pub compared: &'a [Comparer],
    pub cancel: &'a CancellationToken,
}

pub struct Joined {
    /// In the snapshot's order, and then the target's.
    pub mismatches: Vec<Mismatch>,
    pub snapshot_rows: u64,
    /// The keys that occur once on each side.
    pub paired: u64,
}

/// The first of the target's rows with each key. There is one map for each half of the keys, so that two threads
/// can fill them.
struct FirstRows(Vec<HashMap<KeyDigest, u32>>);

impl FirstRows {
    fn get(&self, digest: KeyDigest) -> Option<u32> {
        self.0[digest.half()].get(&digest).copied()
    }
}

/// Rows of the snapshot that wait to be looked up together, since one look-up at a time mostly waits for memory.
#[derive(Default)]
struct Batch {
    text: String,
    rows: Vec<(Version, Range<usize>, Option<KeyDigest>)>,
}

/// What one pass over some of the snapshot found.
#[derive(Default)]
struct Scan {
    /// Each row whose key the target has, and the target's row.
    paired: Vec<(Version, u32)>,
    unpaired: Vec<(Version, Option<KeyDigest>)>,
    different: Vec<Mismatch>,
}

pub fn join(sides: Sides<'_>) -> Result<Joined> {
    let hasher = KeyHasher::new(sides.key);
    let (first_rows, copies) = index_target(sides, &hasher)?;
    let versions = Version::FIRST.index()..sides.history.next_version().index();
    let scans = in_halves(versions, |versions| scan(sides, &first_rows, hasher.clone(), versions))?;
    drop(first_rows);

    let paired = || scans.iter().flat_map(|scan| &scan.paired);
    let mut our_copies = vec![0_u32; copies.len()];
    paired().for_each(|(_, row)| our_copies[*row as usize] += 1);
    let copies_of = |row: u32| [our_copies[row as usize], copies[row as usize]];
    let mut mismatches = unpaired_rows(&scans);
    let mut reported = foldhash::HashSet::default();
    for &(version, row) in paired().filter(|(_, row)| copies_of(*row) != [1, 1] && reported.insert(*row)) {
        mismatches
            .push(Mismatch { copies: copies_of(row), ..Mismatch::new(Status::Duplicate, Some(version), Some(row)) });
    }
    let snapshot_rows = scans.iter().map(|scan| (scan.paired.len() + scan.unpaired.len()) as u64).sum();
    let different = scans.into_iter().flat_map(|scan| scan.different);
    mismatches.extend(different.filter(|it| it.target_row.is_some_and(|row| copies_of(row) == [1, 1])));
    mismatches.sort_by_key(|mismatch| mismatch.version);

    let mut paired = 0;
    for row in 0..copies.len() as u32 {
        match copies_of(row) {
            [1, 1] => paired += 1,
            [0, 1] => mismatches.push(Mismatch::new(Status::Extra, None, Some(row))),
            copies @ [0, (2..)] => {
                mismatches.push(Mismatch { copies, ..Mismatch::new(Status::Duplicate, None, Some(row)) })
            }
            _ => {}
        }
    }
    Ok(Joined { mismatches, snapshot_rows, paired })
}

/// Also returns, for each row, how many have its key. That is 0 for all but the first of them.
fn index_target(sides: Sides<'_>, hasher: &KeyHasher<'_>) -> Result<(FirstRows, Vec<u32>)> {
    let rows = sides.target.rows();
    let digests = in_halves(0..rows, |rows| {
        let mut hasher = hasher.clone();
        let mut reader = sides.target.spool.reader();
        rows.map(|row| Ok(hasher.of_record(reader.get(row)?))).collect::<Result<Vec<_>>>()
    })?;
    check(sides.cancel)?;
    let halves = on_two_threads([0, 1], |half| {
        let mut first_rows = HashMap::with_capacity(rows / 2);
        let mut repeats = Vec::new();
        for (row, digest) in (0..).zip(digests.iter().flatten()) {
            let Some(digest) = digest.filter(|digest| digest.half() == half) else { continue };
            let first = *first_rows.entry(digest).or_insert(row);
            repeats.extend((first != row).then_some((first, row)));
        }
        (first_rows, repeats)
    });
    let mut copies = vec![1; rows];
    for &(first, row) in halves.iter().flat_map(|(_, repeats)| repeats) {
        copies[first as usize] += 1;
        copies[row as usize] = 0;
    }
    Ok((FirstRows(halves.map(|(first_rows, _)| first_rows).into()), copies))
}

fn scan(sides: Sides<'_>, first_rows: &FirstRows, mut hasher: KeyHasher<'_>, versions: Range<usize>) -> Result<Scan> {
    let mut scan = Scan::default();
    let mut batch = Batch::default();
    let mut reader = sides.target.spool.reader();
    let versions = Version(versions.start as u32)..Version(versions.end as u32);
    let is_live = |version| sides.live.contains(version);
    Session::open(sides.session)?.for_each_row(sides.history.tracker.id, &versions, is_live, |version, row| {
        let start = batch.text.len();
        batch.text.push_str(row.as_text());
        batch.rows.push((version, start..batch.text.len(), hasher.of_row(row)));
        if batch.text.len() < BATCH_BYTES { Ok(()) } else { scan.take(&mut batch, sides, first_rows, &mut reader) }
    })?;
    scan.take(&mut batch, sides, first_rows, &mut reader)?;
    Ok(scan)
}

impl Scan {
    fn take(
        &mut self,
        batch: &mut Batch,
        sides: Sides<'_>,
        first_rows: &FirstRows,
        reader: &mut SpoolReader<'_>,
    ) -> Result<()> {
        let target_rows: Vec<_> = batch.rows.iter().map(|(.., digest)| first_rows.get((*digest)?)).collect();
        sides.target.spool.prefetch(target_rows.iter().flatten().map(|row| *row as usize));
        for ((version, place, digest), target_row) in batch.rows.drain(..).zip(target_rows) {
            let Some(target_row) = target_row else {
                self.unpaired.push((version, digest));
                continue;
            };
            self.paired.push((version, target_row));
            let row = Row::from_text(&batch.text[place]);
            if let Some(differing) = differing_columns(sides.compared, row, reader.get(target_row as usize)?) {
                self.different
                    .push(Mismatch { differing, ..Mismatch::new(Status::Different, Some(version), Some(target_row)) });
            }
        }
        batch.text.clear();
        check(sides.cancel)
    }
}

/// `None` where the rows agree. `compared` is in the layout's order, so one walk along the row serves all of them.
pub fn differing_columns(compared: &[Comparer], row: Row<'_>, record: Record<'_>) -> Option<ColumnSet> {
    let mut differing = None;
    let mut cells = row.cells();
    let mut next = 0;
    for (index, comparer) in compared.iter().enumerate() {
        let ours = match comparer.pair.position {
            Some(position) => cells.nth(position - std::mem::replace(&mut next, position + 1)).unwrap_or_default(),
            None => comparer.pair.cell_in(row),
        };
        if !comparer.is_same(ours, record) {
            differing.get_or_insert_with(|| ColumnSet::empty(compared.len())).set(index, true);
        }
    }
    differing
}

/// The snapshot's rows whose key the target lacks. Rows without a key are no copies of one another.
fn unpaired_rows(scans: &[Scan]) -> Vec<Mismatch> {
    let mut mismatches: Vec<Mismatch> = Vec::new();
    let mut places: HashMap<KeyDigest, usize> = HashMap::new();
    for &(version, digest) in scans.iter().flat_map(|scan| &scan.unpaired) {
        match digest.map(|digest| places.entry(digest)) {
            Some(Entry::Occupied(place)) => {
                let first = &mut mismatches[*place.get()];
                first.status = Status::Duplicate;
                first.copies[0] += 1;
                continue;
            }
            Some(Entry::Vacant(place)) => {
                place.insert(mismatches.len());
            }
            None => {}
        }
        mismatches.push(Mismatch::new(Status::Missing, Some(version), None));
    }
    mismatches
}
