//! The rules by which each returned row gets its verdict.

use dvdelta::demo::{CUSTOMERS, Conflict, Experiment, NumberForm, Quirks};
use dvdelta::model::{Change, Counts, Kind, Mode, Tracker};
use itertools::Itertools;

use crate::support::{Rig, Start, row_key, verdicts};

const SENSORS: &str = "cr1_sensorreading";

fn differences(change: &Change, tracker: &Tracker) -> Vec<String> {
    let compared = change.differences(tracker).filter(|it| it.compared);
    compared.map(|it| format!("{}: {} > {}", it.column.property, it.old.value.json(), it.new.value.json())).collect()
}

#[tokio::test]
async fn a_baseline_is_fetch_zero_and_lists_no_changes() {
    let rig = Rig::new();
    let history = rig.start(Start::new("account", &["fax"]).pages_of(7)).await;
    let baseline = history.latest().unwrap();
    assert_eq!((baseline.number, baseline.counts.total(), baseline.whole), (0, 0, true));
    assert_eq!(rig.changes("account", 0), []);
    rig.assert_snapshot_equals_service("account");
    assert_eq!(rig.fetch("account").await.outcome(), "no changes");
    assert!(rig.service.requests().iter().all(|request| request.method == "GET"));
}

#[tokio::test]
async fn one_fetch_tells_created_updated_unchanged_and_deleted_apart() {
    let rig = Rig::new();
    let tracker = rig.baseline("account", &["telephone1"]).await.tracker;
    let before = rig.service_table("account");
    let ids = rig.service.ids("account");
    let created = rig.service.create("account", &[("name", r#""New""#)]);
    rig.service.update("account", &ids[1], &[("fax", r#""not fetched""#)]);
    rig.service.update("account", &ids[0], &[("telephone1", r#""555-0142""#)]);
    let doomed = rig.service.rows("account")[&ids[2]]["name"].clone();
    rig.service.delete("account", &ids[2]);

    let changes = rig.fetch_changes("account").await;
    assert_eq!(verdicts(&changes), ["created", "unchanged ignored-only", "updated", "deleted"]);
    assert_eq!(changes.iter().map(|it| it.id.to_string()).collect_vec(), [&*created, &ids[1], &ids[0], &ids[2]]);
    assert_eq!(differences(&changes[2], &tracker), [r#"telephone1: "555-0100" > "555-0142""#]);
    assert_eq!(format!("\"{}\"", changes[3].name(&tracker.layout).unwrap()), doomed);
    assert_eq!(changes[3].before_fetch, Some(0));
    rig.assert_snapshot_equals_service("account");
    assert_eq!(rig.snapshot("account", 0), before);
}

#[tokio::test]
async fn an_unchanged_row_says_what_its_etag_did() {
    let rig = Rig::new();
    rig.baseline(CUSTOMERS, &["mserp_name"]).await;
    let id = rig.service.ids(CUSTOMERS).remove(0);
    let mut seen = Vec::new();
    for etag_on_operations_rows in [false, true, true] {
        rig.service.set_quirks(Quirks { etag_on_operations_rows, ..Quirks::default() });
        rig.service.touch(CUSTOMERS, &id);
        seen.extend(verdicts(&rig.fetch_changes(CUSTOMERS).await));
    }
    assert_eq!(seen, ["unchanged", "unchanged", "unchanged new-version"]);
}

#[tokio::test]
async fn bookkeeping_columns_and_the_name_are_fetched_and_start_out_ignored() {
    let rig = Rig::new();
    let tracker = rig.baseline("account", &["fax", "modifiedon", "versionnumber"]).await.tracker;
    let names = tracker.layout.columns.iter().map(|column| column.logical_name.as_str()).collect_vec();
    assert_eq!(names, ["name", "fax", "modifiedby", "modifiedonbehalfby", "modifiedon", "versionnumber"]);
    assert_eq!(tracker.compared.iter().map(|position| names[position]).collect_vec(), ["fax"]);
}

#[tokio::test]
async fn changing_a_columns_role_rejudges_all_history_without_a_request() {
    let rig = Rig::new();
    rig.start(Start { all_columns: true, ..Start::new("account", &["name"]) }).await;
    for (id, fax) in rig.service.ids("account").iter().zip([r#""1""#, r#""2""#]) {
        rig.service.update("account", id, &[("fax", fax)]);
        assert_eq!(verdicts(&rig.fetch_changes("account").await), ["unchanged ignored-only"]);
    }
    rig.service.clear_requests();
    rig.set_compared("account", "fax", true);
    for fetch in &rig.history("account").fetches[1..] {
        assert_eq!(fetch.counts, Counts { updated: 1, ..Counts::default() });
        assert_eq!(verdicts(&rig.changes("account", fetch.number)), ["updated"]);
    }
    assert!(rig.service.requests().is_empty());
}

#[tokio::test]
async fn another_spelling_of_the_same_values_is_no_update() {
    let rig = Rig::new();
    let columns = ["name", "description", "fax", "creditlimit", "cr1_channels", "ownerid", "processid"];
    rig.baseline("account", &columns).await;
    for number_form in [NumberForm::Trimmed, NumberForm::Padded, NumberForm::Exponent] {
        let respelled = number_form != NumberForm::Padded;
        rig.service.set_quirks(Quirks {
            number_form,
            nulls_absent_in_deltas: respelled,
            no_annotations: respelled,
            multi_select_reversed: respelled,
            upper_case_guids: respelled,
            unicode_escapes: respelled,
            ..Quirks::default()
        });
        let ids = rig.service.ids("account");
        ids.iter().for_each(|id| rig.service.touch("account", id));
        assert_eq!(rig.fetch("account").await.counts, Counts { unchanged: ids.len() as u64, ..Counts::default() });
        rig.assert_snapshot_equals_service("account");
    }
}

#[tokio::test]
async fn the_smallest_real_difference_is_an_update() {
    let rig = Rig::new();
    let tracker = rig.baseline("account", &["fax", "cr1_legacynumber"]).await.tracker;
    let id = rig.service.id_of("account", "Birch Cycles");
    for (property, old, new) in [
        ("cr1_legacynumber", "9007199254740993", "9007199254740992"),
        ("fax", "null", r#""""#),
        ("fax", r#""""#, r#"" ""#),
        ("fax", r#"" ""#, "null"),
    ] {
        rig.service.update("account", &id, &[(property, new)]);
        let changes = rig.fetch_changes("account").await;
        assert_eq!(differences(&changes[0], &tracker), [format!("{property}: {old} > {new}")]);
    }
}

#[tokio::test]
async fn properties_that_nobody_asked_for_are_dropped() {
    let rig = Rig::new();
    rig.baseline("account", &["creditlimit"]).await;
    let id = rig.service.ids("account").remove(0);
    let currency = rig.service.ids("transactioncurrency").remove(1);
    rig.service.update("account", &id, &[("_transactioncurrencyid_value", &format!("\"{currency}\""))]);
    let changes = rig.fetch_changes("account").await;
    assert_eq!(changes[0].kind, Kind::Unchanged);
    assert!(!changes[0].after.as_ref().unwrap().contains(&currency));
}

#[tokio::test]
async fn a_repeated_deletion_keeps_the_last_known_values() {
    let rig = Rig::new();
    let tracker = rig.baseline("account", &["fax"]).await.tracker;
    let id = rig.service.id_of("account", "Birch Cycles");
    rig.service.delete("account", &id);
    rig.fetch("account").await;
    rig.service.create_with_id("account", &id, &[]);
    rig.service.delete("account", &id);
    let changes = rig.fetch_changes("account").await;
    assert_eq!(verdicts(&changes), ["deleted already-deleted"]);
    assert_eq!(changes[0].name(&tracker.layout).unwrap(), "Birch Cycles");

    rig.service.create_with_id("account", &id, &[]);
    assert_eq!(verdicts(&rig.fetch_changes("account").await), ["created"]);
    let story = rig.session().row_history(&rig.history("account"), changes[0].key(&tracker.layout)).unwrap();
    assert_eq!(story.iter().map(|change| change.fetch).collect_vec(), [3, 2, 1, 0]);
}

#[tokio::test]
async fn a_row_that_also_comes_as_a_deletion_is_settled_by_asking_for_it() {
    for order in [Conflict::RowFirst, Conflict::DeletionFirst] {
        let rig = Rig::new();
        rig.baseline("account", &["fax"]).await;
        rig.service.set_quirks(Quirks { row_and_deletion: Some(order), ..Quirks::default() });
        let ids = rig.service.ids("account");
        rig.service.delete("account", &ids[0]);
        rig.service.create_with_id("account", &ids[0], &[("fax", r#""back""#)]);
        rig.service.touch("account", &ids[1]);
        rig.service.delete("account", &ids[1]);
        let changes = rig.fetch_changes("account").await;
        let kind_of = |id: &str| changes.iter().find(|change| change.id.to_string() == id).unwrap().kind;
        assert_eq!((changes.len(), kind_of(&ids[0]), kind_of(&ids[1])), (2, Kind::Updated, Kind::Deleted));
        rig.assert_snapshot_equals_service("account");
    }
}

#[tokio::test]
async fn a_row_that_a_long_baseline_read_ahead_is_marked_as_already_read() {
    for (table, column) in [("account", "fax"), (CUSTOMERS, "mserp_salesmemo")] {
        let rig = Rig::new();
        let ids = rig.service.rows(table).into_keys().collect_vec();
        let last = ids[ids.len() - 1].clone();
        rig.service.on_request(move |service, request| {
            if request.page == Some(2) {
                service.update(table, &last, &[(column, r#""during""#)]);
            }
        });
        rig.start(Start::new(table, &[column]).pages_of(4)).await;
        rig.service.touch(table, &ids[0]);
        let changes = rig.fetch_changes(table).await;
        let found = changes.iter().map(|change| (change.kind, change.already_read, change.before_fetch)).collect_vec();
        assert_eq!(found, [(Kind::Unchanged, true, Some(0)), (Kind::Unchanged, false, Some(0))], "{table}");

        rig.service.touch(table, &ids[ids.len() - 1]);
        assert!(!rig.fetch_changes(table).await[0].already_read);
    }
}

#[tokio::test]
async fn an_elastic_row_is_its_key_and_partition_together() {
    for elastic_deletions_have_partition in [true, false] {
        let rig = Rig::new();
        rig.service.set_quirks(Quirks { elastic_deletions_have_partition, ..Quirks::default() });
        let layout = rig.baseline(SENSORS, &["cr1_value"]).await.tracker.layout;
        let [north, south] = ["Cold room (north)", "Cold room (south)"].map(|name| rig.service.id_of(SENSORS, name));
        assert_eq!(north[..36], south[..36]);
        rig.service.delete(SENSORS, &north);
        let changes = rig.fetch_changes(SENSORS).await;
        assert_eq!(verdicts(&changes), ["deleted"], "the twin was not returned, so it is no change");
        assert_eq!(row_key(&layout, changes[0].record().unwrap()), north);
        rig.assert_snapshot_equals_service(SENSORS);
    }
}

#[tokio::test]
async fn an_elastic_row_that_came_and_went_does_not_take_its_twin_along() {
    let rig = Rig::new();
    rig.baseline(SENSORS, &["cr1_value"]).await;
    let twin = rig.service.id_of(SENSORS, "Workshop").replace("north", "south");
    rig.service.delete(SENSORS, &rig.service.create_with_id(SENSORS, &twin, &[]));
    rig.fetch(SENSORS).await;
    rig.assert_snapshot_equals_service(SENSORS);
}

#[tokio::test]
async fn renaming_a_customer_group_returns_its_customers_unchanged() {
    let rig = Rig::new();
    rig.baseline(CUSTOMERS, &["mserp_name", "mserp_customergroupid"]).await;
    rig.service.run(Experiment::RenameGroup, None);
    assert_eq!(verdicts(&rig.fetch_changes(CUSTOMERS).await), ["unchanged", "unchanged"]);
}

#[tokio::test]
async fn each_tracker_of_a_table_has_its_own_name_and_all_share_the_numbers() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    rig.fetch("account").await;
    let second = rig.start(Start { mode: Mode::Compare, ..Start::new("account", &["fax"]) }).await;
    assert_eq!(second.tracker.name, "account-2");
    assert_eq!((rig.fetch("account-2").await.number, rig.fetch("account").await.number), (2, 3));
}

#[tokio::test]
async fn an_fno_row_whose_etag_outlasts_a_cascade_is_not_blamed_on_a_long_baseline() {
    let rig = Rig::new();
    rig.service.set_quirks(Quirks { etag_on_operations_rows: true, ..Quirks::default() });
    let history = rig.start(Start::new(CUSTOMERS, &["mserp_name"]).pages_of(2)).await;
    let first = rig.session().change(&history, dvdelta::model::Version::FIRST).unwrap();
    let row = dvdelta::export::row_json(&history.tracker.layout, first.after().unwrap());
    let page = format!(r#"{{"value":[{row}],"@odata.deltaLink":"{}"}}"#, history.delta_link().unwrap());
    rig.service.inject(dvdelta::demo::Fault::status(200, &page));
    let changes = rig.fetch_changes(CUSTOMERS).await;
    assert_eq!((verdicts(&changes), changes[0].already_read), (vec!["unchanged same-version".to_owned()], false));
}
