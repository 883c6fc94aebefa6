//! How fast the service answers, and how many requests it has in hand.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::traffic::Request;

/// By default the service answers at once, and sends no hint.
#[derive(Default)]
pub struct Speed {
    pub delay: Duration,
    pub table_delays: HashMap<String, Duration>,
    pub rows_per_second: Option<u32>,
    pub parallelism_hint: Option<u32>,
}

impl Speed {
    /// The wait before a request is looked at.
    pub fn delay_of(&self, request: &Request) -> Duration {
        request.table.as_ref().and_then(|table| self.table_delays.get(table)).copied().unwrap_or(self.delay)
    }

    /// The further wait for an answer of so many rows.
    pub fn time_to_send(&self, rows: usize) -> Duration {
        self.rows_per_second.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(rows as f64 / f64::from(rate)))
    }
}

/// Counts the requests that are being answered.
#[derive(Default)]
pub struct Concurrency {
    current: Arc<AtomicUsize>,
    pub highest: usize,
}

/// Counts as one request until it is dropped, which also happens when its caller hangs up.
pub struct InFlight(Arc<AtomicUsize>);

impl Concurrency {
    pub fn enter(&mut self) -> InFlight {
        self.highest = self.highest.max(self.current.fetch_add(1, Ordering::Relaxed) + 1);
        InFlight(self.current.clone())
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
