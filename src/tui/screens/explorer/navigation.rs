//! Where the user is among the tables and fetches, what has been read, and the panes that show both.

use ratatui::layout::{Constraint, Layout, Rect};

use super::fetching::Fetched;
use super::memory::Marks;
use super::panels::fetches::{FETCHES, FetchesPanel};
use super::panels::tables::{TABLES, TablesPanel};
use super::selection::{Period, Selection};
use super::session::OpenSession;
use crate::model::{TrackerId, text};
use crate::query::{Names, Tables};
use crate::tui::kit::{Canvas, Motion, Pane, Ui};

pub struct Navigation {
    pub selection: Selection,
    pub last_read: Marks,
    /// What "since you last looked" means. It moves only when a watch finds news after everything was read.
    since: Marks,
    /// Where Esc leads from a snapshot or a net difference.
    before_detour: Option<Selection>,
    /// Where to go once the histories have it.
    next: Option<Selection>,
    tables: TablesPanel,
    fetches: FetchesPanel,
}

impl Navigation {
    pub fn new(tables: &Tables, last_read: Marks) -> Self {
        Self {
            selection: Selection::on_opening(tables, &last_read),
            since: last_read.clone(),
            last_read,
            before_detour: None,
            next: None,
            tables: TablesPanel::default(),
            fetches: FetchesPanel::new(),
        }
    }

    pub fn panes(session: &OpenSession) -> Vec<Pane> {
        session.has_several_tables().then_some(TABLES).into_iter().chain([FETCHES]).collect()
    }

    pub fn select(&mut self, selection: Selection) {
        self.selection = selection;
        self.before_detour = None;
    }

    /// As [`Navigation::select`], with a way back.
    pub fn visit(&mut self, selection: Selection) {
        let here = std::mem::replace(&mut self.selection, selection);
        self.before_detour.get_or_insert(here);
    }

    pub fn is_visiting(&self) -> bool {
        self.before_detour.is_some()
    }

    pub fn end_visit(&mut self) {
        if let Some(selection) = self.before_detour.take() {
            self.selection = selection;
        }
    }

    pub fn show_baseline(&mut self, table: TrackerId) {
        self.next = Some(Selection { table: Some(table), period: Period::Snapshot(0) });
    }

    /// Goes to a new fetch. A watch does so only where the user is not looking at any change.
    pub fn follow(&mut self, fetched: &Fetched, is_looking_at_changes: bool) {
        let has_all_the_news = |table: &TrackerId| fetched.with_changes.iter().all(|other| other == table);
        let table = self.selection.table.filter(has_all_the_news);
        let number = table.map_or(fetched.numbers.values().max(), |table| fetched.numbers.get(&table));
        if !fetched.by_watch {
            self.next = number.map(|number| Selection { table, period: Period::fetch(*number) }).or(self.next.take());
        } else if !(fetched.with_changes.is_empty() || is_looking_at_changes || self.selection.period.spans_time()) {
            self.since = self.last_read.clone();
            self.next = Some(Selection { table: None, period: Period::Since(self.since.clone()) });
        }
    }

    pub fn arrive(&mut self) {
        if let Some(selection) = self.next.take() {
            self.select(selection);
        }
    }

    pub fn go(&mut self, pane: Pane, motion: Motion) {
        if pane == TABLES {
            self.selection.table = self.tables.go(motion);
        } else if let Some(period) = self.fetches.go(motion, &self.selection.period) {
            self.selection.period = period;
        }
    }

    pub fn is_on_quiet_tables(&self) -> bool {
        self.tables.is_on_fold()
    }

    pub fn unfold_quiet_tables(&mut self) {
        self.selection.table = self.tables.unfold();
    }

    /// `tables` are those that the list was made from, since later fetches have not been seen.
    pub fn mark_read(&mut self, tables: &Tables) {
        let scope = self.selection.period.scope();
        self.selection.histories(tables).for_each(|history| self.last_read.advance(history, &scope));
    }

    pub fn update(&mut self, ui: &Ui, session: &OpenSession) {
        self.tables.update(&session.tables, session.revision, &self.since, self.selection.table);
        self.fetches.update(ui, session, &self.selection, &self.since);
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect, session: &OpenSession, names: Names) {
        let wanted = if session.has_several_tables() { self.tables.height() + 2 } else { 0 };
        let height = wanted.min(usize::from(area.height) * 3 / 5) as u16;
        let [tables, fetches] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        self.tables.draw(canvas, tables, &session.tables, &self.last_read, names);
        if session.quiet_tables() > 0 && height > 0 {
            canvas.footnote(tables, &text::count(session.quiet_tables(), "quiet table"));
        }
        self.fetches.draw(canvas, fetches);
    }
}
