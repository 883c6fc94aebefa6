//! Recording from the explorer.

use dvdelta::demo::{Experiment, Fault, FaultKind, Gate};
use dvdelta::model::How;

use super::driver::Driver;
use crate::support::Rig;

async fn recording() -> (Rig, Driver) {
    let rig = Rig::new();
    rig.succeeds("record --env ENV");
    let ui = Driver::on(&rig).await;
    (rig, ui)
}

#[tokio::test]
async fn the_demo_records_every_table_and_shows_what_one_button_writes() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.press("^r").await.sees("Every business table").press("Enter").await;
    ui.sees("Recording. Next: press e").sees("3 not covered").sees("312 quiet tables");
    ui.resize(80, 24).await.sees("315 tables, 3 not covered").resize(120, 30).await.sees("32 without deletions");
    ui.press("F5").await.sees("No recorded table has changes.");
    ui.choose("e", "Qualify").await.press("F5").await;
    ui.sees("Harbor Deliveries").sees("Send a quote").sees("+4 created").sees("?2 returned").sees("306 quiet tables");
    ui.press("K").await.sees("stops recording 306 tables").press("Enter").await.sees_no("quiet tables");
    ui.choose("e", "Qualify").await.press("F5").await.sees("Linden Hotel");
}

#[tokio::test]
async fn coverage_says_why_stops_a_table_and_offers_a_baseline() {
    let (rig, mut ui) = recording().await;
    ui.press("V").await.sees("A test on Task").sees("not covered").sees("Change tracking is off.");
    ui.write("Lead").await.press("^x").await.sees("You stopped recording it.").press("Esc Esc").await;
    rig.service.run(Experiment::Edit, Some("lead"));
    rig.service.run(Experiment::Edit, Some("contact"));
    ui.press("F5").await.sees("Tomas Berg").sees_no("Greta Sandoval");
    ui.press("P").await;
    rig.service.run(Experiment::Create, Some("contact"));
    ui.press("F5").await.sees("No recorded table has changes.");

    ui.press("V").await.write("Contact").await.sees("record again").press("Enter F5").await.sees("Mara Lindqvist");
    ui.press("V").await.write("Vendors").await.press("Enter Enter Enter").await.sees("Vendors (mserp) · Baseline");
    let coverage = rig.session().coverage().unwrap().unwrap();
    assert!(coverage.tables.iter().any(|it| it.table.display_name.starts_with("Vendors") && it.how == How::Feed));
}

#[tokio::test]
async fn a_pasted_address_gives_a_diff_on_the_first_try() {
    let (rig, mut ui) = recording().await;
    let id = rig.service.id_of("account", "Birch Cycles");
    let address = format!("{}/main.aspx?pagetype=entityrecord&etn=account&id={id}", rig.service.url());
    ui.paste(&address).await.sees("Birch Cycles has a copy");
    rig.service.update("account", &id, &[("fax", "\"555-0142\"")]);
    ui.press("F5").await.sees("~1 updated").sees("555-0142");
    ui.paste(&address).await.sees("History");
}

#[tokio::test]
async fn a_large_table_starts_now_and_is_filled_behind_the_fetches() {
    let (rig, mut ui) = recording().await;
    let large = rig.service.add_generated_table("Trip Log", 20_000_000);
    let gate = Gate::new();
    rig.service.inject(Fault::new(FaultKind::Stall(gate.clone())).matching("%20le%20").on(2).always());
    ui.press("a").await.write("Trip").await.sees("20,000,000").press("Enter").await;
    ui.sees("about 20,000,000 rows").sees("6 h").press("Enter Enter").await;
    ui.wait_for("of 20,000,000 rows").await.sees("left");
    rig.service.run(Experiment::Create, Some(&large));
    ui.press("F5").await.sees("+1 created");
    ui.hit("F").wait_for("The fill was stopped.").await;
    assert_eq!(rig.history(&large).latest().unwrap().rows, 251);
}

#[tokio::test]
async fn the_picker_finds_an_entity_that_is_not_visible_and_names_its_missing_steps() {
    let (_rig, mut ui) = recording().await;
    ui.press("a").await.write("InventOnHand").await.sees("hidden").sees("Tick Visible and Change Tracking");
    ui.press("Enter").await.sees("InventOnHandEntity cannot be tracked yet.");
}

#[tokio::test]
async fn a_filter_can_name_a_table_that_is_still_quiet() {
    let (rig, mut ui) = recording().await;
    rig.service.run(Experiment::Edit, Some("contact"));
    ui.press("F5").await.sees("Tomas Berg").press("/").await;
    ui.write("table = lead").await.press("Enter").await.sees_no("is not a table").sees_no("Tomas Berg");
}
