//! The verdict rules in their plainest form: maps in memory, fed with the service's answers.

use std::collections::{BTreeMap, BTreeSet};

use dvdelta::model::{Change, Layout};
use serde_json::value::RawValue;

use crate::support::{Answer, Table, spelled};

type Object = BTreeMap<String, Box<RawValue>>;

#[derive(Clone)]
struct Row {
    etag: Option<String>,
    values: BTreeMap<String, String>,
}

/// A row's GUID, its verdict, and how often it was repeated.
pub type Line = (String, String, usize);

struct Outcome {
    key: String,
    /// `Some(None)` once deleted.
    before: Option<Option<Row>>,
    after: Option<Row>,
    copies: usize,
}

#[derive(Default)]
pub struct Round {
    outcomes: Vec<Outcome>,
    /// GUIDs of elastic deletions without a partition. Which rows those repeat or miss cannot be told.
    vague: BTreeSet<String>,
}

#[derive(Default)]
pub struct Naive {
    rows: BTreeMap<String, Option<Row>>,
    pub rounds: Vec<Round>,
}

fn text(object: &Object, name: &str) -> Option<String> {
    serde_json::from_str(object.get(name)?.get()).unwrap()
}

fn key(id: &str, partition: Option<String>) -> String {
    id.to_lowercase() + &partition.map(|name| format!("/{name}")).unwrap_or_default()
}

fn entry(layout: &Layout, object: &Object) -> (String, Option<Row>) {
    let partition = text(object, "partitionid");
    let Some(id) = text(object, &layout.table.key) else { return (key(&text(object, "id").unwrap(), partition), None) };
    let value = |name| object.get(name).map_or("null", |raw| raw.get());
    let values = layout.columns.iter().map(|column| spelled(column, value(&column.property))).collect();
    (key(&id, partition), Some(Row { etag: text(object, "@odata.etag"), values }))
}

impl Naive {
    pub fn apply(&mut self, layout: &Layout, answers: Vec<Answer>) {
        let mut round = Round::default();
        let mut last = BTreeMap::<String, (Option<Row>, usize)>::new();
        for Answer { target, status, body } in answers {
            let Some((_, rest)) = target.split_once(&format!("/{}", layout.table.entity_set)) else { continue };
            // A long baseline ends with a look at the feed, of which it stores nothing.
            if self.rounds.is_empty() && rest.contains("deltatoken") {
                continue;
            }
            let object: Object = serde_json::from_str(&body).unwrap();
            if let Some(id) = rest.strip_prefix('(') {
                let partition = rest.split_once("partitionId=").map(|(_, name)| name.to_owned());
                last.entry(key(&id[..36], partition)).or_default().0 =
                    (status == 200).then(|| entry(layout, &object).1).flatten();
                continue;
            }
            for object in
                serde_json::from_str::<Vec<Object>>(object.get("value").map_or("[]", |raw| raw.get())).unwrap()
            {
                let (key, row) = entry(layout, &object);
                if layout.partition_column().is_some() && !key.contains('/') {
                    round.vague.insert(key);
                } else {
                    let copies = last.get(&key).map_or(0, |(_, copies)| *copies);
                    last.insert(key, (row, copies + 1));
                }
            }
        }
        for (key, (after, copies)) in last {
            let before = self.rows.insert(key.clone(), after.clone());
            round.outcomes.push(Outcome { key, before, after, copies });
        }
        self.rounds.push(round);
    }

    pub fn table(&self) -> Table {
        self.rows.iter().filter_map(|(key, row)| Some((key.clone(), row.as_ref()?.values.clone()))).collect()
    }
}

impl Round {
    /// `compared` holds Web API names.
    pub fn expected(&self, compared: &[&str]) -> Vec<Line> {
        self.lines(self.outcomes.iter().filter_map(|Outcome { key, before, after, copies }| {
            let verdict = match (before, after) {
                (None, None) => "deleted never-seen",
                (Some(None), None) => "deleted already-deleted",
                (Some(Some(_)), None) => "deleted",
                (None | Some(None), Some(_)) => "created",
                (Some(Some(old)), Some(new)) => match (&old.etag, &new.etag) {
                    _ if compared.iter().any(|name| old.values[*name] != new.values[*name]) => "updated",
                    _ if old.values != new.values => "unchanged ignored-only",
                    _ if *copies == 0 => return None,
                    (Some(old), Some(new)) if old == new => "unchanged same-version",
                    (Some(_), Some(_)) => "unchanged new-version",
                    _ => "unchanged",
                },
            };
            Some((key[..36].to_owned(), verdict.to_owned(), copies.saturating_sub(1)))
        }))
    }

    pub fn found(&self, changes: &[Change]) -> Vec<Line> {
        let verdicts = changes.iter().zip(crate::support::verdicts(changes));
        self.lines(verdicts.map(|(change, verdict)| (change.id.to_string(), verdict, change.repeats.into())))
    }

    fn lines(&self, lines: impl Iterator<Item = Line>) -> Vec<Line> {
        let certain = lines.filter_map(|(id, verdict, repeats)| match self.vague.contains(&id) {
            true => (!verdict.starts_with("deleted ")).then_some((id, verdict, 0)),
            false => Some((id, verdict, repeats)),
        });
        itertools::sorted(certain).collect()
    }
}
