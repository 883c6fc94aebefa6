//! What can go wrong with a session file.

use std::io;
use std::path::PathBuf;

use rusqlite::ErrorCode;

use super::EXTENSION;
use crate::problem::Hinted;

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error("There is no session at {0}.")]
    Missing(PathBuf),
    #[error("{0} is not a dvdelta session.")]
    NotASession(PathBuf),
    #[error("{0} already exists.")]
    Exists(PathBuf),
    #[error("This session has format {0}, which is newer than this dvdelta reads.")]
    NewerFormat(u32),
    #[error("The session file is damaged: {0}.")]
    Damaged(String),
    #[error("The session file is read-only.")]
    ReadOnly,
    #[error("The disk that holds the session is full.")]
    DiskFull,
    #[error("Everything is saved, but part of it could not be moved from {log} into the session file: {source}.")]
    LogNotMerged { log: PathBuf, source: rusqlite::Error },
    #[error("This address now leads to the organization {found}, and the session was made in {saved}.")]
    OtherOrganization { saved: uuid::Uuid, found: uuid::Uuid },
    #[error("Another dvdelta is fetching into this session.")]
    Busy,
    #[error("Cancelled.")]
    Cancelled,
    #[error("Another dvdelta has this session open.")]
    InUse,
    #[error("This tracker has reached the limit of 4 billion stored rows.")]
    Exhausted,
    #[error("This session has no tracker named \"{name}\".")]
    NoSuchTracker { name: String, known: Vec<String> },
    #[error("This session has no active tracker.")]
    NoTracker,
    #[error("{tracker} has no fetch {number}.")]
    NoSuchFetch { tracker: String, number: u32, latest: u32 },
    #[error("The baseline of {0} is not finished.")]
    Unfinished(String),
    #[error("Cannot use {path}: {source}.")]
    Io { path: PathBuf, source: io::Error },
    #[error("The session file could not be read or written: {0}.")]
    Sqlite(rusqlite::Error),
}

impl SessionError {
    pub(super) fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |source| match source.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull,
            _ => Self::Io { path: path.into(), source },
        }
    }

    pub(super) fn damaged(what: &str) -> Self {
        Self::Damaged(what.to_owned())
    }
}

impl From<rusqlite::Error> for SessionError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::*;
        match (error.sqlite_error_code(), &error) {
            (Some(ErrorCode::DiskFull), _) => Self::DiskFull,
            (Some(ErrorCode::ReadOnly), _) => Self::ReadOnly,
            (Some(ErrorCode::DatabaseBusy), _) => Self::Busy,
            // `Unknown` is SQLite's plain error, as for a table or column that the file lacks.
            (Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown), _)
            | (_, FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..))
            | (_, InvalidColumnName(_) | Utf8Error(..)) => Self::Damaged(error.to_string()),
            (_, SqlInputError { msg, .. }) => Self::Damaged(msg.clone()),
            _ => Self::Sqlite(error),
        }
    }
}

impl Hinted for SessionError {
    fn hint(&self) -> String {
        match self {
            Self::Missing(path) if path.with_added_extension(EXTENSION).is_file() => "Add .dvdelta to the name.",
            Self::Missing(_) => "Check the path, or create the session with `dvdelta baseline`.",
            Self::NotASession(_) => "It was left as it is. Choose a .dvdelta file, or a name that is not taken.",
            Self::Exists(_) => "Choose another name.",
            Self::NewerFormat(_) => "It was left as it is. Update dvdelta to open it.",
            Self::Damaged(_) => "Open an earlier copy, or start a new session.",
            Self::ReadOnly => "You can browse it. To fetch, save a copy to a folder that you may write to.",
            Self::DiskFull | Self::Sqlite(_) => {
                "Every finished fetch is intact. Check that the disk is reachable and has free space, then try again. \
                 Until then, keep any -wal file together with the session."
            }
            Self::LogNotMerged { .. } => {
                "Do not copy the session alone, and do not delete that file. Make free space on the disk, then open \
                 the session or fetch again, which finishes the move."
            }
            Self::OtherOrganization { .. } => {
                "Nothing was fetched. The environment was replaced, so its rows have another history: start a new session."
            }
            Self::Busy => "Wait until it has finished, then try again. You can read the session meanwhile.",
            Self::Cancelled => "Nothing was changed.",
            Self::InUse => "Close it there, then try again.",
            Self::Exhausted => "Take a new baseline.",
            Self::NoSuchTracker { known, .. } => return format!("Its trackers are: {}.", known.join(", ")),
            Self::NoTracker => "Add one with `dvdelta baseline`, or name a paused one with --table.",
            Self::NoSuchFetch { number, latest, .. } if number < latest => "That fetch did not include this table.",
Self::NoSuchFetch { latest, .. } => return format!("Its latest is fetch {latest}."),
            Self::Unfinished(_) => "Fetch, and it goes on from its last page.",
            Self::Io { .. } => "Check that the folder exists and that you may use it.",
        }
        .to_owned()
    }
}
