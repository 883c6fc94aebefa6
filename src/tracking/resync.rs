//! Reading the whole table again, to find what the feed missed or to replace a dead link.

use std::collections::HashSet;
use std::sync::Arc;

use super::job::cursor_after;
use super::read::{TrackerFetch, with_judge};
use super::{Phase, Result};
use crate::background::blocking;
use crate::dataverse::Query;
use crate::model::{Arrival, Cursor, Fetch, FetchKind, History, Mode, RowKey};

impl TrackerFetch {
    /// Adds each fetch to `recorded` as it is published.
    pub(super) async fn resync(&self, drop: &[String], recorded: &mut Vec<Fetch>) -> Result<()> {
        let (lease, tracker, drop) = (Arc::clone(&self.lease), self.tracker, drop.to_vec());
        blocking(move || lease.open_session()?.drop_columns(tracker, &drop)).await?;

        // What is merely pending goes first, as an ordinary fetch, so that it is not taken for a miss.
        let feed_works = match self.fetch(None).await {
            Ok(fetch) => {
                let is_enough = fetch.kind.reads_whole_table();
                recorded.push(fetch);
                if is_enough {
                    return Ok(());
                }
                true
            }
            Err(error) if error.invalidates_link() => false,
            Err(error) => return Err(error),
        };
        let history = self.history().await?;
        if history.fetches.is_empty() {
            return self.fetch(None).await.map(|baseline| recorded.push(baseline));
        }
        self.task_progress.enter(Phase::ReadingAll);
        let (reading, link) = self.whole_table(&history);
        let mut draft = self.read(FetchKind::Recovery, reading, &link).await.map_err(|error| error.explained(None))?;

        // The old link is kept while it works, so that whatever it would report still arrives as a fetch.
        self.task_progress.enter(Phase::Checking);
        let through_old = if feed_works { self.reported_since(&history, &history.cursor).await? } else { None };
        let (cursor, reported) = match through_old {
            Some(reported) => {
                if history.latest().is_some_and(|fetch| fetch.whole) {
                    draft.judge.kind = FetchKind::Resync;
                }
                (history.cursor.clone(), reported)
            }
            None => {
                let cursor = cursor_after(&draft, &history);
                let reported = self.reported_since(&history, &cursor).await?;
                (cursor, reported.unwrap_or_default())
            }
        };
        // Change tracking refuses a user who cannot read every row. A plain read just leaves those rows out.
        let gone = if history.tracker.mode == Mode::Tracking { Arrival::Deleted } else { Arrival::NotInRead };
        let stage_missing =
            move |judge: &mut super::judge::Judge| judge.stage_missing(gone, &reported).map(|()| reported);
        let reported;
        (draft.judge, reported) = with_judge(draft.judge, stage_missing).await?;
        recorded.push(self.publish(draft, cursor, None, reported).await?);
        Ok(())
    }

    /// The rows written since `cursor`, which during a resync are those written while it read. `None` if it is dead.
    pub(super) async fn reported_since(&self, history: &History, cursor: &Cursor) -> Result<Option<HashSet<RowKey>>> {
        if *cursor == Cursor::Start {
            return Ok(None);
        }
        let (reading, link) = self.changes_since(history, cursor);
        match self.keys_from(Query::new(&history.tracker, reading), &link).await {
            Err(error) if error.invalidates_link() => Ok(None),
            keys => keys.map(Some),
        }
    }
}
