//! What the integration tests share.

pub mod made_up;
mod rig;
mod snapshot;
mod tap;

pub use rig::{Rig, Start, verdicts};
pub use snapshot::{Table, row_key, spelled};
pub use tap::{Answer, Tap};
