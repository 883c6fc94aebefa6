//! The column picker.

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::dataverse::PastedToken;
use crate::model::{Column, Mode, Role, Selection, Table, Tracker, TrackerId, names, text};
use crate::problem::Problem;
use crate::tracking::Plan;
use crate::tui::actions::{Action, Screen};
use crate::tui::app::App;
use crate::tui::chrome::hint;
use crate::tui::overlay::Prompt;
use crate::tui::widgets::{Canvas, Field, Picker, Target, cell, cell_width};

pub struct ColumnPicker {
    pub picker: Picker,
    selection: Selection,
    set_by_hand: Vec<usize>,
    mode: Mode,
    token: Option<PastedToken>,
    replaces: Option<TrackerId>,
}

impl ColumnPicker {
    pub fn new(selection: Selection, mode: Mode, token: Option<PastedToken>, replaces: Option<TrackerId>) -> Self {
        let mut picker = Picker::default();
        picker.set_items(
            selection.columns().iter().map(|(it, _)| [it.display_name.as_str(), &it.logical_name, &it.property]),
        );
        Self { picker, selection, set_by_hand: Vec::new(), mode, token, replaces }
    }

    /// With nothing compared, no row could ever be updated. So that means all but those ignored by hand.
    fn compares_all(&self) -> bool {
        self.selection.count(Role::Compared) == 0
    }

    pub fn confirm_hint(&self) -> Option<&'static str> {
        match (self.compares_all(), self.token.is_some()) {
            (true, false) => Some("compare all"),
            (true, true) => Some("start with all"),
            (false, true) => Some("start"),
            (false, false) => None,
        }
    }

    fn plan(&self) -> Result<Plan, Problem> {
        let mut selection = self.selection.clone();
        if self.compares_all() {
            selection.choose_all();
            let ignored = self.set_by_hand.iter().filter(|index| self.selection.columns()[**index].1 == Role::Ignored);
            ignored.for_each(|index| selection.set(*index, Role::Ignored));
        }
        Ok(Plan::new(&selection, self.mode, self.token.clone())?)
    }

    fn cycle_role(&mut self) {
        let Some(index) = self.picker.selected() else { return };
        let (column, role) = &self.selection.columns()[index];
        let next = match role {
            Role::Compared => Role::Ignored,
            Role::Ignored if !self.selection.is_always_fetched(column) => Role::Off,
            _ => Role::Compared,
        };
        self.selection.set(index, next);
        self.set_by_hand.push(index);
        // The query has served, so the next letter starts another.
        self.picker.query = Field::suggesting(self.picker.query.text());
    }

    fn compare_shown(&mut self) {
        let columns = self.selection.columns();
        let eligible = |index: &usize| columns[*index].0.is_among_all() && !columns[*index].0.is_bookkeeping();
        let shown: Vec<usize> = self.picker.shown().iter().copied().filter(eligible).collect();
        let role =
            if shown.iter().all(|index| columns[*index].1 == Role::Compared) { Role::Off } else { Role::Compared };
        shown.into_iter().for_each(|index| self.selection.set(index, role));
    }

    /// Compares the listed columns too, and says how many there were.
    fn take_list(&mut self, list: &str) -> Result<String, Problem> {
        let mut columns: Vec<Column> = self.selection.columns().iter().map(|(column, _)| column.clone()).collect();
        columns.extend(self.selection.key().cloned());
        let listed = names::find_columns(&columns, list)?;
        self.selection.choose_listed(&listed);
        self.picker.query.clear();
        self.picker.refilter();
        Ok(format!("Took {} from the list.", text::count(listed.len() as u64, "column")))
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let (theme, selection) = (canvas.theme, &self.selection);
        let inside =
            canvas.panel(area, &format!("Pick the columns (fields) of {}", selection.table.display_name), true);
        let heights =
            [1, 1, 0, 1, 1].map(|height| if height == 0 { Constraint::Fill(1) } else { Constraint::Length(height) });
        let [query, heading, list, advice, offer] = Layout::vertical(heights).areas(inside);
        let counts = [Role::Compared, Role::Ignored, Role::Off].map(|role| selection.count(role));
        canvas.footnote(area, &format!("{} compared · {} ignored · {} off", counts[0], counts[1], counts[2]));
        let words = match self.picker.selected().map(|index| &selection.columns()[index].0) {
            _ if self.compares_all() && !self.set_by_hand.is_empty() => {
                "Press Enter to compare all but the ignored columns."
            }
            _ if self.compares_all() => "Press Enter to compare all columns, or pick some with Space.",
            Some(column) if column.is_bookkeeping() => {
                "Every write changes this column. Compared, it leaves no row unchanged."
            }
            Some(column) if column.computed.is_some() => "A computed value can change without the row being returned.",
            Some(column) if column.secured => "Without access, a secured column reads as null.",
            _ => "Compared columns decide the verdict. Ignored ones are only shown.",
        };
        canvas.line(advice.inner(Margin::new(2, 0)), Span::styled(words, theme.warning()));
        let others = "fetch all the others as ignored, to explain unchanged rows";
        canvas.pieces(
            offer.inner(Margin::new(2, 0)),
            0,
            [hint(theme, "F4", others, Some(Target::Action(Action::IgnoreTheRest)))],
        );
        self.picker.draw_query(canvas, query, "Type to search, or paste a $select");

        let all = || selection.columns().iter().map(|(column, _)| column);
        let room = usize::from(list.width).saturating_sub(36);
        let name_width = cell_width(all().map(|column| column.display_name.as_str()), 12, room / 2);
        let logical_width = cell_width(all().map(|column| column.logical_name.as_str()), 12, room - name_width);
        let titles = format!(
            "  Role        {}  {}  Type",
            text::pad("Name", name_width),
            text::pad("Logical name", logical_width)
        );
        canvas.line(heading, Span::styled(titles, theme.muted()));
        self.picker.draw_list(canvas, list, |picker, index| {
            let (column, role) = &selection.columns()[index];
            let mut spans = vec![match role {
                Role::Compared => cell("● compared", 12, theme.good()),
                Role::Ignored => cell("○ ignored", 12, Style::new()),
                Role::Off => cell("· off", 12, theme.muted()),
            }];
            spans.extend(picker.highlight(&column.display_name, name_width, Style::new()));
            spans.push(Span::raw("  "));
            spans.extend(picker.highlight(&column.logical_name, logical_width, theme.muted()));
            spans.extend([
                Span::raw(format!("  {} ", column.kind.word())),
                Span::styled(column.marks(), theme.warning()),
            ]);
            Line::from(spans)
        });
    }
}

impl App {
    pub(in crate::tui) fn with_columns_of(
        &mut self,
        table: Table,
        then: impl Fn(&mut Self, Table, Vec<Column>) + 'static,
    ) {
        let then = std::rc::Rc::new(then);
        self.connected(move |app, connection| {
            let (table, then) = (table.clone(), then.clone());
            let list = |client: crate::dataverse::Client| async move {
                client.columns(&table).await.map(|columns| (table, columns))
            };
            app.ask_dataverse("Listing the columns", &connection.client, list, move |app, (table, columns)| {
                then(app, table, columns)
            });
        });
    }

    pub(super) fn show_columns(&mut self, picker: ColumnPicker) {
        self.columns = Some(picker);
        self.show(Screen::Columns);
    }

    /// Opens the picker on a tracker's columns. Its baseline starts a new tracker and pauses this one.
    pub(in crate::tui) fn change_columns(&mut self, tracker: Tracker, ignoring_the_rest: bool) {
        self.with_columns_of(tracker.layout.table.clone(), move |app, table, columns| {
            let mut selection = Selection::new(table, columns);
            selection.copy_roles(&tracker.layout, &tracker.compared);
            if ignoring_the_rest {
                selection.ignore_the_rest();
                if selection.finish().0.select() == tracker.layout.select() {
                    return app.say("This tracker already fetches every column.");
                }
            }
            app.show_columns(ColumnPicker::new(selection, tracker.mode, None, Some(tracker.id)));
            app.say(
                "Enter takes a new baseline with these columns. The present tracker is paused, and stays browsable.",
            );
        });
    }

    /// Returns false if `text` is a single name, which is better searched for.
    pub(in crate::tui) fn take_pasted_list(&mut self, text: &str) -> bool {
        let is_list = names::split_list(text).len() > 1 || text.contains('=');
        if is_list && let Some(taken) = self.columns.as_mut().map(|columns| columns.take_list(text)) {
            self.toast = self.checked(taken);
        }
        is_list
    }

    pub(in crate::tui) fn act_on_columns(&mut self, action: Action) {
        let Some(columns) = &mut self.columns else { return };
        match action {
            Action::CycleRole => columns.cycle_role(),
            Action::CompareShown => columns.compare_shown(),
            Action::IgnoreTheRest if columns.compares_all() => {
                self.say("First pick the columns to compare, with Space.")
            }
            Action::IgnoreTheRest => columns.selection.ignore_the_rest(),
            Action::PasteList => {
                let intro = "A $select, or names separated by commas, semicolons or line breaks. They become compared.";
                let prompt = Prompt::new("Paste a list of columns", intro, Field::default(), |app, typed| {
                    app.toast = app.columns.as_mut().map(|columns| columns.take_list(typed)).transpose()?;
                    Ok(())
                });
                self.open(prompt.joining_lines_with(","));
            }
            Action::Confirm => {
                let (query, plan, replaces) =
                    (columns.picker.query.text().to_owned(), columns.plan(), columns.replaces);
                if !self.take_pasted_list(&query)
                    && let Some(plan) = self.checked(plan)
                {
                    self.connected(move |app, connection| {
                        app.start_trackers(connection, vec![plan.clone()], replaces, |_| {})
                    });
                }
            }
            _ => {}
        }
    }
}
