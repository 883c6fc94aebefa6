//! Asking which field to show, and which to count by.

use itertools::Itertools;

use super::counts::{self, Place};
use super::source::RowSource;
use crate::background::blocking;
use crate::filter::Filter;
use crate::query::Names;
use crate::tui::kit::{Choice, Job, Menu, Outcome, Ui};

/// Each field with its title.
fn titled<S: RowSource>(source: &S, names: Names) -> Vec<(S::Field, String)> {
    source.all_fields().into_iter().map(|field| (field.clone(), source.column(&field, names).title)).collect()
}

pub async fn column<S: RowSource>(ui: &Ui, source: S, shown: Vec<S::Field>, names: Names) -> Outcome<S::Field> {
    let choice = |(field, title)| {
        let tick = if shown.contains(&field) { "●" } else { "" };
        Choice::new(title, field).led_by(tick, None)
    };
    let choices = titled(&source, names).into_iter().map(choice);
    ui.choose(Menu::new("Columns", "Enter shows a column in the list, or takes it out.", choices)).await
}

/// `suggested` is the first field to offer.
pub async fn count<S: RowSource>(
    ui: &Ui,
    source: S,
    filter: Filter,
    suggested: Option<S::Field>,
    names: Names,
) -> Outcome<Place> {
    let fields = titled(&source, names);
    let start = fields.iter().position(|(field, _)| Some(field) == suggested.as_ref()).unwrap_or(0);
    let choices = fields.iter().map(|entry| Choice::new(&entry.1, entry.clone()));
    let (first, title) = ui.choose(Menu::new("Count by", "", choices).starting_at(start)).await?;

    let others = fields.into_iter().filter(|(field, _)| *field != first);
    let others = others.map(|(field, title)| Choice::new(format!("and by {title}"), Some(field)));
    let choices = std::iter::once(Choice::new("Count now", None)).chain(others);
    let second = ui.choose(Menu::new(counts::title(&[title]), "", choices)).await?;

    let fields = std::iter::once(first).chain(second).collect_vec();
    let job = Job::new("Counting");
    let cancel = job.cancel.clone();
    let text = filter.text().to_owned();
    Ok(Place::new(ui.wait(job, blocking(move || source.count(&filter, &fields, names, &cancel))).await?, text))
}
