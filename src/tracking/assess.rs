//! Comparing a page's entries with the snapshot. This only reads.

use std::collections::HashSet;

use itertools::Itertools;
use uuid::Uuid;

use super::restore::row_went_back;
use crate::model::{Batch, ColumnSet, Etag, FetchKind, Row, Stored, Tracker, Version};
use crate::session::{IndexEntry, Lease, Presence, Result, RowReader, Session};

/// Each takes a request, so a mass deletion is checked only where its GUIDs are known to be in several partitions.
const ELASTIC_DELETIONS_CHECKED: usize = 200;

/// How one entry relates to the snapshot before its fetch.
#[derive(Clone, Debug)]
pub struct Assessment {
    pub head: Option<IndexEntry>,
    /// The version with the row's last known values, also where it has since been deleted.
    pub last_known: Option<Version>,
    pub etag: Etag,
    /// The row's version is lower than that of its stored copy.
    pub went_back: bool,
    /// Not even a label differs.
    pub identical: bool,
    /// Empty unless there was a row to compare with.
    pub differing: ColumnSet,
    /// See [`Row::replaced_cells`].
    pub replaced: String,
}

impl Assessment {
    fn unknown() -> Self {
        Self {
            head: None,
            last_known: None,
            etag: Etag::Absent,
            went_back: false,
            identical: false,
            differing: ColumnSet::default(),
            replaced: String::new(),
        }
    }

    pub fn live_version(&self) -> Option<Version> {
        self.head.filter(|head| head.presence == Presence::Live).map(|head| head.version)
    }
}

/// A page that is ready to judge.
pub struct Assessed {
    pub batch: Batch,
    /// One for each entry.
    pub assessments: Vec<Assessment>,
    /// The GUIDs whose deletion only a look at the row can confirm.
    pub doubtful: HashSet<Uuid>,
}

/// Assesses the pages of one read. Scattered reads are most of a delta's work, so two connections share them.
pub struct SnapshotLookup {
    session: Session,
    helper: Session,
    tracker: Tracker,
    kind: FetchKind,
    elastic_deletions: usize,
}

impl SnapshotLookup {
    pub fn open(lease: &Lease, tracker: Tracker, kind: FetchKind) -> Result<Self> {
        Ok(Self { session: lease.open_session()?, helper: lease.open_session()?, tracker, kind, elastic_deletions: 0 })
    }

    pub fn page(&mut self, mut batch: Batch) -> Result<Assessed> {
        let doubtful = self.place_deletions(&mut batch)?;
        Ok(Assessed { doubtful, ..self.answer(batch)? })
    }

    /// For rows that dvdelta asked for by key, so that a deletion among them is certain.
    pub fn answer(&mut self, batch: Batch) -> Result<Assessed> {
        let mut assessments = vec![Assessment::unknown(); batch.len()];
        if self.kind != FetchKind::Baseline {
            self.compare_known(&batch)?.for_each(|(index, assessment)| assessments[index] = assessment);
        }
        Ok(Assessed { batch, assessments, doubtful: HashSet::new() })
    }

    /// An elastic table's deletion may not name its partition. It then stands for each held row of that GUID, and
    /// is doubtful: it may also mean a row that came and went between two fetches.
    fn place_deletions(&mut self, batch: &mut Batch) -> Result<HashSet<Uuid>> {
        let mut doubtful = HashSet::new();
        if self.tracker.layout.partition_column().is_none() {
            return Ok(doubtful);
        }
        batch.replace_deletions(|key| -> Result<_> {
            if key.partition != 0 {
                return Ok(vec![key]);
            }
            let heads = self.session.index_entries_of(self.tracker.id, key.id)?;
            let live = heads.iter().filter(|head| head.presence == Presence::Live).map(|head| head.key).collect_vec();
            self.elastic_deletions += 1;
            if heads.len() > 1 || self.elastic_deletions <= ELASTIC_DELETIONS_CHECKED {
                doubtful.insert(key.id);
            }
            Ok(if live.is_empty() { vec![heads.first().map_or(key, |head| head.key)] } else { live })
        })?;
        Ok(doubtful)
    }

    /// Each entry that has a head, by its index. Keys and then versions are visited in order, so each blob is read once.
    fn compare_known(&mut self, batch: &Batch) -> Result<impl Iterator<Item = (usize, Assessment)> + use<>> {
        let Self { session, helper, tracker, .. } = self;
        let entries = batch.entries().collect_vec();
        let by_key = entries.iter().map(|entry| entry.key).zip(0usize..).sorted_unstable().collect_vec();
        let known = session.side_by_side(helper, halves(&by_key), |session, keys| {
            let mut heads = session.key_index(tracker.id)?;
            let find = |&(key, index)| Ok(heads.get(key)?.map(|head| (head, index)));
            session.reading(|| keys.iter().map(find).flatten_ok().collect::<Result<Vec<_>>>())
        })?;

        let known = known.into_iter().flatten().sorted_unstable_by_key(|(head, _)| head.version).collect_vec();
        let compared = session.side_by_side(helper, halves(&known), |session, known| {
            let mut rows = session.rows(tracker.id)?;
            let assess = |&(head, index): &(IndexEntry, usize)| {
                Ok((index, compare(&mut rows, tracker, head, entries[index].row)?))
            };
            session.reading(|| known.iter().map(assess).collect::<Result<Vec<_>>>())
        })?;
        Ok(compared.into_iter().flatten())
    }
}

fn halves<T>(items: &[T]) -> [&[T]; 2] {
    items.split_at(items.len() / 2).into()
}

fn compare(
    rows: &mut RowReader<'_>,
    tracker: &Tracker,
    head: IndexEntry,
    arrived: Option<Row<'_>>,
) -> Result<Assessment> {
    let mut assessment = Assessment { head: Some(head), ..Assessment::unknown() };
    assessment.last_known = assessment.live_version();
    if assessment.last_known.is_some() && arrived.is_none() {
        return Ok(assessment);
    }
    match (rows.get(head.version)?, arrived) {
        (Stored::Deletion { last_known, .. }, _) => assessment.last_known = last_known,
        (Stored::Row(old), Some(new)) => {
            assessment.identical = old == new;
            assessment.etag = Etag::between(old, new);
            assessment.went_back = assessment.etag == Etag::Moved && row_went_back(&tracker.layout.table, old, new);
            if !assessment.identical {
                assessment.differing = old.differing(new, &tracker.layout);
                assessment.replaced = old.replaced_cells(&assessment.differing);
            }
        }
        (Stored::Row(_), None) => {}
    }
    Ok(assessment)
}
