//! What a watch says on stderr between its changes, so that a night's log stays short and still tells what happened.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::console::say_with_time;
use crate::model::{TrackerId, text};
use crate::problem::Hinted;
use crate::tracking::{Report, TrackingError};

const SPENDING_EVERY: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct WatchLines {
    failing: HashSet<TrackerId>,
    has_said_quiet: bool,
    spending_told: Option<Instant>,
}

impl WatchLines {
    /// Tells of failures, and not of quiet or of spending.
    pub fn for_a_short_watch() -> Self {
        Self { has_said_quiet: true, spending_told: Some(Instant::now()), ..Self::default() }
    }

    pub fn tell(&mut self, reports: &[Report], has_news: bool, requests_today: u64) {
        let recovered =
            reports.iter().filter(|it| it.outcome.is_ok() && self.failing.remove(&it.tracker.id)).collect_vec();
        if !recovered.is_empty() {
            say_with_time(&format!("{}: fetched again, from where it stood.", names(&recovered)));
        }
        let will_retry = |error: &&TrackingError| !error.needs_a_person() && !matches!(error, TrackingError::Cancelled);
        let failed =
            reports.iter().filter_map(|it| Some((it, it.outcome.as_ref().err().filter(will_retry)?))).collect_vec();
        // Causes differ by their request ids, and hints do not. So an outage of all tables is one line.
        for (hint, group) in
            failed.iter().into_group_map_by(|(_, error)| error.hint()).into_iter().sorted_by_key(|it| it.0.clone())
        {
            let tables = group.iter().map(|(report, _)| *report).collect_vec();
            let is_new = tables.iter().filter(|report| self.failing.insert(report.tracker.id)).count() > 0;
            let hint = if is_new { format!(" {hint}") } else { String::new() };
            say_with_time(&format!("{}: {}{hint} The watch will try again.", names(&tables), group[0].1));
        }

        let is_quiet = !has_news && reports.iter().all(|report| report.outcome.is_ok());
        if !reports.is_empty() && !std::mem::replace(&mut self.has_said_quiet, is_quiet) && is_quiet {
            say_with_time("No changes. Further empty fetches are not listed.");
        }
        if self.spending_told.is_none_or(|told| told.elapsed() >= SPENDING_EVERY) {
            self.spending_told = Some(Instant::now());
            say_with_time(&format!("The watch has sent {} today.", text::count(requests_today, "request")));
        }
    }
}

fn names(reports: &[&Report]) -> String {
    match reports {
        [first, _, _, _, ..] => format!("{} and {} other tables", first.tracker.name, reports.len() - 1),
        few => few.iter().map(|report| &report.tracker.name).join(", "),
    }
}
