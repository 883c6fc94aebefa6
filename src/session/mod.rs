//! The session file and every query on it. `docs/session-format.md` describes the format.

mod changes;
mod documents;
mod earlier_rows;
mod encoding;
mod error;
mod events;
mod fetch_record;
mod fetches;
mod file;
mod format_1;
mod header;
mod key_index;
mod lease;
pub mod library;
mod outcomes;
mod position;
mod publish;
mod recording;
mod records;
mod requests;
mod rows;
mod scan;
mod staging;
mod trackers;
mod transactions;
mod verdicts;

pub use changes::ChangeReader;
pub use error::SessionError;
pub use events::EventWriter;
pub use file::{EXTENSION, Session};
pub use key_index::{IndexEntry, KeyIndexReader, Presence};
pub use lease::Lease;
pub use outcomes::FailedAttempt;
pub use publish::Publication;
pub use recording::RecordedTracker;
pub use rows::RowReader;
pub use staging::{Bookmark, StagedPage, Staging};
pub use trackers::NewTracker;
pub use verdicts::{Verdicts, VersionSet, VersionsByTracker};

pub type Result<T, E = SessionError> = std::result::Result<T, E>;
