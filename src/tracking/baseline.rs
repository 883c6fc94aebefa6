//! Starting a tracker: from a read of every row, or from someone else's token.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::{FetchJob, Operation, Report, Result, TrackingError};
use crate::background::blocking;
use crate::dataverse::{DataverseError, PastedLink, PastedToken, default_page_size};
use crate::model::names;
use crate::model::{Column, ColumnSet, Cursor, FetchKind, Layout, Mode, Selection, Table, Tracker};
use crate::problem::{Hinted, Problem, Remedy};
use crate::session::{NewTracker, Session, SessionError};

/// A tracker to be.
#[derive(Clone, Debug)]
pub struct Plan {
    layout: Layout,
    compared: ColumnSet,
    mode: Mode,
    pub page_size: Option<u32>,
    token: Option<PastedToken>,
}

impl Plan {
    pub fn new(selection: &Selection, mode: Mode, token: Option<PastedToken>) -> Result<Self> {
        let (layout, compared) = selection.finish();
        let (table, has_modifiedon) = (layout.table.logical_name.clone(), layout.position("modifiedon").is_some());
        match (mode, layout.table.tracking_advice()) {
            (Mode::Tracking, Some(advice)) => Err(TrackingError::TrackingOff { table, advice, has_modifiedon }),
            (Mode::Modifiedon, _) if !has_modifiedon => Err(TrackingError::NoModifiedOn(table)),
            _ => Ok(Self { layout, compared, mode, page_size: None, token }),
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
}

impl FetchJob {
    /// Adds the tracker and takes its baseline. An interrupted baseline of the same plan goes on from its last page.
    pub async fn start(&self, mut plan: Plan) -> Result<Report> {
        let table = plan.layout.table.clone();
        let asking =
            async { tokio::join!(self.client.retention_days(&table), self.client.add_choices(&mut plan.layout)) };
        let (retention_days, ()) = self.cancel.run_until_cancelled(asking).await.ok_or(TrackingError::Cancelled)?;
        let link = match &plan.token {
            Some(PastedToken { link: Some(link), .. }) => {
                Some(self.client.environment().admit_pasted(&link.url).map_err(DataverseError::from)?)
            }
            Some(PastedToken { token, .. }) => Some(self.client.token_link(&plan.layout, token)),
            None => None,
        };
        let new = NewTracker {
            page_size: plan.page_size.unwrap_or_else(|| default_page_size(&plan.layout)),
            layout: plan.layout,
            compared: plan.compared,
            mode: plan.mode,
            taken_by: self.user.clone(),
            retention_days,
        };
        let (lease, resumable) = (Arc::clone(&self.lease), link.is_none());
        let tracker = blocking(move || {
            let session = lease.open_session()?;
            match take_over_unfinished(&session, &lease, &new, resumable)? {
                Some(tracker) => Ok(tracker),
                None => session.add_tracker(&lease, &new),
            }
        })
        .await?;

        let report = match link.zip(plan.token) {
            None => self.perform_one(&Operation::Fetch { note: None }, tracker).await,
            Some((link, pasted)) => {
                let (run, now) = (self.run(&tracker), Timestamp::now());
                let cursor =
                    Cursor::DeltaLink { link, issued: pasted.token.issued().map_or(now, |time| time.min(now)) };
                let start = run.publish(run.draft(FetchKind::Token).await?, cursor, None, HashSet::new()).await?;
                Report { tracker, fetches: vec![start], warning: None, outcome: Ok(()) }
            }
        };
        if report.outcome.as_ref().is_err_and(|error| !can_go_on_after(error)) {
            let (lease, tracker) = (Arc::clone(&self.lease), report.tracker.id);
            blocking(move || lease.open_session()?.drop_unfinished(&lease, tracker)).await?;
        }
        Ok(report)
    }
}

fn can_go_on_after(error: &TrackingError) -> bool {
    error.is_transient()
        || error.remedy() == Some(Remedy::SignIn)
        || matches!(error, TrackingError::Cancelled | TrackingError::Session(_))
        || matches!(error, TrackingError::Dataverse(DataverseError::SignIn(_)))
}

/// The table's unfinished tracker if it fits `new`. One that does not has been given up, and is dropped.
fn take_over_unfinished(
    session: &Session,
    lease: &crate::session::Lease,
    new: &NewTracker,
    resumable: bool,
) -> Result<Option<Tracker>, SessionError> {
    for history in session.histories()? {
        let tracker = history.tracker;
        if !history.fetches.is_empty() || tracker.layout.table.logical_name != new.layout.table.logical_name {
            continue;
        }
        let same_read = tracker.layout.select() == new.layout.select() && tracker.mode == new.mode;
        if resumable && same_read && tracker.taken_by.id == new.taken_by.id && tracker.page_size <= new.page_size {
            session.set_compared(tracker.id, &new.compared)?;
            return session.tracker(tracker.id).map(Some);
        }
        session.drop_unfinished(lease, tracker.id)?;
    }
    Ok(None)
}
