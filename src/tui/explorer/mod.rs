//! The explorer screen: a session's fetches, their changes, and one change in detail.

mod commands;
mod detail;
mod diff;
mod draw;
mod draw_detail;
mod exporting;
mod fetching;
mod inspect;
mod list;
mod loading;
mod roles;
mod search;
mod tab;
mod watching;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use draw::draw;
pub use roles::RoleSaver;

use self::detail::Detail;
use self::list::ChangeList;
use self::loading::Loads;
use self::tab::{Scope, Tab};
use self::watching::Watch;
use super::actions::Screen;
use super::app::App;
use super::widgets::{Cursor, Field, Motion};
use crate::auth::Environment;
use crate::home::Home;
use crate::insight::Focus;
use crate::model::{History, KindSet, TrackerId};
use crate::session::{self, Session, SessionError, library};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Fetches,
    Changes,
    Detail,
}

pub struct SessionFile {
    pub path: PathBuf,
    pub environment: Environment,
    pub demo: bool,
    pub read_only: bool,
}

/// A session that has been read far enough to show.
pub struct Opened {
    session: Session,
    histories: Vec<History>,
}

impl Opened {
    pub fn read(home: &Home, session: Session) -> session::Result<Self> {
        let histories = session.histories()?;
        if histories.is_empty() {
            return Err(SessionError::NoTracker);
        }
        library::note_use(home, session.path());
        Ok(Self { session, histories })
    }

    pub fn has(&self, tracker: TrackerId) -> bool {
        self.histories.iter().any(|history| history.tracker.id == tracker)
    }
}

pub struct Explorer {
    pub file: SessionFile,
    /// For reading the rows on screen. Longer reads open their own.
    session: Arc<Mutex<Session>>,
    /// Never empty.
    tabs: Vec<Tab>,
    current: usize,
    pub pane: Pane,
    pub filter: Field,
    pub filtering: bool,
    list: ChangeList,
    detail: Option<Detail>,
    column_cursor: Cursor,
    unfolded: bool,
    loads: Loads,
    pub watch: Option<Watch>,
    /// Stays in the status line until the next fetch.
    pub banner: Option<String>,
    pub next_note: Option<String>,
}

impl Explorer {
    fn new(Opened { session, histories }: Opened) -> Self {
        let file = SessionFile {
            path: session.path().to_owned(),
            environment: session.environment().clone(),
            demo: session.is_demo(),
            read_only: session.is_read_only(),
        };
        Self {
            file,
            session: Arc::new(Mutex::new(session)),
            current: histories.iter().position(|history| !history.tracker.paused).unwrap_or(0),
            tabs: histories.into_iter().map(Tab::new).collect(),
            pane: Pane::Changes,
            filter: Field::default(),
            filtering: false,
            list: ChangeList::default(),
            detail: None,
            column_cursor: Cursor::default(),
            unfolded: false,
            loads: Loads::default(),
            watch: None,
            banner: None,
            next_note: None,
        }
    }

    pub fn tab(&self) -> &Tab {
        &self.tabs[self.current]
    }

    fn tab_mut(&mut self) -> &mut Tab {
        &mut self.tabs[self.current]
    }

    pub fn histories(&self) -> impl Iterator<Item = &History> {
        self.tabs.iter().map(|tab| &*tab.history)
    }

    fn tab_of(&self, tracker: TrackerId) -> Option<usize> {
        self.histories().position(|history| history.tracker.id == tracker)
    }

    pub fn active_tab_of(&self, table: &str) -> Option<usize> {
        self.histories().position(|it| !it.tracker.paused && it.tracker.layout.table.logical_name == table)
    }

    pub fn switch_to(&mut self, tab: usize) {
        self.current = tab.min(self.tabs.len() - 1);
    }

    /// Takes histories fresh from the file, and keeps each tab's place.
    fn take_histories(&mut self, histories: Vec<History>) {
        let current = self.tab().history.tracker.id;
        let mut old = std::mem::take(&mut self.tabs);
        for history in histories {
            self.tabs.push(match old.iter().position(|tab| tab.history.tracker.id == history.tracker.id) {
                Some(index) => old.swap_remove(index).refreshed(history),
                None => Tab::new(history),
            });
        }
        if self.tabs.is_empty() {
            self.tabs = old;
        }
        self.current = self.tab_of(current).unwrap_or(0);
    }

    /// Shows exactly the changes that a line of the insights stands for.
    pub fn focus_on(&mut self, focus: Focus) {
        self.switch_to(self.tab_of(focus.tracker).unwrap_or(self.current));
        self.filter.clear();
        self.pane = Pane::Changes;
        let tab = self.tab_mut();
        if tab.focus.is_none() {
            tab.scope_before_focus = tab.scope;
        }
        tab.show(focus.fetch.map_or(Scope::AllFetches, Scope::Fetch));
        (tab.kinds, tab.focus) = (KindSet::ALL, Some(Arc::new(focus)));
    }

    pub fn go(&mut self, pane: Pane, motion: Motion) {
        match pane {
            Pane::Fetches => self.tab_mut().go_through_fetches(motion),
            Pane::Changes => {
                self.list.go(motion);
                self.tab_mut().selected = self.list.selected().map(|item| item.version);
            }
            Pane::Detail => self.column_cursor.go(motion, self.shown_columns().len()),
        }
    }
}

impl App {
    /// Goes to the explorer, on `tracker` if one is named. An explorer already on this session keeps its places.
    pub fn show_session(&mut self, opened: Opened, tracker: Option<TrackerId>) {
        let explorer = match self.explorer.take() {
            Some(mut explorer) if explorer.file.path == opened.session.path() => {
                explorer.take_histories(opened.histories);
                explorer
            }
            _ => Explorer::new(opened),
        };
        let explorer = self.explorer.insert(explorer);
        if let Some(tab) = tracker.and_then(|tracker| explorer.tab_of(tracker)) {
            explorer.switch_to(tab);
            explorer.filter.clear();
        }
        self.show(Screen::Home);
        self.show(Screen::Explorer);
    }
}
