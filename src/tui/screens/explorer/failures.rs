//! One summary of the tables that a fetch could not get, with the ways out.

use itertools::Itertools;
use ratatui::style::Style;

use crate::model::{Tracker, TrackerId, text};
use crate::problem::{Problem, Remedy};
use crate::tui::kit::{Key, Outcome, Reader, Ui};
use crate::tui::screens::access::Access;
use crate::workspace::{Command, ResyncOptions, Workspace};

/// More causes than this are not read, and each table's line in the Fetches pane has its own.
const MOST_CAUSES: usize = 8;

pub struct TableFailure {
    pub tracker: Tracker,
    pub problem: Problem,
}

enum Cure {
    Resync(Vec<TrackerId>, ResyncOptions),
    AcceptUser(Vec<TrackerId>),
    SignIn(Vec<TrackerId>),
}

pub async fn show(ui: &Ui, access: Access, workspace: Workspace, failures: Vec<TableFailure>) -> Outcome {
    let fetch = |only| Command::Fetch { note: None, only: Some(only) };
    match ui.offer(offering_cures(describe(ui, &failures), &failures)).await? {
        Cure::Resync(only, options) => workspace.send(Command::Resync { only: Some(only), options }),
        Cure::AcceptUser(only) => [Command::AcceptUser, fetch(only)].into_iter().for_each(|it| workspace.send(it)),
        Cure::SignIn(only) => access.sign_in(ui).await.map(|_| workspace.send(fetch(only)))?,
    }
    Ok(())
}

fn describe(ui: &Ui, failures: &[TableFailure]) -> Reader<Cure> {
    if let [only] = failures {
        return Reader::of_problem(&only.problem, ui.theme())
            .titled(format!("{} was not fetched", only.tracker.label()));
    }
    let mut reader = Reader::new(format!("{} were not fetched", text::count(failures.len() as u64, "table")));
    // Causes differ in their request ids, and hints do not.
    for hint in failures.iter().map(|failure| &failure.problem.hint).unique().take(MOST_CAUSES) {
        let alike = failures.iter().filter(|failure| failure.problem.hint == *hint).collect_vec();
        reader.write(&text::clip(&alike.iter().map(|it| it.tracker.label()).join(", "), 300), Style::new().bold());
        for cause in alike.iter().map(|failure| &failure.problem.cause).unique().take(2) {
            reader.write(cause, ui.theme().bad());
        }
        reader.write(hint, Style::new());
        reader.blank();
    }
    reader
}

/// Only what loses nothing is offered on Enter.
fn offering_cures(mut reader: Reader<Cure>, failures: &[TableFailure]) -> Reader<Cure> {
    let mut dead = Vec::new();
    let mut refused = Vec::new();
    let mut of_another_user = Vec::new();
    let mut drop = Vec::new();
    for TableFailure { tracker, problem } in failures {
        match &problem.remedy {
            Some(Remedy::Resync) => dead.push(tracker.id),
            Some(Remedy::DropColumn(name)) => {
                dead.push(tracker.id);
                drop.push(name.clone());
            }
            Some(Remedy::TryResync) => refused.push(tracker.id),
            Some(Remedy::AcceptUser) => of_another_user.push(tracker.id),
            _ => {}
        }
    }
    if !dead.is_empty() {
        let label = if drop.is_empty() {
            "resync now".to_owned()
        } else {
            format!("drop {} and resync", drop.iter().unique().join(", "))
        };
        reader = reader.offering(Key::ENTER, label, Cure::Resync(dead, ResyncOptions { drop, replace_link: false }));
    }
    if !refused.is_empty() {
        let options = ResyncOptions { replace_link: true, ..ResyncOptions::default() };
        reader = reader.offering(Key::char('R'), "replace the link and resync", Cure::Resync(refused, options));
    }
    if !of_another_user.is_empty() {
        reader = reader.offering(Key::char('s'), "sign in as someone else", Cure::SignIn(of_another_user.clone()));
        reader = reader.offering(Key::char('g'), "go on as yourself", Cure::AcceptUser(of_another_user));
    }
    reader
}
