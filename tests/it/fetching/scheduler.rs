//! How many requests go at once.

use std::sync::Arc;
use std::time::Duration;

use dvdelta::demo::{Conflict, Fault, FaultKind, Gate, Quirks};
use dvdelta::tracking::Operation;
use futures_util::future::{join_all, try_join_all};
use tokio::sync::Semaphore;

use crate::support::{Rig, Start};

#[tokio::test]
async fn page_reads_follow_the_hint_and_light_requests_go_24_at_once() {
    for (hint, pages_at_once) in [(None, 4), (Some(2), 2), (Some(8), 8)] {
        let rig = Rig::new();
        rig.service.set_parallelism_hint(hint);
        let tables = rig.service.add_small_tables(30, 2);
        let plans = try_join_all(tables.iter().map(|table| rig.plan(Start::new(table, &["cr1_text1"])))).await.unwrap();
        let job = rig.job().await;
        // The gates open only once that many requests are in hand together.
        let peak_of = async |expected: usize, work: &mut (dyn Future<Output = ()> + Unpin)| {
            let gates: Vec<Gate> = (0..expected).map(|_| Gate::new()).collect();
            gates.iter().for_each(|gate| rig.service.inject(Fault::new(FaultKind::Stall(gate.clone()))));
            rig.service.set_delay(Duration::from_millis(5));
            let release = async {
                join_all(gates.iter().map(Gate::reached)).await;
                gates.iter().for_each(Gate::release);
            };
            rig.service.clear_requests();
            tokio::time::timeout(Duration::from_secs(45), async { tokio::join!(work, release) }).await.unwrap();
            rig.service.most_requests_at_once()
        };
        let baselines = async { drop(job.start_all(plans).await.unwrap()) };
        assert_eq!(peak_of(pages_at_once, &mut Box::pin(baselines)).await, pages_at_once);
        let fetch =
            async { drop(job.perform(&Operation::Fetch { note: None }, rig.session().trackers().unwrap()).await) };
        assert_eq!(peak_of(24, &mut Box::pin(fetch)).await, 24);
    }
}

#[tokio::test]
async fn a_slow_table_holds_no_other_up() {
    let rig = Rig::new();
    let tables = rig.service.add_small_tables(60, 1);
    rig.succeeds("baseline cr1_extra* --env ENV");
    let trackers = rig.session().trackers().unwrap();
    let gate = Gate::new();
    let first = format!("/{}?", trackers[0].layout.table.entity_set);
    rig.service.inject(Fault::new(FaultKind::Stall(gate.clone())).matching(&first));
    let asked = Arc::new(Semaphore::new(0));
    let counter = Arc::clone(&asked);
    rig.service.on_request(move |_, request| counter.add_permits(request.table.iter().count()));

    let job = rig.job().await;
    let release_last = async {
        let _all =
            tokio::time::timeout(Duration::from_secs(45), asked.acquire_many(tables.len() as u32)).await.unwrap();
        gate.release();
    };
    let (reports, ()) = tokio::join!(job.perform(&Operation::Fetch { note: None }, trackers), release_last);
    assert!(reports.unwrap().iter().all(|report| report.fetches[0].number == 1));
}

#[tokio::test]
async fn many_large_deltas_take_turns_and_all_arrive() {
    let rig = Rig::new();
    let tables = rig.service.add_small_tables(30, 1);
    rig.succeeds("baseline cr1_extra* --env ENV");
    rig.service.set_quirks(Quirks { row_and_deletion: Some(Conflict::RowFirst), ..Quirks::default() });
    let long = format!("\"{}\"", "x".repeat(600_000));
    for table in &tables {
        rig.service.create(table, &[("cr1_text1", &long)]);
        // Settling this takes a light request, while the other tables wait with theirs.
        rig.service.delete(table, &rig.service.add_rows(table, 1)[0]);
    }
    let job = rig.job().await;
    let fetching = job.perform(&Operation::Fetch { note: None }, rig.session().trackers().unwrap());
    let reports = tokio::time::timeout(Duration::from_secs(90), fetching).await.unwrap().unwrap();
    assert!(reports.iter().all(|report| report.fetches[0].outcome() == "1 created, 1 deleted"));
}
