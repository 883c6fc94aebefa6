//! Picking, fetching and browsing.

use crossterm::event::MouseEventKind;
use dvdelta::demo::{CUSTOMERS, Experiment, Fault, FaultKind, Gate};
use dvdelta::tui::{Start, Theme};

use super::driver::{Driver, connector};
use crate::support::Rig;

async fn after_a_busy_morning() -> Rig {
    let rig = Rig::new();
    rig.baseline(CUSTOMERS, &["Name", "Phone", "Credit limit", "Customer group"]).await;
    rig.service.run(Experiment::BusyMorning, None);
    rig.fetch(CUSTOMERS).await;
    rig
}

#[tokio::test]
async fn five_keys_lead_to_an_unchanged_row_even_when_typed_ahead() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.hit("Enter Enter e Enter F5").settle().await.sees("= unchanged Ines Duarte");
}

#[tokio::test]
async fn every_experiment_shows_what_it_says() {
    use Experiment::*;
    let expected = [
        (BusyMorning, "+1 created ~1 updated -1 deleted =2 unchanged"),
        (Edit, "Fetch 1: 1 updated."),
        (Create, "Fetch 1: 1 created."),
        (Delete, "last seen in the baseline"),
        (CreateThenDelete, "never seen"),
        (SaveUnchanged, "Fetch 1: 1 unchanged."),
        (EditUnselected, "Fetch 1: 1 unchanged."),
        (RenameGroup, "possible cascade"),
        (EditAddress, "Fetch 1: 1 unchanged."),
        (BulkUpdate, "Fetch 1: 6 updated."),
        (ExpireLink, "Enter resync now"),
        (RenameTerms, "likely cascade"),
        (TouchTable, "Fetch 1: 6 unchanged."),
        (OneAction, "~3 updated"),
        (QualifyLead, "+4 created"),
        (KeepsReturning, "Fetch 1: 1 unchanged."),
        (BackdatedImport, "Account: 1 updated."),
        (FormulaDrift, "No changes in 2 tables."),
        (SilentRemoval, "Fetch 1: no changes."),
        (LateCommit, "Fetch 1: no changes."),
        (DeleteColumn, "no longer exists"),
        (AuditedEdit, "Account: 1 updated."),
    ];
    for (experiment, text) in expected {
        let home = tempfile::tempdir().unwrap();
        let mut ui = Driver::demo(home.path()).await;
        ui.press("Enter Enter").await.choose("e", experiment.title()).await.sees("Next: press F5");
        ui.press("F5").await.sees(text);
    }
}

#[tokio::test]
async fn several_tables_are_ticked_and_taken_at_once() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.write("account").await.press("Tab").await.write("contact").await.press("Tab").await;
    ui.write("bike").await.press("Tab").await.sees("3 tables ticked");
    ui.press("Enter").await.sees("Change tracking is off for Bike").press("Enter").await;
    ui.sees("All tables").sees("Account · Baseline").sees("Contact").click("Bike").await.sees("compares whole reads");
}

#[tokio::test]
async fn a_pasted_select_and_one_key_explain_an_unchanged_row() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.write("acount").await.press("Enter").await.sees("formula").sees("secured");
    ui.paste("$select=accountid,fax,nope").await.sees("There is no column named \"nope\"").press("Esc").await;
    ui.paste("accountid\r\nFax\r\n_ownerid_value\r\n").await.sees("2 compared · 5 ignored");
    ui.press("F4 Enter e Enter F5").await.sees("Birch Cycles ignored: Credit Limit, Main Phone");
}

#[tokio::test]
async fn text_narrows_the_list_by_anything_that_it_shows() {
    let rig = after_a_busy_morning().await;
    let mut ui = Driver::on(&rig).await;
    ui.press("/").await.write("Credit limit").await.sees("1 of 1 row").sees("Tomas Berg").press("Esc").await;
    ui.press("/").await.write("test CUST").await.sees("- deleted Test customer").sees("1 of 1 row");
    ui.press("Esc s")
        .await
        .sees("Snapshot after fetch 1")
        .paste("MÜLLER\n")
        .await
        .sees("1 of 1 row")
        .sees("Zoë Müller");
    ui.write("zzz").await.sees("No row matches");
}

#[tokio::test]
async fn ignoring_columns_rejudges_at_once_without_a_request_and_is_saved() {
    let rig = after_a_busy_morning().await;
    rig.service.clear_requests();
    let mut ui = Driver::on(&rig).await;
    ui.press("Down c").await.sees("~ updated Tomas Berg Phone");
    ui.press("Tab Up c").await.sees("= unchanged Tomas Berg ignored: Credit limit, Phone").sees("+1 -1 =3");
    ui.press("c").await.sees("~ updated Tomas Berg");
    ui.hit("c q").settle().await;
    assert!(!ui.running);
    assert_eq!(rig.history(CUSTOMERS).fetches[1].counts.unchanged, 3);
    assert_eq!(rig.service.requests().len(), 0);
}

#[tokio::test]
async fn null_empty_whitespace_and_escapes_are_told_apart() {
    let rig = Rig::new();
    let before =
        [("name", r#""Evil\u001b[2J""#), ("fax", r#""""#), ("telephone1", r#""555""#), ("description", r#""a b""#)];
    let id = rig.service.create("account", &before);
    rig.baseline("account", &["fax", "telephone1", "description"]).await;
    rig.service.update("account", &id, &[("fax", "null"), ("telephone1", r#""555 ""#), ("description", r#""a\tb""#)]);
    let mut ui = Driver::on(&rig).await;
    ui.press("F5").await.sees("Evil<ESC>[2J").sees("Fax \"\" empty ∅ null").sees("555 555·").sees("a·b a→b");
}

#[tokio::test]
async fn the_mouse_selects_scrolls_and_acts() {
    let rig = after_a_busy_morning().await;
    let mut ui = Driver::on(&rig).await;
    ui.click("Tomas Berg").await.sees("2 of 5 rows");
    ui.point(MouseEventKind::ScrollDown, "Tomas Berg").await.sees("3 of 5 rows");
    ui.click("baseline").await.sees("Baseline ·");
    ui.click("? help").await.sees("Returned, but no compared column differs");
}

#[tokio::test]
async fn values_ids_rows_and_links_can_be_copied_and_never_the_credential() {
    let rig = after_a_busy_morning().await;
    let id = rig.service.id_of(CUSTOMERS, "Tomas Berg");
    let history = rig.history(CUSTOMERS);
    let mut ui = Driver::on(&rig).await;
    ui.press("Down Tab Down").await;
    let link = history.delta_link().unwrap();
    for (entry, expected) in
        [("the value", "555-0142"), ("earlier", "555-0100"), ("row's id", &id), ("delta link", link)]
    {
        assert_eq!(*ui.choose("y", entry).await.copied.0.borrow(), expected);
    }
    let row: serde_json::Value = serde_json::from_str(&ui.choose("y", "JSON").await.copied.0.borrow()).unwrap();
    assert_eq!(row["mserp_name"], "Tomas Berg");
    let curl = ui.choose("y", "curl").await.copied.0.borrow().clone();
    assert!(curl.contains(link) && !curl.contains(&rig.service.token()), "{curl}");
    ui.press("o").await;
    assert!(ui.opened.lock().unwrap()[0].contains(&id));
}

#[tokio::test]
async fn the_screen_stays_usable_during_a_fetch_and_esc_cancels_it() {
    let rig = after_a_busy_morning().await;
    let before = rig.history(CUSTOMERS);
    let gate = Gate::new();
    rig.service.run(Experiment::Edit, Some(CUSTOMERS));
    rig.service.inject(Fault::new(FaultKind::Stall(gate.clone())));
    let mut ui = Driver::on(&rig).await;
    ui.hit("F5").wait_for("(Esc cancels)").await;
    gate.reached().await;
    ui.hit("Down").wait_for("2 of 5 rows").await.hit("i").wait_for("Findings · ").await;
    ui.hit("Esc Esc").settle().await.sees("Cancelled");
    assert_eq!(rig.history(CUSTOMERS), before);
    ui.press("F5").await.sees("Fetch 2: 1 updated");
}

#[tokio::test]
async fn throttling_counts_down_and_can_be_cancelled() {
    let rig = after_a_busy_morning().await;
    rig.service.inject(Fault::throttle(600));
    let mut ui = Driver::on(&rig).await;
    ui.hit("F5").wait_for("Dataverse is busy; retry 1 of 8 in").await.press("^c").await.sees("Cancelled");
    assert!(ui.running);
}

#[tokio::test]
async fn a_cancelled_baseline_goes_on_by_fetching_or_from_the_column_picker() {
    cancel_a_baseline_and_press("F5").await;
    cancel_a_baseline_and_press("C Enter").await;
}

async fn cancel_a_baseline_and_press(keys: &str) {
    let rig = Rig::new();
    let gate = Gate::new();
    rig.baseline("contact", &["fax"]).await;
    rig.service.inject(Fault::new(FaultKind::Stall(gate.clone())).matching("/accounts?"));
    let mut ui = Driver::on(&rig).await;
    ui.choose("a", "account").await.hit("Enter").wait_for("account: taking the baseline").await;
    gate.reached().await;
    ui.press("Esc").await.sees("The baseline is not finished").press(keys).await.sees("1 of 40 rows").sees_no("paused");
    rig.assert_snapshot_equals_service("account");
}

#[tokio::test]
async fn a_saved_demo_reopens_for_browsing_and_offers_a_new_one() {
    let home = tempfile::tempdir().unwrap();
    Driver::demo(home.path()).await.press("Enter Enter e Enter F5 q").await;
    let mut ui = Driver::start(connector(home.path()), Start::Home, Theme::Dark, (120, 30)).await;
    ui.press("End").await.sees("Demo Customers (mserp)").sees("6 rows · 1 fetch · delta link");
    ui.press("Enter").await.sees("= unchanged Kofi Mensah").sees("This is a saved demo");
    ui.press("F5").await.sees("this demo has ended").press("e").await.sees("Pick a table");
}

#[tokio::test]
async fn the_table_picker_opens_from_its_cache_and_refreshes_behind() {
    let rig = Rig::new();
    let gate = Gate::new();
    rig.baseline("contact", &["fax"]).await;
    let mut ui = Driver::on(&rig).await;
    ui.press("a").await.sees("17 / 17").press("Esc").await;
    rig.service.add_tables(3);
    rig.service.inject(Fault::new(FaultKind::Stall(gate.clone())).matching("EntityDefinitions"));
    ui.hit("a").wait_for("17 / 17").await;
    gate.release();
    ui.settle().await.sees("20 / 20");
}

#[tokio::test]
async fn a_demo_goes_on_after_a_visit_to_home_and_all_but_one_column_can_be_compared() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.press("Enter Space Space Enter").await.sees("Baseline");
    ui.press("H d Esc End Enter e Enter F5").await.sees("2 unchanged").sees("· Dana Ruiz");
}
