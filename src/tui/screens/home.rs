//! Home: the ways to start, and the saved sessions.

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::model::{History, text};
use crate::session::library::{self, Content, SessionSummary};
use crate::tui::actions::{Action, Screen};
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Cursor, Field, Motion, cell, wrapped};

const STARTS: [(Action, &str, &str); 3] = [
    (
        Action::NewSession,
        "New session",
        "Sign in to an environment, pick a table and take a baseline. dvdelta only reads.",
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
pub struct HomeList {
    pub listings: Vec<SessionSummary>,
    pub search: Field,
    pub searching: bool,
    entries: Vec<Entry>,
    cursor: Cursor,
}

impl HomeList {
    pub fn refilter(&mut self) {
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

    pub fn go(&mut self, motion: Motion) {
        self.cursor.go(motion, self.entries.len());
    }

    pub fn selected(&self) -> Option<&SessionSummary> {
        match self.entries.get(self.cursor.index)? {
            Entry::Session(index) => self.listings.get(*index),
            Entry::Start(_) => None,
        }
    }

    pub fn obstacle(&self, action: Action) -> Option<&'static str> {
        use Action::{Delete, Filter, NewLikeThis, Rename, SaveCopy};
        match (action, self.selected()) {
            (Filter, _) if self.listings.is_empty() => Some("there is no session yet"),
            (NewLikeThis | Rename | SaveCopy | Delete, None) => Some("no session is selected"),
            (NewLikeThis | Rename | SaveCopy, Some(SessionSummary { content: Err(_), .. })) => {
                Some("that file cannot be read")
            }
            _ => None,
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect, zone: &TimeZone) {
        let theme = canvas.theme;
        let about = self.about(zone);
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
        let (name_width, place_width) = (room * 3 / 5, room * 2 / 5);
        let (entries, listings) = (&self.entries, &self.listings);
        canvas.list(list, &mut self.cursor, entries.len(), None, |index| match entries[index] {
            Entry::Start(start) => Line::styled(STARTS[start].1, Style::new().bold()),
            Entry::Session(session) => {
                let listing = &listings[session];
                let histories = listing.content.as_ref().map_or(&[][..], |content| &content.histories);
                let fetches = histories.iter().map(|it| it.fetches.len().saturating_sub(1)).max().unwrap_or(0);
                let used = format!("{} ago", text::duration(Timestamp::now().duration_since(listing.last_used)));
                let mut spans = vec![
                    cell(&keeping_the_end(&library::name_of(&listing.path), name_width), name_width, Style::new()),
                    Span::raw(" "),
                    cell(
                        &listing.content.as_ref().map_or("cannot be read".into(), place_of),
                        place_width,
                        theme.muted(),
                    ),
                    Span::styled(format!("{:>12}{used:>12}", text::count(fetches as u64, "fetch")), theme.muted()),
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
                fetches => text::count(fetches as u64 - 1, "fetch"),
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

impl App {
    /// Closes whatever is open.
    pub fn go_home(&mut self) {
        self.cancel_all_work();
        (self.explorer, self.connection, self.errand) = (None, None, None);
        self.show(Screen::Home);
        self.reload_home();
    }

    pub fn reload_home(&mut self) {
        self.home.refilter();
        let home = self.edges.connector.home().clone();
        self.tasks.spawn_blocking(
            move || library::list(&home),
            |app, listings| {
                app.home.take(listings);
            },
        );
    }

    pub(in crate::tui) fn act_on_home(&mut self, action: Action) {
        let selected = self.home.selected().cloned();
        match (action, selected) {
            (Action::Filter, _) => self.home.searching = true,
            (Action::Back, _) => {
                (self.home.searching, self.home.search) = (false, Field::default());
                self.home.refilter();
            }
            (Action::NewSession, _) => self.connect_for(|app, _| app.pick_table()),
            (Action::StartDemo, _) => self.start_demo(),
            (Action::OpenPath, _) => self.ask_for_session_path(),
            (Action::Confirm, None) => {
                if let Some(Entry::Start(start)) = self.home.entries.get(self.home.cursor.index) {
                    self.act(STARTS[*start].0);
                }
            }
            (Action::Confirm, Some(listing)) => {
                self.home.searching = false;
                self.open_session(listing.path);
            }
            (Action::NewLikeThis, Some(SessionSummary { content: Ok(content), .. })) => {
                let models = content.histories.into_iter().map(|it| it.tracker).filter(|it| !it.paused).collect_vec();
                self.connect_for(move |app, connection| app.start_like(connection, models.clone()));
            }
            (Action::Rename, Some(listing)) => self.ask_for_new_name(listing.path),
            (Action::SaveCopy, Some(listing)) => self.ask_where_to_copy(listing.path),
            (Action::Delete, Some(listing)) => self.confirm_deletion(listing.path),
            _ => {}
        }
    }
}
