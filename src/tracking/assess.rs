//! Comparing a page's entries with the snapshot. This only reads.

use itertools::Itertools;

use crate::model::{ColumnSet, Entry, Etag, Stored, Tracker, Version};
use crate::session::{Head, Presence, Result, Session};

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
}

impl Assessment {
    pub fn unknown() -> Self {
        Self { head: None, last_known: None, etag: Etag::Absent, identical: false, differing: ColumnSet::default() }
    }

    pub fn live_version(&self) -> Option<Version> {
        self.head.filter(|head| head.presence == Presence::Live).map(|head| head.version)
    }
}

/// One assessment for each entry. Keys and then versions are visited in order, so each blob is read once.
pub fn assess(session: &Session, tracker: &Tracker, entries: &[Entry<'_>]) -> Result<Vec<Assessment>> {
    let mut assessments = vec![Assessment::unknown(); entries.len()];
    session.reading(|| {
        let mut heads = session.heads(tracker.id)?;
        let mut known = Vec::new();
        for index in (0..entries.len()).sorted_unstable_by_key(|index| entries[*index].key) {
            assessments[index].head = heads.get(entries[index].key)?;
            known.extend(assessments[index].head.map(|head| (head.version, index)));
        }
        known.sort_unstable();

        let mut rows = session.rows(tracker.id)?;
        for (version, index) in known {
            let assessment = &mut assessments[index];
            assessment.last_known = assessment.live_version();
            if assessment.last_known.is_some() && entries[index].row.is_none() {
                continue;
            }
            match (rows.get(version)?, entries[index].row) {
                (Stored::Deletion { last_known, .. }, _) => assessment.last_known = last_known,
                (Stored::Row(old), Some(new)) => {
                    assessment.identical = old == new;
                    assessment.etag = Etag::between(old, new);
                    if !assessment.identical {
                        assessment.differing = old.differing(new, &tracker.layout);
                    }
                }
                (Stored::Row(_), None) => {}
            }
        }
        Ok(assessments)
    })
}
