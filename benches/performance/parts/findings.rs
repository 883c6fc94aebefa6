//! Findings after a night of watching: many fetches, with many changes in all.

use serde_json::Value;

use super::night::{Night, Size};
use crate::columns::Shape;
use crate::command::Run;
use crate::counts::Counts;
use crate::results::{self, Figure, Target};
use crate::values::APPLICATION;

pub fn measure(tables: usize, fetches: usize) {
    let size = Size { shape: Shape::WithWriters, tables, fetches, changes: 1000 * fetches };
    let night = Night::new(size);
    let session = &night.session;
    results::heading(&format!("Findings on {}", size.in_words()));
    let median = |arguments| Run::median((0..3).map(|_| session.run(arguments)));
    let target = Target::new(Figure::millis(3000), Figure::millis(1000));

    let run = median("insights --format json");
    let mut insights: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(serde_json::from_value::<Counts>(insights["counts"].take()).unwrap(), night.counts);
    assert!(insights["findings"][0]["title"].as_str().unwrap().starts_with(APPLICATION));
    results::time("`insights`", &run, target);

    let run = median("insights --where kind=updated --format json");
    assert_eq!(serde_json::from_str::<Value>(&run.stdout).unwrap()["counts"]["unchanged"], 0);
    results::time("`insights --where`", &run, target);
    results::time("`export` to report.html", &median("export --out report.html --force"), Target::NONE);
}
