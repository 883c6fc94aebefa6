//! Running a fill beside the fetch queue.

use std::sync::Arc;

use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::Event;
use super::queue::not_signed_in;
use super::state::{PendingCommand, Shared};
use crate::background::blocking;
use crate::model::{History, TrackerId, text};
use crate::problem::Problem;
use crate::recording::Fill;
use crate::session::Session;
use crate::tracking::{self, TrackingError};

pub async fn run(shared: Arc<Shared>, only: Option<Vec<TrackerId>>, pending: PendingCommand) {
    let event = match fill(&shared, only, &pending.cancel).await {
        Ok(sentences) => Event::Notice(sentences),
        Err(_) if pending.cancel.is_cancelled() => {
            let hint = "What it had read is kept, and it goes on from there when you start it again.";
            let stopped = Problem::new("The fill was stopped.", hint);
            // Whoever waits for the fill did not get it. For anyone else this is only what was asked.
            if pending.reply.is_some() { Event::Failed(stopped) } else { Event::Notice(stopped.to_string()) }
        }
        Err(problem) => Event::Failed(problem),
    };
    pending.cancel.cancel();
    shared.tell(Event::Changed);
    shared.answer(pending.reply, event);
}

async fn fill(shared: &Shared, only: Option<Vec<TrackerId>>, cancel: &CancellationToken) -> Result<String, Problem> {
    // One after another, so that two never read the same table.
    let _alone = cancel.run_until_cancelled(shared.filling.lock()).await.ok_or_else(Problem::cancelled)?;
    let connection = shared.state().connection.clone().ok_or_else(not_signed_in)?;
    let path = shared.file.path.clone();
    let organization = connection.client.organization();
    let mut histories = blocking(move || {
        let session = Session::open(&path)?;
        organization.map(|organization| session.check_organization(organization)).transpose()?;
        session.recorded_histories()
    })
    .await?;
    histories.retain(|it| {
        it.can_be_filled() && only.as_ref().map_or(!it.tracker.paused, |only| only.contains(&it.tracker.id))
    });
    let is_accepted = shared.state().accepted_user == Some(connection.user.id);
    if let Some(error) =
        histories.iter().find_map(|it| TrackingError::for_other_user(it, &connection.user)).filter(|_| !is_accepted)
    {
        return Err(error.into());
    }
    let sentences = describe(&histories);
    let fill = Fill {
        client: connection.client,
        session: shared.file.path.clone(),
        writer: Arc::clone(&shared.writer),
        progress_set: shared.fill_progress.clone(),
        cancel: cancel.clone(),
    };
    let outcome: tracking::Result<()> = fill.run(histories).await;
    Ok(outcome.map(|()| sentences)?)
}

fn describe(histories: &[History]) -> String {
    let tables = match histories.iter().exactly_one() {
        Ok(history) => history.tracker.label(),
        Err(_) if histories.is_empty() => return "No tracker has earlier rows left to fill in.".to_owned(),
        Err(_) => text::count(histories.len() as u64, "table"),
    };
    format!("The earlier rows of {tables} are filled in. The next fetch makes the snapshot whole.")
}
