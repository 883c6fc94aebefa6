//! Joining verdicts with their rows.

use uuid::Uuid;

use super::{Result, RowReader, Session, SessionError};
use crate::model::{Change, ColumnSet, Fetch, History, RowKey, Stored, Verdict, Version};

/// How much is gathered under one lock before it is handed on.
const CHUNK_BYTES: usize = 1 << 20;

/// Wrap a run of reads in [`Session::reading`].
pub struct ChangeReader<'s> {
    history: &'s History,
    /// Two readers, so that looking back does not evict the block being read in order.
    arrived: RowReader<'s>,
    earlier: RowReader<'s>,
}

impl ChangeReader<'_> {
    pub fn read(&mut self, verdict: &Verdict<'_>) -> Result<Change> {
        self.read_with(verdict, false)
    }

    /// Gives `before` only as far as it differs, which mostly saves the one random read.
    pub fn read_briefly(&mut self, verdict: &Verdict<'_>) -> Result<Change> {
        self.read_with(verdict, true)
    }

    fn read_with(&mut self, verdict: &Verdict<'_>, briefly: bool) -> Result<Change> {
        let text = self.arrived.text(verdict.version)?;
        Self::join(self.history, &mut self.earlier, verdict, text, briefly)
    }

    /// [`ChangeReader::read_briefly`] for a version whose stored text is at hand.
    pub fn read_from(&mut self, verdict: &Verdict<'_>, text: &str) -> Result<Change> {
        Self::join(self.history, &mut self.earlier, verdict, text, true)
    }

    fn join(
        history: &History,
        earlier: &mut RowReader<'_>,
        verdict: &Verdict<'_>,
        text: &str,
        briefly: bool,
    ) -> Result<Change> {
        let tracker = &history.tracker;
        let stored = Stored::read(text);
        let differing = ColumnSet::from_bytes(verdict.differing);
        let id = Uuid::try_parse(stored.id()).map_err(|_| SessionError::damaged("a row has no id"))?;
        let (after, last_known) = match stored {
            Stored::Row(row) => (Some(row.as_text().to_owned()), verdict.earlier_copy()),
            Stored::Deletion { last_known, .. } => (None, last_known),
        };
        let before = match last_known {
            Some(_) if briefly && after.is_some() && differing.is_empty() => None,
            Some(_) if briefly && let Some(earlier) = Stored::replaced_row(text, &differing) => Some(earlier),
            Some(version) => Some(earlier.row(version)?.as_text().to_owned()),
            None => None,
        };
        let fetch = history.fetch_of(verdict.version).ok_or_else(|| SessionError::damaged("a fetch is missing"))?;
        Ok(Change {
            version: verdict.version,
            fetch: fetch.number,
            id,
            kind: verdict.kind(&tracker.compared),
            detail: verdict.detail(&tracker.compared),
            before,
            before_fetch: last_known.and_then(|version| history.fetch_of(version)).map(|fetch| fetch.number),
            after,
            differing,
            repeats: verdict.repeats,
            missed: verdict.is_missed(fetch.kind),
            already_read: verdict.already_read,
            listed: verdict.listed,
        })
    }
}

impl Session {
    pub fn changes<'s>(&'s self, history: &'s History) -> Result<ChangeReader<'s>> {
        let tracker = history.tracker.id;
        Ok(ChangeReader { history, arrived: self.rows(tracker)?, earlier: self.rows(tracker)? })
    }

    /// Visits a fetch's `wanted` changes in order of arrival, in bounded memory and with no lock held during visits.
    /// They are read with [`ChangeReader::read_briefly`].
    pub fn for_each_change<E: From<SessionError>>(
        &self,
        history: &History,
        fetch: &Fetch,
        wanted: impl Fn(&Verdict<'_>) -> bool,
        mut visit: impl FnMut(Change) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut reader = self.changes(history)?;
        for page in self.verdict_pages(&history.tracker, &fetch.versions) {
            let page = page?;
            let mut verdicts = page.changes().filter(&wanted).peekable();
            while verdicts.peek().is_some() {
                let chunk = self.reading(|| {
                    let mut chunk = Vec::new();
                    let mut bytes = 0;
                    while bytes < CHUNK_BYTES
                        && let Some(verdict) = verdicts.next()
                    {
                        let change = reader.read_briefly(&verdict)?;
                        bytes += change.record().map_or(0, |row| row.as_text().len());
                        chunk.push(change);
                    }
                    Ok::<_, SessionError>(chunk)
                })?;
                chunk.into_iter().try_for_each(&mut visit)?;
            }
        }
        Ok(())
    }

    /// One version as a change, also where it is not listed as one.
    pub fn change(&self, history: &History, version: Version) -> Result<Change> {
        Ok(self.change_and_previous(history, version)?.0)
    }

    /// Every stored version of one row, newest first. It ends with the copy that first brought the row.
    pub fn row_history(&self, history: &History, key: RowKey) -> Result<Vec<Change>> {
        // The index may already hold a fetch that `history` does not.
        let current = self.reading(|| {
            let head = self.key_index(history.tracker.id)?.get(key)?;
            Ok::<_, SessionError>((head, self.history(history.tracker.clone())?))
        });
        let (head, history) = current?;
        let mut changes = Vec::new();
        let mut next = head.map(|head| head.version);
        while let Some(version) = next {
            let (change, previous) = self.change_and_previous(&history, version)?;
            changes.push(change);
            next = previous;
        }
        Ok(changes)
    }

    fn change_and_previous(&self, history: &History, version: Version) -> Result<(Change, Option<Version>)> {
        let page = self.verdict_page(&history.tracker, version)?;
        let verdict = page.get(version).ok_or_else(|| SessionError::damaged("a verdict is missing"))?;
        Ok((self.changes(history)?.read(&verdict)?, verdict.previous))
    }
}
