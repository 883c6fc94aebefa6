//! What a session remembers of its reader.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{History, TrackerId};
use crate::query::Scope;
use crate::session::{Result, Session};
use crate::workspace::SessionFile;

/// The name of its document in the session.
const DOCUMENT: &str = "explorer";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub last_read: Marks,
    pub recent_filters: Vec<String>,
}

impl Memory {
    pub fn load(session: &Session) -> Result<Self> {
        Ok(session.document(DOCUMENT)?.unwrap_or_default())
    }

    /// If it cannot be saved, some changes only stay unread. Looking at a session must not upgrade its format.
    pub fn save(&self, file: &SessionFile) {
        if let Ok(session) = Session::open(&file.path)
            && !(session.is_read_only() || session.has_earlier_format())
        {
            let _ = session.save_document(DOCUMENT, self);
        }
    }
}

/// For each tracker, a fetch up to which its changes are known.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks(BTreeMap<TrackerId, u32>);

impl Marks {
    pub fn at_latest<'h>(histories: impl Iterator<Item = &'h History>) -> Self {
        Self(histories.filter_map(|history| Some((history.tracker.id, history.latest()?.number))).collect())
    }

    pub fn scope(&self) -> Scope {
        Scope::After(self.0.clone())
    }

    pub fn changes_after(&self, history: &History) -> u64 {
        let mark = self.0.get(&history.tracker.id).copied().unwrap_or(0);
        history.fetches.iter().rev().take_while(|fetch| fetch.number > mark).map(|fetch| fetch.counts.total()).sum()
    }

    /// Moves the mark over the fetches of `seen`, unless that would pass changes that are not among them.
    pub fn advance(&mut self, history: &History, seen: &Scope) {
        let fetches = seen.fetches_of(history);
        let Some((first, last)) = fetches.first().zip(fetches.last()) else { return };
        let mark = self.0.entry(history.tracker.id).or_default();
        let mut skipped = history.fetches.iter().filter(|fetch| *mark < fetch.number && fetch.number < first.number);
        if skipped.all(|fetch| fetch.counts.total() == 0) {
            *mark = last.number.max(*mark);
        }
    }
}
