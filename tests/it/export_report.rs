//! The report, with and without the data.

use std::collections::BTreeSet;
use std::fs;

use dvdelta::demo::{CUSTOMERS, Experiment, VENDORS};
use dvdelta::export::{Options, Source};
use regex::Regex;

use crate::export::{all_changes, export, snapshot};
use crate::support::{Rig, Start};

fn report(rig: &Rig, sources: &[Source], without_data: bool) -> String {
    fs::read_to_string(export(rig, sources, "report.html", Options { overwrite: true, without_data }).unwrap().0)
        .unwrap()
}

#[tokio::test]
async fn findings_come_first_and_values_stay_text() {
    let rig = Rig::new();
    let history = rig.baseline(CUSTOMERS, &["mserp_name", "mserp_customergroupid", "mserp_primarycontactphone"]).await;
    rig.service.run(Experiment::RenameGroup, None);
    let name = r#""<script src=//a.example></script>""#;
    rig.service.update(CUSTOMERS, &rig.service.id_of(CUSTOMERS, "Tomas Berg"), &[("mserp_name", name)]);
    rig.fetch(CUSTOMERS).await;
    rig.session().set_note(history.tracker.id, 1, "renamed <img src=x> Gold").unwrap();

    let html = report(&rig, &[all_changes(&rig, CUSTOMERS)], false);
    let findings = &html[..html.find("<h2>Fetches").unwrap()];
    assert!(findings.contains("2 of them (67%)") && findings.contains("Gold"), "{findings}");
    let request = rig.session().requests(history.tracker.id, 1).unwrap().remove(0).request_id.unwrap();
    for expected in ["default-src 'none'", "<del>&#34;Tomas Berg&#34;</del>", "renamed &#60;img", &request] {
        assert!(html.contains(expected), "{expected} is not in {html}");
    }
    assert_eq!(Regex::new(r"<(script|img|link|iframe|a)\b|url\(|@import|Left out").unwrap().find(&html), None);
}

#[tokio::test]
async fn a_large_session_gives_a_small_report_that_says_what_it_lacks() {
    let rig = Rig::new();
    rig.start(Start { all_columns: true, ..Start::new("account", &["name"]).pages_of(25) }).await;
    rig.service.add_rows("account", 2000);
    rig.service.delete("account", &rig.service.id_of("account", "Cedar Logistics"));
    rig.fetch("account").await;

    let html = report(&rig, &[all_changes(&rig, "account")], false);
    assert!(html.len() < 300_000, "{}", html.len());
    assert!(html.contains("lists 200 of 2,001 rows") && html.contains("lists 60 of "));
    assert!(html.contains("- deleted</span></td>"), "the one deletion is among the rows");
}

#[tokio::test]
async fn without_the_data_no_original_value_remains() {
    let rig = Rig::new();
    let tables = ["account", CUSTOMERS, VENDORS];
    rig.start(Start { all_columns: true, ..Start::new("account", &["telephone1", "creditlimit", "ownerid"]) }).await;
    rig.start(Start { all_columns: true, ..Start::new(CUSTOMERS, &["mserp_primarycontactphone"]) }).await;
    rig.start(Start { all_columns: true, ..Start::new(VENDORS, &["mserp_creditlimit"]) }).await;
    use Experiment::*;
    let rounds: [&[Experiment]; 5] = [
        &[RenameGroup, RenameTerms, KeepsReturning],
        &[BusyMorning, AuditedEdit],
        &[BulkUpdate],
        &[OneAction],
        &[Delete],
    ];
    for experiments in rounds {
        experiments.iter().for_each(|experiment| drop(rig.service.run(*experiment, None)));
        for table in tables {
            let fetch = rig.fetch(table).await;
            rig.session().set_note(rig.history(table).tracker.id, fetch.number, "asked by Priya").unwrap();
        }
    }
    let messages = rig.folder.path().join("messages.jsonl");
    fs::write(&messages, rig.service.messages()).unwrap();
    dvdelta::insight::import_events(&rig.session(), &[messages], &Default::default()).unwrap();

    let session = rig.session();
    let mut originals = BTreeSet::from(["Priya", "127.0.0.1", "“test”"].map(str::to_owned));
    for history in session.histories().unwrap() {
        let tracker = &history.tracker;
        originals.extend([tracker.taken_by.label(), tracker.taken_by.id.to_string()]);
        for fetch in &history.fetches {
            originals
                .extend(session.requests(tracker.id, fetch.number).unwrap().into_iter().flat_map(|it| it.request_id));
            let collect = |_, row: dvdelta::model::Row<'_>| {
                let texts = row.cells().flat_map(|cell| [cell.value, cell.label]).filter_map(|value| value.text());
                originals.extend(texts.map(String::from).chain([row.id().to_owned()]));
                Ok::<_, dvdelta::session::SessionError>(())
            };
            session.for_each_row(tracker.id, &fetch.versions, |_| true, collect).unwrap();
        }
    }
    // A count or a stand-in's number can equal a small whole number by chance.
    originals.retain(|text| text.parse::<u32>().map_or(!text.is_empty(), |number| number >= 1000));

    let tags = Regex::new(r"(?s)<style>.*</style>|<[^>]*>").unwrap();
    let leaks = |html: &str| {
        let text = tags.replace_all(html, " ");
        let is_word = |at: usize, original: &str| {
            let neighbours = [text[..at].chars().next_back(), text[at + original.len()..].chars().next()];
            !neighbours.into_iter().flatten().any(char::is_alphanumeric)
        };
        let found = |original: &&String| text.match_indices(*original).any(|(at, _)| is_word(at, original));
        originals.iter().filter(found).cloned().collect::<Vec<_>>()
    };
    let changes = tables.map(|table| all_changes(&rig, table));
    let open = leaks(&report(&rig, &changes, false));
    for expected in ["Gold", "usmf", "Net30", "Dana Ruiz", "Priya", "Birch Cycles", "127.0.0.1", "“test”"] {
        assert!(open.iter().any(|leak| leak == expected), "the search misses {expected}");
    }
    assert_eq!(
        leaks(&report(
            &rig,
            &tables.map(|table| snapshot(&rig, table, rig.history(table).latest().unwrap().number)),
            true
        )),
        [""; 0]
    );
    let masked = report(&rig, &changes, true);
    assert_eq!(leaks(&masked), [""; 0]);

    let cascade = Regex::new(r"Customer group = (Value \d+)").unwrap();
    let stand_ins: Vec<_> = cascade.captures_iter(&masked).map(|found| found[1].to_owned()).collect();
    assert!(stand_ins.len() > 2 && stand_ins.iter().all(|it| *it == stand_ins[0]), "{stand_ins:?}");
}
