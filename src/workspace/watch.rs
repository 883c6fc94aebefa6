//! Which tables a watch asks, and when: on its interval, within its budget, and with back-off after a failure.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{WatchOptions, WatchStatus};
use crate::model::text;

const DAY: f64 = 24.0 * 3600.0;
/// This share of the budget may be spent ahead of time, so that a short watch never slows down. The rest comes in
/// evenly, so no 24 hours can hold much more than the budget.
const ADVANCE: f64 = 0.1;
/// A table is busy until this many fetches in a row have brought nothing.
const BUSY_FOR: u32 = 10;
const LONGEST_BACK_OFF: Duration = Duration::from_secs(5 * 60);

#[derive(Debug)]
pub struct Watch {
    pub options: WatchOptions,
    pub due: Instant,
    tables: HashMap<String, TableState>,
    round: u64,
    /// The requests that may be sent now. It is negative after a fetch that cost more.
    allowance: f64,
    counted_at: Instant,
    /// Quiet tables are asked in one of this many rounds.
    quiet_every: u64,
    /// What the latest round cost beyond one request a table, for pages and retries.
    extra_cost: f64,
    asked: usize,
    was_held_back: bool,
}

#[derive(Debug, Default)]
struct TableState {
    busy_for: u32,
    failures: u32,
    retry_at: Option<Instant>,
    is_stopped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableOutcome {
    Changed,
    Quiet,
    Failed,
    NeedsAPerson,
}

impl Watch {
    pub fn new(options: WatchOptions, now: Instant) -> Self {
        Self {
            allowance: f64::from(options.budget) * ADVANCE,
            options,
            due: now,
            tables: HashMap::new(),
            round: 0,
            counted_at: now,
            quiet_every: 1,
            extra_cost: 0.0,
            asked: 0,
            was_held_back: false,
        }
    }

    /// Begins a round over the tables with these names. Returns whether each is due, and what to tell the user.
    pub fn begin_round(&mut self, names: &[&str], now: Instant) -> (Vec<bool>, Option<String>) {
        let mut known = std::mem::take(&mut self.tables);
        self.tables = names.iter().map(|name| ((*name).to_owned(), known.remove(*name).unwrap_or_default())).collect();
        self.refill(now);
        let notice = self.choose_pace();
        let is_due = |(name, place): (&&str, u64)| match &self.tables[*name] {
            table if table.is_stopped => false,
            TableState { retry_at: Some(retry_at), .. } => *retry_at <= now,
            // By place, so that the quiet tables are spread over the rounds.
            table => table.busy_for > 0 || (self.round + place).is_multiple_of(self.quiet_every),
        };
        let due: Vec<bool> = names.iter().zip(0..).map(is_due).collect();
        self.asked = due.iter().filter(|due| **due).count();
        self.round += 1;
        (due, notice)
    }

    /// Also for a fetch or resync that the user asked for, which takes a stopped table up again.
    pub fn note(&mut self, name: &str, outcome: TableOutcome, now: Instant) {
        let table = self.tables.entry(name.to_owned()).or_default();
        match outcome {
            TableOutcome::Changed => *table = TableState { busy_for: BUSY_FOR, ..TableState::default() },
            TableOutcome::Quiet => {
                *table = TableState { busy_for: table.busy_for.saturating_sub(1), ..TableState::default() }
            }
            TableOutcome::Failed => {
                let pause = self.options.interval.saturating_mul(1 << table.failures.min(16));
                table.retry_at = Some(now + pause.min(LONGEST_BACK_OFF));
                table.failures += 1;
            }
            TableOutcome::NeedsAPerson => table.is_stopped = true,
        }
    }

    /// Sets when the next round is due. Returns what to tell the user.
    pub fn end_round(&mut self, requests: u64, now: Instant) -> Option<String> {
        self.refill(now);
        self.allowance -= requests as f64;
        self.extra_cost = requests.saturating_sub(self.asked as u64) as f64;
        let until_paid = Duration::from_secs_f64((-self.allowance / self.requests_a_second()).clamp(0.0, DAY));
        self.due = now + until_paid.max(self.options.interval);
        let is_held_back = until_paid > 2 * self.options.interval;
        let is_news = is_held_back && !std::mem::replace(&mut self.was_held_back, true);
        self.was_held_back &= self.allowance < 0.0;
        is_news
            .then(|| format!("{} the next fetch waits {}.", self.to_stay_within(), text::interval_in_words(until_paid)))
    }

    /// For after a sign-in, or the acceptance of another user.
    pub fn try_all_again(&mut self, now: Instant) {
        for table in self.tables.values_mut() {
            *table = TableState { busy_for: table.busy_for, ..TableState::default() };
        }
        self.due = now;
    }

    pub fn has_given_up(&self) -> bool {
        !self.tables.is_empty() && self.tables.values().all(|table| table.is_stopped)
    }

    pub fn status(&self) -> WatchStatus {
        let count = |wanted: fn(&&TableState) -> bool| self.tables.values().filter(wanted).count();
        WatchStatus {
            interval: self.options.interval,
            budget: self.options.budget,
            due: self.due,
            quiet_interval: (self.quiet_every > 1).then(|| self.quiet_interval(self.quiet_every)),
            failing: count(|table| table.failures > 0 && !table.is_stopped),
            stopped: count(|table| table.is_stopped),
        }
    }

    fn requests_a_second(&self) -> f64 {
        f64::from(self.options.budget.max(1)) * (1.0 - ADVANCE) / DAY
    }

    fn refill(&mut self, now: Instant) {
        let passed = now.saturating_duration_since(std::mem::replace(&mut self.counted_at, now));
        let most = f64::from(self.options.budget) * ADVANCE;
        self.allowance = (self.allowance + passed.as_secs_f64() * self.requests_a_second()).min(most);
    }

    fn choose_pace(&mut self) -> Option<String> {
        let active = self.tables.values().filter(|table| !table.is_stopped);
        let busy = active.clone().filter(|table| table.busy_for > 0).count() as f64;
        let quiet = active.count() as f64 - busy;
        let affordable = self.requests_a_second() * self.options.interval.as_secs_f64();
        // Busy tables go first, but cannot crowd the quiet ones out.
        let for_quiet = (affordable - busy - self.extra_cost).max(affordable / 2.0);
        let needed = ((quiet / for_quiet).ceil() as u64).max(1);
        let was_slowed = self.quiet_every > 1;
        let may_spend_ahead = !was_slowed && self.allowance > f64::from(self.options.budget) * ADVANCE / 2.0;
        // A pace that is nearly right stays, since each change ends the stored runs of empty fetches.
        if !may_spend_ahead && (needed > self.quiet_every || needed * 2 <= self.quiet_every) {
            self.quiet_every = needed;
        }
        let quiet_interval = text::interval_in_words(self.quiet_interval(needed));
        if self.quiet_every > 1 && !was_slowed {
            Some(format!("{} quiet tables are now asked less often: every {quiet_interval}.", self.to_stay_within()))
        } else if self.round == 0 && needed > 1 {
            let later = format!("quiet tables will later be asked less often: every {quiet_interval}");
            Some(format!("{} {later}.", self.to_stay_within()))
        } else {
            None
        }
    }

    fn quiet_interval(&self, rounds: u64) -> Duration {
        self.options.interval.saturating_mul(u32::try_from(rounds).unwrap_or(u32::MAX))
    }

    fn to_stay_within(&self) -> String {
        format!("To stay within the budget of {} a day,", text::count(self.options.budget.into(), "request"))
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// For each table, the seconds at which a watch asks it within a day. The first `busy` always have changes.
    fn simulate(tables: usize, busy: usize, seconds: u64, fails: bool) -> (Vec<Vec<u64>>, Vec<String>) {
        let began = Instant::now();
        let mut watch = Watch::new(WatchOptions::every(Duration::from_secs(seconds)), began);
        let names = (0..tables).map(|number| number.to_string()).collect_vec();
        let names = names.iter().map(String::as_str).collect_vec();
        let mut asked = vec![Vec::new(); tables];
        let mut notices = Vec::new();
        while (watch.due - began).as_secs_f64() < DAY {
            let now = watch.due;
            let (due, notice) = watch.begin_round(&names, now);
            for index in due.iter().positions(|due| *due) {
                asked[index].push((now - began).as_secs());
                let outcome = if index < busy { TableOutcome::Changed } else { TableOutcome::Quiet };
                watch.note(names[index], if fails { TableOutcome::Failed } else { outcome }, now);
            }
            notices.extend(notice);
            notices.extend(watch.end_round(watch.asked as u64, now));
        }
        (asked, notices)
    }

    fn pauses(times: &[u64]) -> Vec<u64> {
        times.windows(2).map(|pair| pair[1] - pair[0]).collect()
    }

    #[test]
    fn a_watch_within_its_budget_keeps_its_interval_and_says_nothing() {
        let (asked, notices) = simulate(50, 3, 300, false);
        assert!(asked.iter().all(|times| times.len() == 288) && notices.is_empty());
    }

    #[test]
    fn quiet_tables_give_way_to_busy_ones_and_the_budget_holds() {
        let (asked, notices) = simulate(100, 2, 30, false);
        assert!((15_000..=20_000).contains(&asked.iter().map(Vec::len).sum::<usize>()));
        assert!(pauses(&asked[0]).iter().all(|pause| *pause == 30));
        let quiet = pauses(&asked[99]);
        assert!(quiet[..5] == [30; 5] && quiet.iter().all(|pause| *pause <= 900), "{quiet:?}");
        assert!(notices.len() == 2 && notices[1].contains("now asked less often"), "{notices:?}");
    }

    #[test]
    fn the_budget_holds_when_every_table_is_busy() {
        let (asked, notices) = simulate(100, 100, 30, false);
        assert!((18_000..=20_100).contains(&asked.iter().map(Vec::len).sum::<usize>()));
        assert_eq!(notices.iter().filter(|notice| notice.contains("waits")).count(), 1, "{notices:?}");
    }

    #[test]
    fn a_failing_table_is_asked_less_and_less_often_but_never_dropped() {
        let pauses = pauses(&simulate(1, 0, 30, true).0[0]);
        assert_eq!(pauses[..6], [30, 60, 120, 240, 300, 300]);
        assert!(pauses.len() > 280);
    }
}
