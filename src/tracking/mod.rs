//! The one pipeline: read pages, judge their rows, publish a fetch.

mod assess;
mod baseline;
mod clock;
mod error;
mod fetch;
mod job;
mod judge;
mod progress;
mod read;
mod restore;
mod resync;

pub use baseline::Plan;
pub use clock::Clock;
pub use error::TrackingError;
pub use job::{Consent, FetchJob, Operation, Report};
pub use progress::{Phase, Progress, ProgressSet, TaskProgress};

pub type Result<T, E = TrackingError> = std::result::Result<T, E>;
