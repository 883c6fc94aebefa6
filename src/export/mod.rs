//! Changes and snapshots for other people and programs: printed listings, files and the report.

mod counts;
mod csv;
mod error;
mod file;
mod grid;
mod insights;
mod json;
mod listing;
mod mismatches;
mod printer;
mod progress;
mod read_ahead;
mod report;
mod source;
mod time_text;
mod walk;
mod wording;
mod write_behind;
mod xlsx;

pub use error::ExportError;
pub use file::{Exported, Format, Options, evidence_to_file, to_file};
pub use insights::{causes_json, causes_text, insights_json, insights_text};
pub use json::row_json;
pub use mismatches::{mismatches_to_file, print_mismatches, summary_text};
pub use printer::{OutputFormat, Printer};
pub use progress::ExportProgress;
pub use source::{Part, Source};
pub use wording::caution_about_snapshot;

pub type Result<T, E = ExportError> = std::result::Result<T, E>;
