//! What the explorer offers to export. All of it follows the filter.

use itertools::Itertools;

use super::current::{Current, Reply};
use super::selection::{Period, Selection};
use crate::export::{self, Options, Source};
use crate::model::text;
use crate::query::{Query, Timeline};
use crate::session::{Session, library};
use crate::tui::kit::{Choice, Context, Menu};
use crate::tui::screens::export::to_file;

struct Order {
    rows: Wanted,
    file: String,
    without_data: bool,
}

enum Wanted {
    Listed(Timeline),
    Asked(Query),
}

pub fn offer(current: Current<'_>, cx: &Context<Reply>) {
    let path = current.session.workspace.file().path.clone();
    let name = library::name_of(&path);
    let filter = current.list.filter();
    let query = |table, period| {
        Selection { table, period }.query(&current.session.tables).filtered(filter).ok().map(Wanted::Asked)
    };
    let choice = |label: String, note: &str, rows: Option<Wanted>, file: String, without_data| {
        let choice = match rows {
            Some(rows) => Choice::new(label, Order { rows, file, without_data }),
            None => Choice::text(label).unless(Some("its rows are not at hand")),
        };
        choice.noting(note)
    };
    let data = |label: String, suffix: &str, rows| {
        choice(
            label,
            "As .xlsx, .csv or .jsonl, by the extension that you give.",
            rows,
            format!("{name} {suffix}.xlsx"),
            false,
        )
    };
    let listed = current.list.rows().map(|(_, rows)| rows.timeline.clone());
    let count = text::count(listed.as_ref().map_or(0, |listed| listed.entries().len()) as u64, "row");
    let snapshot = current.table().zip(current.fetch_number()).map(|(history, number)| {
        let rows = query(Some(history.tracker.id), Period::Snapshot(number));
        data(format!("The snapshot of {} after fetch {number}", history.tracker.label()), "snapshot", rows)
    });
    let choices = [
        choice(
            "Report".into(),
            "One web page for a project manager or a customer: findings first, then the evidence.",
            query(None, Period::All),
            format!("{name} report.html"),
            false,
        ),
        choice(
            "Report without the data".into(),
            "The same with stand-ins for values, names and ids, and with no notes or URLs.",
            query(None, Period::All),
            "dvdelta report.html".into(),
            true,
        ),
        data(format!("What the list shows ({count})"), "rows", listed.map(Wanted::Listed)),
        data("All fetches of all tables".into(), "changes", query(None, Period::All)),
    ];
    let intro = if filter.is_empty() { String::new() } else { format!("Only the rows that match: {}", filter.text()) };
    let menu = Menu::new("Export", intro, choices.into_iter().chain(snapshot).collect_vec());
    cx.run(async move |ui| {
        let Order { rows, file, without_data } = ui.choose(menu).await?;
        to_file(ui, file, move |target, overwrite, progress| {
            let session = Session::open(&path)?;
            let timeline = match &rows {
                Wanted::Listed(timeline) => timeline.clone(),
                Wanted::Asked(query) => query.timeline(&session, None, progress.cancellation())?,
            };
            export::to_file(&session, &Source::all_of(&timeline), target, Options { overwrite, without_data }, progress)
        })
        .await
    });
}
