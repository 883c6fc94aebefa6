//! Drawing the before-and-after pane.

use itertools::Itertools;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::detail::{ColumnLine, Detail};
use super::diff::{self, Emphasis, Pieces};
use super::draw::pane;
use super::{Explorer, Pane};
use crate::model::{Kind, text};
use crate::tui::Theme;
use crate::tui::widgets::{Canvas, Target, cell, cell_width};

/// Cuts spans to `width` cells, with an ellipsis where something is lost.
pub fn clipped(spans: Vec<Span<'static>>, width: usize) -> Line<'static> {
    if spans.iter().map(Span::width).sum::<usize>() <= width {
        return spans.into();
    }
    let (mut kept, mut room) = (Vec::new(), width);
    for span in spans {
        if span.width() >= room {
            kept.push(Span::styled(text::clip(&format!("{}  ", span.content), room), span.style));
            break;
        }
        room -= span.width();
        kept.push(span);
    }
    kept.into()
}

/// `different` styles the pieces that differ.
pub fn spans(theme: Theme, pieces: &[(String, Emphasis)], different: Style) -> Vec<Span<'static>> {
    let style = |emphasis: Emphasis| match emphasis {
        Emphasis::Same => Style::new(),
        Emphasis::Different if pieces.len() > 1 => different.bold().underlined(),
        Emphasis::Different => different,
        Emphasis::Mark => theme.muted().italic(),
    };
    pieces.iter().map(|(text, emphasis)| Span::styled(text.clone(), style(*emphasis))).collect()
}

struct Widths {
    name: usize,
    before: usize,
    values: usize,
}

const IGNORED_MARK: &str = "○ ";

/// The column's name, and what is unusual about it.
fn name_of(detail: &Detail, line: &ColumnLine) -> String {
    let tracker = &detail.history.tracker;
    let column = &tracker.layout.columns[line.position];
    let role = if tracker.compared.contains(line.position) { "" } else { IGNORED_MARK };
    match if column.dropped { "dropped".to_owned() } else { column.marks() } {
        marks if marks.is_empty() => format!("{role}{}", column.display_name),
        marks => format!("{role}{} ({marks})", column.display_name),
    }
}

/// One line, or two where before and after do not fit side by side.
fn lines(theme: Theme, detail: &Detail, line: &ColumnLine, widths: &Widths) -> Vec<Line<'static>> {
    let style = if detail.history.tracker.compared.contains(line.position) { Style::new() } else { theme.muted() };
    let lead = Line::from(vec![cell(&name_of(detail, line), widths.name - 2, style), Span::raw("  ")]);
    let joined = |lead: Line<'static>, rest: Line<'static>| Line::from_iter(lead.spans.into_iter().chain(rest.spans));
    let Some(old) = &line.old else {
        return vec![joined(lead, clipped(spans(theme, &line.new, Style::new()), widths.values))];
    };
    if diff::width(old) + 2 <= widths.before && widths.before + diff::width(&line.new) <= widths.values {
        let mut values = Line::from(spans(theme, old, theme.bad()));
        values.push_span(" ".repeat(widths.before - diff::width(old)));
        return vec![joined(lead, joined(values, spans(theme, &line.new, theme.good()).into()))];
    }
    let room = widths.values.saturating_sub(4);
    let skipped = diff::lead_to_skip(old, &line.new, room);
    let side = |word: &'static str, pieces: &Pieces, style: Style| {
        let start = [Span::styled(word, theme.muted()), Span::raw(if skipped > 0 { "…" } else { "" })];
        clipped(start.into_iter().chain(spans(theme, &pieces[skipped..], style)).collect(), widths.values)
    };
    vec![
        joined(lead, side("was ", old, theme.bad())),
        joined(" ".repeat(widths.name).into(), side("now ", &line.new, theme.good())),
    ]
}

impl Explorer {
    pub(super) fn draw_detail(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let theme = canvas.theme;
        let Some(detail) = self.detail() else {
            pane(canvas, area, "Row", Pane::Detail);
            return;
        };
        let mut inside = pane(canvas, area, &detail.heading, Pane::Detail);
        let mut notes = inside.inner(Margin::new(2, 0));
        if !detail.notes.is_empty() {
            let style = if detail.summary.missed { theme.bad() } else { Style::new() };
            let words = Line::styled(text::visible(&detail.notes.join(" ")).into_owned(), style);
            canvas.paragraph(&mut notes, words, (inside.height * 2 / 3).max(1));
            if notes.height > 8 {
                Canvas::take_line(&mut notes);
            }
            (inside.y, inside.height) = (notes.y, notes.height);
        }

        let columns = self.shown_columns();
        let folded = detail.columns.len() - columns.len();
        if folded > 0 {
            let words = format!("Space shows {} without a difference", text::count(folded as u64, "column"));
            canvas.footnote(area, &words);
        }
        let Some(last) = columns.len().checked_sub(1) else { return };
        let names = columns.iter().map(|line| name_of(detail, line)).collect_vec();
        let title =
            if names.iter().any(|name| name.starts_with(IGNORED_MARK)) { "Column (○ ignored)" } else { "Column" };
        let room = usize::from(inside.width).saturating_sub(2);
        let name = cell_width(names.iter().map(String::as_str).chain([title]), 10, room / 2) + 2;
        let values = room.saturating_sub(name);
        let befores = columns.iter().filter_map(|line| line.old.as_ref()).map(|old| diff::width(old) + 2);
        let before = befores.filter(|width| *width <= values * 3 / 5).max().unwrap_or(0).max(values / 4).max(8);
        let widths = Widths { name, before, values };
        let titles = match detail.change.kind {
            _ if detail.contrasts => format!("{}After", text::pad("Before", before)),
            Kind::Deleted => "Last known value".to_owned(),
            _ => "Value".to_owned(),
        };
        let heading = format!("  {}{titles}", text::pad(title, name));
        canvas.line(Canvas::take_line(&mut inside), Span::styled(heading, theme.muted()));

        // Columns take one line or two, so the first one shown is found by walking back from the selected one.
        let (selected, mut height) = (self.column_cursor.index.min(last), 0);
        let fits = |index: &usize| {
            height += lines(theme, detail, &columns[*index], &widths).len();
            height <= usize::from(inside.height)
        };
        let first = (0..=selected).rev().take_while(fits).last().unwrap_or(selected);
        for (index, column) in columns.iter().enumerate().skip(first) {
            if inside.height == 0 {
                canvas
                    .footnote(Rect { width: area.width.min(18), ..area }, &format!("{} more ↓", columns.len() - index));
                break;
            }
            for (part, mut line) in lines(theme, detail, column, &widths).into_iter().enumerate() {
                let (place, is_selected) = (Canvas::take_line(&mut inside), index == selected && part == 0);
                line.spans.insert(0, Span::raw(if is_selected { "▸ " } else { "  " }));
                canvas.line(place, line);
                if is_selected && self.pane == Pane::Detail {
                    canvas.select(Rect { width: place.width.min(name as u16 + 1), ..place });
                }
                canvas.target(place, Target::PaneRow(Pane::Detail, index));
            }
        }
        let length = columns.len();
        self.column_cursor.fit(length, area.height / 2);
    }
}
