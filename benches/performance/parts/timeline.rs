//! The explorer's timeline over all tables: opening it, moving in it, filtering, counting and sorting.

use std::time::Duration;

use super::in_rows;
use super::night::{Night, Size};
use crate::counts::{count, grouped};
use crate::results::{self, Figure, Target, median};
use crate::terminal::{DOWN, END, ENTER, ESCAPE, F5, HOME, Terminal, pasted};
use crate::values::group_label;

const ON_VERDICTS: Target = Target::new(Figure::millis(200), Figure::millis(50));
const ON_VALUES: Target = Target::new(Figure::millis(800), Figure::millis(200));
/// The pace of a key that is held down.
const KEY_REPEAT: Duration = Duration::from_millis(30);

pub fn measure(mut night: Night, size: Size) {
    results::heading(&format!("The timeline of {}", size.in_words()));
    let opening = median((0..5).map(|_| Terminal::open(&night.session).until(on_row(1, size.changes))));
    let target = Target::new(Figure::millis(300), Figure::millis(50));
    results::line("Opening, to the first frame with rows", Figure::Time(opening), target, "median of 5");

    let terminal = &mut Terminal::open(&night.session);
    let histogram = terminal.until(|screen| screen.contains('█'));
    results::line("Opening, to the histogram", Figure::Time(histogram), Target::NONE, "");
    terminal.settle();
    let moves = (0..5).flat_map(|_| move_about(terminal, size.changes, |_| false));
    results::slowest("Down, End and Home", moves.collect(), Target::KEY_PRESS);
    filter(terminal, &night, size);
    count_and_sort(terminal, size);
    let target = Target::new(Figure::Bytes(200_000_000), Figure::Bytes(120_000_000));
    results::memory("Peak memory over all of these", terminal.peak(), target, "");
    move_during_a_fetch(terminal, &mut night, size.changes);
    results::memory("Peak memory with that fetch", terminal.peak(), target, "");
}

/// The list is at this row, and the detail pane has it.
fn on_row(row: usize, of: usize) -> impl Fn(&str) -> bool {
    let place = format!(" {} of {}", grouped(row), in_rows(of));
    move |screen| screen.contains(&place) && screen.contains("Column")
}

fn lists(rows: usize) -> impl Fn(&str) -> bool {
    let total = format!(" of {}", in_rows(rows));
    move |screen| screen.contains(&total) && !screen.contains("searching…")
}

/// Starts and ends on the first row, unless the screen becomes `overtaken`.
fn move_about(terminal: &mut Terminal, rows: usize, overtaken: impl Fn(&str) -> bool) -> Vec<Duration> {
    let steps = (2..=4).map(|row| (DOWN, row)).chain([(END, rows), (HOME, 1)]);
    let press = |(key, row)| {
        std::thread::sleep(KEY_REPEAT);
        let time = terminal.press(key, |screen| on_row(row, rows)(screen) || overtaken(screen));
        (!overtaken(&terminal.screen())).then_some(time)
    };
    steps.map_while(press).collect()
}

fn filter(terminal: &mut Terminal, night: &Night, size: Size) {
    let only_first = "changed = creditlimit and not changed = telephone1 and not changed = emailaddress1";
    let by_value = format!("paymenttermscode = \"{}\"", group_label(Night::GROUP));
    let filters = [
        ("table", format!("table = {}", Night::table_name(1)), size.changes / size.tables, ON_VERDICTS),
        ("kind", "kind = updated".to_owned(), night.counts.updated, ON_VERDICTS),
        ("fetch", "fetch = 2".to_owned(), size.changes / size.fetches, ON_VERDICTS),
        ("changed", only_first.to_owned(), night.only_in_first, ON_VERDICTS),
        ("a value", by_value.clone(), night.in_group, ON_VALUES),
        ("text", group_label(Night::GROUP), night.in_group, ON_VALUES),
    ];
    for (field, text, rows, target) in filters {
        let once = |_| {
            terminal.settle();
            let time = terminal.press(&format!("/{}", pasted(&text)), lists(rows));
            terminal.press(ESCAPE, lists(size.changes));
            time
        };
        results::line(&format!("Filter on {field}"), Figure::Time(median((0..3).map(once))), target, &in_rows(rows));
    }

    terminal.settle();
    let has_some =
        |screen: &str| screen.contains(&by_value) && !screen.contains(&format!(" of {}", in_rows(size.changes)));
    let first = terminal.press(&format!("/{}", pasted(&by_value)), has_some);
    results::line("Filter on a value, to its first rows", Figure::Time(first), Target::NONE, "");
    terminal.press(ESCAPE, lists(size.changes));

    terminal.settle();
    terminal.press_for(&format!("/{}{ENTER}", pasted("in no row")), "in no row");
    let has_ended = |screen: &str| screen.contains("No row matches");
    let mut times = Vec::new();
    while !has_ended(&terminal.screen()) {
        times.extend(move_about(terminal, size.changes, has_ended));
    }
    if !times.is_empty() {
        results::slowest("The same keys during a filter", times, Target::KEY_PRESS);
    }
    terminal.press(ESCAPE, lists(size.changes));
}

fn count_and_sort(terminal: &mut Terminal, size: Size) {
    let counted = |groups| format!("{} in {}", in_rows(size.changes), groups);
    let counts = [
        ("Table", count(size.tables, "group"), ON_VERDICTS),
        ("Kind", count(4, "group"), ON_VERDICTS),
        ("Payment terms", String::new(), ON_VALUES),
    ];
    for (field, groups, target) in counts {
        terminal.press_for(&format!("f{}{ENTER}", pasted(field)), "Count now");
        terminal.settle();
        let time = terminal.press_for(ENTER, &counted(groups));
        results::line(&format!("Count by {}", field.to_lowercase()), Figure::Time(time), target, "");
        terminal.press(ESCAPE, lists(size.changes));
    }

    let has_header =
        |screen: &str| screen.lines().any(|line| line.contains("  Change  ") && line.contains("Employees"));
    terminal.press(&format!("v{}{ENTER}", pasted("Employees")), has_header);
    terminal.settle();
    let sorting = terminal.press("S", |screen| screen.contains("↑ Employees") && lists(size.changes)(screen));
    results::line("Sort by a number", Figure::Time(sorting), ON_VALUES, "");
    terminal.press("SS", |screen| {
        !screen.contains("↑ Employees") && !screen.contains("↓ Employees") && lists(size.changes)(screen)
    });
}

fn move_during_a_fetch(terminal: &mut Terminal, night: &mut Night, rows: usize) {
    night.change_every_table();
    // Without it, a small fetch would be over before the first key.
    night.slow_down(Duration::from_millis(if rows > 100_000 { 0 } else { 500 }));
    terminal.settle();
    terminal.press_for(F5, "etching");
    let has_ended = |screen: &str| !screen.contains("Since you last looked ─");
    let mut times = Vec::new();
    while !has_ended(&terminal.screen()) {
        times.extend(move_about(terminal, rows, has_ended));
    }
    results::slowest("The same keys during a fetch", times, Target::KEY_PRESS);
}
