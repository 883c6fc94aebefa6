//! Whatever is written, and however it is reported, the verdicts are the naive model's.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use dvdelta::model::{Counts, Mode};
use itertools::Itertools;

use super::naive::Naive;
use super::seeds;
use super::writer::Writer;
use crate::support::{Rig, Start, Tap};

const ROUNDS: u32 = 6;

#[tokio::test]
async fn every_verdict_equals_the_naive_models() {
    let mut seen = BTreeSet::new();
    for seed in seeds(15) {
        let mut rig = Rig::new();
        let tap = Tap::insert(&mut rig).await;
        let writer = Arc::new(Mutex::new(Writer::new(seed, &rig)));
        let subject = writer.lock().unwrap().subject;
        let mut naive = Naive::default();
        let table = subject.table;
        for number in 0..=ROUNDS {
            let (start, is_quiet) = {
                let mut writer = writer.lock().unwrap();
                rig.service.set_quirks(writer.quirks());
                let count = writer.random.usize(..25);
                let added = writer.random.usize(..150);
                writer.write(&rig.service, count);
                rig.service.add_rows(table, if writer.page_size > 20 && number == 2 { added } else { 0 });
                (writer.start(&subject), number == ROUNDS || writer.random.bool())
            };
            Writer::write_between(&writer, &rig.service, move |_| !is_quiet);
            match number {
                0 => drop(rig.start(start).await),
                _ => drop(rig.fetch(table).await),
            }
            let tracker = rig.history(table).tracker;
            naive.apply(&tracker.layout, tap.take());
            assert_eq!(rig.snapshot(table, number), naive.table(), "fetch {number}");
            if is_quiet {
                rig.assert_snapshot_equals_service(table);
            }

            let position = writer.lock().unwrap().random.usize(..tracker.layout.columns.len());
            let column = &tracker.layout.columns[position].logical_name;
            rig.set_compared(table, column, !tracker.compared.contains(position));
            seen.extend(assert_all_history(&rig, table, &naive));
        }
    }
    assert_eq!(seen.len(), 9, "some verdict never came up: {seen:?}");
}

/// Returns the verdicts that it met.
fn assert_all_history(rig: &Rig, table: &str, naive: &Naive) -> Vec<String> {
    let history = rig.history(table);
    let columns = &history.tracker.layout.columns;
    let compared = history.tracker.compared.iter().map(|position| columns[position].property.as_str()).collect_vec();
    let mut seen = Vec::new();
    for (fetch, round) in history.fetches.iter().zip(&naive.rounds).skip(1) {
        let changes = rig.changes(table, fetch.number);
        let mut counts = Counts::default();
        assert_eq!(round.found(&changes), round.expected(&compared), "fetch {}", fetch.number);
        changes.iter().for_each(|change| counts[change.kind] += 1);
        assert_eq!(fetch.counts, counts);
        seen.extend(crate::support::verdicts(&changes));
    }
    seen
}

#[tokio::test]
async fn a_comparing_tracker_lists_exactly_the_rows_that_differ() {
    for seed in seeds(6) {
        let rig = Rig::new();
        let mut writer = Writer::new(seed, &rig);
        let subject = writer.subject;
        let layout = rig.start(Start { mode: Mode::Compare, ..writer.start(&subject) }).await.tracker.layout;
        for _ in 0..3 {
            let before = rig.service_table(subject.table);
            writer.write(&rig.service, 20);
            rig.service.set_quirks(writer.quirks());
            let after = rig.service_table(subject.table);
            let differing = before.keys().merge(after.keys()).dedup().filter(|key| before.get(*key) != after.get(*key));
            let changes = rig.fetch_changes(subject.table).await;
            let listed = changes.iter().map(|change| crate::support::row_key(&layout, change.record().unwrap()));
            assert_eq!(listed.sorted().collect_vec(), differing.cloned().collect_vec());
            rig.assert_snapshot_equals_service(subject.table);
        }
    }
}
