//! `count` and `show --where`, against DuckDB on the exported CSV.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::night::{Night, Size};
use super::{in_rows, with_baseline};
use crate::columns::CASCADE_COLUMN;
use crate::command::{Run, Session};
use crate::python;
use crate::results::{self, Figure, Target, against};
use crate::values::group_label;

const ON_VERDICTS: Target = Target::new(Figure::millis(200), Figure::millis(50));
const AGAINST_DUCKDB: Target = Target::new(Figure::Faster(0.5), Figure::Faster(2.0));
const MEMORY: Target = Target::new(Figure::Bytes(200_000_000), Figure::Bytes(120_000_000));
const EXPORT: &str = "exported.csv";

type Groups = BTreeMap<String, usize>;

#[derive(Deserialize)]
struct DuckDb {
    seconds: f64,
    rows: Vec<(String, usize)>,
}

/// A session, and the highest peak of the commands that were run on it.
struct Timings<'a> {
    session: &'a Session,
    peak: Option<u64>,
}

impl Timings<'_> {
    fn run(&mut self, arguments: &str, filter: &str) -> Run {
        let run = Run::median((0..3).map(|_| Run::of(self.session.command(arguments).args(["--where", filter]))));
        self.peak = self.peak.max(run.peak);
        run
    }

    /// `arguments` start with the one field to count by.
    fn count(&mut self, arguments: &str, filter: &str) -> (Run, Groups) {
        let run = self.run(&format!("count {arguments} --format jsonl"), filter);
        let field = arguments.split(' ').next().unwrap();
        let group = |line: &str| {
            let group: Value = line.parse().unwrap();
            let value = group[field].as_str().map_or_else(|| group[field].to_string(), str::to_owned);
            (value, group["count"].as_u64().unwrap() as usize)
        };
        let groups = run.stdout.lines().map(group).collect();
        (run, groups)
    }

    /// Prints the ratio, and returns the groups of `checked`.
    fn against_duckdb(&self, what: &str, ours: &Run, timed: &str, checked: &str) -> Groups {
        let mut script = python::script("count.py", &["duckdb"]);
        let run = Run::of(script.arg(self.session.beside(EXPORT)).args([timed, checked]));
        let DuckDb { seconds, rows } = serde_json::from_str(&run.stdout).unwrap();
        let theirs = Duration::from_secs_f64(seconds);
        let ratio = Figure::Faster(theirs.div_duration_f64(ours.time));
        results::line(&format!("{what}, against DuckDB"), ratio, AGAINST_DUCKDB, &against(ours.time, theirs));
        rows.into_iter().collect()
    }
}

fn total(groups: &Groups) -> usize {
    groups.values().sum()
}

pub fn changes(night: &Night, size: Size) {
    let Night { session, counts, only_in_first, in_group, .. } = night;
    session.run(&format!("export --out {EXPORT}"));
    let mut timings = Timings { session, peak: None };
    results::heading(&format!("Filtering {}", size.in_words()));

    let (run, kinds) = timings.count("kind", "");
    assert_eq!(kinds, counts.by_kind().into_iter().map(|(kind, count)| (kind.to_owned(), count)).collect());
    results::time("Count by `kind`", &run, ON_VERDICTS);
    let only_first = "changed = creditlimit and not changed = telephone1 and not changed = emailaddress1";
    let (run, tables) = timings.count("table", only_first);
    assert_eq!((tables.len(), total(&tables)), (size.tables, *only_in_first));
    results::time("Three terms on `changed`, counted by `table`", &run, ON_VERDICTS);
    let (run, columns) = timings.count("changed", "kind = unchanged");
    // A row that came back in a cascade may differ in no column at all.
    assert_eq!(columns["versionnumber"] + columns.get("null").unwrap_or(&0), counts.unchanged);
    results::time("A term on `kind`, counted by `changed`", &run, ON_VERDICTS);

    // The CSV has a line for each differing column. DuckDB is timed without the work of counting each change once.
    let select = |count| {
        format!("SELECT kind, {count} FROM exported WHERE name ILIKE '%gmbh%' AND time >= '2024-06-01' GROUP BY kind")
    };
    let (run, kinds) = timings.count("kind", "row ~ gmbh and time >= 2024-06-01T00:00Z");
    let each_once = select(r#"count(DISTINCT ("table", "fetch", id))"#);
    assert_eq!(
        kinds,
        timings.against_duckdb("Two terms on values, counted by `kind`", &run, &select("count(*)"), &each_once)
    );
    let run = timings.run("show --sort row --format summary", "");
    let sort = "CREATE OR REPLACE TEMP TABLE sorted AS SELECT id FROM exported ORDER BY lower(name)";
    timings.against_duckdb("Sorting by name", &run, sort, "SELECT 'lines', count(*) FROM sorted");

    let (run, kinds) = timings.count("kind", &group_label(Night::GROUP));
    assert_eq!(total(&kinds), *in_group);
    results::time("A search", &run, Target::NONE);
    let (run, reasons) = timings.count("reason", "kind = unchanged");
    assert_eq!(total(&reasons), counts.unchanged);
    results::time("Count by `reason`, which looks for every fetch's cascades", &run, Target::NONE);
    results::memory("Peak memory", timings.peak, MEMORY, "");
}

pub fn snapshot(rows: usize) {
    let (_replay, _, session) = with_baseline(rows);
    session.run(&format!("export --snapshot --out {EXPORT}"));
    let mut timings = Timings { session: &session, peak: None };
    results::heading(&format!("Filtering a snapshot of {}", in_rows(rows)));
    let (run, groups) = timings.count(&format!("{CASCADE_COLUMN} --snapshot"), "creditlimit > 500000 and name ~ gmbh");
    let select = format!(
        r#"SELECT "{CASCADE_COLUMN}@label", count(*) FROM exported WHERE creditlimit > 500000 AND name ILIKE '%gmbh%' GROUP BY 1"#
    );
    assert_eq!(groups, timings.against_duckdb("Two terms on values, counted by a column", &run, &select, &select));
    results::memory("Peak memory", timings.peak, MEMORY, "");
}
