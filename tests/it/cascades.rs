//! Cascades: the demo's cases, and how often seeded ones are found and false ones named.

use dvdelta::demo::{CUSTOMERS, Experiment, VENDORS};
use dvdelta::insight::{Cascade, Extent, Insights, Mask, cascades_of_each, find_cascades};
use dvdelta::model::{History, Mode};
use dvdelta::session::{Session, SessionError};
use fastrand::Rng;
use itertools::Itertools;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::support::made_up::{COMPANY, MadeUp, Spread, column_name, value_text};
use crate::support::{Rig, Start};

async fn cascades_of_next_fetch(rig: &Rig, tracker: &str) -> Vec<Cascade> {
    let fetch = rig.fetch(tracker).await;
    find_cascades(&rig.session(), &rig.history(tracker), &fetch).unwrap()
}

async fn with_all_columns(table: &str) -> Rig {
    let rig = Rig::new();
    let phone = if table == CUSTOMERS { "mserp_primarycontactphone" } else { "mserp_primaryphonenumber" };
    rig.start(Start { all_columns: true, ..Start::new(table, &[phone, "mserp_creditlimit"]) }).await;
    rig
}

#[tokio::test]
async fn renamed_payment_terms_are_a_cascade_within_one_company() {
    let rig = with_all_columns(VENDORS).await;
    rig.service.run(Experiment::RenameTerms, None);
    rig.service.update(VENDORS, &rig.service.id_of(VENDORS, "Iris Welding"), &[("mserp_creditlimit", "1")]);
    let cascade = cascades_of_next_fetch(&rig, VENDORS).await.into_iter().exactly_one().unwrap();
    assert_eq!(cascade.short(&Mask::off()), "likely cascade: Payment terms = Net30 in usmf");
    assert!(
        cascade
            .sentence(&Mask::off())
            .starts_with("30 of 30 rows with Payment terms = Net30 in usmf came back; 1 of 570 others did.")
    );
    let json = serde_json::to_value(&cascade).unwrap();
    let keys = ["table", "fetch", "column", "value", "company", "returned", "total"].map(|key| &json[key]);
    assert_eq!(json!(keys), json!([VENDORS, 1, "mserp_defaultpaymenttermsname", "Net30", "usmf", 30, 30]));
}

#[tokio::test]
async fn six_customers_get_weaker_words() {
    for experiment in [Experiment::RenameGroup, Experiment::BusyMorning] {
        let rig = with_all_columns(CUSTOMERS).await;
        rig.service.run(experiment, None);
        let cascade = cascades_of_next_fetch(&rig, CUSTOMERS).await.into_iter().exactly_one().unwrap();
        assert_eq!(cascade.short(&Mask::off()), "possible cascade: Customer group = Gold");
        assert_eq!((cascade.returned, cascade.total, cascade.company.as_deref()), (2, 2, Some("usmf")));
        assert!(cascade.sentence(&Mask::off()).ends_with("it may be chance."));
    }
}

#[tokio::test]
async fn a_whole_table_touch_names_no_column() {
    let rig = with_all_columns(VENDORS).await;
    rig.service.run(Experiment::TouchTable, None);
    let touch = cascades_of_next_fetch(&rig, VENDORS).await.into_iter().exactly_one().unwrap();
    assert_eq!(
        (touch.short(&Mask::off()).as_str(), touch.returned, touch.total),
        ("likely whole-table touch", 600, 600)
    );
    let json = serde_json::to_value(&touch).unwrap();
    assert!(json["column"].is_null() && json["value"].is_null() && json["company"].is_null());
}

#[tokio::test]
async fn rows_that_were_just_given_one_value_are_no_cascade() {
    let rig = with_all_columns(VENDORS).await;
    for id in rig.service.ids(VENDORS).iter().step_by(17) {
        rig.service.update(VENDORS, id, &[("mserp_addresscity", "\"Lund\"")]);
    }
    assert_eq!(cascades_of_next_fetch(&rig, VENDORS).await, []);
    assert_eq!(rig.history(VENDORS).fetches[1].counts.unchanged, 36);
}

#[tokio::test]
async fn rows_that_were_written_are_no_cascade() {
    let rig = Rig::new();
    let ids = rig.service.add_rows("account", 300);
    rig.start(Start { ignored: &["ownerid", "createdon", "description"], ..Start::new("account", &["name"]) }).await;
    let rows = rig.service.rows("account");
    let owned = rows.iter().filter(|(_, row)| row["_ownerid_value"] == rows[&ids[0]]["_ownerid_value"]).collect_vec();
    for column in ["fax", "description"] {
        owned.iter().for_each(|(id, _)| rig.service.update("account", id, &[(column, "\"1\"")]));
        assert_eq!(cascades_of_next_fetch(&rig, "account").await, []);
    }
    ids.iter().for_each(|id| rig.service.touch("account", id));
    assert_eq!(cascades_of_next_fetch(&rig, "account").await, []);
    assert_eq!(rig.history("account").fetches[1].counts.unchanged, owned.len() as u64);
}

#[test]
fn many_small_groups_in_one_column_are_one_finding() {
    let columns = [Spread::Even(1), Spread::Unique, Spread::Runs(5), Spread::Even(25)];
    let mut table = MadeUp::new(5000, &columns, &mut Rng::with_seed(1));
    let returns = |row: &Vec<u32>| row[2].is_multiple_of(33) || row[3] == 7;
    let history = table.fetch(&table.rows.iter().positions(returns).map(|row| (row, false)).collect_vec());
    let found = cascades_of_each(&table.session, &history, &[&history.fetches[1]], &CancellationToken::new())
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(found.cascades.iter().map(|it| it.short(&Mask::off())).collect_vec(), ["likely cascade: c3 = value 7"]);
    let small = found.small_groups.unwrap();
    assert_eq!((small.column.as_str(), small.groups, small.changes), ("c2", 31, 155));
}

#[tokio::test]
async fn only_a_feed_on_a_whole_snapshot_has_cascades() {
    let rig = Rig::new();
    let token = rig.service.token_for(VENDORS);
    rig.start(Start { token: Some(&token), ..Start::new(VENDORS, &["mserp_defaultpaymenttermsname"]) }).await;
    rig.start(Start { mode: Mode::Compare, ..Start::new("account", &["fax"]) }).await;
    for _ in 0..2 {
        rig.service.run(Experiment::RenameTerms, None);
        rig.service.run(Experiment::TouchTable, Some("account"));
        assert_eq!(cascades_of_next_fetch(&rig, VENDORS).await, []);
        assert_eq!(cascades_of_next_fetch(&rig, "account").await, []);
    }
    assert_eq!(rig.history(VENDORS).fetches[2].counts.unchanged, 30);
    assert!(rig.history("account").fetches[2].counts.unchanged > 30);
}

/// The cascades of every fetch but the baseline, sought in one go. The order in which they are asked for must not matter.
fn cascades_of_all(session: &Session, history: &History) -> Vec<Vec<Cascade>> {
    let mut fetches = history.fetches[1..].iter().collect_vec();
    let cancel = CancellationToken::new();
    let ascending: Vec<_> =
        cascades_of_each(session, history, &fetches, &cancel).map_ok(|it| it.cascades).try_collect().unwrap();
    fetches.reverse();
    let descending: Vec<_> =
        cascades_of_each(session, history, &fetches, &cancel).map_ok(|it| it.cascades).try_collect().unwrap();
    assert_eq!(ascending, descending.into_iter().rev().collect_vec());
    cancel.cancel();
    assert!(matches!(cascades_of_each(session, history, &fetches, &cancel).next(), Some(Err(SessionError::Cancelled))));
    ascending
}

#[tokio::test]
async fn a_group_is_counted_as_it_stood_at_each_fetch() {
    const TERMS: &str = "mserp_defaultpaymenttermsname";
    let rig = with_all_columns(VENDORS).await;
    let mut sizes = Vec::new();
    let members = |is_member: bool| {
        let in_usmf = rig.service.rows(VENDORS).into_iter().filter(|(_, row)| row["mserp_dataareaid"] == "\"usmf\"");
        in_usmf.filter(|(_, row)| (row[TERMS] == "\"Net30\"") == is_member).map(|(id, _)| id).collect_vec()
    };
    for round in 0..4 {
        let inside = members(true);
        let outside = members(false);
        rig.service.delete(VENDORS, &inside[0]);
        rig.service.update(VENDORS, &inside[1], &[(TERMS, "\"Net60\"")]);
        outside[..round].iter().for_each(|id| rig.service.update(VENDORS, id, &[(TERMS, "\"Net30\"")]));
        if round % 2 == 0 {
            rig.fetch(VENDORS).await;
            sizes.push(vec![]);
        }
        rig.service.run(Experiment::RenameTerms, None);
        rig.fetch(VENDORS).await;
        sizes.push(vec![members(true).len() as u64]);
    }
    let totals = |cascades: Vec<Cascade>| cascades.iter().map(|cascade| cascade.total).collect_vec();
    assert_eq!(cascades_of_all(&rig.session(), &rig.history(VENDORS)).into_iter().map(totals).collect_vec(), sizes);
}

const GROUP: usize = 2;
const TERMS: usize = 3;
const SMALL: usize = 4;
const ORDER: usize = 12;
const COLUMNS: [Spread; 14] = [
    Spread::Even(3),
    Spread::Unique,
    Spread::Even(25),
    Spread::Even(12),
    Spread::Even(250),
    Spread::Within(GROUP, 4),
    Spread::Copy(GROUP),
    Spread::Even(1),
    Spread::Even(2),
    Spread::Skewed(40),
    Spread::Skewed(400),
    Spread::Unique,
    Spread::Runs(5),
    Spread::Runs(10),
];

/// The rows with a value in a column, perhaps in one company only. Without a column, all rows.
#[derive(Clone, Copy, Default)]
struct Planted {
    mark: Option<(usize, u32)>,
    company: Option<u32>,
}

impl Planted {
    fn like(row: &[u32], column: usize) -> Self {
        Self { mark: Some((column, row[column])), company: None }
    }

    fn holds(self, row: &[u32]) -> bool {
        self.mark.is_none_or(|(column, value)| row[column] == value)
            && self.company.is_none_or(|company| row[COMPANY] == company)
    }

    fn is(self, cascade: &Cascade, rows: &[Vec<u32>]) -> bool {
        let members = || rows.iter().filter(|row| self.holds(row));
        let company = members().map(|row| row[COMPANY]).all_equal_value().ok().filter(|_| self.mark.is_some());
        cascade.column == self.mark.map(|(column, _)| column_name(column))
            && cascade.value == self.mark.map(|(_, value)| format!("\"{}\"", value_text(value)))
            && cascade.company == company.map(value_text)
            && cascade.total == members().count() as u64
    }
}

struct Scenario {
    name: &'static str,
    /// From three rows drawn at random.
    plant: fn([&[u32]; 3]) -> Vec<Planted>,
    /// The chance that a row of a planted group comes back, and that any other does.
    reach: f64,
    noise: fn(&[u32]) -> f64,
    /// The share of the returned rows that are updated.
    updated: f64,
    least_found_percent: usize,
}

impl Scenario {
    fn returned(&self, planted: &[Planted], rows: &[Vec<u32>], dice: &mut Rng) -> Vec<(usize, bool)> {
        let chance =
            |row: &[u32]| if planted.iter().any(|one| one.holds(row)) { self.reach } else { (self.noise)(row) };
        let returned = rows.iter().positions(|row| dice.f64() < chance(row)).collect_vec();
        returned.into_iter().map(|row| (row, dice.f64() < self.updated)).collect()
    }
}

fn scenarios() -> Vec<Scenario> {
    let one: fn([&[u32]; 3]) -> Vec<Planted> = |[row, ..]| vec![Planted::like(row, GROUP)];
    let none: fn([&[u32]; 3]) -> Vec<Planted> = |_| Vec::new();
    let scenario = |name, plant, reach, noise, least_found_percent| Scenario {
        name,
        plant,
        reach,
        noise,
        updated: 0.1,
        least_found_percent,
    };
    vec![
        scenario("One group of about 40, 2% noise", one, 1.0, |_| 0.02, 99),
        scenario("The same, 30% noise", one, 1.0, |_| 0.3, 95),
        scenario("The same, 2% noise, 3% of the group absent", one, 0.97, |_| 0.02, 90),
        scenario(
            "One value in one company, about 28 rows, 2% noise",
            |[row, ..]| vec![Planted { company: Some(row[COMPANY]), ..Planted::like(row, TERMS) }],
            1.0,
            |_| 0.02,
            99,
        ),
        scenario(
            "Three groups, in two columns, 2% noise",
            |[a, b, c]| {
                vec![
                    Planted::like(a, GROUP),
                    Planted::like(c, TERMS),
                    Planted { mark: Some((GROUP, (a[GROUP] + 1 + b[TERMS]) % 25)), company: None },
                ]
            },
            1.0,
            |_| 0.02,
            99,
        ),
        scenario("One whole company, 2% noise", |[row, ..]| vec![Planted::like(row, COMPANY)], 1.0, |_| 0.02, 99),
        scenario("One group of about 5, no noise", |[row, ..]| vec![Planted::like(row, SMALL)], 1.0, |_| 0.0, 70),
        scenario("The same, 2% noise", |[row, ..]| vec![Planted::like(row, SMALL)], 1.0, |_| 0.02, 25),
        scenario("97% of the table", |_| vec![Planted::default()], 0.97, |_| 0.0, 99),
        scenario("Noise only, 0.3%", none, 1.0, |_| 0.003, 0),
        scenario("Noise only, 5%", none, 1.0, |_| 0.05, 0),
        scenario("Noise only, 50%", none, 1.0, |_| 0.5, 0),
        scenario("Noise only, 85%", none, 1.0, |_| 0.85, 0),
        scenario("Noise only, 80% of one company", none, 1.0, |row| if row[COMPANY] == 0 { 0.8 } else { 0.0 }, 0),
        scenario(
            "The 5-line orders of one customer, whose column is not fetched",
            none,
            1.0,
            |row| f64::from(row[ORDER].is_multiple_of(13)),
            0,
        ),
        scenario("The same, 2% noise", none, 1.0, |row| if row[ORDER].is_multiple_of(13) { 1.0 } else { 0.02 }, 0),
        scenario("The same, only four orders", none, 1.0, |row| f64::from(row[ORDER].is_multiple_of(50)), 0),
        scenario(
            "100 consecutive rows, which share their orders and batches",
            none,
            1.0,
            |row| f64::from((61..81).contains(&row[ORDER])),
            0,
        ),
        Scenario {
            updated: 1.0,
            ..scenario("One group, all of it written", none, 1.0, |row| f64::from(row[GROUP] == 3), 0)
        },
    ]
}

/// Prints the table in docs/insights.md. `DVDELTA_TRIALS` sets the number of fetches for each line.
#[test]
fn seeded_cascades_are_found_and_false_ones_are_rare() {
    let trials: usize = std::env::var("DVDELTA_TRIALS").map_or(20, |number| number.parse().unwrap());
    println!("| What came back | Groups found | Fetches with a false cascade |\n|---|---|---|");
    let mut dice = Rng::with_seed(7);
    let mut all_false = 0;
    let mut too_few = Vec::new();
    for scenario in scenarios() {
        let mut sought = 0;
        let mut found = 0;
        let mut with_false = 0;
        for trials in &(0..trials).chunks(10) {
            let mut table = MadeUp::new(1000, &COLUMNS, &mut dice);
            for _ in trials {
                let planted = (scenario.plant)([(); 3].map(|()| dice.choice(&table.rows).unwrap().as_slice()));
                let history = table.fetch(&scenario.returned(&planted, &table.rows, &mut dice));
                let named = find_cascades(&table.session, &history, history.latest().unwrap()).unwrap();
                let hits = planted.iter().filter(|one| named.iter().any(|name| one.is(name, &table.rows))).count();
                sought += planted.len();
                found += hits;
                with_false += usize::from(named.len() > hits);
            }
        }
        let found_words = if sought == 0 { String::new() } else { format!("{found} of {sought}") };
        println!("| {} | {found_words} | {with_false} of {trials} |", scenario.name);
        all_false += with_false;
        too_few.extend((found * 100 < sought * scenario.least_found_percent).then_some(scenario.name));
    }
    assert_eq!(too_few, [""; 0]);
    assert!(all_false * 200 <= trials * scenarios().len(), "more than 0.5% of fetches had a false cascade");
}

#[test]
fn a_complete_part_of_a_group_that_fell_short_is_not_named() {
    let columns = [Spread::Even(1), Spread::Unique, Spread::Even(10), Spread::Within(GROUP, 5)];
    let mut table = MadeUp::new(1000, &columns, &mut Rng::with_seed(1));
    let returns = |(number, row): (usize, &Vec<u32>)| row[GROUP] == 0 && (row[3] == 0 || number % 4 != 0);
    let history = table.fetch(&table.rows.iter().enumerate().positions(returns).map(|row| (row, false)).collect_vec());
    assert_eq!(find_cascades(&table.session, &history, &history.fetches[1]).unwrap(), []);
}

#[test]
fn one_group_that_is_nearly_the_whole_table_is_named() {
    let mut table = MadeUp::new(
        1000,
        &[Spread::Even(2), Spread::Unique, Spread::Even(20), Spread::Even(1)],
        &mut Rng::with_seed(1),
    );
    table.rows.iter_mut().take(40).for_each(|row| row[3] = 1);
    table.fetch(&(0..40).map(|row| (row, true)).collect_vec());
    let history = table.fetch(&(40..1000).map(|row| (row, false)).collect_vec());
    let named = find_cascades(&table.session, &history, &history.fetches[2]).unwrap();
    assert_eq!(named.iter().map(|cascade| cascade.short(&Mask::off())).collect_vec(), ["likely cascade: c3 = value 0"]);
}

/// So wide that the sample holds only some of the unchanged rows. Each fetch must yield exactly its planted groups.
#[test]
fn counts_are_exact_when_candidates_come_from_a_sample() {
    let more = [Spread::Unique, Spread::Even(5), Spread::Skewed(5000), Spread::Even(100_000)].into_iter().cycle();
    let columns = COLUMNS.into_iter().chain(more).take(200).collect_vec();
    let mut table = MadeUp::new(3000, &columns, &mut Rng::with_seed(2));
    type Returns = fn(usize, &[u32]) -> bool;
    let fetches: [(&str, Returns, usize); 5] = [
        ("one small group", |_, row| row[SMALL] == 7, 1),
        ("a fifth of the rows, in five groups", |_, row| row[GROUP] < 5, 5),
        ("a fifth of the rows, scattered", |number, _| number % 5 == 0, 0),
        ("four fifths of the rows, in twenty groups", |_, row| row[GROUP] < 20, 20),
        ("all rows", |_, _| true, 1),
    ];
    for (name, returns, groups) in fetches {
        let returned = table.rows.iter().enumerate().filter(|(number, row)| returns(*number, row));
        let history = table.fetch(&returned.map(|(number, _)| (number, false)).collect_vec());
        let fetch = history.latest().unwrap();
        let named = find_cascades(&table.session, &history, fetch).unwrap();
        let insights = Insights::gather(
            &table.session,
            std::slice::from_ref(&history),
            Extent { fetch: Some(fetch.number), ..Extent::default() },
            &Default::default(),
        )
        .unwrap();
        assert_eq!((named.len(), &insights.cascades), (groups, &named), "{name}");
        let explained: u64 = named.iter().map(|cascade| cascade.total).sum();
        assert_eq!(explained, if groups == 0 { 0 } else { fetch.counts.unchanged }, "{name}");
    }
}

/// The table is long enough for the pass over it to drop groups on its way.
#[test]
fn rows_that_stayed_count_for_each_fetch_of_a_shared_pass() {
    let mut dice = Rng::with_seed(3);
    let mut table = MadeUp::new(40_000, &COLUMNS[..=SMALL], &mut dice);
    let scenario = Scenario { reach: 0.95, noise: |_| 0.01, ..scenarios().remove(0) };
    let one = Planted { mark: Some((GROUP, 1)), company: None };
    let other = Planted::like(&table.rows[0], TERMS);
    let planted = [one, Planted { company: Some(1), ..other }, one, other];
    let histories = planted.map(|planted| table.fetch(&scenario.returned(&[planted], &table.rows, &mut dice)));
    for (planted, named) in planted.iter().zip_eq(cascades_of_all(&table.session, &histories[3])) {
        assert!(matches!(&named[..], [it] if planted.is(it, &table.rows) && it.returned < it.total), "{named:?}");
    }
}
