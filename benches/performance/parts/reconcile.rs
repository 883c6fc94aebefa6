//! `reconcile` against datacompy, with a target that lacks the latest fetch and has its rows in another order.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;

use super::{TABLE, in_rows};
use crate::columns::{KEY, Shape};
use crate::command::{Run, Session};
use crate::counts::grouped;
use crate::python;
use crate::replay::Replay;
use crate::results::Figure::{Bytes, Faster, Times};
use crate::results::{self, Target, against, peak_in_words};
use crate::table::Table;

const RUNS: usize = 3;
const MISMATCHES_FOUND: i32 = 4;
/// The replay server holds what it serves in memory, so a larger table arrives in several fetches.
const ROWS_IN_A_FETCH: usize = 1_000_000;
/// Rows are shuffled by dealing them to this many files, each small enough to shuffle in memory.
const PILES: usize = 64;

#[derive(Debug, PartialEq, Eq, Deserialize)]
struct Mismatches {
    missing: usize,
    extra: usize,
    different: usize,
}

#[derive(Deserialize)]
struct Rival {
    counts: Mismatches,
    seconds: f64,
}

struct Case {
    session: Session,
    expected: Mismatches,
}

pub fn against_datacompy(rows: usize) {
    let case = Case::new(rows);
    case.export("ours.csv");
    let mut datacompy = python::script("compare.py", &["datacompy==1.1.0", "polars"]);
    datacompy.args([case.session.beside("ours.csv"), case.session.beside("target.csv"), KEY.into()]);
    let rival = |_| {
        let run = Run::of(&mut datacompy);
        let Rival { counts, seconds } = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!(counts, case.expected);
        // Python's start and its imports are left out.
        Run { time: Duration::from_secs_f64(seconds), ..run }
    };
    let theirs = Run::median((0..RUNS).map(rival));

    results::heading(&format!("Reconciling {} of 20 columns, a fifth mismatched", in_rows(rows)));
    let counting = case.summarise(RUNS);
    let listing = Run::median((0..RUNS).map(|_| case.run("--format jsonl")));
    assert_eq!(listing.stdout.matches(r#""cause":"not-applied""#).count(), case.total());
    for (what, run, target) in [
        ("Counting and explaining, against datacompy", &counting, Target::new(Faster(1.0), Faster(2.0))),
        ("Also printing every mismatch", &listing, Target::floor(Faster(1.0))),
    ] {
        results::line(what, Faster(theirs.time.div_duration_f64(run.time)), target, &against(run.time, theirs.time));
    }
    let memory = Target::new(Bytes(500_000_000), Bytes(250_000_000));
    results::memory(
        "Peak memory",
        listing.peak.max(counting.peak),
        memory,
        &format!("datacompy: {}", peak_in_words(theirs.peak)),
    );
}

pub fn growth(rows: usize) {
    let [small, large] =
        [rows, 10 * rows].map(|rows| Case::new(rows).summarise(if rows > ROWS_IN_A_FETCH { 1 } else { RUNS }));
    results::heading(&format!("Reconciling {}, against {}", in_rows(10 * rows), in_rows(rows)));
    let target = Target::new(Times(12.0), Times(10.0));
    results::line("Time", Times(large.time.div_duration_f64(small.time)), target, &against(large.time, small.time));
    if let Some((larger, smaller)) = large.peak.zip(small.peak) {
        results::line("Peak memory", Times(larger as f64 / smaller as f64), target, &peak_in_words(large.peak));
    }
}

impl Case {
    fn new(rows: usize) -> Self {
        let replay = Replay::start();
        let first = rows.min(ROWS_IN_A_FETCH);
        let mut table = Table::new(Shape::Mixed, first);
        let session = Session::new(&replay);
        replay.serve(TABLE, &table);
        session.baseline(TABLE, first);
        for held in (first..rows).step_by(ROWS_IN_A_FETCH) {
            replay.grow(TABLE, &mut table, ROWS_IN_A_FETCH.min(rows - held));
            session.run("fetch --format summary");
        }
        let mut case = Self { session, expected: Mismatches { missing: 0, extra: 0, different: 0 } };
        case.export("target.csv");
        let counts = replay.change(TABLE, &mut table, rows / 5).counts;
        case.session.fetch(&counts);
        // A row that was only saved again has another modifiedon.
        case.expected =
            Mismatches { missing: counts.created, extra: counts.deleted, different: counts.updated + counts.unchanged };
        case
    }

    /// The snapshot without its labels, in random order.
    fn export(&self, name: &str) {
        let session = &self.session;
        session.run("export --snapshot --out snapshot.csv");
        let mut reader = csv::Reader::from_path(session.beside("snapshot.csv")).unwrap();
        let header = reader.headers().unwrap().clone();
        let kept = header.iter().positions(|heading| !heading.contains('@')).collect_vec();
        let pile_path = |pile: usize| session.beside(&format!("pile-{pile}.csv"));
        let mut piles = (0..PILES).map(|pile| csv::Writer::from_path(pile_path(pile)).unwrap()).collect_vec();
        let mut dice = fastrand::Rng::with_seed(1);
        for record in reader.byte_records().map(Result::unwrap) {
            piles[dice.usize(..PILES)].write_record(kept.iter().map(|column| &record[*column])).unwrap();
        }
        drop((piles, reader));
        fs::remove_file(session.beside("snapshot.csv")).unwrap();

        let mut out = BufWriter::new(File::create(session.beside(name)).unwrap());
        writeln!(out, "{}", kept.iter().map(|column| &header[*column]).join(",")).unwrap();
        for pile in (0..PILES).map(pile_path) {
            let text = fs::read_to_string(&pile).unwrap();
            let mut lines = text.lines().collect_vec();
            dice.shuffle(&mut lines);
            lines.iter().for_each(|line| writeln!(out, "{line}").unwrap());
            fs::remove_file(pile).unwrap();
        }
        out.into_inner().unwrap().sync_all().unwrap();
    }

    fn total(&self) -> usize {
        self.expected.missing + self.expected.extra + self.expected.different
    }

    fn run(&self, options: &str) -> Run {
        Run::exiting_with(MISMATCHES_FOUND, &mut self.session.command(&format!("reconcile target.csv {options}")))
    }

    fn summarise(&self, runs: usize) -> Run {
        let Mismatches { missing, extra, different } = self.expected;
        let [missing, extra, different, total] = [missing, extra, different, self.total()].map(grouped);
        let run = |_| {
            let run = self
                .run("--format summary")
                .saying(&format!("({missing} missing, {extra} extra, {different} different)"));
            run.saying(&format!("By cause: not-applied {total}."))
        };
        Run::median((0..runs).map(run))
    }
}
