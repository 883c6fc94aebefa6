//! The insights screen: findings in sentences, then bars that lead to their rows.

use itertools::Itertools;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::background::blocking;
use crate::insight::{self, Insights};
use crate::model::{History, Kind, text};
use crate::session::Session;
use crate::tui::actions::{Action, Screen};
use crate::tui::app::App;
use crate::tui::errands::Work;
use crate::tui::widgets::{Canvas, Cursor, Motion, cell, wrapped};

enum Entry {
    Gap,
    Title(String),
    Bar(insight::Line),
}

#[derive(Default)]
pub struct InsightsView {
    /// `None` for all fetches of all active tables.
    fetch: Option<u32>,
    title: String,
    findings: Vec<String>,
    shares: Vec<u64>,
    entries: Vec<Entry>,
    cursor: Cursor,
}

impl InsightsView {
    fn new(insights: &Insights, title: String, fetch: Option<u32>) -> Self {
        let section = |it: insight::Section| {
            [Entry::Gap, Entry::Title(it.title)].into_iter().chain(it.lines.into_iter().map(Entry::Bar))
        };
        let entries = insights.sections().into_iter().flat_map(section).skip(1).collect();
        let mut view = Self {
            fetch,
            title,
            findings: insights.findings(),
            shares: insights.unchanged_shares(),
            entries,
            cursor: Cursor::default(),
        };
        view.go(Motion::To(0));
        view
    }

    /// Passes over titles and gaps.
    pub fn go(&mut self, motion: Motion) {
        let before = self.cursor.index;
        self.cursor.go(motion, self.entries.len());
        let bars = || self.entries.iter().positions(|entry| matches!(entry, Entry::Bar(_)));
        let (above, below) = (bars().rfind(|it| *it <= self.cursor.index), bars().find(|it| *it >= self.cursor.index));
        let landing = if self.cursor.index < before { above.or(below) } else { below.or(above) }.unwrap_or(0);
        // Scrolling to the line above first brings a section's title into view.
        self.cursor.index = landing.saturating_sub(1);
        self.cursor.window(self.entries.len());
        self.cursor.index = landing;
    }

    fn selected(&self) -> Option<&insight::Line> {
        match self.entries.get(self.cursor.index)? {
            Entry::Bar(line) => Some(line),
            _ => None,
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let theme = canvas.theme;
        let mut inside = canvas.panel(area, &self.title, true);
        let width = inside.width.saturating_sub(4);
        // Whole findings only, the most important first, in at most two fifths of the screen.
        let mut room = usize::from(inside.height) * 2 / 5;
        for (rank, finding) in self.findings.iter().enumerate() {
            let finding = text::visible(finding);
            let height = wrapped(&*finding).line_count(width);
            if height > room && rank > 0 {
                break;
            }
            room = room.saturating_sub(height);
            canvas.line(inside, Span::styled("•", theme.accent()));
            let mut indented = inside.inner(Margin::new(2, 0));
            canvas.paragraph(
                &mut indented,
                Line::styled(finding, if rank == 0 { Style::new().bold() } else { Style::new() }),
                u16::MAX,
            );
            (inside.y, inside.height) = (indented.y, indented.height);
        }
        if self.shares.len() > 1 {
            let latest = &self.shares[self.shares.len().saturating_sub(usize::from(width).saturating_sub(30))..];
            let level =
                |share: &u64| ['_', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(share * 8).div_ceil(100).min(8) as usize];
            let spark = Span::styled(latest.iter().map(level).collect::<String>(), theme.kind(Kind::Unchanged));
            canvas.line(Canvas::take_line(&mut inside), vec![Span::raw("  Unchanged share, oldest first "), spark]);
        }
        Canvas::take_line(&mut inside);

        let bar_cells = if inside.width >= 100 { 20 } else { 10 };
        let label_width = usize::from(inside.width).saturating_sub(bar_cells + 15);
        let entries = &self.entries;
        canvas.list(inside, &mut self.cursor, entries.len(), None, |index| match &entries[index] {
            Entry::Gap => Line::default(),
            Entry::Title(title) => Line::from(cell(title, inside.width.into(), theme.accent())),
            Entry::Bar(line) => Line::from(vec![
                Span::raw(format!("{:>9} ", text::grouped(line.count))),
                cell(&text::bar(line.count, line.of, bar_cells as u64), bar_cells + 1, theme.muted()),
                cell(&line.label, label_width, Style::new()),
            ]),
        });
        if self.entries.len() > usize::from(inside.height) {
            canvas.footnote(area, "↑↓ for more");
        }
    }
}

impl App {
    pub(in crate::tui) fn open_insights(&mut self, fetch: Option<u32>) {
        let Some(explorer) = &self.explorer else { return };
        let current = &explorer.tab().history;
        let counts = |history: &&History| {
            history.tracker.id == current.tracker.id || (fetch.is_none() && !history.tracker.paused)
        };
        let histories = explorer.histories().filter(counts).cloned().collect_vec();
        let tables = histories.iter().map(|history| history.tracker.label()).join(", ");
        let title =
            format!("Insights · {} · {tables}", fetch.map_or("all fetches".into(), |number| format!("fetch {number}")));
        let path = explorer.file.path.clone();
        let work = Work::holding("Gathering insights");
        let cancel = work.cancel.clone();
        let gather = blocking(move || Insights::gather(&Session::open(&path)?, &histories, fetch, &cancel));
        self.ask(work, gather, move |app, insights| {
            app.insights = InsightsView::new(&insights, title, fetch);
            app.show(Screen::Insights);
        });
    }

    pub(in crate::tui) fn act_on_insights(&mut self, action: Action) {
        let Some(explorer) = &mut self.explorer else { return };
        match action {
            Action::Export => self.open_export_menu(),
            Action::InsightsScope => {
                let fetch = explorer.tab().fetch().map(|fetch| fetch.number).filter(|_| self.insights.fetch.is_none());
                self.open_insights(fetch);
            }
            Action::Confirm => match self.insights.selected().and_then(|line| line.focus.clone()) {
                Some(focus) => {
                    explorer.focus_on(focus);
                    self.leave_screen();
                }
                None => self.say("This line stands for no row in the change list."),
            },
            _ => {}
        }
    }
}
