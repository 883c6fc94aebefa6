//! Why messages could not be imported.

use std::io;
use std::path::PathBuf;

use super::MESSAGE_FILE_LIMIT;
use crate::problem::Hinted;
use crate::session::SessionError;

#[derive(Debug, thiserror::Error)]
pub enum EventError {
    #[error("Cannot read {path}: {source}.")]
    Io { path: PathBuf, source: io::Error },
    #[error("{0} is larger than the limit of {limit} MB for one file.", limit = MESSAGE_FILE_LIMIT >> 20)]
    TooLarge(PathBuf),
    #[error("{0} holds XML, and dvdelta reads messages as JSON.")]
    Xml(PathBuf),
    #[error("{path}, line {line}, is binary or is text in neither UTF-8 nor UTF-16 with a byte order mark.")]
    NotText { path: PathBuf, line: usize },
    #[error("{path}, line {line}, is not valid JSON: {why}.")]
    NotJson { path: PathBuf, line: usize, why: String },
    #[error("{path}, line {line}, is not a RemoteExecutionContext message: {why}.")]
    NotAMessage { path: PathBuf, line: usize, why: String },
    #[error("There is no message in {0}.")]
    NoMessages(String),
    #[error(transparent)]
    Session(#[from] SessionError),
}

impl Hinted for EventError {
    fn hint(&self) -> String {
        let step = match self {
            Self::Session(error) => return error.hint(),
            Self::Io { .. } => "Check the path, and that you may read it.",
            Self::TooLarge(_) => "Split it into several files, and import their folder.",
            Self::Xml(_) => "Set the service endpoint's message format to JSON, and save the messages again.",
            Self::NotText { .. } => "Save it as UTF-8. For .NET binary, set the endpoint's message format to JSON.",
            Self::NotJson { .. } => "Mend or remove that message, then import again.",
            Self::NotAMessage { .. } => "Save the body of each message, without a queue's or a log's wrapping.",
            Self::NoMessages(_) => "In a folder, dvdelta reads .json, .jsonl, .ndjson and .txt files.",
        };
        format!("Nothing was imported. {step}")
    }
}
