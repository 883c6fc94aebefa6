//! Creating, opening and copying a session file.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};

use super::encoding::{Json, catalogue_checksum, json_column, seal_catalogue};
use super::{Result, SessionError};
use crate::atomic_file::{self, Draft};
use crate::auth::Environment;

pub const EXTENSION: &str = "dvdelta";
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"dvdl");
const FORMAT: u32 = 1;
const WRITER_WAIT: Duration = Duration::from_secs(60);
/// Readers hold the file for milliseconds at a time. One that holds it longer is not a dvdelta.
const READER_WAIT: Duration = Duration::from_secs(2);

/// One connection to a session file. Open another for each thread.
#[derive(Debug)]
pub struct Session {
    pub(super) connection: Connection,
    path: PathBuf,
    environment: Environment,
    demo: bool,
    read_only: bool,
}

impl Session {
    /// Whether `path` is free for [`Session::create`]. An empty file is, since scripts reserve names that way.
    pub fn is_vacant(path: &Path) -> bool {
        fs::metadata(path).map_or(true, |file| file.is_file() && file.len() == 0)
    }

    pub fn create(path: &Path, environment: &Environment, demo: bool) -> Result<Self> {
        write_whole(path, |draft| {
            let connection = Connection::open(draft)?;
            connection.execute_batch(&format!(
                "PRAGMA page_size = 8192; PRAGMA journal_mode = MEMORY; BEGIN;
                 PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; {}",
                include_str!("schema.sql")
            ))?;
            connection.execute("INSERT INTO session VALUES (?, ?, 0)", (Json(environment), demo))?;
            seal_catalogue(&connection)?;
            Ok(connection.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?)
        })?;
        Self::open(path)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let file = fs::metadata(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => SessionError::Missing(path.to_owned()),
            _ => SessionError::io(path)(error),
        })?;
        let foreign = || SessionError::NotASession(path.to_owned());
        if !file.is_file() {
            return Err(foreign());
        }
        let path = std::path::absolute(path).map_err(SessionError::io(path))?;
        let mut read_only = file.permissions().readonly();
        let mut opened = connect(&path, read_only);
        if let Err(Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)) =
            opened.as_ref().map_err(|e| e.sqlite_error_code())
        {
            read_only = true;
            opened = connect(&path, true);
        }
        let connection = match opened {
            Ok((connection, APPLICATION_ID)) => connection,
            Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => return Err(error.into()),
            _ => return Err(foreign()),
        };
        let format = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if format > FORMAT {
            return Err(SessionError::NewerFormat(format));
        }
        // Someone else's file must not be able to run SQL functions from its schema.
        connection.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA synchronous = NORMAL")?;
        // The open query holds one state of the file while the checksum is taken.
        let (environment, demo, intact) = connection.query_row("SELECT * FROM session", (), |row| {
            let intact = row.get::<_, u32>("checksum")? == catalogue_checksum(&connection)?;
            Ok((json_column(row, "environment")?, row.get("demo")?, intact))
        })?;
        if !intact {
            return Err(SessionError::damaged("its list of trackers and fetches does not match its checksum"));
        }
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        read_only |= connection.is_readonly("main")?;
        Ok(Self { connection, path, environment, demo, read_only })
    }

    /// Absolute.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Whether it was made in the built-in demo, whose environment ends with its process.
    pub fn is_demo(&self) -> bool {
        self.demo
    }

    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// Writes a whole copy, even while a fetch is running.
    pub fn save_copy(&self, target: &Path) -> Result<()> {
        write_whole(target, |draft| {
            let mut copy = Connection::open(draft)?;
            // One step reads one consistent state.
            match rusqlite::backup::Backup::new(&self.connection, &mut copy)?.step(-1)? {
                rusqlite::backup::StepResult::Done => Ok(()),
                _ => Err(SessionError::Busy),
            }
        })
    }

    pub(super) fn writing(&self) -> Result<Transaction<'_>> {
        if self.read_only {
            return Err(SessionError::ReadOnly);
        }
        Ok(Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?)
    }

    /// Commits a write that may have changed a tracker or a fetch.
    pub(super) fn commit(transaction: Transaction<'_>) -> Result<()> {
        seal_catalogue(&transaction)?;
        Ok(transaction.commit()?)
    }

    /// Runs many small reads under one file lock, which is several times quicker. Keep it short: it holds back
    /// checkpoints.
    pub fn reading<T, E: From<SessionError>>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let outermost = self.connection.is_autocommit();
        let _lock =
            outermost.then(|| self.connection.unchecked_transaction()).transpose().map_err(SessionError::from)?;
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

    /// Moves as much of the write-ahead log into the file as it can without waiting for another connection.
    pub(super) fn checkpoint_beside_a_writer(&self) {
        let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
    }

    /// Moves the write-ahead log into the file, so that the file alone can be copied or mailed.
    pub(super) fn checkpoint(&self) {
        // What was committed is safe in the log either way, and the last connection to close tries again.
        let _ = self.connection.busy_timeout(READER_WAIT);
        let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        let _ = self.connection.busy_timeout(WRITER_WAIT);
    }
}

/// `path` with `suffix` after its extension, as SQLite names its side files.
pub(super) fn sidecar(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The connection, and the file's application id.
fn connect(path: &Path, read_only: bool) -> rusqlite::Result<(Connection, u32)> {
    let access = if read_only { OpenFlags::SQLITE_OPEN_READ_ONLY } else { OpenFlags::SQLITE_OPEN_READ_WRITE };
    let flags = access | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
    let has_log = sidecar(path, "-wal").exists();
    let connection = if read_only && !has_log {
        // Otherwise SQLite wants to create its side files even to read.
        let encoded = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        Connection::open_with_flags(format!("file:{encoded}?immutable=1"), flags)?
    } else {
        Connection::open_with_flags(path, flags)?
    };
    // Until the file has proved to be a sound session, closing must not move a log that was lying beside it into it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
    // Otherwise SQLite plans some statements anew for each value that is bound to them.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.busy_timeout(WRITER_WAIT)?;
    connection.set_prepared_statement_cache_capacity(32);
    let application: i32 = connection.pragma_query_value(None, "application_id", |row| row.get(0))?;
    Ok((connection, application.cast_unsigned()))
}

/// Makes a new file appear whole or not at all, readable by its owner only.
fn write_whole(target: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if !Session::is_vacant(target) {
        return Err(SessionError::Exists(target.to_owned()));
    }
    let draft = fs::create_dir_all(atomic_file::folder_of(target)).and_then(|()| Draft::beside(target));
    let draft = draft.map_err(SessionError::io(target))?;
    if cfg!(windows) {
        keep_to_owner(draft.path());
    }
    fill(draft.path())?;
    // A log left by an earlier file of this name would be replayed into the new one.
    if !target.exists() {
        let _ = fs::remove_file(sidecar(target, "-wal"));
    }
    let reserved = fs::metadata(target).is_ok_and(|file| file.len() == 0);
    draft.place(reserved).map_err(SessionError::io(target))
}

/// On Windows a new file takes its folder's permissions. Some volumes have none to set, so failure is no error.
fn keep_to_owner(file: &Path) {
    let variables = ["SystemRoot", "USERDOMAIN", "USERNAME"].map(|name| std::env::var(name).ok());
    let [Some(windows), Some(domain), Some(user)] = variables else { return };
    let icacls = |arguments: &[&str]| {
        let ran = Command::new(Path::new(&windows).join("System32/icacls.exe")).arg(file).args(arguments).output();
        ran.is_ok_and(|ran| ran.status.success())
    };
    // The inherited rights go only once the user's own are in place.
    if icacls(&["/grant:r", &format!(r"{domain}\{user}:F")]) {
        icacls(&["/inheritance:r"]);
    }
}
