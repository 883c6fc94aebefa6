//! Measures the release binary against a replay server. `docs/performance.md` gives the method and the results.
//!
//! Every result is checked against what the generator made, and a wrong one panics.

mod columns;
mod command;
mod counts;
mod metadata;
mod parts;
mod python;
mod replay;
mod results;
mod rivals;
mod table;
mod terminal;
mod values;

use clap::Parser;

use columns::Shape;
use parts::night::{Night, Size};
use parts::{commands, explorer, filter, findings, picker, reconcile, scale, speed, timeline};

#[derive(Parser)]
struct Arguments {
    /// Run only the parts whose names contain one of these
    names: Vec<String>,
    /// A fiftieth of the rows: it checks the results, and its figures mean little
    #[arg(long)]
    quick: bool,
    /// Passed by `cargo bench`, and not by `cargo test --all-targets`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let Arguments { names, quick, .. } = Arguments::parse();
    let rows = |full: usize| if quick { (full / 50).max(20) } else { full };
    let small = 1000;
    let medium = rows(300_000);
    let large = rows(1_000_000);
    let night = |shape, tables, fetches, changes| {
        let size = Size { shape, tables, fetches, changes };
        let night = Night::new(size);
        filter::changes(&night, size);
        timeline::measure(night, size);
    };
    let parts: [(&str, &dyn Fn()); _] = [
        ("speed-small", &|| speed::against_script(Shape::Mixed, small, speed::NO_SLOWER)),
        ("speed-medium", &|| speed::against_script(Shape::Mixed, medium, speed::FAR_FASTER)),
        ("speed-large", &|| speed::against_script(Shape::Mixed, large, speed::FAR_FASTER)),
        ("speed-wide", &|| speed::against_script(Shape::Wide, rows(20_000), speed::NO_SLOWER)),
        ("speed-values", &|| speed::against_script(Shape::LargeValues, rows(200), speed::NO_SLOWER)),
        ("latency", &|| scale::behind_a_slow_service(medium)),
        ("growth", &|| scale::growth(small, large)),
        ("tables", &|| [small, large].into_iter().for_each(scale::side_by_side)),
        ("many", &|| parts::many_tables::measure(rows)),
        ("rereads", &|| [small, large].into_iter().for_each(scale::rereads)),
        ("findings-one-table", &|| findings::measure(1, rows(1000))),
        ("findings-ten-tables", &|| findings::measure(10, rows(1000))),
        ("commands", &|| [small, large].into_iter().for_each(commands::measure)),
        ("explorer", &|| [small, large].into_iter().for_each(explorer::measure)),
        ("timeline-large", &|| night(Shape::Mixed, 50, 4, large)),
        ("timeline-small", &|| night(Shape::Mixed, 5, 4, small)),
        ("timeline-wide", &|| night(Shape::Wide, 5, 4, rows(50_000))),
        ("timeline-fetches", &|| night(Shape::Mixed, 2, rows(10_000), 8 * rows(10_000))),
        ("timeline-snapshot", &|| [small, large].into_iter().for_each(filter::snapshot)),
        ("reconcile-speed", &|| [small, large].into_iter().for_each(reconcile::against_datacompy)),
        ("reconcile-growth", &|| reconcile::growth(large)),
        ("recording", &|| parts::recording::start_and_fetch(rows(1000))),
        ("fill", &|| parts::recording::fill_against_script(rows(150_000))),
        ("picker", &picker::measure),
    ];
    let known = parts.map(|(name, _)| name);
    for name in &names {
        assert!(known.iter().any(|part| part.contains(name)), "No part is called {name}. They are: {known:?}");
    }
    for (part, run) in parts {
        if names.is_empty() || names.iter().any(|name| part.contains(name)) {
            run();
        }
    }
}
