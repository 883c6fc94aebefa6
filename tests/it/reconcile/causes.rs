//! What the history says about each mismatch.

use serde_json::json;

use super::*;
use crate::support::Start;

#[tokio::test]
async fn the_demos_staging_export_has_one_mismatch_of_each_story() {
    let rig = Rig::new();
    rig.start(Start { all_columns: true, ..Start::new("account", &["creditlimit"]) }).await;
    let ids = rig.service.ids("account");
    let staging = rig.service.staging_export();
    reconcile(&rig, &staging, &[]).says(0, "no mismatches").says(0, "only in the target, and not compared: LoadedBy.");

    rig.fetch("account").await;
    let found = rig.resync("account").await.pop().unwrap().number;
    let before = fs::read(&rig.path).unwrap();
    let lines = reconcile(&rig, &staging, &[]).lines();
    let limit = json!({"creditlimit": {"dataverse": 2500, "target": 1000}});
    let city = json!({"address1_city": {"dataverse": "Tacoma", "target": "Denver"}});
    let line = |id: &str, status, changes, cause, fetch| json!({"key": id, "status": status, "id": id, "changes": changes, "cause": cause, "fetch": fetch});
    let expected = [
        line(&ids[0], "different", limit, "not-applied", 1),
        line(&ids[2], "different", city, "missed-by-feed", found),
        line(&ids[1], "extra", json!({}), "not-applied", 1),
    ];
    assert_eq!(lines, expected);
    assert!(fs::read(&rig.path).unwrap() == before, "the session was written to");
}

#[tokio::test]
async fn a_cause_needs_a_state_that_the_row_really_had() {
    let names = ["late", "wrong", "half", "renumbered", "gone", "vanished", "absent", "resent", "back"];
    let (rig, ids) = with_accounts(&names.map(|name| json!({"accountnumber": name, "fax": "0", "telephone1": "0"})));
    rig.baseline("account", &["accountnumber", "fax", "telephone1"]).await;
    let set = |row: usize, column, value: &str| {
        rig.service.update("account", &ids[row], &[(column, &json!(value).to_string())])
    };
    [0, 1, 2, 6, 8].into_iter().for_each(|row| set(row, "fax", "1"));
    rig.fetch("account").await;
    [(0, "fax", "2"), (2, "telephone1", "2"), (3, "accountnumber", "renamed"), (8, "fax", "0")]
        .into_iter()
        .for_each(|it| set(it.0, it.1, it.2));
    rig.service.delete("account", &ids[4]);
    create(&rig, &json!({"accountnumber": "new"}));
    rig.fetch("account").await;
    set(0, "fax", "3");
    rig.service.remove_silently("account", &ids[5]);
    rig.service.update_silently("account", &ids[7], &[("fax", r#""1""#)]);
    assert_eq!(rig.resync("account").await.pop().unwrap().number, 4);
    rig.service.touch("account", &ids[7]);
    rig.fetch("account").await;

    let target = "accountnumber,fax,telephone1\nlate,1,0\nwrong,9,0\nhalf,0,2\nrenumbered,0,0\ngone,0,0\nvanished,0,0\n\
        resent,0,0\nback,1,0\nstranger,0,0";
    let expected = [
        "absent missing",
        "back different fax not-applied 2",
        "gone extra not-applied 2",
        "half different fax",
        "late different fax not-applied 2",
        "new missing not-applied 2",
        "renamed missing not-applied 2",
        "renumbered extra not-applied 2",
        "resent different fax not-applied 5",
        "stranger extra",
        "vanished extra missed-by-feed 4",
        "wrong different fax",
    ];
    assert_eq!(reconcile(&rig, target, BY_NUMBER).briefly(), expected);
}

#[tokio::test]
async fn the_feed_is_credited_only_with_what_it_sent() {
    let (rig, ids) = with_accounts(&[json!({"fax": "0"})]);
    rig.start(Start { mode: dvdelta::model::Mode::Compare, ..Start::new("account", &["fax"]) }).await;
    rig.service.update("account", &ids[0], &[("fax", r#""1""#)]);
    rig.fetch("account").await;
    assert_eq!(reconcile(&rig, format!("id,fax\n{},0", ids[0]), &[]).briefly(), [format!("{} different fax", ids[0])]);
}

#[tokio::test]
async fn a_row_that_came_and_went_between_fetches_is_an_unapplied_deletion() {
    let (rig, ids) = with_accounts(&[json!({})]);
    rig.baseline("account", &["fax"]).await;
    let brief = create(&rig, &json!({}));
    rig.service.delete("account", &brief);
    rig.fetch("account").await;
    assert_eq!(
        reconcile(&rig, format!("{}\n{brief}\n", ids[0]), &[]).briefly(),
        [format!("{brief} extra not-applied 1")]
    );
}

#[tokio::test]
async fn a_partial_snapshot_claims_no_extra_row() {
    let (rig, ids) = with_accounts(&["a", "b"].map(|number| json!({"accountnumber": number, "fax": "0"})));
    let token = rig.service.token_for("account");
    rig.start(Start { token: Some(&token), ..Start::new("account", &["accountnumber", "fax"]) }).await;
    rig.service.update("account", &ids[0], &[("fax", r#""1""#)]);
    rig.fetch("account").await;
    let ran = reconcile(&rig, "accountnumber,fax\na,0\nb,0", BY_NUMBER);
    assert_eq!(ran.says(4, "partial, so no row is called extra, and 1 row").briefly(), ["a different fax"]);
}

#[tokio::test]
async fn a_wrong_match_is_set_aside_but_an_unapplied_bulk_update_is_not() {
    let (rig, ids) = with_accounts(
        &(0..20)
            .map(|n| json!({"accountnumber": format!("n{n}"), "fax": "f", "telephone1": "old", "name": "N"}))
            .collect_vec(),
    );
    rig.baseline("account", &["accountnumber", "fax", "telephone1"]).await;
    let rows = (0..20).map(|n| format!("n{n},other,old,{}", if n == 3 { "M" } else { "N" })).join("\n");
    let target = format!("accountnumber,fax,telephone1,name\n{rows}");
    assert_eq!(
        reconcile(&rig, &target, BY_NUMBER).says(4, "fax differs from the target's fax in 20 of 20").briefly(),
        ["n3 different name"]
    );
    reconcile(&rig, &target, &["--key", "accountnumber", "--ignore", "name"]).says(4, "likely a wrong match");
    reconcile(&rig, &target, &["--key", "accountnumber", "--where", "status = missing"])
        .says(4, "likely a wrong match");
    assert_eq!(reconcile(&rig, &target, &["--key", "accountnumber", "--compare", "fax"]).lines().len(), 20);

    ids.iter().for_each(|id| rig.service.update("account", id, &[("telephone1", r#""new""#)]));
    rig.fetch("account").await;
    let found = reconcile(&rig, &target, &["--key", "accountnumber", "--ignore", "name,fax"]).briefly();
    assert!(
        found.len() == 20 && found.iter().all(|line| line.ends_with("different telephone1 not-applied 1")),
        "{found:?}"
    );
}
