//! The pane that shows the selected row column by column, with both values where they differ.

use itertools::Itertools;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::diff::{self, DiffSpans, styled};
use crate::filter::Condition;
use crate::model::text;
use crate::tui::kit::{Canvas, Motion, Pane, Target, Theme, cell, cell_width, clipped};

pub const DETAIL: Pane = Pane("detail");

pub struct RowDetail {
    pub heading: String,
    /// Sentences above the columns.
    pub notes: Vec<String>,
    pub is_alarming: bool,
    /// The title of the earlier value, where the row has two sides. Columns without a difference are then folded.
    pub old_title: Option<&'static str>,
    pub new_title: &'static str,
    /// Those that differ come first.
    pub columns: Vec<ColumnLine>,
}

pub struct ColumnLine {
    /// Among the table's columns.
    pub position: usize,
    pub name: String,
    pub is_ignored: bool,
    /// Only where the column differs.
    pub old: Option<DiffSpans>,
    pub new: DiffSpans,
    /// What keeps the rows that are like this one here.
    pub condition: Option<Condition>,
}

#[derive(Default)]
pub struct DetailPane {
    pub unfolded: bool,
    index: usize,
    /// The heading and the column that `index` last stood for.
    place: Option<(String, usize)>,
    page: usize,
}

struct Widths {
    name: usize,
    before: usize,
    values: usize,
}

const IGNORED_MARK: &str = "○ ";

fn name_of(line: &ColumnLine) -> String {
    format!("{}{}", if line.is_ignored { IGNORED_MARK } else { "" }, line.name)
}

/// One line, or two where before and after do not fit side by side.
fn lines(theme: Theme, line: &ColumnLine, widths: &Widths) -> Vec<Line<'static>> {
    let style = if line.is_ignored { theme.muted() } else { Style::new() };
    let lead = Line::from(vec![cell(&name_of(line), widths.name - 2, style), Span::raw("  ")]);
    let joined = |lead: Line<'static>, rest: Line<'static>| Line::from_iter(lead.spans.into_iter().chain(rest.spans));
    let Some(old) = &line.old else {
        return vec![joined(lead, clipped(styled(theme, &line.new, Style::new()), widths.values))];
    };
    if diff::width(old) + 2 <= widths.before && widths.before + diff::width(&line.new) <= widths.values {
        let mut values = Line::from(styled(theme, old, theme.bad()));
        values.push_span(" ".repeat(widths.before - diff::width(old)));
        return vec![joined(lead, joined(values, styled(theme, &line.new, theme.good()).into()))];
    }
    let room = widths.values.saturating_sub(4);
    let skipped = diff::lead_to_skip(old, &line.new, room);
    let side = |word: &'static str, pieces: &DiffSpans, style: Style| {
        let start = [Span::styled(word, theme.muted()), Span::raw(if skipped > 0 { "…" } else { "" })];
        clipped(start.into_iter().chain(styled(theme, &pieces[skipped..], style)).collect(), widths.values)
    };
    vec![
        joined(lead, side("was ", old, theme.bad())),
        joined(" ".repeat(widths.name).into(), side("now ", &line.new, theme.good())),
    ]
}

impl DetailPane {
    fn shown<'d>(&self, detail: &'d RowDetail) -> &'d [ColumnLine] {
        let differing = detail.columns.partition_point(|line| line.old.is_some());
        &detail.columns[..if detail.old_title.is_some() && !self.unfolded { differing } else { detail.columns.len() }]
    }

    pub fn selected<'d>(&self, detail: &'d RowDetail) -> Option<&'d ColumnLine> {
        let shown = self.shown(detail);
        shown.get(self.index).or(shown.last())
    }

    pub fn go(&mut self, detail: &RowDetail, motion: Motion) {
        self.index = motion.from(self.index, self.page).min(self.shown(detail).len().saturating_sub(1));
        self.place = self.selected(detail).map(|line| (detail.heading.clone(), line.position));
    }

    /// The cursor stays on its column while the row is the same, or while the user is among the columns.
    pub fn follow(&mut self, detail: &RowDetail, has_focus: bool) {
        let column = self.place.as_ref().filter(|(row, _)| has_focus || *row == detail.heading).map(|place| place.1);
        let index = self.shown(detail).iter().position(|line| Some(line.position) == column);
        self.go(detail, Motion::To(index.unwrap_or(0)));
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect, detail: Option<&RowDetail>) {
        let theme = canvas.theme;
        let mut inside = canvas.pane(area, detail.map_or("Row", |detail| &detail.heading), DETAIL);
        let Some(detail) = detail else { return };
        self.page = usize::from(area.height / 2);
        let mut notes = inside.inner(Margin::new(2, 0));
        if !detail.notes.is_empty() {
            let style = if detail.is_alarming { theme.bad() } else { Style::new() };
            let words = Line::styled(text::visible(&detail.notes.join(" ")).into_owned(), style);
            canvas.paragraph(&mut notes, words, (inside.height * 2 / 3).max(1));
            if notes.height > 8 {
                Canvas::take_line(&mut notes);
            }
            inside.y = notes.y;
            inside.height = notes.height;
        }

        let columns = self.shown(detail);
        let folded = detail.columns.len() - columns.len();
        if folded > 0 {
            // The border's other end may have to say that there are more lines.
            let which = if area.width < 68 { "" } else { " without a difference" };
            let words = format!("Space shows {}{which}", text::count(folded as u64, "column"));
            canvas.footnote(area, &words);
        }
        let Some(last) = columns.len().checked_sub(1) else { return };
        let names = columns.iter().map(name_of).collect_vec();
        let title =
            if names.iter().any(|name| name.starts_with(IGNORED_MARK)) { "Column (○ ignored)" } else { "Column" };
        let room = usize::from(inside.width).saturating_sub(2);
        let name = cell_width(names.iter().map(String::as_str).chain([title]), 10, room / 2) + 2;
        let values = room.saturating_sub(name);
        let befores = columns.iter().filter_map(|line| line.old.as_ref()).map(|old| diff::width(old) + 2);
        let before = befores.filter(|width| *width <= values * 3 / 5).max().unwrap_or(0).max(values / 4).max(8);
        let widths = Widths { name, before, values };
        let titles = detail.old_title.map(|title| text::pad(title, before)).unwrap_or_default() + detail.new_title;
        let heading = format!("  {}{titles}", text::pad(title, name));
        canvas.line(Canvas::take_line(&mut inside), Span::styled(heading, theme.muted()));

        // Columns take one line or two, so the first one shown is found by walking back from the selected one.
        let selected = self.index.min(last);
        let mut height = 0;
        let fits = |index: &usize| {
            height += lines(theme, &columns[*index], &widths).len();
            height <= usize::from(inside.height)
        };
        let first = (0..=selected).rev().take_while(fits).last().unwrap_or(selected);
        for (index, column) in columns.iter().enumerate().skip(first) {
            if inside.height == 0 {
                canvas
                    .footnote(Rect { width: area.width.min(18), ..area }, &format!("{} more ↓", columns.len() - index));
                break;
            }
            for (part, mut line) in lines(theme, column, &widths).into_iter().enumerate() {
                let place = Canvas::take_line(&mut inside);
                let is_selected = index == selected && part == 0;
                line.spans.insert(0, Span::raw(if is_selected { "▸ " } else { "  " }));
                canvas.line(place, line);
                if is_selected && canvas.focus == Some(DETAIL) {
                    canvas.select(Rect { width: place.width.min(name as u16 + 1), ..place });
                }
                canvas.target(place, Target::Row(Some(DETAIL), index));
            }
        }
    }
}
