//! Exports and listings of sessions that were fetched from the demo environment.

use std::fs;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use dvdelta::demo::{CUSTOMERS, Experiment};
use dvdelta::export::{
    ExportError, ExportProgress, Exported, Options, OutputFormat, Part, Printer, Source, row_json, to_file,
};
use dvdelta::model::{Kind, KindSet, Mode};
use dvdelta::problem::{Hinted, Remedy};
use serde_json::{Value, json};

use crate::support::{Rig, Start};

const OVERWRITE: Options = Options { overwrite: true, without_data: false };

pub fn all_changes(rig: &Rig, tracker: &str) -> Source {
    let history = rig.history(tracker);
    Source { part: Part::all_changes(&history), history }
}

pub fn snapshot(rig: &Rig, tracker: &str, fetch: u32) -> Source {
    Source { history: rig.history(tracker), part: Part::Snapshot { fetch, only: None } }
}

pub fn export(rig: &Rig, sources: &[Source], name: &str, options: Options) -> Result<(PathBuf, Exported), ExportError> {
    let path = rig.folder.path().join(name);
    to_file(&rig.session(), sources, &path, options, &ExportProgress::default()).map(|exported| (path, exported))
}

fn printed(rig: &Rig, listing: OutputFormat, sources: &[Source]) -> String {
    let mut out = Vec::new();
    let mut printer = Printer::new(listing, &mut out, false);
    sources.iter().for_each(|source| printer.print(&rig.session(), source).unwrap());
    drop(printer);
    String::from_utf8(out).unwrap()
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// Each line as an object with the header's keys.
fn csv_lines(text: &str) -> Vec<Value> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    reader.records().map(|record| header.iter().zip(&record.unwrap()).collect()).collect()
}

fn with<'a>(lines: &'a [Value], key: &str, value: &str) -> &'a Value {
    lines.iter().find(|line| line[key] == value).unwrap_or_else(|| panic!("no {key} {value} in {lines:#?}"))
}

/// One fetch with a row of each kind. Birch Cycles is updated in six columns, each awkward in its own way.
async fn awkward_accounts() -> Rig {
    let rig = Rig::new();
    let columns = ["name", "fax", "telephone1", "description", "creditlimit", "cr1_legacynumber", "ownerid"];
    rig.baseline("account", &columns).await;
    let id = |name| rig.service.id_of("account", name);
    let team = json!(rig.service.id_of("team", "Sales West")).to_string();
    let edits = [
        ("fax", r#""""#),
        ("telephone1", r#""=cmd|' /C calc'!A0""#),
        ("description", r#""Zoë said \"hi\",\n\u001b[2J<b>""#),
        ("creditlimit", "-12.5000"),
        ("cr1_legacynumber", "9007199254740995"),
        ("_ownerid_value", &team),
    ];
    rig.service.update("account", &id("Birch Cycles"), &edits);
    rig.service.touch("account", &id("Alder Foods"));
    rig.service.delete("account", &id("Cedar Logistics"));
    rig.service.create("account", &[("name", r#""Juniper Outfitters""#)]);
    rig.fetch("account").await;
    rig
}

#[tokio::test]
async fn json_lines_lose_nothing() {
    let rig = awkward_accounts().await;
    rig.service.run(Experiment::CreateThenDelete, None);
    rig.fetch("account").await;
    let (path, exported) = export(&rig, &[all_changes(&rig, "account")], "out.JSONL", Options::default()).unwrap();
    let text = fs::read_to_string(path).unwrap();
    let lines = json_lines(&text);
    assert_eq!((lines.len(), exported.rows), (5, 5));
    assert!(text.contains(r#""creditlimit":{"old":1000.0000,"new":-12.5000,"#), "{text}");
    assert!(text.contains(r#""old":9007199254740993,"new":9007199254740995"#));

    let updated = with(&lines, "kind", "updated");
    let id = rig.service.id_of("account", "Birch Cycles");
    let team = rig.service.id_of("team", "Sales West");
    for (key, value) in [("table", json!("account")), ("fetch", json!(1)), ("id", json!(id)), ("missed", json!(false))]
    {
        assert_eq!(updated[key], value);
    }
    assert_eq!(updated["changes"]["fax"], json!({"old": null, "new": ""}));
    let owner = &updated["changes"]["_ownerid_value"];
    assert_eq!([&owner["new"], &owner["new_label"]], [&team, "Sales West"]);
    assert_eq!([&owner["old_table"], &owner["new_table"]], ["systemuser", "team"]);
    assert!(updated["ignored_changes"]["versionnumber"]["new"].is_number());
    let record = &updated["record"];
    assert_eq!(record["accountid"], id);
    assert_eq!(record["description"], "Zoë said \"hi\",\n\u{1b}[2J<b>");
    assert_eq!(record["_ownerid_value@OData.Community.Display.V1.FormattedValue"], "Sales West");
    assert_eq!(record["_ownerid_value@Microsoft.Dynamics.CRM.lookuplogicalname"], "team");
    assert!(record["@odata.etag"].is_string());

    let unchanged = with(&lines, "kind", "unchanged");
    assert_eq!((&unchanged["changes"], &unchanged["detail"]), (&json!({}), &json!("ignored-only")));
    assert!(unchanged["reason"].is_string() && updated.get("reason").is_none());
    assert_eq!(with(&lines, "kind", "created")["record"].get("fax"), Some(&Value::Null));
    assert_eq!(with(&lines, "name", "Cedar Logistics")["record"]["fax"], "555-0128");
    assert_eq!(with(&lines, "detail", "never-seen").get("record"), Some(&Value::Null));

    let change = rig.changes("account", 1).into_iter().find(|change| change.kind == Kind::Updated).unwrap();
    let copied = row_json(&rig.history("account").tracker.layout, change.record().unwrap());
    assert_eq!(copied.parse::<Value>().unwrap(), *record);
}

#[tokio::test]
async fn a_snapshot_is_the_table_as_the_service_held_it_then() {
    let rig = Rig::new();
    rig.start(Start { all_columns: true, ..Start::new("account", &["name"]) }).await;
    rig.service.run(Experiment::BusyMorning, Some("account"));
    rig.fetch("account").await;
    let held = rig.service.rows("account");
    rig.service.run(Experiment::BulkUpdate, Some("account"));
    rig.fetch("account").await;

    let lines = json_lines(&printed(&rig, OutputFormat::Jsonl, &[snapshot(&rig, "account", 1)]));
    assert_eq!(lines.len(), held.len());
    for line in &lines {
        let row = &held[line["accountid"].as_str().unwrap()];
        for column in &rig.history("account").tracker.layout.columns {
            assert_eq!(line[&column.property], row[&column.property].parse::<Value>().unwrap(), "{}", column.property);
        }
    }
    let lines = csv_lines(&printed(&rig, OutputFormat::Csv, &[snapshot(&rig, "account", 0)]));
    let fjord = with(&lines, "name", "Fjord Marine");
    assert_eq!([&fjord["_ownerid_value@label"], &fjord["_ownerid_value@table"]], ["Sales West", "team"]);
}

#[tokio::test]
async fn elastic_changes_name_their_partition() {
    let rig = Rig::new();
    let table = "cr1_sensorreading";
    rig.baseline(table, &["cr1_value"]).await;
    rig.service.update(table, &rig.service.id_of(table, "Cold room (south)"), &[("cr1_value", "5")]);
    rig.fetch(table).await;
    assert_eq!(json_lines(&printed(&rig, OutputFormat::Jsonl, &[all_changes(&rig, table)]))[0]["partition"], "south");
}

#[tokio::test]
async fn csv_has_a_line_for_each_difference_and_runs_nothing() {
    let rig = awkward_accounts().await;
    let source = || all_changes(&rig, "account");
    let file = fs::read_to_string(export(&rig, &[source()], "out.csv", Options::default()).unwrap().0).unwrap();
    let text = printed(&rig, OutputFormat::Csv, &[source()]);
    assert_eq!(file, format!("\u{feff}{text}"));
    assert!(text.ends_with("\r\n") && !text.contains('\u{1b}'));

    let lines = csv_lines(&text);
    assert_eq!(lines.len(), 6 + 3);
    assert_eq!(with(&lines, "column", "telephone1")["new"], "'=cmd|' /C calc'!A0");
    assert_eq!(with(&lines, "column", "creditlimit")["new"], "-12.5000");
    assert_eq!(with(&lines, "column", "description")["new"], "Zoë said \"hi\",\n<ESC>[2J<b>");
    let fax = with(&lines, "column", "fax");
    assert_eq!([&fax["old_label"], &fax["new_label"]], ["", "(empty text)"]);
    assert!(with(&lines, "kind", "deleted")["values"].as_str().unwrap().contains("fax: 555-0128"));
    assert_eq!(csv_lines(&printed(&rig, OutputFormat::Csv, &[source(), source()])).len(), 2 * lines.len());
}

#[tokio::test]
async fn a_workbook_keeps_every_digit_and_gives_each_snapshot_a_sheet() {
    let rig = awkward_accounts().await;
    rig.baseline(CUSTOMERS, &["mserp_name"]).await;
    let part = |path: &PathBuf, name: &str| {
        let mut archive = zip::ZipArchive::new(fs::File::open(path).unwrap()).unwrap();
        let mut xml = String::new();
        archive.by_name(name).unwrap().read_to_string(&mut xml).unwrap();
        xml
    };
    let (path, exported) = export(&rig, &[all_changes(&rig, "account")], "out.xlsx", Options::default()).unwrap();
    let sheet = part(&path, "xl/worksheets/sheet2.xml");
    for expected in ["<v>-12.5</v>", "<t>9007199254740993</t>", "<t>=cmd|", r#"state="frozen""#, "<autoFilter"] {
        assert!(sheet.contains(expected), "{expected} is not in {sheet}");
    }
    assert!(!sheet.contains("<f>"));
    assert!(sheet.contains("<formula>$D2=") && sheet.contains(r#"sqref="A2:T1048576""#), "no colour by kind: {sheet}");
    assert!(sheet.split("<c ").skip(1).all(|cell| cell.contains(" s=")), "a cell has no format: {sheet}");
    assert!(exported.notices[0].contains("2 numbers"), "{exported:?}");
    assert!(part(&path, "xl/worksheets/sheet1.xml").contains(&exported.notices[0]));

    let snapshots = [snapshot(&rig, "account", 1), snapshot(&rig, CUSTOMERS, 0)];
    let (path, _) = export(&rig, &snapshots, "snapshots.xlsx", Options::default()).unwrap();
    assert!(part(&path, "xl/worksheets/sheet2.xml").contains("Juniper Outfitters"));
    assert!(part(&path, "xl/worksheets/sheet3.xml").contains("Ines Duarte"));
    assert!(matches!(export(&rig, &snapshots, "snapshots.csv", Options::default()), Err(ExportError::MixedColumns)));
}

#[tokio::test]
async fn the_text_listing_shows_each_difference_and_no_escape() {
    let rig = awkward_accounts().await;
    let birch = rig.service.id_of("account", "Birch Cycles");
    for end in ["Monday", "Friday"] {
        let long = json!(format!("{} delivered on {end} {}", "a".repeat(200), "z".repeat(200))).to_string();
        rig.service.update("account", &birch, &[("description", &long)]);
        rig.fetch("account").await;
    }
    let text = printed(&rig, OutputFormat::Text, &[all_changes(&rig, "account")]);
    for expected in [
        "account: Baseline, ",
        ": 1 created, 1 updated, 1 deleted, 1 unchanged\n",
        "~ updated    Birch Cycles ",
        "    Fax: null -> \"\"\n",
        "    Owner: Dana Ruiz -> Sales West\n",
        "    Version Number (ignored): ",
        "↵<ESC>[2J<b>\"\n",
        "    last seen in the baseline\n",
        "\"…aaaaaa delivered on Monday zzz",
        "…\" -> \"…aaaaaa delivered on Friday zzz",
    ] {
        assert!(text.contains(expected), "{expected:?} is not in\n{text}");
    }
    assert!(!text.contains('\u{1b}'));
    assert_eq!(printed(&rig, OutputFormat::Summary, &[all_changes(&rig, "account")]).lines().count(), 4);
}

#[tokio::test]
async fn a_poll_says_once_that_it_cannot_see_deletions() {
    let rig = Rig::new();
    rig.start(Start { mode: Mode::Modifiedon, ..Start::new("account", &["fax"]) }).await;
    rig.fetch("account").await;
    let text = printed(&rig, OutputFormat::Text, &[all_changes(&rig, "account"), all_changes(&rig, "account")]);
    assert_eq!(text.matches("cannot see deletions").count(), 1);
}

#[tokio::test]
async fn filters_and_net_changes_narrow_an_export() {
    let rig = awkward_accounts().await;
    rig.service.delete("account", &rig.service.id_of("account", "Juniper Outfitters"));
    rig.fetch("account").await;
    let names = |part| {
        let lines =
            json_lines(&printed(&rig, OutputFormat::Jsonl, &[Source { history: rig.history("account"), part }]));
        lines.iter().map(|line| line["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let kinds: KindSet = [Kind::Deleted].into_iter().collect();
    let fetches = vec![1, 2];
    let deleted = names(Part::Changes { fetches: fetches.clone(), kinds, only: None });
    assert_eq!(deleted, ["Cedar Logistics", "Juniper Outfitters"]);
    let only = Some(Arc::new(rig.changes("account", 2).iter().map(|change| change.version).collect()));
    assert_eq!(names(Part::Changes { fetches, kinds: KindSet::ALL, only }), ["Juniper Outfitters"]);
    assert_eq!(names(Part::Net { from: 0, to: 2, kinds, only: None }), ["Cedar Logistics"]);
}

#[tokio::test]
async fn a_file_appears_whole_and_replaces_only_what_it_may() {
    let rig = awkward_accounts().await;
    let sources = [all_changes(&rig, "account")];
    let folder = rig.folder.path();
    fs::write(folder.join("mine.csv"), "mine").unwrap();
    rig.session().save_copy(&folder.join("session.csv")).unwrap();
    fs::create_dir(folder.join("folder.csv")).unwrap();
    let files = || fs::read_dir(folder).unwrap().count();
    let before = files();

    assert!(matches!(export(&rig, &sources, "mine.csv", Options::default()), Err(ExportError::Exists(_))));
    assert!(matches!(export(&rig, &sources, "session.csv", OVERWRITE), Err(ExportError::IsSession(_))));
    assert!(matches!(export(&rig, &sources, "folder.csv", OVERWRITE), Err(ExportError::NotAFile(_))));
    assert!(matches!(export(&rig, &sources, "nowhere/out.csv", OVERWRITE), Err(ExportError::File { .. })));
    for (name, without_data) in [("out.txt", false), ("out.csv", true), ("out.xlsx", true), ("out.jsonl", true)] {
        let error = export(&rig, &sources, name, Options { without_data, ..OVERWRITE }).unwrap_err();
        assert_eq!(error.remedy(), Some(Remedy::FixUsage), "{name}");
    }
    for name in ["mine.csv", "out.xlsx", "out.jsonl", "out.html"] {
        let cancel = tokio_util::sync::CancellationToken::new();
        let progress = ExportProgress::stopped_by(cancel.clone());
        cancel.cancel();
        let outcome = to_file(&rig.session(), &sources, &folder.join(name), OVERWRITE, &progress);
        assert!(matches!(outcome, Err(ExportError::Cancelled)), "{name}: {outcome:?}");
    }
    assert_eq!((files(), fs::read_to_string(folder.join("mine.csv")).unwrap().as_str()), (before, "mine"));

    let (path, _) = export(&rig, &sources, "mine.csv", OVERWRITE).unwrap();
    assert!(fs::read_to_string(&path).unwrap().contains("Birch Cycles"));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&fs::metadata(path).unwrap().permissions()) & 0o077, 0);
}

#[tokio::test]
async fn a_closed_pipe_ends_a_long_listing_and_is_known_as_such() {
    struct Closed;
    impl Write for Closed {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::BrokenPipe.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    rig.service.add_rows("account", 2000);
    rig.fetch("account").await;
    let source = all_changes(&rig, "account");
    for listing in [OutputFormat::Text, OutputFormat::Summary, OutputFormat::Jsonl, OutputFormat::Csv] {
        let error = Printer::new(listing, Closed, false).print(&rig.session(), &source).unwrap_err();
        assert!(error.is_closed_pipe(), "{listing:?}: {error}");
    }
}

#[tokio::test]
async fn long_fetches_are_listed_whole_and_in_order_of_arrival() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    let mut arrived = Vec::new();
    for rows in [1500, 0, 700] {
        rig.service.add_rows("account", rows);
        arrived.extend(rig.fetch_changes("account").await.iter().map(|change| change.id.to_string()));
    }
    let lines = json_lines(&printed(&rig, OutputFormat::Jsonl, &[all_changes(&rig, "account")]));
    assert_eq!(arrived.len(), 2200);
    assert!(lines.iter().map(|line| line["id"].as_str().unwrap()).eq(&arrived));
}

#[test]
fn records_print_in_every_listing() {
    for (listing, expected) in [
        (OutputFormat::Text, "name      rows\n東京      -3\n=a<ESC>b\n"),
        (OutputFormat::Summary, "2\n"),
        (OutputFormat::Jsonl, "{\"name\":\"\\u6771\\u4eac\",\"rows\":-3}\n{\"name\":\"=a\\u001bb\",\"rows\":null}\n"),
        (OutputFormat::Csv, "name,rows\r\n東京,-3\r\n'=a<ESC>b,\r\n"),
    ] {
        let mut out = Vec::new();
        let rows = [vec![json!("東京"), json!(-3)], vec![json!("=a\u{1b}b"), Value::Null]];
        Printer::new(listing, &mut out, false).print_records(&["name", "rows"], rows.into_iter()).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}

#[tokio::test]
async fn csv_keeps_phone_numbers_and_counts_its_guards() {
    let rig = Rig::new();
    let id = rig.service.id_of("account", "Birch Cycles");
    rig.service.update("account", &id, &[("telephone1", r#""+44 (0)20 7946-0000""#), ("fax", r#""@home""#)]);
    rig.baseline("account", &["fax", "telephone1"]).await;
    let (path, exported) = export(&rig, &[snapshot(&rig, "account", 0)], "rows.csv", OVERWRITE).unwrap();
    let lines = csv_lines(&fs::read_to_string(path).unwrap());
    assert_eq!(with(&lines, "fax", "'@home")["telephone1"], "+44 (0)20 7946-0000");
    assert!(exported.notices[0].contains("1 cell,"), "{:?}", exported.notices);
}
