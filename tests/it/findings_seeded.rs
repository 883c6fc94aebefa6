//! Seeded nights: how often the planted writer, loop and source are named, and how often a false one is.

use std::collections::BTreeSet;

use dvdelta::demo::Controls;
use fastrand::Rng;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::Rig;
use crate::support::insights::gathered;

const ROUNDS: usize = 8;
const ROUND: i64 = 3600;
const PEOPLE: [&str; 4] = ["Noor Haddad", "Ivo Lang", "Mara Lind", "Owen Achebe"];
const BY_PEOPLE: [&str; 5] = ["telephone1", "description", "creditonhold", "industrycode", "address1_city"];
const GROUPS: usize = 10;

struct Night {
    service: Controls,
    dice: Rng,
    start: Timestamp,
    accounts: Vec<String>,
    /// A table of groups, and one of items that name their group in `cr1_text1`.
    groups: String,
    items: String,
    writer: Option<(&'static str, &'static str)>,
    /// Its column and its rows.
    back_and_forth: Option<(&'static str, usize)>,
    /// The group that is edited, and whose items come back.
    source: Option<usize>,
}

impl Night {
    fn new(rig: &Rig, mut dice: Rng) -> Self {
        let service = rig.service.controls();
        let groups = service.add_wide_table(2);
        let items = service.add_wide_table(2);
        for number in 0..GROUPS {
            service.create(&groups, &[("cr1_name", &format!("\"G{number}\""))]);
        }
        for number in 0..120 {
            service.create(
                &items,
                &[("cr1_name", &format!("\"Item {number}\"")), ("cr1_text1", &format!("\"G{}\"", number % GROUPS))],
            );
        }
        service.add_rows("account", 75);
        let writer = (
            dice.choice(["# ERP Sync", "svc-erp"]).unwrap(),
            dice.choice(["exchangerate", "cr1_legacynumber"]).unwrap(),
        );
        let back_and_forth =
            dice.choice([("emailaddress1", 1), ("emailaddress1", 5), ("fax", 2), ("statecode", 3)]).unwrap();
        Self {
            accounts: service.ids("account"),
            writer: (dice.f32() < 0.75).then_some(writer),
            back_and_forth: (dice.f32() < 0.75).then_some(back_and_forth),
            source: (dice.f32() < 0.75).then(|| dice.usize(..GROUPS)),
            start: Timestamp::now().round(jiff::Unit::Second).unwrap() + SignedDuration::from_hours(1),
            service,
            dice,
            groups,
            items,
        }
    }

    fn write(&self, by: &str, second: i64, row: usize, column: &str, value: &str) {
        let user = format!("\"{}\"", self.service.set_user(by));
        let time = format!("\"{}\"", self.start + SignedDuration::from_secs(second));
        self.service.update(
            "account",
            &self.accounts[row],
            &[(column, value), ("modifiedon", &time), ("_modifiedby_value", &user)],
        );
    }

    fn round(&mut self, round: usize) {
        self.people(round);
        let start = round as i64 * ROUND;
        if let Some((by, column)) = self.writer.filter(|_| round == 2) {
            for row in 30..self.dice.usize(55..100) {
                self.write(by, start + row as i64 * 2, row, column, &(7000 + row).to_string());
            }
        }
        if let Some((column, rows)) = self.back_and_forth.filter(|_| round >= 2) {
            let side = round % 2;
            let value = if column == "statecode" { (1 - side).to_string() } else { format!("\"form {side}\"") };
            (100..100 + rows).for_each(|row| {
                self.write(["Shop link", "Finance link"][side], start + row as i64, row, column, &value)
            });
        }
        // One person puts eight rows on hold, another releases them, and the first puts them on hold again.
        if round.is_multiple_of(3) {
            let side = round % 2;
            (105..113).zip(0..).for_each(|(row, turn)| {
                self.write(PEOPLE[2 + side], start + turn * 300, row, "statuscode", ["2", "1"][side])
            });
        }
        match (round, self.source) {
            (3, Some(group)) => self.cascade(group, true),
            // A group comes back for a reason that no table shows.
            (5, _) => self.cascade(4, false),
            _ => {}
        }
    }

    /// Each works hard on the same few rows, so yes/no values and choices often go back by chance. The first changes
    /// nothing but one column.
    fn people(&mut self, round: usize) {
        for (number, person) in PEOPLE.into_iter().enumerate() {
            let mut second = round as i64 * ROUND;
            for _ in 0..self.dice.usize(4..16) {
                second += self.dice.i64(20..200);
                let column = if number == 0 { "creditonhold" } else { self.dice.choice(BY_PEOPLE).unwrap() };
                let value = match column {
                    "creditonhold" => self.dice.bool().to_string(),
                    "industrycode" => self.dice.u8(1..=4).to_string(),
                    "address1_city" => format!("\"City {}\"", self.dice.u8(..3)),
                    _ => format!("\"{}\"", self.dice.u32(..)),
                };
                let row = self.dice.usize(..25);
                self.write(person, second, row, column, &value);
            }
        }
    }

    /// Also edits another group, and an account that has this group's name.
    fn cascade(&mut self, group: usize, is_edited: bool) {
        let key = format!("\"G{group}\"");
        for (id, row) in self.service.rows(&self.items).into_iter().filter(|(_, row)| row["cr1_text1"] == key) {
            self.service.update(
                &self.items,
                &id,
                &["modifiedon", "_modifiedby_value"].map(|stamp| (stamp, row[stamp].as_str())),
            );
        }
        let edited = [(group + 1) % GROUPS].into_iter().chain(is_edited.then_some(group));
        for number in edited {
            let id = self.service.id_of(&self.groups, &format!("G{number}"));
            self.service.update(&self.groups, &id, &[("cr1_text2", &format!("\"{}\"", self.dice.u32(..)))]);
        }
        self.write(PEOPLE[1], 0, 26 + usize::from(is_edited), "name", &key);
    }

    /// What should be named, and what is: writers, loops and sources.
    fn judge(&self, json: &Value) -> [(BTreeSet<String>, BTreeSet<String>); 3] {
        let list = |key: &str| json[key].as_array().unwrap().iter();
        let titles = list("findings").map(|finding| finding["title"].as_str().unwrap());
        let about_writers = titles.filter(|title| title.contains(" of Account (") && !title.contains("back and forth"));
        let named = about_writers.map(|title| match self.writer {
            Some((by, column))
                if title.contains(by)
                    && list("writers").any(|it| it["by"] == by && it["columns"] == json!([column])) =>
            {
                by.to_owned()
            }
            _ => title.to_owned(),
        });
        let loops = list("loops").map(|it| {
            format!(
                "{} {} {}",
                it["column"].as_str().unwrap(),
                it["rows"],
                it["by"].to_string().matches(" link").count()
            )
        });
        let sources = list("cascades").filter_map(|it| it["source"]["id"].as_str().map(str::to_owned));
        [
            (self.writer.iter().map(|(by, _)| by.to_string()).collect(), named.collect()),
            (self.back_and_forth.iter().map(|(column, rows)| format!("{column} {rows} 2")).collect(), loops.collect()),
            (
                self.source.iter().map(|group| self.service.id_of(&self.groups, &format!("G{group}"))).collect(),
                sources.collect(),
            ),
        ]
    }
}

/// Prints the table in docs/insights.md. `DVDELTA_TRIALS` sets the number of nights.
#[tokio::test]
async fn seeded_nights_name_what_was_planted_and_nothing_else() {
    let nights: u64 = std::env::var("DVDELTA_TRIALS").map_or(4, |number| number.parse().unwrap());
    let mut outcomes = [const { Vec::new() }; 3];
    for seed in 0..nights {
        let rig = Rig::new();
        let mut night = Night::new(&rig, Rng::with_seed(seed).fork());
        let others = ["name", "fax", "emailaddress1", "statecode", "statuscode", "exchangerate", "cr1_legacynumber"];
        rig.baseline("account", &[&BY_PEOPLE[..], &others].concat()).await;
        for table in [&night.groups, &night.items] {
            rig.baseline(table, &["cr1_text1", "cr1_text2"]).await;
        }
        for round in 0..ROUNDS {
            night.round(round);
            rig.fetch_all().await;
        }
        outcomes.iter_mut().zip(night.judge(&gathered(&rig, None).1)).for_each(|(all, one)| all.push(one));
    }
    println!("| Planted | Named | Nights with a false one |\n|---|---|---|");
    for (what, nights) in ["Writer", "Loop", "Source"].into_iter().zip(&outcomes) {
        let planted = nights.iter().filter(|(planted, _)| !planted.is_empty()).count();
        let found = nights.iter().filter(|(planted, named)| !planted.is_disjoint(named)).count();
        let wrong = nights.iter().filter(|(planted, named)| !named.is_subset(planted)).count();
        println!("| {what} | {found} of {planted} | {wrong} of {} |", nights.len());
    }
    let misjudged = outcomes.iter().flatten().filter(|(planted, named)| planted != named).collect_vec();
    assert!(misjudged.is_empty(), "{misjudged:#?}");
}
