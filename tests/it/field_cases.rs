//! Situations that people who work with change tracking have reported.

use std::time::Duration;

use dvdelta::demo::{Fault, Quirks};
use dvdelta::model::{Computed, Kind, Role, Selection, names};
use dvdelta::problem::{Problem, Remedy};
use dvdelta::tracking::{Operation, TrackingError};
use itertools::Itertools;

use crate::support::{Rig, Start, verdicts};

const DAY: Duration = Duration::from_secs(24 * 3600);

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in: {text}");
    }
}

#[tokio::test]
async fn an_expired_link_names_the_environments_retention_and_offers_a_resync() {
    let rig = Rig::new();
    let issued = (jiff::Timestamp::now() - 20 * DAY).strftime("1!%m/%d/%Y %H:%M:%S").to_string();
    let before = rig.start(Start { token: Some(&issued), ..Start::new("account", &["fax"]) }).await;
    let problem = Problem::from(rig.try_fetch("account").await.unwrap_err());
    assert_says(&problem.to_string(), &["has expired: it is 20 d old", "14 days", "0x80044352", "resync"]);
    assert_eq!(
        (problem.remedy, rig.fetches_and_cursor("account")),
        (Some(Remedy::Resync), (before.fetches, before.cursor))
    );
}

#[tokio::test]
async fn a_young_link_that_expires_on_page_two_is_not_blamed_on_age() {
    let rig = Rig::new();
    let before = rig.start(Start::new("account", &["fax"]).pages_of(5)).await;
    rig.service.add_rows("account", 12);
    rig.service.on_request(|service, request| {
        if request.page == Some(2) && request.target.contains("deltatoken") {
            service.expire_links("account");
        }
    });
    assert_says(&rig.try_fetch("account").await.unwrap_err().to_string(), &["not from age", "definition"]);
    assert_eq!(rig.fetches_and_cursor("account"), (before.fetches, before.cursor));
    assert_eq!(rig.resync("account").await[0].outcome(), "12 created");
}

#[tokio::test]
async fn a_refused_tracked_read_names_the_privilege_and_asks_for_no_sign_in() {
    let rig = Rig::new();
    rig.service.set_quirks(Quirks { tracking_forbidden: true, ..Quirks::default() });
    let problem = Problem::from(rig.try_start(Start::new("account", &[])).await.unwrap_err());
    assert_says(&problem.to_string(), &["prvReadAccount", "organization level"]);
    assert_eq!((problem.remedy, rig.session().trackers().unwrap()), (None, Vec::new()));
}

#[tokio::test]
async fn thousands_of_tables_are_listed_without_their_columns() {
    let rig = Rig::new();
    rig.service.set_quirks(Quirks { all_columns_stall: true, table_type_rejected: true, ..Quirks::default() });
    rig.service.add_tables(2000);
    assert!(rig.client().tables().await.unwrap().len() > 2000);
    assert!(rig.service.requests().iter().all(|request| !request.target.contains("Attributes")));
}

#[tokio::test]
async fn a_baseline_that_gets_no_link_with_labels_is_read_again_without() {
    let rig = Rig::new();
    rig.service.set_quirks(Quirks { no_link_with_annotations: true, ..Quirks::default() });
    let history = rig.start(Start::new("account", &["industrycode"]).pages_of(10)).await;
    assert!(history.delta_link().is_some() && !history.tracker.labels);
    rig.service.update("account", &rig.service.ids("account")[0], &[("industrycode", "3")]);
    let change = rig.fetch_changes("account").await.remove(0);
    let difference = change.differences(&history.tracker).find(|difference| difference.compared).unwrap();
    assert_eq!(difference.new.shown_in(difference.column).unwrap(), "Services");
    rig.assert_snapshot_equals_service("account");
}

#[tokio::test]
async fn a_baseline_without_a_link_has_failed() {
    let rig = Rig::new();
    let plan = rig.plan(Start::new("account", &[])).await.unwrap();
    rig.service.set_quirks(Quirks { tracking_off_is_200: true, ..Quirks::default() });
    rig.service.set_tracking("account", false);
    let report = rig.job().await.start_all(vec![plan]).await.unwrap().remove(0);
    assert!(matches!(report.outcome, Err(TrackingError::NoDeltaLink)));
    assert_eq!(rig.session().trackers().unwrap(), []);
}

#[tokio::test]
async fn a_paged_delta_is_read_to_its_end_through_links_kept_byte_for_byte() {
    let rig = Rig::new();
    rig.start(Start::new("account", &["fax"]).pages_of(5)).await;
    rig.service.add_rows("account", 11);
    rig.service.clear_requests();
    assert_eq!(rig.fetch("account").await.outcome(), "11 created");
    let pages = rig.service.requests().into_iter().filter(|request| request.page.is_some()).collect_vec();
    assert_eq!(pages.iter().map(|request| request.target.contains("%253c")).collect_vec(), [false, true, true]);
    assert!(pages.iter().map(|request| &request.prefer).all_equal());
    assert_eq!(rig.session().requests(rig.history("account").tracker.id, 1).unwrap().len(), 3);
    assert_eq!(rig.fetch("account").await.outcome(), "no changes");
}

#[tokio::test]
async fn a_414_is_blamed_on_the_column_list_and_shows_no_html() {
    let rig = Rig::new();
    rig.service.set_quirks(Quirks { max_url_length: Some(400), ..Quirks::default() });
    let error = rig.try_start(Start { all_columns: true, ..Start::new("account", &[]) }).await.unwrap_err();
    let said = Problem::from(error).to_string();
    assert!(said.contains("column list is too long") && !said.contains('<'), "{said}");
}

#[tokio::test]
async fn a_column_list_that_leaves_its_links_no_room_is_refused_before_any_row_is_read() {
    let rig = Rig::new();
    let table = rig.service.add_wide_table(3000);
    let columns = rig.client().columns(names::find(&rig.client().tables().await.unwrap(), &table).unwrap()).await;
    let columns = columns.unwrap();
    let mut length = 0;
    let fitting = columns.iter().map(|column| column.property.as_str()).take_while(|name| {
        length += name.len() + 1;
        length < 32_000
    });
    let error = rig.try_start(Start::new(&table, &fitting.collect_vec())).await.unwrap_err();
    assert_says(&Problem::from(error).to_string(), &["column list is too long"]);
    assert!(rig.service.requests().iter().all(|request| request.page.is_none()));
}

#[tokio::test]
async fn an_id_sent_several_times_is_one_change_and_the_last_copy_wins() {
    let rig = Rig::new();
    rig.start(Start::new("account", &["fax"]).pages_of(1)).await;
    rig.service.set_quirks(Quirks { repeats_within_pages: true, repeats_across_pages: true, ..Quirks::default() });
    for id in &rig.service.ids("account")[..2] {
        rig.service.update("account", id, &[("fax", r#""new""#)]);
    }
    let changes = rig.fetch_changes("account").await;
    assert_eq!(changes.iter().map(|it| (it.kind, it.repeats)).collect_vec(), [(Kind::Updated, 2), (Kind::Updated, 1)]);
    rig.assert_snapshot_equals_service("account");
}

#[tokio::test]
async fn a_deletion_of_a_row_never_returned_has_no_values() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    rig.service.delete("account", &rig.service.create("account", &[]));
    let changes = rig.fetch_changes("account").await;
    assert_eq!((verdicts(&changes), changes[0].record()), (vec!["deleted never-seen".to_owned()], None));
    rig.assert_snapshot_equals_service("account");
}

#[tokio::test]
async fn a_renamed_owner_is_not_a_changed_lookup() {
    let rig = Rig::new();
    let owner = rig.baseline("account", &["ownerid"]).await.tracker.layout.position("ownerid").unwrap();
    rig.service.rename_user("Dana Ruiz", "Dana Holm");
    rig.service.touch("account", &rig.service.id_of("account", "Birch Cycles"));
    let change = rig.fetch_changes("account").await.remove(0);
    let labels = [change.before(), change.after()].map(|row| row.unwrap().cell(owner).label.text().unwrap());
    assert_eq!((change.kind, labels), (Kind::Unchanged, ["Dana Ruiz".into(), "Dana Holm".into()]));
    assert_eq!(rig.resync("account").await[1].outcome(), "no changes");
}

#[tokio::test]
async fn a_resync_reports_a_formulas_drift_and_a_row_lost_without_a_deletion() {
    let rig = Rig::new();
    let layout = rig.baseline("account", &["cr1_daystorenewal"]).await.tracker.layout;
    assert_eq!(layout.columns[layout.position("cr1_daystorenewal").unwrap()].computed, Some(Computed::Formula));
    let ids = rig.service.ids("account");
    rig.service.update_silently("account", &ids[0], &[("cr1_daystorenewal", "1")]);
    rig.service.remove_silently("account", &ids[1]);
    assert_eq!(rig.fetch("account").await.outcome(), "no changes");
    assert_eq!(rig.resync("account").await[1].outcome(), "1 updated, 1 deleted; 2 missed by the feed");
    rig.assert_snapshot_equals_service("account");
}

#[tokio::test]
async fn a_changed_row_with_an_older_modifiedon_is_updated() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    let values = [("fax", r#""1""#), ("modifiedon", r#""2001-01-01T00:00:00Z""#)];
    rig.service.update("account", &rig.service.ids("account")[0], &values);
    assert_eq!(verdicts(&rig.fetch_changes("account").await), ["updated"]);
}

#[tokio::test]
async fn all_columns_leaves_out_files_and_images() {
    let rig = Rig::new();
    let tables = rig.client().tables().await.unwrap();
    for (table, left_out) in [("account", &["cr1_contract", "entityimage"][..]), ("annotation", &["documentbody"])] {
        let table = names::find(&tables, table).unwrap();
        let mut selection = Selection::new(table.clone(), rig.client().columns(table).await.unwrap());
        selection.choose_all();
        let off = selection.columns().iter().filter(|(_, role)| *role == Role::Off);
        assert_eq!(off.map(|(column, _)| &column.logical_name).sorted().collect_vec(), left_out);
    }
}

#[tokio::test]
async fn two_megabyte_notes_shrink_the_page_and_are_kept_whole() {
    let rig = Rig::new();
    let usual = rig.baseline("annotation", &["documentbody"]).await.tracker.page_size;
    let body = format!("\"{}\"", "QUJD".repeat(1 << 19));
    let ids = (0..13).map(|_| rig.service.create("annotation", &[("documentbody", &body)])).collect_vec();
    let changes = rig.fetch_changes("annotation").await;
    let tracker = rig.history("annotation").tracker;
    let position = tracker.layout.position("documentbody").unwrap();
    assert_eq!(changes.iter().map(|change| change.id.to_string()).collect_vec(), ids);
    assert!(changes.iter().all(|change| change.after().unwrap().cell(position).value.json() == body));
    assert_eq!(rig.service.requests().pop().unwrap().page.map(|page| page > 1), Some(true));
    assert_eq!(tracker.page_size, usual, "one large delta must not slow every later one");
}

#[tokio::test]
async fn a_throttled_page_counts_down_and_can_be_cancelled() {
    let rig = Rig::new();
    let before = rig.start(Start::new("account", &["fax"]).pages_of(5)).await;
    rig.service.add_rows("account", 8);
    rig.service.inject(Fault::throttle(600).on(2));
    let job = rig.job().await;
    let watch = async {
        while job.progress_set.progress().first().is_none_or(|progress| progress.waiting.is_none()) {
            tokio::task::yield_now().await;
        }
        let shown = job.progress_set.progress()[0].in_words();
        job.cancel.cancel();
        shown
    };
    let (reports, shown) =
        tokio::join!(job.perform(&Operation::Fetch { note: None }, vec![before.tracker.clone()]), watch);
    assert_says(&shown, &["Dataverse is busy; retry 1 of 8 in "]);
    assert!(matches!(reports.unwrap()[0].outcome, Err(TrackingError::Cancelled)));
    assert_eq!(rig.history("account"), before);
    drop(job);
    assert_eq!(rig.fetch("account").await.outcome(), "8 created");
}

#[tokio::test]
async fn the_forms_of_other_odata_servers_are_accepted() {
    let rig = Rig::new();
    let history = rig.baseline("account", &["fax"]).await;
    let ids = rig.service.ids("account");
    let link = history.delta_link().unwrap();
    let url = |row: usize| format!("{}/api/data/v9.2/accounts({})", rig.service.url(), ids[row]);
    let page = serde_json::json!({"@odata.deltaLink": "not yet", "@odata.nextLink": format!("{link}&x"), "value": [
        {"@odata.context": "#accounts/$deletedEntity", "id": url(0)},
        {"@removed": {"reason": "deleted"}, "@id": url(1)},
        {"accountid": ids[2], "fax": "new", "extra": [1]},
    ]});
    rig.service.inject(Fault::status(200, &page.to_string()));
    rig.service.inject(Fault::status(200, &serde_json::json!({"@deltaLink": link, "value": []}).to_string()));
    assert_eq!(verdicts(&rig.fetch_changes("account").await), ["deleted", "deleted", "updated"]);
    assert_eq!(rig.history("account").delta_link(), Some(link));
}

/// What the command wrote to stdout and then to stderr.
fn said(rig: &Rig, line: &str, code: i32) -> String {
    let output = rig.command(line.split(' ').chain(["--env", rig.service.url()])).output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn tables_are_listed_with_tracking_on_off_or_locked() {
    let rig = Rig::new();
    let listed = said(&rig, "tables", 0);
    for (table, tracking) in [("account ", " on "), ("cr1_bike ", " off "), ("asyncoperation ", " locked ")] {
        assert!(listed.lines().any(|line| line.starts_with(table) && line.contains(tracking)), "{listed}");
    }
    assert_says(&listed, &["Track changes", "cannot be undone"]);
    assert_says(&said(&rig, "baseline cr1_bike --session test.dvdelta", 1), &["Track changes", "compare"]);
    assert_says(&said(&rig, "baseline asyncoperation --session test.dvdelta", 1), &["does not allow"]);
}

#[test]
fn a_missing_finance_and_operations_table_gets_the_steps_in_order() {
    let advice = said(&Rig::new(), "baseline mserp_salesorderheaderv2entity --session test.dvdelta", 1);
    let places =
        ["row version change tracking", "make the table visible", "Track changes"].map(|step| advice.find(step));
    assert!(places[0].is_some() && places.is_sorted(), "{advice}");
}

#[test]
fn a_lookup_is_selected_by_its_web_api_name_however_it_was_typed() {
    let rig = Rig::new();
    said(&rig, "baseline account --session test.dvdelta --columns OwnerId,owneridname", 0);
    let read = rig.service.requests().into_iter().find(|request| request.page.is_some()).unwrap().target;
    assert_eq!((read.matches("ownerid").count(), read.matches("_ownerid_value").count()), (1, 1), "{read}");
    rig.assert_snapshot_equals_service("account");
}
