//! What a front asks to have recorded.

use std::sync::Arc;

use super::WantedRow;
use crate::model::{Selection, Table, Tracker, TrackerId};

/// A table that is recorded already keeps its place.
#[derive(Clone, Debug, Default)]
pub struct RecordRequest {
    /// Every table of the environment. The proof chooses among them, and so do a row's lookups.
    pub environment: Arc<[Table]>,
    pub business_tables: bool,
    /// They stay quiet until their first write.
    pub quiet: Vec<Table>,
    /// They become trackers at once.
    pub named: Vec<NamedTable>,
    /// The logical names of tables to leave out, or to stop recording.
    pub except: Vec<String>,
    /// Rows to hold a copy of, with the rows that they look up.
    pub rows: Vec<WantedRow>,
}

#[derive(Clone, Debug)]
pub struct NamedTable {
    pub table: Table,
    /// `None` compares every column.
    pub selection: Option<Selection>,
    pub page_size: Option<u32>,
}

impl NamedTable {
    pub fn with_every_column(table: Table) -> Self {
        Self { table, selection: None, page_size: None }
    }
}

impl RecordRequest {
    pub fn new(environment: impl Into<Arc<[Table]>>) -> Self {
        Self { environment: environment.into(), ..Self::default() }
    }

    /// Those of `trackers` that are active and follow a named table.
    pub fn named_trackers(&self, trackers: &[Tracker]) -> Vec<TrackerId> {
        let is_named = |tracker: &&Tracker| self.named.iter().any(|named| tracker.is_of(&named.table));
        trackers.iter().filter(|tracker| !tracker.paused).filter(is_named).map(|tracker| tracker.id).collect()
    }
}
