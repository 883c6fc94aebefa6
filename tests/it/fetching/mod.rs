//! Fetching in a world that refuses, changes and is shared: the workspace, its watch and its scheduler.

mod identity;
mod many_tables;
mod refusals;
mod restores;
mod scheduler;
mod table_changes;
mod watch;
mod workspace;

use std::sync::Arc;

use dvdelta::auth::Profile;
use dvdelta::dataverse::Connection;
use dvdelta::tracking::Report;
use dvdelta::workspace::{Command, Event, Events, Workspace};

use crate::support::Rig;

const FETCH: Command = Command::Fetch { note: None, only: None };

async fn connection(rig: &Rig) -> Connection {
    let client = rig.client().logging_to(Arc::default());
    let user = client.who_am_i().await.unwrap();
    Connection { client, user, profile: Profile::new(rig.environment()), notices: Vec::new() }
}

async fn connected_workspace(rig: &Rig) -> (Workspace, Events) {
    let (workspace, events) = Workspace::open(rig.path.clone()).await.unwrap();
    workspace.connect(connection(rig).await).unwrap();
    (workspace, events)
}

/// The next event that `pick` takes.
async fn next<T>(events: &mut Events, mut pick: impl FnMut(Event) -> Option<T>) -> T {
    let picking = async {
        loop {
            if let Some(picked) = pick(events.recv().await.unwrap()) {
                return picked;
            }
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(45), picking).await.expect("the event never came")
}

async fn next_reports(events: &mut Events) -> Vec<Report> {
    next(events, |event| match event {
        Event::Finished { reports, .. } if !reports.is_empty() => Some(reports),
        Event::Failed(problem) => panic!("{problem}"),
        _ => None,
    })
    .await
}

fn error_body(code: &str, message: &str) -> String {
    serde_json::json!({"error": {"code": code, "message": message}}).to_string()
}
