//! `baseline`.

use super::Outcome;
use super::arguments::Baseline;
use super::console::{self, Console, say};
use super::metadata::describe;
use super::sign_in::connect;
use crate::dataverse::{PastedLink, PastedToken};
use crate::export::{Part, Source};
use crate::model::{Column, KindSet, Mode, Role, Selection, Table, Tracker, names};
use crate::problem::{Hinted, Problem};
use crate::session::{Lease, Session, library};
use crate::tracking::Plan;

pub async fn baseline(console: &Console, asked: Baseline) -> Outcome {
    let token = asked.from_token.as_deref().map(PastedToken::parse).transpose().map_err(|error| {
        let quoting = "Put it in single quotes, or the shell takes $deltatoken and ! for its own.";
        Problem::usage(error.to_string(), format!("{} {quoting}", error.hint()))
    })?;
    if token.is_some() && asked.mode != Mode::Tracking {
        return Err(Problem::usage("A token belongs to change tracking.", "Leave out --mode or --from-token.").into());
    }
    let link = token.as_ref().and_then(|token| token.link.as_ref());
    let path = &asked.session.path;
    let environment = match link {
        // The lease is tried now, so that a busy session fails before a sign-in and not after.
        _ if !Session::is_vacant(path) => {
            let session = Session::open(path)?;
            Lease::take(&session)?;
            Some(session.environment().clone())
        }
        // A link is someone else's, so its host gets no more trust than one that a session file names.
        Some(link) if asked.env.name.is_none() => link.environment()?,
        _ => None,
    };
    let connection = connect(console, &asked.env, environment.as_ref()).await?;
    let Some(name) = asked.table.as_deref().or(link.map(|link| link.entity_set.as_str())) else {
        return Err(Problem::usage("A token does not say which table it is for.", "Name the table too.").into());
    };
    let (table, columns) = describe(console, &connection.client, name).await?;
    let mut plan = Plan::new(&select(&asked, link, table, columns)?, asked.mode, token)?;
    plan.page_size = asked.page_size;

    let crew = console.crew(&connection);
    let (session, mut reports) = console.showing_progress(crew.start(path.clone(), false, vec![plan])).await?;
    let report = reports.remove(0)?;
    let Some(session) = session else { return Ok(report.outcome?) };
    library::note_use(console.connector.home(), session.path());
    if report.outcome.is_err() && session.tracker(report.tracker.id).is_ok() {
        say("The pages read so far are kept. The same command goes on from there.");
    }
    report.outcome?;
    let Tracker { name, layout, .. } = &report.tracker;
    if *name != layout.table.logical_name {
        say(&format!(
            "The table was tracked already, so this is the tracker {name}. `fetch --table {name}` fetches it alone."
        ));
    }
    let part = Part::Changes { fetches: vec![0], kinds: KindSet::ALL, only: None };
    let source = Source { history: session.history(report.tracker)?, part };
    console::printed(console::printer(asked.format.listing).print(&session, &source))
}

fn select(asked: &Baseline, link: Option<&PastedLink>, table: Table, all: Vec<Column>) -> Result<Selection, Problem> {
    let listed = |list: &Option<String>| list.as_deref().map(|list| names::find_columns(&all, list)).transpose();
    let (compared, ignored) = (listed(&asked.columns)?, listed(&asked.ignore)?.unwrap_or_default());
    if compared.as_ref().is_some_and(Vec::is_empty) {
        return Err(Problem::usage("--columns names no column.", "List some, or leave it out to compare them all."));
    }
    let mut selection = match link {
        Some(link) => Plan::columns_of_link(link, table, all.clone())?,
        None => Selection::new(table, all.clone()),
    };
    if link.is_some() {
        let is_outside = |column: &&&Column| selection.role_of(column) == Some(Role::Off);
        if let Some(outside) = compared.iter().flatten().chain(&ignored).find(is_outside) {
            let cause = format!("The link does not return the column {}.", outside.logical_name);
            return Err(Problem::usage(cause, "Leave it out: a link supplies its own columns."));
        }
    }
    match compared {
        Some(compared) => {
            selection.ignore_the_compared();
            selection.choose_listed(&compared);
        }
        None if link.is_none() => selection.choose_all(),
        None => {}
    }
    if asked.all_columns && link.is_none() {
        selection.ignore_the_rest();
    }
    for index in ignored.iter().filter_map(|column| selection.position(&column.logical_name)).collect::<Vec<_>>() {
        selection.set(index, Role::Ignored);
    }
    Ok(selection)
}
