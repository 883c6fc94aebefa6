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
use super::after_picking::{self, Known, Picked};
use super::starting::{Sizes, Wanted};
use crate::dataverse::{self, Client, HiddenEntity, PastedToken, TableCache};
use crate::model::{Table, TableKind, Tracking, names, text};
use crate::problem::Problem;
use crate::tui::kit::{
    self, Answer, Binding, Canvas, Chrome, Context, Field, Key, Motion, Outcome, Picker, Prompt, Screen, Ui, bind,
    cell, cell_width, wrapped,
};

const RECORD: Key = Key::Ctrl('r');
const SIZE_WIDTH: usize = 11;

pub struct TablePicker {
    picker: Picker,
    tables: Arc<[Table]>,
    sizes: Option<Arc<Sizes>>,
    /// They follow the tables in the list, once someone has searched.
    hidden: Vec<HiddenEntity>,
    client: Client,
    has_asked_for_sizes: bool,
    has_asked_for_hidden: bool,
    /// Logical names, so that ticks outlast a search and a refresh.
    ticked: BTreeSet<String>,
    /// A bare token, waiting for the table that it belongs to.
    token: Option<PastedToken>,
    refresh: Option<BoxFuture<'static, dataverse::Result<Vec<Table>>>>,
    opening: Opening,
    access: Access,
    answer: Answer<(Picked, Known)>,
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

#[derive(Clone, Copy)]
pub enum Action {
    Choose,
    Tick,
    TickShown,
    FromToken,
    Record,
}

pub enum Reply {
    Refreshed(dataverse::Result<Vec<Table>>),
    Token(PastedToken),
    Sizes(Sizes),
    Hidden(Vec<HiddenEntity>),
}

impl Screen for TablePicker {
    type Action = Action;
    type Reply = Reply;

    fn keys() -> Vec<Binding<Action>> {
        use Action::*;
        vec![
            bind(&[Key::ENTER], Choose, "choose", "Choose the table, or all that are ticked"),
            bind(&[RECORD], Record, "", "Record from now, without a baseline: every table, or the chosen ones"),
            bind(&[Key::TAB], Tick, "tick several", "Tick the table, to take several with all their columns"),
            bind(&[Key::Ctrl('t')], FromToken, "start from a token", "Start from someone's delta link or token"),
            bind(&[Key::Ctrl('a')], TickShown, "", "Tick all the tables shown, or none of them"),
        ]
    }

    fn disabled_reason(&self, action: Action) -> Option<&'static str> {
        let ticks = matches!(action, Action::Tick | Action::TickShown | Action::Record);
        (ticks && self.token.is_some()).then_some("a token belongs to one table")
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (matches!(action, Action::Choose) && !self.ticked.is_empty()).then_some("take the ticked")
    }

    fn act(&mut self, action: Action, cx: &Context<Reply>) {
        match action {
            Action::Choose => {
                let query = self.picker.query.text().to_owned();
                let ticked = self.ticked_tables();
                match (ticked.as_slice(), self.selected()) {
                    ([], None) if let Some(entity) = self.selected_hidden() => {
                        cx.show_error(Problem::new(
                            format!("{} cannot be tracked yet.", entity.name),
                            entity.missing_steps(),
                        ));
                    }
                    ([], None) => drop(self.take_token(&query, cx)),
                    (&[], Some(table)) | (&[table], _) => self.send(Picked::One(table.clone(), self.token.clone())),
                    _ => self.send(Picked::Several(ticked.into_iter().cloned().collect())),
                }
            }
            Action::Tick => {
                self.toggle(Vec::from_iter(self.picker.selected()));
                self.picker.go(Motion::By(1));
            }
            Action::Record => {
                let ticked = self.ticked_tables();
                let are_ticked = !ticked.is_empty();
                let chosen = if are_ticked { ticked } else { Vec::from_iter(self.selected()) };
                self.send(Picked::Record { chosen: chosen.into_iter().cloned().collect(), are_ticked });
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
            Reply::Sizes(sizes) => self.sizes = Some(Arc::new(sizes)),
            Reply::Hidden(hidden) => {
                self.hidden = hidden;
                self.fill(self.tables.to_vec());
            }
            Reply::Token(token) => {
                self.picker.query.clear();
                self.ticked.clear();
                let Some(link) = token.link.clone() else { return self.token = Some(token) };
                if let Some(table) = cx.ok_or_show(names::find(&self.tables, &link.entity_set)) {
                    self.send(Picked::Link(table.clone(), link, token));
                }
            }
        }
    }

    fn update(&mut self, cx: &Context<Reply>) {
        self.picker.refilter();
        if let Some(refresh) = self.refresh.take() {
            cx.spawn(async |ui| Ok(Reply::Refreshed(ui.background(refresh).await)));
        }
        self.ask_for_extras(cx);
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
        let mut inside = canvas.panel(area, title, true);
        if self.token.is_none() {
            let record = canvas.hint(RECORD, "records every table from now, if you are not sure which");
            canvas.clickable_row(Canvas::take_line(&mut inside).inner(Margin::new(2, 0)), 0, [record]);
        }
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
        let sizes = self.sizes.as_deref().filter(|sizes| !sizes.is_empty());
        let size_width = if sizes.is_some() { SIZE_WIDTH } else { 0 };
        let room = usize::from(list.width).saturating_sub(22 + tick_width + size_width);
        let name_width = cell_width(self.tables.iter().map(|table| table.display_name.as_str()), 16, room / 2);
        let logical_width =
            cell_width(self.tables.iter().map(|table| table.logical_name.as_str()), 16, room - name_width);
        let titles = format!(
            "  {:tick_width$}{}  {}{:>size_width$}  Tracking",
            "",
            text::pad("Name", name_width),
            text::pad("Logical name", logical_width),
            if sizes.is_some() { "Rows" } else { "" }
        );
        canvas.line(heading, Span::styled(titles, theme.muted()));
        self.picker.draw_list(canvas, list, |picker, index| {
            let table = self.tables.get(index);
            let (name, logical_name) = match table {
                Some(table) => (&table.display_name, &table.logical_name),
                None => {
                    let entity = &self.hidden[index - self.tables.len()];
                    (&entity.name, &entity.logical_name())
                }
            };
            let tick = if self.ticked.contains(logical_name) { "●" } else { "" };
            let mut spans = vec![cell(tick, tick_width, theme.good())];
            spans.extend(picker.highlight(name, name_width, Style::new()));
            spans.push(Span::raw("  "));
            spans.extend(picker.highlight(logical_name, logical_width, theme.muted()));
            let size = sizes.and_then(|sizes| sizes.get(logical_name)).map(|rows| text::grouped(*rows));
            spans.push(Span::raw(format!("{:>size_width$}  ", size.unwrap_or_default())));
            let state = match table.map(|table| table.tracking) {
                Some(Tracking::On) => cell(Tracking::On.word(), 7, theme.good()),
                other => cell(other.map_or("hidden", Tracking::word), 7, theme.warning()),
            };
            spans.extend([state, Span::raw(table.map_or(TableKind::FinanceAndOperations, |table| table.kind).mark())]);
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
        let hidden = self.hidden.iter().map(|entity| (&entity.name, entity.logical_name())).collect_vec();
        let visible = tables.iter().map(|it| vec![it.display_name.as_str(), &it.logical_name, &it.entity_set]);
        self.picker.set_items(visible.chain(hidden.iter().map(|(name, logical)| vec![name.as_str(), logical])));
        if let Some(index) = tables.iter().position(|table| Some(&table.logical_name) == selected.as_ref()) {
            self.picker.select(index);
        }
        self.tables = tables.into();
    }

    /// Both only inform, so a refusal goes unsaid. Finance and operations is slow to list its entities, and so is
    /// asked only for a search.
    fn ask_for_extras(&mut self, cx: &Context<Reply>) {
        if !std::mem::replace(&mut self.has_asked_for_sizes, true) {
            let client = self.client.clone();
            let tables = Arc::clone(&self.tables);
            cx.spawn(async |ui| {
                Ok(Reply::Sizes(ui.background(async move { client.table_sizes(&tables).await }).await))
            });
        }
        if !self.picker.query.text().is_empty() && !std::mem::replace(&mut self.has_asked_for_hidden, true) {
            let client = self.client.without_retries();
            let tables = Arc::clone(&self.tables);
            let list = async move { client.hidden_entities(&tables).await.unwrap_or_default() };
            cx.spawn(async |ui| Ok(Reply::Hidden(ui.background(list).await)));
        }
    }

    fn send(&self, picked: Picked) {
        self.answer.send((picked, Known { tables: Arc::clone(&self.tables), sizes: self.sizes.clone() }));
    }

    fn ticked_tables(&self) -> Vec<&Table> {
        self.tables.iter().filter(|table| self.ticked.contains(&table.logical_name)).collect()
    }

    fn selected_hidden(&self) -> Option<&HiddenEntity> {
        self.hidden.get(self.picker.selected()?.checked_sub(self.tables.len())?)
    }

    fn selected(&self) -> Option<&Table> {
        self.tables.get(self.picker.selected()?)
    }

    fn about(&self) -> String {
        if let Some(entity) = self.selected_hidden() {
            return entity.missing_steps().to_owned();
        }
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
        let names =
            tables.into_iter().filter_map(|index| Some(self.tables.get(index)?.logical_name.clone())).collect_vec();
        if names.iter().all(|name| self.ticked.contains(name)) {
            self.ticked.retain(|name| !names.contains(name));
        } else {
            self.ticked.extend(names);
        }
        // The query has served, so the next letter starts another.
        self.picker.query = Field::suggesting(self.picker.query.text());
    }
}

/// Opens the picker on last time's list, if there is one, and goes on to `then` with what the user wants.
pub async fn pick<T>(
    ui: &Ui,
    access: &Access,
    opening: Opening,
    then: impl AsyncFn(Wanted) -> Outcome<T>,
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
    let refresh = cached.is_some().then(|| list(client.clone()).boxed());
    let tables = match cached {
        Some(cached) => cached,
        None => access.ask(ui, "Listing the tables", list).await?,
    };
    let screen = |answer| {
        let mut screen = TablePicker {
            picker: Picker::default(),
            tables: Arc::default(),
            sizes: None,
            hidden: Vec::new(),
            client,
            has_asked_for_sizes: false,
            has_asked_for_hidden: false,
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
    kit::ask(ui, screen, async |(picked, known)| Box::pin(after_picking::go_on(ui, access, picked, known, &then)).await)
        .await
}
