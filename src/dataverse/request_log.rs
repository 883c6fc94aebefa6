//! What a client has sent, and what it is waiting for, for others to show.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use jiff::Timestamp;

use crate::model::Exchange;

#[derive(Debug, Default)]
pub struct RequestLog(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    exchanges: Vec<Exchange>,
    waiting: Option<Waiting>,
    first_answered: Option<Timestamp>,
}

/// A pause before a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiting {
    pub reason: &'static str,
    pub until: Instant,
    /// Which retry follows, and how many there may be.
    pub retry: Option<(u32, u32)>,
}

impl Waiting {
    pub fn in_words(&self) -> String {
        let seconds = self.until.saturating_duration_since(Instant::now()).as_secs_f64().ceil();
        match self.retry {
            Some((retry, retries)) => format!("{}; retry {retry} of {retries} in {seconds} s", self.reason),
            None => format!("{}; going on in {seconds} s", self.reason),
        }
    }
}

impl RequestLog {
    pub fn take_exchanges(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.state().exchanges)
    }

    pub fn waiting(&self) -> Option<Waiting> {
        self.state().waiting.clone()
    }

    /// When the service first answered in this log, by its own clock.
    pub fn first_answered(&self) -> Option<Timestamp> {
        self.state().first_answered
    }

    pub(super) fn note_date(&self, header: &str) {
        let mut state = self.state();
        state.first_answered =
            state.first_answered.or_else(|| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok());
    }

    pub(super) fn record(&self, exchange: Exchange) {
        self.state().exchanges.push(exchange);
    }

    pub(super) fn set_waiting(&self, waiting: Option<Waiting>) {
        self.state().waiting = waiting;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
