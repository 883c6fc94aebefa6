//! Recording from now: the proof, coverage, quiet tables, and earlier copies of single rows.

use std::collections::BTreeMap;
use std::time::Duration;

use dvdelta::demo::{CUSTOMERS, Experiment, Fault, MadeToken, Quirks};
use dvdelta::model::TableCoverage;
use itertools::Itertools;
use serde_json::Value;

use crate::support::Rig;

fn lines(out: &str) -> Vec<Value> {
    out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Each table's `how`, followed by its `why`.
fn record(rig: &Rig, options: &str) -> BTreeMap<String, String> {
    let out = rig.succeeds(format!("record --env ENV --format jsonl {options}").trim_end());
    let text = |line: &Value, key: &str| line[key].as_str().unwrap_or_default().to_owned();
    lines(&out.out)
        .iter()
        .map(|line| (text(line, "table"), format!("{} {}", text(line, "how"), text(line, "why"))))
        .collect()
}

/// Each change as `table kind`, sorted.
fn fetch(rig: &Rig) -> Vec<String> {
    let changes = lines(&rig.succeeds("fetch --format jsonl").out);
    changes
        .iter()
        .map(|it| format!("{} {}", it["table"].as_str().unwrap(), it["kind"].as_str().unwrap()))
        .sorted()
        .collect()
}

fn coverage(rig: &Rig) -> BTreeMap<String, String> {
    let session = rig.session();
    let coverage = session.coverage().unwrap().unwrap();
    let describe =
        |it: TableCoverage| (it.table.logical_name, format!("{} {}", it.how.word(), it.why.unwrap_or_default()));
    coverage.tables.into_iter().map(describe).collect()
}

fn with_made_tokens(made_token: MadeToken) -> Rig {
    let rig = Rig::new();
    rig.service.set_quirks(Quirks { made_token, ..Quirks::default() });
    rig
}

fn requests_for(rig: &Rig, table: &str) -> usize {
    rig.service.requests().iter().filter(|request| request.table.as_deref() == Some(table)).count()
}

#[test]
fn no_write_is_lost_whatever_the_service_does_with_a_made_token() {
    use MadeToken::*;
    for made_token in [Accepted, Refused, IgnoredAsEmpty, IgnoredAsBaseline] {
        let rig = with_made_tokens(made_token);
        rig.service.run(Experiment::Edit, Some("contact"));
        let how = record(&rig, "");
        assert_eq!(how["account"].starts_with("feed"), made_token == Accepted, "{made_token:?}: {how:?}");
        assert_eq!(fetch(&rig), [""; 0], "{made_token:?}");

        rig.service.run(Experiment::QualifyLead, None);
        rig.service.run(Experiment::Edit, Some("cr1_bike"));
        rig.service.run(Experiment::Delete, Some("annotation"));
        // An intersect table has no createdon to tell a new row by.
        let mut expected = vec![
            "account created",
            "accountleads returned",
            "annotation deleted",
            "contact created",
            "cr1_bike returned",
            "lead returned",
            "opportunity created",
            "task created",
        ];
        expected.retain(|change| made_token == Accepted || !change.ends_with("deleted"));
        assert_eq!(fetch(&rig), expected, "{made_token:?}");
        assert_eq!(fetch(&rig), [""; 0], "{made_token:?}");

        rig.service.run(Experiment::Edit, Some("cr1_bike"));
        rig.service.run(Experiment::Edit, Some("lead"));
        assert_eq!(fetch(&rig), ["cr1_bike updated", "lead updated"], "{made_token:?}");
        assert!(rig.service.requests().iter().all(|request| request.method == "GET"));
    }
}

#[test]
fn coverage_names_each_gap_and_leaves_the_platform_out() {
    let rig = Rig::new();
    rig.service.drop_column("cr1_bike", "versionnumber");
    let how = record(&rig, "--except team,cr1_sens*");
    assert_eq!(how["account"], "feed ");
    assert_eq!(how["accountleads"], "versions Change tracking is off.");
    assert!(how["cr1_bike"].starts_with("none It has no versionnumber"), "{how:?}");
    assert!(how[CUSTOMERS].starts_with("none") && how[CUSTOMERS].contains("baseline"));
    for left_out in ["team", "cr1_sensorreading", "asyncoperation", "appaction", "ribbonclientmetadata"] {
        assert!(!how.contains_key(left_out), "{left_out}");
    }

    rig.succeeds(&format!("baseline {CUSTOMERS}"));
    assert_eq!(coverage(&rig)[CUSTOMERS], "feed ");
    rig.fails("record acount", 1, "account");
}

#[test]
fn starting_reads_no_table_and_a_quiet_one_costs_one_request() {
    let rig = Rig::new();
    let quiet = rig.service.add_small_tables(200, 1);
    let large = rig.service.add_generated_table("Trip Log", 20_000_000);
    let tables = record(&rig, "").len();
    assert!(rig.service.requests().len() <= 60, "{}", rig.service.requests().len());

    rig.service.run(Experiment::Create, Some(&large));
    rig.service.clear_requests();
    assert_eq!(fetch(&rig), [format!("{large} created")]);
    assert!(quiet.iter().all(|table| requests_for(&rig, table) == 1));
    assert!(rig.service.requests().len() < tables + 10);
    assert_eq!(rig.session().trackers().unwrap().len(), 1);
}

#[test]
fn a_refused_table_is_not_asked_again_but_one_that_failed_is() {
    let rig = Rig::new();
    record(&rig, "");
    let no_right = r#"{"error":{"code":"0x80040220","message":"is missing prvReadTeam privilege"}}"#;
    rig.service.inject(Fault::status(403, no_right).matching("/teams?").always());
    rig.service.inject(Fault::status(500, "").matching("/leads?").always());
    rig.service.run(Experiment::Edit, Some("lead"));
    rig.service.run(Experiment::Edit, Some("contact"));
    let ran = rig.run("fetch");
    assert!(ran.code == 1 && ran.err.contains("lead") && ran.out.contains("1 returned"), "{}{}", ran.out, ran.err);
    assert!(ran.err.contains("prvReadTeam"), "{}", ran.err);

    rig.service.clear_faults();
    rig.service.clear_requests();
    assert_eq!(fetch(&rig), ["lead returned"]);
    assert_eq!(requests_for(&rig, "team"), 0);
    assert!(coverage(&rig)["team"].contains("prvReadTeam"));
}

#[test]
fn a_failure_that_may_pass_proves_nothing() {
    let rig = Rig::new();
    rig.service.inject(Fault::status(500, "").matching("deltatoken").always());
    rig.fails("record --env ENV", 1, "HTTP 500");
    assert!(!rig.path.exists());
}

#[test]
fn a_quiet_table_keeps_its_place_for_longer_than_a_token_lives() {
    for empty_delta_without_link in [false, true] {
        let rig = Rig::new();
        rig.service.set_quirks(Quirks { empty_delta_without_link, ..Quirks::default() });
        record(&rig, "");
        for _ in 0..6 {
            rig.service.advance_clock(Duration::from_hours(5 * 24));
            assert_eq!(fetch(&rig), [""; 0]);
        }
        rig.service.run(Experiment::Delete, Some("annotation"));
        assert_eq!(fetch(&rig), ["annotation deleted"]);
    }
}

#[test]
fn a_quiet_table_whose_token_dies_is_polled_from_the_start() {
    let rig = Rig::new();
    record(&rig, "");
    rig.service.run(Experiment::ExpireLink, Some("lead"));
    assert_eq!(fetch(&rig), ["lead returned"]);
    assert!(coverage(&rig)["lead"].starts_with("versions The feed was refused"));
}

#[test]
fn polling_catches_a_late_commit_once_and_nothing_from_before_the_start() {
    for tracking_forbidden in [false, true] {
        let rig = Rig::new();
        rig.service.set_quirks(Quirks { made_token: MadeToken::Refused, tracking_forbidden, ..Quirks::default() });
        let ids = rig.service.ids("account");
        rig.service.touch("account", &ids[2]);
        assert!(record(&rig, "")["account"].starts_with("versions"));
        let reserved = rig.service.skip_versions(1);
        rig.service.touch("account", &ids[0]);
        assert_eq!(fetch(&rig), ["account returned"]);
        assert_eq!(fetch(&rig), [""; 0]);
        rig.service.commit_late("account", &ids[1], &[("fax", "\"1\"")], reserved);
        assert_eq!(fetch(&rig), ["account returned"]);
        assert_eq!(fetch(&rig), [""; 0]);
    }
}

#[test]
fn a_row_created_just_before_the_start_is_not_called_created() {
    let rig = Rig::new();
    let before = rig.service.add_rows("account", 1).remove(0);
    record(&rig, "account");
    let after = rig.service.add_rows("account", 1).remove(0);
    rig.service.touch("account", &before);
    rig.service.touch("account", &after);
    rig.succeeds("fetch");
    let kinds = rig.changes("account", 1).into_iter().map(|change| (change.id.to_string(), change.kind.word()));
    assert_eq!(kinds.collect_vec(), [(before, "returned"), (after, "created")]);
}

#[test]
fn a_row_named_beforehand_gives_a_diff_on_the_first_try() {
    for form in
        ["ENV/main.aspx?appid=1&pagetype=entityrecord&etn=account&id=%7BID%7D", "ENV/api/data/v9.2/accounts(ID)"]
    {
        let rig = Rig::new();
        let id = rig.service.id_of("account", "Birch Cycles");
        record(&rig, &format!("--row {}", form.replace("ID", &id)));
        // The account looks up its primary contact.
        rig.service.update("contact", &rig.service.id_of("contact", "Tomas Berg"), &[("fax", "\"1\"")]);
        rig.service.update("account", &id, &[("fax", "\"1\"")]);
        assert_eq!(fetch(&rig), ["account updated", "contact updated"]);
    }
    let rig = Rig::new();
    rig.fails("record --env ENV --row Birch+Cycles", 2, "table");
    rig.fails("record account --env ENV --row Nobody", 1, "Nobody");
    record(&rig, "account --columns fax --row Birch+Cycles");
    rig.service.run(Experiment::Edit, Some("account"));
    rig.service.update("account", &rig.service.id_of("account", "Birch Cycles"), &[("fax", "\"2\"")]);
    assert_eq!(fetch(&rig), ["account updated"]);
}

#[test]
fn a_row_written_since_the_start_is_never_its_own_earlier_copy() {
    let rig = Rig::new();
    record(&rig, "account");
    rig.service.run(Experiment::Edit, Some("account"));
    record(&rig, "account --row Birch+Cycles");
    assert_eq!(fetch(&rig), ["account returned"]);
}

#[test]
fn recording_again_keeps_each_place_and_except_stops_a_table() {
    let rig = Rig::new();
    record(&rig, "");
    for table in ["lead", "contact", "account"] {
        rig.service.run(Experiment::Edit, Some(table));
    }
    assert!(record(&rig, "--except contact")["contact"].starts_with("none You stopped"));
    assert_eq!(fetch(&rig), ["account returned", "lead returned"]);
    record(&rig, "--except lead");
    for table in ["lead", "account"] {
        rig.service.run(Experiment::Edit, Some(table));
    }
    assert_eq!(fetch(&rig), ["account updated"]);
}

#[tokio::test]
async fn sizes_survive_a_table_that_cannot_be_counted_and_hidden_entities_say_what_they_lack() {
    let rig = Rig::new();
    let large = rig.service.add_generated_table("Trip Log", 20_000_000);
    let client = rig.client();
    let tables = client.tables().await.unwrap();
    let sizes = client.table_sizes(&tables).await;
    assert_eq!((sizes["account"], sizes[&large]), (40, 20_000_000));
    assert!(!sizes.contains_key("accountleads") && !sizes.contains_key(CUSTOMERS));

    let hidden = client.hidden_entities(&tables).await.unwrap();
    let lacks_tracking = hidden.iter().map(|it| (it.name.as_str(), it.missing_steps().contains("Visible and Change")));
    assert_eq!(
        lacks_tracking.sorted().collect_vec(),
        [("EcoResReleasedProductV2Entity", false), ("InventOnHandEntity", true), ("SalesOrderHeaderV2Entity", false)]
    );
}

#[test]
fn an_unexplained_refusal_loses_no_write_however_long_it_lasts() {
    let unexpected = r#"{"error":{"code":"0x80040216","message":"An unexpected error occurred."}}"#;
    for fetches in [1, 3] {
        let rig = Rig::new();
        record(&rig, "account lea*");
        rig.service.run(Experiment::Edit, Some("lead"));
        rig.service.inject(Fault::status(400, unexpected).matching("/leads?").always());
        let codes = (0..fetches).map(|_| rig.run("fetch").code).collect_vec();
        assert_eq!(codes, [1, 1, 0][..fetches]);
        assert_eq!(coverage(&rig)["lead"].starts_with("none"), fetches == 3);
        rig.service.clear_faults();
        record(&rig, "lea*");
        assert_eq!(fetch(&rig), ["lead returned"]);
    }
}

#[test]
fn the_proof_fails_if_a_named_table_ignores_the_token_or_the_answer_is_not_now() {
    let rig = Rig::new();
    rig.service.inject(Fault::status(200, r#"{"value":[]}"#).matching("contactid,versionnumber&$deltatoken").always());
    assert!(record(&rig, "contact")["contact"].starts_with("versions"));

    let rig = Rig::new();
    let newest = rig.service.ids("task").pop().unwrap();
    let version = rig.service.rows("task")[&newest]["versionnumber"].clone();
    rig.service.run(Experiment::Edit, Some("account"));
    let answer = format!(
        r#"{{"value":[{{"activityid":"{newest}","versionnumber":{version}}}],
        "@odata.deltaLink":"{}/tasks?$deltatoken={version}%2101%2f01%2f2027%2000%3a00%3a00"}}"#,
        rig.service.url()
    );
    rig.service.inject(Fault::status(200, &answer).matching("activityid,versionnumber&$deltatoken").always());
    let ran = rig.succeeds("record --env ENV");
    assert!(ran.err.contains("no token that stands for now"), "{}", ran.err);
    assert_eq!(fetch(&rig), [""; 0]);
}

#[test]
fn a_token_that_is_refused_with_columns_gives_way_to_polling() {
    let rig = Rig::new();
    record(&rig, "");
    let invalid = r#"{"error":{"code":"0x80040203","message":"Invalid argument."}}"#;
    rig.service.inject(Fault::status(400, invalid).matching("subject,versionnumber&$deltatoken").always());
    rig.service.run(Experiment::Edit, Some("lead"));
    assert_eq!(fetch(&rig), ["lead returned"]);
    assert!(coverage(&rig)["lead"].starts_with("versions The feed was refused"));
}

#[test]
fn the_report_says_which_way_was_used() {
    for (made_token, way) in [(MadeToken::Accepted, "follows one"), (MadeToken::Refused, "polled by versionnumber")] {
        let rig = with_made_tokens(made_token);
        record(&rig, "");
        rig.service.run(Experiment::Edit, Some("lead"));
        fetch(&rig);
        rig.succeeds("export --out report.html");
        let report = std::fs::read_to_string(rig.folder.path().join("report.html")).unwrap();
        assert!(report.contains(way) && report.contains("3 not covered"), "{made_token:?}");
    }
}

#[test]
fn the_silence_of_a_quiet_table_that_could_not_be_asked_is_no_evidence() {
    let rig = Rig::new();
    rig.succeeds("record account lea* --env ENV");
    let about_a_lead = || rig.succeeds(&format!("history {}", rig.service.ids("lead")[0])).out;
    rig.service.inject(Fault::status(403, "").matching("/leads?"));
    assert_eq!(rig.run("fetch").code, 1);
    assert!(about_a_lead().contains("The last fetch of lead failed"), "{}", about_a_lead());
    rig.succeeds("fetch");
    assert!(about_a_lead().contains("no fetch has found a write") && !about_a_lead().contains("failed"));
}
