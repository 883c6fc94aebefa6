//! The command line's contract: streams, formats and exit codes.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use dvdelta::demo::{Experiment, Fault};
use serde_json::{Value, json};

use crate::support::{Ran, Rig};

fn run(rig: &Rig, line: &str) -> Ran {
    rig.command(rig.arguments(line)).output().unwrap().into()
}

#[track_caller]
fn succeed(rig: &Rig, line: &str) -> String {
    let ran = run(rig, line);
    assert_eq!(ran.code, 0, "{line}: {}", ran.err);
    ran.out
}

#[track_caller]
fn fail(rig: &Rig, line: &str, code: i32, says: &str) {
    let ran = run(rig, line);
    assert!(ran.code == code && ran.err.contains(says) && ran.out.is_empty(), "{line}: {} {}", ran.code, ran.err);
}

fn lines(out: &str) -> Vec<Value> {
    out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn baseline_fetch_show_insights_and_export_agree() {
    let rig = Rig::new();
    let session = "--session test.dvdelta";
    let out = succeed(&rig, &format!("baseline ACCOUNTS {session} --env ENV --columns $select=Main+Phone;creditlimit"));
    assert!(out.contains("40 rows"), "{out}");
    rig.service.run(Experiment::BusyMorning, Some("account"));

    let fetched = succeed(&rig, &format!("fetch {session} --format jsonl --note after+lunch"));
    let changes = lines(&fetched);
    assert_eq!(
        changes.iter().map(|it| it["kind"].as_str().unwrap()).collect::<Vec<_>>(),
        ["created", "updated", "unchanged", "unchanged", "deleted"]
    );
    assert_eq!(changes[1]["changes"]["telephone1"], json!({"old": "555-0100", "new": "555-0142"}));

    rig.service.clear_requests();
    assert_eq!(succeed(&rig, &format!("show {session} --format jsonl")), fetched);
    assert_eq!(lines(&succeed(&rig, &format!("show {session} --format jsonl --only created,Deleted"))).len(), 2);
    assert!(succeed(&rig, &format!("show {session} --format summary")).contains("after lunch"));
    assert_eq!(succeed(&rig, &format!("show {session} --fetch 0 --format jsonl")), "");
    assert_eq!(lines(&succeed(&rig, &format!("insights {session} --format json")))[0]["counts"]["unchanged"], 2);
    succeed(&rig, &format!("export {session} --out all.jsonl"));
    assert_eq!(std::fs::read_to_string(rig.folder.path().join("all.jsonl")).unwrap(), fetched);
    fail(&rig, &format!("export {session} --out all.jsonl --snapshot"), 1, "--force");
    assert_eq!(rig.service.requests().len(), 0);
}

#[test]
fn roles_follow_columns_all_columns_and_ignore() {
    let rig = Rig::new();
    let roles = |options: &str, tracker: &str| {
        succeed(&rig, &format!("baseline account --session test.dvdelta --env ENV {options}"));
        let tracker = rig.history(tracker).tracker;
        ["name", "fax", "telephone1", "modifiedon", "entityimage"]
            .map(|name| tracker.layout.position(name).map(|at| tracker.compared.contains(at)))
    };
    let compared = Some(true);
    let ignored = Some(false);
    let off = None;
    assert_eq!(roles("--columns fax,modifiedon", "account"), [ignored, compared, off, ignored, off]);
    assert_eq!(roles("--columns fax --all-columns", "account-2"), [ignored, compared, ignored, ignored, off]);
    assert_eq!(roles("--ignore fax", "account-3"), [compared, ignored, compared, ignored, off]);
}

#[test]
fn mistakes_name_the_next_step_and_leave_no_file() {
    let rig = Rig::new();
    fail(&rig, "baseline acount --session test.dvdelta --env ENV", 1, "account (Account)");
    fail(&rig, "baseline account --session test.dvdelta --env ENV --columns telphone1", 1, "telephone1");
    fail(&rig, "baseline bike --session test.dvdelta --env ENV", 1, "Track changes");
    fail(&rig, "baseline account --session test.dvdelta", 2, "--env");
    fail(&rig, "baseline --from-token nonsense --session test.dvdelta --env ENV", 2, "single quotes");
    fail(&rig, "fetch --session test.dvdelta", 1, "no session");
    fail(&rig, "fecth", 2, "`dvdelta fetch`");
    fail(&rig, "demo", 2, "needs a terminal");
    rig.service.inject(Fault::status(403, ""));
    fail(&rig, "baseline account --session test.dvdelta --env ENV", 1, "HTTP 403");
    assert!(!rig.path.exists());

    succeed(&rig, "baseline account --session test.dvdelta --env ENV");
    fail(&rig, "show --session test.dvdelta --fetch 7", 1, "latest is fetch 0");
    fail(&rig, "show --session test.dvdelta --table contact", 1, "Its trackers are: account");
    fail(&rig, "fetch --session test.dvdelta --env http://127.0.0.1:1", 2, "belongs to");
    fail(&rig, "fetch --session test.dvdelta --watch soon", 2, "30s");
}

#[test]
fn without_a_terminal_a_missing_sign_in_fails_instead_of_waiting() {
    let rig = Rig::new();
    let output = rig.command(rig.arguments("tables --env ENV")).env_remove("DVDELTA_TOKEN").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("dvdelta login"));
}

#[test]
fn a_dead_link_exits_3_beside_the_other_tables_changes_and_resync_recovers() {
    let rig = Rig::new();
    for table in ["account", "contact"] {
        succeed(&rig, &format!("baseline {table} --session test.dvdelta --env ENV"));
        rig.service.run(Experiment::Edit, Some(table));
    }
    rig.service.expire_links("account");
    let ran = run(&rig, "fetch --session test.dvdelta --format jsonl");
    assert!(ran.code == 3 && ran.err.contains("dvdelta resync"), "{}", ran.err);
    assert_eq!(lines(&ran.out)[0]["table"], "contact");
    let recovered = lines(&succeed(&rig, "resync --session test.dvdelta --table account --format jsonl"));
    assert_eq!((&recovered[0]["kind"], &recovered[0]["missed"]), (&json!("updated"), &json!(false)));

    rig.service.drop_column("account", "fax");
    fail(&rig, "resync --session test.dvdelta --table account", 1, "--drop fax");
    succeed(&rig, "resync --session test.dvdelta --drop Fax");
    succeed(&rig, "fetch --session test.dvdelta");
    assert!(rig.history("contact").tracker.layout.select().contains("fax"));
}

#[test]
fn a_delta_link_alone_names_environment_table_and_columns() {
    let rig = Rig::new();
    let link = format!(
        "ENV/api/data/v9.2/accounts?$select=fax&$deltatoken={}",
        rig.service.token_for("account").replace(' ', "+")
    );
    rig.service.run(Experiment::Edit, Some("account"));
    fail(&rig, &format!("baseline contact --session test.dvdelta --from-token {link}"), 2, "The link is for accounts");
    let foreign = link.replace("ENV", "https://dataverse.invalid");
    fail(&rig, &format!("baseline --session test.dvdelta --from-token {foreign}"), 1, "gets no token");
    succeed(&rig, &format!("baseline --session test.dvdelta --from-token {link}"));
    assert_eq!(rig.history("account").tracker.layout.select(), "accountid,fax");
    assert_eq!(lines(&succeed(&rig, "fetch --session test.dvdelta --format jsonl"))[0]["kind"], "returned");
}

#[test]
fn a_watch_outlasts_throttling_and_a_closed_pipe_ends_it_without_failure() {
    let rig = Rig::new();
    succeed(&rig, "baseline account --session test.dvdelta --env ENV");
    rig.service.run(Experiment::Create, Some("account"));
    rig.service.inject(Fault::throttle(3600));
    let mut watch = rig.command(rig.arguments("fetch --session test.dvdelta --watch 1s --format jsonl"));
    let mut watch = watch.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(watch.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(lines(&first)[0]["kind"], "created");

    rig.service.run(Experiment::Delete, Some("account"));
    let ended = watch.wait_with_output().unwrap();
    assert!(ended.status.success() && String::from_utf8_lossy(&ended.stderr).contains("throttling"));
    rig.assert_snapshot_equals_service("account");
}

#[test]
fn the_served_demo_can_be_used_with_what_it_prints() {
    let rig = Rig::new();
    let mut server = rig.command(["demo", "--serve"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let printed = BufReader::new(server.stdout.take().unwrap()).lines().take(2);
    let values: Vec<String> = printed.map(|line| line.unwrap().split_once('=').unwrap().1.to_owned()).collect();
    let tables =
        rig.command(["tables", "--format", "csv", "--env", &values[0]]).env("DVDELTA_TOKEN", &values[1]).output();
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(String::from_utf8(tables.unwrap().stdout).unwrap().contains("cr1_bike,Bike,off"));
}

#[test]
fn powershell_gets_completions() {
    assert!(succeed(&Rig::new(), "completions powershell").contains("'dvdelta;baseline'"));
}
