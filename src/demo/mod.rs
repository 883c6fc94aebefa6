//! A simulated Dataverse environment behind real HTTP on loopback, for `dvdelta demo` and for the tests.
//!
//! It uses nothing from the rest of the crate, so that a mistake in the client cannot cancel out one made here.

mod api;
mod controls;
mod edits;
mod environment;
mod experiment;
mod faults;
mod generated;
mod json;
mod messages;
mod night;
mod qualify_lead;
mod quirks;
mod schema;
mod scripts;
mod seed;
mod service;
mod speed;
mod staging;
mod table;
mod token;
mod traffic;
mod watched_night;

pub use controls::Controls;
pub use environment::Backup;
pub use experiment::Experiment;
pub use faults::{Fault, FaultKind, Gate};
pub use quirks::{Conflict, Expiry, MadeToken, NumberForm, Quirks, TokenStamp};
pub use service::Service;
pub use traffic::Request;
pub use watched_night::WatchedNight;

/// The logical name of the finance and operations customer table.
pub const CUSTOMERS: &str = "mserp_custcustomerv3entity";
/// The logical name of the finance and operations vendor table.
pub const VENDORS: &str = "mserp_vendvendorv2entity";
