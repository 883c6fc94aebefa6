//! The keys that add to the session, or act on one table as a whole.

use std::sync::Arc;

use itertools::Itertools;

use super::change_detail::fetches_every_column;
use super::current::{Current, Reply};
use super::failures::{self, TableFailure};
use super::reconciling;
use crate::dataverse::{Client, DeltaToken, Reason, pending_in_words};
use crate::model::{History, text};
use crate::tracking::{Plan, TrackingError};
use crate::tui::kit::{Binding, Choice, Context, Field, Key, Menu, Outcome, Prompt, Stop, Ui, bind};
use crate::tui::screens::access::Access;
use crate::tui::screens::paths::typed_path;
use crate::tui::screens::starting::Wanted;
use crate::tui::screens::tables::{self, Opening};
use crate::tui::screens::{baselines, columns, session_files};
use crate::workspace::{Command, Edit, ResyncOptions, Workspace};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    AddTable,
    Note,
    Pending,
    Resync,
    Reconcile,
    ChangeColumns,
    FetchAllColumns,
    ImportMessages,
    SaveCopy,
}

pub fn keys() -> Vec<Binding<Action>> {
    use Action::*;
    vec![
        bind(&[Key::char('a')], AddTable, "add table", "Add other tables to this session"),
        bind(&[Key::char('n')], Note, "", "Put a note on this fetch"),
        bind(&[Key::char('p')], Pending, "", "Count the table's pending changes, without moving the link"),
        bind(&[Key::char('R')], Resync, "", "Resync: read the whole table, to find what the feed missed"),
        bind(
            &[Key::char('=')],
            Reconcile,
            "reconcile",
            "Reconcile the table with another system's export, or another session",
        ),
        bind(&[Key::char('C')], ChangeColumns, "", "Change the fetched columns (starts a new tracker)"),
        bind(&[Key::f(4)], FetchAllColumns, "", "Fetch every other column as ignored (starts a new tracker)"),
        bind(&[Key::char('m')], ImportMessages, "", "Import saved Service Bus or webhook messages"),
        bind(&[Key::Ctrl('s')], SaveCopy, "", "Save a copy of the session"),
    ]
}

pub fn disabled_reason(action: Action, current: Current<'_>) -> Option<&'static str> {
    let session = current.session;
    let table = current.table();
    match action {
        Action::SaveCopy => None,
        Action::Reconcile => current.lacks_table(),
        Action::AddTable => session.cannot_fetch(),
        Action::ImportMessages => session.cannot_write(),
        Action::Note => {
            session.cannot_write().or(current.fetch_number().is_none().then_some("nothing has been fetched yet"))
        }
        Action::Pending if table.is_some_and(|it| it.delta_link().is_none()) => Some("this tracker has no delta link"),
        Action::Pending => session.cannot_ask().or(current.lacks_table()),
        Action::FetchAllColumns if table.is_some_and(|it| fetches_every_column(it)) => Some("every column is fetched"),
        Action::Resync | Action::ChangeColumns | Action::FetchAllColumns => {
            session.cannot_fetch().or(current.lacks_table())
        }
    }
}

pub fn act(action: Action, current: Current<'_>, cx: &Context<Reply>) {
    let access = current.session.access.clone();
    let workspace = current.session.workspace.clone();
    match (action, current.table().cloned()) {
        (Action::AddTable, _) => {
            cx.spawn(async move |ui| add_tables(ui, &access, &workspace, Opening::default()).await)
        }
        (Action::Note, _) => ask_for_note(current, cx),
        (Action::ImportMessages, _) => cx.spawn(async move |ui| {
            let intro = "A file or folder of RemoteExecutionContext JSON, as saved from Service Bus or a webhook:";
            let prompt = Prompt::new("Import messages", intro, Field::default());
            import(ui, &workspace, ui.prompt(prompt, async |typed| Ok(typed_path(&typed)?)).await?).await
        }),
        (Action::SaveCopy, _) => {
            cx.run(async move |ui| session_files::save_copy(ui, workspace.file().path.clone()).await)
        }
        (Action::Pending, Some(table)) => cx.run(async move |ui| count_pending(ui, access, workspace, &table).await),
        (Action::Reconcile, Some(table)) => reconciling::start(table.tracker.id, current, cx),
        (Action::Resync, Some(table)) => cx.run(async move |ui| resync(ui, &workspace, &table).await),
        (Action::ChangeColumns | Action::FetchAllColumns, Some(table)) => {
            cx.spawn(async move |ui| {
                change_columns(ui, &access, &workspace, &table, action == Action::FetchAllColumns).await
            });
        }
        (_, None) => {}
    }
}

/// Opens the table picker with a search already typed.
pub fn add_table_named(search: String, current: Current<'_>, cx: &Context<Reply>) {
    let access = current.session.access.clone();
    let workspace = current.session.workspace.clone();
    cx.spawn(async move |ui| add_tables(ui, &access, &workspace, Opening { search, ..Opening::default() }).await);
}

pub async fn add_tables(ui: &Ui, access: &Access, workspace: &Workspace, opening: Opening) -> Outcome<Reply> {
    let take = async |wanted: Wanted| wanted.start(ui, access, workspace).await;
    Ok(Reply::Added(tables::pick(ui, access, opening, take).await?.trackers))
}

pub async fn import(ui: &Ui, workspace: &Workspace, messages: std::path::PathBuf) -> Outcome<Reply> {
    baselines::perform(ui, workspace, "Importing the messages", Command::Import(vec![messages]))
        .await
        .map(Reply::Workspace)
}

/// The note goes on each selected table that has something in the fetch, or else on the first that took part.
fn ask_for_note(current: Current<'_>, cx: &Context<Reply>) {
    let Some(number) = current.fetch_number() else { return };
    let histories = current.selection.histories(&current.session.tables);
    let parts = histories.filter_map(|history| Some((history.tracker.id, history.fetch(number)?))).collect_vec();
    let present = parts.iter().find_map(|(_, fetch)| fetch.note.clone()).unwrap_or_default();
    let notable = parts.iter().filter(|(_, fetch)| !fetch.is_empty()).map(|(tracker, _)| *tracker).collect_vec();
    let trackers = if notable.is_empty() { Vec::from_iter(parts.first().map(|part| part.0)) } else { notable };
    let prompt =
        Prompt::new(format!("Note on fetch {number}"), "What did you do before this fetch?", Field::with(present));
    let workspace = current.session.workspace.clone();
    cx.run(async move |ui| {
        let note = ui.prompt(prompt.joining_lines_with(" "), async |typed| Ok(typed)).await?;
        for tracker in trackers {
            workspace.send(Command::Edit(Edit::Note { tracker, fetch: number, note: note.clone() }));
        }
        Ok(())
    });
}

async fn count_pending(ui: &Ui, access: Access, workspace: Workspace, history: &History) -> Outcome {
    let Some(token) = history.delta_link().and_then(DeltaToken::in_link) else {
        ui.toast("This delta link has no $deltatoken to count with.");
        return Ok(());
    };
    let count = |client: Client| {
        let layout = Arc::clone(&history.tracker.layout);
        let token = token.clone();
        async move {
            match client.pending(&layout, &token).await {
                Err(error) if error.reason() == Some(Reason::LinkExpired) => Ok(Err(TrackingError::from(error))),
                answer => answer.map(Ok),
            }
        }
    };
    match access.ask(ui, "Counting", count).await? {
        Ok(pending) => ui.toast(format!(
            "The service counts {} pending. The link has not moved.",
            pending_in_words(pending, &history.tracker.layout.table)
        )),
        Err(dead) => {
            let problem = dead.explained(history.link_age(jiff::Timestamp::now())).into();
            failures::show(ui, access, workspace, vec![TableFailure { tracker: history.tracker.clone(), problem }])
                .await?;
        }
    }
    Ok(())
}

async fn resync(ui: &Ui, workspace: &Workspace, history: &History) -> Outcome {
    let rows = history.latest().filter(|fetch| fetch.whole).map(|fetch| text::count(fetch.rows, "row"));
    let size = rows.map(|rows| format!(" (about {rows})")).unwrap_or_default();
    let intro = format!(
        "A resync reads the whole table again{size}, and lists how it differs from the snapshot. What an ordinary \
         fetch would never have reported is marked missed."
    );
    let replacing = Choice::new("Resync, and replace the delta link if it is refused", true)
        .noting("With a replaced link, the resync cannot tell what the feed missed.");
    let choices = std::iter::once(Choice::new("Resync now", false)).chain(history.is_failing.then_some(replacing));
    let replace_link = ui.choose(Menu::new(format!("Resync {}", history.tracker.label()), intro, choices)).await?;
    let options = ResyncOptions { replace_link, ..ResyncOptions::default() };
    workspace.send(Command::Resync { only: Some(vec![history.tracker.id]), options });
    Ok(())
}

/// Opens the picker on a tracker's columns. Its baseline starts a new tracker and pauses this one.
async fn change_columns(
    ui: &Ui,
    access: &Access,
    workspace: &Workspace,
    history: &History,
    ignoring_the_rest: bool,
) -> Outcome<Reply> {
    let tracker = &history.tracker;
    let mut selection = baselines::selection(ui, access, &tracker.layout.table).await?;
    selection.copy_roles(&tracker.layout, &tracker.compared);
    if ignoring_the_rest {
        selection.ignore_the_rest();
        if selection.finish().0.select() == tracker.layout.select() {
            ui.toast("This tracker already fetches every column.");
            return Err(Stop::Dismissed);
        }
    }
    ui.toast("Enter takes a new baseline with these columns. The present tracker is paused, and stays browsable.");
    let take = async |selection| {
        baselines::take(ui, access, workspace, vec![Plan::new(&selection, tracker.mode, None)?], Some(tracker.id)).await
    };
    Ok(Reply::Added(columns::pick(ui, selection, true, take).await?.trackers))
}
