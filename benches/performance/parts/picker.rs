//! The table picker in a large environment.

use std::time::Duration;

use super::with_baseline;
use crate::results::{self, Figure, Target};
use crate::terminal::{BACKSPACE, ESCAPE, Terminal};

const TABLES: usize = 3000;
const LIST_DELAY: Duration = Duration::from_secs(1);

pub fn measure() {
    let (replay, empty, session) = with_baseline(0);
    let name = |number| format!("{}_ledger{number:04}entity", ["mserp", "msdyn", "contoso"][number % 3]);
    (1..TABLES).for_each(|number| drop(replay.serve(&name(number), &empty)));
    replay.service().list_delay = LIST_DELAY;
    results::heading("The table picker at 3,000 tables, whose list takes the service 1 s");

    for (what, target) in [("without a cache", Target::NONE), ("from its cache", Target::floor(Figure::millis(100)))] {
        let mut terminal = Terminal::open(&session);
        terminal.until(|screen| screen.contains("There are no rows."));
        results::line(&format!("Opening {what}"), Figure::Time(terminal.press_for("a", &name(2))), target, "");
    }

    let mut terminal = Terminal::open(&session);
    terminal.until(|screen| screen.contains("There are no rows."));
    terminal.press_for("a", &name(2));
    let query = "ledger2997";
    let sought = name(2997);
    // The query's own line is the only one that ends there.
    let shows = |typed: &str, screen: &str| screen.contains(&format!(" {typed} "));
    let type_up_to = |end| terminal.press(&query[end - 1..end], |screen| shows(&query[..end], screen));
    let mut times = Vec::from_iter((1..=query.len()).map(type_up_to));
    terminal.until(|screen| screen.contains(&sought));
    times.push(terminal.press(BACKSPACE, |screen| screen.contains(&name(2990))));
    times.push(terminal.press(ESCAPE, |screen| screen.contains(&name(2))));
    results::slowest("A key of the search", times, Target::KEY_PRESS);
}
