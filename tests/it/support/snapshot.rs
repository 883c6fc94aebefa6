//! Comparing a snapshot with the service's table, without the product's own idea of equal values.

use std::collections::BTreeMap;

use dvdelta::model::{Column, ColumnType, Layout, Row, Version};
use dvdelta::session::SessionError;
use itertools::Itertools;

use super::Rig;

/// The fetched columns of each row, by Web API name, each value in one spelling.
pub type Table = BTreeMap<String, BTreeMap<String, String>>;

impl Rig {
    /// The snapshot after a fetch.
    pub fn snapshot(&self, tracker: &str, fetch: u32) -> Table {
        let session = self.session();
        let history = self.history(tracker);
        let tracker = &history.tracker;
        let fetch = history.fetch(fetch).unwrap();
        let live = session.snapshot(tracker, fetch).unwrap();
        let mut table = Table::new();
        let visit = |_, row: Row<'_>| {
            let values = tracker
                .layout
                .columns
                .iter()
                .zip(row.cells().map(|cell| cell.value))
                .filter(|(column, _)| !column.dropped);
            let values = values.map(|(column, value)| spelled(column, value.json())).collect();
            assert_eq!(table.insert(row_key(&tracker.layout, row), values), None, "a row is held twice");
            Ok::<_, SessionError>(())
        };
        session.for_each_row(tracker.id, &(Version::FIRST..fetch.versions.end), |it| live.contains(it), visit).unwrap();
        assert_eq!(fetch.rows, table.len() as u64, "the row count of fetch {}", fetch.number);
        table
    }

    /// What the service holds now of the tracker's table and columns.
    pub fn service_table(&self, tracker: &str) -> Table {
        let layout = self.history(tracker).tracker.layout;
        let fetched = |row: BTreeMap<String, String>| {
            let columns = layout.columns.iter().filter(|column| !column.dropped);
            columns.map(|column| spelled(column, &row[&column.property])).collect()
        };
        self.service.rows(&layout.table.logical_name).into_iter().map(|(key, row)| (key, fetched(row))).collect()
    }

    #[track_caller]
    pub fn assert_snapshot_equals_service(&self, tracker: &str) {
        let latest = self.history(tracker).latest().expect("a finished baseline").number;
        let held = self.snapshot(tracker, latest);
        let served = self.service_table(tracker);
        for key in held.keys().chain(served.keys()) {
            assert_eq!(held.get(key), served.get(key), "{key} in the snapshot (left) and in the service (right)");
        }
    }
}

/// A row's id as the service's controls take it: `id`, or `id/partition` in an elastic table.
pub fn row_key(layout: &Layout, row: Row<'_>) -> String {
    layout.partition_of(row).map_or_else(|| row.id().to_owned(), |partition| format!("{}/{partition}", row.id()))
}

/// A column's Web API name, and its value in one spelling.
pub fn spelled(column: &Column, json: &str) -> (String, String) {
    let value = match (column.kind, serde_json::from_str::<String>(json)) {
        (ColumnType::Guid | ColumnType::Lookup | ColumnType::File, Ok(id)) => id.to_lowercase(),
        (ColumnType::MultiSelect, Ok(values)) => values.split(',').sorted().join(","),
        (_, Ok(text)) => format!("{text:?}"),
        (ColumnType::Number | ColumnType::Money, _) if json != "null" => in_units_of_1e_18(json).to_string(),
        _ => json.to_owned(),
    };
    (column.property.clone(), value)
}

fn in_units_of_1e_18(number: &str) -> i128 {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
    let shift = u32::try_from(18 + exponent.parse::<i32>().unwrap() - places).unwrap();
    mantissa.replace('.', "").parse::<i128>().unwrap() * 10i128.pow(shift)
}
