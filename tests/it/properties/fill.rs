//! Whatever is written during a fill, and wherever it is killed, no earlier copy is false and no row is lost.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use dvdelta::demo::{Controls, Fault, FaultKind, Gate, MadeToken, Quirks};
use dvdelta::model::{Kind, Row};
use fastrand::Rng;

use super::seeds;
use crate::support::Rig;

const TABLE: &str = "account";
const RECORD: &str = "record account --env ENV --columns fax --page-size 40";
const FILL: &str = "record --fill";
const FETCH: &str = "fetch";

/// The naive model: every value that each row's fax has had since the start. Each write gives it a new one.
struct Model {
    random: Rng,
    faxes: BTreeMap<String, Vec<String>>,
    created: BTreeSet<String>,
    deleted: BTreeSet<String>,
    /// Only the feed reports deletions, and only a poll looks back for late commits.
    is_polled: bool,
    open_transaction: Option<(String, u64)>,
    writes: u32,
}

impl Model {
    fn write(&mut self, service: &Controls) {
        self.writes += 1;
        let fax = format!("\"{}\"", self.writes);
        let id = self.random.choice(service.ids(TABLE)).unwrap();
        match self.random.u8(..8) {
            0 => {
                let id = service.create(TABLE, &[("fax", &fax)]);
                self.created.insert(id.clone());
                self.faxes.insert(id, vec![fax]);
            }
            _ if self.open_transaction.as_ref().is_some_and(|(locked, _)| *locked == id) => {}
            1 if self.is_polled => {
                self.commit(service);
                self.open_transaction = Some((id, service.skip_versions(1)));
            }
            1 => {
                service.delete(TABLE, &id);
                self.deleted.insert(id);
            }
            _ => {
                service.update(TABLE, &id, &[("fax", &fax)]);
                self.faxes.entry(id).or_default().push(fax);
            }
        }
    }

    fn commit(&mut self, service: &Controls) {
        if let Some((id, version)) = self.open_transaction.take() {
            let fax = format!("\"late {version}\"");
            service.commit_late(TABLE, &id, &[("fax", &fax)], version);
            self.faxes.entry(id).or_default().push(fax);
        }
    }

    /// Returns the kinds that it met.
    fn assert_history(&self, rig: &Rig) -> Vec<Kind> {
        let history = rig.history(TABLE);
        let column = history.tracker.layout.position("fax").unwrap();
        let mut last_listed = BTreeMap::new();
        let mut kinds = Vec::new();
        for change in history.fetches.iter().skip(1).flat_map(|fetch| rig.changes(TABLE, fetch.number)) {
            let id = change.id.to_string();
            let place = |row: Row<'_>| {
                self.faxes[&id]
                    .iter()
                    .position(|fax| fax == row.cell(column).value.json())
                    .expect("a value that it had")
            };
            let before = change.before().map(place);
            let after = change.after().map(place);
            let earlier = last_listed.insert(id.clone(), after).flatten();
            match change.kind {
                Kind::Created => assert!(self.created.contains(&id) && earlier.is_none(), "{id} is not new"),
                Kind::Returned => assert!(!self.created.contains(&id) && after > Some(0) && earlier.is_none(), "{id}"),
                // A copy that no change brought must be the row as it was at the start.
                Kind::Updated => assert!(before == earlier.or(Some(0)) && after > before, "{id}: {before:?} {after:?}"),
                Kind::Deleted => assert!(self.deleted.contains(&id), "{id} is not deleted"),
                Kind::Unchanged => assert!(after == earlier && !self.is_polled, "{id} is its own earlier copy"),
            }
            kinds.push(change.kind);
        }
        for (id, faxes) in self.faxes.iter().filter(|(id, faxes)| faxes.len() > 1 || self.created.contains(*id)) {
            let expected = (!self.deleted.contains(id)).then(|| faxes.len() - 1);
            assert_eq!(last_listed.get(id), Some(&expected), "the last write of {id} is lost");
        }
        kinds
    }
}

fn start_fill(rig: &Rig) -> Child {
    let mut command = rig.command(FILL.split(' ').chain(["--session", "test.dvdelta"]));
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Kills a fill a seeded moment after one of its first requests for a range, unless it ends before.
fn kill_a_fill(rig: &Rig, asked: &mpsc::Receiver<()>, random: &mut Rng) {
    asked.try_iter().count();
    let mut child = start_fill(rig);
    let mut requests_left = random.usize(1..12);
    while requests_left > 0 && child.try_wait().unwrap().is_none() {
        requests_left -= usize::from(asked.recv_timeout(Duration::from_millis(20)).is_ok());
    }
    std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_fill_among_writes_and_kills_ends_in_the_services_table() {
    let mut kinds = BTreeSet::new();
    for seed in seeds(6) {
        println!("seed {seed}");
        let rig = Rig::new();
        let mut random = Rng::with_seed(seed);
        for _ in 0..random.usize(1..5) {
            rig.service.skip_versions(random.u64(..1_000_000_000));
            rig.service.add_rows(TABLE, random.usize(100..300));
        }
        let is_polled = seed % 2 == 1;
        rig.service.set_quirks(Quirks {
            made_token: if is_polled { MadeToken::IgnoredAsEmpty } else { MadeToken::Accepted },
            empty_pages: seed % 3 == 2,
            max_page_size: random.bool().then_some(25),
            ..Quirks::default()
        });
        rig.succeeds(RECORD);
        let faxes = rig.service.rows(TABLE).into_iter().map(|(id, row)| (id, vec![row["fax"].clone()])).collect();
        let model = Arc::new(Mutex::new(Model {
            random: random.fork(),
            faxes,
            created: BTreeSet::new(),
            deleted: BTreeSet::new(),
            is_polled,
            open_transaction: None,
            writes: 0,
        }));
        let (sender, asked) = mpsc::channel();
        let writing = Arc::clone(&model);
        rig.service.on_request(move |service, request| {
            if request.target.contains("%20le%20") {
                (0..3).for_each(|_| writing.lock().unwrap().write(service));
                let _ = sender.send(());
            }
        });
        for _ in 0..3 {
            kill_a_fill(&rig, &asked, &mut random);
            for _ in 0..random.usize(..3) {
                rig.succeeds(FETCH);
            }
        }
        rig.succeeds(FILL);
        model.lock().unwrap().commit(&rig.service);
        rig.succeeds(FETCH);

        assert!(rig.history(TABLE).latest().unwrap().whole);
        rig.assert_snapshot_equals_service(TABLE);
        kinds.extend(model.lock().unwrap().assert_history(&rig).into_iter().map(Kind::word));
    }
    assert!(["created", "updated", "deleted", "returned"].iter().all(|kind| kinds.contains(kind)), "{kinds:?}");
}

#[tokio::test]
async fn a_fetch_goes_on_beside_a_fill_which_resumes_where_it_was_stopped() {
    let rig = Rig::new();
    rig.service.add_rows(TABLE, 2000);
    rig.service.set_parallelism_hint(Some(1));
    rig.succeeds(RECORD);
    let gate = Gate::new();
    rig.service.inject(Fault::new(FaultKind::Stall(gate.clone())).matching("%20le%20").on(30));
    let mut filling = start_fill(&rig);
    gate.reached().await;
    rig.service.create(TABLE, &[]);
    assert!(rig.succeeds(FETCH).out.contains("1 created"));
    assert!(!rig.history(TABLE).latest().unwrap().whole);
    filling.kill().unwrap();
    filling.wait().unwrap();

    rig.service.clear_requests();
    rig.succeeds(FILL);
    assert!(rig.service.requests().len() < 2040 / 40, "{}", rig.service.requests().len());
    rig.succeeds(FETCH);
    rig.assert_snapshot_equals_service(TABLE);
    assert_eq!(rig.session().last_fetch_number().unwrap(), 2);
}
