//! The commands that read a session, and a round of `fetch --watch`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Investigation, TABLE, in_rows, with_baseline};
use crate::columns::CASCADE_COLUMN;
use crate::counts::{Counts, count, grouped};
use crate::metadata::USER;
use crate::results::{self, Figure, Target};
use crate::table::{CASCADE_GROUP, id_of};

const EXPORT: Target = Target::floor(Figure::millis(5000));
const WATCH_ROUNDS: usize = 4;
const MANY_FETCHES: usize = 10;

pub fn measure(rows: usize) {
    let mut investigation = Investigation::new(rows);
    results::heading(&format!("Commands on {}", in_rows(rows)));
    explain(&investigation);
    export(&investigation);
    import_events(&investigation);
    watch(&mut investigation);
    drop(investigation);
    many_fetches(rows);
}

fn changes(counts: &Counts) -> String {
    count(counts.total(), "change")
}

fn explain(Investigation { session, fifth, latest, .. }: &Investigation) {
    let shown = session.run("show --fetch 1").counting(&fifth.counts);
    assert_eq!(shown.stdout.matches("\n~ updated").count(), fifth.counts.updated);
    results::time(&format!("`show`, {}", changes(&fifth.counts)), &shown, Target::NONE);

    let run = session.run("insights --fetch 1 --format json");
    let insights: Value = serde_json::from_str(&run.stdout).unwrap();
    let found = insights["cascades"].as_array().unwrap().iter().map(|it| (it["column"].clone(), it["value"].clone()));
    assert_eq!(found.collect_vec(), [(json!(CASCADE_COLUMN), json!(CASCADE_GROUP))]);
    let what = format!("`insights`, finding the cascade in {}", changes(&fifth.counts));
    results::time(&what, &run, Target::floor(Figure::millis(2000)));

    let run = session.run("insights --format json");
    let both = fifth.counts + latest.counts;
    let mut insights: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(serde_json::from_value::<Counts>(insights["counts"].take()).unwrap(), both);
    results::time(&format!("`insights`, {}", changes(&both)), &run, Target::NONE);
}

fn export(Investigation { session, latest, .. }: &Investigation) {
    let ids = || latest.rows.iter().map(|row| id_of(*row).to_string());
    let write = |name: &str, target, check: &dyn Fn(&Path) -> bool| {
        let run = session.run(&format!("export --fetch 2 --out {name}"));
        let path = session.beside(name);
        let copying = Instant::now();
        fs::copy(&path, session.beside("copy")).unwrap();
        let copying = Figure::Time(copying.elapsed());
        fs::remove_file(session.beside("copy")).unwrap();
        assert!(check(&path), "{name} does not hold the fetch");
        let size = Figure::Bytes(fs::metadata(&path).unwrap().len());
        let what = format!("`export` of {} to {name}", changes(&latest.counts));
        let detail = format!("{size}, which takes {copying} to copy; {}", results::peak_in_words(run.peak));
        results::line(&what, Figure::Time(run.time), target, &detail);
        fs::remove_file(path).unwrap();
    };
    write("changes.csv", EXPORT, &|path| {
        let mut reader = csv::Reader::from_path(path).unwrap();
        let id = reader.headers().unwrap().iter().position(|name| name == "id").unwrap();
        reader.records().map(|record| record.unwrap()[id].to_owned()).dedup().eq(ids())
    });
    write("changes.jsonl", EXPORT, &|path| {
        #[derive(serde::Deserialize)]
        struct Change {
            id: String,
        }
        let lines = BufReader::new(File::open(path).unwrap()).lines();
        lines.map(|line| serde_json::from_str::<Change>(&line.unwrap()).unwrap().id).eq(ids())
    });
    write("changes.xlsx", Target::NONE, &|path| sheet_rows(path) > latest.rows.len());
    write("report.html", Target::NONE, &|path| {
        fs::read_to_string(path).unwrap().contains(&grouped(latest.counts.unchanged))
    });
}

/// As many changes again, spread over fetches that each hold a cascade.
fn many_fetches(rows: usize) {
    let (replay, mut table, session) = with_baseline(rows);
    for _ in 0..MANY_FETCHES {
        session.fetch(&replay.change(TABLE, &mut table, rows / MANY_FETCHES).counts);
    }
    let spread = format!("{} in {MANY_FETCHES} fetches", count(rows, "change"));

    let run = session.run("insights --format json");
    let insights: Value = serde_json::from_str(&run.stdout).unwrap();
    let cascades = insights["cascades"].as_array().unwrap();
    assert_eq!(cascades.iter().map(|it| &it["value"]).collect_vec(), [&json!(CASCADE_GROUP); MANY_FETCHES]);
    results::time(&format!("`insights`, {spread}"), &run, Target::NONE);

    let in_cascades: u64 = cascades.iter().map(|it| it["unchanged"].as_u64().unwrap()).sum();
    for name in ["changes.csv", "changes.jsonl"] {
        let run = session.run(&format!("export --out {name}"));
        let lines = BufReader::new(File::open(session.beside(name)).unwrap()).lines();
        let blames_cascade = lines.map(|line| line.unwrap().contains("cascade: ")).counts();
        assert!(blames_cascade[&true] as u64 == in_cascades && blames_cascade.values().sum::<usize>() >= rows);
        fs::remove_file(session.beside(name)).unwrap();
        results::time(&format!("`export` of {spread} to {name}"), &run, EXPORT);
    }
}

fn sheet_rows(workbook: &Path) -> usize {
    let mut archive = zip::ZipArchive::new(File::open(workbook).unwrap()).unwrap();
    let rows_in = |index| {
        let mut xml = Vec::new();
        archive.by_index(index).unwrap().read_to_end(&mut xml).unwrap();
        memchr::memmem::find_iter(&xml, "</row>").count()
    };
    (0..zip::ZipArchive::new(File::open(workbook).unwrap()).unwrap().len()).map(rows_in).sum()
}

fn import_events(Investigation { session, fifth, latest, .. }: &Investigation) {
    let mut out = BufWriter::new(File::create(session.beside("messages.jsonl")).unwrap());
    for row in &fifth.rows {
        let attributes = json!([{"key": "telephone1", "value": row.to_string()}, {"key": "fax", "value": null}]);
        let message = json!({
            "MessageName": "Update", "PrimaryEntityName": TABLE, "PrimaryEntityId": id_of(*row), "UserId": USER,
            "OperationCreatedOn": format!("/Date({})/", 1_773_480_790_000 + *row as u64), "Depth": 1, "Stage": 40,
            "InputParameters": [{"key": "Target", "value": {"Id": id_of(*row), "Attributes": attributes}}],
        });
        writeln!(out, "{message}").unwrap();
    }
    out.flush().unwrap();
    let messages = count(fifth.rows.len(), "new message");
    let run = session.run("events messages.jsonl").saying(&format!("Imported {messages}"));
    results::time(&format!("`events`, {messages}"), &run, Target::NONE);

    let run = session.run("export --fetch 2 --out changes.csv");
    assert!(BufReader::new(File::open(session.beside("changes.csv")).unwrap()).lines().count() > latest.rows.len());
    results::time(
        &format!("`export` of {} to changes.csv, with those messages", changes(&latest.counts)),
        &run,
        EXPORT,
    );
}

/// A round's time is the gap between two of its lines, less the interval.
fn watch(Investigation { replay, table, session, .. }: &mut Investigation) {
    let expected = (0..WATCH_ROUNDS).map(|_| replay.change(TABLE, table, 10).counts).collect_vec();
    let mut command = session.command("fetch --watch 1s --format summary");
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(|line| (line.unwrap(), Instant::now()));
    let lines = lines.take(WATCH_ROUNDS).collect_vec();
    child.kill().and_then(|()| child.wait()).unwrap();
    for ((line, _), counts) in lines.iter().zip_eq(expected) {
        assert!(line.ends_with(&counts.in_words()), "{line}");
    }
    let rounds = lines.windows(2).map(|pair| (pair[1].1 - pair[0].1).saturating_sub(Duration::from_secs(1)));
    results::slowest("A round of `fetch --watch`, 10 changes", rounds.collect(), Target::NONE);
}
