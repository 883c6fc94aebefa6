//! Comparing a table's snapshot with another system's copy, and explaining each mismatch from the history.
//!
//! A [`Target`] is read once. A [`Plan`] pairs its columns with the table's, and [`reconcile`] joins the rows.

mod causes;
mod comparer;
mod error;
mod field;
mod halves;
mod join;
mod key;
mod mismatch;
mod notation;
mod numbers;
mod plan;
mod reader;
mod reconciliation;
mod selection;
mod summary;
mod target;
mod times;

pub use error::ReconcileError;
pub use field::{Field, Origin};
pub use mismatch::{Cause, Mismatch, Status};
pub use numbers::DecimalMark;
pub use plan::{Mapping, Options, Pair, Plan};
pub use reader::{ColumnValues, MismatchReader, MismatchRow};
pub use reconciliation::{Reconciliation, reconcile};
pub use selection::Selection;
pub use summary::{Breakdown, Caution, Share, Summary};
pub use target::{MAX_COLUMNS, MAX_ROWS, MAX_UNPACKED_BYTES, Target};
pub use times::DateOrder;

/// A snapshot that is older than this may well lag behind the target.
pub const FRESH_FOR: jiff::SignedDuration = jiff::SignedDuration::from_mins(15);

pub type Result<T, E = ReconcileError> = std::result::Result<T, E>;

fn check(cancel: &tokio_util::sync::CancellationToken) -> Result<()> {
    if cancel.is_cancelled() { Err(crate::session::SessionError::Cancelled.into()) } else { Ok(()) }
}
