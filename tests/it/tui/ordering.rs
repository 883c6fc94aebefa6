//! Work that overlaps. Requests and writes are held at a gate, so that the order does not depend on timing.

use dvdelta::demo::{Experiment, Fault, FaultKind, Gate};

use super::driver::Driver;
use crate::support::Rig;

/// Nothing can be written to the session while this is held.
fn hold_writes(rig: &Rig) -> rusqlite::Connection {
    let connection = rusqlite::Connection::open(&rig.path).unwrap();
    connection.execute_batch("BEGIN IMMEDIATE").unwrap();
    connection
}

#[tokio::test]
async fn edits_show_at_once_and_are_saved_in_their_order_also_after_quitting() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    rig.service.run(Experiment::Edit, Some("account"));
    rig.fetch("account").await;
    let mut ui = Driver::on(&rig).await;
    let gate = hold_writes(&rig);
    ui.hit("P P P n a Enter n ^u b Enter c").wait_for("= unchanged").await;
    ui.hit("q").wait_for("Finishing what is being saved").await;
    assert!(!rig.history("account").tracker.paused);
    drop(gate);
    ui.settle().await;
    let history = rig.history("account");
    assert!(!ui.running && history.tracker.paused);
    assert_eq!((history.fetches[1].note.as_deref(), history.fetches[1].counts.unchanged), (Some("b"), 1));
}

async fn in_mid_fetch(rig: &Rig) -> (Driver, Gate) {
    let gate = Gate::new();
    rig.baseline("account", &["fax"]).await;
    rig.baseline("contact", &["fax"]).await;
    rig.service.inject(Fault::new(FaultKind::Stall(gate.clone())).matching("deltatoken"));
    let mut ui = Driver::on(rig).await;
    ui.hit("F5").wait_for("(Esc cancels)").await;
    gate.reached().await;
    (ui, gate)
}

#[tokio::test]
async fn a_pause_outlasts_the_fetch_that_was_running() {
    let rig = Rig::new();
    let (mut ui, gate) = in_mid_fetch(&rig).await;
    ui.hit("P").wait_for("Account is paused").await;
    gate.release();
    ui.settle().await.sees("Account paused");
    assert!(rig.history("account").tracker.paused);
}

#[tokio::test]
async fn a_baseline_waits_for_the_running_fetch_and_then_takes_place() {
    let rig = Rig::new();
    let (mut ui, gate) = in_mid_fetch(&rig).await;
    ui.hit("a").wait_for("Pick a table").await.hit("t e a m Enter").wait_for("Pick the columns").await;
    ui.hit("Enter").wait_for("Taking the baseline").await;
    gate.release();
    ui.settle().await.sees("Team · Baseline");
    assert_eq!(rig.history("account").fetches.len(), 2);
}

#[tokio::test]
async fn an_import_that_is_cancelled_leaves_nothing() {
    let rig = Rig::new();
    let (mut ui, gate) = in_mid_fetch(&rig).await;
    rig.service.run(Experiment::Edit, Some("account"));
    let messages = rig.folder.path().join("messages.json");
    std::fs::write(&messages, rig.service.messages()).unwrap();
    ui.hit("m").send(crossterm::event::Event::Paste(messages.display().to_string()));
    ui.hit("Enter").wait_for("Importing the messages").await.hit("Esc").wait_for("Cancelled").await;
    gate.release();
    ui.settle().await;
    assert!(!rig.session().has_events("account").unwrap());
}

#[tokio::test]
async fn a_demo_that_was_left_lends_its_connection_to_no_other_session() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    let mut ui = Driver::on(&rig).await;
    ui.press("H d").await.sees("demo environment").press("Esc").await.sees_no("demo environment");
    rig.service.create("account", &[("name", "\"Only here\"")]);
    ui.press("End Enter F5").await.sees("+ created Only here");
}
