//! The findings screen and its keys.

use dvdelta::demo::VENDORS;

use super::driver::Driver;
use crate::findings::noisy_night;

#[tokio::test]
async fn a_finding_leads_to_its_rows_and_to_the_table_behind_it() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.write(VENDORS).await.press("Enter Enter").await.choose("e", "payment terms").await;
    ui.choose("e", "Create a row").await.press("F5").await.sees("likely cascade: Payment terms = Net30");
    ui.press("i").await.sees("30 of 30 rows with Payment terms = Net30");
    ui.press("Enter")
        .await
        .sees("kind = unchanged")
        .sees("1 of 30 rows")
        .press("Esc")
        .await
        .sees("Findings · all fetches");
    ui.press("Tab").await.sees("Findings · fetch 1").press("a").await.sees("Payment terms").sees_no("Findings ·");
}

#[tokio::test]
async fn causes_are_asked_for_and_a_writers_column_is_ignored() {
    let rig = noisy_night().await;
    let mut ui = Driver::on(&rig).await;
    ui.press("i").await.sees("# ERP Sync writes only Exchange Rate").sees_no("Notify owner");
    ui.press("s").await.sees("start the flow \"Notify owner\"");
    ui.press("y Enter").await;
    assert!(ui.copied.0.borrow().starts_with("$select=name,creditlimit,"));
    ui.press("End").await.sees("A modifiedon poll").press("Home c").await.sees("Now ignored: Exchange Rate");
    assert_eq!(rig.history("account").fetches[1].counts.unchanged, 32);

    ui.press("/").await.write("kind = deleted").await.press("Enter i").await.sees("1 selected row");
    ui.press("Esc").await.sees("From audit: deleted by Leila Farouk");
}
