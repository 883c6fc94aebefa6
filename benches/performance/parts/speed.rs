//! A baseline and a delta of a fifth of the rows, beside the script and a plain download.

use std::time::Duration;

use itertools::Itertools;

use super::{TABLE, in_rows};
use crate::columns::Shape;
use crate::command::{Run, Session};
use crate::replay::Replay;
use crate::results::Figure::{self, Faster, Share};
use crate::results::{self, Target, against, median};
use crate::rivals;
use crate::table::Table;

const ROUNDS: usize = 3;

pub struct Targets {
    baseline: Target,
    delta: Target,
    file: Target,
    memory: Target,
}

pub const FAR_FASTER: Targets = Targets {
    baseline: Target::new(Faster(4.0), Faster(6.0)),
    delta: Target::new(Faster(2.5), Faster(4.0)),
    file: Target::new(Share(0.45), Share(0.3)),
    memory: Target::MEMORY,
};

pub const NO_SLOWER: Targets = Targets {
    baseline: Target::floor(Faster(1.0)),
    delta: Target::floor(Faster(1.0)),
    file: Target::NONE,
    memory: Target::NONE,
};

pub fn against_script(shape: Shape, rows: usize, targets: Targets) {
    let replay = Replay::start();
    let mut table = Table::new(shape, rows);
    let whole = replay.serve(TABLE, &table);
    let delta = replay.change(TABLE, &mut table, rows / 5);
    results::heading(&format!("{} of {}", in_rows(rows), shape.in_words()));

    // The three take turns, so that a busy moment on the machine does not fall on one of them alone.
    let round = |_| {
        let script = rivals::script(&replay, TABLE, shape);
        assert_eq!((script.rows, script.counts), (rows, delta.counts), "the script's results");
        let session = Session::new(&replay);
        let baseline = session.baseline(TABLE, rows);
        let fetch = session.fetch(&delta.counts);
        (script, rivals::download(&replay, TABLE, shape), baseline, fetch, session.bytes())
    };
    let (scripts, downloads, baselines, fetches, files): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        (0..ROUNDS).map(round).multiunzip();

    let baseline = Run::median(baselines);
    let fetch = Run::median(fetches);
    let steps = [("Baseline", &baseline, targets.baseline), ("Delta of a fifth", &fetch, targets.delta)];
    for (step, (what, run, target)) in steps.into_iter().enumerate() {
        let script = median(scripts.iter().map(|it| Duration::from_secs_f64([it.baseline, it.delta][step])));
        let download = Figure::Time(median(downloads.iter().map(|times| times[step])));
        let detail = format!("{}; download only {download}", against(run.time, script));
        results::line(
            &format!("{what}, against the script"),
            Faster(script.div_duration_f64(run.time)),
            target,
            &detail,
        );
    }
    let script_peak = format!("the script: {}", results::peak_in_words(scripts[0].peak));
    results::memory("Peak memory", baseline.peak.max(fetch.peak), targets.memory, &script_peak);
    let file = files[0];
    let json = whole.bytes() + delta.entries.bytes();
    let detail = format!("{} of {}", Figure::Bytes(file), Figure::Bytes(json));
    results::line("Session file against the JSON", Share(file as f64 / json as f64), targets.file, &detail);
}
