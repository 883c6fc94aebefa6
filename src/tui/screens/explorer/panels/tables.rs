//! The Tables pane: those with news first, and the quiet ones as one line.

use std::cmp::Reverse;

use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::model::{History, TrackerId, text};
use crate::query::{Names, Tables};
use crate::tui::kit::{Canvas, Cursor, Motion, Pane, cell};
use crate::tui::screens::explorer::memory::Marks;

pub const TABLES: Pane = Pane("tables");
/// Fewer quiet tables than this are read at a glance, and are not folded.
const FOLDED_FROM: usize = 5;

#[derive(Default)]
pub struct TablesPanel {
    /// After the line for all tables.
    lines: Vec<TableLine>,
    /// How many of them are never folded.
    busy: usize,
    is_unfolded: bool,
    cursor: Cursor,
    /// Of the tables that the lines were made from.
    revision: Option<u64>,
}

struct TableLine {
    id: TrackerId,
    changes: u64,
}

impl TablesPanel {
    /// `since` orders the tables. It does not move while they are read, and so they keep their places.
    pub fn update(&mut self, tables: &Tables, revision: u64, since: &Marks, selected: Option<TrackerId>) {
        let is_outdated = self.revision.replace(revision) != Some(revision);
        let position = |lines: &[TableLine]| lines.iter().position(|line| Some(line.id) == selected);
        let is_hidden = self.folded() > 0 && position(&self.lines).is_some_and(|position| position >= self.busy);
        if is_outdated || is_hidden {
            self.arrange(tables, since, selected);
        }
        if selected.is_some() || !self.is_on_fold() {
            self.cursor.index = position(&self.lines).map_or(0, |position| position + 1);
        }
    }

    fn arrange(&mut self, tables: &Tables, since: &Marks, selected: Option<TrackerId>) {
        let all = Marks::default();
        let ranked = tables.histories().map(|history| {
            let changes = all.changes_after(history);
            let is_quiet =
                changes == 0 && !history.is_failing && (self.is_unfolded || Some(history.tracker.id) != selected);
            (
                (is_quiet, Reverse((since.changes_after(history), changes))),
                TableLine { id: history.tracker.id, changes },
            )
        });
        let ranked = ranked.sorted_by_key(|(rank, _)| *rank).collect_vec();
        self.busy = ranked.partition_point(|((is_quiet, _), _)| !is_quiet);
        self.lines = ranked.into_iter().map(|(_, line)| line).collect();
    }

    fn folded(&self) -> usize {
        Some(self.lines.len() - self.busy).filter(|quiet| *quiet >= FOLDED_FROM && !self.is_unfolded).unwrap_or(0)
    }

    pub fn height(&self) -> usize {
        1 + self.lines.len() - self.folded().saturating_sub(1)
    }

    pub fn is_on_fold(&self) -> bool {
        self.folded() > 0 && self.cursor.index == self.busy + 1
    }

    /// Returns the table that is then selected.
    pub fn unfold(&mut self) -> Option<TrackerId> {
        self.is_unfolded = true;
        self.go(Motion::By(0))
    }

    /// Returns the table that is then selected, or `None` for all.
    pub fn go(&mut self, motion: Motion) -> Option<TrackerId> {
        self.cursor.go(motion, self.height());
        self.lines.get(self.cursor.index.checked_sub(1)?).filter(|_| !self.is_on_fold()).map(|line| line.id)
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect, tables: &Tables, last_read: &Marks, names: Names) {
        let theme = canvas.theme;
        let inside = canvas.pane(area, "Tables", TABLES);
        let line = |name: &str, state: Span<'static>, unread: u64, changes: u64| {
            let count = match (unread, changes) {
                (0, 0) => Span::raw(""),
                (0, _) => Span::styled(format!(" {}  ", text::grouped(changes)), theme.muted()),
                _ => Span::styled(format!(" {} •", text::grouped(unread)), theme.accent()),
            };
            let room = usize::from(inside.width).saturating_sub(2 + state.width() + count.width());
            Line::from(vec![
                cell(name, room, if unread > 0 { Style::new().bold() } else { Style::new() }),
                state,
                count,
            ])
        };
        let state = |history: &History| match history {
            _ if history.tracker.paused => Span::styled(" paused", theme.muted()),
            _ if history.is_failing => Span::styled(" failed", theme.bad()),
            _ => Span::raw(""),
        };
        let height = self.height();
        let folded = self.folded();
        canvas.list(inside, &mut self.cursor, height, Some(TABLES), |index| {
            let Some(position) = index.checked_sub(1) else {
                let unread = tables.histories().map(|history| last_read.changes_after(history)).sum();
                return line("All tables", Span::raw(""), unread, self.lines.iter().map(|line| line.changes).sum());
            };
            match tables.get(self.lines[position].id) {
                Some(history) if folded == 0 || position < self.busy => {
                    let name =
                        if names == Names::Display { history.tracker.label() } else { history.tracker.name.clone() };
                    line(&name, state(history), last_read.changes_after(history), self.lines[position].changes)
                }
                _ => Line::styled(text::count(folded as u64, "quiet table"), theme.muted()),
            }
        });
    }
}
