//! The keys of a session that records, and what the explorer says about the recording.

use std::sync::PoisonError;

use itertools::Itertools;
use ratatui::text::Span;

use super::current::{Current, Reply};
use super::session::OpenSession;
use super::trackers;
use crate::dataverse::Client;
use crate::model::{Coverage, How, names, text};
use crate::problem::Problem;
use crate::query::RowReference;
use crate::recording::{NamedTable, RecordRequest, WantedRow};
use crate::tui::kit::{Binding, Context, Key, Menu, Stop, Ui, bind};
use crate::tui::screens::baselines;
use crate::tui::screens::coverage::{self, Next};
use crate::tui::screens::starting::{self, Wanted};
use crate::tui::screens::tables::Opening;
use crate::workspace::{Command, Edit, Status};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Coverage,
    KeepChanged,
    Fill,
}

pub fn keys() -> Vec<Binding<Action>> {
    vec![
        bind(&[Key::char('V')], Action::Coverage, "coverage", "Show which tables a recording covers, and how"),
        bind(&[Key::char('K')], Action::KeepChanged, "keep changed", "Keep recording only the tables that changed"),
        bind(&[Key::char('F')], Action::Fill, "", "Fill in a recorded table's earlier rows in the background, or stop"),
    ]
}

pub fn disabled_reason(action: Action, current: Current<'_>) -> Option<&'static str> {
    let session = current.session;
    let Some(coverage) = &session.coverage else { return Some("this session does not record") };
    match action {
        Action::Coverage => None,
        Action::KeepChanged if !has_changes(session) => Some("no table has changed yet"),
        Action::KeepChanged if unchanged_tables(session, coverage) == 0 => Some("every recorded table has changed"),
        Action::KeepChanged => session.cannot_write(),
        Action::Fill if session.workspace.status().is_filling => None,
        Action::Fill if current.table().is_some_and(|it| !it.can_be_filled()) => {
            Some("this table has no rows left to fill in")
        }
        Action::Fill => session.cannot_fetch().or(current.lacks_table()),
    }
}

pub fn act(action: Action, current: Current<'_>, cx: &Context<Reply>) {
    let session = current.session;
    let Some(coverage) = session.coverage.as_deref().cloned() else { return };
    let access = session.access.clone();
    let workspace = session.workspace.clone();
    match action {
        Action::Coverage => {
            let cannot_change = session.cannot_fetch();
            cx.spawn(async move |ui| {
                let cover = async |next| match next {
                    Next::Baseline(table) => {
                        let opening = Opening { recent: vec![table.logical_name], ..Opening::default() };
                        trackers::add_tables(ui, &access, &workspace, opening).await
                    }
                    Next::RecordAgain(table) => {
                        let all = baselines::all_tables(ui, &access).await?;
                        let wanted =
                            Wanted::recording_of(all.into(), vec![NamedTable::with_every_column(table)], false);
                        Ok(Reply::Added(wanted.start(ui, &access, &workspace).await?.trackers))
                    }
                };
                coverage::show(ui, coverage, workspace.clone(), cannot_change, cover).await
            });
        }
        Action::KeepChanged => {
            let tables = text::count(unchanged_tables(session, &coverage), "table");
            cx.run(async move |ui| {
                let intro =
                    format!("This stops recording {tables} with no change so far. Their writes are no longer seen.");
                let menu =
                    Menu::confirming("Keep only the tables that changed", intro, "Keep recording all", "Stop them");
                ui.choose(menu.starting_at(1)).await?;
                workspace.send(Command::Edit(Edit::KeepChangedTables));
                Ok(())
            });
        }
        Action::Fill if workspace.status().is_filling => workspace.send(Command::StopFilling),
        Action::Fill => {
            let only = current.table().map(|history| vec![history.tracker.id]);
            cx.run(async move |ui| access.connect(ui).await.map(|_| workspace.send(Command::Fill(only))));
        }
    }
}

fn has_changes(session: &OpenSession) -> bool {
    session.tables.histories().any(|history| history.has_changes())
}

fn unchanged_tables(session: &OpenSession, coverage: &Coverage) -> u64 {
    let recorded = session.tables.histories().filter(|it| it.recorded.is_some() && !it.tracker.paused);
    coverage.quiet() + recorded.filter(|history| !history.has_changes()).count() as u64
}

/// Takes a copy of the row whose address `text` is. Returns false unless the recording follows its table and has none.
pub fn paste(text: &str, session: &OpenSession, cx: &Context<Reply>) -> bool {
    if session.cannot_fetch().is_some() || lacks_copy(text, session) != Some(true) {
        return false;
    }
    let access = session.access.clone();
    let workspace = session.workspace.clone();
    let address = text.to_owned();
    cx.spawn(async move |ui| {
        let find = |client: Client| {
            let address = address.clone();
            async move {
                let tables = client.tables().await?;
                let row = WantedRow::find(&client, &tables, &[], &address).await?;
                Ok::<_, Problem>(RecordRequest { rows: vec![row], ..RecordRequest::new(tables) })
            }
        };
        let request = access.ask(ui, "Reading the row", find).await?;
        starting::record(ui, &access, &workspace, request).await?;
        Ok::<_, Stop>(Reply::Added(Vec::new()))
    });
    true
}

fn lacks_copy(text: &str, session: &OpenSession) -> Option<bool> {
    let RowReference::Id { id, table: Some(name), .. } = RowReference::parse(text) else { return None };
    let covered = session.coverage.as_ref()?.tables.iter().find(|it| names::is_named(&it.table, &name))?;
    if covered.quiet {
        return Some(true);
    }
    let history = session.tables.histories().find(|it| it.tracker.is_of(&covered.table) && !it.tracker.paused)?;
    let reader = session.reader.lock().unwrap_or_else(PoisonError::into_inner);
    Some(history.can_be_filled() && reader.index_entries_of(history.tracker.id, id).ok()?.is_empty())
}

/// For the top line: "812 tables, 48 not covered", and where there is room, "64 without deletions". The tables that
/// were stopped are no gap.
pub fn badges(session: &OpenSession, ui: &Ui) -> Vec<Span<'static>> {
    let Some(coverage) = &session.coverage else { return Vec::new() };
    let tables = coverage.tables.iter().filter(|it| !it.stopped);
    let gap = |how: How| {
        let count = tables.clone().filter(|it| it.how == how).count() as u64;
        (count > 0).then(|| format!("{} {}", text::grouped(count), how.meaning()))
    };
    let total = std::iter::once(text::count(tables.clone().count() as u64, "table")).chain(gap(How::None)).join(", ");
    std::iter::once(total).chain(gap(How::Versions)).map(|words| Span::styled(words, ui.theme().muted())).collect()
}

pub fn fill_progress(status: &Status) -> Option<String> {
    let progress = status.fill.in_words().into_iter().next().unwrap_or_else(|| "Filling in earlier rows".to_owned());
    status.is_filling.then(|| format!("{progress} (Shift+F stops)."))
}

pub fn next_step(session: &OpenSession) -> Option<&'static str> {
    session.coverage.as_ref().filter(|_| !has_changes(session))?;
    Some(match session.workspace.file().demo {
        true => {
            "Recording. Next: press e to change something in the demo, such as Qualify a lead. Shift+V shows what is covered."
        }
        false => {
            "Recording. Next: act in the app, then press F5. Paste a row's address first for a diff on the first try. Shift+V shows what is covered."
        }
    })
}
