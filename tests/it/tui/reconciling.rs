//! Reconciling in the explorer.

use std::fs;

use super::driver::Driver;
use crate::support::Rig;

async fn open(ui: &mut Driver, rig: &Rig, target: &str) {
    let path = rig.folder.path().join("staging.csv");
    fs::write(&path, target).unwrap();
    ui.press("=").await.paste(path.to_str().unwrap()).await.press("Enter").await;
}

#[tokio::test]
async fn the_demos_staging_table_tells_three_stories() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.press("Enter Enter").await.choose("e", "staging").await.sees("Pair rows by: Id").sees("matches no column");
    ui.press("Enter")
        .await
        .sees("3 mismatches (1 extra, 2 different)")
        .sees("By cause: not-applied 2, missed-by-feed 1");
    ui.sees("Credit Limit: Dataverse 2500, target 1000").sees("and the target did not apply it");
    ui.press("Down").await.sees("The feed never sent this change").sees("Tacoma");
    ui.press("Esc").await.sees("All tables 3");
}

#[tokio::test]
async fn mismatches_are_filtered_counted_and_exported_like_changes() {
    let rig = Rig::new();
    rig.baseline("account", &["creditlimit", "address1_city"]).await;
    let mut ui = Driver::on(&rig).await;
    open(&mut ui, &rig, &rig.service.staging_export()).await;
    ui.sees("as of fetch 0").press("Enter").await.sees("no mismatches");
    ui.press("= Down Enter").await.sees("2 mismatches").sees("Birch Cycles").sees("Alder Foods");

    ui.press("/").await.write("sta").await.press("Tab").await.write(" = extra").await.press("Enter").await;
    ui.sees("Alder Foods").sees_no("Birch Cycles");
    let out = rig.folder.path().join("extra.jsonl");
    ui.press("x").await.paste(out.to_str().unwrap()).await.press("Enter").await.sees("Wrote");
    assert_eq!(fs::read_to_string(out).unwrap().lines().count(), 1);

    ui.press("Esc").await.choose("f", "Status").await.press("Enter").await.sees("Count by Status");
    ui.press("Enter").await.sees("status = different").sees("Birch Cycles").sees_no("Alder Foods");
    ui.press("Enter").await.sees("2500").press("Esc y").await;
    assert_eq!(*ui.copied.0.borrow(), rig.service.id_of("account", "Birch Cycles"));
}

#[tokio::test]
async fn the_plan_is_proposed_and_can_be_corrected() {
    let rig = Rig::new();
    rig.baseline("account", &["accountnumber", "fax", "cr1_customersince"]).await;
    let mut ui = Driver::on(&rig).await;
    ui.press("=").await.write("absent.csv").await.press("Enter").await.sees("Cannot read").press("Esc").await;
    open(&mut ui, &rig, "Account Number;Telefax;cr1_customersince\nUS-001;555;12/02/2020").await;
    ui.sees("Pair rows by: Account Number").press("End Up Enter").await.write("(fax)").await.press("Enter").await;
    ui.sees("= Fax (fax)").press("Home Enter").await.sees("How are dates written?");
    ui.press("Enter").await.sees("39 missing, 1 different").sees("By column: Fax 1.");
    ui.press("= End Up Enter Enter").await.sees("left out").press("Home Enter").await.sees("(39 missing)");
    for (width, height) in [(0, 0), (20, 5), (40, 10), (80, 24), (200, 50)] {
        ui.resize(width, height).await;
    }
    ui.sees("Columns left out: fax.");
}
