//! What can go wrong while exporting.

use std::io;
use std::path::PathBuf;

use rust_xlsxwriter::XlsxError;

use crate::problem::{Hinted, Remedy};
use crate::reconcile::ReconcileError;
use crate::session::SessionError;

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("{0} already exists.")]
    Exists(PathBuf),
    #[error("{0} is a dvdelta session, and an export never replaces one.")]
    IsSession(PathBuf),
    #[error("{0} is the target that was reconciled, and an export never replaces that.")]
    IsTarget(PathBuf),
    #[error("{0} is a folder or a device, not a file.")]
    NotAFile(PathBuf),
    #[error("The name {0} does not say which format to write.")]
    UnknownFormat(PathBuf),
    #[error("Only the report can be written without the data.")]
    DataCannotBeLeftOut,
    #[error("One CSV has one set of columns, so it cannot hold a snapshot together with another tracker's rows.")]
    MixedColumns,
    #[error("The export was cancelled.")]
    Cancelled,
    #[error("Cannot write {path}: {source}.")]
    File { path: PathBuf, source: io::Error },
    #[error("Cannot write the output: {0}.")]
    Output(#[from] io::Error),
    #[error("Cannot write the workbook: {0}")]
    Workbook(Box<XlsxError>),
    #[error(transparent)]
    Session(SessionError),
    #[error(transparent)]
    Reconcile(#[from] ReconcileError),
}

impl From<SessionError> for ExportError {
    fn from(error: SessionError) -> Self {
        match error {
            SessionError::Cancelled => Self::Cancelled,
            other => Self::Session(other),
        }
    }
}

impl ExportError {
    /// Whether the reader of a pipe has stopped reading, as `head` does. That is no failure.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl From<XlsxError> for ExportError {
    fn from(error: XlsxError) -> Self {
        match error {
            XlsxError::IoError(error) => Self::Output(error),
            other => Self::Workbook(Box::new(other)),
        }
    }
}

impl From<csv::Error> for ExportError {
    fn from(error: csv::Error) -> Self {
        // The library's own conversion hides a closed pipe.
        Self::Output(match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }
}

impl Hinted for ExportError {
    fn hint(&self) -> String {
        match self {
            Self::Exists(_) => "Choose another name, or replace it with --force.",
            Self::IsSession(_) | Self::IsTarget(_) | Self::NotAFile(_) => "It was left as it is. Choose another name.",
            Self::UnknownFormat(_) => "End it in .csv, .xlsx, .jsonl or .html.",
            Self::DataCannotBeLeftOut => "End the name in .html, or leave out --without-data.",
            Self::MixedColumns => "Choose one tracker with --table, or export to .xlsx, which gives each a sheet.",
            Self::Cancelled => "No file was written or replaced.",
            Self::File { .. } => {
                "Check that the folder exists, that you may write to it, that the disk has space, and that no other \
                 program, such as Excel, has the file open."
            }
            Self::Output(_) => "Check that the disk has space, then try again.",
            Self::Workbook(_) => "Export fewer rows, or to .csv or .jsonl, which have no limits.",
            Self::Session(error) => return error.hint(),
            Self::Reconcile(error) => return error.hint(),
        }
        .to_owned()
    }

    fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::UnknownFormat(_) | Self::DataCannotBeLeftOut | Self::MixedColumns => Some(Remedy::FixUsage),
            Self::Session(error) => error.remedy(),
            _ => None,
        }
    }
}
