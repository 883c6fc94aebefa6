//! Saved Service Bus and webhook messages: reading them into a session, and lining them up with its fetches.

mod context;
mod envelope;
mod error;
mod files;
mod import;
mod timeline;

pub use error::EventError;
pub use files::MESSAGE_FILE_LIMIT;
pub use import::{Imported, import_events};
pub use timeline::{Span, Timeline, Trace};
