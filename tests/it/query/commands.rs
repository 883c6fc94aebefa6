//! `show`, `count`, `history`, `judge`, `export` and `fetch` with a filter, through the binary.

use std::process::Output;
use std::sync::atomic::{AtomicUsize, Ordering};

use dvdelta::demo::{Experiment, Fault};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::Rig;

/// Arguments are separated by `|`. Gives stdout and stderr.
#[track_caller]
fn run(rig: &Rig, arguments: &str, code: i32) -> [String; 2] {
    let arguments = arguments.split('|').chain(["--session", "test.dvdelta"]).collect_vec();
    let Output { status, stdout, stderr } = rig.command(&arguments).output().unwrap();
    let streams = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(status.code(), Some(code), "{arguments:?}: {streams:?}");
    streams
}

#[track_caller]
fn text(rig: &Rig, arguments: &str) -> String {
    let [out, _] = run(rig, arguments, 0);
    out
}

#[track_caller]
fn json_lines(rig: &Rig, arguments: &str) -> Vec<Value> {
    text(rig, &format!("{arguments}|--format|jsonl")).lines().map(|line| line.parse().unwrap()).collect()
}

#[track_caller]
fn names(rig: &Rig, arguments: &str) -> Vec<String> {
    json_lines(rig, arguments).iter().map(|line| line["name"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_holds(text: &str, pieces: &[&str]) {
    pieces.iter().for_each(|piece| assert!(text.contains(piece), "no {piece:?} in:\n{text}"));
}

/// Fetch 1 has a credit limit and a contact's fax, fetch 2 a new account, a fax and a save, and fetches 3 and 4 nothing.
async fn four_fetches() -> Rig {
    let rig = Rig::new();
    rig.baseline("account", &["fax", "creditlimit", "cr1_legacynumber"]).await;
    rig.baseline("contact", &["fax"]).await;
    let set =
        |table, name, column, value| rig.service.update(table, &rig.service.id_of(table, name), &[(column, value)]);
    set("account", "Birch Cycles", "creditlimit", "9");
    set("contact", "Tomas Berg", "fax", "\"1\"");
    text(&rig, "fetch");
    rig.service.set_user("# ERP Sync");
    rig.service.create("account", &[("name", "\"Juniper\""), ("creditlimit", "100")]);
    set("account", "Alder Foods", "fax", "\"2\"");
    rig.service.touch("account", &rig.service.id_of("account", "Birch Cycles"));
    rig.service.set_user("Dana Ruiz");
    for _ in 2..=4 {
        text(&rig, "fetch");
    }
    rig
}

#[tokio::test]
async fn show_count_and_export_follow_one_filter() {
    let rig = four_fetches().await;
    assert_eq!(
        names(&rig, "show|--fetch|all"),
        ["Birch Cycles", "Tomas Berg", "Juniper", "Alder Foods", "Birch Cycles"]
    );
    assert_eq!(names(&rig, "show|--where|changed = fax"), ["Tomas Berg", "Alder Foods"]);
    assert_eq!(names(&rig, "show|--where|changed = fax|--fetch|2"), ["Alder Foods"]);
    assert_eq!(names(&rig, "show|--fetch|2|--sort|-Credit limit"), ["Alder Foods", "Juniper", "Birch Cycles"]);
    assert_holds(
        &text(&rig, "show|--where|kind = created"),
        &["fetch 2  account  + created", "by # ERP Sync", "Credit Limit: $100.00"],
    );
    assert_holds(&run(&rig, "show|--where|nothing like it", 0)[1], &["No change matches"]);
    assert_holds(&run(&rig, "show|--where|faxx = 1", 2)[1], &["»faxx« = 1", "fax (Fax)"]);
    for (arguments, title) in [("show", "Fetch 4"), ("show|--fetch|3", "Fetch 3"), ("fetch", "Fetch 5")] {
        let quiet = text(&rig, arguments);
        assert!(quiet.starts_with(&format!("account, contact: {title}, ")) && quiet.lines().count() == 1, "{quiet}");
    }

    let by_writer = json_lines(&rig, "count|By,table");
    assert_eq!(by_writer[0], json!({"By": "# ERP Sync", "table": "account", "count": 3}));
    assert_eq!(by_writer.len(), 3);
    assert_eq!(
        json_lines(&rig, "count|fetch kind|--where|changed = fax")[0],
        json!({"fetch": 1, "kind": "updated", "count": 1})
    );
    assert_eq!(
        json_lines(&rig, "count|fax|--snapshot|--fetch|1|--where|fax = 1 or fax = 2"),
        [json!({"fax": "1", "count": 1})]
    );
    assert_holds(&text(&rig, "count|changed|--only|updated"), &["Fax ", "66.7%", "2 updated", "3 rows in"]);
    run(&rig, "count|knd", 2);

    let exported = |name: &str| std::fs::read_to_string(rig.folder.path().join(name)).unwrap();
    text(&rig, "export|--out|some.jsonl|--where|by = ERP Sync");
    assert_eq!(exported("some.jsonl"), text(&rig, "show|--where|by = ERP Sync|--format|jsonl"));
    text(&rig, "export|--out|rows.csv|--snapshot|--where|creditlimit < 500");
    assert_eq!(
        exported("rows.csv").lines().filter(|line| line.contains("Juniper") || line.contains("Birch")).count(),
        2
    );
    for name in ["none.csv", "none.xlsx", "none.html"] {
        assert_holds(&run(&rig, &format!("export|--out|{name}|--where|fetch > 9"), 0)[1], &["Wrote 0 rows"]);
    }
}

#[tokio::test]
async fn history_says_when_a_row_came_and_what_the_silence_covers() {
    let rig = four_fetches().await;
    let id = rig.service.id_of("account", "Birch Cycles");
    let app = "1d6f3f0c-0000-4000-8000-000000000001";
    let address =
        format!("{}/main.aspx?appid={app}&pagetype=entityrecord&etn=account&id=%7B{id}%7D", rig.service.url());
    for row in [&id, "birch|CYCLES", &address, &format!("{}/api/data/v9.2/accounts({id})", rig.service.url())] {
        let changes = json_lines(&rig, &format!("history|{row}"));
        assert_eq!(
            changes.iter().map(|it| (it["fetch"].as_u64().unwrap(), it["kind"].as_str().unwrap())).collect_vec(),
            [(1, "updated"), (2, "unchanged")]
        );
    }
    assert_holds(
        &text(&rig, &format!("history|{id}")),
        &["Returned 2 times (1 updated, 1 unchanged)", "Not returned in fetches 3 to 4"],
    );
    assert_holds(
        &text(&rig, "history|Cedar Logistics"),
        &["Not returned in fetches 1 to 4, which cover", "with no gap"],
    );
    assert_holds(&text(&rig, "history|Cedar"), &["No tracked row has been named", "similar: Cedar Logistics"]);
    assert_holds(
        &text(&rig, &format!("history|{app}")),
        &["No tracked table has held", "Not returned in fetches 1 to 4"],
    );
    assert_holds(&text(&rig, &format!("history|{}", address.replace("=account", "=lead"))), &["does not track lead"]);
    assert_holds(&run(&rig, &format!("history|{}", address.split('&').next().unwrap()), 2)[1], &["in quotes"]);

    rig.service.expire_links("account");
    rig.service.update("account", &rig.service.id_of("account", "Cedar Logistics"), &[("fax", "\"3\"")]);
    run(&rig, "fetch", 3);
    assert_holds(&text(&rig, "history|Cedar Logistics"), &["has failed, so nothing later is known"]);
    text(&rig, "resync|--table|account");
    let after_resync = text(&rig, "history|Cedar Logistics|--out|cedar.xlsx");
    assert_holds(&after_resync, &["Reading the whole table in fetch 6", "found it updated", "with 1 gap"]);
    let mut workbook =
        zip::ZipArchive::new(std::fs::File::open(rig.folder.path().join("cedar.xlsx")).unwrap()).unwrap();
    assert_holds(
        &std::io::read_to_string(workbook.by_name("xl/worksheets/sheet1.xml").unwrap()).unwrap(),
        &["with 1 gap"],
    );
}

#[tokio::test]
async fn judge_changes_the_verdicts_of_every_table_with_the_column() {
    let rig = four_fetches().await;
    rig.service.clear_requests();
    assert_holds(&text(&rig, "judge|--ignore|Fax"), &["contact: now 1 unchanged; before, 1 updated.", "account: now"]);
    assert_eq!(names(&rig, "show|--where|kind = updated"), ["Birch Cycles"]);
    run(&rig, "judge|--compare|fax|--ignore|telephone1", 2);
    run(&rig, "judge|--compare|fax|--ignore|fax", 2);
    text(&rig, "judge|--compare|fax|--table|contact");
    assert_eq!(names(&rig, "show|--where|kind = updated"), ["Birch Cycles", "Tomas Berg"]);
    assert_eq!(rig.service.requests().len(), 0);
}

#[tokio::test]
async fn waiting_ends_at_the_first_new_match_or_exits_4() {
    let rig = four_fetches().await;
    rig.service.clear_requests();
    run(&rig, "fetch|--where|faxx = 1|--wait|1s", 2);
    assert_eq!(rig.service.requests().len(), 0);

    // The match that an earlier fetch brought is not new, and the edit is no match.
    rig.service.run(Experiment::Edit, Some("account"));
    let [out, error] = run(&rig, "fetch|--where|kind = created|--wait|1s|--format|jsonl", 4);
    assert_eq!(out, "");
    assert_holds(&error, &["No new change matched within 1s"]);
    assert_eq!(names(&rig, "show|--where|fetch > 4"), ["Birch Cycles"]);

    let asked = AtomicUsize::new(0);
    rig.service.on_request(move |controls, request| {
        if request.table.as_deref() == Some("contact") && asked.fetch_add(1, Ordering::Relaxed) == 1 {
            controls.create("contact", &[("fullname", "\"Late\"")]);
        }
    });
    assert_eq!(names(&rig, "fetch|--where|kind = created and not creditlimit > 0|--wait|5m|--watch|1s"), ["Late"]);

    // Exit code 4 would claim that nothing came.
    rig.service.inject(Fault::status(400, "").always());
    run(&rig, "fetch|--wait|1s", 1);
}

#[tokio::test]
async fn a_recordings_quiet_tables_can_be_waited_for_and_asked_about() {
    let rig = Rig::new();
    text(&rig, &format!("record|--env|{}", rig.service.url()));
    let contact = format!("history|{}/main.aspx?etn=contact&id={}", rig.service.url(), rig.service.ids("contact")[0]);
    rig.service.run(Experiment::Create, Some("account"));
    assert_eq!(names(&rig, "fetch|--where|table = account and creditlimit != 1|--wait|5m").len(), 1);
    assert_eq!(names(&rig, "show|--where|table = contact"), [""; 0]);
    run(&rig, "show|--where|table = contcat", 2);
    assert_holds(&text(&rig, &contact), &["contact: Recorded since", "no fetch has found a write"]);
    let other_account = text(&rig, &format!("history|{}", rig.service.id_of("account", "Alder Foods")));
    assert_holds(
        &other_account,
        &["account: Not returned in fetch 1, which covers", "more tables: Recorded since", "Not covered by"],
    );
    assert_holds(&run(&rig, "count|fax|--snapshot", 0)[1], &["not filled", "--fill"]);

    assert_holds(&run(&rig, "fetch|--where|table = contcat|--wait|5m", 2)[1], &["contact"]);
    assert_holds(&run(&rig, "fetch|--where|tabel = contact|--wait|1s", 4)[1], &["Check the filter", "\"tabel\""]);
    rig.service.inject(Fault::status(403, "").matching("/leads").always());
    run(&rig, "fetch|--where|table = lead|--wait|1s", 1);

    rig.session().set_paused(rig.history("account").tracker.id, true).unwrap();
    assert_holds(&run(&rig, "count|table", 0)[1], &["paused trackers are left out: account"]);
}
