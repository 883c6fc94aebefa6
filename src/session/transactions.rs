//! Locks, commits and checkpoints.

use std::time::Duration;

use rusqlite::{Transaction, TransactionBehavior};

use super::file::{Access, FORMAT, format_of, sidecar};
use super::{Result, Session, SessionError, format_1};

pub(super) const WRITER_WAIT: Duration = Duration::from_secs(60);
/// Readers hold the file for milliseconds at a time. One that holds it longer is not a dvdelta.
const READER_WAIT: Duration = Duration::from_secs(2);

impl Session {
    /// Runs many small reads under one file lock, which is several times quicker. Keep it short: it holds back
    /// checkpoints.
    pub fn reading<T, E: From<SessionError>>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        if !self.connection.is_autocommit() {
            return read();
        }
        // Another connection may have upgraded the file, and gone on to fetch.
        if self.is_converted.get() && format_of(&self.connection)? == FORMAT {
            format_1::drop_conversion(&self.connection)?;
            self.is_converted.set(false);
        }
        let _lock = self.connection.unchecked_transaction().map_err(SessionError::from)?;
        read()
    }

    /// Reads two shares of some work at once, the second through `helper`, another connection to this file.
    pub fn side_by_side<S: Send, T: Send>(
        &self,
        helper: &mut Self,
        [first, second]: [S; 2],
        read: impl Fn(&Self, S) -> Result<T> + Sync,
    ) -> Result<[T; 2]> {
        let read = &read;
        std::thread::scope(|scope| {
            let later = scope.spawn(move || read(helper, second));
            Ok([read(self, first)?, later.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?])
        })
    }

    /// Commits all that `write` does, or none of it. Within another write, it is a part of that.
    pub(super) fn write<T, E: From<SessionError>>(&self, write: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        if !self.connection.is_autocommit() {
            return write();
        }
        self.check_writable()?;
        self.upgrade()?;
        let transaction = self.write_lock()?;
        let written = write()?;
        transaction.commit().map_err(SessionError::from)?;
        Ok(written)
    }

    /// A write that stands by itself, after which the file alone holds everything.
    pub fn edit<T, E: From<SessionError>>(&self, write: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let written = self.write(write)?;
        if self.connection.is_autocommit() {
            self.checkpoint()?;
        }
        Ok(written)
    }

    pub(super) fn check_writable(&self) -> Result<()> {
        match self.access {
            Access::Writable => Ok(()),
            Access::ReadOnly => Err(SessionError::ReadOnly),
            Access::DiskFull => Err(SessionError::DiskFull),
        }
    }

    /// Whether any write would upgrade the file, after which an earlier release cannot open it.
    pub fn has_earlier_format(&self) -> bool {
        self.is_converted.get()
    }

    /// Brings a file of an earlier format up to date, and says whether it had to.
    pub fn upgrade(&self) -> Result<bool> {
        if !self.is_converted.get() {
            return Ok(false);
        }
        self.check_writable()?;
        let transaction = self.write_lock()?;
        format_1::drop_conversion(&self.connection)?;
        let is_needed = format_of(&self.connection)? == 1;
        if is_needed {
            format_1::convert_in_file(&self.connection)?;
            self.connection.pragma_update(None, "user_version", FORMAT)?;
        }
        transaction.commit()?;
        self.is_converted.set(false);
        Ok(is_needed)
    }

    fn write_lock(&self) -> Result<Transaction<'_>> {
        Ok(Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?)
    }

    /// A number that moves whenever another connection has committed.
    pub fn data_version(&self) -> Result<i64> {
        Ok(self.connection.pragma_query_value(None, "data_version", |row| row.get(0))?)
    }

    /// Moves as much of the write-ahead log into the file as it can without waiting for another connection.
    pub(super) fn checkpoint_beside_a_writer(&self) {
        // The checkpoint that ends the fetch meets the same error, and reports it.
        let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
    }

    /// Moves the write-ahead log into the file, so that the file alone can be copied or mailed. A reader that stands
    /// in the way is no error, since the last connection to close does the rest.
    pub fn checkpoint(&self) -> Result<()> {
        self.connection.busy_timeout(READER_WAIT)?;
        let moved = self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        self.connection.busy_timeout(WRITER_WAIT)?;
        moved.map_err(|source| SessionError::LogNotMerged { log: sidecar(self.path(), "-wal"), source })
    }
}
