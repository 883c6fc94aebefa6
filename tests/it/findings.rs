//! The findings: who causes the traffic, what lies behind a cascade, and what remains.

use dvdelta::demo::Experiment;
use dvdelta::insight::Summary;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::insights::checked;
use crate::support::{Rig, Start};

pub async fn noisy_night() -> Rig {
    let rig = Rig::new();
    rig.baseline("account", &["name", "telephone1", "creditlimit", "exchangerate", "primarycontactid"]).await;
    rig.baseline("contact", &["jobtitle", "telephone1"]).await;
    rig.service.run(Experiment::NoisyNight, None);
    for _ in 0..4 {
        rig.fetch_all().await;
    }
    rig
}

fn titles(summary: &Summary) -> Vec<&str> {
    summary.findings.iter().map(|finding| finding.title.as_str()).collect()
}

pub fn printed(rig: &Rig, arguments: &[&str]) -> String {
    let output = rig.command([arguments, &["--session", "test.dvdelta"]].concat()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn a_noisy_night_is_told_in_numbers_that_add_up() {
    let rig = noisy_night().await;
    let (summary, json) = checked(&rig, None);
    assert!(
        summary.headline.starts_with("76 rows came back")
            && summary.headline.ends_with("3 of them were edits by people."),
        "{summary:?}"
    );
    let starts = [
        "# ERP Sync writes only Exchange Rate: 32 rows of Account (42% of all)",
        "# Marketing Journeys (as Sam Whitlock) saves rows with no visible difference: 28 rows of Contact (37% of all)",
        "Main Phone goes back and forth between # ERP Sync and # Web Shop: 12 writes to 3 rows of Account.",
    ];
    assert!(titles(&summary).iter().zip_eq(starts).all(|(title, start)| title.starts_with(start)), "{summary:?}");
    assert_eq!(summary.findings.iter().map(|it| it.remaining.unwrap()).collect_vec(), [44, 16, 4]);
    assert_eq!(summary.rest.iter().map(|bar| bar.changes).sum::<u64>(), 4);
    let drawn = summary.timeline.unwrap().series.iter().map(|series| series.counts.iter().sum::<u64>()).collect_vec();
    assert_eq!(drawn, [32, 28, 12, 4]);

    let busiest = json!({"table": "account", "by": "# ERP Sync", "caller": null, "application": true, "columns": ["exchangerate"], "changes": 32});
    assert_eq!(json["writers"][0], busiest);
    assert_eq!(json["writers"][1]["caller"], "# Marketing Journeys");
    assert_eq!(
        json["loops"],
        json!([{"table": "account", "column": "telephone1", "rows": 3, "by": ["# ERP Sync", "# Web Shop"], "changes": 12}])
    );
    assert_eq!(json["listeners"], json!([]));
    let suggestion = &json["suggestions"][0];
    assert_eq!(suggestion["select"], "$select=name,creditlimit,telephone1,_primarycontactid_value");
    assert_eq!(suggestion["flow_columns"], "name,creditlimit,telephone1");

    rig.set_compared("account", "exchangerate", false);
    let (rejudged, _) = checked(&rig, None);
    assert_eq!(titles(&rejudged)[0], summary.findings[0].title);
    assert!(summary.findings[0].ignorable.is_some() && rejudged.findings[0].ignorable.is_none());
}

#[tokio::test]
async fn the_command_follows_a_filter_and_gives_each_finding_its_own() {
    let rig = noisy_night().await;
    let json: Value = serde_json::from_str(&printed(
        &rig,
        &["insights", "--where", "table = contact or by ~ Shop", "--format", "json"],
    ))
    .unwrap();
    assert_eq!(json["counts"], json!({"created": 0, "updated": 7, "deleted": 0, "unchanged": 28, "returned": 0}));
    let filter = json["findings"][0]["filter"].as_str().unwrap();
    assert_eq!(printed(&rig, &["show", "--where", filter, "--format", "jsonl"]).lines().count(), 28);
    assert!(printed(&rig, &["insights", "--where", "fetch = 1"]).contains(": 3 writes to 3 rows"));
    let text = printed(&rig, &["insights"]);
    assert!(
        text.contains("Without these, 44 remain.")
            && text.contains("Filtering attributes: name,")
            && !text.contains("Version"),
        "{text}"
    );
}

#[tokio::test]
async fn one_users_edit_of_many_rows_is_a_bulk_write() {
    let rig = Rig::new();
    rig.start(Start { ignored: &["ownerid", "createdon"], ..Start::new("account", &["name"]) }).await;
    rig.service.ids("account").iter().take(30).for_each(|id| rig.service.update("account", id, &[("fax", "\"1\"")]));
    rig.fetch("account").await;
    let (summary, json) = checked(&rig, None);
    assert!(
        titles(&summary)[0].starts_with("A bulk write by Dana Ruiz changed no fetched column: 30 rows"),
        "{summary:?}"
    );
    assert_eq!(json["cascades"], json!([]));
}

/// Sends the row again without moving its stamps, as a cascade may.
fn return_unchanged(rig: &Rig, table: &str, id: &str) {
    let row = &rig.service.rows(table)[id];
    rig.service.update(table, id, &["modifiedon", "_modifiedby_value"].map(|stamp| (stamp, row[stamp].as_str())));
}

/// An account with twelve contacts, and both tables tracked as asked.
async fn family(tracks_accounts: bool) -> (Rig, String, Vec<String>) {
    let rig = Rig::new();
    let parent = rig.service.create("account", &[("name", "\"Gold Ltd\"")]);
    let values = [("fullname", "\"Child\""), ("_parentcustomerid_value", &format!("\"{parent}\""))];
    let children = (0..12).map(|_| rig.service.create("contact", &values)).collect();
    rig.baseline("contact", &["parentcustomerid", "ownerid"]).await;
    if tracks_accounts {
        rig.baseline("account", &["description", "ownerid"]).await;
    }
    (rig, parent, children)
}

#[tokio::test]
async fn a_cascade_names_its_source_or_the_table_that_would_show_it() {
    for is_tracked in [true, false] {
        let (rig, parent, children) = family(is_tracked).await;
        rig.service.update("account", &parent, &[("description", "\"new\"")]);
        children.iter().for_each(|id| return_unchanged(&rig, "contact", id));
        rig.fetch_all().await;
        let (summary, json) = checked(&rig, None);
        let finding = &summary.findings[0];
        if is_tracked {
            assert_eq!(json["cascades"][0]["source"], json!({"table": "account", "id": parent}));
            assert!(
                finding.title.starts_with("Account Gold Ltd was edited (Description); its 12 rows of Contact"),
                "{finding:?}"
            );
        }
        assert_eq!(json["cascades"][0]["source"].is_null(), !is_tracked);
        assert_eq!(finding.table_to_add.as_deref(), (!is_tracked).then_some("account"));
    }
}

#[tokio::test]
async fn children_that_follow_their_parent_are_named_unless_most_stay() {
    let (rig, parent, children) = family(true).await;
    let assign = |owner: &str, children: &[String]| {
        let id = format!("\"{}\"", rig.service.id_of("systemuser", owner));
        let owner = [("_ownerid_value", id.as_str())];
        rig.service.update("account", &parent, &owner);
        children.iter().for_each(|id| rig.service.update("contact", id, &owner));
    };
    assign("Sam Whitlock", &children);
    rig.fetch_all().await;
    assign("Leila Farouk", &children[..3]);
    rig.fetch_all().await;
    rig.service.delete("account", &parent);
    children[..8].iter().for_each(|id| rig.service.delete("contact", id));
    children[8..].iter().for_each(|id| rig.service.update("contact", id, &[("_parentcustomerid_value", "null")]));
    rig.fetch_all().await;

    let (summary, json) = checked(&rig, None);
    let found = json["parent_cascades"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["fetch"], it["behaviour"], it["changes"]]));
    assert_eq!(found.collect::<Value>(), json!([[1, "assign", 12], [3, "delete", 8], [3, "remove-link", 4]]));
    assert!(titles(&summary)[1].starts_with("Account Gold Ltd was deleted; its 8 rows of Contact"), "{summary:?}");
}

#[tokio::test]
async fn many_tables_give_at_most_five_findings() {
    let rig = Rig::new();
    let tables = rig.service.add_small_tables(8, 30);
    for table in &tables {
        rig.baseline(table, &["cr1_name"]).await;
    }
    rig.service.set_user("# Loader");
    for (table, rows) in tables.iter().zip(22..) {
        rig.service.ids(table).iter().take(rows).for_each(|id| rig.service.touch(table, id));
    }
    rig.fetch_all().await;
    let (summary, _) = checked(&rig, None);
    assert_eq!(summary.findings.iter().map(|finding| finding.changes).collect_vec(), [29, 28, 27, 26, 25]);
    assert_eq!((summary.sections[0].title, summary.sections[0].lines.len()), ("Also", 3));
}
