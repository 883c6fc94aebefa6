//! The explorer's way into reconciling.

use std::path::PathBuf;

use super::current::{Current, Reply};
use crate::model::{Mode, Tracker, TrackerId};
use crate::tui::kit::{Context, Outcome, Ui};
use crate::tui::screens::reconcile::{self, Subject};
use crate::workspace::{Command, Event, ResyncOptions};

pub fn start(tracker: TrackerId, current: Current<'_>, cx: &Context<Reply>) {
    let session = current.session;
    let subject = Subject {
        access: session.access.clone(),
        workspace: session.workspace.clone(),
        tracker,
        cannot_fetch: session.cannot_fetch(),
    };
    cx.spawn(async move |ui| ended(ui, reconcile::run(ui, &subject, None).await));
}

/// Whether this tracker would see all that happens after the demo's staging export.
pub fn suits_staging(tracker: &Tracker) -> bool {
    let layout = &tracker.layout;
    let has_columns = ["creditlimit", "address1_city"].iter().all(|column| layout.position(column).is_some());
    layout.table.logical_name == "account" && tracker.mode == Mode::Tracking && has_columns
}

pub async fn after_resync(ui: &Ui, subject: Subject, target: PathBuf) -> Outcome<Reply> {
    let resync = Command::Resync { only: Some(vec![subject.tracker]), options: ResyncOptions::default() };
    let both = async {
        subject.perform(ui, "Resyncing", resync).await?;
        reconcile::run(ui, &subject, Some(target)).await
    };
    ended(ui, both.await)
}

/// However it ended, there may have been a fetch.
fn ended(ui: &Ui, outcome: Outcome) -> Outcome<Reply> {
    ui.ok_or_show(outcome);
    Ok(Reply::Workspace(Event::Changed))
}
