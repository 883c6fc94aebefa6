//! Storing messages in a session, whole or not at all.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use itertools::Itertools;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::EventError;
use super::files::{Files, for_each_message};
use crate::model::Stamps;
use crate::model::text::{count, grouped};
use crate::model::{Event, Stored, Tracker};
use crate::session::{self, Session};

/// How many of a user's rows are looked at for their name before the id has to do.
const TRIES_FOR_A_NAME: u32 = 20;
const TABLES_NAMED: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Imported {
    pub files: u64,
    pub added: u64,
    /// Messages that the session already held.
    pub repeated: u64,
    /// Messages that name no row, such as those of an unbound action. They are not kept.
    pub without_row: u64,
    /// Files in a folder that are not named like message files.
    pub passed_over: u64,
    /// Their messages are kept, for a tracker that is added later.
    pub untracked_tables: BTreeSet<String>,
}

impl Imported {
    pub fn in_words(&self) -> String {
        let mut words = format!("Imported {} from {}.", count(self.added, "new message"), count(self.files, "file"));
        if self.repeated > 0 {
            words += &format!(" The session already held {}.", grouped(self.repeated));
        }
        if self.without_row > 0 {
            words += &format!(" Left out {} that named no row.", count(self.without_row, "message"));
        }
        if self.passed_over > 0 {
            words += &format!(" Passed over {} of another type.", count(self.passed_over, "file"));
        }
        if !self.untracked_tables.is_empty() {
            let more = if self.untracked_tables.len() > TABLES_NAMED { " and others" } else { "" };
            let tables = self.untracked_tables.iter().take(TABLES_NAMED).join(", ");
            words += &format!(" Some are for tables that this session does not track: {tables}{more}.");
        }
        words
    }
}

/// Reads files and folders of `RemoteExecutionContext` JSON. After one bad message or a cancellation,
/// nothing is imported.
pub fn import_events(session: &Session, paths: &[PathBuf], cancel: &CancellationToken) -> Result<Imported, EventError> {
    let mut files = Files::default();
    paths.iter().try_for_each(|path| files.add(path))?;
    let mut imported =
        Imported { files: files.paths.len() as u64, passed_over: files.passed_over, ..Imported::default() };
    let trackers = session.trackers()?;
    let mut names = Names::of(&trackers);
    session.adding_events(|writer| {
        files.paths.iter().try_for_each(|path| {
            for_each_message(path, |context| {
                if cancel.is_cancelled() {
                    return Err(session::SessionError::Cancelled.into());
                }
                let events = context.events();
                let mut count = if events.is_empty() { &mut imported.without_row } else { &mut imported.repeated };
                let mut is_new = false;
                for (mut event, digest) in events {
                    match trackers.iter().rfind(|tracker| tracker.layout.table.logical_name == event.table) {
                        Some(tracker) => names.fill_in(session, tracker, &mut event)?,
                        None => drop(imported.untracked_tables.insert(event.table.clone())),
                    }
                    is_new |= writer.add(&event, &digest)?;
                }
                if is_new {
                    count = &mut imported.added;
                }
                *count += 1;
                Ok(())
            })
        })
    })?;
    if imported.added + imported.repeated + imported.without_row == 0 {
        return Err(EventError::NoMessages(paths.iter().map(|path| path.display()).join(", ")));
    }
    Ok(imported)
}

/// A message gives its user's id and seldom the name, which the session's rows often know.
struct Names {
    known: HashMap<Uuid, String>,
    tries: HashMap<Uuid, u32>,
}

impl Names {
    fn of(trackers: &[Tracker]) -> Self {
        let known = trackers.iter().filter_map(|tracker| Some((tracker.taken_by.id, tracker.taken_by.name.clone()?)));
        Self { known: known.collect(), tries: HashMap::new() }
    }

    fn fill_in(&mut self, session: &Session, tracker: &Tracker, event: &mut Event) -> session::Result<()> {
        let Some(user) = event.user.as_mut().filter(|user| user.name.is_none()) else { return Ok(()) };
        let tries = self.tries.entry(user.id).or_default();
        if !self.known.contains_key(&user.id) && *tries < TRIES_FOR_A_NAME {
            *tries += 1;
            for entry in session.index_entries_of(tracker.id, event.id)? {
                if let Stored::Row(row) = session.rows(tracker.id)?.get(entry.version)? {
                    let writer = Stamps::of(&tracker.layout).user(row);
                    self.known.extend(writer.and_then(|writer| Some((writer.id, writer.name?))));
                }
            }
        }
        user.name = self.known.get(&user.id).cloned();
        Ok(())
    }
}
