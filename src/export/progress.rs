//! An export's progress, and the way to stop it from another thread.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio_util::sync::CancellationToken;

use super::{ExportError, Result};

#[derive(Debug, Default)]
pub struct ExportProgress {
    rows: AtomicU64,
    pub(super) cancel: CancellationToken,
}

impl ExportProgress {
    /// The changes and snapshot rows written so far.
    pub fn rows(&self) -> u64 {
        self.rows.load(Relaxed)
    }

    pub fn stopped_by(cancel: CancellationToken) -> Self {
        Self { rows: AtomicU64::new(0), cancel }
    }

    pub fn cancellation(&self) -> &CancellationToken {
        &self.cancel
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(ExportError::Cancelled) } else { Ok(()) }
    }

    pub(super) fn count_row(&self) -> Result<()> {
        self.rows.fetch_add(1, Relaxed);
        self.check()
    }
}
