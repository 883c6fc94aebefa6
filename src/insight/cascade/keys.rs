//! Knowing a row's values by their hashes, so that memory does not grow with their length.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::model::{Layout, Row, Value};

/// Reads rows in the columns that can still hold a cascade.
#[derive(Clone)]
pub struct KeyReader {
    /// In order.
    columns: Vec<usize>,
    company_column: Option<usize>,
    keys: Vec<(usize, u64)>,
}

impl KeyReader {
    pub fn new(layout: &Layout) -> Self {
        let can_group = |column: &usize| !layout.columns[*column].is_bookkeeping() && !layout.columns[*column].dropped;
        let columns = (0..layout.columns.len()).filter(can_group).collect();
        Self { columns, company_column: layout.company_column(), keys: Vec::new() }
    }

    pub fn column_count(&self) -> usize {
        self.columns.len()
    }

    /// Each column with the row's key in it, and the key of its company.
    pub fn read(&mut self, row: Row<'_>) -> (&[(usize, u64)], Option<u64>) {
        self.keys.clear();
        // Not `Row::cells_at`, which scans each wanted cell again: here most columns are wanted.
        let mut cells = row.cells();
        let mut next = 0;
        let mut company = None;
        for &column in &self.columns {
            let found = cells.nth(column - next).and_then(|cell| key(column, cell.value));
            next = column + 1;
            self.keys.extend(found.map(|key| (column, key)));
            if Some(column) == self.company_column {
                company = found;
            }
        }
        (&self.keys, company)
    }

    /// Drops the columns that are not `hopeful`. The company's stays for as long as any other does.
    pub fn keep(&mut self, hopeful: impl Iterator<Item = usize>) {
        let mut kept = vec![false; self.columns.last().map_or(0, |last| last + 1)];
        hopeful.for_each(|column| kept[column] = true);
        let company = self.company_column.filter(|_| kept.contains(&true));
        self.columns.retain(|column| kept[*column] || Some(*column) == company);
    }
}

/// `None` for null and empty text, on which nothing is joined.
fn key(column: usize, value: Value<'_>) -> Option<u64> {
    (!matches!(value.json(), "null" | "\"\"")).then(|| FixedState::default().hash_one((column, value)))
}

pub fn key_within(key: u64, company: u64) -> u64 {
    FixedState::default().hash_one((key, company))
}
