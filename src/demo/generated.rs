//! The rows of a very large table, which are worked out as they are read and take no memory.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use uuid::Uuid;

use super::environment::user;
use super::json::text_cell;
use super::table::{Key, Row, Table};

/// Row `n` has the `n`th version of `versions`, and the keys are in the same order.
#[derive(Clone)]
pub struct Generated {
    pub versions: Range<u64>,
    /// When the newest of them was written. Each earlier one is a second older.
    pub newest: Timestamp,
}

const ID_SUFFIX: u64 = 0x9a40_000d_3a11_aa01;

impl Generated {
    pub fn key(version: u64) -> Key {
        Key { id: Uuid::from_u64_pair(version << 16 | 0xf011, ID_SUFFIX), partition: None }
    }

    /// The version of the generated row that has this key, or of the one nearest to it in key order.
    pub fn version_near(key: &Key) -> u64 {
        key.id.as_u64_pair().0 >> 16
    }

    pub fn row(&self, table: &Table, key: &Key) -> Option<Row> {
        let version = Self::version_near(key);
        if !self.versions.contains(&version) || Self::key(version) != *key {
            return None;
        }
        let number = version - self.versions.start + 1;
        let written = self.newest - SignedDuration::from_secs((self.versions.end - version).cast_signed());
        let mut cells = vec![None; table.slots.len()];
        for (slot, column) in table.columns() {
            cells[slot] = match column.name.as_str() {
                _ if slot == 0 => text_cell(&key.id.to_string()),
                "cr1_name" => text_cell(&format!("{} {number}", table.definition.label)),
                "cr1_text1" => text_cell(&format!("Station {}", number % 977)),
                "createdon" | "modifiedon" => text_cell(&written.to_string()),
                "modifiedby" => text_cell(&user(4).to_string()),
                "versionnumber" => Some(version.to_string().into()),
                _ => None,
            };
        }
        Some(Row { version, born: version, cells, earlier: None })
    }
}
