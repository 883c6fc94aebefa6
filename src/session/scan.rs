//! Reading many chosen versions of one tracker.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::{Result, Session, SessionError};
use crate::model::{TrackerId, Version};

/// Where fewer than one version in this many is wanted, looking each up is quicker than passing over all.
const SPARSE: usize = 32;

impl Session {
    /// Visits the stored text of each of `versions`, which must be ascending. See [`crate::model::Stored::read`].
    pub fn for_each_stored(
        &self,
        tracker: TrackerId,
        versions: &[Version],
        mut visit: impl FnMut(Version, &str) -> Result<()>,
    ) -> Result<()> {
        let Some((first, last)) = versions.first().zip(versions.last()) else { return Ok(()) };
        if versions.len() * SPARSE < last.index() - first.index() {
            let mut reader = self.rows(tracker)?;
            return versions.iter().try_for_each(|version| visit(*version, reader.text(*version)?));
        }
        let mut left = versions.iter().copied();
        let is_wanted = |version| versions.binary_search(&version).is_ok();
        self.for_each_block(tracker, &(*first..Version(last.0 + 1)), is_wanted, |block| {
            for version in left.take_while_ref(|version| block.holds(*version)) {
                visit(version, block.text(version)?)?;
            }
            Ok::<_, SessionError>(ControlFlow::Continue(()))
        })?;
        left.next().map_or(Ok(()), |_| Err(SessionError::damaged("a row is missing")))
    }
}
