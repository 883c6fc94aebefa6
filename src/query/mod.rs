//! Asking a session for rows: one list over all tables, filtered, sorted or counted. Both fronts use it.
//!
//! Every question is one pass over the verdicts, which reads a row only where its verdict leaves the answer open.

mod completion;
mod count;
mod counter;
mod coverage;
mod display;
mod evidence;
mod evidence_wording;
mod field;
mod histogram;
mod list_search;
mod predicate;
mod reader;
mod request;
mod row_reference;
mod scan;
mod scope;
mod sort;
mod subject;
mod tables;
mod timeline;
pub mod wording;

pub use completion::{Completion, Suggestion, complete};
pub use counter::{Code, Counted, Counter, Group, GroupValue, MOST_FIELDS};
pub use display::{DisplayRow, condition_like};
pub use evidence::{Evidence, evidence};
pub use field::{Field, Names};
pub use histogram::{Bucket, Histogram, Times};
pub use reader::{ListedChange, TimelineReader};
pub use request::Query;
pub use row_reference::RowReference;
pub use scope::Scope;
pub use sort::{Sort, write_sort_key};
pub use tables::Tables;
pub use timeline::{Entry, Timeline};
