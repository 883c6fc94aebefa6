//! `causes`: what is asked, what is saved, and what a refusal costs.

use std::fs;

use dvdelta::demo::{CUSTOMERS, Experiment, Quirks};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::findings::{noisy_night, printed};
use crate::support::insights::checked;
use crate::support::{Rig, Start};

fn asked(rig: &Rig) -> Value {
    serde_json::from_str(&printed(rig, &["causes", "--format", "json"])).unwrap()
}

fn fires(json: &Value) -> Vec<String> {
    let line =
        |it: &Value| format!("{} {}: {}", it["kind"].as_str().unwrap(), it["name"].as_str().unwrap(), it["fires"]);
    json["listeners"].as_array().unwrap().iter().map(line).collect()
}

const ALL_FIRES: [&str; 7] = [
    "service-bus Send account to warehouse: 46",
    "flow Notify owner: 46",
    "dual-write Customers V3 (accounts): 14",
    "plugin Check credit limit: 1",
    "webhook Tell the shop: 0",
    "workflow Welcome letter: 0",
    "flow Open an account for a new contact: 0",
];

#[tokio::test]
async fn answers_are_saved_for_offline_findings_without_their_secrets() {
    let rig = noisy_night().await;
    rig.service.clear_requests();
    assert_eq!(asked(&rig)["gaps"], json!([]));
    let requests = rig.service.requests();
    assert!(requests.len() < 30 && requests.iter().all(|request| request.method == "GET"), "{}", requests.len());
    assert!(!String::from_utf8_lossy(&fs::read(&rig.path).unwrap()).contains("demo-secret"));

    let (summary, json) = checked(&rig, None);
    assert_eq!(fires(&json), ALL_FIRES);
    let evidence = summary.findings[0].evidence.join(" ");
    for expected in [
        "start the flow \"Notify owner\", which has no column filter: at least 32 runs.",
        "The flow \"Refresh exchange rates\" is set up to write this",
        "\"Nightly rate load\" ran",
        "only a hint",
    ] {
        assert!(evidence.contains(expected), "{evidence}");
    }
    assert_eq!(json["listeners"][6]["conditional"], true);
    assert!(!summary.findings[2].evidence.join(" ").contains("Open an account"), "it only creates rows");
    assert!(!summary.findings[1].evidence.join(" ").contains("Nightly"));
    assert!(printed(&rig, &["insights"]).contains("Leila Farouk deleted 1 row of Account: "));

    printed(&rig, &["export", "--out", "masked.html", "--without-data"]);
    let masked = fs::read_to_string(rig.folder.path().join("masked.html")).unwrap();
    assert_eq!(masked.matches("<article").count(), summary.findings.len());
    for private in
        ["ERP Sync", "Web Shop", "Marketing", "Whitlock", "Leila", "Notify owner", "Nightly", "555-", "Customers V3"]
    {
        assert!(!masked.contains(private), "{private}");
    }
}

#[tokio::test]
async fn a_refusal_costs_only_its_own_section_and_keeps_earlier_answers() {
    let rig = noisy_night().await;
    let lacking = Quirks {
        lacking_privileges: vec!["prvReadSdkMessageProcessingStep", "prvReadAuditSummary"],
        ..Quirks::default()
    };
    rig.service.set_quirks(lacking.clone());
    let json = asked(&rig);
    assert_eq!(fires(&json), [ALL_FIRES[1], ALL_FIRES[2], ALL_FIRES[5], ALL_FIRES[6]]);
    let gaps = json["gaps"].to_string();
    assert!(lacking.lacking_privileges.iter().all(|privilege| gaps.contains(privilege)), "{gaps}");

    rig.service.set_quirks(Quirks::default());
    asked(&rig);
    rig.service.set_quirks(lacking);
    let json = asked(&rig);
    assert_eq!(fires(&json).iter().sorted().collect_vec(), ALL_FIRES.iter().sorted().collect_vec());
    assert_eq!(json["audit"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn audit_gives_the_earlier_values_of_a_row_without_a_copy_and_changes_no_verdict() {
    for audit_changedata_rejected in [false, true] {
        let rig = Rig::new();
        rig.service.set_quirks(Quirks { audit_changedata_rejected, ..Quirks::default() });
        let token = rig.service.token_for("account");
        rig.start(Start { token: Some(&token), ..Start::new("account", &["telephone1"]) }).await;
        let id = rig.service.id_of("account", "Birch Cycles");
        rig.service.update("account", &id, &[("telephone1", "\"1\""), ("description", "\"not fetched\"")]);
        rig.fetch("account").await;
        let text = printed(&rig, &["causes"]);
        assert!(
            text.contains("From audit\n  Account Birch Cycles, before Dana Ruiz wrote it: Main Phone was 555-0100.\n"),
            "{text}"
        );
        assert_eq!(checked(&rig, None).1["counts"]["returned"], 1);
    }
}

#[tokio::test]
async fn only_a_step_on_a_data_event_surely_fires_for_a_write_in_finance_and_operations() {
    let rig = Rig::new();
    rig.baseline(CUSTOMERS, &["mserp_creditlimit"]).await;
    rig.service.run(Experiment::BulkUpdate, Some(CUSTOMERS));
    rig.fetch(CUSTOMERS).await;
    let json = asked(&rig);
    let listeners =
        json["listeners"].as_array().unwrap().iter().map(|it| json!([it["name"], it["fires"], it["conditional"]]));
    assert_eq!(
        listeners.collect::<Value>(),
        json!([["Check customer edits", 6, true], ["Pass customer changes on", 6, false]])
    );
}
