//! The menu in which the user checks the key and the pairs of columns before anything is compared.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::Subject;
use crate::model::{Column, History, Tracker, text};
use crate::reconcile::{FRESH_FOR, Mapping, Options, Pair, Plan, Target};
use crate::session::Session;
use crate::tui::kit::{Choice, Field, Menu, Outcome, Prompt, Ui};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Compare,
    FetchFirst,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Line {
    Go(Step),
    Key,
    Zone,
    /// One of the target's columns.
    Heading(usize),
}

enum Use {
    As(String),
    LeftOut,
    ListedInFull,
}

/// The primary key where the target has it, and otherwise a business key that its first rows suggest.
pub async fn proposal(ui: &Ui, tracker: &Tracker, target: &Arc<Target>) -> Outcome<Options> {
    let plan = Plan::new(&tracker.layout, target, &Options::default())?;
    if !plan.key.is_empty() {
        return Ok(Options::default());
    }
    let target = Arc::clone(target);
    let key = ui.wait_blocking("Looking for a key", move || plan.suggest_key(&target)).await?;
    Ok(Options { key, ..Options::default() })
}

/// Lets the user change `options` until they go on.
pub async fn check(
    ui: &Ui,
    subject: &Subject,
    history: &History,
    target: &Target,
    options: &mut Options,
) -> Outcome<Step> {
    let layout = &history.tracker.layout;
    let fetch = Session::select_fetch(history, None)?;
    let age = Timestamp::now().duration_since(fetch.fetched_at);
    let intro = format!(
        "Dataverse has {} as of fetch {}, {} ago. The target has {}. Enter on a line below changes it.",
        text::count(fetch.rows, "row"),
        fetch.number,
        text::duration(age),
        text::count(target.rows() as u64, "row")
    );
    let mut at =
        Line::Go(if age > FRESH_FOR && subject.cannot_fetch.is_none() { Step::FetchFirst } else { Step::Compare });
    loop {
        let plan = Plan::new(layout, target, options)?;
        let lines = lines(&plan, target);
        let choices = lines.iter().map(|line| choice(*line, &plan, target, options, subject));
        let start = if plan.key.is_empty() && matches!(at, Line::Go(_)) { Line::Key } else { at };
        let title = format!("Reconcile {} with {}", history.tracker.label(), target.name());
        let menu = Menu::new(title, &intro, choices).starting_at(lines.iter().position(|it| *it == start).unwrap_or(0));
        at = ui.choose(menu).await?;
        let changed = match at {
            Line::Go(step) => return Ok(step),
            Line::Key => choose_key(ui, &plan, options.clone()).await,
            Line::Zone => ask_for_zone(ui, options).await,
            Line::Heading(heading) => {
                choose_use(ui, &plan, &Plan::columns(layout), target, heading, options.clone()).await
            }
        };
        let checked = changed.and_then(|changed| Ok(Plan::new(layout, target, &changed).map(|_| changed)?));
        if let Some(changed) = ui.ok_or_show(checked) {
            *options = changed;
        }
    }
}

fn lines(plan: &Plan, target: &Target) -> Vec<Line> {
    let headings = plan.pairs().map(|pair| pair.target).chain(plan.unmatched(target)).sorted().dedup();
    [Line::Go(Step::Compare), Line::Go(Step::FetchFirst), Line::Key, Line::Zone]
        .into_iter()
        .chain(headings.map(Line::Heading))
        .collect()
}

fn choice(line: Line, plan: &Plan, target: &Target, options: &Options, subject: &Subject) -> Choice<Line> {
    let no_key = plan.key.is_empty().then_some("choose a key first");
    match line {
        Line::Go(Step::Compare) => Choice::new("Compare now", line).unless(no_key),
        Line::Go(Step::FetchFirst) => Choice::new("Fetch first, then compare", line)
            .noting("Whatever changed between the last fetch and the target's export would otherwise be a mismatch.")
            .unless(no_key.or(subject.cannot_fetch)),
        Line::Key => {
            let key = plan.key.iter().map(|pair| &pair.column.display_name).join(" + ");
            Choice::new(format!("Pair rows by: {}", if key.is_empty() { "no key yet" } else { &key }), line)
                .noting("The id, or one or several business columns, such as company and account number.")
        }
        Line::Zone => {
            Choice::new(format!("Times without a zone are in: {}", options.zone.as_deref().unwrap_or("UTC")), line)
        }
        Line::Heading(heading) => {
            let find =
                |pairs: &[Pair]| pairs.iter().find(|pair| pair.target == heading).map(|pair| named(&pair.column));
            let role = (find(&plan.key).map(|name| format!("= {name}, in the key")))
                .or(find(&plan.compared).map(|name| format!("= {name}")))
                .unwrap_or_else(|| {
                    if find(&plan.left_out).is_some() { "left out" } else { "matches no column" }.to_owned()
                });
            let example = target.examples[heading]
                .as_ref()
                .map(|it| format!("In the target, for example: {}", text::clip(it, 50)));
            Choice::new(format!("  {} {role}", text::pad(&target.header[heading], 26)), line)
                .noting(example.unwrap_or_default())
        }
    }
}

fn named(column: &Column) -> String {
    format!("{} ({})", column.display_name, column.logical_name)
}

async fn choose_key(ui: &Ui, plan: &Plan, options: Options) -> Outcome<Options> {
    let mut key: Vec<String> = Vec::new();
    loop {
        let done = (!key.is_empty()).then(|| Choice::new(format!("Done: {}", key.join(" + ")), None));
        let others = plan.pairs().map(|pair| &pair.column).filter(|column| !key.contains(&column.logical_name));
        let choices =
            done.into_iter().chain(others.map(|column| Choice::new(named(column), Some(column.logical_name.clone()))));
        let intro = match key.is_empty() {
            true => "A column that identifies a row on both sides. If yours is missing, match it in the list first.",
            false => "Add another column, if the key has several.",
        };
        match ui.choose(Menu::new("The key", intro, choices)).await? {
            Some(column) => key.push(column),
            None => return Ok(Options { key: Some(key.join(",")), ..options }),
        }
    }
}

async fn ask_for_zone(ui: &Ui, options: &Options) -> Outcome<Options> {
    let intro = "The zone of the target's times that name none: UTC, local, a name such as Europe/Berlin, or +01:00.";
    let prompt = Prompt::new("Time zone", intro, Field::suggesting(options.zone.as_deref().unwrap_or("UTC")));
    let check = async |typed: String| {
        let changed = Options { zone: Some(typed).filter(|zone| !zone.trim().is_empty()), ..options.clone() };
        changed.time_zone()?;
        Ok(changed)
    };
    ui.prompt(prompt, check).await
}

async fn choose_use(
    ui: &Ui,
    plan: &Plan,
    columns: &[Column],
    target: &Target,
    heading: usize,
    mut options: Options,
) -> Outcome<Options> {
    let theirs = target.header[heading].clone();
    let present = plan.compared.iter().find(|pair| pair.target == heading).map(|pair| pair.column.logical_name.clone());
    let own = [
        Choice::new("Leave it out", Use::LeftOut),
        Choice::new("List its differences even if nearly every row has one", Use::ListedInFull),
    ];
    let columns = columns.iter().filter(|column| !column.dropped);
    let choices =
        columns.map(|column| Choice::new(format!("= {}", named(column)), Use::As(column.logical_name.clone())));
    let choices = own.into_iter().filter(|_| present.is_some()).chain(choices);
    match ui.choose(Menu::new(format!("The target's column {theirs}"), "", choices)).await? {
        Use::LeftOut => options.ignore.extend(present),
        Use::ListedInFull => options.compare.extend(present),
        Use::As(ours) => {
            options.ignore.retain(|ignored| *ignored != ours);
            options.map.retain(|mapping| mapping.theirs != theirs && mapping.ours != ours);
            options.map.push(Mapping { theirs, ours });
        }
    }
    Ok(options)
}
