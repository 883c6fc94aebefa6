//! Printing results as Markdown tables, a line as soon as it is known.

use std::fmt;
use std::time::Duration;

use crate::command::Run;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Figure {
    Time(Duration),
    Bytes(u64),
    /// How many times faster. The only figure for which more is better.
    Faster(f64),
    /// How many times as long, or as large.
    Times(f64),
    Share(f64),
}

impl Figure {
    pub const fn millis(millis: u64) -> Self {
        Self::Time(Duration::from_millis(millis))
    }

    fn meets(self, bound: Self) -> bool {
        if matches!(self, Self::Faster(_)) { self >= bound } else { self <= bound }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tenths = |number: f64| (number * 10.0).round() / 10.0;
        match *self {
            Self::Time(time) => match time.as_secs_f64() {
                seconds @ ..0.01 => write!(f, "{} ms", tenths(seconds * 1e3)),
                seconds @ ..1.0 => write!(f, "{:.0} ms", seconds * 1e3),
                seconds => write!(f, "{} s", tenths(seconds)),
            },
            Self::Bytes(bytes @ ..10_000) => write!(f, "{bytes} bytes"),
            Self::Bytes(bytes @ ..10_000_000) => write!(f, "{} MB", tenths(bytes as f64 / 1e6)),
            Self::Bytes(bytes) => write!(f, "{:.0} MB", bytes as f64 / 1e6),
            Self::Faster(ratio) => write!(f, "{}x", tenths(ratio)),
            Self::Times(ratio) => write!(f, "{}x", (ratio * 100.0).round() / 100.0),
            Self::Share(share) => write!(f, "{}%", tenths(share * 100.0)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Target {
    floor: Option<Figure>,
    goal: Option<Figure>,
}

impl Target {
    pub const NONE: Self = Self { floor: None, goal: None };
    pub const MEMORY: Self = Self::new(Figure::Bytes(150_000_000), Figure::Bytes(80_000_000));
    pub const KEY_PRESS: Self = Self::new(Figure::millis(33), Figure::millis(16));

    pub const fn new(floor: Figure, goal: Figure) -> Self {
        Self { floor: Some(floor), goal: Some(goal) }
    }

    pub const fn floor(floor: Figure) -> Self {
        Self { floor: Some(floor), goal: None }
    }
}

pub fn heading(title: &str) {
    println!("\n### {title}\n\n| | Result | Floor | Goal | Detail |\n|---|---|---|---|---|");
}

pub fn line(what: &str, figure: Figure, Target { floor, goal }: Target, detail: &str) {
    let judged = |bound: Figure| if figure.meets(bound) { bound.to_string() } else { format!("{bound}, **missed**") };
    let [floor, goal] = [floor, goal].map(|bound| bound.map(judged).unwrap_or_default());
    println!("| {what} | {figure} | {floor} | {goal} | {detail} |");
}

pub fn time(what: &str, run: &Run, target: Target) {
    line(what, Figure::Time(run.time), target, &peak_in_words(run.peak));
}

/// Prints nothing where the platform does not tell the peak.
pub fn memory(what: &str, peak: Option<u64>, target: Target, detail: &str) {
    peak.into_iter().for_each(|peak| line(what, Figure::Bytes(peak), target, detail));
}

pub fn peak_in_words(peak: Option<u64>) -> String {
    peak.map(|peak| format!("peak {}", Figure::Bytes(peak))).unwrap_or_default()
}

/// The result is the slowest of them.
pub fn slowest(what: &str, mut times: Vec<Duration>, target: Target) {
    times.sort();
    let detail = format!("slowest of {}; median {}", times.len(), Figure::Time(times[times.len() / 2]));
    line(what, Figure::Time(times[times.len() - 1]), target, &detail);
}

pub fn median(times: impl IntoIterator<Item = Duration>) -> Duration {
    let mut times = Vec::from_iter(times);
    times.sort();
    times[times.len() / 2]
}

/// "1.2 s against 7.5 s".
pub fn against(ours: Duration, theirs: Duration) -> String {
    format!("{} against {}", Figure::Time(ours), Figure::Time(theirs))
}
