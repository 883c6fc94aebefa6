//! Many tables and many fetches, against the demo service with a delay on each request.

use std::sync::Arc;
use std::time::Duration;

use dvdelta::auth::{Credential, Environment, Network};
use dvdelta::dataverse::{Client, Pace, Scheduler};
use dvdelta::demo::Service;
use dvdelta::model::{FetchKind, History, Tracker};
use dvdelta::session::{Lease, Publication, Session as SessionFile};
use dvdelta::tracking::{FetchJob, Operation};
use itertools::Itertools;
use tokio::runtime::Runtime;

use crate::command::{Run, Session, children_processor_time};
use crate::counts::count;
use crate::results::{self, Figure, Target};
use crate::terminal::Terminal;

const DELAY: Duration = Duration::from_millis(200);
const COLUMNS: usize = 100;
/// One every five minutes.
const FETCHES_IN_A_MONTH: usize = 30 * 24 * 12;

/// `scale` shortens the long histories.
pub fn measure(scale: impl Fn(usize) -> usize) {
    results::heading(&format!("Many tables of {COLUMNS} columns"));
    baselines_and_slow_tables();
    long_histories(scale(1200), scale(100_000));
    a_month_of_500_tables(scale(FETCHES_IN_A_MONTH));
}

fn baselines_and_slow_tables() {
    let tracked = Tracked::with_tables(50);
    tracked.service.set_delay(DELAY);
    let target = Target::new(Figure::millis(9000), Figure::millis(4000));
    results::time("Baselines of 50 small tables, 200 ms a request", &tracked.baseline(), target);

    let tracked = Tracked::with_tables(30);
    tracked.baseline();
    for table in tracked.tables.iter().step_by(6) {
        tracked.service.set_table_delay(table, Duration::from_secs(3));
    }
    let target = Target::new(Figure::millis(5000), Figure::millis(3500));
    results::time("A fetch of 30 tables, of which five take 3 s", &tracked.fetch(), target);
}

fn long_histories(many: usize, very_many: usize) {
    let [young, old, oldest] = [12, many, 12].map(|fetches| {
        let tracked = Tracked::with_tables(50);
        tracked.baseline();
        let bytes_before = tracked.session.bytes();
        tracked.fetch_in_process(fetches, |_, _| true);
        let bytes = tracked.session.bytes() - bytes_before;
        (tracked, bytes as f64 / (50 * fetches) as f64)
    });
    oldest.0.write_empty_fetches(very_many);
    // In turns, so that a change in the machine's speed touches all alike.
    let mut used = [Duration::ZERO; 3];
    for _ in 0..5 {
        for (sum, (tracked, _)) in used.iter_mut().zip([&young, &old, &oldest]) {
            let before = children_processor_time();
            (0..8).for_each(|_| drop(tracked.fetch()));
            *sum += children_processor_time() - before;
        }
    }
    let target = Target::new(Figure::Times(1.3), Figure::Times(1.1));
    for (fetches, time) in [(many, used[1]), (very_many, used[2])].into_iter().filter(|_| !used[0].is_zero()) {
        let what = format!(
            "Processor time of an empty fetch of 50 tables after {}, against after 12",
            count(fetches, "other")
        );
        results::line(
            &what,
            Figure::Times(time.div_duration_f64(used[0])),
            target,
            &results::against(time / 40, used[0] / 40),
        );
    }
    let target = Target::new(Figure::Bytes(50), Figure::Bytes(10));
    let detail = format!("{:.1} bytes, over {}", old.1, count(many * 50, "answer"));
    results::line("Stored for an empty fetch, a table", Figure::Bytes(old.1.ceil() as u64), target, &detail);
}

/// In each fetch one of 20 busy tables has a new row, and an eighth of the others are asked, as under the budget.
fn a_month_of_500_tables(fetches: usize) {
    let tracked = Tracked::with_tables(500);
    tracked.baseline();
    tracked.fetch_in_process(fetches, |fetch, table| {
        let is_written = table == fetch % 20;
        if is_written {
            tracked.service.add_rows(&tracked.tables[table], 1);
        }
        table < 20 || (fetch + table).is_multiple_of(8)
    });
    let opening =
        results::median((0..5).map(|_| Terminal::open(&tracked.session).until(|screen| screen.contains("Extra"))));
    let target = Target::new(Figure::millis(300), Figure::millis(50));
    let detail = format!(
        "median of 5; {} fetches in {}",
        dvdelta::model::text::grouped(fetches as u64),
        Figure::Bytes(tracked.session.bytes())
    );
    results::line("Opening 500 tables with a month of fetches", Figure::Time(opening), target, &detail);

    tracked.service.set_delay(DELAY);
    let before = children_processor_time();
    let run = tracked.fetch();
    let used = children_processor_time() - before;
    let what = "An empty fetch of those 500 tables, 200 ms a request";
    results::time(what, &run, Target::new(Figure::millis(7000), Figure::millis(5000)));
    results::line("Its processor time", Figure::Time(used), Target::new(Figure::millis(1500), Figure::millis(500)), "");
    results::memory("Its peak memory", run.peak, Target::MEMORY, "");
}

struct Tracked {
    service: Service,
    session: Session,
    tables: Vec<String>,
}

impl Tracked {
    fn with_tables(count: usize) -> Self {
        let service = Service::start_sync().unwrap();
        service.accept_token("token");
        let tables = (0..count).map(|_| service.add_wide_table(COLUMNS)).collect_vec();
        for table in &tables {
            service.add_rows(table, 10);
        }
        Self { session: Session::at(service.url()), service, tables }
    }

    fn baseline(&self) -> Run {
        let run = self.session.baseline("cr1_extra*", 10);
        assert_eq!(run.stdout.matches(": 10 rows\n").count(), self.tables.len());
        run
    }

    fn fetch(&self) -> Run {
        let before = self.file().last_fetch_number().unwrap();
        let run = self.session.run("fetch --format jsonl");
        assert!(run.stdout.is_empty() && self.file().last_fetch_number().unwrap() == before + 1);
        run
    }

    fn file(&self) -> SessionFile {
        SessionFile::open(&self.session.path()).unwrap()
    }

    /// Real fetches through the engine, without the pace that protects a real service. `takes_part` is given each
    /// fetch's and table's index.
    fn fetch_in_process(&self, fetches: usize, takes_part: impl Fn(usize, usize) -> bool) {
        let file = self.file();
        let environment = Environment::parse(self.service.url()).unwrap();
        let client = Client::new(Network::default().client().unwrap(), environment, Credential::fixed("token"));
        let client = client.with_scheduler(Scheduler::with_pace(Pace { requests: 1, window: Duration::ZERO }));
        let trackers = file.trackers().unwrap();
        let in_order = |name: &String| trackers.iter().find(|tracker| tracker.name == *name).unwrap();
        let trackers = self.tables.iter().map(in_order).collect_vec();
        Runtime::new().unwrap().block_on(async {
            let user = client.who_am_i().await.unwrap();
            let job = FetchJob::new(client, user, Arc::new(Lease::take(&file).unwrap()));
            for fetch in 0..fetches {
                let due = trackers.iter().enumerate().filter(|(table, _)| takes_part(fetch, *table));
                let due = due.map(|(_, tracker)| Tracker::clone(tracker)).collect();
                let reports = job.perform(&Operation::Fetch { note: None }, due).await.unwrap();
                assert!(reports.iter().all(|report| report.outcome.is_ok()));
            }
            job.finish().await.unwrap();
        });
    }

    /// Straight into the file, each with a tenth of the tables, since so many real ones would take an hour.
    fn write_empty_fetches(&self, fetches: usize) {
        let file = self.file();
        let lease = Lease::take(&file).unwrap();
        let histories = file.histories().unwrap();
        let first = file.last_fetch_number().unwrap() + 1;
        let write = |number: u32| {
            let due = histories.iter().skip(number as usize % 10).step_by(10);
            file.save_outcomes(
                &lease,
                due.map(|history| (history.clone(), empty_fetch(history, number))).collect(),
                &[],
            )
            .map(drop)
        };
        file.edit(|| (first..).take(fetches).try_for_each(write)).unwrap();
    }
}

fn empty_fetch(history: &History, number: u32) -> Publication {
    let now = jiff::Timestamp::now();
    Publication { number, ..Publication::of_nothing(history, FetchKind::Delta, now, history.cursor.clone()) }
}
