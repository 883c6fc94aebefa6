//! An export's progress, and the way to stop it from another thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::{ExportError, Result};

#[derive(Debug, Default)]
pub struct Meter {
    rows: AtomicU64,
    cancelled: AtomicBool,
}

impl Meter {
    /// The changes and snapshot rows written so far.
    pub fn rows(&self) -> u64 {
        self.rows.load(Relaxed)
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(ExportError::Cancelled) } else { Ok(()) }
    }

    pub(super) fn count_row(&self) -> Result<()> {
        self.rows.fetch_add(1, Relaxed);
        self.check()
    }
}
