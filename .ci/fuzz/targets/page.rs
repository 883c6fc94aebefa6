//! Parses a page, then compares and shows its rows.
#![no_main]

use std::sync::LazyLock;

use dvdelta::dataverse::PageParser;
use dvdelta::model::{Layout, ROW_SEPARATOR, Stored, text};
use serde_json::json;

static LAYOUT: LazyLock<Layout> = LazyLock::new(|| {
    let columns = [
        ("partitionid", "text"),
        ("id", "text"),
        ("n", "number"),
        ("c", "choice"),
        ("m", "multi-select"),
        ("d", "date"),
        ("l", "lookup"),
        ("o", "other"),
    ];
    let columns = columns.map(|(name, kind)| {
        json!({"logical_name": name, "schema_name": name, "display_name": name, "property": name, "type": kind,
               "secured": false, "choices": [{"value": 1, "label": "One"}]})
    });
    let table = json!({"logical_name": "t", "schema_name": "T", "display_name": "T", "entity_set": "ts", "key": "k",
                       "primary_name": "id", "tracking": "on", "kind": "elastic"});
    serde_json::from_value(json!({"table": table, "columns": columns})).unwrap()
});
static PARSER: LazyLock<PageParser> = LazyLock::new(|| PageParser::new(&LAYOUT));

libfuzzer_sys::fuzz_target!(|json: &str| {
    let Ok(page) = PARSER.parse(json, Default::default()) else { return };
    let rows: Vec<_> = page.batch.entries().filter_map(|entry| entry.row).collect();
    for row in &rows {
        assert_eq!(Stored::read(row.as_text()), Stored::Row(*row));
        assert!(!row.as_text().as_bytes().contains(&ROW_SEPARATOR));
        assert_eq!(row.cells().count(), LAYOUT.columns.len());
        assert_eq!(row.differing(rows[0], &LAYOUT), rows[0].differing(*row, &LAYOUT));
        for (cell, column) in row.cells().zip(&LAYOUT.columns) {
            let shown = text::clip(&text::visible(&cell.shown_in(column).unwrap_or_default()), 20);
            assert!(!shown.contains(char::is_control));
        }
    }
});
