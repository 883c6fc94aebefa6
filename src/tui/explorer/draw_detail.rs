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
    values: usize,
}

impl Widths {
    fn half(&self) -> usize {
        self.values.saturating_sub(2) / 2
    }
}

fn name_of(detail: &Detail, line: &ColumnLine) -> (String, String) {
    let tracker = &detail.history.tracker;
    let column = &tracker.layout.columns[line.position];
    let role = if column.dropped {
        "dropped"
    } else if tracker.compared.contains(line.position) {
        ""
    } else {
        "ignored"
    };
    let marks = [role, &column.marks()].into_iter().filter(|mark| !mark.is_empty()).join(", ");
    (column.display_name.clone(), if marks.is_empty() { marks } else { format!(" ({marks})") })
}

/// One line, or two where before and after do not fit side by side.
fn lines(theme: Theme, detail: &Detail, line: &ColumnLine, widths: &Widths) -> Vec<Line<'static>> {
    let (name, marks) = name_of(detail, line);
    let name = text::clip(&name, widths.name.saturating_sub(2 + marks.len()).max(widths.name / 2));
    let mut lead = clipped(vec![Span::raw(name), Span::styled(marks, theme.muted())], widths.name.saturating_sub(1));
    lead.push_span(" ".repeat(widths.name.saturating_sub(lead.width())));
    let joined = |lead: Line<'static>, rest: Line<'static>| Line::from_iter(lead.spans.into_iter().chain(rest.spans));
    let Some(old) = &line.old else {
        return vec![joined(lead, clipped(spans(theme, &line.new, Style::new()), widths.values))];
    };
    if diff::width(old).max(diff::width(&line.new)) <= widths.half() {
        let mut values = Line::from(spans(theme, old, theme.bad()));
        values.push_span(" ".repeat(widths.half() + 2 - diff::width(old)));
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
        let note_style = if detail.summary.missed { theme.bad() } else { theme.kind(detail.change.kind).not_bold() };
        if !detail.notes.is_empty() {
            let most = (inside.height * 2 / 3).max(1);
            canvas.paragraph(
                &mut notes,
                Line::styled(text::visible(&detail.notes.join(" ")).into_owned(), note_style),
                most,
            );
            (inside.y, inside.height) = (notes.y, notes.height);
        }

        let columns = self.shown_columns();
        let folded = detail.columns.len() - columns.len();
        if folded > 0 {
            canvas
                .footnote(area, &format!("Space shows {} without a difference", text::count(folded as u64, "column")));
        }
        let Some(last) = columns.len().checked_sub(1) else { return };
        let names = columns.iter().map(|line| name_of(detail, line)).map(|(name, marks)| name + &marks).collect_vec();
        let room = usize::from(inside.width).saturating_sub(2);
        let name = cell_width(names.iter().map(String::as_str), 10, room * 2 / 5) + 2;
        let widths = Widths { name, values: room.saturating_sub(name) };
        let titles = match detail.change.kind {
            _ if detail.contrasts => format!("{}After", text::pad("Before", widths.half() + 2)),
            Kind::Deleted => "Last known value".to_owned(),
            _ => "Value".to_owned(),
        };
        let heading = vec![cell("  Column", name + 2, theme.muted()), Span::styled(titles, theme.muted())];
        canvas.line(Canvas::take_line(&mut inside), heading);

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
