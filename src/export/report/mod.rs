//! The report: one page without scripts or network use, for someone who has never seen dvdelta.

mod fetches;
mod findings;
mod mask;
mod rows;

use std::io::Write;

use askama::Template;
use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use self::mask::visible;
use super::{ExportProgress, Exported, Result, Source, wording};
use crate::insight::Mask;
use crate::model::{Counts, Kind, text};
use crate::session::{Session, library};

/// These keep the page small. The trackers share them.
const ROWS_SHOWN: usize = 200;
const FETCHES_SHOWN: usize = 100;
const REQUESTS_SHOWN: usize = 60;
/// Past this many tables, only the busiest are described one by one.
const TABLES_SHOWN: usize = 20;

#[derive(Template)]
#[template(path = "report.html")]
struct Page {
    /// `None` without the data.
    origin: Option<Origin>,
    demo: bool,
    written: String,
    scopes: Vec<String>,
    /// What the caller has to say first. It may quote the data.
    remarks: Vec<String>,
    cautions: Vec<String>,
    zone: String,
    findings: findings::Findings,
    tiles: Vec<Tile>,
    tables: Vec<fetches::Table>,

    groups: Vec<rows::Group>,
    requests: Vec<fetches::Request>,
    left_out: Vec<String>,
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
    remarks: &[String],
    out: &mut impl Write,
    without_data: bool,
    progress: &ExportProgress,
) -> Result<Exported> {
    let all_sources = with_readable_names(sources);
    let mask = Mask::new(without_data);
    let zone = TimeZone::system();
    let findings = findings::gather(session, &all_sources, &mask, &zone, progress)?;

    let sources = &busiest(&all_sources);
    let share = |limit: usize| limit.div_ceil(sources.len().max(1));
    let mut scopes = sources.iter().map(|source| visible(&wording::scope(source))).collect_vec();
    if let more @ 1.. = all_sources.len() - sources.len() {
        scopes.push(format!("and {}", text::count(more as u64, "more table")));
    }
    let cautions = sources.iter().filter(|source| source.part.is_snapshot()).filter_map(wording::caution);
    let cautions = cautions.map(|caution| visible(&caution)).collect();

    let mut rows = rows::Rows::new(&mask, &findings.uncovered);
    sources.iter().try_for_each(|source| rows.add(session, source, share(ROWS_SHOWN), progress))?;
    let rows::Rows { groups, total: all_rows, .. } = rows;
    let listed: usize = groups.iter().map(|group| group.items.len()).sum();

    let mut tables = Vec::new();
    let mut requests = Vec::new();
    let mut all_fetches = 0;
    let mut all_requests = 0;
    for source in sources {
        let tracker = &source.history.tracker;
        let all = source.fetches()?;
        let chosen = fetches::choose(&all, share(FETCHES_SHOWN));
        tables.push(fetches::table(tracker, &chosen, &mask));
        let (shown, total) = fetches::requests(session, tracker, &chosen, share(REQUESTS_SHOWN), &mask)?;
        requests.extend(shown);
        all_fetches += all.len();
        all_requests += total;
    }
    let shown_fetches = tables.iter().map(|table| table.fetches.len()).sum();
    let omissions = [
        omission(
            sources.len(),
            all_sources.len() as u64,
            "table",
            "The busiest come first, and the findings count them all.",
        ),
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
        scopes,
        remarks: remarks.iter().filter(|_| !without_data).map(|remark| visible(remark)).collect(),
        cautions,
        zone: Timestamp::now().to_zoned_datetime(zone).strftime("UTC%:z").to_string(),
        tiles: tiles(findings.counts),
        findings,
        tables,
        groups,
        requests,
        left_out,
    };
    page.write_into(out)?;
    Ok(Exported { rows: listed as u64, notices: page.left_out })
}

fn busiest(sources: &[Source]) -> Vec<Source> {
    if sources.len() <= TABLES_SHOWN {
        return sources.to_vec();
    }
    let changes = |source: &&Source| source.history.fetches.iter().map(|fetch| fetch.counts.total()).sum::<u64>();
    sources.iter().k_largest_by_key(TABLES_SHOWN, changes).cloned().collect()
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
    let kinds = Kind::ALL.into_iter().filter(|kind| counts[*kind] > 0);
    kinds.map(|kind| Tile { kind, count: text::grouped(counts[kind]), meaning: meaning(kind) }).collect_vec()
}

/// Calls each tracker by its table's display name, which a reader knows, unless another has the same.
fn with_readable_names(sources: &[Source]) -> Vec<Source> {
    let mut renamed = sources.to_vec();
    for Source { history, .. } in &mut renamed {
        let id = history.tracker.id;
        let display = history.tracker.layout.table.display_name.clone();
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
