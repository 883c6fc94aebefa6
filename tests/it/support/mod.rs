//! What the integration tests share.
#![allow(dead_code, unused_imports)]

mod rig;
mod snapshot;

pub use rig::{Rig, Start, verdicts};
pub use snapshot::{Table, row_key};
