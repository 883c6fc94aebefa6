//! The column picker.

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::model::{Column, Role, Selection, names, text};
use crate::problem::Problem;
use crate::tui::kit::{
    self, Answer, Binding, Canvas, Context, Field, Key, Motion, Outcome, Picker, Prompt, Screen, Ui, bind, cell,
    cell_width,
};

pub struct ColumnPicker {
    picker: Picker,
    selection: Selection,
    set_by_hand: Vec<usize>,
    /// False for a start from a token, which reads no row.
    takes_baseline: bool,
    answer: Answer<Selection>,
}

#[derive(Clone, Copy)]
pub enum Action {
    Confirm,
    CycleRole,
    CompareShown,
    IgnoreTheRest,
    PasteList,
}

/// Opens the picker on `selection`, and goes on to `then` with the user's.
pub async fn pick<T>(
    ui: &Ui,
    selection: Selection,
    takes_baseline: bool,
    then: impl AsyncFn(Selection) -> Outcome<T>,
) -> Outcome<T> {
    let mut picker = Picker::default();
    picker.set_items(
        selection.columns().iter().map(|(it, _)| [it.display_name.as_str(), &it.logical_name, &it.property]),
    );
    kit::ask(ui, |answer| ColumnPicker { picker, selection, set_by_hand: Vec::new(), takes_baseline, answer }, then)
        .await
}

impl Screen for ColumnPicker {
    type Action = Action;
    /// A list of columns, all of which exist.
    type Reply = String;

    fn keys() -> Vec<Binding<Action>> {
        use Action::*;
        vec![
            bind(&[Key::ENTER], Confirm, "take baseline", "Take the baseline"),
            bind(&[Key::char(' ')], CycleRole, "compare/ignore/off", "Make the column compared, ignored or off")
                .also_while_typing(),
            bind(&[Key::Ctrl('a')], CompareShown, "all", "Compare all the columns shown, or none of them"),
            bind(&[Key::f(4)], IgnoreTheRest, "", "Fetch all the others as ignored, to explain unchanged rows"),
            bind(&[Key::Ctrl('l')], PasteList, "paste a $select", "Paste a $select or a list of columns"),
        ]
    }

    fn disabled_reason(&self, action: Action) -> Option<&'static str> {
        let is_left_out = |(column, role): &(Column, Role)| *role == Role::Off && column.is_among_all();
        let has_others = !self.compares_all() && self.selection.columns().iter().any(is_left_out);
        (matches!(action, Action::IgnoreTheRest) && !has_others)
            .then_some("every column is fetched, and Space picks some")
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::Confirm if self.compares_all() && self.takes_baseline => Some("compare all"),
            Action::Confirm if !self.takes_baseline => Some("start"),
            Action::CycleRole if self.compares_all() => Some("pick some"),
            _ => None,
        }
    }

    fn act(&mut self, action: Action, cx: &Context<String>) {
        let query = self.picker.query.text().to_owned();
        match action {
            Action::Confirm if is_list(&query) => self.reply(query, cx),
            Action::Confirm => self.answer.send(self.outcome()),
            Action::CycleRole => self.cycle_role(),
            Action::CompareShown => self.compare_shown(),
            Action::IgnoreTheRest => self.selection.ignore_the_rest(),
            Action::PasteList => {
                let intro = "A $select, or names separated by commas, semicolons or line breaks. They become compared.";
                let prompt = Prompt::new("Paste a list of columns", intro, Field::default()).joining_lines_with(",");
                let columns = self.selection.all_columns();
                let check = async move |list: String| Ok(names::find_columns(&columns, &list).map(|_| list.clone())?);
                cx.spawn(async move |ui| ui.prompt(prompt, check).await);
            }
        }
    }

    fn reply(&mut self, list: String, cx: &Context<String>) {
        cx.ok_or_show(self.take_list(&list).map(|taken| cx.toast(taken)));
    }

    fn paste(&mut self, text: &str, cx: &Context<String>) {
        if is_list(text) { self.reply(text.to_owned(), cx) } else { self.picker.query.paste(text) }
    }

    fn update(&mut self, _: &Context<String>) {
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
        let selection = self.outcome();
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
            _ if self.compares_all() => "Press Enter to compare all columns, or pick only some with Space.",
            Some(column) if column.is_bookkeeping() => {
                "Every write changes this column. Compared, it leaves no row unchanged."
            }
            Some(column) if column.computed.is_some() => "A computed value can change without the row being returned.",
            Some(column) if column.secured => "Without access, a secured column reads as null.",
            _ => "Compared columns decide the verdict. Ignored ones are only shown.",
        };
        canvas.line(advice.inner(Margin::new(2, 0)), Span::styled(words, theme.warning()));
        let others = canvas.hint(Key::f(4), "fetch all the others as ignored, to explain unchanged rows");
        let others = self.disabled_reason(Action::IgnoreTheRest).is_none().then_some(others);
        canvas.clickable_row(offer.inner(Margin::new(2, 0)), 0, others);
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

/// A single name is better searched for.
fn is_list(text: &str) -> bool {
    names::split_list(text).len() > 1 || text.contains('=')
}

impl ColumnPicker {
    /// With nothing compared, no row could ever be updated. So that means all but those ignored by hand.
    fn compares_all(&self) -> bool {
        self.selection.count(Role::Compared) == 0
    }

    /// What Enter takes, which is also what the screen shows.
    fn outcome(&self) -> Selection {
        let mut selection = self.selection.clone();
        if self.compares_all() {
            selection.choose_all();
            let ignored = self.set_by_hand.iter().filter(|index| self.selection.columns()[**index].1 == Role::Ignored);
            ignored.for_each(|index| selection.set(*index, Role::Ignored));
        }
        selection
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
        let columns = self.selection.all_columns();
        let listed = names::find_columns(&columns, list)?;
        self.selection.choose_listed(&listed);
        self.picker.query.clear();
        Ok(format!("Took {} from the list.", text::count(listed.len() as u64, "column")))
    }
}
