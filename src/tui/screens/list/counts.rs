//! The screen that counts the list's rows by one field or two.

use std::cmp::Ordering;
use std::sync::Arc;

use itertools::Itertools;
use ratatui::layout::Rect;

use crate::filter::Condition;
use crate::model::{Kind, text};
use crate::query::{Counted, GroupValue};
use crate::tui::kit::{
    self, Answer, Binding, Canvas, Context, Grid, GridCell, GridColumn, Key, Motion, Outcome, Screen, Sizing, Tone, Ui,
    bind,
};

/// Nobody reads further down a list that is sorted by size. The `count` command prints them all.
const MOST_GROUPS: usize = 5000;
const BAR_CELLS: u64 = 16;

pub struct Groups {
    title: String,
    summary: String,
    columns: Vec<GridColumn>,
    rows: Vec<Vec<GridCell>>,
    conditions: Vec<Option<Condition>>,
}

/// The column "By" would make it "Count by By".
pub fn title(fields: &[String]) -> String {
    format!("Count by {}", fields.iter().map(|field| if field == "By" { "writer" } else { field }).join(" and "))
}

impl Groups {
    /// `label` words a value of the field at that position among `titles`.
    pub fn new(counted: &Counted, titles: Vec<String>, label: impl Fn(usize, &GroupValue) -> String) -> Self {
        let groups = &counted.groups[..counted.groups.len().min(MOST_GROUPS)];
        let kinds = Kind::ALL.into_iter().filter(|kind| groups.iter().any(|it| it.kinds[*kind] > 0)).collect_vec();
        let largest = groups.first().map_or(0, |group| group.count);
        let digits = text::grouped(largest).len().max("Count".len());
        let rows = groups.iter().map(|group| {
            let values =
                group.values.iter().enumerate().map(|(at, value)| GridCell::new(&label(at, value), Tone::Plain));
            let share = group.count as f64 * 100.0 / counted.total.max(1) as f64;
            let figures =
                [
                    GridCell::new(&format!("{:>digits$}", text::grouped(group.count)), Tone::Plain),
                    GridCell::new(&format!("{share:5.1}%"), Tone::Plain),
                    GridCell::new(&text::bar(group.count, largest, BAR_CELLS), Tone::Muted)
                        .or_briefly(Some(text::bar(group.count, largest, BAR_CELLS / 2))),
                ];
            let split = kinds.iter().map(|kind| match group.kinds[*kind] {
                0 => GridCell::default(),
                count => GridCell::new(&format!("{}{}", kind.mark(), text::grouped(count)), Tone::Kind(*kind)),
            });
            values.chain(figures).chain(split).collect()
        });
        let others = ["Count", " Share", ""].into_iter().chain(kinds.iter().map(|kind| kind.word())).map(str::to_owned);
        let sizing = |at: usize| match (at + 1).cmp(&titles.len()) {
            Ordering::Less => Sizing::Fit,
            Ordering::Equal => Sizing::Fill,
            Ordering::Greater => Sizing::Abbreviate,
        };
        let columns = titles.iter().cloned().chain(others).enumerate();
        let shown = if groups.len() < counted.groups.len() {
            format!(", the largest {MOST_GROUPS} shown")
        } else {
            String::new()
        };
        Self {
            title: title(&titles),
            summary: format!(
                "{} in {}{shown}",
                text::count(counted.total, "row"),
                text::count(counted.groups.len() as u64, "group")
            ),
            columns: columns.map(|(at, title)| GridColumn { title, sizing: sizing(at) }).collect(),
            rows: rows.collect(),
            conditions: groups.iter().map(|group| counted.condition(group).into()).collect(),
        }
    }
}

/// The counts and the user's place in them, which Esc in the list leads back to.
#[derive(Clone)]
pub struct Place {
    groups: Arc<Groups>,
    filter: String,
    grid: Grid,
}

impl Place {
    pub fn new(groups: Groups, filter: String) -> Self {
        Self { groups: Arc::new(groups), filter, grid: Grid::default() }
    }

    /// Returns what narrows the list to the group that the user picks.
    pub async fn show(self, ui: &Ui) -> Outcome<(Condition, Self)> {
        kit::ask(ui, |answer| CountsView { place: self, answer }, async |picked| Ok(picked)).await
    }
}

pub struct CountsView {
    place: Place,
    answer: Answer<(Condition, Place)>,
}

#[derive(Clone, Copy)]
pub enum Action {
    List,
    Hide,
}

impl Screen for CountsView {
    type Action = Action;
    type Reply = ();

    fn keys() -> Vec<Binding<Action>> {
        vec![
            bind(&[Key::ENTER, Key::char('+')], Action::List, "list these rows", "List the group's rows"),
            bind(&[Key::char('-')], Action::Hide, "not these", "List all rows but the group's"),
        ]
    }

    fn act(&mut self, action: Action, cx: &Context<()>) {
        match (self.place.groups.conditions.get(self.place.grid.cursor.index).cloned().flatten(), action) {
            (Some(condition), Action::List) => self.answer.send((condition, self.place.clone())),
            (Some(condition), Action::Hide) => self.answer.send((condition.negated(), self.place.clone())),
            (None, _) => cx.toast("No filter can name this group."),
        }
    }

    fn go(&mut self, motion: Motion) {
        self.place.grid.cursor.go(motion, self.place.groups.rows.len());
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let Place { groups, filter, grid } = &mut self.place;
        let title = [groups.title.as_str(), filter].into_iter().filter(|part| !part.is_empty()).join(" · ");
        let inside = canvas.panel(area, &title, true);
        grid.draw(canvas, inside, None, &groups.columns, groups.rows.len(), |index| Some(&groups.rows[index]));
        canvas.footnote(area, &groups.summary);
    }
}
