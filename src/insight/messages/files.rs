//! Finding the message files, and the messages in each.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::value::RawValue;

use super::context::Context;
use super::{EventError, envelope};
use crate::model::text;

/// In bytes. A file is held in memory while its messages are read.
pub const MESSAGE_FILE_LIMIT: u64 = 500 << 20;
/// Layers of wrapping around one message. A Logic App's saved run has four.
const MAX_ENVELOPES: u8 = 8;
const EXTENSIONS: [&str; 4] = ["json", "jsonl", "ndjson", "txt"];

#[derive(Default)]
pub struct Files {
    pub paths: Vec<PathBuf>,
    /// Files in folders whose names mark them as something else.
    pub passed_over: u64,
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> EventError {
    move |source| EventError::Io { path: path.to_owned(), source }
}

impl Files {
    /// A named file is read whatever it is called.
    pub fn add(&mut self, path: &Path) -> Result<(), EventError> {
        if !path.is_dir() {
            self.paths.push(path.to_owned());
            return Ok(());
        }
        let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let mut entries = entries.map_err(unreadable(path))?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
            let path = entry.path();
            let is_named_so =
                path.extension().is_none_or(|own| EXTENSIONS.iter().any(|one| own.eq_ignore_ascii_case(one)));
            // The entry's own type does not follow links, which could go round in a loop.
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) || (is_named_so && path.is_file()) {
                self.add(&path)?;
            } else {
                self.passed_over += 1;
            }
        }
        Ok(())
    }
}

/// Visits each message of a file that holds any run of messages and arrays of messages, wrapped or not.
pub fn for_each_message(
    path: &Path,
    mut visit: impl FnMut(Context<'_>) -> Result<(), EventError>,
) -> Result<(), EventError> {
    let bytes = read(path)?;
    let (content, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let line_at = |offset: usize| 1 + memchr::memchr_iter(b'\n', &content.as_bytes()[..offset]).count();
    if content.trim_start().starts_with('<') {
        return Err(EventError::Xml(path.to_owned()));
    }
    let first_malformed = malformed.then(|| content.find(char::REPLACEMENT_CHARACTER)).flatten();
    if let Some(offset) = first_malformed.or_else(|| content.find('\0')) {
        return Err(EventError::NotText { path: path.to_owned(), line: line_at(offset) });
    }
    let line_of = |value: &RawValue| line_at(value.get().as_ptr().addr() - content.as_ptr().addr());
    let not_json = |line, error| EventError::NotJson { path: path.to_owned(), line, why: without_place(&error) };
    for value in serde_json::Deserializer::from_str(&content).into_iter::<&RawValue>() {
        let value = value.map_err(|error| not_json(error.line(), error))?;
        for item in items_of(value) {
            let refuse = |why| EventError::NotAMessage { path: path.to_owned(), line: line_of(item), why };
            visit_unwrapped(item, MAX_ENVELOPES, &mut visit, &refuse)?;
        }
    }
    Ok(())
}

/// An array's items, or any other value alone.
fn items_of(value: &RawValue) -> Vec<&RawValue> {
    let items = value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok());
    items.flatten().unwrap_or_else(|| vec![value])
}

fn visit_unwrapped(
    value: &RawValue,
    layers_left: u8,
    visit: &mut impl FnMut(Context<'_>) -> Result<(), EventError>,
    refuse: &impl Fn(String) -> EventError,
) -> Result<(), EventError> {
    let why = match value.get().starts_with('{').then(|| serde_json::from_str(value.get())) {
        Some(Ok(context)) => return visit(context),
        Some(Err(error)) => without_place(&error),
        None => "it is not a JSON object".to_owned(),
    };
    let content = envelope::content_of(value).filter(|_| layers_left > 0).ok_or_else(|| refuse(why))?;
    items_of(&content).into_iter().try_for_each(|item| visit_unwrapped(item, layers_left - 1, visit, refuse))
}

fn read(path: &Path) -> Result<Vec<u8>, EventError> {
    let file = File::open(path).map_err(unreadable(path))?;
    let size = file.metadata().map_err(unreadable(path))?.len();
    let mut bytes = Vec::new();
    if size <= MESSAGE_FILE_LIMIT {
        bytes.reserve(size as usize);
        // A pipe has no size to check beforehand.
        file.take(MESSAGE_FILE_LIMIT + 1).read_to_end(&mut bytes).map_err(unreadable(path))?;
    }
    if size.max(bytes.len() as u64) > MESSAGE_FILE_LIMIT {
        Err(EventError::TooLarge(path.to_owned()))
    } else {
        Ok(bytes)
    }
}

/// serde counts lines from the start of the message, which would mislead.
fn without_place(error: &serde_json::Error) -> String {
    let why = error.to_string();
    text::clip(why.rsplit_once(" at line ").map_or(&why, |(why, _)| why), 200)
}
