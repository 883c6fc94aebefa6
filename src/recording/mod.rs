//! Following tables from now, without reading them first. `docs/recording.md` describes the method.

mod business;
mod fill;
mod proof;
mod quiet;
mod ranges;
mod request;
mod rows;
mod start;
mod trackers;

pub use fill::Fill;
pub use quiet::{QuietRound, ask_quiet_tables};
pub use request::{NamedTable, RecordRequest};
pub use rows::WantedRow;
pub use start::start;
