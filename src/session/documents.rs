//! Typed JSON that a session keeps by name, for features that need no table of their own.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::encoding::{append_crc, verify_crc};
use super::{Result, Session, SessionError};

impl Session {
    pub fn document<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.reading(|| {
            let mut query = self.connection.prepare_cached("SELECT record FROM documents WHERE name = ?")?;
            let mut rows = query.query([name])?;
            let Some(row) = rows.next()? else { return Ok(None) };
            let parsed = serde_json::from_slice(verify_crc(checksum_key(name), row.get_ref(0)?)?);
            parsed.map(Some).map_err(|error| SessionError::Damaged(format!("its {name} cannot be read: {error}")))
        })
    }

    /// Replaces the document of this name. Within another write, it is a part of that.
    pub fn save_document(&self, name: &str, document: &impl Serialize) -> Result<()> {
        let json =
            serde_json::to_vec(document).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        self.edit(|| {
            let mut insert = self.connection.prepare_cached("INSERT OR REPLACE INTO documents VALUES (?, ?)")?;
            insert.execute((name, append_crc(checksum_key(name), json)))?;
            Ok(())
        })
    }

    /// Whether nothing would be lost with the file.
    pub fn is_blank(&self) -> Result<bool> {
        self.reading(|| {
            Ok(self.header()?.trackers == 0 && !self.connection.prepare("SELECT 1 FROM documents")?.exists(())?)
        })
    }
}

fn checksum_key(name: &str) -> i64 {
    crc32fast::hash(name.as_bytes()).into()
}
