//! Asking the service what lies behind a session's changes, and saving its answers for everyone who opens the file.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::tz::TimeZone;
use tokio_util::sync::CancellationToken;

use crate::background::blocking;
use crate::dataverse::Client;
use crate::insight::{Extent, Insights, Mask};
use crate::model::History;
use crate::model::causes::Causes;
use crate::problem::Problem;
use crate::session::{Session, SessionError};

/// How many parts of the question are answered.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicUsize,
    total: AtomicUsize,
}

impl Progress {
    fn set(&self, done: usize, total: usize) {
        self.done.store(done, Ordering::Relaxed);
        self.total.store(total, Ordering::Relaxed);
    }

    pub fn in_words(&self) -> String {
        match self.total.load(Ordering::Relaxed) {
            0 => "finding what to ask".to_owned(),
            total => format!("asking for causes, {} of {total} answered", self.done.load(Ordering::Relaxed)),
        }
    }
}

/// Nothing is saved before the last answer.
pub async fn ask(
    client: &Client,
    path: &Path,
    histories: Vec<History>,
    cancel: &CancellationToken,
    progress: &Progress,
) -> Result<(), Problem> {
    let preparing = blocking({
        let path = path.to_owned();
        let cancel = cancel.clone();
        move || {
            let session = Session::open(&path)?;
            if session.is_read_only() {
                return Err(SessionError::ReadOnly);
            }
            let insights = Insights::gather(&session, &histories, Extent::default(), &cancel)?;
            let findings = insights.summary(&Mask::off(), &TimeZone::UTC).findings;
            let question =
                insights.question(&session, findings.iter().filter_map(|finding| finding.burst).collect())?;
            Ok::<_, SessionError>((session, question))
        }
    });
    let (session, question) = preparing.await?;
    if !session.environment().same_as(client.environment()) {
        let cause = format!("This session belongs to {}.", session.environment());
        return Err(Problem::new(cause, "Sign in to that environment.").needing_sign_in());
    }
    let mut causes = cancel
        .run_until_cancelled(client.causes(&question, |done, total| progress.set(done, total)))
        .await
        .ok_or(SessionError::Cancelled)??;
    let saving = blocking(move || {
        causes.keep_earlier(session.document(Causes::DOCUMENT)?.unwrap_or_default());
        session.save_document(Causes::DOCUMENT, &causes)
    });
    Ok(saving.await?)
}
