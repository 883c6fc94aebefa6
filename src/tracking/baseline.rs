//! Starting a tracker: from a read of every row, or from someone else's token.

use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;
use jiff::Timestamp;

use super::fetch::{Fetched, TrackerFetch};
use super::{FetchJob, Report, Result, TrackingError};
use crate::dataverse::{DataverseError, PastedLink, PastedToken, Retention, default_page_size};
use crate::model::{Column, ColumnSet, Cursor, FetchKind, Layout, Mode, Selection, Table, Tracker, User, names};
use crate::problem::{Hinted, Problem, Remedy};
use crate::session::{self, Lease, NewTracker, Session};

/// A tracker to be.
#[derive(Clone, Debug)]
pub struct Plan {
    layout: Layout,
    compared: ColumnSet,
    mode: Mode,
    pub page_size: Option<u32>,
    token: Option<PastedToken>,
    every_column: bool,
}

impl Plan {
    pub fn new(selection: &Selection, mode: Mode, token: Option<PastedToken>) -> Result<Self> {
        let (layout, compared) = selection.finish();
        let table = layout.table.logical_name.clone();
        let has_modifiedon = layout.position("modifiedon").is_some();
        let every_column = selection.has_every_column();
        // Only a recording knows a version to poll from, so a baseline that is modelled on one does without.
        let mode = match mode {
            Mode::Versions if layout.table.tracking_advice().is_none() => Mode::Tracking,
            Mode::Versions => Mode::Compare,
            other => other,
        };
        match (mode, layout.table.tracking_advice()) {
            (Mode::Tracking, Some(advice)) => Err(TrackingError::TrackingOff { table, advice, has_modifiedon }),
            (Mode::Modifiedon, _) if !has_modifiedon => Err(TrackingError::NoModifiedOn(table)),
            _ => Ok(Self { layout, compared, mode, page_size: None, token, every_column }),
        }
    }

    /// Exactly the columns that a delta link returns.
    pub fn columns_of_link(link: &PastedLink, table: Table, columns: Vec<Column>) -> Result<Selection, Problem> {
        if !link.entity_set.eq_ignore_ascii_case(&table.entity_set) {
            let cause = format!("The link is for {}, not for {}.", link.entity_set, table.entity_set);
            return Err(Problem::usage(cause, "Leave the table out: a link names its own."));
        }
        let mut selection = Selection::bare(table, columns.clone());
        match &link.select {
            Some(list) => selection.choose_listed(&names::find_columns(&columns, list)?),
            None => selection.choose_all(),
        }
        Ok(selection)
    }

    pub fn table(&self) -> &Table {
        &self.layout.table
    }

    fn new_tracker(&self, taken_by: &User, retention: Retention) -> NewTracker {
        NewTracker {
            layout: self.layout.clone(),
            compared: self.compared.clone(),
            mode: self.mode,
            taken_by: taken_by.clone(),
            retention_days: retention.days_for(self.table()),
            page_size: self.page_size.unwrap_or_else(|| default_page_size(&self.layout)),
            every_column: self.every_column,
        }
    }
}

impl FetchJob {
    /// Adds the trackers and takes their baselines side by side. An interrupted baseline of the same plan goes on
    /// from its last page. Follow it with [`FetchJob::finish`].
    pub async fn start_all(&self, plans: Vec<Plan>) -> Result<Vec<Report>> {
        self.check_organization().await?;
        let cursors: Vec<Option<Cursor>> = plans.iter().map(|plan| self.borrowed_cursor(plan)).try_collect()?;
        let retention =
            self.cancel.run_until_cancelled(self.client.retention()).await.ok_or(TrackingError::Cancelled)?;
        let wanted = plans.iter().map(|plan| (plan.new_tracker(&self.user, retention), plan.token.is_none())).collect();
        let trackers = self.with_session(move |session, lease| add_or_take_over(session, lease, wanted)).await?;

        let cursor_of = |tracker: &Tracker| cursors[trackers.iter().position(|it| it.id == tracker.id)?].clone();
        let start = |fetch: TrackerFetch| async {
            match cursor_of(fetch.tracker()) {
                Some(cursor) => {
                    let publication = fetch.publication(FetchKind::Token, Timestamp::now(), cursor);
                    (Ok(Fetched::Empty(Box::new((fetch.history, publication)))), Vec::new())
                }
                None => fetch.fetch(None).await,
            }
        };
        let mut reports = trackers.iter().cloned().map(Report::new).collect_vec();
        let choices = join_all(trackers.iter().map(|tracker| self.save_choices(tracker)));
        let tables = plans.iter().map(|plan| plan.table().clone()).collect_vec();
        let reading =
            self.progress_set.with_sizes(&self.client, &tables, self.round(reports.iter_mut().collect(), start));
        let (read, with_choices) = tokio::join!(reading, choices);
        read?;
        for (report, tracker) in reports.iter_mut().zip(with_choices) {
            report.tracker = tracker?;
            if let Err(error) = &report.outcome {
                self.drop_unless_resumable(&report.tracker, error).await?;
            }
        }
        Ok(reports)
    }

    /// Where a tracker that starts from someone's token or link goes on.
    fn borrowed_cursor(&self, plan: &Plan) -> Result<Option<Cursor>> {
        let Some(PastedToken { token, link }) = &plan.token else { return Ok(None) };
        let link = match link {
            Some(link) => self.client.environment().admit_pasted(&link.url).map_err(DataverseError::from)?,
            None => self.client.token_link(&plan.layout, token),
        };
        Ok(Some(Cursor::DeltaLink { link, issued: token.issued_by(Timestamp::now()) }))
    }

    /// Choice labels only help reading, so the rows do not wait for them.
    async fn save_choices(&self, tracker: &Tracker) -> Result<Tracker> {
        let mut layout = Layout::clone(&tracker.layout);
        self.cancel.run_until_cancelled(self.client.add_choices(&mut layout)).await;
        if layout == *tracker.layout {
            return Ok(tracker.clone());
        }
        let id = tracker.id;
        self.with_session(move |session, lease| session.amend_tracker(lease, id, |it| it.layout = Arc::new(layout)))
            .await
    }

    /// A refusal of the first page leaves no tracker behind. No error costs the pages that were read.
    async fn drop_unless_resumable(&self, tracker: &Tracker, error: &TrackingError) -> Result<()> {
        let may_pass = error.is_transient()
            || error.remedy() == Some(Remedy::SignIn)
            || matches!(error, TrackingError::Cancelled | TrackingError::Session(_))
            || matches!(error, TrackingError::Dataverse(DataverseError::SignIn(_)));
        let id = tracker.id;
        self.with_session(move |session, lease| match may_pass || session.has_partial_baseline(id)? {
            true => Ok(()),
            false => session.drop_unfinished(lease, id),
        })
        .await
    }
}

/// A tracker for each that is wanted: the table's unfinished one where that fits and may be resumed, else a new one.
/// An unfinished one that does not fit has been given up, and is dropped.
fn add_or_take_over(
    session: &Session,
    lease: &Lease,
    wanted: Vec<(NewTracker, bool)>,
) -> session::Result<Vec<Tracker>> {
    let histories: Vec<_> = session.trackers()?.into_iter().map(|it| session.latest_history(it)).try_collect()?;
    let mut unfinished = histories.into_iter().filter(|it| it.fetches.is_empty()).map(|it| it.tracker).collect_vec();
    let mut taken_over = Vec::new();
    let mut fresh = Vec::new();
    for (new, may_resume) in wanted {
        let mut found = None;
        for old in unfinished.extract_if(.., |old| old.layout.table.logical_name == new.layout.table.logical_name) {
            let is_same_read =
                old.layout.select() == new.layout.select() && old.mode == new.mode && old.page_size <= new.page_size;
            let can_resume = may_resume && is_same_read && old.taken_by.id == new.taken_by.id;
            if found.is_none() && can_resume && session.has_partial_baseline(old.id)? {
                found = Some(session.amend_tracker(lease, old.id, |it| it.compared = new.compared.clone())?);
            } else {
                session.drop_unfinished(lease, old.id)?;
            }
        }
        fresh.extend(found.is_none().then_some(new));
        taken_over.push(found);
    }
    let mut added = session.add_trackers(lease, fresh)?.into_iter();
    Ok(taken_over.into_iter().filter_map(|found| found.or_else(|| added.next())).collect())
}
