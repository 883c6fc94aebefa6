//! Home: the ways to start, and the saved sessions.

use std::path::PathBuf;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::demo::Demos;
use super::{journeys, session_files};
use crate::background::blocking;
use crate::model::{History, text};
use crate::session::library::{self, Content, SessionSummary};
use crate::tui::kit::{Binding, Canvas, Context, Cursor, Field, Key, Motion, Outcome, Screen, Ui, bind, cell, wrapped};

pub enum Start {
    Home,
    Session(PathBuf),
    Demo,
}

#[derive(Clone, Copy)]
pub enum Action {
    Open,
    NewSession,
    StartDemo,
    Search,
    OpenPath,
    NewLikeThis,
    Rename,
    Delete,
    SaveCopy,
}

const STARTS: [(Action, &str, &str); 3] = [
    (
        Action::NewSession,
        "New session",
        "Sign in to an environment, then pick a table or record them all. dvdelta only reads.",
    ),
    (
        Action::StartDemo,
        "Try the demo",
        "A simulated environment on this machine, with experiments. It needs no sign-in.",
    ),
    (Action::OpenPath, "Open a session file…", "Such as one from a colleague. It opens offline."),
];

#[derive(Clone, Copy)]
enum Entry {
    Start(usize),
    Session(usize),
}

#[derive(Default)]
pub struct Home {
    start: Option<Start>,
    demos: Demos,
    listings: Vec<SessionSummary>,
    search: Field,
    searching: bool,
    /// The search that `entries` were found with.
    searched: Option<String>,
    entries: Vec<Entry>,
    cursor: Cursor,
}

impl Screen for Home {
    type Action = Action;
    /// The sessions, listed afresh.
    type Reply = Vec<SessionSummary>;

    fn keys() -> Vec<Binding<Action>> {
        use Action::*;
        vec![
            bind(&[Key::ENTER], Open, "open", "Open what is selected"),
            bind(&[Key::char('n')], NewSession, "new", "Start a new session"),
            bind(&[Key::char('d')], StartDemo, "demo", "Try the demo"),
            bind(&[Key::char('/'), Key::Ctrl('f')], Search, "search", "Search the sessions"),
            bind(&[Key::char('o')], OpenPath, "", "Open a session file by its path"),
            bind(&[Key::char('l')], NewLikeThis, "new like this", "New session like this one, in any environment"),
            bind(&[Key::f(2)], Rename, "rename", "Rename the session"),
            bind(&[Key::DELETE], Delete, "delete", "Delete the session"),
            bind(&[Key::Ctrl('s')], SaveCopy, "", "Save a copy of the session"),
        ]
    }

    fn disabled_reason(&self, action: Action) -> Option<&'static str> {
        use Action::*;
        match (action, self.selected()) {
            (Search, _) if self.listings.is_empty() => Some("there is no session yet"),
            (NewLikeThis | Rename | SaveCopy | Delete, None) => Some("no session is selected"),
            (NewLikeThis | Rename | SaveCopy, Some(SessionSummary { content: Err(_), .. })) => {
                Some("that file cannot be read")
            }
            _ => None,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        self.selected().filter(|_| matches!(action, Action::NewSession | Action::StartDemo)).map(|_| "")
    }

    fn act(&mut self, action: Action, cx: &Context<Self::Reply>) {
        let demos = self.demos.clone();
        match (action, self.selected().cloned()) {
            (Action::Search, _) => self.searching = true,
            (Action::NewSession, _) => {
                let earlier = self.listings.clone();
                list_after(cx, async move |ui| journeys::new_session(ui, &demos, &earlier).await);
            }
            (Action::StartDemo, _) => list_after(cx, async move |ui| journeys::demo(ui, &demos).await),
            (Action::OpenPath, _) => {
                list_after(cx, async move |ui| {
                    journeys::open(ui, &demos, session_files::ask_for_path(ui).await?).await
                });
            }
            (Action::Open, None) => {
                if let Some(Entry::Start(start)) = self.entries.get(self.cursor.index) {
                    self.act(STARTS[*start].0, cx);
                }
            }
            (Action::Open, Some(session)) => {
                self.searching = false;
                list_after(cx, async move |ui| journeys::open(ui, &demos, session.path).await);
            }
            (Action::NewLikeThis, Some(SessionSummary { content: Ok(content), .. })) => {
                let models = content.histories.into_iter().map(|it| it.tracker).filter(|it| !it.paused).collect_vec();
                list_after(cx, async move |ui| journeys::new_like(ui, &demos, &models).await);
            }
            (Action::Rename, Some(session)) => list_after(cx, async |ui| session_files::rename(ui, session.path).await),
            (Action::SaveCopy, Some(session)) => {
                list_after(cx, async |ui| session_files::save_copy(ui, session.path).await)
            }
            (Action::Delete, Some(session)) => list_after(cx, async |ui| session_files::delete(ui, session.path).await),
            (Action::NewLikeThis | Action::Rename | Action::SaveCopy | Action::Delete, _) => {}
        }
    }

    fn reply(&mut self, listings: Self::Reply, _: &Context<Self::Reply>) {
        self.take(listings);
    }

    fn update(&mut self, cx: &Context<Self::Reply>) {
        let demos = self.demos.clone();
        match self.start.take() {
            None => {}
            Some(Start::Home) => list_after(cx, async |_| Ok(())),
            Some(Start::Demo) => self.act(Action::StartDemo, cx),
            Some(Start::Session(path)) => list_after(cx, async move |ui| journeys::open(ui, &demos, path).await),
        }
        if self.searched.as_deref() != Some(self.search.text()) {
            self.refilter();
        }
    }

    fn back(&mut self, _: &Context<Self::Reply>) {
        self.searching = false;
        self.search.clear();
    }

    fn back_hint(&self) -> &'static str {
        if self.searching { "clear" } else { "" }
    }

    fn go(&mut self, motion: Motion) {
        self.cursor.go(motion, self.entries.len());
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.searching.then_some(&mut self.search)
    }

    /// Pasted text never acts as keys, and a search is its likeliest aim.
    fn paste(&mut self, text: &str, _: &Context<Self::Reply>) {
        self.searching = true;
        self.search.paste(text);
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let theme = canvas.theme;
        let about = self.about(canvas.zone);
        let about_height = (about.len().max(3) as u16 + 2).min(area.height / 3);
        let [top, bottom] = Layout::vertical([Constraint::Fill(1), Constraint::Length(about_height)]).areas(area);
        let mut list = canvas.panel(top, "Home", true);
        if self.searching || !self.search.text().is_empty() {
            let line = Canvas::take_line(&mut list);
            canvas.line(line, Span::styled("/", theme.accent()));
            self.search.draw(
                canvas,
                line.inner(Margin::new(2, 0)),
                "Search by name, environment or table",
                self.searching,
            );
        }
        // Name, environment and tables share what the figures leave.
        let wide = list.width >= 100;
        let room = usize::from(list.width).saturating_sub(if wide { 50 } else { 28 });
        let name_width = room * 3 / 5;
        let place_width = room * 2 / 5;
        let entries = &self.entries;
        let listings = &self.listings;
        canvas.list(list, &mut self.cursor, entries.len(), None, |index| match entries[index] {
            Entry::Start(start) => Line::styled(STARTS[start].1, Style::new().bold()),
            Entry::Session(session) => {
                let listing = &listings[session];
                let histories = listing.content.as_ref().map_or(&[][..], |content| &content.histories);
                let fetches = histories.iter().map(History::times_fetched).max().unwrap_or(0);
                let used = format!("{} ago", text::duration(Timestamp::now().duration_since(listing.last_used)));
                let mut spans = vec![
                    cell(&keeping_the_end(&library::name_of(&listing.path), name_width), name_width, Style::new()),
                    Span::raw(" "),
                    cell(
                        &listing.content.as_ref().map_or("cannot be read".into(), place_of),
                        place_width,
                        theme.muted(),
                    ),
                    Span::styled(format!("{:>12}{used:>12}", text::count(fetches, "fetch")), theme.muted()),
                ];
                if wide {
                    let tables = text::count(histories.len() as u64, "table");
                    spans.push(Span::styled(format!("{tables:>11}{:>11}", text::size(listing.bytes)), theme.muted()));
                }
                Line::from(spans)
            }
        });
        let inside = canvas.panel(bottom, "About", false).inner(Margin::new(1, 0));
        canvas
            .frame
            .render_widget(wrapped(about.iter().map(|line| Line::raw(text::visible(line))).collect_vec()), inside);
    }
}

/// Lists the sessions once `task` has ended, however it ended.
fn list_after(cx: &Context<Vec<SessionSummary>>, task: impl AsyncFnOnce(&Ui) -> Outcome + 'static) {
    cx.spawn(async |ui| {
        ui.ok_or_show(task(ui).await);
        let home = ui.home();
        Ok(ui.background(blocking(move || library::list(&home))).await)
    });
}

impl Home {
    pub fn new(start: Start) -> Self {
        Self { start: Some(start), ..Self::default() }
    }

    fn refilter(&mut self) {
        self.searched = Some(self.search.text().to_owned());
        let wanted = self.search.text().to_lowercase();
        let matches = |listing: &SessionSummary| {
            let content = listing.content.as_ref().ok();
            let tables = content.into_iter().flat_map(|it| &it.histories).map(|it| &it.tracker);
            let tables = tables.map(|it| format!("{} {}", it.name, it.layout.table.display_name)).join(" ");
            let place = content.map(|it| it.environment.to_string()).unwrap_or_default();
            let all = format!("{} {place} {tables}", library::name_of(&listing.path)).to_lowercase();
            wanted.split_whitespace().all(|word| all.contains(word))
        };
        let starts = (0..STARTS.len()).filter(|_| wanted.is_empty()).map(Entry::Start);
        self.entries = starts.chain(self.listings.iter().positions(matches).map(Entry::Session)).collect();
        if !wanted.is_empty() {
            self.cursor.index = 0;
        }
    }

    /// Stays on the selected session. One that is gone has been renamed or deleted, and a renamed one comes first.
    fn take(&mut self, listings: Vec<SessionSummary>) {
        let selected = self.selected().map(|listing| listing.path.clone());
        self.listings = listings;
        self.refilter();
        if let Some(path) = selected {
            let wanted = self.listings.iter().position(|listing| listing.path == path).unwrap_or(0);
            let entry =
                self.entries.iter().position(|entry| matches!(entry, Entry::Session(index) if *index == wanted));
            self.cursor.index = entry.unwrap_or(0);
        }
    }

    fn selected(&self) -> Option<&SessionSummary> {
        match self.entries.get(self.cursor.index)? {
            Entry::Session(index) => self.listings.get(*index),
            Entry::Start(_) => None,
        }
    }

    fn about(&self, zone: &TimeZone) -> Vec<String> {
        let listing = match self.entries.get(self.cursor.index) {
            None => return vec!["No session matches. Esc clears the search.".into()],
            Some(Entry::Start(start)) => return vec![STARTS[*start].2.into()],
            Some(Entry::Session(index)) => &self.listings[*index],
        };
        let used = zone.to_datetime(listing.last_used).strftime("%Y-%m-%d %H:%M");
        let file = format!("{} · {} · last used {used}", listing.path.display(), text::size(listing.bytes));
        let describe = |history: &History| {
            let rows = history.latest().filter(|fetch| fetch.whole).map(|fetch| text::count(fetch.rows, "row"));
            let state = match history.fetches.len() {
                0 => "baseline unfinished".to_owned(),
                _ => text::count(history.times_fetched(), "fetch"),
            };
            let age = history.link_age(Timestamp::now()).map(|age| age.in_words());
            let paused = history.tracker.paused.then(|| "paused".to_owned());
            format!(
                "{}: {}",
                history.tracker.label(),
                [rows, Some(state), paused.or(age)].into_iter().flatten().join(" · ")
            )
        };
        match &listing.content {
            Ok(content) => content.histories.iter().map(describe).chain([file]).collect(),
            Err(problem) => vec![problem.to_string(), file],
        }
    }
}

/// Names differ mostly at their ends, where the date and the number are.
fn keeping_the_end(name: &str, width: usize) -> String {
    let (start, end) = name.split_at(name.floor_char_boundary(name.len().saturating_sub(width / 3)));
    text::clip(start, width.saturating_sub(end.len())) + end
}

fn place_of(content: &Content) -> String {
    if content.demo { "demo".to_owned() } else { content.environment.short_name() }
}
