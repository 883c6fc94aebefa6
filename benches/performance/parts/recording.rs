//! Recording and filling, against the demo service slowed to a real tenant's speed.

use std::time::Duration;

use dvdelta::demo::{Experiment, Service};
use serde_json::json;

use crate::command::{Run, Session};
use crate::counts::count;
use crate::results::{self, Figure, Target};
use crate::rivals;

const START: Target = Target::new(Figure::millis(5000), Figure::millis(2000));

fn modelled_service(hint: u32) -> Service {
    let service = Service::start_sync().unwrap();
    service.accept_token("token");
    service.set_delay(Duration::from_millis(200));
    service.set_rows_per_second(Some(1000));
    service.set_parallelism_hint(Some(hint));
    service
}

/// With the number of requests that it took.
fn counted(service: &Service, session: &Session, arguments: &str) -> (Run, usize) {
    service.clear_requests();
    (session.run(arguments), service.requests().len())
}

fn start(service: &Service, what: &str, tables: &str) -> Session {
    let session = Session::at(service.url());
    let (run, requests) = counted(service, &session, &format!("record {tables} --env {}", service.url()));
    assert!(requests <= 60, "The start took {requests} requests.");
    results::line(
        what,
        Figure::Time(run.saying("by the feed").time),
        START,
        &format!("{requests} requests, of at most 60"),
    );
    session
}

pub fn start_and_fetch(tables: usize) {
    let service = modelled_service(4);
    let names = service.add_small_tables(tables, 2);
    let large = service.add_generated_table("Trip Log", 20_000_000);
    results::heading("Recording, at 200 ms a request and 1,000 rows a second on each stream");
    start(&service, "Starting on a table of 20,000,000 rows", &large);
    let session = start(&service, &format!("Starting on {}", count(tables, "table")), "cr1_extra*");

    for table in &names[..5] {
        service.run(Experiment::Create, Some(table));
    }
    let (run, requests) = counted(&service, &session, "fetch --format jsonl");
    assert_eq!(run.stdout.matches(r#""kind":"created""#).count(), 5);
    let target = Target::new(Figure::millis(15_000), Figure::millis(10_000));
    results::time("One fetch of them all, five with a first write", &run, target);
    let each = Figure::Times(requests as f64 / tables as f64);
    results::line("Requests for each table", each, Target::floor(Figure::Times(1.1)), &format!("{requests} in all"));
    results::memory("Memory of that fetch", run.peak, Target::floor(Figure::Bytes(100_000_000)), "");
}

/// The three reads have a service each and run at the same time, since they spend it waiting.
pub fn fill_against_script(rows: usize) {
    let with_table = |hint| {
        let service = modelled_service(hint);
        let table = service.add_generated_table("Trip Log", rows as u64);
        (service, table)
    };
    let fill = |hint| {
        let (service, table) = with_table(hint);
        let session = Session::at(service.url());
        let filled = session.run(&format!("record {table} --fill --env {}", service.url()));
        let fetched = session.run("fetch");
        let snapshot = session.run("count table --snapshot --format jsonl").saying(&format!(r#""count":{rows}"#));
        assert_eq!(snapshot.stdout.lines().count(), 1);
        Run { time: filled.time + fetched.time, ..filled }
    };
    let script = || {
        let (service, table) = with_table(4);
        let script = rivals::run_script(&json!({
            "serverUrl": service.url(), "collection": format!("{table}s"), "key": format!("{table}id"), "pageSize": 5000,
            "compared": ["cr1_name", "cr1_text1", "cr1_text2", "createdon"],
            "ignored": ["modifiedon", "_modifiedby_value", "_modifiedonbehalfby_value", "versionnumber"],
        }));
        assert_eq!(script.rows, rows);
        Duration::from_secs_f64(script.baseline)
    };
    results::heading(&format!(
        "{} by a recording, its fill and one fetch, against the script's baseline",
        count(rows, "row")
    ));
    std::thread::scope(|scope| {
        let fills = [(4, 3.8), (8, 7.0)].map(|(hint, goal)| (hint, goal, scope.spawn(move || fill(hint))));
        let theirs = script();
        for (hint, goal, running) in fills {
            let ours = running.join().unwrap();
            let detail = format!("{}; {}", results::against(ours.time, theirs), results::peak_in_words(ours.peak));
            let target = Target::new(Figure::Faster(3.0), Figure::Faster(goal));
            results::line(
                &format!("At a hint of {hint}"),
                Figure::Faster(theirs.div_duration_f64(ours.time)),
                target,
                &detail,
            );
        }
    });
}
