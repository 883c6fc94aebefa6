//! The insights screen: findings in sentences, then bars that lead to their rows.

use itertools::Itertools;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::background::blocking;
use crate::filter::Filter;
use crate::insight::{self, Insights};
use crate::model::{History, Kind, text};
use crate::query::Tables;
use crate::session::Session;
use crate::tui::kit::{
    self, Answer, Binding, Canvas, Context, Cursor, Job, Key, Motion, Outcome, Screen, Ui, bind, cell, wrapped,
};
use crate::workspace::Workspace;

/// What the explorer is showing.
pub struct Subject {
    pub workspace: Workspace,
    pub tables: Tables,
    pub filter: Filter,
}

enum Entry {
    Gap,
    Title(String),
    Bar(insight::Line),
}

pub struct InsightsView {
    title: String,
    findings: Vec<String>,
    shares: Vec<u64>,
    entries: Vec<Entry>,
    cursor: Cursor,
    filter: Filter,
    answer: Answer<String>,
}

/// Returns the text of a filter, for the explorer to list its rows.
pub async fn show(ui: &Ui, Subject { workspace, tables, filter }: Subject) -> Outcome<String> {
    let histories = tables.histories().filter(|it| !it.tracker.paused).map(|it| History::clone(it)).collect_vec();
    let title = format!("Insights · all fetches · {}", histories.iter().map(|it| it.tracker.label()).join(", "));
    let path = workspace.file().path.clone();
    let job = Job::new("Gathering insights");
    let cancel = job.cancel.clone();
    let insights =
        ui.wait(job, blocking(move || Insights::gather(&Session::open(&path)?, &histories, None, &cancel))).await?;
    let section = |it: insight::Section| {
        [Entry::Gap, Entry::Title(it.title)].into_iter().chain(it.lines.into_iter().map(Entry::Bar))
    };
    let view = |answer| {
        let mut view = InsightsView {
            title,
            findings: insights.findings(),
            shares: insights.unchanged_shares(),
            entries: insights.sections().into_iter().flat_map(section).skip(1).collect(),
            cursor: Cursor::default(),
            filter,
            answer,
        };
        view.go(Motion::To(0));
        view
    };
    kit::ask(ui, view, async |filter| Ok(filter)).await
}

impl Screen for InsightsView {
    type Action = ();
    type Reply = ();

    fn keys() -> Vec<Binding<()>> {
        vec![bind(&[Key::ENTER], (), "list the changes", "List the changes of all fetches")]
    }

    fn act(&mut self, (): (), _: &Context<()>) {
        self.answer.send(self.filter.text().to_owned());
    }

    /// Passes over titles and gaps.
    fn go(&mut self, motion: Motion) {
        let before = self.cursor.index;
        self.cursor.go(motion, self.entries.len());
        let bars = || self.entries.iter().positions(|entry| matches!(entry, Entry::Bar(_)));
        let above = bars().rfind(|it| *it <= self.cursor.index);
        let below = bars().find(|it| *it >= self.cursor.index);
        let landing = if self.cursor.index < before { above.or(below) } else { below.or(above) }.unwrap_or(0);
        // Scrolling to the line above first brings a section's title into view.
        self.cursor.index = landing.saturating_sub(1);
        self.cursor.window(self.entries.len());
        self.cursor.index = landing;
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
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
            inside.y = indented.y;
            inside.height = indented.height;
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
