//! History, watching, resyncing, and the other ways to see change.

use dvdelta::demo::{CUSTOMERS, Experiment, Fault};
use dvdelta::model::Mode;

use super::driver::Driver;
use crate::support::{Rig, Start};

#[tokio::test]
async fn one_action_across_three_tables_has_one_answer() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.press("Enter Enter").await.choose("e", "three tables").await.press("F5").await;
    ui.sees("Customers (mserp): 1 updated").sees("Account: 1 updated").sees("Contact: 1 updated");
}

#[tokio::test]
async fn history_net_difference_notes_audit_and_messages() {
    let rig = Rig::new();
    rig.baseline("account", &["fax", "telephone1"]).await;
    let id = rig.service.id_of("account", "Birch Cycles");
    let mut ui = Driver::on(&rig).await;
    for (fax, phone) in [("\"one\"", "\"111\""), ("\"two\"", "\"555-0100\"")] {
        rig.service.update("account", &id, &[("fax", fax), ("telephone1", phone)]);
        ui.press("p").await.sees("counts 1 change pending").press("F5").await;
    }
    ui.press("n").await.write("second try").await.press("Enter").await.sees("“second try”");
    ui.press("d Enter")
        .await
        .sees("Net difference from fetch 0 to fetch 2")
        .sees("Birch Cycles Fax")
        .sees_no("Main Phone");

    let messages = rig.folder.path().join("messages.json");
    std::fs::write(&messages, rig.service.messages()).unwrap();
    ui.press("Esc m").await.paste(&format!("\"{}\"", messages.display())).await.press("Enter Enter").await;
    ui.sees("Fax: one → two").sees("Main Phone: 555-0100 → 111").sees("message: Update").sees("first read");
    ui.press("u").await.sees("Audit entries of Birch Cycles").sees("Dana Ruiz");
    ui.press("Esc t").await.sees("request id").sees("keeps changes for 14 days").sees_no(&rig.service.token());
}

#[tokio::test]
async fn a_watch_keeps_the_place_folds_empty_fetches_and_outlasts_an_outage() {
    let rig = Rig::new();
    rig.baseline(CUSTOMERS, &["Phone"]).await;
    rig.service.run(Experiment::BusyMorning, None);
    for _ in 0..3 {
        rig.fetch(CUSTOMERS).await;
    }
    let mut ui = Driver::on(&rig).await;
    ui.sees("2–3 no changes").press("Down").await.sees("2 of 5 rows");
    rig.service.inject(Fault::throttle(3600));
    rig.service.run(Experiment::Create, Some(CUSTOMERS));
    ui.press("w").await.write("1s").await.hit("Enter").wait_for("throttling").await;
    ui.wait_for("Fetch 4: 1 created").await.sees("Fetch 1 ·").sees("2 of 5 rows");
    ui.press("w").await.sees_no("Watching");
}

#[tokio::test]
async fn a_dead_link_or_a_lost_column_is_one_key_from_recovery() {
    let rig = Rig::new();
    rig.baseline("account", &["fax", "telephone1"]).await;
    rig.baseline("contact", &["fax"]).await;
    rig.service.run(Experiment::Edit, Some("account"));
    rig.service.expire_links("account");
    let mut ui = Driver::on(&rig).await;
    ui.press("F5").await.sees("Account was not fetched").sees("No changes in 1 table");
    ui.press("Esc Home").await.sees("Account failed").sees("Shift+R resyncs").press("p Enter").await;
    ui.sees_no("Account failed").sees("Fetch 2 (resync)").sees("~ updated").sees_no("Missed:");
    rig.service.drop_column("account", "fax");
    ui.press("F5").await.sees("drop fax and resync").press("Enter F5").await.sees("No changes in 2 tables");
}

#[tokio::test]
async fn a_resync_marks_what_the_feed_missed() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.press("Enter Enter").await.choose("e", "no deletion").await.press("F5").await.sees("no changes");
    ui.press("R Enter").await.sees("1 deleted; 1 missed by the feed").sees("the feed never reported it");
}

#[tokio::test]
async fn an_untracked_table_offers_both_other_modes_and_the_steps() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.write("bike").await.press("Enter").await.sees("Track changes").sees("Compare: read the whole table");
    ui.press("Down Enter Enter").await.sees("cannot see deletions");
    ui.choose("e", "Edit a row").await.press("F5").await.sees("Fetch 1: 1 updated");
    ui.choose("a", "bike").await.press("Enter Enter").await.sees("Bike 2 · Baseline");
    ui.choose("e", "Delete a row").await.press("F5").await.sees("deleted, or no longer visible to you");
}

#[tokio::test]
async fn a_pasted_link_or_token_starts_a_tracker_without_reading_rows() {
    let rig = Rig::new();
    let link = rig.baseline("account", &["fax"]).await.delta_link().unwrap().to_owned();
    let token = rig.service.token_for("contact");
    rig.service.run(Experiment::Edit, Some("account"));
    rig.service.run(Experiment::Edit, Some("contact"));
    let mut ui = Driver::on(&rig).await;
    ui.press("a")
        .await
        .paste(&format!("\"{link}\""))
        .await
        .sees("Account 2 · Start from a token")
        .sees("No rows were read");
    ui.press("a").await.paste(&token).await.sees("Which table is the token for?").write("contact").await;
    ui.press("Enter Enter F5").await.sees("Account 2: 1 returned").sees("Contact: 1 returned").sees("?2 returned");
}

#[tokio::test]
async fn fetching_every_column_starts_a_new_tracker_and_pauses_the_old_one() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    rig.service.run(Experiment::EditUnselected, Some("account"));
    let mut ui = Driver::on(&rig).await;
    ui.press("F5")
        .await
        .sees("F4")
        .press("F4 Enter")
        .await
        .sees("Account paused")
        .sees("Account 2 · Baseline")
        .sees_no("F4");
    ui.press("F5").await.click("All tables").await.click("All fetches").await.sees("=1 unchanged");
    assert_eq!((rig.history("account").fetches.len(), rig.history("account-2").fetches.len()), (2, 2));
}

#[tokio::test]
async fn a_watch_goes_on_for_the_other_tables_behind_an_unanswered_error() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    rig.baseline("contact", &["fax"]).await;
    rig.service.expire_links("account");
    let mut ui = Driver::on(&rig).await;
    ui.press("w").await.write("1s").await.hit("Enter").wait_for("resync now").await;
    rig.service.run(Experiment::Create, Some("contact"));
    ui.wait_for("+1 created").await.sees("resync now").press("Enter").await.sees("watching every");
    assert!(rig.history("account").fetches[1].kind.is_resync());
}

#[tokio::test]
async fn a_link_that_is_refused_for_no_known_reason_is_replaced_only_by_choice() {
    let rig = Rig::new();
    let before = rig.baseline("account", &["fax"]).await;
    rig.service.run(Experiment::Edit, Some("account"));
    let refusal = r#"{"error":{"code":"0x80040299","message":"Something odd"}}"#;
    rig.service.inject(Fault::status(400, refusal).matching("deltatoken").always());
    let mut ui = Driver::on(&rig).await;
    ui.press("F5").await.sees("Shift+R replace the link and resync").press("Enter").await;
    assert_eq!(rig.history("account").cursor, before.cursor);
    ui.press("F5 R").await.sees("(resync)").sees("~ updated").sees_no("Missed:");
}

#[tokio::test]
async fn another_user_goes_on_with_a_compared_table_only_after_saying_so() {
    let rig = Rig::new();
    rig.start(Start { mode: Mode::Compare, ..Start::new("account", &["fax"]) }).await;
    rig.service.set_user("Sam Okoye");
    let mut ui = Driver::on(&rig).await;
    ui.press("F5").await.sees("Dana Ruiz fetched last, and you are Sam Okoye").press("Enter").await;
    assert_eq!(rig.history("account").fetches.len(), 1);
    ui.press("F5 g").await.sees("Fetch 1 (by another user)");
}

#[tokio::test]
async fn a_column_that_the_table_has_gained_is_named_and_one_key_away() {
    let home = tempfile::tempdir().unwrap();
    Driver::demo(home.path()).await.press("Enter Enter F4").await.sees("Not now: every column is fetched");

    let rig = Rig::new();
    rig.start(Start { all_columns: true, ..Start::new("account", &["fax"]) }).await;
    rig.service.add_column("account", "cr1_region");
    rig.service.update("account", &rig.service.id_of("account", "Birch Cycles"), &[("cr1_region", "\"North\"")]);
    Driver::on(&rig).await.press("F5").await.sees("cr1_region").press("F4 Enter").await.sees("Account 2 · Baseline");
}
