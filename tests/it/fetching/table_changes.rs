//! Columns that come and go, and reads that bring less or more than they seem to.

use dvdelta::demo::CUSTOMERS;
use dvdelta::model::Mode;
use dvdelta::tracking::Operation;

use crate::support::{Rig, Start, Tap, verdicts};

#[test]
fn a_column_is_dropped_only_from_the_table_that_lost_it() {
    let rig = Rig::new();
    rig.succeeds("baseline account contact --env ENV");
    rig.service.drop_column("account", "fax");
    rig.fails("fetch --format jsonl", 1, "dvdelta resync --table account --drop fax");
    assert!(rig.succeeds("resync --drop fax").err.contains("contact still has fax"));
    rig.service.update("contact", &rig.service.ids("contact")[0], &[("fax", r#""still compared""#)]);
    assert!(rig.succeeds("fetch --format jsonl").out.contains(r#""kind":"updated""#));
    assert!(!rig.history("account").tracker.layout.select().contains("fax"));
}

#[test]
fn a_tracker_of_every_column_names_a_new_one_and_a_tracker_of_a_few_does_not() {
    let rig = Rig::new();
    rig.succeeds("baseline account --env ENV");
    rig.succeeds("baseline account --columns fax");
    let id = rig.service.ids("account").remove(0);
    rig.service.touch("account", &id);
    assert_eq!(rig.succeeds("fetch").err, "");

    rig.service.add_column("account", "cr1_loyalty");
    rig.service.update("account", &id, &[("cr1_loyalty", r#""gold""#)]);
    let said = rig.succeeds("fetch").err;
    assert!(
        said.lines().count() == 1 && said.contains("cr1_loyalty") && said.contains("dvdelta baseline account"),
        "{said}"
    );
    assert_eq!(rig.history("account").tracker.new_columns[0].logical_name, "cr1_loyalty");
}

#[tokio::test]
async fn a_quiet_poll_stops_downloading_the_last_bulk_load() {
    let mut rig = Rig::new();
    let tap = Tap::insert(&mut rig).await;
    let ids = rig.service.add_rows("cr1_bike", 200);
    let loaded_at = format!("\"{:.0}\"", jiff::Timestamp::now() - jiff::SignedDuration::from_hours(1));
    ids.iter().for_each(|id| rig.service.update("cr1_bike", id, &[("modifiedon", &loaded_at)]));
    rig.start(Start { mode: Mode::Modifiedon, ..Start::new("cr1_bike", &["cr1_price"]) }).await;
    rig.fetch("cr1_bike").await;
    tap.take();
    rig.fetch("cr1_bike").await;
    assert!(tap.take().iter().all(|answer| !answer.body.contains(&ids[0])));
    rig.service.update(
        "cr1_bike",
        &ids[0],
        &[("cr1_price", "1"), ("modifiedon", &format!("\"{:.0}\"", jiff::Timestamp::now()))],
    );
    assert_eq!(verdicts(&rig.fetch_changes("cr1_bike").await), ["updated"]);
}

#[tokio::test]
async fn a_virtual_tables_read_of_exactly_1000_rows_proves_no_deletion() {
    let rig = Rig::new();
    let ids = rig.service.add_rows(CUSTOMERS, 1001 - rig.service.ids(CUSTOMERS).len());
    rig.start(Start { mode: Mode::Compare, ..Start::new(CUSTOMERS, &["mserp_salesmemo"]) }).await;
    rig.service.remove_silently(CUSTOMERS, &ids[0]);
    let report = rig.perform(CUSTOMERS, Operation::Fetch { note: None }).await;
    assert!(report.fetches[0].counts.total() == 0 && report.warning.unwrap().contains("exactly 1,000 rows"));
    rig.service.remove_silently(CUSTOMERS, &ids[1]);
    assert_eq!(rig.fetch(CUSTOMERS).await.outcome(), "2 deleted");
}

#[tokio::test]
async fn a_pending_count_at_the_services_limit_is_a_lower_bound() {
    let table = Rig::new().baseline("account", &[]).await.tracker.layout.table.clone();
    let said = [4999, 5000].map(|count| dvdelta::dataverse::pending_in_words(count, &table));
    assert_eq!(said, ["4,999 changes", "at least 5,000 changes"]);
}
