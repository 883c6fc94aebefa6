//! The insights: their numbers, and the changes that each line stands for.

use dvdelta::demo::{CUSTOMERS, Experiment, VENDORS};
use dvdelta::insight::Insights;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Rig, Start};

/// The insights as JSON, after checking that each line filters to as many changes as it counts.
pub fn checked(rig: &Rig, fetch: Option<u32>) -> (Insights, Value) {
    let session = rig.session();
    let histories = session.histories().unwrap();
    let insights = Insights::gather(&session, &histories, fetch, &Default::default()).unwrap();
    for section in insights.sections() {
        for line in &section.lines {
            assert!(line.count <= line.of && line.of > 0, "{line:?}");
            let Some(focus) = &line.focus else { continue };
            let history = histories.iter().find(|history| history.tracker.id == focus.tracker).unwrap();
            let is_one_return = fetch.is_some() && section.title == "Rows that keep returning";
            let listed = focus.versions(&session, history).unwrap().iter().count() as u64;
            assert_eq!(listed, if is_one_return { 1 } else { line.count }, "{line:?}");
        }
    }
    let json = serde_json::to_value(&insights).unwrap();
    (insights, json)
}

fn pairs(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| json!([entry[key], entry["changes"]])).collect()
}

#[tokio::test]
async fn three_fetches_add_up() {
    let rig = Rig::new();
    rig.start(Start { ignored: &["description"], ..Start::new("account", &["fax", "telephone1"]) }).await;
    let (service, ids) = (&rig.service, rig.service.ids("account"));
    service.set_user("Noor Haddad");
    service.update("account", &ids[0], &[("fax", "\"1\""), ("telephone1", "\"1\"")]);
    service.update("account", &ids[2], &[("fax", "\"1\""), ("description", "\"1\"")]);
    service.update("account", &ids[3], &[("fax", "\"1\"")]);
    service.touch("account", &ids[1]);
    rig.fetch("account").await;
    service.set_user("Ivo Lang");
    service.update("account", &ids[1], &[("description", "\"2\"")]);
    service.update("account", &ids[4], &[("fax", "\"1\""), ("modifiedon", "\"2020-01-01T00:00:00Z\"")]);
    service.update("account", &ids[6], &[("modifiedon", "\"2020-01-01T00:00:00Z\"")]);
    service.delete("account", &ids[5]);
    rig.fetch("account").await;
    service.touch("account", &ids[1]);
    rig.fetch("account").await;

    let (insights, json) = checked(&rig, None);
    assert_eq!(json["counts"], json!({"created": 0, "updated": 4, "deleted": 1, "unchanged": 4, "returned": 0}));
    assert_eq!(insights.unchanged_shares(), [25, 50, 100]);
    assert_eq!(pairs(&json["columns"], "column"), json!([["fax", 4], ["telephone1", 1]]));
    assert_eq!(pairs(&json["ignored_columns"], "column")[0], json!(["description", 1]));
    assert_eq!(pairs(&json["column_sets"], "changes"), json!([[3, 3], [1, 1]]));
    assert_eq!(json["column_sets"][0]["columns"], json!(["fax"]));
    assert_eq!(pairs(&json["returning_rows"], "name"), json!([["Alder Foods", 3]]));
    let users = pairs(&json["users"], "name").as_array().unwrap().iter().map(Value::to_string).sorted().collect_vec();
    assert_eq!(users, [r#"["Ivo Lang",4]"#, r#"["Noor Haddad",4]"#]);
    assert_eq!(pairs(&json["modifiedon_poll_would_miss"], "because"), json!([["deleted", 1], ["not-newer", 1]]));
    assert_eq!(insights.findings()[0], "4 of 9 returned rows (44%) had no difference in the compared columns.");
    assert!(insights.findings().contains(&"Alder Foods came back in 3 fetches, unchanged in 3 of them.".to_owned()));

    let (_, second) = checked(&rig, Some(2));
    assert_eq!(pairs(&second["columns"], "column"), json!([["fax", 1]]));
    assert_eq!(second["modifiedon_poll_would_miss"], json["modifiedon_poll_would_miss"]);
    assert!(checked(&rig, Some(0)).0.sections().is_empty());
    assert!(Insights::gather(&rig.session(), &[rig.history("account")], Some(4), &Default::default()).is_err());

    rig.set_compared("account", "fax", false);
    let (_, rejudged) = checked(&rig, None);
    assert_eq!(pairs(&rejudged["columns"], "column"), json!([["telephone1", 1]]));
    assert_eq!(pairs(&rejudged["ignored_columns"], "column")[0], json!(["fax", 3]));
}

#[tokio::test]
async fn several_tables_with_cascades_and_missed_rows() {
    let rig = Rig::new();
    rig.baseline(CUSTOMERS, &["mserp_customergroupid"]).await;
    rig.baseline(VENDORS, &["mserp_dataareaid", "mserp_defaultpaymenttermsname"]).await;
    for experiment in [Experiment::RenameGroup, Experiment::RenameTerms, Experiment::SilentRemoval] {
        rig.service.run(experiment, None);
    }
    rig.resync(CUSTOMERS).await;
    rig.fetch(VENDORS).await;

    let (insights, json) = checked(&rig, None);
    assert_eq!(insights.cascades.iter().map(|cascade| cascade.table.as_str()).collect_vec(), [VENDORS, CUSTOMERS]);
    assert_eq!(insights.findings()[0], "A resync found 1 difference that the feed never reported.");
    assert_eq!(json["modifiedon_poll_would_miss"], json!([]), "these tables have no modifiedon");
    assert_eq!(checked(&rig, Some(2)).0.counts.total(), 1);
}
