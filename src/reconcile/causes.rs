//! Explaining mismatches from the history.
//!
//! A mismatch has a cause only where the row once was as the target has it. The versions stored since then are what
//! the target lacks, and how they were learnt of says whose fault that is.

use foldhash::HashMap;
use itertools::Itertools;

use super::comparer::guid;
use super::halves::in_halves;
use super::join::{Sides, differing_columns};
use super::key::KeyHasher;
use super::target::SpoolReader;
use super::{Cause, Mismatch, ReconcileError, Result, Status, check};
use crate::model::{Arrival, FetchKind, RowKey, Stored, Version};
use crate::session::{Presence, RowReader, Session};

#[derive(Clone, Copy)]
struct Link {
    previous: Option<Version>,
    arrival: Arrival,
    /// The cause of a mismatch, if the target lacks this version.
    cause: Option<Cause>,
    is_superseded: bool,
    /// False for a baseline's row, which was there before anything was watched.
    is_change: bool,
}

/// How every stored version follows on an earlier one.
pub struct Lineage(Vec<Link>);

impl Lineage {
    pub fn load(session: &Session, sides: Sides<'_>) -> Result<Self> {
        let mut links = Vec::with_capacity(sides.history.next_version().index());
        session.for_each_verdict(
            &sides.history.tracker,
            &(Version::FIRST..sides.history.next_version()),
            |verdict| {
                let cause = match sides.history.fetch_of(verdict.version).map(|fetch| fetch.kind) {
                    Some(FetchKind::Delta) if verdict.is_change() => Some(Cause::NotApplied),
                    Some(kind) if verdict.is_missed(kind) => Some(Cause::MissedByFeed),
                    _ => None,
                };
                links.push(Link {
                    previous: verdict.previous,
                    arrival: verdict.arrival,
                    cause,
                    is_superseded: verdict.superseded,
                    is_change: verdict.is_change(),
                });
            },
        )?;
        Ok(Self(links))
    }

    fn link(&self, version: Version) -> Link {
        self.0[version.index() - Version::FIRST.index()]
    }

    /// This version and those before it, newest first.
    pub fn back_from(&self, version: Version) -> impl Iterator<Item = Version> {
        std::iter::successors(Some(version), |version| self.link(*version).previous)
    }

    /// `lacking` is newest first. The feed sends whole rows, so one that it sent would also have mended what it had
    /// missed before.
    fn blame(&self, lacking: impl Iterator<Item = Version>) -> Option<(Cause, Version)> {
        let causes = lacking.filter_map(|version| Some((self.link(version).cause?, version)));
        causes.min_by_key(|(cause, version)| (*cause != Cause::NotApplied, *version))
    }
}

/// `suspects` are the compared columns that differ in nearly every row, and so count for nothing.
pub fn explain(
    session: &Session,
    sides: Sides<'_>,
    lineage: &Lineage,
    suspects: &[usize],
    mismatches: &mut [Mismatch],
) -> Result<()> {
    explain_present_rows(sides, lineage, suspects, mismatches)?;
    let mut extra = mismatches.iter_mut().filter(|mismatch| mismatch.status == Status::Extra).collect_vec();
    match sides.key {
        _ if extra.is_empty() => Ok(()),
        [only] if only.pair.position.is_none() => explain_extra_ids(session, sides, lineage, &mut extra),
        _ => explain_extra_keys(session, sides, lineage, &mut extra),
    }
}

/// Walks back through the versions of each missing or different row. All rows take one step at a time, in the order of
/// the file, because reading it here and there would take many times as long.
fn explain_present_rows(
    sides: Sides<'_>,
    lineage: &Lineage,
    suspects: &[usize],
    mismatches: &mut [Mismatch],
) -> Result<()> {
    let is_open = |mismatch: &Mismatch| matches!(mismatch.status, Status::Missing | Status::Different);
    // The oldest version so far that the target is known to lack, and the mismatch.
    let mut open: Vec<(Version, usize)> = mismatches
        .iter()
        .enumerate()
        .filter(|(_, it)| is_open(it))
        .filter_map(|(index, it)| Some((it.version?, index)))
        .collect();
    let mut explained = Vec::new();
    while !open.is_empty() {
        open.retain(|&(version, index)| {
            let Link { previous, arrival, is_change, .. } = lineage.link(version);
            if arrival == Arrival::New && is_change && mismatches[index].status == Status::Missing {
                explained.push((version, index));
                return false;
            }
            previous.is_some()
        });
        open.sort_unstable_by_key(|(version, _)| lineage.link(*version).previous);
        let agreeing = in_halves(0..open.len(), |share| {
            let session = Session::open(sides.session)?;
            let mut past = Past::new(&session, sides)?;
            let mut agreeing = Vec::with_capacity(share.len());
            for chunk in open[share].chunks(4096) {
                check(sides.cancel)?;
                session.reading(|| {
                    for (version, index) in chunk {
                        let previous = lineage.link(*version).previous.unwrap_or(*version);
                        agreeing.push(past.agrees(previous, *version, &mismatches[*index], suspects)?);
                    }
                    Ok::<_, ReconcileError>(())
                })?;
            }
            Ok(agreeing)
        })?;
        for ((version, index), agrees) in std::mem::take(&mut open).into_iter().zip(agreeing.into_iter().flatten()) {
            if agrees {
                explained.push((version, index));
            } else {
                open.extend(lineage.link(version).previous.map(|previous| (previous, index)));
            }
        }
    }
    for (oldest, index) in explained {
        let mismatch = &mut mismatches[index];
        let lacking = mismatch.version.into_iter().flat_map(|newest| lineage.back_from(newest));
        mismatch.explanation = lineage.blame(lacking.take_while(|version| *version >= oldest));
    }
    Ok(())
}

/// Compares earlier versions with the target.
pub struct Past<'a> {
    sides: Sides<'a>,
    earlier: RowReader<'a>,
    later: RowReader<'a>,
    target: SpoolReader<'a>,
    hasher: KeyHasher<'a>,
}

impl<'a> Past<'a> {
    pub fn new(session: &'a Session, sides: Sides<'a>) -> Result<Self> {
        let tracker = sides.history.tracker.id;
        Ok(Self {
            sides,
            earlier: session.rows(tracker)?,
            later: session.rows(tracker)?,
            target: sides.target.spool.reader(),
            hasher: KeyHasher::new(sides.key),
        })
    }

    /// Whether the row was as the target has it in `version`, which `next` replaced.
    fn agrees(&mut self, version: Version, next: Version, mismatch: &Mismatch, suspects: &[usize]) -> Result<bool> {
        if let Some(target_row) = mismatch.target_row {
            let Stored::Row(row) = self.earlier.get(version)? else { return Ok(false) };
            let differing = differing_columns(self.sides.compared, row, self.target.get(target_row as usize)?);
            return Ok(differing.is_none_or(|columns| columns.iter().all(|index| suspects.contains(&index))));
        }
        Ok(match self.earlier.get(version)? {
            Stored::Row(row) => self.hasher.of_row(row) != self.hasher.of_row(self.later.row(next)?),
            Stored::Deletion { .. } => true,
        })
    }

    /// Whether `version` has the target's value in one of the compared columns.
    pub fn has_value_of(&mut self, version: Version, target_row: u32, column: usize) -> Result<bool> {
        let Stored::Row(row) = self.earlier.get(version)? else { return Ok(false) };
        let comparer = &self.sides.compared[column];
        Ok(comparer.is_same(comparer.pair.cell_in(row), self.target.get(target_row as usize)?))
    }
}

/// The index knows each deleted id, even one whose row was never seen.
fn explain_extra_ids(
    session: &Session,
    sides: Sides<'_>,
    lineage: &Lineage,
    extra: &mut [&mut Mismatch],
) -> Result<()> {
    let mut target = sides.target.spool.reader();
    let mut ids = Vec::new();
    for (index, mismatch) in extra.iter().enumerate() {
        let record = target.get(mismatch.target_row.unwrap_or_default() as usize)?;
        ids.extend(record.cell(sides.key[0].pair.target).filled().and_then(guid).map(|id| (id, index)));
    }
    ids.sort_unstable();
    let mut key_index = session.key_index(sides.history.tracker.id)?;
    let is_elastic = sides.history.tracker.layout.partition_column().is_some();
    for chunk in ids.chunks(4096) {
        check(sides.cancel)?;
        session.reading(|| {
            for &(id, index) in chunk {
                let entry = match is_elastic {
                    true => session.index_entries_of(sides.history.tracker.id, id)?.pop(),
                    false => key_index.get(RowKey::new(id, None))?,
                };
                // The index may already hold a fetch that the history does not.
                let entry =
                    entry.filter(|it| it.presence == Presence::Deleted && it.version < sides.history.next_version());
                let Some(entry) = entry else { continue };
                let is_row = |version: &Version| lineage.link(*version).arrival.is_row();
                extra[index].version = lineage.back_from(entry.version).find(is_row);
                extra[index].explanation = lineage.blame(lineage.back_from(entry.version).take_while(|it| !is_row(it)));
            }
            Ok::<_, ReconcileError>(())
        })?;
    }
    Ok(())
}

/// A business key can be lost by a deletion or by an edit, so the versions that were replaced are searched for it.
fn explain_extra_keys(
    session: &Session,
    sides: Sides<'_>,
    lineage: &Lineage,
    extra: &mut [&mut Mismatch],
) -> Result<()> {
    let mut hasher = KeyHasher::new(sides.key);
    let mut target = sides.target.spool.reader();
    let mut by_key = HashMap::default();
    for (index, mismatch) in extra.iter().enumerate() {
        let record = target.get(mismatch.target_row.unwrap_or_default() as usize)?;
        by_key.extend(hasher.of_record(record).map(|digest| (digest, index)));
    }
    let versions = Version::FIRST..sides.history.next_version();
    let was_replaced =
        |version| versions.contains(&version) && !sides.live.contains(version) && !lineage.link(version).is_superseded;
    session.for_each_row(sides.history.tracker.id, &versions, was_replaced, |version, row| {
        if let Some(index) = hasher.of_row(row).and_then(|digest| by_key.get(&digest)) {
            extra[*index].version = Some(version);
        }
        check(sides.cancel)
    })?;

    // One pass forwards follows each of those rows to the end of its history.
    let mut followed: HashMap<Version, usize> =
        extra.iter().enumerate().filter_map(|(index, mismatch)| Some((mismatch.version?, index))).collect();
    for (number, link) in (Version::FIRST.0..).zip(&lineage.0).filter(|(_, link)| !link.is_superseded) {
        if let Some(index) = link.previous.and_then(|previous| followed.remove(&previous)) {
            followed.insert(Version(number), index);
        }
    }
    for (newest, index) in followed {
        let last_with_key = extra[index].version;
        extra[index].explanation = lineage.blame(lineage.back_from(newest).take_while(|it| Some(*it) > last_with_key));
    }
    Ok(())
}
