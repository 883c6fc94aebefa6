//! Comparing a page's entries with the snapshot. This only reads.

use itertools::Itertools;

use crate::model::{ColumnSet, Entry, Etag, Row, Stored, Tracker, Version};
use crate::session::{Head, Presence, Result, RowReader, Session};

/// How one entry relates to the snapshot before its fetch.
#[derive(Clone, Debug)]
pub struct Assessment {
    pub head: Option<Head>,
    /// The version with the row's last known values, also where it has since been deleted.
    pub last_known: Option<Version>,
    pub etag: Etag,
    /// Not even a label differs.
    pub identical: bool,
    /// Empty unless there was a row to compare with.
    pub differing: ColumnSet,
    /// See [`Row::replaced_cells`].
    pub replaced: String,
}

impl Assessment {
    pub fn unknown() -> Self {
        Self {
            head: None,
            last_known: None,
            etag: Etag::Absent,
            identical: false,
            differing: ColumnSet::default(),
            replaced: String::new(),
        }
    }

    pub fn live_version(&self) -> Option<Version> {
        self.head.filter(|head| head.presence == Presence::Live).map(|head| head.version)
    }
}

/// One assessment for each entry. Keys and then versions are visited in order, so each blob is read once.
pub fn assess(
    session: &Session,
    helper: &mut Session,
    tracker: &Tracker,
    entries: &[Entry<'_>],
) -> Result<Vec<Assessment>> {
    let by_key = (0..entries.len()).sorted_unstable_by_key(|index| entries[*index].key).collect_vec();
    let heads = in_halves(session, helper, &by_key, |session, indexes| {
        let mut heads = session.heads(tracker.id)?;
        indexes.iter().map(|index| heads.get(entries[*index].key)).collect()
    })?;

    let known = heads.into_iter().zip(by_key).filter_map(|(head, index)| Some((head?, index)));
    let known = known.sorted_unstable_by_key(|(head, _)| head.version).collect_vec();
    let compared = in_halves(session, helper, &known, |session, known| {
        let mut rows = session.rows(tracker.id)?;
        known.iter().map(|(head, index)| compare(&mut rows, tracker, *head, entries[*index].row)).collect()
    })?;

    let mut assessments = vec![Assessment::unknown(); entries.len()];
    for ((_, index), assessment) in known.into_iter().zip(compared) {
        assessments[index] = assessment;
    }
    Ok(assessments)
}

fn compare(rows: &mut RowReader<'_>, tracker: &Tracker, head: Head, arrived: Option<Row<'_>>) -> Result<Assessment> {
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
            if !assessment.identical {
                assessment.differing = old.differing(new, &tracker.layout);
                assessment.replaced = old.replaced_cells(&assessment.differing);
            }
        }
        (Stored::Row(_), None) => {}
    }
    Ok(assessment)
}

/// Scattered reads are most of a delta's work, so two connections share them.
fn in_halves<I: Sync, T: Send>(
    session: &Session,
    helper: &mut Session,
    items: &[I],
    read: impl Fn(&Session, &[I]) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let halves = items.split_at(items.len() / 2).into();
    let [mut results, later] =
        session.side_by_side(helper, halves, |session, half| session.reading(|| read(session, half)))?;
    results.extend(later);
    Ok(results)
}
