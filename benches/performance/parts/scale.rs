//! How the pipeline copes with a slow service, more rows, more tables and whole reads.

use std::time::Duration;

use itertools::Itertools;

use super::{TABLE, in_rows};
use crate::columns::Shape;
use crate::command::{Run, Session};
use crate::replay::Replay;
use crate::results::Figure::{Share, Times};
use crate::results::{self, Target, against};
use crate::rivals;
use crate::table::Table;

const PAGE_DELAY: Duration = Duration::from_millis(200);
const SMALL_DELTAS: usize = 21;
const TABLES: usize = 4;

pub fn behind_a_slow_service(rows: usize) {
    let replay = Replay::start();
    let mut table = Table::new(Shape::Mixed, rows);
    replay.serve(TABLE, &table);
    let delta = replay.change(TABLE, &mut table, rows / 5);
    replay.service().page_delay = PAGE_DELAY;
    results::heading(&format!("{}, with 200 ms of delay a page", in_rows(rows)));

    let session = Session::new(&replay);
    let runs = [("Baseline", session.baseline(TABLE, rows)), ("Delta of a fifth", session.fetch(&delta.counts))];
    for ((what, run), download) in runs.into_iter().zip(rivals::download(&replay, TABLE, Shape::Mixed)) {
        let above = run.time.div_duration_f64(download) - 1.0;
        let target = Target::new(Share(0.1), Share(0.03));
        results::line(&format!("{what}: time above download only"), Share(above), target, &against(run.time, download));
    }
}

pub fn growth(small: usize, large: usize) {
    results::heading("Growth with the table");
    let replay = Replay::start();
    let mut tracked = [("small", small), ("large", large)].map(|(name, rows)| {
        let table = Table::new(Shape::Mixed, rows);
        let session = Session::new(&replay);
        replay.serve(name, &table);
        session.baseline(name, rows);
        (name, table, session)
    });
    let round = |_| {
        tracked.each_mut().map(|(name, table, session)| session.fetch(&replay.change(name, table, 10).counts)).into()
    };
    let (on_small, on_large): (Vec<_>, Vec<_>) = (0..SMALL_DELTAS).map(round).unzip();
    let on_small = Run::median(on_small).time;
    let on_large = Run::median(on_large).time;
    let what = format!("A 10-row delta on {}, against {}", in_rows(large), in_rows(small));
    let ratio = Times(on_large.div_duration_f64(on_small));
    results::line(&what, ratio, Target::new(Times(2.0), Times(1.2)), &against(on_large, on_small));
    drop((tracked, replay));

    let rows = 3 * large;
    let replay = Replay::start();
    let mut table = Table::new(Shape::Mixed, rows);
    replay.serve(TABLE, &table);
    let delta = replay.change(TABLE, &mut table, rows / 5);
    let session = Session::new(&replay);
    for (what, run) in [("baseline", session.baseline(TABLE, rows)), ("delta", session.fetch(&delta.counts))] {
        let what = format!("Peak memory at {}: {what}", in_rows(rows));
        let time = results::Figure::Time(run.time);
        results::memory(&what, run.peak, Target::MEMORY, &format!("in {time}"));
    }
}

pub fn side_by_side(rows: usize) {
    let replay = Replay::start();
    let rows_each = rows / TABLES;
    let several = Session::new(&replay);
    let one = Session::new(&replay);
    let track = |number| {
        let name = format!("table{number}");
        let mut table = Table::new(Shape::Mixed, rows_each);
        replay.serve(&name, &table);
        several.baseline(&name, rows_each);
        replay.change(&name, &mut table, rows_each / 5).counts
    };
    let counts = (0..TABLES).map(track).all_equal_value().unwrap();
    one.baseline("table0", rows_each);
    replay.service().page_delay = PAGE_DELAY;

    results::heading(&format!("{TABLES} tables of {} each, with 200 ms of delay a page", in_rows(rows_each)));
    let together = several.fetch(&counts);
    let alone = one.fetch(&counts);
    assert_eq!(together.stdout.matches(&counts.in_words()).count(), TABLES);
    let detail = format!("{}; {}", against(together.time, alone.time), results::peak_in_words(together.peak));
    let ratio = Times(together.time.div_duration_f64(alone.time));
    results::line("Fetching a fifth of each, against one table alone", ratio, Target::NONE, &detail);
}

/// A fiftieth of the rows has changed, and the feed says nothing of it.
pub fn rereads(rows: usize) {
    let replay = Replay::start();
    let mut table = Table::new(Shape::Mixed, rows);
    let tracking = Session::new(&replay);
    let comparing = Session::new(&replay);
    replay.serve(TABLE, &table);
    let baselines = [tracking.baseline(TABLE, rows), comparing.baseline(&format!("{TABLE} --mode compare"), rows)];
    let baseline = baselines.iter().map(|run| run.time).min().unwrap();
    let listed = table.change(rows / 50).counts;
    replay.serve(TABLE, &table);

    results::heading(&format!("Reading {} again", in_rows(rows)));
    let resync = tracking.run("resync --format summary").saying(&format!(": {}; ", listed.in_words()));
    for (what, run) in [("Resync", resync), ("Compare", comparing.fetch(&listed))] {
        let ratio = Times(run.time.div_duration_f64(baseline));
        let detail = against(run.time, baseline);
        results::line(&format!("{what}, against the baseline"), ratio, Target::floor(Times(2.0)), &detail);
        results::memory(&format!("{what}: peak memory"), run.peak, Target::MEMORY, "");
    }
}
