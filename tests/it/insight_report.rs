//! The insights: their numbers, and the changes that each line stands for.

use dvdelta::demo::{CUSTOMERS, Experiment, VENDORS};
use dvdelta::insight::{Extent, Insights};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::insights::checked;
use crate::support::{Rig, Start};

fn pairs(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| json!([entry[key], entry["changes"]])).collect()
}

#[tokio::test]
async fn three_fetches_add_up() {
    let rig = Rig::new();
    rig.start(Start { ignored: &["description"], ..Start::new("account", &["fax", "telephone1"]) }).await;
    let service = &rig.service;
    let ids = rig.service.ids("account");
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
    assert_eq!(pairs(&json["fetches"], "percent_unchanged"), json!([[25, 4], [50, 4], [100, 1]]));
    assert_eq!(pairs(&json["columns"], "column"), json!([["fax", 4], ["telephone1", 1]]));
    assert_eq!(pairs(&json["ignored_columns"], "column")[0], json!(["description", 1]));
    assert_eq!(pairs(&json["column_sets"], "changes"), json!([[3, 3], [1, 1]]));
    assert_eq!(json["column_sets"][0]["columns"], json!(["fax"]));
    assert_eq!(pairs(&json["returning_rows"], "name"), json!([["Alder Foods", 3]]));
    let users = pairs(&json["users"], "name").as_array().unwrap().iter().map(Value::to_string).sorted().collect_vec();
    assert_eq!(users, [r#"["Ivo Lang",4]"#, r#"["Noor Haddad",4]"#]);
    assert_eq!(pairs(&json["modifiedon_poll_would_miss"], "because"), json!([["deleted", 1], ["not-newer", 1]]));
    assert_eq!(insights.findings[0].title, "4 rows (44%) came back with no difference in the compared columns.");
    assert!(
        insights.findings[0]
            .evidence
            .contains(&"Alder Foods came back in 3 fetches, unchanged in 3 of them.".to_owned())
    );

    let poll = "A modifiedon poll would have missed 2 of 5 real changes";
    assert!(insights.sections[0].lines[0].starts_with(poll), "{insights:?}");

    let (_, second) = checked(&rig, Some(2));
    assert_eq!(pairs(&second["columns"], "column"), json!([["fax", 1]]));
    assert_eq!(second["modifiedon_poll_would_miss"], json["modifiedon_poll_would_miss"]);
    assert!(checked(&rig, Some(0)).0.findings.is_empty());
    assert!(
        Insights::gather(
            &rig.session(),
            &[rig.history("account")],
            Extent { fetch: Some(4), ..Extent::default() },
            &Default::default()
        )
        .is_err()
    );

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
    assert_eq!(
        json["cascades"].as_array().unwrap().iter().map(|cascade| &cascade["table"]).collect_vec(),
        [VENDORS, CUSTOMERS]
    );
    assert_eq!(insights.findings[0].title, "A resync found 1 difference that the feed never reported.");
    assert_eq!(json["modifiedon_poll_would_miss"], json!([]), "these tables have no modifiedon");
    assert_eq!(checked(&rig, Some(2)).0.findings[0].changes, 1);
}
