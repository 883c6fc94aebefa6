//! The screen that lists a recording's tables, with how each is followed or why it is not.

use std::cmp::Reverse;

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::model::{Coverage, How, NotCovered, Table, TableCoverage, text};
use crate::tui::kit::{
    self, Answer, Binding, Canvas, Context, Field, Key, Motion, Outcome, Picker, Screen, Ui, bind, cell, cell_width,
    wrapped,
};
use crate::workspace::{Command, Edit, Workspace};

const HOW_WIDTH: usize = 19;

pub struct CoverageView {
    coverage: Coverage,
    picker: Picker,
    workspace: Workspace,
    /// Why nothing can be changed from here.
    cannot_change: Option<&'static str>,
    answer: Answer<Next>,
}

/// What the user wants for a table that is not covered.
pub enum Next {
    Baseline(Table),
    RecordAgain(Table),
}

#[derive(Clone, Copy)]
pub enum Action {
    Cover,
    Stop,
}

/// The gaps come first.
pub async fn show<T>(
    ui: &Ui,
    mut coverage: Coverage,
    workspace: Workspace,
    cannot_change: Option<&'static str>,
    then: impl AsyncFn(Next) -> Outcome<T>,
) -> Outcome<T> {
    coverage
        .tables
        .sort_by_cached_key(|it| (it.stopped, Reverse(it.how), it.quiet, it.table.display_name.to_lowercase()));
    let mut picker = Picker::default();
    picker.set_items(coverage.tables.iter().map(|it| [it.table.display_name.as_str(), &it.table.logical_name]));
    kit::ask(ui, |answer| CoverageView { coverage, picker, workspace, cannot_change, answer }, then).await
}

impl Screen for CoverageView {
    type Action = Action;
    type Reply = ();

    fn keys() -> Vec<Binding<Action>> {
        vec![
            bind(
                &[Key::ENTER],
                Action::Cover,
                "take a baseline",
                "Take a baseline of the table, or record a stopped one again",
            ),
            bind(&[Key::Ctrl('x')], Action::Stop, "stop recording", "Stop recording the table"),
        ]
    }

    fn disabled_reason(&self, action: Action) -> Option<&'static str> {
        self.cannot_change.or(match (action, self.selected()) {
            (_, None) => Some("no table is selected"),
            (Action::Stop, Some(it)) if it.how == How::None => Some("this table is not being recorded"),
            _ => None,
        })
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (matches!(action, Action::Cover) && self.selected()?.stopped).then_some("record again")
    }

    fn act(&mut self, action: Action, _: &Context<()>) {
        let Some(selected) = self.picker.selected().map(|index| &mut self.coverage.tables[index]) else { return };
        let table = selected.table.clone();
        match action {
            Action::Cover if selected.stopped => self.answer.send(Next::RecordAgain(table)),
            Action::Cover => self.answer.send(Next::Baseline(table)),
            Action::Stop => {
                self.workspace.send(Command::Edit(Edit::StopRecording(vec![table.logical_name.clone()])));
                let why = Some(NotCovered::Stopped.to_string());
                *selected = TableCoverage { table, how: How::None, why, quiet: false, stopped: true };
                self.picker.go(Motion::By(1));
            }
        }
    }

    fn update(&mut self, _: &Context<()>) {
        self.picker.refilter();
    }

    fn go(&mut self, motion: Motion) {
        self.picker.go(motion);
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.picker.query)
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let theme = canvas.theme;
        let inside = canvas.panel(area, &format!("Coverage of {}", self.coverage.in_words()), true);
        let why = self.selected().and_then(|it| it.why.clone()).unwrap_or_default();
        let about = format!("{why} {}", self.coverage.proof);
        let about = wrapped(text::visible(about.trim_start()).into_owned()).style(theme.muted());
        let about_height = about.line_count(inside.width.saturating_sub(4)).min(usize::from(inside.height / 3)) as u16;
        let heights = [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(about_height)];
        let [query, list, about_area] = Layout::vertical(heights).areas(inside);
        self.picker.draw_query(canvas, query, "Type to search");
        canvas.frame.render_widget(about, about_area.inner(Margin::new(2, 0)));

        let tables = &self.coverage.tables;
        let room = usize::from(list.width).saturating_sub(4 + HOW_WIDTH);
        let name_width = cell_width(tables.iter().map(|it| it.table.display_name.as_str()), 16, room / 2);
        self.picker.draw_list(canvas, list, |picker, index| {
            let TableCoverage { table, how, why, quiet, stopped } = &tables[index];
            let style = match how {
                _ if *stopped => theme.muted(),
                How::Feed => theme.good(),
                How::Versions => theme.warning(),
                How::None => theme.bad(),
            };
            let remark = why.as_deref().unwrap_or(if *quiet { "No write so far." } else { "" });
            let mut spans = picker.highlight(&table.display_name, name_width, Style::new());
            spans.extend([
                Span::raw("  "),
                cell(how.meaning(), HOW_WIDTH, style),
                cell(remark, room.saturating_sub(name_width), theme.muted()),
            ]);
            Line::from(spans)
        });
    }
}

impl CoverageView {
    fn selected(&self) -> Option<&TableCoverage> {
        self.coverage.tables.get(self.picker.selected()?)
    }
}
