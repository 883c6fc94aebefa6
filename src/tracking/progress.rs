//! How far each tracker's work has come, for a front to show at its own pace.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use crate::dataverse::{Client, RequestLog, Waiting};
use crate::model::{Table, text};

const TASKS_SHOWN: usize = 4;
const BAR_CELLS: usize = 12;
/// A read that is over by then needs no bar, and so no request for its size.
const SIZES_AFTER: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Asking,
    Baseline,
    Fetching,
    ReadingAll,
    Checking,
    Filling,
    Saving,
}

#[derive(Clone, Debug)]
pub struct Progress {
    pub subject: String,
    pub phase: Phase,
    pub rows: u64,
    pub elapsed: Duration,
    pub waiting: Option<Waiting>,
    /// Roughly how many rows a read of the whole table will bring.
    pub size: Option<u64>,
    /// Leaves out the rows that a resumed read began with.
    pub rows_a_second: f64,
}

impl Progress {
    pub fn in_words(&self) -> String {
        let phase = match self.phase {
            Phase::Asking => "asking Dataverse",
            Phase::Baseline => "taking the baseline",
            Phase::Fetching => "fetching",
            Phase::ReadingAll => "reading the whole table",
            Phase::Checking => "checking against the feed",
            Phase::Filling => "filling in earlier rows",
            Phase::Saving => "saving",
        };
        let subject = &self.subject;
        let seconds = self.elapsed.as_secs();
        let rate = text::grouped(self.rows_a_second as u64);
        match (&self.waiting, self.rows) {
            (Some(waiting), _) => format!("{subject}: {}", waiting.in_words()),
            (None, 0) => format!("{subject}: {phase}, {seconds} s"),
            (None, _) if let Some(bar) = self.bar() => format!("{subject}: {phase} {bar}"),
            (None, rows) => format!("{subject}: {phase}, {}, {rate} a second, {seconds} s", text::count(rows, "row")),
        }
    }

    /// `None` once a read has passed its size, which can be a day old.
    fn bar(&self) -> Option<String> {
        let size = self.size.filter(|size| *size > self.rows && self.phase != Phase::Saving)?;
        let full = (self.rows * BAR_CELLS as u64 / size) as usize;
        let left = jiff::SignedDuration::try_from_secs_f64((size - self.rows) as f64 / self.rows_a_second).ok()?;
        Some(format!(
            "{}{} about {} left, {} of {}",
            "█".repeat(full),
            "░".repeat(BAR_CELLS - full),
            text::duration(left),
            text::grouped(self.rows),
            text::count(size, "row")
        ))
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
    published: u64,
    /// By logical name, which is also the name of a table's first tracker.
    sizes: HashMap<String, u64>,
}

#[derive(Debug)]
pub struct TaskProgress {
    subject: String,
    started: Instant,
    state: Mutex<TaskState>,
    pub request_log: Arc<RequestLog>,
}

#[derive(Clone, Copy, Debug)]
struct TaskState {
    phase: Phase,
    rows: u64,
    rows_before: u64,
}

impl ProgressSet {
    /// A task that shows for as long as it is held.
    pub fn task(&self, subject: &str) -> Arc<TaskProgress> {
        let state = Mutex::new(TaskState { phase: Phase::Asking, rows: 0, rows_before: 0 });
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
        let tasks = lock(&self.0);
        let read = |task: Arc<TaskProgress>| {
            let TaskState { phase, rows, rows_before } = *lock(&task.state);
            let elapsed = task.started.elapsed();
            Progress {
                subject: task.subject.clone(),
                phase,
                rows,
                elapsed,
                waiting: task.request_log.waiting(),
                size: task.subject.split('-').next().and_then(|table| tasks.sizes.get(table)).copied(),
                rows_a_second: rows.saturating_sub(rows_before) as f64 / elapsed.as_secs_f64().max(0.001),
            }
        };
        tasks.running.iter().filter_map(Weak::upgrade).map(read).collect()
    }

    /// Waits for reads of whole tables, and gives their progress the tables' sizes if they take a while.
    pub async fn with_sizes<T>(&self, client: &Client, tables: &[Table], reading: impl Future<Output = T>) -> T {
        let measuring = async {
            tokio::time::sleep(SIZES_AFTER).await;
            let sizes = client.table_sizes(tables).await;
            lock(&self.0).sizes = sizes;
            std::future::pending().await
        };
        let read = tokio::select! { read = reading => read, never = measuring => never };
        lock(&self.0).sizes.clear();
        read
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

    /// How many fetches with rows have been published so far.
    pub fn published(&self) -> u64 {
        lock(&self.0).published
    }

    pub(super) fn count_published(&self) {
        lock(&self.0).published += 1;
    }

    pub fn finish_table(&self) {
        lock(&self.0).tables_done += 1;
    }
}

impl TaskProgress {
    pub fn enter(&self, phase: Phase) {
        lock(&self.state).phase = phase;
    }

    pub(super) fn has_rows(&self) -> bool {
        lock(&self.state).rows > 0
    }

    /// For a read that goes on from so many rows.
    pub fn resume_at(&self, rows: u64) {
        let mut state = lock(&self.state);
        state.rows = rows;
        state.rows_before = rows;
    }

    pub fn set_rows(&self, rows: u64) {
        lock(&self.state).rows = rows;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
