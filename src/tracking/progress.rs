//! How far each tracker's work has come, for a front to show at its own pace.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::dataverse::{Waiting, Wire};
use crate::model::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Asking,
    Baseline,
    Fetching,
    ReadingAll,
    Checking,
    Saving,
}

#[derive(Clone, Debug)]
pub struct Progress {
    pub subject: String,
    pub phase: Phase,
    pub rows: u64,
    pub elapsed: Duration,
    pub waiting: Option<Waiting>,
}

impl Progress {
    pub fn in_words(&self) -> String {
        let phase = match self.phase {
            Phase::Asking => "asking Dataverse",
            Phase::Baseline => "taking the baseline",
            Phase::Fetching => "fetching",
            Phase::ReadingAll => "reading the whole table",
            Phase::Checking => "checking against the feed",
            Phase::Saving => "saving",
        };
        let (subject, seconds) = (&self.subject, self.elapsed.as_secs());
        let rate = text::grouped((self.rows as f64 / self.elapsed.as_secs_f64().max(0.001)) as u64);
        match (&self.waiting, self.rows) {
            (Some(waiting), _) => format!("{subject}: {}", waiting.in_words()),
            (None, 0) => format!("{subject}: {phase}, {seconds} s"),
            (None, rows) => format!("{subject}: {phase}, {}, {rate} a second, {seconds} s", text::count(rows, "row")),
        }
    }
}

/// All the gauges of one piece of work.
#[derive(Clone, Debug, Default)]
pub struct Monitor(Arc<Mutex<Vec<std::sync::Weak<Gauge>>>>);

#[derive(Debug)]
pub struct Gauge {
    subject: String,
    started: Instant,
    state: Mutex<(Phase, u64)>,
    pub wire: Arc<Wire>,
}

impl Monitor {
    /// A gauge that shows for as long as it is held.
    pub fn gauge(&self, subject: &str) -> Arc<Gauge> {
        let state = Mutex::new((Phase::Asking, 0));
        let gauge =
            Arc::new(Gauge { subject: subject.to_owned(), started: Instant::now(), state, wire: Arc::default() });
        let mut gauges = lock(&self.0);
        gauges.retain(|gauge| gauge.strong_count() > 0);
        gauges.push(Arc::downgrade(&gauge));
        gauge
    }

    pub fn progress(&self) -> Vec<Progress> {
        let read = |gauge: Arc<Gauge>| {
            let ((phase, rows), waiting) = (*lock(&gauge.state), gauge.wire.waiting());
            Progress { subject: gauge.subject.clone(), phase, rows, elapsed: gauge.started.elapsed(), waiting }
        };
        lock(&self.0).iter().filter_map(std::sync::Weak::upgrade).map(read).collect()
    }
}

impl Gauge {
    pub(super) fn enter(&self, phase: Phase) {
        lock(&self.state).0 = phase;
    }

    pub(super) fn set_rows(&self, rows: u64) {
        lock(&self.state).1 = rows;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
