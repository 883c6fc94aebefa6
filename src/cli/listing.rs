//! `show`, `count` and `history`: the commands that list a session's rows.

use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::Outcome;
use super::arguments::{Count, FetchChoice, RowHistory, Show, Where};
use super::console::{self, say};
use super::selected::Selected;
use crate::export::{self, ExportProgress, OutputFormat, Part, Source};
use crate::model::{History, names, text};
use crate::problem::Problem;
use crate::query::{self, Field, MOST_FIELDS, Names, RowReference, Scope, Sort, Tables};
use crate::session::Session;

pub fn show(asked: &Show) -> Outcome {
    let choice = asked.fetch.or(asked.filter.is_given().then_some(FetchChoice::All));
    // Without a choice, each table shows its own latest fetch.
    let selected = Selected::open(&asked.trackers, &choice.map_or(Scope::Snapshot(None), FetchChoice::scope))?;
    let kinds = asked.output.only.kinds();
    let format = asked.output.format.listing;
    let mut printer = console::printer(format);
    let goes_by_fetch = choice != Some(FetchChoice::All) || format == OutputFormat::Summary;
    if goes_by_fetch && !asked.filter.is_given() && asked.sort.is_none() {
        let source = |history: &History| {
            let fetches = match choice {
                Some(FetchChoice::All) => history.fetches.iter().map(|fetch| fetch.number).collect(),
                Some(FetchChoice::One(number)) => vec![history.fetch(number)?.number],
                None => vec![history.latest()?.number],
            };
            Some(Source { history: history.clone(), part: Part::Changes { fetches, kinds, only: None } })
        };
        console::printed(printer.print_all(&selected.session, &selected.histories().filter_map(source).collect_vec()))?;
    } else {
        let before_latest = |history: &History| Some((history.tracker.id, history.latest()?.number.saturating_sub(1)));
        let latest = || Scope::After(selected.histories().filter_map(before_latest).collect());
        let query = selected.query(choice.map_or_else(latest, FetchChoice::scope), &asked.filter)?.of_kinds(kinds);
        let sort = asked.sort.as_deref().map(|typed| sort_named(&selected, typed)).transpose()?;
        let timeline = query.timeline(&selected.session, sort.as_ref(), &CancellationToken::new())?;
        console::printed(printer.print_timeline(&selected.session, &timeline))?;
        if timeline.entries().is_empty() {
            say_that_nothing_matches(&asked.filter)?;
        }
    }
    printer.notices().iter().for_each(|notice| say(notice));
    Ok(())
}

fn say_that_nothing_matches(filter: &Where) -> Outcome {
    let filter = filter.parsed()?;
    say(match filter {
        _ if filter.is_empty() => "No changes.",
        _ if filter.is_only_a_search() => {
            "No change matches that text. To compare a field, write it as in kind = created."
        }
        _ => "No change matches the filter.",
    });
    Ok(())
}

fn sort_named(selected: &Selected, typed: &str) -> Outcome<Sort> {
    let reversed = typed.strip_prefix('-');
    Ok(Sort { field: selected.field(reversed.unwrap_or(typed))?, descending: reversed.is_some() })
}

pub fn count(asked: &Count) -> Outcome {
    let scope = asked.extent.scope();
    let selected = Selected::open(&asked.trackers, &scope)?;
    let (typed, fields): (Vec<String>, Vec<Field>) =
        fields_named(&selected, &asked.fields.join(","))?.into_iter().unzip();
    let query = selected.query(scope, &asked.filter)?.of_kinds(asked.extent.only.kinds());
    let counted = query.count(&selected.session, &fields, &CancellationToken::new())?;
    let mut printer = console::printer(asked.format.listing);
    let label = |field: usize, value: &_| selected.tables.label(&fields[field], value, Names::Display);
    console::printed(printer.print_counts(&typed, &counted, label))?;
    if counted.total == 0 && !query.scope().is_snapshot() {
        say_that_nothing_matches(&asked.filter)?;
    }
    for history in selected.histories().filter(|_| query.scope().is_snapshot()) {
        let last = query.scope().fetches_of(history).last();
        last.and_then(|fetch| export::caution_about_snapshot(history, fetch)).inspect(|caution| say(caution));
    }
    printer.notices().iter().for_each(|notice| say(notice));
    Ok(())
}

/// Each with its name as typed.
fn fields_named(selected: &Selected, list: &str) -> Outcome<Vec<(String, Field)>> {
    let named = |typed: &str| selected.field(typed).map(|field| (typed.to_owned(), field));
    let mut fields = Vec::new();
    for typed in names::split_list(list) {
        match named(&typed) {
            Ok(field) => fields.push(field),
            // PowerShell passes `a,b` to a program as `a b`.
            Err(error) => {
                fields.extend(typed.split_whitespace().map(named).try_collect::<_, Vec<_>, _>().or(Err(error))?)
            }
        }
    }
    let fields = fields.into_iter().unique_by(|(typed, _)| typed.clone()).collect_vec();
    if !(1..=MOST_FIELDS).contains(&fields.len()) {
        let cause = format!("Counting takes 1 to {MOST_FIELDS} fields, not {}.", fields.len());
        return Err(Problem::usage(cause, "Name them as in `dvdelta count kind,by`.").into());
    }
    Ok(fields)
}

pub fn history(asked: &RowHistory) -> Outcome {
    let session = Session::open(&asked.trackers.session.path)?;
    let histories = match asked.trackers.table.as_deref() {
        Some(table) => session.select_histories(Some(table))?,
        // What a paused tracker saw is evidence too.
        None => session.histories()?,
    };
    let row = RowReference::parse(&asked.row.join(" "));
    if matches!(&row, RowReference::Name(name) if name.is_empty() || name.contains("/main.aspx")) {
        let hint =
            "Give an id, a name, or the address of a row's form. Put an address in quotes, or the shell cuts it at &.";
        return Err(Problem::usage("That names no row.", hint).into());
    }
    let evidence = query::evidence(&session, &Tables::new(histories), &row, &CancellationToken::new())?;
    let mut printer = console::printer(asked.format.listing);
    for sentence in &evidence.sentences {
        if printer.is_for_reading() {
            console::print(&format!("{}\n", text::visible(sentence)))?;
        } else {
            say(sentence);
        }
    }
    if let Some(path) = &asked.out {
        let exported = export::evidence_to_file(&session, &evidence, path, asked.force, &ExportProgress::default())?;
        console::say_exported(&exported, path);
    } else if asked.format.listing != OutputFormat::Summary {
        console::printed(printer.print_timeline(&session, &evidence.timeline))?;
        printer.notices().iter().for_each(|notice| say(notice));
    }
    Ok(())
}
