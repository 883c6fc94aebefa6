//! A signed-in user's way into a session file: taking its lease, and creating it for a first baseline.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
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
    pub fn job(&self, lease: Lease) -> FetchJob {
        let Self { connection, progress_set, cancel } = self.clone();
        FetchJob { client: connection.client, user: connection.user, lease: Arc::new(lease), progress_set, cancel }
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
        let job = self.job(lease);
        let reports = stream::iter(plans).then(|plan| job.start(plan)).collect().await;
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
