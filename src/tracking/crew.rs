//! A signed-in user's way into a session file: taking its lease, and creating it for a first baseline.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{FetchJob, Plan, ProgressSet, Report, Result};
use crate::background::blocking;
use crate::dataverse::Connection;
use crate::session::{self, Lease, Session, library};

/// A [`FetchJob`] that lacks only its session.
#[derive(Clone, Debug)]
pub struct Crew {
    pub connection: Connection,
    pub progress_set: ProgressSet,
    pub cancel: CancellationToken,
}

impl Crew {
    fn fetch_job(&self, lease: Lease) -> FetchJob {
        let Self { connection, progress_set, cancel } = self.clone();
        FetchJob { progress_set, cancel, ..FetchJob::new(connection.client, connection.user, Arc::new(lease)) }
    }

    pub async fn perform(
        &self,
        lease: Lease,
        operation: &super::Operation,
        trackers: Vec<crate::model::Tracker>,
    ) -> Result<Vec<Report>> {
        let job = self.fetch_job(lease);
        let reports = job.perform(operation, trackers).await?;
        job.finish().await.map(|()| reports)
    }

    /// Starts the trackers in order, in the session at `path` or in a new one there. A session that this leaves
    /// with no tracker is removed again, and is then `None`.
    pub async fn start(
        &self,
        path: PathBuf,
        demo: bool,
        plans: Vec<Plan>,
    ) -> session::Result<(Option<Session>, Vec<Result<Report>>)> {
        let environment = self.connection.client.environment().clone();
        let open = move || {
            let is_new = Session::is_vacant(&path);
            let session = if is_new { Session::create(&path, &environment, demo) } else { Session::open(&path) }?;
            Lease::take(&session).map(|lease| (session, lease, is_new))
        };
        let (session, lease, is_new) = blocking(open).await?;
        let job = self.fetch_job(lease);
        let started = job.start_all(plans).await;
        let reports = job
            .finish()
            .await
            .and(started)
            .map_or_else(|error| vec![Err(error)], |all| all.into_iter().map(Ok).collect());
        drop(job);
        let keep = move || {
            if !(is_new && session.trackers()?.is_empty()) {
                return Ok(Some(session));
            }
            let path = session.path().to_owned();
            drop(session);
            library::delete(&path).map(|()| None)
        };
        Ok((blocking(keep).await?, reports))
    }
}
