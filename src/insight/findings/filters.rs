//! The filters that list a finding's rows.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::candidates::{Candidate, Subject};
use crate::filter::{Condition, Operator, column_field};
use crate::insight::analysis::{Action, Habit, ParentCascade, TableAnalysis};
use crate::insight::{Cascade, Mask};
use crate::model::causes::Behaviour;
use crate::model::{Column, Kind};

/// Past this many alternatives, a filter says what they have in common.
const MOST_ALTERNATIVES: usize = 25;

pub fn fetch(number: u32) -> Condition {
    Condition::equals("fetch", Some(&number.to_string()))
}

pub fn kind(kind: Kind) -> Condition {
    Condition::equals("kind", Some(kind.word()))
}

pub fn tracker(name: &str) -> Condition {
    Condition::equals("table", Some(name))
}

pub fn ids(ids: impl Iterator<Item = uuid::Uuid>) -> Option<Condition> {
    Condition::any(ids.map(|id| Condition::equals("id", Some(&id.to_string()))))
}

fn changed(column: &Column) -> Condition {
    Condition::equals("changed", Some(&column.logical_name))
}

fn all(first: Condition, others: impl IntoIterator<Item = Condition>) -> Condition {
    others.into_iter().fold(first, Condition::and)
}

pub fn of(Candidate { table, subject, .. }: &Candidate<'_>) -> Condition {
    let conditions = match subject {
        Subject::Habit(habit) => return of_habit(table, habit),
        Subject::Writer(writer) => vec![by(table, Some(*writer))],
        Subject::Loop(index) => {
            let found = &table.loops[*index as usize];
            let [one, other] = found.writers.map(|writer| by(table, Some(writer)));
            let column = &table.history.tracker.layout.columns[found.position];
            let mut conditions = vec![changed(column), one.or(other)];
            // The same two may also write the column in rows where nothing goes back and forth.
            let is_theirs = |writer| found.writers.iter().any(|it| Some(*it) == writer);
            let theirs =
                table.sorted.numbers(|group| is_theirs(group.writer) && group.differing.contains(found.position));
            if table.sorted.count(&theirs) > found.changes && found.ids.len() as u64 == found.rows {
                conditions.extend(ids(found.ids.iter().copied()));
            }
            conditions
        }
        Subject::Cascades(indexes) => {
            of_cascades(table, &indexes.iter().map(|it| &table.cascades[*it as usize]).collect_vec())
        }
        Subject::Parents(indexes) => {
            of_parents(table, &indexes.iter().map(|it| &table.parents[*it as usize]).collect_vec())
        }
    };
    all(tracker(&table.history.tracker.name), conditions)
}

fn by(table: &TableAnalysis, number: Option<u32>) -> Condition {
    let Some(writer) = table.writer(number) else { return Condition::equals("by", None) };
    let by = Condition::equals("by", Some(&writer.user.label()));
    let is_also_another = table.writers.iter().any(|other| other.user == writer.user && other.caller != writer.caller);
    let caller =
        Condition::equals("modifiedonbehalfby", writer.caller.as_ref().map(|caller| caller.label()).as_deref());
    if is_also_another { by.and(caller) } else { by }
}

/// Rules out only what this writer also did, to stay short.
pub fn of_habit(table: &TableAnalysis, habit: &Habit) -> Condition {
    let columns = &table.history.tracker.layout.columns;
    let mut conditions =
        Vec::from_iter((!table.writers.is_empty() && habit.action != Action::Delete).then(|| by(table, habit.writer)));
    match &habit.action {
        Action::Create => conditions.push(kind(Kind::Created)),
        Action::Return => conditions.push(kind(Kind::Returned)),
        Action::Delete => conditions.push(kind(Kind::Deleted)),
        Action::Update(own) => {
            conditions.extend(own.iter().map(|position| changed(&columns[position])));
            let mut further = BTreeSet::new();
            let mut has_other_kinds = false;
            for other in table.sorted.habits.iter().filter(|other| other.writer == habit.writer) {
                match &other.action {
                    Action::Update(more) if own.iter().all(|position| more.contains(position)) => {
                        further.extend(more.iter().filter(|position| !own.contains(*position)));
                    }
                    Action::Update(_) => {}
                    _ => has_other_kinds = true,
                }
            }
            if own.is_empty() && (has_other_kinds || !further.is_empty()) {
                let kinds = table.sorted.get(&habit.groups).map(|group| group.kind).unique().collect_vec();
                if kinds == [Kind::Unchanged] {
                    further.retain(|position| !table.history.tracker.compared.contains(*position));
                }
                conditions.extend(kinds.into_iter().map(kind).reduce(Condition::or));
            }
            conditions.extend(further.into_iter().map(|position| changed(&columns[position]).negated()));
        }
    }
    all(tracker(&table.history.tracker.name), conditions)
}

fn of_cascades(table: &TableAnalysis, cascades: &[&Cascade]) -> Vec<Condition> {
    let columns = &table.history.tracker.layout.columns;
    let group = |cascade: &&Cascade| {
        let values = cascade.conditions().map(|(position, value)| {
            Condition::equals(&column_field(&columns[position].logical_name), value.text().as_deref())
        });
        all(fetch(cascade.fetch), values)
    };
    let groups = match cascades.len() {
        ..=MOST_ALTERNATIVES => Condition::any(cascades.iter().map(group)),
        _ => {
            let reason = cascades[0].short(&Mask::off());
            Some(Condition::new("reason", Operator::Contains, reason.split_inclusive(" = ").next()))
        }
    };
    [kind(Kind::Unchanged)].into_iter().chain(groups).collect()
}

fn of_parents(table: &TableAnalysis, cascades: &[&ParentCascade]) -> Vec<Condition> {
    let lookup = &table.history.tracker.layout.columns[cascades[0].position];
    let (fate, field) = match cascades[0].behaviour {
        Behaviour::Assign => (Condition::equals("changed", Some("ownerid")), column_field(&lookup.logical_name)),
        Behaviour::Delete => (kind(Kind::Deleted), column_field(&lookup.logical_name)),
        Behaviour::RemoveLink => (changed(lookup), format!("old.{}", lookup.logical_name)),
    };
    let family = |it: &&ParentCascade| fetch(it.fetch).and(Condition::equals(&field, Some(&it.source.id.to_string())));
    let families = match cascades.len() {
        ..=MOST_ALTERNATIVES => Condition::any(cascades.iter().map(family)),
        _ => Some(Condition::new(&field, Operator::NotEqual, None)),
    };
    [fate].into_iter().chain(families).collect()
}
