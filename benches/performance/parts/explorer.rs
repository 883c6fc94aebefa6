//! The explorer on a fetch with as many changes as the table has rows.

use std::time::Duration;

use super::{Investigation, TABLE, in_rows};
use crate::counts::{count, grouped};
use crate::results::{self, Figure, Target, median};
use crate::table::{Delta, group_of, id_of};
use crate::terminal::{DOWN, END, ENTER, ESCAPE, F5, HOME, Terminal, pasted};
use crate::values::group_label;

const SEARCHING: &str = "searching…";
const SEARCHED_GROUP: usize = 7;

pub fn measure(rows: usize) {
    let mut investigation = Investigation::new(rows);
    let Investigation { session, fifth, latest, .. } = &investigation;
    results::heading(&format!("The explorer on {} and as many changes", in_rows(rows)));

    let has_rows = |screen: &str| screen.contains(&listing(fifth.rows.len() + rows)) && screen.contains("Column");
    let opening = median((0..5).map(|_| Terminal::open(session).until(has_rows)));
    let target = Target::new(Figure::millis(200), Figure::millis(50));
    results::line("Opening, to the first frame with rows", Figure::Time(opening), target, "median of 5");

    let terminal = &mut Terminal::open(session);
    terminal.until(has_rows);
    terminal.press(",,", on_row(latest, 0));
    navigate(terminal, latest);
    ignore_a_column(terminal, &investigation);
    filter(terminal, latest);
    look_closer(terminal, &investigation);
    terminal.settle();
    if let Some(busy) = terminal.busy_during(Duration::from_secs(3)) {
        results::line("Processor time in 3 s of idling", Figure::Time(busy), Target::floor(Figure::millis(0)), "");
    }
    navigate_during_a_fetch(terminal, &mut investigation);
    results::memory("Peak memory over all of these", terminal.peak(), Target::NONE, "");
}

/// The list is at this change, and the detail pane shows its row. A short list is in order of time, which the
/// generator does not know.
fn on_row(delta: &Delta, index: usize) -> impl Fn(&str) -> bool + use<> {
    let place = format!(" {} of {}", grouped(index + 1), in_rows(delta.rows.len()));
    let id = if delta.rows.len() > 5000 { id_of(delta.rows[index]).to_string() } else { "Column".to_owned() };
    move |screen| screen.contains(&place) && screen.contains(&id)
}

fn listing(rows: usize) -> String {
    format!(" of {}", in_rows(rows))
}

fn navigate(terminal: &mut Terminal, delta: &Delta) {
    let moves = (1..=50).map(|index| terminal.press(DOWN, on_row(delta, index)));
    results::slowest("Moving down a row", moves.collect(), Target::KEY_PRESS);
    let jumps = [(END, delta.rows.len() - 1), (HOME, 0)].into_iter().cycle().take(10);
    let jumps = jumps.map(|(key, index)| terminal.press(key, on_row(delta, index)));
    results::slowest("End and Home", jumps.collect(), Target::KEY_PRESS);
}

fn navigate_during_a_fetch(terminal: &mut Terminal, investigation: &mut Investigation) {
    let Investigation { replay, table, latest, .. } = investigation;
    let next = replay.change(TABLE, table, latest.rows.len());
    // A fetch of one page would be over before the first key. A longer one runs at full speed.
    replay.service().page_delay = Duration::from_millis(if next.rows.len() > 100_000 { 0 } else { 500 });
    terminal.press_for(F5, "etching");

    let has_ended = |screen: &str| screen.contains("Fetch 3 ·");
    let mut times = Vec::new();
    let last = latest.rows.len() - 1;
    let mut press = |key: &str, wanted: &dyn Fn(&str) -> bool| {
        // The pace of a key that is held down.
        std::thread::sleep(Duration::from_millis(30));
        let time = terminal.press(key, |screen| wanted(screen) || has_ended(screen));
        (!has_ended(&terminal.screen())).then(|| times.push(time))
    };
    let steps = [(END, last), (HOME, 0), (DOWN, 1)];
    steps.into_iter().cycle().try_for_each(|(key, index)| press(key, &on_row(latest, index)));
    terminal.until(|screen| screen.contains(&format!("~{} updated", grouped(next.counts.updated))));
    results::slowest("The same during a fetch of as many changes", times, Target::KEY_PRESS);
}

/// On an updated row, the selected column is the first that differs.
fn ignore_a_column(terminal: &mut Terminal, Investigation { table, latest, .. }: &Investigation) {
    terminal.press(END, on_row(latest, latest.rows.len() - 1));
    terminal.press(HOME, on_row(latest, 0));
    for index in 1.. {
        if terminal.screen().lines().any(|line| line.split_once("││▸").is_some_and(|(_, row)| row.contains(" ~ ")))
        {
            break;
        }
        terminal.press(DOWN, on_row(latest, index));
    }
    let updated = |count| format!("~{} updated", grouped(count));
    let is_ignored = |screen: &str| {
        table.columns.iter().zip(latest.only_in).any(|(column, only_in_it)| {
            screen.contains(&format!("{} is now ignored", column.display_name))
                && screen.contains(&updated(latest.counts.updated - only_in_it))
        })
    };
    let round = |_| {
        terminal.settle();
        [terminal.press("c", is_ignored), terminal.press_for("c", &updated(latest.counts.updated))]
    };
    let target = Target::new(Figure::millis(500), Figure::millis(100));
    results::slowest("Ignoring a column, and comparing it again", (0..3).flat_map(round).collect(), target);
}

fn filter(terminal: &mut Terminal, delta: &Delta) {
    let target = Target::new(Figure::millis(2000), Figure::millis(500));
    let has_all = |screen: &str| screen.contains(&listing(delta.counts.total())) && !screen.contains(SEARCHING);
    let in_group = delta.rows.iter().filter(|row| group_of(**row) == SEARCHED_GROUP).count();
    let last_id = id_of(delta.rows[delta.rows.len() - 1]).to_string();
    for (what, text, hits) in [("a label", group_label(SEARCHED_GROUP), in_group), ("one id", last_id.clone(), 1)] {
        terminal.settle();
        let end = terminal.press(&format!("/{}", pasted(&text)), |screen| {
            screen.contains(&listing(hits)) && !screen.contains(SEARCHING)
        });
        results::line(&format!("Text filter on {what}"), Figure::Time(end), target, &in_rows(hits));
        terminal.press(ESCAPE, has_all);
    }
    terminal.settle();
    terminal.press(&format!("/{}", pasted("in no row")), |screen| screen.contains("in no row") && !has_all(screen));
    let cancelling = terminal.press(ESCAPE, has_all);
    results::line("Cancelling a text filter", Figure::Time(cancelling), Target::KEY_PRESS, "");
}

fn look_closer(terminal: &mut Terminal, Investigation { fifth, latest, .. }: &Investigation) {
    let line = |what, time| results::line(what, Figure::Time(time), Target::NONE, "");
    terminal.settle();
    let requests = format!("Fetch 2: {}", count(latest.rows.len().div_ceil(5000), "request"));
    for (what, key, text) in [("Row history", ENTER, "History of "), ("Token and requests", "t", &requests)] {
        line(what, terminal.press_for(key, text));
        terminal.press(ESCAPE, |screen| !screen.contains(text));
    }
    line("Pending count, with signing in", terminal.press_for("p", "The service counts 0 changes pending"));

    terminal.press_for("d", "Two fetch numbers");
    let created = grouped(fifth.counts.created);
    let updated = grouped(fifth.counts.updated);
    let is_net = |screen: &str| {
        ["Net difference from", &format!("+{created} created"), &format!("~{updated} updated"), "Column"]
            .iter()
            .all(|text| screen.contains(text))
    };
    line("Net difference over a fifth of the rows", terminal.press(&(pasted("0 1") + ENTER), is_net));
    terminal.press(ESCAPE, on_row(latest, 0));
}
