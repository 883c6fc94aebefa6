//! What the integration tests share.

mod rig;
mod snapshot;
mod tap;

pub use rig::{Rig, Start, verdicts};
pub use snapshot::{Table, row_key, spelled};
pub use tap::{Answer, Tap};
