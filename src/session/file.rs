//! Creating, opening and copying a session file.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::header::Header;
use super::records::Record;
use super::transactions::WRITER_WAIT;
use super::{Result, SessionError, format_1};
use crate::atomic_file::{self, Draft};
use crate::auth::Environment;

pub const EXTENSION: &str = "dvdelta";
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"dvdl");
pub(super) const FORMAT: u32 = 2;

/// One connection to a session file. Open another for each thread.
#[derive(Debug)]
pub struct Session {
    pub(super) connection: Connection,
    path: PathBuf,
    environment: Environment,
    demo: bool,
    pub(super) access: Access,
    /// The file has format 1, and its catalogue is read from a conversion in memory.
    pub(super) is_converted: Cell<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Writable,
    ReadOnly,
    /// There is no room even for SQLite's side files, so it can only be read.
    DiskFull,
}

impl Session {
    /// Whether `path` is free for [`Session::create`]. An empty file is, since scripts reserve names that way.
    pub fn is_vacant(path: &Path) -> bool {
        fs::metadata(path).map_or(true, |file| file.is_file() && file.len() == 0)
    }

    pub fn create(path: &Path, environment: &Environment, demo: bool) -> Result<Self> {
        write_whole(path, private_draft, |draft| {
            let connection = Connection::open(draft)?;
            connection.execute_batch(&format!(
                "PRAGMA page_size = 8192; PRAGMA journal_mode = MEMORY; BEGIN;
                 PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; {} {}",
                include_str!("catalogue.sql"),
                include_str!("schema.sql")
            ))?;
            Header::new(environment.clone(), demo).save(&connection, 0)?;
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
        let mut access = if file.permissions().readonly() { Access::ReadOnly } else { Access::Writable };
        let mut opened = connect(&path, access);
        let lesser_access = match opened.as_ref().map_err(rusqlite::Error::sqlite_error_code) {
            Err(Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)) => Some(Access::ReadOnly),
            Err(Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure)) => Some(Access::DiskFull),
            _ => None,
        };
        if let Some(lesser) = lesser_access {
            access = lesser;
            opened = connect(&path, access);
        }
        let connection = match opened {
            Ok((connection, APPLICATION_ID)) => connection,
            Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => return Err(error.into()),
            _ => return Err(foreign()),
        };
        let format = format_of(&connection)?;
        if format > FORMAT {
            return Err(SessionError::NewerFormat(format));
        }
        // Someone else's file must not be able to run SQL functions from its schema.
        connection.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA synchronous = NORMAL")?;
        if format == 1 {
            format_1::convert_in_memory(&connection)?;
        }
        let Header { environment, demo, .. } = Header::load(&connection, 0)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        if access == Access::Writable && connection.is_readonly("main")? {
            access = Access::ReadOnly;
        }
        Ok(Self { connection, path, environment, demo, access, is_converted: Cell::new(format == 1) })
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
        self.access != Access::Writable
    }

    /// Writes a whole copy, even while a fetch is running. A copy is for others, so it takes its folder's rights.
    pub fn save_copy(&self, target: &Path) -> Result<()> {
        write_whole(target, Draft::shared_beside, |draft| {
            let mut copy = Connection::open(draft)?;
            // One step reads one consistent state.
            match rusqlite::backup::Backup::new(&self.connection, &mut copy)?.step(-1)? {
                rusqlite::backup::StepResult::Done => Ok(()),
                _ => Err(SessionError::Busy),
            }
        })
    }
}

pub(super) fn format_of(connection: &Connection) -> Result<u32> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

/// `path` with `suffix` after its extension, as SQLite names its side files.
pub(super) fn sidecar(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The connection, and the file's application id.
fn connect(path: &Path, access: Access) -> rusqlite::Result<(Connection, u32)> {
    let flags = OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
    let has_log = fs::metadata(sidecar(path, "-wal")).is_ok_and(|log| log.len() > 0 || access != Access::DiskFull);
    let read_only = |options: &str| {
        let encoded = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        Connection::open_with_flags(format!("file:{encoded}?{options}"), flags | OpenFlags::SQLITE_OPEN_READ_ONLY)
    };
    let connection = match (access, has_log) {
        (Access::Writable, _) => Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_READ_WRITE),
        // Otherwise SQLite wants to create its side files even to read.
        (_, false) => read_only("immutable=1"),
        // The log's index is then built in memory.
        (Access::DiskFull, true) => read_only("readonly_shm=1"),
        (Access::ReadOnly, true) => Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_READ_ONLY),
    }?;
    // Until the file has proved to be a sound session, closing must not move a log that was lying beside it into it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
    // Otherwise SQLite plans some statements anew for each value that is bound to them.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.busy_timeout(WRITER_WAIT)?;
    connection.set_prepared_statement_cache_capacity(48);
    let application: i32 = connection.pragma_query_value(None, "application_id", |row| row.get(0))?;
    Ok((connection, application.cast_unsigned()))
}

/// Makes a new file appear whole or not at all.
fn write_whole(
    target: &Path,
    draft: fn(&Path) -> io::Result<Draft>,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    if !Session::is_vacant(target) {
        return Err(SessionError::Exists(target.to_owned()));
    }
    let draft = fs::create_dir_all(atomic_file::folder_of(target)).and_then(|()| draft(target));
    let draft = draft.map_err(SessionError::io(target))?;

    fill(draft.path())?;
    // A log left by an earlier file of this name would be replayed into the new one.
    if !target.exists() {
        let _ = fs::remove_file(sidecar(target, "-wal"));
    }
    let reserved = fs::metadata(target).is_ok_and(|file| file.len() == 0);
    draft.place(reserved).map_err(SessionError::io(target))
}

fn private_draft(target: &Path) -> io::Result<Draft> {
    let draft = Draft::beside(target)?;
    if cfg!(windows) {
        keep_to_owner(draft.path());
    }
    Ok(draft)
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
