//! Tables, columns, values, comparison and verdicts. Nothing here does I/O.

mod batch;
mod change;
mod column;
mod column_set;
mod event;
mod fetch;
mod field_splitter;
mod history;
mod layout;
pub mod names;
mod recording;
mod row;
mod row_versions;
pub mod spreadsheet;
mod stamps;
mod table;
pub mod text;
mod tracker;
mod value;
mod verdict;

pub use batch::{Batch, BatchEntry, ROW_SEPARATOR};
pub use change::{Change, Difference};
pub use column::{Choice, Column, ColumnType, Computed};
pub use column_set::{ColumnSet, holds_position, positions_in};
pub use event::Event;
pub use fetch::{EmptyRun, Exchange, Failure, Fetch, FetchKind, Round};
pub use history::History;
pub use layout::{Layout, Role, Selection};
pub use recording::{ChangeSource, Coverage, How, NoFeed, NotCovered, Proof, RecordedTable, Recording, TableCoverage};
pub use row::{Cell, Row, RowKey, Stored, Version, rec_id};
pub use row_versions::{POLL_OVERLAP, Recorded, Start, VersionCursor, VersionRange};
pub use stamps::Stamps;
pub use table::{ENABLE_FNO_STEPS, ENABLE_STEPS, Table, TableKind, Tracking};
pub use tracker::{Cursor, LinkAge, Mode, Tracker, TrackerId, User};
pub use value::{Value, compare_numbers, same_value};
pub use verdict::{Arrival, Counts, Detail, Etag, Kind, KindSet, Verdict};
