//! The screen of mismatches: the summary, and under it the list.

use std::sync::Arc;

use jiff::tz::TimeZone;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::mismatches::Mismatches;
use crate::export::mismatches_to_file;
use crate::model::text;
use crate::reconcile::{self, Breakdown, Selection, Summary};
use crate::tui::kit::{
    Answer, Binding, Canvas, Context, Field, Key, Motion, Pane, Pointer, Reader, Screen, Theme, bind, wrapped,
};
use crate::tui::screens::export;
use crate::tui::screens::list::{self, RowList, diff};

const LONGEST_VALUE: usize = 100_000;

pub struct MismatchesView {
    summary: Summary,
    list: RowList<Mismatches>,
    /// Answered when the user wants to change the key or the columns.
    answer: Answer<()>,
}

#[derive(Clone, Copy)]
pub enum Action {
    List(list::Action),
    Summary,
    Export,
    ChangePlan,
    WholeValue,
    CopyKey,
}

impl MismatchesView {
    pub fn new(selection: &Selection, summary: Summary, zone: TimeZone, answer: Answer<()>) -> Self {
        let source = Mismatches { reconciliation: Arc::clone(&selection.reconciliation), zone };
        Self { summary, list: RowList::new(source, Vec::new()), answer }
    }

    /// The most important first, since a small window has room for only some.
    fn summary_lines(&self, theme: Theme) -> Vec<Line<'static>> {
        let Summary { headline, cautions, breakdowns, facts, .. } = &self.summary;
        let line = |words: &str, style| Line::styled(text::visible(words).into_owned(), style);
        let mut lines = vec![line(headline, Style::new()).bold()];
        for caution in cautions {
            let advice = if caution.advice.is_some() { " Press = to change that." } else { "" };
            lines.push(line(&format!("{}{advice}", caution.text), theme.warning()));
        }
        lines.extend(breakdowns.iter().skip(1).map(Breakdown::in_words).map(|words| line(&words, Style::new())));
        lines.extend(facts.iter().map(|fact| line(fact, theme.muted())));
        lines
    }

    fn show_whole_value(&self, cx: &Context<list::Reply<reconcile::Field>>) {
        let Some(((_, rows), line)) = self.list.rows().zip(self.list.selected_line()) else { return };
        let rows = Arc::clone(rows);
        let row = self.list.index();
        let column = line.position;
        cx.run(async move |ui| {
            let Some(line) = ui.wait_blocking("Reading", move || rows.values_at(row, column, LONGEST_VALUE)).await?
            else {
                return Ok(());
            };
            let theme = ui.theme();
            let mut reader = Reader::new(line.name);
            if let Some(theirs) = &line.old {
                reader.write("Target", theme.accent());
                reader.push(diff::styled(theme, theirs, theme.bad()).into());
                reader.blank();
                reader.write("Dataverse", theme.accent());
            }
            reader.push(diff::styled(theme, &line.new, theme.good()).into());
            ui.show(reader);
            Ok(())
        });
    }
}

impl Screen for MismatchesView {
    type Action = Action;
    type Reply = list::Reply<reconcile::Field>;

    fn keys() -> Vec<Binding<Action>> {
        let mut keys: Vec<_> = list::keys().into_iter().map(|binding| binding.map(Action::List)).collect();
        let leading = [
            bind(&[Key::char('x')], Action::Export, "export", "Export the listed mismatches, or write a report"),
            bind(
                &[Key::char('=')],
                Action::ChangePlan,
                "key, columns",
                "Change the key or the pairs of columns, or fetch",
            ),
            bind(&[Key::char('i')], Action::Summary, "summary", "Show the whole summary"),
        ];
        let after_filter =
            keys.iter().position(|it| matches!(it.action, Action::List(list::Action::Keep))).unwrap_or(0);
        keys.splice(after_filter..after_filter, leading);
        keys.push(bind(&[Key::ENTER], Action::WholeValue, "", "Show the selected column's values in full"));
        keys.push(bind(&[Key::char('y')], Action::CopyKey, "", "Copy the row's key"));
        keys
    }

    fn disabled_reason(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::List(action) => self.list.disabled_reason(action),
            Action::Export if self.list.rows().is_none() => Some("the list is still being read"),
            Action::WholeValue | Action::CopyKey if self.list.selected().is_none() => Some("the list has no row"),
            _ => None,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        let is_for_typing = matches!(action, Action::List(list::Action::AcceptFilter | list::Action::Complete));
        (self.list.is_typing() && !is_for_typing).then_some("")
    }

    fn act(&mut self, action: Action, cx: &Context<Self::Reply>) {
        match action {
            Action::List(action) => self.list.act(action, cx),
            Action::ChangePlan => self.answer.send(()),
            Action::WholeValue => self.show_whole_value(cx),
            Action::CopyKey => {
                self.list.selected().and_then(|it| it.row.as_ref()).into_iter().for_each(|key| cx.copy("the key", key))
            }
            Action::Summary => {
                let mut reader = Reader::new("Summary");
                self.summary_lines(cx.theme()).into_iter().for_each(|line| reader.push(line));
                cx.show(reader);
            }
            Action::Export => {
                let Some(selection) = self.list.rows().map(|(_, rows)| rows.selection.clone()) else { return };
                let file = format!("{}-mismatches.xlsx", selection.reconciliation.history.tracker.name);
                cx.run(async move |ui| {
                    export::to_file(ui, file, move |path, overwrite, progress| {
                        mismatches_to_file(&selection, path, overwrite, progress)
                    })
                    .await
                });
            }
        }
    }

    fn reply(&mut self, reply: Self::Reply, cx: &Context<Self::Reply>) {
        self.list.reply(reply, cx);
    }

    fn update(&mut self, cx: &Context<Self::Reply>) {
        self.list.update(cx);
    }

    fn back(&mut self, cx: &Context<Self::Reply>) {
        if !self.list.back(cx) {
            cx.close();
        }
    }

    fn back_hint(&self) -> &'static str {
        self.list.back_hint().unwrap_or("back")
    }

    fn go(&mut self, motion: Motion) {
        self.list.go(self.list.focus, motion);
    }

    fn point(&mut self, pane: Option<Pane>, pointer: Pointer) {
        let pane = pane.unwrap_or(self.list.focus);
        match pointer {
            Pointer::Wheel(motion) => self.list.go(pane, motion),
            Pointer::Click(row) => {
                self.list.focus = pane;
                row.into_iter().for_each(|row| self.list.go(pane, Motion::To(row)));
            }
        }
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.list.field()
    }

    fn paste(&mut self, text: &str, _: &Context<Self::Reply>) {
        self.list.paste(text);
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let summary = wrapped(self.summary_lines(canvas.theme));
        let wanted = summary.line_count(area.width.saturating_sub(4)).min(100) as u16 + 2;
        // The list and the detail pane together need 14 lines.
        let room = if self.summary.total == 0 {
            area.height.saturating_sub(3)
        } else {
            area.height.saturating_sub(14).min(area.height / 3)
        };
        let [top, rest] =
            Layout::vertical([Constraint::Length(wanted.min(room.max(3))), Constraint::Fill(1)]).areas(area);
        let inside = canvas.panel(top, "Summary", false);
        canvas.frame.render_widget(summary, inside.inner(Margin::new(1, 0)));
        if wanted > top.height {
            canvas.footnote(top, "i shows the rest");
        }
        let frames = self.list.draw_panes(canvas, rest, "Mismatches", 0);
        self.list.draw_rows(canvas, frames, "No mismatch to list.", None);
    }
}
