//! Explanations drawn from a session: why a row came back, and what the fetches add up to.

mod analysis;
mod cascade;
mod explainer;
mod findings;
mod halves;
mod mask;
mod messages;
mod net;
mod reason;

pub use analysis::{Extent, Firing, Insights};
pub use cascade::{Cascade, ReturnedGroups, SmallGroups, cascades_of_each, find_cascades};
pub use explainer::Explainer;
pub use findings::{Bar, Finding, Section, Series, Suggestion, Summary, Timeline};
pub use mask::{Mask, Private};
pub use messages::{EventError, Imported, MESSAGE_FILE_LIMIT, import_events};
pub use net::{NetChange, net_changes};
pub use reason::Reason;
