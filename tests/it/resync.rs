//! Resync, dead links, other people's tokens, and the modes that need no change tracking.

use std::time::Duration;

use dvdelta::demo::{CUSTOMERS, Experiment, Expiry, Fault, Quirks, TokenStamp};
use dvdelta::model::{Counts, FetchKind, Mode};
use dvdelta::problem::{Problem, Remedy};
use dvdelta::tracking::{Operation, TrackingError};
use itertools::Itertools;

use crate::support::{Rig, Start, verdicts};

const BIKES: &str = "cr1_bike";

#[tokio::test]
async fn a_resync_first_records_the_pending_delta_and_lists_no_equal_row() {
    let rig = Rig::new();
    rig.start(Start { ignored: &["telephone1"], ..Start::new("account", &["fax"]) }).await;
    let ids = rig.service.ids("account");
    rig.service.touch("account", &ids[0]);
    rig.service.update_silently("account", &ids[1], &[("telephone1", r#""drift""#)]);
    let fetches = rig.resync("account").await;
    assert_eq!(fetches.iter().map(|fetch| fetch.kind).collect_vec(), [FetchKind::Delta, FetchKind::Resync]);
    assert_eq!(verdicts(&rig.changes("account", 1)), ["unchanged ignored-only"]);
    assert_eq!(verdicts(&rig.changes("account", 2)), ["unchanged ignored-only"]);
    rig.set_compared("account", "telephone1", true);
    assert_eq!(rig.history("account").fetches[2].outcome(), "1 updated; 1 missed by the feed");
    assert_eq!(rig.fetch("account").await.counts.total(), 0);
}

#[tokio::test]
async fn a_write_during_a_resync_is_not_missed_and_its_echo_is_explained() {
    for (table, column) in [("account", "fax"), (CUSTOMERS, "mserp_salesmemo")] {
        let rig = Rig::new();
        rig.baseline(table, &[column]).await;
        let id = rig.service.ids(table).remove(0);
        rig.service.on_request(move |service, request| {
            if request.page.is_some() && !request.target.contains("deltatoken") {
                service.update(table, &id, &[(column, r#""during""#)]);
            }
        });
        assert_eq!(rig.resync(table).await[1].outcome(), "1 updated");
        let echo = rig.fetch_changes(table).await;
        assert_eq!((echo.len(), echo[0].already_read, echo[0].before_fetch), (1, true, Some(2)));
    }
}

#[tokio::test]
async fn a_resync_finds_a_late_commit_and_a_write_that_a_long_baseline_lost() {
    let rig = Rig::new();
    rig.service.set_quirks(Quirks { token_stamp: TokenStamp::EndLosingWrites, ..Quirks::default() });
    let first = rig.service.rows("account").into_keys().next().unwrap();
    rig.service.on_request(move |service, request| {
        if request.page == Some(2) {
            service.update("account", &first, &[("telephone1", r#""lost""#)]);
        }
    });
    rig.start(Start::new("account", &["telephone1"]).pages_of(10)).await;
    rig.service.on_request(|_, _| {});
    rig.service.set_quirks(Quirks::default());
    assert_eq!(rig.resync("account").await[1].missed, 1);
    rig.service.run(Experiment::LateCommit, Some("account"));
    assert_eq!(rig.resync("account").await[1].missed, 1);
    rig.assert_snapshot_equals_service("account");
}

#[tokio::test]
async fn a_resync_recovers_from_each_kind_of_dead_link() {
    let malformed = r#"{"error":{"code":"0x80040203","message":"The data version is not valid."}}"#;
    for (expiry, body, remedy) in [
        (Expiry::BadRequest, None, Remedy::Resync),
        (Expiry::Gone, None, Remedy::Resync),
        (Expiry::BadRequest, Some(malformed), Remedy::Resync),
    ] {
        let rig = Rig::new();
        let old = rig.baseline(CUSTOMERS, &["mserp_salesmemo"]).await;
        let ids = rig.service.ids(CUSTOMERS);
        rig.service.update(CUSTOMERS, &ids[0], &[("mserp_salesmemo", r#""gap""#)]);
        rig.service.delete(CUSTOMERS, &ids[1]);
        rig.service.touch(CUSTOMERS, &ids[2]);
        rig.service.add_rows(CUSTOMERS, 1);
        rig.service.set_quirks(Quirks { expiry, decimal_error_codes: true, ..Quirks::default() });
        match body {
            Some(body) => rig.service.inject(Fault::status(400, body).times(2)),
            None => rig.service.expire_links(CUSTOMERS),
        }
        assert_eq!(Problem::from(rig.try_fetch(CUSTOMERS).await.unwrap_err()).remedy, Some(remedy));
        assert_eq!(rig.fetches_and_cursor(CUSTOMERS), (old.fetches, old.cursor));

        let outcomes = rig.resync(CUSTOMERS).await.iter().map(|fetch| fetch.outcome()).collect_vec();
        assert_eq!(outcomes, ["1 created, 1 updated, 1 deleted"]);
        assert_eq!(rig.fetch(CUSTOMERS).await.counts.total(), 0);
        rig.assert_snapshot_equals_service(CUSTOMERS);
    }
}

#[tokio::test]
async fn an_outage_does_not_make_a_resync_give_up_a_working_link() {
    let rig = Rig::new();
    let before = rig.baseline("account", &["fax"]).await;
    rig.service.inject(Fault::status(503, "").matching("deltatoken").always());
    let report = rig.perform("account", Operation::Resync { drop: Vec::new() }).await;
    assert!(report.outcome.unwrap_err().is_transient());
    assert_eq!(rig.fetches_and_cursor("account"), (before.fetches, before.cursor));
}

#[tokio::test]
async fn a_column_that_is_gone_is_named_and_can_be_dropped() {
    let rig = Rig::new();
    let layout = rig.baseline("account", &["telephone1", "ownerid"]).await.tracker.layout;
    rig.service.drop_column("account", "_ownerid_value");
    let id = rig.service.ids("account").remove(0);
    rig.service.update("account", &id, &[("telephone1", r#""1""#)]);
    for step in [Operation::Fetch { note: None }, Operation::Resync { drop: Vec::new() }] {
        let problem = Problem::from(rig.perform("account", step).await.outcome.unwrap_err());
        assert_eq!(problem.remedy, Some(Remedy::DropColumn("_ownerid_value".into())));
    }
    let report = rig.perform("account", Operation::Resync { drop: vec!["_ownerid_value".into()] }).await;
    assert_eq!(report.fetches[0].outcome(), "1 updated");
    let earlier = rig.changes("account", 1).remove(0);
    assert!(!earlier.before().unwrap().cell(layout.position("ownerid").unwrap()).value.is_null());
    rig.service.touch("account", &id);
    assert_eq!(verdicts(&rig.fetch_changes("account").await), ["unchanged ignored-only"]);
    rig.assert_snapshot_equals_service("account");
}

#[tokio::test]
async fn someones_token_gives_a_partial_snapshot_until_a_resync() {
    let rig = Rig::new();
    let token = format!(" \"{}\"\r\n", rig.service.token_for("account"));
    let ids = rig.service.ids("account");
    rig.service.touch("account", &ids[0]);
    rig.service.delete("account", &ids[1]);
    rig.start(Start { token: Some(&token), ..Start::new("account", &["fax"]) }).await;
    assert!(rig.service.requests().iter().all(|request| request.table.is_none()), "it read rows");
    assert_eq!(verdicts(&rig.fetch_changes("account").await), ["returned", "deleted never-seen"]);
    rig.service.update("account", &ids[0], &[("fax", r#""1""#)]);
    assert_eq!(verdicts(&rig.fetch_changes("account").await), ["updated"]);
    assert!(rig.history("account").fetches.iter().all(|fetch| !fetch.whole));

    rig.service.update_silently("account", &ids[0], &[("fax", r#""2""#)]);
    let resync = rig.resync("account").await.remove(1);
    assert_eq!((resync.outcome().as_str(), resync.whole), ("1 updated", true));
    rig.assert_snapshot_equals_service("account");
    rig.service.add_rows("account", 1);
    assert_eq!(verdicts(&rig.fetch_changes("account").await), ["created"]);
}

#[tokio::test]
async fn someones_link_is_followed_as_it_is_with_exactly_its_columns() {
    let rig = Rig::new();
    let token = rig.service.token_for("account").replace(' ', "%20");
    let target = format!("/api/data/v9.2/accounts?$select=fax,accountid,_ownerid_value&$deltatoken={token}");
    let link = format!("{}{target}", rig.service.url());
    let history = rig.start(Start { token: Some(&link), ..Start::new("accounts", &[]) }).await;
    assert_eq!(history.tracker.layout.select(), "accountid,fax,_ownerid_value");
    rig.service.add_rows("account", 1);
    assert_eq!(verdicts(&rig.fetch_changes("account").await), ["returned"]);
    assert_eq!(rig.service.requests().pop().unwrap().target, target);
}

#[tokio::test]
async fn an_expired_token_from_elsewhere_ends_in_a_whole_snapshot() {
    let rig = Rig::new();
    let token = rig.service.token_for("account");
    rig.service.expire_links("account");
    rig.start(Start { token: Some(&token), ..Start::new("account", &["fax"]) }).await;
    assert!(matches!(rig.try_fetch("account").await, Err(TrackingError::DeadLink { .. })));
    assert_eq!(rig.resync("account").await[0].outcome(), "no changes");
    rig.assert_snapshot_equals_service("account");
}

#[tokio::test]
async fn comparing_lists_only_differences_and_doubts_a_row_that_is_gone() {
    let rig = Rig::new();
    rig.start(Start { mode: Mode::Compare, ..Start::new(BIKES, &["cr1_price"]).pages_of(3) }).await;
    let ids = rig.service.ids(BIKES);
    rig.service.update(BIKES, &ids[0], &[("cr1_price", "1")]);
    rig.service.remove_silently(BIKES, &ids[1]);
    assert_eq!(verdicts(&rig.fetch_changes(BIKES).await), ["updated", "deleted not-in-read"]);
    assert_eq!(rig.fetch(BIKES).await.counts.total(), 0);
    rig.assert_snapshot_equals_service(BIKES);
}

#[tokio::test]
async fn polling_follows_the_services_clock_and_lists_each_write_once() {
    let rig = Rig::new();
    rig.start(Start { mode: Mode::Modifiedon, ..Start::new(BIKES, &["cr1_price"]) }).await;
    let ids = rig.service.ids(BIKES);
    let write = |row: usize, at: jiff::Timestamp| {
        rig.service.update(BIKES, &ids[row], &[("cr1_price", "1"), ("modifiedon", &format!("\"{at:.0}\""))]);
    };
    let last_month = jiff::Timestamp::now() - Duration::from_secs(30 * 24 * 3600);
    // The second shares its time with the first, and the third commits late.
    for (row, at) in [(0, last_month), (1, last_month), (2, last_month - Duration::from_secs(60))] {
        write(row, at);
        assert_eq!(verdicts(&rig.fetch_changes(BIKES).await), ["updated"]);
    }
    assert_eq!(rig.fetch(BIKES).await.counts.total(), 0);
    rig.assert_snapshot_equals_service(BIKES);

    rig.service.delete(BIKES, &ids[3]);
    let fetches = rig.resync(BIKES).await;
    assert_eq!((fetches[0].counts.total(), fetches[1].missed), (0, 1));
    assert_eq!(verdicts(&rig.changes(BIKES, fetches[1].number)), ["deleted not-in-read"]);
}

#[tokio::test]
async fn polling_needs_a_modifiedon_column() {
    let start = Start { mode: Mode::Modifiedon, ..Start::new(CUSTOMERS, &[]) };
    assert!(matches!(Rig::new().try_start(start).await, Err(TrackingError::NoModifiedOn(_))));
}

#[tokio::test]
async fn one_tables_failure_leaves_the_others_fetches_intact() {
    let rig = Rig::new();
    let tables = ["account", "contact", CUSTOMERS];
    for table in tables {
        rig.start(Start::new(table, &[]).pages_of(4)).await;
        rig.service.add_rows(table, 10);
    }
    rig.service.inject(Fault::status(403, "").matching("/contacts").on(2));
    let trackers = rig.session().trackers().unwrap();
    let reports = rig.job().await.perform(&Operation::Fetch { note: None }, trackers).await.unwrap();
    assert_eq!(reports.iter().map(|report| report.outcome.is_ok()).collect_vec(), [true, false, true]);
    rig.fetch("contact").await;
    for table in tables {
        assert_eq!(rig.history(table).fetches[1].counts, Counts { created: 10, ..Counts::default() });
        rig.assert_snapshot_equals_service(table);
    }
}

#[tokio::test]
async fn a_modifiedon_in_the_future_does_not_blind_a_poll() {
    let rig = Rig::new();
    let ids = rig.service.ids(BIKES);
    rig.service.update(BIKES, &ids[0], &[("modifiedon", r#""2099-01-01T00:00:00Z""#)]);
    rig.start(Start { mode: Mode::Modifiedon, ..Start::new(BIKES, &["cr1_name"]) }).await;
    rig.service.update(BIKES, &ids[1], &[("cr1_name", r#""Renamed""#)]);
    assert_eq!(verdicts(&rig.fetch_changes(BIKES).await), ["updated"]);
}
