//! Seeded writes to three tables, and seeded filters on them, against a naive evaluator.

use std::time::Duration;

use dvdelta::demo::{CUSTOMERS, Experiment};
use dvdelta::export::{OutputFormat, Printer, Source};
use dvdelta::filter::Filter;
use dvdelta::query::{Field, Query, Scope, Timeline, complete};
use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

use super::Asker;
use super::naive::{self, FAXES, LIMITS, USERS, pick, random_filter};
use crate::support::Rig;

async fn written_at_random(dice: &mut Rng) -> (Rig, Asker) {
    let rig = Rig::new();
    rig.baseline("account", &["fax", "creditlimit", "statecode", "description"]).await;
    rig.baseline("contact", &["fax", "statecode"]).await;
    rig.set_compared("contact", "fax", false);
    rig.baseline(CUSTOMERS, &["mserp_name", "mserp_customergroupid"]).await;
    for _ in 0..4 {
        for _ in 0..25 {
            let table = pick(dice, &["account", "contact"]);
            let id = rig.service.ids(table).swap_remove(dice.usize(..12));
            let fax = json!((dice.u8(..5) > 0).then(|| pick(dice, &FAXES))).to_string();
            let limit = if dice.u8(..5) > 0 { pick(dice, &LIMITS) } else { "null" };
            // Long old values are stored in another way than short ones.
            let description = json!("x".repeat(2100 + dice.usize(..9))).to_string();
            rig.service.set_user(pick(dice, &USERS));
            rig.service.advance_clock(Duration::from_secs(dice.u64(..2) * 1800));
            match dice.u8(..10) {
                0 => rig.service.delete(table, &id),
                1 => drop(rig.service.create(table, &[("fax", &fax)])),
                2 => rig.service.touch(table, &id),
                3 => rig.service.update(table, &id, &[("statecode", pick(dice, &["0", "1"]))]),
                4 | 5 if table == "account" => rig.service.update(table, &id, &[("creditlimit", limit)]),
                6 if table == "account" => {
                    rig.service.update(table, &id, &[("fax", &fax), ("description", &description)])
                }
                _ => rig.service.update(table, &id, &[("fax", &fax)]),
            }
        }
        rig.service.run(Experiment::CreateThenDelete, None);
        rig.service.run(Experiment::RenameGroup, None);
        for table in ["account", "contact", CUSTOMERS] {
            rig.fetch(table).await;
        }
    }
    let asker = Asker::new(rig.session());
    (rig, asker)
}

fn json_lines(print: impl FnOnce(&mut Printer<&mut Vec<u8>>)) -> Vec<Value> {
    let mut out = Vec::new();
    print(&mut Printer::new(OutputFormat::Jsonl, &mut out, false));
    serde_json::Deserializer::from_slice(&out).into_iter().map(Result::unwrap).collect()
}

fn printed(asker: &Asker, timeline: &Timeline) -> Vec<Value> {
    json_lines(|printer| printer.print_timeline(&asker.session, timeline).unwrap())
}

#[tokio::test]
async fn filters_and_counts_agree_with_a_naive_reading_of_the_export() {
    let dice = &mut Rng::with_seed(14);
    let (_rig, asker) = written_at_random(dice).await;
    let everything = asker.list("");
    let changes = printed(&asker, &everything);
    let exported = json_lines(|printer| printer.print_all(&asker.session, &Source::all_of(&everything)).unwrap());
    assert_eq!(
        changes.iter().map(Value::to_string).sorted().collect_vec(),
        exported.iter().map(Value::to_string).sorted().collect_vec()
    );
    for change in &changes {
        assert_eq!(
            (change["by"].as_str(), change["time"].as_str()),
            (naive::writer(change), Some(naive::time(change)))
        );
    }

    let mut telling = 0;
    for _ in 0..400 {
        let filter = random_filter(dice, 3);
        let kept = everything.entries().iter().zip(&changes).filter(|(_, change)| (filter.holds)(change)).collect_vec();
        let expected = kept.iter().map(|(entry, _)| **entry).collect_vec();
        assert_eq!(asker.list(&filter.text).entries(), expected, "{}", filter.text);
        telling += usize::from(!kept.is_empty() && kept.len() < changes.len());

        let query = asker.query(Scope::All, &filter.text);
        let counted = query.count(&asker.session, &[Field::Kind, Field::By], &asker.cancel).unwrap();
        let groups = counted.groups.iter().map(|it| ((it.values[0].text(), it.values[1].text()), it.count as usize));
        let expected = kept.iter().map(|(_, change)| (change["kind"].as_str(), naive::writer(change))).counts();
        assert_eq!(groups.collect::<std::collections::HashMap<_, _>>(), expected, "{}", filter.text);
    }
    assert!(telling > 250, "only {telling} filters left some rows and not others");
}

#[tokio::test]
async fn whatever_the_list_shows_can_be_searched_for_kept_hidden_and_counted() {
    let (_rig, asker) = written_at_random(&mut Rng::with_seed(15)).await;
    let everything = asker.list("");
    let columns = ["fax", "old.fax", "Credit Limit", "statecode", "reason"].map(|it| asker.tables.field(it).unwrap());
    let listed = [Field::Table, Field::Kind, Field::Fetch, Field::Time, Field::By, Field::Row, Field::Changed];
    let rows = asker.rows(&everything, &columns);
    for row in rows.iter().unique_by(|row| &row.change) {
        let words = row.change.split(' ').chain([&*row.change, &row.table]).chain(row.by.as_deref());
        for word in words.filter(|word| !word.is_empty()) {
            let search = format!("\"{}\"", word.replace('"', "\"\""));
            assert!(asker.list(&search).position(row.entry).is_some(), "{search} hides {row:?}");
        }
        for condition in listed.iter().chain(&columns).filter_map(|field| row.condition(field)) {
            let kept = asker.list(&condition.to_string());
            let rest = asker.list(&condition.clone().negated().to_string());
            assert!(kept.position(row.entry).is_some() && rest.position(row.entry).is_none(), "{condition}: {row:?}");
            assert_eq!(kept.entries().len() + rest.entries().len(), rows.len(), "{condition}");
        }
    }

    let filter = Filter::parse("kind = created or fetch > 2").unwrap();
    for field in listed.iter().chain(&columns) {
        let fields = [field.clone(), Field::Kind];
        let counted = asker.query(Scope::All, filter.text()).count(&asker.session, &fields, &asker.cancel).unwrap();
        assert!(counted.groups.len() > 1 && counted.groups.is_sorted_by(|left, right| left.count >= right.count));
        for group in &counted.groups {
            let text = filter.and(&counted.condition(group));
            assert_eq!(asker.list(&text).counts(), group.kinds, "{text}");
        }
    }
}

#[tokio::test]
async fn any_text_parses_or_is_refused_at_a_place_within_it() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    let asker = Asker::new(rig.session());
    let pieces = "fax|kind|time|old.|(|)|\"|'|“|”| | |=|!=|<|~|≥|!|and|or|not|null|é|😀|-2h|22:00|9e999|\u{200b}|\n";
    let pieces = pieces.split('|').collect_vec();
    let dice = &mut Rng::with_seed(16);
    for _ in 0..3000 {
        let text: String = (0..dice.usize(..9)).map(|_| pick(dice, &pieces)).collect();
        let query = Filter::parse(&text).and_then(|filter| Query::new(&asker.tables, Scope::All).filtered(&filter));
        if let Err(error) = query {
            assert!(text.get(error.span.clone()).is_some() && !error.hint.is_empty(), "{text:?}: {error:?}");
        }
        assert!(text.get(complete(&asker.tables, &text, dice.usize(..=text.len())).replace).is_some(), "{text:?}");
    }
}
