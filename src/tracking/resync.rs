//! Reading the whole table again, to find what the feed missed or to replace a dead link.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::join_all;

use jiff::Timestamp;

use super::fetch::{Fetched, TrackerFetch};
use super::judge::Judge;
use super::read::with_judge;
use super::{Consent, FetchJob, Phase, Report, Result, TrackingError};
use crate::model::{Arrival, Cursor, FetchKind, Mode, RowKey, Tracker};

const AFTER_A_RESTORE: &str = "The environment may have been restored from a backup, so nothing is marked as missed.";

impl FetchJob {
    /// A tracker whose link works takes part in two fetches: first what is merely pending, so that it is not taken for
    /// a miss, and then the resync.
    pub(super) async fn resync_each(&self, reports: &mut [Report], drop: &[String]) -> Result<()> {
        let dropped = join_all(reports.iter_mut().map(|report| self.drop_lost_columns(report, drop))).await;
        reports.iter_mut().zip(dropped).for_each(|(report, outcome)| report.outcome = outcome);
        self.fetch_each(reports, &None).await?;
        let feed_works = |report: &Report| match &report.outcome {
            Ok(()) => report.fetches.last().filter(|fetch| !fetch.kind.reads_whole_table()).map(|_| true),
            Err(error) => gives_up_link(self.consent, error).then_some(false),
        };
        let due: HashMap<_, _> =
            reports.iter().filter_map(|report| Some((report.tracker.id, feed_works(report)?))).collect();
        let reports = reports.iter_mut().filter(|report| due.contains_key(&report.tracker.id)).collect();
        self.round(reports, |fetch| {
            let feed_works = due[&fetch.tracker().id];
            async move {
                let outcome = fetch.resync(feed_works).await;
                fetch.end(outcome).await
            }
        })
        .await
    }

    /// Many tables have a column of one name, and dropping cannot be undone. So each table is asked.
    async fn drop_lost_columns(&self, report: &mut Report, drop: &[String]) -> Result<()> {
        let layout = Arc::clone(&report.tracker.layout);
        let mut lost = Vec::new();
        for column in layout.columns.iter().filter(|column| !column.dropped && drop.contains(&column.property)) {
            let asking = self.client.lacks_property(&layout.table, &column.property);
            match self.cancel.run_until_cancelled(asking).await.ok_or(TrackingError::Cancelled)?? {
                true => lost.push(column.property.clone()),
                false => report
                    .warn(format!("{} still has {}, so it is kept there.", report.tracker.name, column.logical_name)),
            }
        }
        if lost.is_empty() {
            return Ok(());
        }
        let id = report.tracker.id;
        let mark = move |tracker: &mut Tracker| {
            for column in &mut Arc::make_mut(&mut tracker.layout).columns {
                column.dropped |= lost.contains(&column.property);
            }
        };
        report.tracker = self.with_session(move |session, lease| session.amend_tracker(lease, id, mark)).await?;
        Ok(())
    }
}

fn gives_up_link(consent: Consent, error: &TrackingError) -> bool {
    error.invalidates_link() || (consent.replace_link && error.is_unexplained())
}

impl TrackerFetch {
    pub(super) fn gives_up_link(&self, error: &TrackingError) -> bool {
        gives_up_link(self.job.consent, error)
    }

    async fn resync(&self, feed_works: bool) -> Result<Fetched> {
        let history = &self.history;
        if history.fetches.is_empty() {
            return self.try_fetch(None).await;
        }
        self.wait_for_reader().await?;
        self.task_progress.enter(Phase::ReadingAll);
        let mut draft =
            self.read(FetchKind::Recovery, self.whole_table()).await.map_err(|error| error.explained(None))?;
        let restored = history.maybe_restored || self.versions_went_back(&draft);

        // The old link is kept while it works, so that whatever it would report still arrives as a fetch.
        self.task_progress.enter(Phase::Checking);
        let through_old = match feed_works && !restored {
            true => self
                .reported_since(&history.cursor)
                .await
                .map_err(|error| error.explained(history.link_age(Timestamp::now())))?,
            false => None,
        };
        let (cursor, reported) = match through_old {
            Some(reported) => {
                if history.latest().is_some_and(|fetch| fetch.whole) {
                    draft.judge.kind = FetchKind::Resync;
                }
                (history.cursor.clone(), reported)
            }
            None => {
                if self.tracker().mode == Mode::Tracking && !restored {
                    self.warn(format!(
                        "{} has a new delta link. What the old one missed cannot be told from what was pending.",
                        self.tracker().name
                    ));
                }
                let cursor = self.cursor_after(&draft);
                let reported = self.reported_since(&cursor).await?;
                (cursor, reported.unwrap_or_default())
            }
        };

        // Change tracking refuses a user who cannot read every row. A plain read just leaves those rows out.
        let gone = if self.tracker().mode == Mode::Tracking { Arrival::Deleted } else { Arrival::NotInRead };
        let cut_short = draft.cut_short;
        let stage_missing = move |judge: &mut Judge| {
            if !cut_short {
                judge.stage_missing(gone, &reported)?;
            }
            Ok(reported)
        };
        let reported;
        (draft.judge, reported) = with_judge(draft.judge, stage_missing).await?;
        self.publish(draft, cursor, restored.then(|| AFTER_A_RESTORE.to_owned()), reported).await
    }

    /// The rows written since `cursor`, which during a resync are those written while it read. `None` if it is dead.
    pub(super) async fn reported_since(&self, cursor: &Cursor) -> Result<Option<HashSet<RowKey>>> {
        if *cursor == Cursor::Start {
            return Ok(None);
        }
        match self.keys_from(self.changes_since(cursor)).await {
            Err(error) if self.gives_up_link(&error) => Ok(None),
            keys => keys.map(Some),
        }
    }
}
