//! How typed values become SQLite values.

use std::ops::Range;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Result, SessionError};
use crate::model::{TrackerId, Version};

/// A column of JSON text.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        let text = serde_json::to_string(&self.0);
        Ok(text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?.into())
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Json).map_err(FromSqlError::other)
    }
}

pub fn json_column<T: DeserializeOwned>(row: &rusqlite::Row<'_>, column: &str) -> rusqlite::Result<T> {
    row.get(column).map(|Json(value)| value)
}

/// One integer key for a tracker's version, so that appending rows appends to the table.
pub fn slot(tracker: TrackerId, version: Version) -> i64 {
    i64::from(tracker.0) << 32 | i64::from(version.0)
}

pub fn slots(tracker: TrackerId, versions: &Range<Version>) -> Range<i64> {
    slot(tracker, versions.start)..slot(tracker, versions.end)
}

pub fn version_in(slot: i64) -> Version {
    Version(slot as u32)
}

/// Appends a checksum. SQLite has none, and a flipped bit would otherwise show as a changed value. It also covers
/// the blob's `slot`, so that a damaged key cannot pass one blob off as another.
pub fn append_crc(slot: i64, mut blob: Vec<u8>) -> Vec<u8> {
    blob.extend(checksum(slot, &blob));
    blob
}

pub fn verify_crc(slot: i64, column: ValueRef<'_>) -> Result<&[u8]> {
    match column.as_blob().ok().and_then(<[u8]>::split_last_chunk) {
        Some((content, stored)) if checksum(slot, content) == *stored => Ok(content),
        _ => Err(SessionError::damaged("stored rows do not match their checksum")),
    }
}

fn checksum(slot: i64, content: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&slot.to_le_bytes());
    hasher.update(content);
    hasher.finalize().to_le_bytes()
}
