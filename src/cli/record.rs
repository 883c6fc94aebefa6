//! `record`.

use itertools::Itertools;
use serde_json::json;

use super::Outcome;
use super::arguments::Record;
use super::baseline::select;
use super::console::{self, Console, say};
use super::metadata::list_tables;
use super::sign_in::connect_as;
use crate::dataverse::Client;
use crate::export::OutputFormat;
use crate::model::{Coverage, How, TrackerId, names};
use crate::problem::Problem;
use crate::query::RowReference;
use crate::recording::{NamedTable, RecordRequest, WantedRow};
use crate::session::{Session, library};
use crate::workspace::{Command, Event, Events, Workspace};

pub async fn record(console: &Console, asked: Record) -> Outcome {
    let path = asked.session.path.clone();
    let existing = (!Session::is_vacant(&path)).then(|| Session::open(&path)).transpose()?;
    let of_row = || match RowReference::parse(asked.rows.first().filter(|_| asked.env.name.is_none())?) {
        RowReference::Id { environment, .. } => environment,
        RowReference::Name(_) => None,
    };
    let environment = existing.as_ref().map(|session| session.environment().clone()).or_else(of_row);
    let last_user = existing.as_ref().map(Session::last_user).transpose()?.flatten();
    let connection = connect_as(console, &asked.env, environment.as_ref(), last_user.map(|user| user.id)).await?;
    let is_recording = existing.as_ref().map(Session::recording).transpose()?.flatten().is_some();
    let request = plan(console, &connection.client, &asked, is_recording).await?;

    let (workspace, mut events) = match existing {
        Some(_) => Workspace::open(path.clone()).await?,
        None => Workspace::create(path.clone(), connection.client.environment(), false).await?,
    };
    workspace.connect(connection)?;
    let outcome = async {
        tell(console.perform(&workspace, &mut events, Command::Record(Box::new(request.clone()))).await)?;
        let session = Session::open(&path)?;
        library::note_use(console.connector.home(), session.path());
        let printed = session.coverage()?.map_or(Ok(()), |coverage| print(&coverage, asked.format.listing));
        if asked.fill {
            let named = request.named_trackers(&session.trackers()?);
            fill(console, &workspace, &mut events, (!request.named.is_empty()).then_some(named)).await?;
        }
        printed
    };
    let outcome = outcome.await;
    workspace.close().await;
    outcome
}

async fn plan(
    console: &Console,
    client: &Client,
    asked: &Record,
    is_recording: bool,
) -> Result<RecordRequest, Problem> {
    let all = list_tables(console, client).await?;
    let except = names::find_tables(&all, &asked.except)?.iter().map(|it| it.table.logical_name.clone()).collect_vec();
    let mut found = names::find_tables(&all, &asked.tables)?;
    found.retain(|it| !except.contains(&it.table.logical_name));
    if found.is_empty() && !asked.tables.is_empty() {
        return Err(Problem::usage(
            "--except leaves out every table that is named.",
            "Name others, or leave fewer out.",
        ));
    }
    if asked.choice.is_given() && found.len() != 1 {
        return Err(Problem::usage(
            "--columns and --ignore are for one table.",
            "Name just that one, or leave them out.",
        ));
    }
    let only_amends = asked.fill || !asked.rows.is_empty() || !except.is_empty();
    let mut request = RecordRequest {
        business_tables: asked.tables.is_empty() && !(is_recording && only_amends),
        except,
        ..RecordRequest::new(all.clone())
    };
    let listed = found.iter().map(|it| it.table).collect_vec();
    for row in &asked.rows {
        request.rows.push(console.ask(WantedRow::find(client, &all, &listed, row)).await?);
    }
    for names::FoundTable { table, by_pattern } in found {
        let table = table.clone();
        if by_pattern && !asked.fill && !asked.choice.is_given() {
            request.quiet.push(table);
            continue;
        }
        let selection = match asked.choice.is_given() {
            true => Some(select(&asked.choice, None, table.clone(), console.ask(client.columns(&table)).await?)?),
            false => None,
        };
        request.named.push(NamedTable { table, selection, page_size: asked.choice.page_size });
    }
    Ok(request)
}

async fn fill(console: &Console, workspace: &Workspace, events: &mut Events, only: Option<Vec<TrackerId>>) -> Outcome {
    let progress = workspace.status().fill;
    let last = console::showing(&progress, || None, workspace.perform(Command::Fill(only), console.cancel())).await;
    tell(std::iter::from_fn(|| events.try_recv().ok()).chain([last]).collect())
}

fn tell(events: Vec<Event>) -> Outcome {
    for event in events {
        match event {
            Event::Notice(notice) => say(&notice),
            Event::Failed(problem) | Event::NeedsSignIn(problem) => return Err(problem.into()),
            _ => {}
        }
    }
    Ok(())
}

/// People are shown only the gaps of a wide recording, since hundreds of lines would hide them.
fn print(coverage: &Coverage, format: OutputFormat) -> Outcome {
    const MOST_LISTED: usize = 30;
    let is_for_people = matches!(format, OutputFormat::Text | OutputFormat::Summary);
    let worst_shown = [How::Feed, How::Versions, How::None]
        .into_iter()
        .find(|least| !is_for_people || coverage.tables.iter().filter(|it| it.how >= *least).count() <= MOST_LISTED);
    let shown = coverage.tables.iter().filter(|it| worst_shown.is_some_and(|least| it.how >= least)).collect_vec();
    if !shown.is_empty() && !matches!(format, OutputFormat::Summary) {
        let rows = shown.iter().map(|it| vec![json!(it.table.logical_name), json!(it.how), json!(it.why)]);
        console::printed(console::printer(format).print_records(&["table", "how", "why"], rows))?;
    }
    let summary = format!("Recording {}.", coverage.in_words());
    if is_for_people {
        console::print(&format!("{summary}\n"))?
    } else {
        say(&summary)
    }
    if shown.len() < coverage.tables.len() {
        say("--format csv lists every table, with how it is followed and why.");
    }
    say(&coverage.proof.to_string());
    Ok(())
}
