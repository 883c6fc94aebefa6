//! Insights, history, watching, resyncing, and the other ways to see change.

use dvdelta::demo::{CUSTOMERS, Experiment, Fault, VENDORS};

use super::driver::Driver;
use crate::support::Rig;

#[tokio::test]
async fn a_line_of_the_insights_leads_to_its_rows() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.write(VENDORS).await.press("Enter Enter").await.choose("e", "payment terms").await;
    ui.choose("e", "Create a row").await.press("F5").await.sees("likely cascade: Payment terms = Net30");
    ui.press("i").await.sees("30 of 30 rows with Payment terms = Net30");
    ui.press("Down Enter")
        .await
        .sees("Only:")
        .sees("1 of 30 rows")
        .press("Esc")
        .await
        .sees("Changes by kind")
        .press("Esc")
        .await
        .sees("of 31 rows");
}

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
    ui.sees("2-3").press(", Down").await.sees("▸ ~ updated");
    rig.service.inject(Fault::throttle(3600));
    rig.service.run(Experiment::Create, Some(CUSTOMERS));
    ui.press("w").await.write("1s").await.hit("Enter").wait_for("throttling").await;
    ui.wait_for("Fetch 4: 1 created").await.sees("Fetch 1 ·").sees("▸ ~ updated");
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
    ui.press("F5").await.sees("Account was not fetched").sees("Contact: no changes");
    ui.press("Esc Home").await.sees("token refused").sees("Shift+R resyncs").press("p").await;
    ui.press("Enter").await.sees_no("token refused").sees("Fetch 2 (resync)").sees("~ updated").sees_no("missed");
    rig.service.drop_column("account", "fax");
    ui.press("F5").await.sees("drop fax and resync").press("Enter F5").await.sees("Account: no changes");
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
    ui.choose("a", "bike").await.press("Enter Enter").await.sees("[Bike 2]");
    ui.choose("e", "Delete a row").await.press("F5").await.sees("deleted, or no longer visible to you");
}

#[tokio::test]
async fn a_pasted_link_or_token_starts_a_tracker_without_reading_rows() {
    let rig = Rig::new();
    let (link, token) =
        (rig.baseline("account", &["fax"]).await.delta_link().unwrap().to_owned(), rig.service.token_for("contact"));
    rig.service.run(Experiment::Edit, Some("account"));
    rig.service.run(Experiment::Edit, Some("contact"));
    let mut ui = Driver::on(&rig).await;
    ui.press("a").await.paste(&format!("\"{link}\"")).await.sees("[Account 2]").sees("No rows were read");
    ui.press("a").await.paste(&token).await.sees("Which table is the token for?").write("contact").await;
    ui.press("Enter Enter F5").await.sees("Account 2: 1 returned").sees("Contact: 1 returned").sees("? returned");
}

#[tokio::test]
async fn fetching_every_column_starts_a_new_tracker_and_pauses_the_old_one() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    rig.service.run(Experiment::EditUnselected, Some("account"));
    let mut ui = Driver::on(&rig).await;
    ui.press("F5").await.sees("F4").press("F4 Enter").await.sees("Account paused [Account 2]");
    ui.press("F5 Left").await.sees("= unchanged");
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
    ui.wait_for("Contact +1").await.sees("resync now").hit("Enter").wait_for("resync").await.wait_for("Watching").await;
    ui.settle().await;
    assert!(rig.history("account").fetches[1].kind.is_resync());
}
