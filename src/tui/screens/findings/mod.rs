//! The findings screen: what causes the traffic, with keys that act on each finding.

mod blocks;

use std::sync::Arc;

use itertools::Itertools;
use ratatui::layout::Rect;

use self::blocks::{Block, Page};
use super::access::Access;
use crate::background::blocking;
use crate::causes;
use crate::filter::Filter;
use crate::insight::{Extent, Insights, Mask, Suggestion, Summary};
use crate::model::{History, TrackerId};
use crate::problem::Problem;
use crate::query::{Query, Scope, Tables};
use crate::session::Session;
use crate::tui::kit::{
    self, Answer, Binding, Canvas, Choice, Context, Job, Key, Menu, Motion, Outcome, Screen, Ui, bind,
};
use crate::workspace::Workspace;

/// What the explorer is showing.
#[derive(Clone)]
pub struct Subject {
    pub workspace: Workspace,
    pub access: Access,
    pub tables: Tables,
    pub filter: Filter,
    /// The fetch that is selected there, or else the latest.
    pub fetch: Option<u32>,
    /// Why the service cannot be asked, or its answer not saved.
    pub cannot_fetch: Option<&'static str>,
}

/// What the explorer is to do next.
pub enum Next {
    /// The text of a filter, over all fetches.
    List(String),
    Ignore(TrackerId, Vec<usize>),
    /// What to search the tables for.
    AddTable(String),
    Export,
}

#[derive(Clone, Copy)]
pub enum Action {
    Open,
    Ignore,
    AddTable,
    Causes,
    Scope,
    Copy,
    Export,
}

pub struct Reply {
    summary: Summary,
    fetch: Option<u32>,
}

pub struct FindingsView {
    subject: Subject,
    /// `None` while the findings are about all fetches.
    fetch: Option<u32>,
    page: Page,
    suggestions: Vec<Suggestion>,
    answer: Answer<Next>,
}

pub async fn show(ui: &Ui, subject: Subject) -> Outcome<Next> {
    let Reply { summary, fetch } = subject.summarise(ui, None).await?;
    let view =
        |answer| FindingsView { page: Page::of(&summary), suggestions: summary.suggestions, subject, fetch, answer };
    kit::ask(ui, view, async |next| Ok(next)).await
}

impl Subject {
    fn histories(&self) -> Vec<History> {
        self.tables.histories().filter(|history| !history.tracker.paused).map(|it| History::clone(it)).collect()
    }

    async fn summarise(&self, ui: &Ui, fetch: Option<u32>) -> Outcome<Reply> {
        let path = self.workspace.file().path.clone();
        let histories = self.histories();
        let filter = self.filter.text().trim().to_owned();
        let query =
            Query::new(&self.tables, Scope::All).filtered(&self.filter).map_err(|error| error.into_problem(&filter))?;
        let zone = self.tables.zone().clone();
        let job = Job::new("Drawing up the findings");
        let cancel = job.cancel.clone();
        let work = blocking(move || {
            let session = Session::open(&path)?;
            let only = (!filter.is_empty())
                .then(|| query.timeline(&session, None, &cancel))
                .transpose()?
                .map(|it| it.versions());
            let extent = Extent { fetch, only: only.as_ref(), filter: &filter };
            Ok::<_, Problem>(Insights::gather(&session, &histories, extent, &cancel)?.summary(&Mask::off(), &zone))
        });
        Ok(Reply { summary: ui.wait(job, work).await?, fetch })
    }

    async fn ask_for_causes(&self, ui: &Ui) -> Outcome {
        let mut connection = self.access.connect(ui).await?;
        loop {
            let progress = Arc::new(causes::Progress::default());
            let shown = Arc::clone(&progress);
            let job = Job::new("Asking for causes").showing(move || vec![shown.in_words()]);
            let cancel = job.cancel.clone();
            let path = self.workspace.file().path.clone();
            let histories = self.histories();
            let work = async move { causes::ask(&connection.client, &path, histories, &cancel, &progress).await };
            match ui.wait(job, work).await {
                Ok(()) => break,
                Err(stop) => connection = self.access.recover(ui, stop).await?,
            }
        }
        ui.toast("The service's answers are in the findings, and saved in the session.");
        Ok(())
    }
}

impl FindingsView {
    fn selected(&self) -> Option<&Block> {
        self.page.selected()
    }

    fn copy(&self, cx: &Context<Reply>) {
        let lists = self.suggestions.iter().flat_map(|suggestion| {
            suggestion
                .lists()
                .into_iter()
                .map(|(name, list)| (format!("{}: {name}", suggestion.table), list.to_owned()))
        });
        let text = ("The selected text".to_owned(), self.selected().map(Block::text).unwrap_or_default());
        let choices =
            lists.chain([text]).map(|(label, text)| Choice::new(label, text.clone()).noting(text)).collect_vec();
        cx.run(async move |ui| {
            ui.copy("the text", &ui.choose(Menu::new("Copy", String::new(), choices)).await?);
            Ok(())
        });
    }
}

impl Screen for FindingsView {
    type Action = Action;
    type Reply = Reply;

    fn keys() -> Vec<Binding<Action>> {
        vec![
            bind(&[Key::ENTER], Action::Open, "rows", "List the finding's rows, or read the section whole"),
            bind(&[Key::char('x')], Action::Export, "report", "Write a report, or export"),
            bind(&[Key::char('c')], Action::Ignore, "ignore", "Ignore the columns that only this writer changes"),
            bind(
                &[Key::char('a')],
                Action::AddTable,
                "add table",
                "Also track the table that a cascade's group refers to",
            ),
            bind(
                &[Key::char('s')],
                Action::Causes,
                "causes",
                "Ask the service which steps and flows listen, and what ran",
            ),
            bind(&[Key::TAB], Action::Scope, "one fetch", "Switch between all fetches and the selected one"),
            bind(&[Key::char('y')], Action::Copy, "copy", "Copy a column list, or the selected text"),
        ]
    }

    fn disabled_reason(&self, action: Action) -> Option<&'static str> {
        let block = self.selected();
        match action {
            Action::Open if block.is_none() => Some("there is nothing to open"),
            Action::Ignore if block.is_none_or(|it| it.ignorable.is_none()) => {
                Some("no compared column is this finding's alone")
            }
            Action::AddTable if block.is_none_or(|it| it.table_to_add.is_none()) => {
                Some("this is no cascade from an untracked table")
            }
            Action::AddTable | Action::Causes => self.subject.cannot_fetch,
            _ => None,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::Open if self.selected()?.filter.is_none() => Some("read"),
            Action::Scope if self.fetch.is_some() => Some("all fetches"),
            _ => None,
        }
    }

    fn act(&mut self, action: Action, cx: &Context<Reply>) {
        let next = match (action, self.selected()) {
            (Action::Open, Some(Block { filter: Some(filter), .. })) => Next::List(filter.clone()),
            (Action::Open, Some(block)) => return cx.show(block.reader()),
            (Action::Ignore, Some(Block { ignorable: Some((tracker, columns)), .. })) => {
                Next::Ignore(*tracker, columns.clone())
            }
            (Action::AddTable, Some(Block { table_to_add: Some(name), .. })) => Next::AddTable(name.clone()),
            (Action::Export, _) => Next::Export,
            (Action::Copy, _) => return self.copy(cx),
            (Action::Causes, _) => {
                let subject = self.subject.clone();
                let fetch = self.fetch;
                return cx.spawn(async move |ui| {
                    subject.ask_for_causes(ui).await?;
                    subject.summarise(ui, fetch).await
                });
            }
            (Action::Scope, _) => {
                let subject = self.subject.clone();
                let fetch = subject.fetch.filter(|_| self.fetch.is_none());
                return cx.spawn(async move |ui| subject.summarise(ui, fetch).await);
            }
            (Action::Open | Action::Ignore | Action::AddTable, _) => return,
        };
        self.answer.send(next);
    }

    fn reply(&mut self, Reply { summary, fetch }: Reply, _: &Context<Reply>) {
        self.fetch = fetch;
        self.page.replace(&summary);
        self.suggestions = summary.suggestions;
    }

    fn go(&mut self, motion: Motion) {
        self.page.go(motion);
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let scope = self.fetch.map_or_else(|| "all fetches".to_owned(), |number| format!("fetch {number}"));
        let title =
            ["Findings", &scope, self.subject.filter.text()].into_iter().filter(|it| !it.is_empty()).join(" · ");
        let inside = canvas.panel(area, &title, true);
        if self.page.draw(canvas, inside) {
            canvas.footnote(area, "↑↓ for more");
        }
    }
}
