//! Everything that the explorer knows, and the small acts that every screen shares.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::Event;
use jiff::tz::TimeZone;

use super::actions::Screen;
use super::demo::Demo;
use super::errands::{Errand, Work};
use super::explorer::{Explorer, RoleSaver};
use super::overlay::{Overlay, Reader};
use super::screens::{ColumnPicker, Connect, HomeList, InsightsView, TablePicker};
use super::tasks::{Continuation, Tasks};
use super::widgets::Hits;
use super::{Clipboard, Start, Theme};
use crate::dataverse::{Connection, Connector};
use crate::problem::Problem;

const PROGRESS_TICK: Duration = Duration::from_millis(100);

/// What the explorer needs from the world outside its terminal.
pub struct Edges {
    pub connector: Connector,
    pub theme: Theme,
    pub clipboard: Box<dyn Clipboard>,
    /// Says whether a browser opened.
    pub open_url: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    pub capture_mouse: Box<dyn Fn(bool)>,
    pub zone: TimeZone,
}

pub struct App {
    pub edges: Edges,
    pub tasks: Tasks,
    /// The screens that Esc leads back through. Home is always first.
    trail: Vec<Screen>,
    pub overlays: Vec<Overlay>,
    pub home: HomeList,
    pub connect: Connect,
    pub tables: TablePicker,
    pub columns: Option<ColumnPicker>,
    pub explorer: Option<Explorer>,
    pub insights: InsightsView,
    pub connection: Option<Connection>,
    /// Each runs until dvdelta ends, so that its sessions can be reopened.
    pub demos: Vec<Demo>,
    /// What the user is waiting for. It holds the screen.
    pub work: Option<Work>,
    /// A fetch, beside which the screen stays usable.
    pub fetching: Option<Work>,
    pub after_fetch: Vec<Continuation>,
    pub errand: Option<Errand>,
    /// Input that came during quick work, to be acted on now that it has ended.
    pub typed_ahead: VecDeque<Event>,
    /// Shown until the next key.
    pub toast: Option<String>,
    pub hits: Hits,
    pub mouse: bool,
    pub ctrl_c_pressed: bool,
    pub roles: RoleSaver,
    pub saves_running: usize,
    times_quit: u8,
}

impl App {
    pub fn new(edges: Edges, start: Start) -> Self {
        let mut app = Self {
            edges,
            tasks: Tasks::default(),
            trail: vec![Screen::Home],
            overlays: Vec::new(),
            home: HomeList::default(),
            connect: Connect::default(),
            tables: TablePicker::default(),
            columns: None,
            explorer: None,
            insights: InsightsView::default(),
            connection: None,
            demos: Vec::new(),
            work: None,
            fetching: None,
            roles: RoleSaver::default(),
            after_fetch: Vec::new(),
            errand: None,
            typed_ahead: VecDeque::new(),
            toast: None,
            hits: Hits::default(),
            mouse: true,
            ctrl_c_pressed: false,
            saves_running: 0,
            times_quit: 0,
        };
        match start {
            Start::Home => app.go_home(),
            Start::Session(path) => app.open_session(path),
            Start::Demo => app.start_demo(),
        }
        app
    }

    pub fn screen(&self) -> Screen {
        self.trail.last().copied().unwrap_or(Screen::Home)
    }

    /// Goes on to `screen`, or back to it if it is on the trail.
    pub fn show(&mut self, screen: Screen) {
        match self.trail.iter().position(|visited| *visited == screen) {
            Some(position) => self.trail.truncate(position + 1),
            None => self.trail.push(screen),
        }
    }

    /// Goes to `screen` in such a way that leaving it leads back here.
    pub fn detour(&mut self, screen: Screen) {
        self.trail.push(screen);
    }

    pub fn leave_screen(&mut self) {
        match self.trail.as_slice() {
            [_] => {}
            [_, _] => self.go_home(),
            _ => drop(self.trail.pop()),
        }
    }

    pub fn say(&mut self, message: impl Into<String>) {
        self.toast = Some(message.into());
    }

    pub fn complain(&mut self, problem: impl Into<Problem>) {
        self.open(Reader::of_problem(&problem.into(), self.edges.theme));
    }

    /// The value, or `None` after showing why there is none.
    pub fn checked<T>(&mut self, result: Result<T, impl Into<Problem>>) -> Option<T> {
        result.map_err(|problem| self.complain(problem)).ok()
    }

    pub fn open(&mut self, overlay: impl Into<Overlay>) {
        self.overlays.push(overlay.into());
    }

    pub fn copy(&mut self, what: &str, text: &str) {
        let confirmed = self.edges.clipboard.copy(text);
        self.say(if confirmed {
            format!("Copied {what}.")
        } else {
            format!("Sent {what} to the terminal's clipboard.")
        });
    }

    pub fn quit(&mut self) {
        self.cancel_all_work();
        self.times_quit = self.times_quit.saturating_add(1);
        self.say("Finishing what is being saved. Ctrl+Q again quits at once.");
    }

    /// After a quit, the last changes are saved and cancelled work clears up after itself.
    pub fn has_ended(&self) -> bool {
        let settled = self.saves_running == 0 && !self.is_working();
        self.times_quit > u8::from(!settled)
    }

    /// How soon the screen would go stale by itself.
    pub fn next_tick(&self) -> Option<Duration> {
        if self.is_working() {
            return Some(PROGRESS_TICK);
        }
        let due = self.explorer.as_ref()?.watch.as_ref()?.due?;
        Some(due.saturating_duration_since(Instant::now()).clamp(PROGRESS_TICK, Duration::from_secs(1)))
    }

    /// Starts whatever the present state calls for and does not have yet.
    pub fn catch_up(&mut self) {
        while let Some(event) = self.typed_ahead.pop_front() {
            self.receive(Some(event));
        }
        if self.times_quit == 0 {
            self.fetch_if_due();
        }
        self.load_for_explorer();
        self.save_roles();
    }
}
