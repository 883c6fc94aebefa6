//! The one list: a grid, its filter, counts and a detail pane, over any [`RowSource`]. A screen holds a [`RowList`],
//! adds its keys to its own, and passes on its actions and replies.

mod counts;
mod detail;
pub mod diff;
mod filter_bar;
mod menus;
mod rows;
mod source;

use std::sync::Arc;

use itertools::Itertools;
use ratatui::layout::{Constraint, Layout, Margin, Rect};

pub use self::counts::{CountsView, Groups};
use self::detail::DetailPane;
pub use self::detail::{ColumnLine, DETAIL, RowDetail};
use self::filter_bar::FilterBar;
use self::rows::{KeyOf, LoadedRows};
pub use self::source::{Order, RowSource, Rows, Selected};
use crate::filter::{Condition, Filter};
use crate::model::text;
use crate::query::Names;
use crate::tui::kit::{Binding, Canvas, Context, Field, Grid, Key, Motion, Pane, Sizing, Ui, bind, wrapped};

pub const LIST: Pane = Pane("list");
/// From this width on, the detail stands beside the list.
const SIDE_BY_SIDE: u16 = 160;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    AcceptFilter,
    Complete,
    Filter,
    Keep,
    Hide,
    CountBy,
    NextPane,
    PreviousPane,
    NextColumn,
    PreviousColumn,
    ChooseColumn,
    Sort,
    SwitchNames,
    Unfold,
}

pub enum Reply<F> {
    Column(F),
    Group(Condition, counts::Place),
}

/// What Esc goes back to.
struct Step {
    filter: Filter,
    counts: Option<counts::Place>,
}

pub struct RowList<S: RowSource> {
    source: S,
    /// The order of Tab. A screen puts its own panes first.
    pub panes: Vec<Pane>,
    pub focus: Pane,
    pub names: Names,
    bar: FilterBar,
    steps: Vec<Step>,
    order: Option<Order<S::Field>>,
    /// The columns that the user has shown (true) or taken out.
    chosen: Vec<(S::Field, bool)>,
    fields: Vec<S::Field>,
    loaded: LoadedRows<S>,
    /// The row that the cursor stays on when the rows change.
    anchor: Option<KeyOf<S>>,
    grid: Grid,
    detail: DetailPane,
}

pub fn keys() -> Vec<Binding<Action>> {
    use Action::*;
    vec![
        bind(&[Key::ENTER], AcceptFilter, "keep the filter", "While typing a filter: keep it").only_while_typing(),
        bind(&[Key::TAB], Complete, "complete", "While typing a filter: take the next suggestion").only_while_typing(),
        bind(&[Key::char('/'), Key::Ctrl('f')], Filter, "filter", "Filter the rows, by text or by terms"),
        bind(&[Key::char('+')], Keep, "only these", "Keep only the rows like the selected cell"),
        bind(&[Key::char('-')], Hide, "not these", "Hide the rows like the selected cell"),
        bind(&[Key::char('f')], CountBy, "count by", "Count the rows by one field or two"),
        bind(&[Key::TAB], NextPane, "pane", "Go to the next pane"),
        bind(&[Key::BACK_TAB], PreviousPane, "", "Go to the previous pane"),
        bind(&[Key::RIGHT], NextColumn, "", "Select the next cell"),
        bind(&[Key::LEFT], PreviousColumn, "", "Select the previous cell"),
        bind(&[Key::char('v')], ChooseColumn, "columns", "Show a column in the list, or take it out"),
        bind(&[Key::char('S')], Sort, "sort", "Sort by the selected column: up, down, or not"),
        bind(&[Key::char('N')], SwitchNames, "", "Switch between display names and logical names"),
        bind(&[Key::char(' ')], Unfold, "", "Show or fold the columns without a difference"),
    ]
}

impl<S: RowSource> RowList<S> {
    pub fn new(source: S, recent_filters: Vec<String>) -> Self {
        let mut list = Self {
            source,
            panes: vec![LIST, DETAIL],
            focus: LIST,
            names: Names::Display,
            bar: FilterBar::default(),
            steps: Vec::new(),
            order: None,
            chosen: Vec::new(),
            fields: Vec::new(),
            loaded: LoadedRows::new(),
            anchor: None,
            grid: Grid::default(),
            detail: DetailPane::default(),
        };
        list.bar.recent = recent_filters;
        list.arrange_columns();
        list
    }

    pub fn source(&self) -> &S {
        &self.source
    }

    /// The cursor stays on its row, if the new source has it.
    pub fn set_source(&mut self, source: S) {
        self.source = source;
        self.arrange_columns();
    }

    pub fn filter(&self) -> &Filter {
        self.bar.filter()
    }

    /// Esc then has no step to undo.
    pub fn set_filter(&mut self, filter: Filter) {
        self.bar.set(filter);
        self.steps.clear();
    }

    pub fn recent_filters(&self) -> &[String] {
        &self.bar.recent
    }

    /// `None` until the rows for the present source and filter have been read. The number changes when they do.
    pub fn rows(&self) -> Option<(u64, &Arc<S::Rows>)> {
        self.loaded.rows.as_ref().filter(|_| !self.loaded.is_loading()).map(|rows| (self.loaded.serial, rows))
    }

    pub fn index(&self) -> usize {
        self.grid.cursor.index
    }

    pub fn on_screen(&self) -> std::ops::Range<usize> {
        let mut cursor = self.grid.cursor;
        cursor.window(self.loaded.len())
    }

    pub fn selected(&self) -> Option<&rows::SelectedOf<S>> {
        self.loaded.selected(self.index())
    }

    /// The selected line of the detail pane.
    pub fn selected_line(&self) -> Option<&ColumnLine> {
        self.detail.selected(&self.selected()?.detail)
    }

    /// For when the same rows have more to say.
    pub fn reread_text(&mut self) {
        self.loaded.reread_text();
    }

    pub fn field(&mut self) -> Option<&mut Field> {
        self.bar.is_editing().then(|| self.bar.edit())
    }

    pub fn is_typing(&self) -> bool {
        self.bar.is_editing()
    }

    /// Pasted text never acts as keys, and the filter is its likeliest aim.
    pub fn paste(&mut self, text: &str) {
        self.focus = LIST;
        if !self.is_typing() {
            self.bar.edit().clear();
        }
        self.bar.edit().paste_joined(text, " ");
    }

    pub fn disabled_reason(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::AcceptFilter | Action::Complete if !self.is_typing() => Some("no filter is being typed"),
            Action::Keep | Action::Hide | Action::CountBy if self.loaded.len() == 0 => Some("the list has no row"),
            _ => None,
        }
    }

    pub fn act<R: From<Reply<S::Field>> + 'static>(&mut self, action: Action, cx: &Context<R>) {
        let source = self.source.clone();
        let names = self.names;
        let field = self.grid.selected_column.and_then(|column| self.fields.get(column)).cloned();
        match action {
            Action::Filter => {
                self.focus = LIST;
                self.bar.edit();
            }
            Action::AcceptFilter => match self.bar.accept() {
                Ok(before) => self.steps.extend(before.map(|filter| Step { filter, counts: None })),
                Err(error) => cx.toast(format!("{error} {}", error.hint)),
            },
            Action::Complete => self.bar.complete(),
            Action::Keep | Action::Hide => match self.selected_condition() {
                Some(condition) if action == Action::Keep => self.narrow(&condition, None, cx),
                Some(condition) => self.narrow(&condition.negated(), None, cx),
                None => cx.toast("No filter can name this cell. ← and → select another."),
            },
            Action::CountBy => {
                let filter = self.filter().clone();
                cx.spawn(async move |ui| {
                    let (condition, place) = menus::count(ui, source, filter, field, names).await?.show(ui).await?;
                    Ok(Reply::Group(condition, place).into())
                });
            }
            Action::NextPane | Action::PreviousPane => {
                let step = if action == Action::NextPane { 1 } else { self.panes.len() - 1 };
                let position = self.panes.iter().position(|pane| *pane == self.focus).unwrap_or(0);
                self.focus = self.panes[(position + step) % self.panes.len()];
            }
            Action::NextColumn | Action::PreviousColumn if self.focus != LIST => self.focus = LIST,
            Action::NextColumn => self.select_column(self.grid.selected_column.unwrap_or(0) + 1),
            Action::PreviousColumn => self.select_column(self.grid.selected_column.unwrap_or(0).saturating_sub(1)),
            Action::ChooseColumn => {
                let shown = self.fields.clone();
                cx.spawn(async move |ui| Ok(Reply::Column(menus::column(ui, source, shown, names).await?).into()));
            }
            Action::Sort => {
                self.anchor = None;
                self.order = field.and_then(|field| match self.order.take().filter(|order| order.field == field) {
                    None => Some(Order { field, descending: false }),
                    Some(order) => (!order.descending).then_some(Order { field, descending: true }),
                });
            }
            Action::SwitchNames => {
                self.names = if names == Names::Display { Names::Logical } else { Names::Display };
                self.grid.forget_widths();
                self.loaded.reread_text();
            }
            Action::Unfold => self.detail.unfolded = !self.detail.unfolded,
        }
    }

    pub fn reply(&mut self, reply: Reply<S::Field>, ui: &Ui) {
        match reply {
            Reply::Column(field) => {
                self.chosen.retain(|(chosen, _)| *chosen != field);
                self.chosen.push((field.clone(), !self.fields.contains(&field)));
                self.arrange_columns();
                self.fields.iter().position(|shown| *shown == field).into_iter().for_each(|it| self.select_column(it));
                self.focus = LIST;
            }
            Reply::Group(condition, place) => self.narrow(&condition, Some(place), ui),
        }
    }

    pub fn back_hint(&self) -> Option<&'static str> {
        match self.steps.last() {
            _ if self.is_typing() => Some("cancel"),
            Some(Step { counts: Some(_), .. }) => Some("counts"),
            Some(_) => Some("undo filter"),
            None => None,
        }
    }

    /// Undoes one step of filtering. Returns false when there is none.
    pub fn back<R: From<Reply<S::Field>> + 'static>(&mut self, cx: &Context<R>) -> bool {
        if self.is_typing() {
            self.bar.abandon();
            return true;
        }
        let Some(Step { filter, counts }) = self.steps.pop() else { return false };
        self.bar.set(filter);
        if let Some(place) = counts {
            cx.spawn(async |ui| place.show(ui).await.map(|(condition, place)| Reply::Group(condition, place).into()));
        }
        true
    }

    pub fn go(&mut self, pane: Pane, motion: Motion) {
        match self.loaded.selected(self.grid.cursor.index) {
            Some(selected) if pane == DETAIL => self.detail.go(&selected.detail, motion),
            None if pane == DETAIL => {}
            _ => {
                self.grid.cursor.go(motion, self.loaded.len());
                self.anchor =
                    self.loaded.rows.as_ref().filter(|rows| rows.len() > 0).map(|rows| rows.key(self.index()));
            }
        }
    }

    /// The next rows start at their top.
    pub fn forget_place(&mut self) {
        self.anchor = None;
    }

    pub fn update(&mut self, ui: &Ui) {
        self.bar.update(ui, &self.source);
        if self.loaded.load_rows(ui, &self.source, self.bar.filter(), self.order.as_ref()) {
            let anchored =
                self.loaded.rows.as_ref().zip(self.anchor.as_ref()).and_then(|(rows, key)| rows.position(key));
            self.grid.cursor.index = anchored.unwrap_or(0);
            self.grid.forget_widths();
        }
        if self.loaded.load_text(ui, self.on_screen(), self.index(), &self.fields, self.names)
            && let Some(selected) = self.loaded.selected(self.grid.cursor.index)
        {
            self.detail.follow(&selected.detail, self.focus == DETAIL);
        }
    }

    fn select_column(&mut self, column: usize) {
        self.grid.selected_column = Some(column.min(self.fields.len().saturating_sub(1)));
    }

    fn arrange_columns(&mut self) {
        let added = self.chosen.iter().filter(|(_, shown)| *shown).map(|(field, _)| field.clone());
        let mut fields = self.source.default_fields();
        fields.extend(added.filter(|field| !fields.contains(field)).collect_vec());
        fields.retain(|field| !self.chosen.contains(&(field.clone(), false)));
        if fields == self.fields {
            return;
        }
        let selected = self.grid.selected_column.and_then(|column| self.fields.get(column));
        let widest = || fields.iter().position(|it| self.source.column(it, self.names).sizing == Sizing::Fill);
        let kept = fields.iter().position(|field| Some(field) == selected).filter(|column| *column > 0);
        self.grid.selected_column = Some(kept.or_else(widest).unwrap_or(0));
        self.fields = fields;
        self.grid.forget_widths();
        self.loaded.forget_text();
    }

    fn selected_condition(&self) -> Option<Condition> {
        match self.focus {
            DETAIL => self.selected_line()?.condition.clone(),
            _ => self.selected()?.conditions.get(self.grid.selected_column?)?.clone(),
        }
    }

    fn narrow(&mut self, condition: &Condition, counts: Option<counts::Place>, ui: &Ui) {
        let text = self.filter().and(condition);
        let narrower = Filter::parse(&text).and_then(|filter| self.source.check(&filter).map(|()| filter));
        if let Some(narrower) = ui.ok_or_show(narrower.map_err(|error| error.into_problem(&text))) {
            self.steps.push(Step { filter: self.filter().clone(), counts });
            self.bar.set(narrower);
        }
    }

    /// Draws the detail pane and the list's frame, and returns the room inside that. The screen may take `extra_lines`
    /// off its top before [`RowList::draw_rows`].
    pub fn draw_panes(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect, title: &str, extra_lines: u16) -> Frames {
        canvas.focus = Some(self.focus);
        let [list, detail] = if area.height < 14 {
            if self.focus == DETAIL { [Rect::ZERO, area] } else { [area, Rect::ZERO] }
        } else if area.width >= SIDE_BY_SIDE {
            Layout::horizontal([Constraint::Fill(2), Constraint::Fill(1)]).areas(area)
        } else {
            // A short list leaves its room to the detail pane.
            let filter_lines = u16::from(!self.filter().is_empty()).max(2 * u16::from(self.is_typing()));
            let wanted = self.loaded.len().clamp(5, 1000) as u16 + 3 + extra_lines + filter_lines;
            Layout::vertical([Constraint::Length(wanted.min(area.height * 2 / 3)), Constraint::Fill(1)]).areas(area)
        };
        self.detail.draw(canvas, detail, self.loaded.selected(self.grid.cursor.index).map(|it| &it.detail));
        Frames { frame: list, inside: canvas.pane(list, title, LIST) }
    }

    /// `why_empty` is for a source without rows. `remark` goes on the bottom border.
    pub fn draw_rows(&mut self, canvas: &mut Canvas<'_, '_>, frames: Frames, why_empty: &str, remark: Option<String>) {
        let Frames { frame, mut inside } = frames;
        self.bar.draw(canvas, &mut inside);
        let length = self.loaded.len();
        let column = |field: &S::Field| {
            let mut column = self.source.column(field, self.names);
            if let Some(order) = self.order.as_ref().filter(|order| order.field == *field) {
                column.title.insert_str(0, if order.descending { "↓ " } else { "↑ " });
            }
            column
        };
        let columns = self.fields.iter().map(column).collect_vec();
        // Also without rows, so that the first that come are read for the right height.
        let area = if length == 0 { Rect { width: 0, ..inside } } else { inside };
        let whole = self.grid.draw(canvas, area, Some(LIST), &columns, length, |index| self.loaded.cells(index));
        if length == 0 {
            let words = match self.filter().is_empty() {
                _ if self.loaded.is_loading() => "Reading…",
                true => why_empty,
                false => "No row matches the filter. Esc goes back.",
            };
            canvas.frame.render_widget(wrapped(words).style(canvas.theme.muted()), inside.inner(Margin::new(2, 0)));
            return;
        }
        let beyond = columns.len().saturating_sub(whole.end) as u64;
        let notes = [
            self.loaded.is_loading().then(|| "searching…".to_owned()),
            (beyond > 0).then(|| format!("{} →", text::count(beyond, "more column"))),
            remark,
            Some(format!("{} of {}", text::grouped(self.index() as u64 + 1), text::count(length as u64, "row"))),
        ];
        canvas.footnote(frame, &notes.into_iter().flatten().join(" · "));
    }
}

pub struct Frames {
    frame: Rect,
    pub inside: Rect,
}
