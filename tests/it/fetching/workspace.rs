//! The order of commands, sign-ins on the way, and other processes.

use dvdelta::demo::{Experiment, Fault, FaultKind, Gate};
use dvdelta::session::Session;
use dvdelta::workspace::{Command, Edit, Event, Workspace};
use tokio_util::sync::CancellationToken;

use super::{FETCH, connected_workspace, connection, next, next_reports};
use crate::support::{Rig, Start};

#[tokio::test]
async fn a_connection_to_another_environment_is_refused() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    let (workspace, _events) = Workspace::open(rig.path.clone()).await.unwrap();
    assert!(workspace.connect(connection(&Rig::new()).await).unwrap_err().cause.contains("belongs to"));
    assert!(workspace.connection().is_none());
}

#[tokio::test]
async fn edits_land_in_order_beside_a_held_fetch_and_commands_wait_for_it_in_order() {
    let rig = Rig::new();
    let account = rig.baseline("account", &["fax"]).await.tracker.id;
    let (workspace, mut events) = connected_workspace(&rig).await;
    let plan = rig.plan(Start::new("contact", &["fax"])).await.unwrap();
    let gate = Gate::new();
    rig.service.add_rows("account", 1);
    rig.service.inject(Fault::new(FaultKind::Stall(gate.clone())));
    workspace.send(FETCH);
    gate.reached().await;

    workspace.send(Command::AddTrackers { plans: vec![plan], replaces: None });
    workspace.send(FETCH);
    let pause = |paused| Command::Edit(Edit::Pause { trackers: vec![account], paused });
    (0..20).for_each(|press| workspace.send(pause(press % 2 == 0)));
    assert!(matches!(workspace.perform(pause(true), &CancellationToken::new()).await, Event::Changed));
    gate.release();

    let contacts = format!("{} rows", rig.service.ids("contact").len());
    for (name, outcome) in [("account", "1 created"), ("contact", &contacts), ("contact", "no changes")] {
        let reports = next_reports(&mut events).await;
        assert_eq!(
            (reports.len(), reports[0].tracker.name.as_str(), reports[0].fetches[0].outcome()),
            (1, name, outcome.to_owned())
        );
    }
    assert!(rig.history("account").tracker.paused);
}

#[tokio::test]
async fn a_command_that_needs_a_sign_in_is_the_one_that_goes_on_after_it() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    let (workspace, mut events) = connected_workspace(&rig).await;
    workspace.disconnect();
    workspace.send(Command::Fetch { note: Some("first".into()), only: None });
    next(&mut events, |event| matches!(event, Event::NeedsSignIn(_)).then_some(())).await;
    workspace.send(Command::Fetch { note: Some("second".into()), only: None });
    assert!(workspace.is_idle() && workspace.status().queued == 2);

    workspace.connect(connection(&rig).await).unwrap();
    for note in ["first", "second"] {
        assert_eq!(next_reports(&mut events).await[0].fetches[0].note.as_deref(), Some(note));
    }
}

#[tokio::test]
async fn a_waiting_command_is_cancelled_by_itself_and_a_cancelled_import_keeps_nothing() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    rig.service.run(Experiment::Edit, Some("account"));
    let messages = rig.folder.path().join("messages.jsonl");
    std::fs::write(&messages, rig.service.messages()).unwrap();
    let (workspace, mut events) = connected_workspace(&rig).await;
    let gate = Gate::new();
    rig.service.inject(Fault::new(FaultKind::Stall(gate.clone())));
    workspace.send(FETCH);
    gate.reached().await;

    let cancelled = CancellationToken::new();
    cancelled.cancel();
    assert!(matches!(workspace.perform(Command::Import(vec![messages.clone()]), &cancelled).await, Event::Failed(_)));
    gate.release();
    assert!(next_reports(&mut events).await[0].has_changes());
    dvdelta::insight::import_events(&rig.session(), &[messages], &cancelled).unwrap_err();
    assert!(!rig.session().has_events("account").unwrap());
}

#[tokio::test]
async fn a_table_that_is_done_is_announced_while_another_is_still_being_fetched() {
    let rig = Rig::new();
    rig.succeeds("baseline account contact --env ENV");
    let (workspace, mut events) = connected_workspace(&rig).await;
    rig.service.add_rows("account", 1);
    rig.service.inject(Fault::new(FaultKind::Stall(Gate::new())).matching("/contacts?"));
    workspace.send(FETCH);
    next(&mut events, |event| matches!(event, Event::Changed).then_some(())).await;
    assert_eq!(rig.history("account").fetches[1].counts.created, 1);
}

#[tokio::test]
async fn another_processs_fetch_is_announced() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    let (_workspace, mut events) = Workspace::open(rig.path.clone()).await.unwrap();
    rig.succeeds("fetch");
    next(&mut events, |event| matches!(event, Event::Changed).then_some(())).await;
}

#[tokio::test]
async fn a_new_session_that_stays_blank_is_removed() {
    let rig = Rig::new();
    let (workspace, _events) = Workspace::create(rig.path.clone(), &rig.environment(), false).await.unwrap();
    assert!(!Session::is_vacant(&rig.path));
    workspace.close().await;
    assert_eq!(std::fs::read_dir(&rig.folder).unwrap().count(), 0);
}
