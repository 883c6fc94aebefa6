//! The report: one page without scripts or network use, for someone who has never seen dvdelta.

mod fetches;
mod findings;
mod mask;
mod rows;

use std::io::Write;

use askama::Template;
use itertools::Itertools;
use jiff::Timestamp;

use self::mask::visible;
use super::{ExportProgress, Exported, Result, Source, wording};
use crate::insight::Mask;
use crate::model::{Counts, Kind, text};
use crate::session::{Session, library};

/// These keep the page small. The trackers share them.
const ROWS_SHOWN: usize = 200;
const FETCHES_SHOWN: usize = 100;
const REQUESTS_SHOWN: usize = 60;

#[derive(Template)]
#[template(path = "report.html")]
struct Page {
    /// `None` without the data.
    origin: Option<Origin>,
    demo: bool,
    written: String,
    scopes: Vec<String>,
    findings: Vec<String>,
    tiles: Vec<Tile>,
    tables: Vec<fetches::Table>,
    charts: Vec<findings::Chart>,
    groups: Vec<rows::Group>,
    requests: Vec<fetches::Request>,
    left_out: Vec<String>,
}

impl Page {
    fn has_cascades(&self) -> bool {
        self.charts.iter().any(|chart| chart.title.starts_with("Cascades"))
    }

    fn has_charts(&self) -> bool {
        !self.charts.is_empty() || self.tables.iter().any(|table| !table.stacks.is_empty())
    }
}

struct Origin {
    environment: String,
    session: String,
}

struct Tile {
    kind: Kind,
    count: String,
    meaning: &'static str,
}

pub fn write(
    session: &Session,
    sources: &[Source],
    out: &mut impl Write,
    without_data: bool,
    progress: &ExportProgress,
) -> Result<Exported> {
    let sources = &with_readable_names(sources);
    let mask = Mask::new(without_data);
    let share = |limit: usize| limit.div_ceil(sources.len().max(1));
    let findings::Findings { mut sentences, charts, counts } = findings::gather(session, sources, &mask, progress)?;
    sentences.extend(sources.iter().filter_map(wording::caution).map(|caution| visible(&caution)));

    let mut rows = rows::Rows::new(&mask);
    sources.iter().try_for_each(|source| rows.add(session, source, share(ROWS_SHOWN), progress))?;
    let rows::Rows { groups, total: all_rows, .. } = rows;
    let listed: usize = groups.iter().map(|group| group.items.len()).sum();

    let (mut tables, mut requests, mut all_fetches, mut all_requests) = (Vec::new(), Vec::new(), 0, 0);
    for source in sources {
        let (tracker, all) = (&source.history.tracker, source.fetches()?);
        let chosen = fetches::choose(&all, share(FETCHES_SHOWN));
        tables.push(fetches::table(tracker, &chosen, &mask));
        let (shown, total) = fetches::requests(session, tracker, &chosen, share(REQUESTS_SHOWN), &mask)?;
        requests.extend(shown);
        all_fetches += all.len();
        all_requests += total;
    }
    let shown_fetches = tables.iter().map(|table| table.fetches.len()).sum();
    let omissions = [
        omission(listed, all_rows, "row", "A CSV, Excel or JSON Lines export has them all."),
        omission(
            shown_fetches,
            all_fetches as u64,
            "fetch",
            "Those with changes or a note come first, then the latest.",
        ),
        omission(requests.len(), all_requests as u64, "request", "The session has them all."),
    ];
    let left_out = omissions.into_iter().flatten().collect();

    let origin = (!without_data).then(|| Origin {
        environment: visible(session.environment().origin()),
        session: visible(&library::name_of(session.path())),
    });
    let page = Page {
        origin,
        demo: session.is_demo(),
        written: format!("{} UTC", fetches::utc(Timestamp::now())),
        scopes: sources.iter().map(|source| visible(&wording::scope(source))).collect(),
        findings: sentences,
        tiles: tiles(counts),
        tables,
        charts,
        groups,
        requests,
        left_out,
    };
    page.write_into(out)?;
    Ok(Exported { rows: listed as u64, notices: page.left_out })
}

fn omission(shown: usize, all: u64, noun: &str, advice: &str) -> Option<String> {
    let shown = shown as u64;
    (shown < all).then(|| format!("The report lists {} of {}. {advice}", text::grouped(shown), text::count(all, noun)))
}

fn tiles(counts: Counts) -> Vec<Tile> {
    let meaning = |kind| match kind {
        Kind::Created => "New rows",
        Kind::Deleted => "Rows that are gone",
        other => other.meaning(),
    };
    let kinds = Kind::ALL.into_iter().filter(|kind| *kind != Kind::Returned || counts.returned > 0);
    kinds.map(|kind| Tile { kind, count: text::grouped(counts[kind]), meaning: meaning(kind) }).collect_vec()
}

/// Calls each tracker by its table's display name, which a reader knows, unless another has the same.
fn with_readable_names(sources: &[Source]) -> Vec<Source> {
    let mut renamed = sources.to_vec();
    for Source { history, .. } in &mut renamed {
        let (id, display) = (history.tracker.id, history.tracker.layout.table.display_name.clone());
        let mut others = sources.iter().map(|source| &source.history.tracker).filter(|other| other.id != id);
        if !display.is_empty() && others.all(|other| other.layout.table.display_name != display) {
            history.tracker.name = display;
        }
    }
    renamed
}

/// A bar's width in CSS.
fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part.min(whole) as f64 / whole.max(1) as f64)
}
