//! The table picker.

use itertools::Itertools;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::ColumnPicker;
use crate::dataverse::{PastedToken, TableCache};
use crate::demo::CUSTOMERS;
use crate::model::{Mode, Selection, Table, TableKind, Tracking, names, text};
use crate::problem::Problem;
use crate::tracking::Plan;
use crate::tui::actions::{Action, Screen};
use crate::tui::app::App;
use crate::tui::overlay::{Choice, Menu, Prompt};
use crate::tui::widgets::{Canvas, Field, Picker, cell, cell_width, wrapped};

#[derive(Default)]
pub struct TablePicker {
    pub picker: Picker,
    tables: Vec<Table>,
    /// A bare token, waiting for the table that it belongs to.
    token: Option<PastedToken>,
}

impl TablePicker {
    /// Keeps the query and the selected table, so that a refresh disturbs nobody.
    fn fill(&mut self, mut tables: Vec<Table>, recent: &[String]) {
        let selected = self.selected().map(|table| table.logical_name.clone());
        tables.sort_by_key(|table| {
            (recent.iter().position(|name| *name == table.logical_name).unwrap_or(usize::MAX), table.tracking)
        });
        self.picker.set_items(
            tables.iter().map(|table| [table.display_name.as_str(), &table.logical_name, &table.entity_set]),
        );
        if let Some(index) = tables.iter().position(|table| Some(&table.logical_name) == selected.as_ref()) {
            self.picker.select(index);
        }
        self.tables = tables;
    }

    fn selected(&self) -> Option<&Table> {
        self.tables.get(self.picker.selected()?)
    }

    fn about(&self) -> String {
        let Some(table) = self.selected() else {
            let is_fno = self.picker.query.text().to_lowercase().contains("mserp");
            return format!(
                "No table matches. {}",
                if is_fno { crate::model::ENABLE_FNO_STEPS } else { "Esc clears the search." }
            );
        };
        match (table.tracking_advice(), table.kind) {
            (Some(advice), _) => format!("Change tracking is off. Enter offers two ways that do without it. {advice}"),
            (None, TableKind::FinanceAndOperations) => {
                "A finance and operations table. An edit to any table that it joins returns its rows.".into()
            }
            (None, _) => "Change tracking is on.".into(),
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let theme = canvas.theme;
        let title = if self.token.is_some() { "Which table is the token for?" } else { "Pick a table (entity)" };
        let inside = canvas.panel(area, title, true);
        let about = wrapped(text::visible(&self.about()).into_owned()).style(theme.muted());
        let about_height = about.line_count(inside.width.saturating_sub(4)).min(usize::from(inside.height / 3)) as u16;
        let heights =
            [Constraint::Length(1), Constraint::Length(1), Constraint::Fill(1), Constraint::Length(about_height)];
        let [query, heading, list, about_area] = Layout::vertical(heights).areas(inside);
        self.picker.draw_query(canvas, query, "Type to search");
        canvas.frame.render_widget(about, about_area.inner(Margin::new(2, 0)));

        let room = usize::from(list.width).saturating_sub(22);
        let name_width = cell_width(self.tables.iter().map(|table| table.display_name.as_str()), 16, room / 2);
        let logical_width =
            cell_width(self.tables.iter().map(|table| table.logical_name.as_str()), 16, room - name_width);
        let titles =
            format!("  {}  {}  Tracking", text::pad("Name", name_width), text::pad("Logical name", logical_width));
        canvas.line(heading, Span::styled(titles, theme.muted()));
        self.picker.draw_list(canvas, list, |picker, index| {
            let table = &self.tables[index];
            let mut spans = picker.highlight(&table.display_name, name_width, Style::new());
            spans.push(Span::raw("  "));
            spans.extend(picker.highlight(&table.logical_name, logical_width, theme.muted()));
            let state = if table.tracking == Tracking::On { theme.good() } else { theme.warning() };
            spans.extend([Span::raw("  "), cell(table.tracking.word(), 7, state), Span::raw(table.kind.mark())]);
            Line::from(spans)
        });
    }
}

impl App {
    /// Opens the picker on last time's list, if there is one, and refreshes it behind.
    pub fn pick_table(&mut self) {
        self.connected(|app, connection| {
            let environment = connection.client.environment().clone();
            let cache = (!app.is_in_demo()).then(|| TableCache::of(app.edges.connector.home(), &environment));
            let cached = cache.as_ref().and_then(TableCache::load);
            let sessions = app.home.listings.iter().filter_map(|listing| listing.content.as_ref().ok());
            let used = sessions
                .filter(|content| content.environment.same_as(&environment))
                .flat_map(|content| &content.histories);
            let suggested = app.is_in_demo().then(|| CUSTOMERS.to_owned());
            let recent =
                suggested.into_iter().chain(used.map(|it| it.tracker.layout.table.logical_name.clone())).collect_vec();
            let list = async move |client: crate::dataverse::Client| {
                client.tables().await.inspect(|tables| cache.iter().for_each(|cache| cache.save(tables)))
            };
            app.tables = TablePicker::default();
            let Some(cached) = cached else {
                return app.ask_dataverse(
                    "Listing the tables",
                    &connection.client,
                    |client| async move { list(client).await },
                    move |app, tables| {
                        app.tables.fill(tables, &recent);
                        app.show(Screen::Tables);
                    },
                );
            };
            app.tables.fill(cached, &recent);
            app.show(Screen::Tables);
            app.tasks.spawn(async move { list(connection.client).await }, move |app, tables| {
                let is_current = app.connection.as_ref().is_some_and(|it| *it.client.environment() == environment);
                match tables {
                    Ok(tables) if is_current => app.tables.fill(tables, &recent),
                    Err(error) if is_current => app.say(format!("This list is from last time. {error}")),
                    _ => {}
                }
            });
        });
    }

    pub(in crate::tui) fn act_on_tables(&mut self, action: Action) {
        let query = self.tables.picker.query.text().to_owned();
        match (action, self.tables.selected().cloned()) {
            (Action::FromToken, _) => self.ask_for_token(),
            (Action::Confirm, None) => drop(self.take_pasted_token(&query)),
            (Action::Confirm, Some(table)) => match table.tracking_advice() {
                None => self.pick_columns(table, Mode::Tracking, self.tables.token.clone()),
                Some(advice) => self.offer_other_modes(table, advice),
            },
            _ => {}
        }
    }

    fn offer_other_modes(&mut self, table: Table, advice: &str) {
        let choice = |label: &str, mode: Mode, note: &str| {
            let table = table.clone();
            Choice::new(label, move |app| app.pick_columns(table.clone(), mode, None)).noting(note)
        };
        let choices = vec![
            choice(
                "Compare: read the whole table on each fetch",
                Mode::Compare,
                "Sees every difference, deletions too. Each fetch takes as long as the baseline.",
            ),
            choice(
                "Poll modifiedon",
                Mode::Modifiedon,
                "Quick, but it cannot see deletions, or rows whose modifiedon was set back.",
            ),
        ];
        self.open(Menu::new(format!("Change tracking is off for {}", table.display_name), advice, choices));
    }

    pub(in crate::tui) fn ask_for_token(&mut self) {
        let intro = "Paste an integration's delta link, $deltatoken or SDK DataToken. No rows are read, and the \
            next fetch shows what that integration would receive.";
        let suggestion = self.demo().map(|demo| demo.early_token.clone());
        self.open(Prompt::new(
            "Start from a token",
            intro,
            Field::suggesting(suggestion.unwrap_or_default()),
            |app, typed| app.use_token(PastedToken::parse(typed)?),
        ));
    }

    /// Returns false if `text` is no token or delta link.
    pub(in crate::tui) fn take_pasted_token(&mut self, text: &str) -> bool {
        let Ok(token) = PastedToken::parse(text) else { return false };
        let used = self.use_token(token);
        self.checked(used);
        true
    }

    fn use_token(&mut self, token: PastedToken) -> Result<(), Problem> {
        self.tables.picker.query.clear();
        self.tables.picker.refilter();
        let Some(link) = token.link.clone() else {
            self.tables.token = Some(token);
            return Ok(());
        };
        let table = names::find(&self.tables.tables, &link.entity_set)?.clone();
        self.with_columns_of(table, move |app, table, columns| {
            let selection = Plan::columns_of_link(&link, table, columns);
            let plan = selection.and_then(|it| Ok(Plan::new(&it, Mode::Tracking, Some(token.clone()))?));
            if let Some(plan) = app.checked(plan) {
                app.connected(move |app, connection| app.start_trackers(connection, vec![plan.clone()], None, |_| {}));
            }
        });
        Ok(())
    }

    fn pick_columns(&mut self, table: Table, mode: Mode, token: Option<PastedToken>) {
        self.with_columns_of(table, move |app, table, columns| {
            let selection = Selection::new(table, columns);
            // Refuses a mode that the table cannot have, before any column is picked in vain.
            if app.checked(Plan::new(&selection, mode, None)).is_some() {
                app.show_columns(ColumnPicker::new(selection, mode, token.clone(), None));
            }
        });
    }
}
