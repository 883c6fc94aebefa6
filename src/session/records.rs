//! Reading and writing the catalogue's records, each of which has a checksum of its own.

use std::ops::RangeInclusive;

use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::encoding::{append_crc, slot, verify_crc};
use super::{Result, SessionError};
use crate::model::{TrackerId, Version};

/// A row of one of the tables in `catalogue.sql`. It is JSON, unless it is too frequent for that.
pub trait Record: Serialize + DeserializeOwned {
    const TABLE: &'static str;

    fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a record has only text keys")
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }

    fn save(&self, connection: &Connection, slot: i64) -> Result<()> {
        let mut insert = connection.prepare_cached(&format!("INSERT OR REPLACE INTO {} VALUES (?, ?)", Self::TABLE))?;
        insert.execute((slot, append_crc(slot, self.encode())))?;
        Ok(())
    }

    fn load(connection: &Connection, slot: i64) -> Result<Self> {
        Self::load_all(connection, slot..=slot, 1).map(|mut records| records.remove(0))
    }

    /// The records among `slots`, in order. Knowing how many to expect is what shows that one was lost.
    fn load_all(connection: &Connection, slots: RangeInclusive<i64>, expected: u32) -> Result<Vec<Self>> {
        let damaged = || SessionError::Damaged(format!("its list of {} is not whole", Self::TABLE));
        let statement = format!("SELECT slot, record FROM {} WHERE slot BETWEEN ? AND ? ORDER BY slot", Self::TABLE);
        let mut query = connection.prepare_cached(&statement)?;
        let mut rows = query.query((slots.start(), slots.end()))?;
        let mut records = Vec::with_capacity(expected.min(1 << 20) as usize);
        let mut lowest = *slots.start();
        while let Some(row) = rows.next()? {
            let slot = row.get(0)?;
            if !(lowest..=*slots.end()).contains(&slot) {
                return Err(damaged());
            }
            lowest = slot.saturating_add(1);
            records.push(Self::decode(verify_crc(slot, row.get_ref(1)?)?).ok_or_else(damaged)?);
        }
        if records.len() == expected as usize { Ok(records) } else { Err(damaged()) }
    }
}

pub fn numbered_slot(tracker: TrackerId, number: u32) -> i64 {
    slot(tracker, Version(number))
}

pub fn slots_of(tracker: TrackerId) -> RangeInclusive<i64> {
    numbered_slot(tracker, 0)..=numbered_slot(tracker, u32::MAX)
}
