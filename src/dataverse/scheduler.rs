//! When each request may go. All clients of one connection share a scheduler, so that together they stay within the
//! service's protection limits: 52 requests at once, and 6,000 in five minutes.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, SemaphorePermit};

use super::{RequestLog, Waiting};

const PAGES_WITHOUT_A_HINT: usize = 4;
const MOST_PAGES_AT_ONCE: usize = 24;
const LIGHT_AT_ONCE: usize = 24;
/// The rest of the limit is left for what the same user does in the app meanwhile.
const PACE: Pace = Pace { requests: 3_950, window: Duration::from_secs(5 * 60) };

/// What a request costs the service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// Metadata, one row, or asking a quiet table for news.
    Light,
    Page,
}

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub requests: usize,
    pub window: Duration,
}

#[derive(Debug)]
pub struct Scheduler {
    light: Semaphore,
    pages: Semaphore,
    pace: Pace,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    pages_at_once: usize,
    /// Permits that were in use when the hint went down, and must not be used again.
    surplus: usize,
    /// When the latest requests went, or will go.
    starts: VecDeque<Instant>,
    sent: u64,
}

impl Default for Scheduler {
    fn default() -> Self {
        Self::with_pace(PACE)
    }
}

impl Scheduler {
    pub fn with_pace(pace: Pace) -> Self {
        let state = State { pages_at_once: PAGES_WITHOUT_A_HINT, surplus: 0, starts: VecDeque::new(), sent: 0 };
        Self {
            light: Semaphore::new(LIGHT_AT_ONCE),
            pages: Semaphore::new(PAGES_WITHOUT_A_HINT),
            pace,
            state: Mutex::new(state),
        }
    }

    /// How many pages the service likes to be asked for at once.
    pub fn pages_at_once(&self) -> usize {
        self.state().pages_at_once
    }

    /// Retries included.
    pub fn requests_sent(&self) -> u64 {
        self.state().sent
    }

    /// Waits for the request's turn, which lasts as long as the permit.
    pub(super) async fn admit(&self, weight: Weight, log: &RequestLog) -> SemaphorePermit<'_> {
        let permit = match weight {
            Weight::Light => self.light.acquire().await.expect("it is never closed"),
            Weight::Page => self.page_permit().await,
        };
        let now = Instant::now();
        let start = self.reserve_start(now);
        if start > now {
            log.set_waiting(Some(Waiting { reason: "keeping below the request limit", until: start, retry: None }));
            tokio::time::sleep_until(start.into()).await;
            log.set_waiting(None);
        }
        self.state().sent += 1;
        permit
    }

    async fn page_permit(&self) -> SemaphorePermit<'_> {
        loop {
            let permit = self.pages.acquire().await.expect("it is never closed");
            let mut state = self.state();
            if state.surplus == 0 {
                return permit;
            }
            state.surplus -= 1;
            permit.forget();
        }
    }

    fn reserve_start(&self, now: Instant) -> Instant {
        let starts = &mut self.state().starts;
        let oldest = (starts.len() >= self.pace.requests).then(|| starts.pop_front()).flatten();
        let start = oldest.map_or(now, |oldest| now.max(oldest + self.pace.window));
        starts.push_back(start);
        start
    }

    /// Follows `x-ms-dop-hint`.
    pub(super) fn follow_hint(&self, hint: usize) {
        let wanted = hint.clamp(1, MOST_PAGES_AT_ONCE);
        let mut state = self.state();
        let before = std::mem::replace(&mut state.pages_at_once, wanted);
        state.surplus += before.saturating_sub(wanted);
        self.pages.add_permits(wanted.saturating_sub(before));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn no_five_minutes_hold_4000_requests_and_none_waits_without_need() {
        let scheduler = Scheduler::default();
        let began = Instant::now();
        let asked = (0..15_000).map(|request| began + Duration::from_millis(request)).collect_vec();
        let starts = asked.iter().map(|now| scheduler.reserve_start(*now)).collect_vec();
        assert!(starts.windows(4000).all(|run| run[3999] - run[0] >= Duration::from_secs(300)));
        assert_eq!(starts[..3900], asked[..3900]);
        assert!(starts[14_999] - began < Duration::from_secs(4 * 300));
    }
}
