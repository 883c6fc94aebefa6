//! `baseline`.

use futures_util::future::join_all;
use itertools::Itertools;

use super::arguments::{Baseline, ColumnChoice};
use super::console::{self, Console, complain, say};
use super::metadata::list_tables;
use super::sign_in::connect_as;
use super::{Failure, Outcome, exit_code};
use crate::dataverse::{self, Client, PastedLink, PastedToken};
use crate::export::{Part, Source};
use crate::model::{Column, History, KindSet, Mode, Role, Selection, Table, Tracker, Tracking, names, text};
use crate::problem::{Hinted, Problem};
use crate::session::{Lease, Session, library};
use crate::tracking::{Plan, Report};
use crate::workspace::{Command, Event, Workspace};

pub async fn baseline(console: &Console, asked: Baseline) -> Outcome {
    let token = asked.from_token.as_deref().map(PastedToken::parse).transpose().map_err(|error| {
        let quoting = "Put it in single quotes, or the shell takes $deltatoken and ! for its own.";
        Problem::usage(error.to_string(), format!("{} {quoting}", error.hint()))
    })?;
    if token.is_some() && asked.mode != Mode::Tracking {
        return Err(Problem::usage("A token belongs to change tracking.", "Leave out --mode or --from-token.").into());
    }
    let link = token.as_ref().and_then(|token| token.link.as_ref());
    let path = asked.session.path.clone();
    let existing = (!Session::is_vacant(&path)).then(|| Session::open(&path)).transpose()?;
    // The lease is tried now, so that a busy session fails before a sign-in and not after.
    existing.as_ref().map(Lease::take).transpose()?;
    let environment = match (&existing, link) {
        (Some(session), _) => Some(session.environment().clone()),
        // A link is someone else's, so its host gets no more trust than one that a session file names.
        (None, Some(link)) if asked.env.name.is_none() => link.environment()?,
        _ => None,
    };
    let last_user = existing.as_ref().map(Session::last_user).transpose()?.flatten();
    let connection = connect_as(console, &asked.env, environment.as_ref(), last_user.map(|user| user.id)).await?;
    let tables = choose_tables(console, &connection.client, &asked, link, existing.as_ref()).await?;
    if tables.is_empty() {
        return Ok(());
    }
    let (plans, unplanned) = plan_each(console, &connection.client, &asked, &token, tables).await?;

    let (workspace, mut events) = match existing {
        Some(_) => Workspace::open(path.clone()).await?,
        None => Workspace::create(path.clone(), connection.client.environment(), false).await?,
    };
    workspace.connect(connection)?;
    let events = console.perform(&workspace, &mut events, Command::AddTrackers { plans, replaces: None }).await;
    workspace.close().await;
    tell_outcome(console, &asked, events, unplanned)
}

/// Where several tables are asked for, those that need no baseline or cannot have one are left out. So the same
/// command goes on after an interruption.
async fn choose_tables(
    console: &Console,
    client: &Client,
    asked: &Baseline,
    link: Option<&PastedLink>,
    session: Option<&Session>,
) -> Result<Vec<Table>, Problem> {
    let typed = match (asked.tables.as_slice(), link) {
        ([], Some(link)) => std::slice::from_ref(&link.entity_set),
        ([], None) => return Err(Problem::usage("A token does not say which table it is for.", "Name the table too.")),
        (typed, _) => typed,
    };
    let all = list_tables(console, client).await?;
    let found = names::find_tables(&all, typed)?;
    if let [names::FoundTable { table, by_pattern: false }] = found[..] {
        return Ok(vec![table.clone()]);
    }
    if found.len() > 1 && (asked.choice.is_given() || asked.from_token.is_some()) {
        let cause = format!("--columns, --ignore and --from-token are for one table, and this names {}.", found.len());
        return Err(Problem::usage(cause, "Leave them out to compare every column, or take one baseline at a time."));
    }
    let (untracked, found): (Vec<_>, Vec<_>) = found
        .into_iter()
        .partition(|it| it.by_pattern && asked.mode == Mode::Tracking && it.table.tracking != Tracking::On);
    let untracked = untracked.iter().map(|it| it.table).collect_vec();
    if found.is_empty() {
        let cause = format!("Change tracking is off for {}.", listed(&untracked));
        return Err(Problem::new(cause, "Without it, use --mode compare."));
    }
    let histories = session.map(Session::histories).transpose()?.unwrap_or_default();
    let is_done = |table: &&Table| {
        let is_its =
            |it: &&History| it.tracker.layout.table.logical_name == table.logical_name && it.tracker.mode == asked.mode;
        histories.iter().filter(is_its).any(|it| !it.tracker.paused && !it.fetches.is_empty())
    };
    let (done, wanted): (Vec<_>, Vec<_>) = found.iter().map(|it| it.table).partition(is_done);
    for (why, tables) in [("change tracking is off", untracked), ("they are tracked already", done)] {
        if !tables.is_empty() {
            say(&format!("Left out, because {why}: {}.", listed(&tables)));
        }
    }
    Ok(wanted.into_iter().cloned().collect())
}

fn listed(tables: &[&Table]) -> String {
    const MOST_NAMED: usize = 10;
    let named = tables.iter().take(MOST_NAMED).map(|table| &table.logical_name).join(", ");
    match tables.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {}", text::count(more as u64, "other")),
    }
}

/// A problem, and the table that it is about.
type TableProblem = (Option<String>, Problem);

/// One table's trouble does not cost the others their baselines.
async fn plan_each(
    console: &Console,
    client: &Client,
    asked: &Baseline,
    token: &Option<PastedToken>,
    tables: Vec<Table>,
) -> Result<(Vec<Plan>, Vec<TableProblem>), Problem> {
    let task = console.progress_set.task("columns");
    let client = client.logging_to(task.request_log.clone());
    let columns = join_all(tables.iter().map(|table| client.columns(table)));
    let columns = console.ask(async { Ok::<_, Problem>(columns.await) }).await?;
    let link = token.as_ref().and_then(|token| token.link.as_ref());
    let plan = |table, columns: dataverse::Result<_>| {
        let mut plan = Plan::new(&select(&asked.choice, link, table, columns?)?, asked.mode, token.clone())?;
        plan.page_size = asked.choice.page_size;
        Ok::<_, Problem>(plan)
    };
    let each = tables.into_iter().zip(columns).map(|(table, columns)| {
        let name = table.logical_name.clone();
        plan(table, columns).map_err(|problem| (Some(name), problem))
    });
    let (plans, mut problems): (Vec<_>, Vec<_>) = each.partition_result();
    if plans.is_empty() { Err(problems.remove(0).1) } else { Ok((plans, problems)) }
}

fn tell_outcome(console: &Console, asked: &Baseline, events: Vec<Event>, mut problems: Vec<TableProblem>) -> Outcome {
    // A new session that got no tracker is gone again.
    let session = Session::open(&asked.session.path).ok();
    session.iter().for_each(|session| library::note_use(console.connector.home(), session.path()));
    let mut printer = console::printer(asked.format.listing);
    let mut printing = Ok(());

    for event in events {
        let reports = match event {
            Event::Finished { reports, .. } => reports,
            Event::Failed(problem) | Event::NeedsSignIn(problem) => {
                problems.push((None, problem));
                continue;
            }
            Event::Notice(notice) => {
                say(&notice);
                continue;
            }
            _ => continue,
        };
        for Report { tracker, warning, outcome, .. } in reports {
            warning.iter().for_each(|warning| say(&format!("warning: {warning}")));
            match (outcome, &session) {
                (Err(error), _) => problems.push((Some(tracker.name), error.into())),
                (Ok(()), Some(session)) if printing.is_ok() => {
                    tell_of_second_tracker(&tracker);
                    let part = Part::Changes { fetches: vec![0], kinds: KindSet::ALL, only: None };
                    printing =
                        console::printed(printer.print(session, &Source { history: session.history(tracker)?, part }));
                }
                (Ok(()), _) => {}
            }
        }
    }
    problems.iter().for_each(|(tracker, problem)| complain(tracker.as_deref(), problem));
    let Some(code) = problems.iter().map(|(_, problem)| exit_code(problem)).max() else { return printing };
    if session.and_then(|session| session.histories().ok()).into_iter().flatten().any(|it| it.fetches.is_empty()) {
        say("The pages read so far are kept. The same command goes on from there.");
    }
    Err(Failure::Reported(code))
}

fn tell_of_second_tracker(Tracker { name, layout, .. }: &Tracker) {
    if *name != layout.table.logical_name {
        say(&format!(
            "The table was tracked already, so this is the tracker {name}. `fetch --table {name}` fetches it alone."
        ));
    }
}

pub fn select(
    asked: &ColumnChoice,
    link: Option<&PastedLink>,
    table: Table,
    all: Vec<Column>,
) -> Result<Selection, Problem> {
    let listed = |list: &Option<String>| list.as_deref().map(|list| names::find_columns(&all, list)).transpose();
    let compared = listed(&asked.columns)?;
    let ignored = listed(&asked.ignore)?.unwrap_or_default();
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
