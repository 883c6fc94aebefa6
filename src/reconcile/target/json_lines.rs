//! JSON Lines, with one row's object on each line. A member that an object lacks is null.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::spool::{RecordBuilder, SpoolWriter};
use super::{Content, MAX_COLUMNS, TargetKind, open_text, push_value, unreadable};
use crate::model::{Tracker, Value};
use crate::reconcile::{ReconcileError, Result};

/// Where one of dvdelta's exports holds several tables, this member says whose row it is.
const TRACKER_MEMBER: &str = "@dvdelta.table";

pub(super) fn read(path: &Path, tracker: &Tracker, writer: &mut SpoolWriter<'_>) -> Result<Content> {
    let mut lines = BufReader::with_capacity(256 << 10, open_text(path)?);
    let mut columns = Columns::default();
    let mut record = RecordBuilder::default();
    let mut text = String::new();
    for line in 1.. {
        text.clear();
        match lines.read_line(&mut text) {
            Ok(0) => break,
            Ok(_) if text.trim().is_empty() => continue,
            Ok(_) if text.starts_with('\0') || text.starts_with("{\0") => return Err(ReconcileError::NotText(line)),
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::InvalidData => return Err(ReconcileError::NotText(line)),
            Err(error) => return Err(unreadable(path)(error)),
        }
        let Members(members) = serde_json::from_str(&text).map_err(|_| ReconcileError::NotJson(line))?;
        let owner = members.last().filter(|(name, _)| name.0 == TRACKER_MEMBER).and_then(|(_, owner)| owner.text());
        if owner.is_some_and(|owner| owner != tracker.name) {
            continue;
        }
        let mut values = vec![Value::default(); columns.header.len() + members.len()];
        for (name, value) in &members {
            values[columns.position(&name.0)?] = *value;
        }
        record.clear();
        values[..columns.header.len()].iter().for_each(|value| push_value(&mut record, *value));
        writer.push(line, &record)?;
    }
    if columns.header.is_empty() {
        return Err(ReconcileError::Empty);
    }
    Ok(Content { header: columns.header, kind: TargetKind::JsonLines, notes: Vec::new() })
}

#[derive(Default)]
struct Columns {
    header: Vec<String>,
    positions: HashMap<String, usize, foldhash::fast::RandomState>,
}

impl Columns {
    fn position(&mut self, name: &str) -> Result<usize> {
        if let Some(position) = self.positions.get(name) {
            return Ok(*position);
        }
        if self.header.len() == MAX_COLUMNS {
            return Err(ReconcileError::TooManyColumns);
        }
        self.positions.insert(name.to_owned(), self.header.len());
        self.header.push(name.to_owned());
        Ok(self.header.len() - 1)
    }
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in their order, with each value as it was written, so that no digit is lost.
struct Members<'a>(Vec<(Name<'a>, Value<'a>)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::with_capacity(64)))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = map.next_entry::<Name<'de>, &RawValue>()? {
            self.0.push((name, Value::from_json(value.get())));
        }
        Ok(self)
    }
}
