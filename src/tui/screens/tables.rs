//! The table picker.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::Itertools;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::access::Access;
use super::{baselines, columns};
use crate::dataverse::{self, Client, PastedLink, PastedToken, TableCache};
use crate::model::{Mode, Table, TableKind, Tracking, names, text};
use crate::problem::Problem;
use crate::tracking::Plan;
use crate::tui::kit::{
    self, Answer, Binding, Canvas, Choice, Chrome, Context, Field, Key, Menu, Motion, Outcome, Picker, Prompt, Screen,
    Ui, bind, cell, cell_width, wrapped,
};

pub struct TablePicker {
    picker: Picker,
    tables: Vec<Table>,
    /// Logical names, so that ticks outlast a search and a refresh.
    ticked: BTreeSet<String>,
    /// A bare token, waiting for the table that it belongs to.
    token: Option<PastedToken>,
    refresh: Option<BoxFuture<'static, dataverse::Result<Vec<Table>>>>,
    opening: Opening,
    access: Access,
    answer: Answer<Picked>,
}

#[derive(Default)]
pub struct Opening {
    /// Logical names to put first.
    pub recent: Vec<String>,
    pub guidance: Option<&'static str>,
    pub asks_for_token: bool,
    /// Typed into the search to begin with.
    pub search: String,
}

enum Picked {
    One(Table, Option<PastedToken>),
    Several(Vec<Table>),
    Link(Table, PastedLink, PastedToken),
}

#[derive(Clone, Copy)]
pub enum Action {
    Choose,
    Tick,
    TickShown,
    FromToken,
}

pub enum Reply {
    Refreshed(dataverse::Result<Vec<Table>>),
    Token(PastedToken),
}

impl Screen for TablePicker {
    type Action = Action;
    type Reply = Reply;

    fn keys() -> Vec<Binding<Action>> {
        use Action::*;
        vec![
            bind(&[Key::ENTER], Choose, "choose", "Choose the table, or all that are ticked"),
            bind(&[Key::TAB], Tick, "tick several", "Tick the table, to take several with all their columns"),
            bind(&[Key::Ctrl('t')], FromToken, "start from a token", "Start from someone's delta link or token"),
            bind(&[Key::Ctrl('a')], TickShown, "", "Tick all the tables shown, or none of them"),
        ]
    }

    fn disabled_reason(&self, action: Action) -> Option<&'static str> {
        let ticks = matches!(action, Action::Tick | Action::TickShown);
        (ticks && self.token.is_some()).then_some("a token belongs to one table")
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (matches!(action, Action::Choose) && !self.ticked.is_empty()).then_some("take the ticked")
    }

    fn act(&mut self, action: Action, cx: &Context<Reply>) {
        match action {
            Action::Choose => {
                let query = self.picker.query.text().to_owned();
                let ticked = self.tables.iter().filter(|table| self.ticked.contains(&table.logical_name)).collect_vec();
                match (ticked.as_slice(), self.selected()) {
                    ([], None) => drop(self.take_token(&query, cx)),
                    (&[], Some(table)) | (&[table], _) => {
                        self.answer.send(Picked::One(table.clone(), self.token.clone()))
                    }
                    _ => self.answer.send(Picked::Several(ticked.into_iter().cloned().collect())),
                }
            }
            Action::Tick => {
                self.toggle(Vec::from_iter(self.picker.selected()));
                self.picker.go(Motion::By(1));
            }
            Action::TickShown => self.toggle(self.picker.shown().to_vec()),
            Action::FromToken => {
                let intro = "Paste an integration's delta link, $deltatoken or SDK DataToken. No rows are read, and the \
                    next fetch shows what that integration would receive.";
                let suggestion = self.access.demo.as_ref().map(|demo| demo.early_token.clone()).unwrap_or_default();
                let prompt = Prompt::new("Start from a token", intro, Field::suggesting(suggestion));
                cx.spawn(async |ui| {
                    ui.prompt(prompt, async |typed| Ok(Reply::Token(PastedToken::parse(&typed)?))).await
                });
            }
        }
    }

    fn reply(&mut self, reply: Reply, cx: &Context<Reply>) {
        match reply {
            Reply::Refreshed(Ok(tables)) => self.fill(tables),
            Reply::Refreshed(Err(error)) => cx.toast(format!("This list is from last time. {error}")),
            Reply::Token(token) => {
                self.picker.query.clear();
                self.ticked.clear();
                let Some(link) = token.link.clone() else { return self.token = Some(token) };
                if let Some(table) = cx.ok_or_show(names::find(&self.tables, &link.entity_set)) {
                    self.answer.send(Picked::Link(table.clone(), link, token));
                }
            }
        }
    }

    fn update(&mut self, cx: &Context<Reply>) {
        self.picker.refilter();
        if let Some(refresh) = self.refresh.take() {
            cx.spawn(async |ui| Ok(Reply::Refreshed(ui.background(refresh).await)));
        }
        if std::mem::take(&mut self.opening.asks_for_token) {
            self.act(Action::FromToken, cx);
        }
    }

    fn paste(&mut self, text: &str, cx: &Context<Reply>) {
        if !self.take_token(text, cx) {
            self.picker.query.paste(text);
        }
    }

    fn go(&mut self, motion: Motion) {
        self.picker.go(motion);
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.picker.query)
    }

    fn chrome(&self, _: &Ui) -> Chrome {
        Chrome {
            place: Some(self.access.place()),
            guidance: self.opening.guidance.map(Into::into),
            ..Chrome::default()
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let theme = canvas.theme;
        let title = if self.token.is_some() { "Which table is the token for?" } else { "Pick a table (entity)" };
        let inside = canvas.panel(area, title, true);
        let about = wrapped(text::visible(&self.about()).into_owned()).style(theme.muted());
        let about_height = about.line_count(inside.width.saturating_sub(4)).min(usize::from(inside.height / 3)) as u16;
        let heights =
            [Constraint::Length(1), Constraint::Length(1), Constraint::Fill(1), Constraint::Length(about_height)];
        let [query, heading, list, about_area] = Layout::vertical(heights).areas(inside);
        self.picker.draw_query(canvas, query, "Type to search");
        canvas.frame.render_widget(about, about_area.inner(Margin::new(2, 0)));

        let tick_width = if self.ticked.is_empty() { 0 } else { 2 };
        if tick_width > 0 {
            canvas.footnote(area, &format!("{} ticked", text::count(self.ticked.len() as u64, "table")));
        }
        let room = usize::from(list.width).saturating_sub(22 + tick_width);
        let name_width = cell_width(self.tables.iter().map(|table| table.display_name.as_str()), 16, room / 2);
        let logical_width =
            cell_width(self.tables.iter().map(|table| table.logical_name.as_str()), 16, room - name_width);
        let titles = format!(
            "  {:tick_width$}{}  {}  Tracking",
            "",
            text::pad("Name", name_width),
            text::pad("Logical name", logical_width)
        );
        canvas.line(heading, Span::styled(titles, theme.muted()));
        self.picker.draw_list(canvas, list, |picker, index| {
            let table = &self.tables[index];
            let tick = if self.ticked.contains(&table.logical_name) { "●" } else { "" };
            let mut spans = vec![cell(tick, tick_width, theme.good())];
            spans.extend(picker.highlight(&table.display_name, name_width, Style::new()));
            spans.push(Span::raw("  "));
            spans.extend(picker.highlight(&table.logical_name, logical_width, theme.muted()));
            let state = if table.tracking == Tracking::On { theme.good() } else { theme.warning() };
            spans.extend([Span::raw("  "), cell(table.tracking.word(), 7, state), Span::raw(table.kind.mark())]);
            Line::from(spans)
        });
    }
}

impl TablePicker {
    /// Keeps the query and the selected table, so that a refresh disturbs nobody.
    fn fill(&mut self, mut tables: Vec<Table>) {
        let recent = &self.opening.recent;
        let selected = self.selected().map(|table| table.logical_name.clone());
        tables.sort_by_key(|table| {
            (recent.iter().position(|name| *name == table.logical_name).unwrap_or(usize::MAX), table.tracking)
        });
        self.picker.set_items(
            tables.iter().map(|table| [table.display_name.as_str(), &table.logical_name, &table.entity_set]),
        );
        if let Some(index) = tables.iter().position(|table| Some(&table.logical_name) == selected.as_ref()) {
            self.picker.select(index);
        }
        self.tables = tables;
    }

    fn selected(&self) -> Option<&Table> {
        self.tables.get(self.picker.selected()?)
    }

    fn about(&self) -> String {
        let Some(table) = self.selected() else {
            let is_fno = self.picker.query.text().to_lowercase().contains("mserp");
            return format!(
                "No table matches. {}",
                if is_fno { crate::model::ENABLE_FNO_STEPS } else { "Esc clears the search." }
            );
        };
        match (table.tracking_advice(), table.kind) {
            (Some(advice), _) => format!("Change tracking is off. Enter offers two ways that do without it. {advice}"),
            (None, TableKind::FinanceAndOperations) => {
                "A finance and operations table. An edit to any table that it joins returns its rows.".into()
            }
            (None, _) => "Change tracking is on.".into(),
        }
    }

    /// Returns false if `text` is no token or delta link.
    fn take_token(&mut self, text: &str, cx: &Context<Reply>) -> bool {
        PastedToken::parse(text).map(|token| self.reply(Reply::Token(token), cx)).is_ok()
    }

    /// Ticks the tables, or unticks them if all are ticked already.
    fn toggle(&mut self, tables: Vec<usize>) {
        let names = tables.into_iter().map(|index| self.tables[index].logical_name.clone()).collect_vec();
        if names.iter().all(|name| self.ticked.contains(name)) {
            self.ticked.retain(|name| !names.contains(name));
        } else {
            self.ticked.extend(names);
        }
        // The query has served, so the next letter starts another.
        self.picker.query = Field::suggesting(self.picker.query.text());
    }
}

/// Opens the picker on last time's list, if there is one, and goes on to `then` with the plans that come of it.
pub async fn pick<T>(
    ui: &Ui,
    access: &Access,
    opening: Opening,
    then: impl AsyncFn(Vec<Plan>) -> Outcome<T>,
) -> Outcome<T> {
    let client = access.connect(ui).await?.client;
    let cache = access.demo.is_none().then(|| Arc::new(TableCache::of(&ui.home(), &access.environment)));
    let saved = cache.clone();
    let cached =
        ui.wait_blocking("Listing the tables", move || Ok::<_, Problem>(saved.and_then(|it| it.load()))).await?;
    let list = |client: Client| {
        let cache = cache.clone();
        async move { client.tables().await.inspect(|tables| cache.iter().for_each(|cache| cache.save(tables))) }
    };
    let refresh = cached.is_some().then(|| list(client).boxed());
    let tables = match cached {
        Some(cached) => cached,
        None => access.ask(ui, "Listing the tables", list).await?,
    };
    let screen = |answer| {
        let mut screen = TablePicker {
            picker: Picker::default(),
            tables: Vec::new(),
            ticked: BTreeSet::new(),
            token: None,
            refresh,
            opening,
            access: access.clone(),
            answer,
        };
        screen.picker.query.paste(&screen.opening.search);
        screen.fill(tables);
        screen
    };
    kit::ask(ui, screen, async |picked| match picked {
        Picked::One(table, token) => {
            let mode = if table.tracking == Tracking::On { Mode::Tracking } else { other_mode(ui, &[&table]).await? };
            let token = token.filter(|_| mode == Mode::Tracking);
            let selection = baselines::selection(ui, access, &table).await?;
            // Refuses a mode that the table cannot have, before any column is picked in vain.
            Plan::new(&selection, mode, None)?;
            let plan = async |selection| then(vec![Plan::new(&selection, mode, token.clone())?]).await;
            columns::pick(ui, selection, token.is_none(), plan).await
        }
        Picked::Several(tables) => {
            let untracked = tables.iter().filter(|table| table.tracking != Tracking::On).collect_vec();
            let mode = if untracked.is_empty() { Mode::Tracking } else { other_mode(ui, &untracked).await? };
            then(baselines::plan_all_columns(ui, access, &tables, mode).await?).await
        }
        Picked::Link(table, link, token) => {
            let columns = baselines::selection(ui, access, &table).await?.all_columns();
            let selection = Plan::columns_of_link(&link, table, columns)?;
            then(vec![Plan::new(&selection, Mode::Tracking, Some(token))?]).await
        }
    })
    .await
}

async fn other_mode(ui: &Ui, untracked: &[&Table]) -> Outcome<Mode> {
    let choices = [
        Choice::new("Compare: read the whole table on each fetch", Mode::Compare)
            .noting("Sees every difference, deletions too. Each fetch takes as long as the baseline."),
        Choice::new("Poll modifiedon", Mode::Modifiedon)
            .noting("Quick, but it cannot see deletions, or rows whose modifiedon was set back."),
    ];
    let names = untracked.iter().map(|table| &table.display_name).join(", ");
    let advice = untracked.iter().find_map(|table| table.tracking_advice()).unwrap_or_default();
    ui.choose(Menu::new(format!("Change tracking is off for {names}"), advice, choices)).await
}
