//! The keys that ask for another view of the history.

use itertools::Itertools;

use super::current::{Current, Reply};
use super::selection::{Period, Selection};
use crate::problem::Problem;
use crate::tui::kit::{Context, Field, Prompt};
use crate::tui::screens::findings::{self, Subject};

pub fn snapshot(current: Current<'_>) -> Option<Selection> {
    Some(Selection { table: Some(current.table()?.tracker.id), period: Period::Snapshot(current.fetch_number()?) })
}

pub fn ask_for_net_difference(current: Current<'_>, cx: &Context<Reply>) {
    let table = current.selection.table;
    let histories = current.selection.histories(&current.session.tables);
    let latest = histories.filter_map(|history| Some(history.latest()?.number)).max().unwrap_or(0);
    let from = current.selection.period.number().filter(|selected| *selected < latest).unwrap_or(0);
    let intro =
        "Two fetch numbers. The list then shows how the later snapshot differs from the earlier. 0 is the baseline.";
    let prompt = Prompt::new("Net difference", intro, Field::suggesting(format!("{from} {latest}")));
    let check = async move |typed: String| {
        let numbers = typed.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse::<u32>().ok());
        let pair = numbers.sorted().collect_tuple().filter(|(from, to)| from < to && *to <= latest);
        let (from, to) = pair.ok_or_else(|| {
            Problem::new("Those are not two different fetches.", format!("Give two numbers from 0 to {latest}."))
        })?;
        Ok(Reply::Visit(Selection { table, period: Period::Net { from, to } }))
    };
    cx.spawn(async move |ui| ui.prompt(prompt, check).await);
}

pub fn open_findings(current: Current<'_>, cx: &Context<Reply>) {
    let subject = Subject {
        workspace: current.session.workspace.clone(),
        access: current.session.access.clone(),
        cannot_fetch: current.session.cannot_fetch(),
        fetch: current.fetch_number(),
        tables: current.session.tables.clone(),
        filter: current.list.filter().clone(),
    };
    cx.spawn(async |ui| findings::show(ui, subject).await.map(Reply::FromFindings));
}
