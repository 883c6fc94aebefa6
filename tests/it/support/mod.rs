//! What the integration tests share.

mod binary;
pub mod insights;
pub mod made_up;
mod rig;
mod snapshot;
mod tap;

pub use binary::Ran;
pub use rig::{Rig, Start, verdicts};
pub use snapshot::{Table, row_key, spelled};
pub use tap::{Answer, Tap};
