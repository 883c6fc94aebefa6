//! How far each tracker's work has come, for a front to show at its own pace.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use crate::dataverse::{RequestLog, Waiting};
use crate::model::text;

const TASKS_SHOWN: usize = 4;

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
        let subject = &self.subject;
        let seconds = self.elapsed.as_secs();
        let rate = text::grouped((self.rows as f64 / self.elapsed.as_secs_f64().max(0.001)) as u64);
        match (&self.waiting, self.rows) {
            (Some(waiting), _) => format!("{subject}: {}", waiting.in_words()),
            (None, 0) => format!("{subject}: {phase}, {seconds} s"),
            (None, rows) => format!("{subject}: {phase}, {}, {rate} a second, {seconds} s", text::count(rows, "row")),
        }
    }
}

/// All the tasks of one piece of work.
#[derive(Clone, Debug, Default)]
pub struct ProgressSet(Arc<Mutex<Tasks>>);

#[derive(Debug, Default)]
struct Tasks {
    running: Vec<Weak<TaskProgress>>,
    tables: usize,
    tables_done: usize,
}

#[derive(Debug)]
pub struct TaskProgress {
    subject: String,
    started: Instant,
    state: Mutex<(Phase, u64)>,
    pub request_log: Arc<RequestLog>,
}

impl ProgressSet {
    /// A task that shows for as long as it is held.
    pub fn task(&self, subject: &str) -> Arc<TaskProgress> {
        let state = Mutex::new((Phase::Asking, 0));
        let task_progress = Arc::new(TaskProgress {
            subject: subject.to_owned(),
            started: Instant::now(),
            state,
            request_log: Arc::default(),
        });
        let tasks = &mut lock(&self.0).running;
        tasks.retain(|task_progress| task_progress.strong_count() > 0);
        tasks.push(Arc::downgrade(&task_progress));
        task_progress
    }

    pub fn progress(&self) -> Vec<Progress> {
        let read = |task: Arc<TaskProgress>| {
            let (phase, rows) = *lock(&task.state);
            let waiting = task.request_log.waiting();
            Progress { subject: task.subject.clone(), phase, rows, elapsed: task.started.elapsed(), waiting }
        };
        lock(&self.0).running.iter().filter_map(Weak::upgrade).map(read).collect()
    }

    /// A line for each of the few tasks that have most to tell, after one for the whole where it has many tables.
    pub fn in_words(&self) -> Vec<String> {
        let mut tasks = self.progress();
        tasks.sort_by_key(|task| (task.waiting.is_none(), std::cmp::Reverse(task.rows)));
        let Tasks { tables, tables_done, .. } = *lock(&self.0);
        let overall =
            (tables > TASKS_SHOWN && tables_done < tables).then(|| format!("{tables_done} of {tables} tables done"));
        overall.into_iter().chain(tasks.iter().take(TASKS_SHOWN).map(Progress::in_words)).collect()
    }

    pub fn expect_tables(&self, tables: usize) {
        let mut tasks = lock(&self.0);
        tasks.tables = tables;
        tasks.tables_done = 0;
    }

    pub fn finish_table(&self) {
        lock(&self.0).tables_done += 1;
    }
}

impl TaskProgress {
    pub(super) fn enter(&self, phase: Phase) {
        lock(&self.state).0 = phase;
    }

    pub(super) fn has_rows(&self) -> bool {
        lock(&self.state).1 > 0
    }

    pub(super) fn set_rows(&self, rows: u64) {
        lock(&self.state).1 = rows;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
