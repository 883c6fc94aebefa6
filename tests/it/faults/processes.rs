//! The binary when it is killed, meets another of its kind, or runs out of disk.

use std::collections::BTreeMap;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use dvdelta::demo::{Fault, FaultKind, Gate};
use dvdelta::model::{Counts, Kind};
use dvdelta::session::Session;
use itertools::Itertools;

use crate::support::Rig;

const BASELINE: &str = "baseline account --session test.dvdelta --columns fax --page-size 100 --env";
const FETCH: &str = "fetch --session test.dvdelta --format summary";

fn baseline(rig: &Rig) -> Command {
    rig.command(BASELINE.split(' ').chain([rig.service.url()]))
}

fn fetch(rig: &Rig) -> Command {
    rig.command(FETCH.split(' '))
}

#[track_caller]
fn succeed(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_fails(output: Output, cause: &str) {
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
}

/// Kills the command at a seeded moment: a part of `reach` after it has asked for one of its first four pages.
fn kill(rig: &Rig, mut command: Command, reach: Duration, random: &mut fastrand::Rng) {
    let (page, (asked, has_asked)) = (random.u32(1..=4), mpsc::channel());
    rig.service.on_request(move |_, request| {
        if request.page == Some(page) {
            let _ = asked.send(());
        }
    });
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    has_asked.recv_timeout(Duration::from_secs(60)).unwrap();
    std::thread::sleep(reach.mul_f64(random.f64().powi(2)));
    child.kill().unwrap();
    child.wait().unwrap();
}

/// How long the command goes on after asking for its first page.
fn reach(rig: &Rig, command: Command) -> Duration {
    let (asked, times) = mpsc::channel();
    rig.service.on_request(move |_, request| {
        if request.page.is_some() {
            let _ = asked.send(Instant::now());
        }
    });
    succeed(command);
    times.recv().unwrap().elapsed()
}

/// How far the killed command came, for the summary that `--nocapture` shows.
fn stage(rig: &Rig, fetches_before: usize) -> &'static str {
    let history = rig.history("account");
    match rig.session().rows(history.tracker.id).unwrap().get(history.next_version()) {
        _ if history.fetches.len() > fetches_before => "published",
        Ok(_) => "staged",
        Err(_) => "requested",
    }
}

/// `DVDELTA_KILL_POINTS=240` tries more.
#[tokio::test]
async fn a_killed_baseline_or_fetch_loses_nothing_and_repeats_nothing() {
    let points = std::env::var("DVDELTA_KILL_POINTS").map_or(12, |count| count.parse().unwrap());
    let mut stages = BTreeMap::<_, u32>::new();
    let mut rig = Rig::new();
    let ids = rig.service.add_rows("account", 320);
    let reach = reach(&rig, baseline(&rig));
    for seed in 0..points / 2 {
        let random = &mut fastrand::Rng::with_seed(seed);
        rig.folder = tempfile::tempdir().unwrap();
        rig.path = rig.folder.path().join("test.dvdelta");
        kill(&rig, baseline(&rig), reach, random);
        let reached = stage(&rig, 0);
        *stages.entry(("baseline", reached)).or_default() += 1;
        if reached != "published" {
            succeed(if random.bool() { baseline(&rig) } else { fetch(&rig) });
        }
        assert_eq!(rig.session().histories().unwrap().iter().map(|it| it.fetches.len()).collect_vec(), [1]);
        rig.assert_snapshot_equals_service("account");

        ids.iter().for_each(|id| rig.service.update("account", id, &[("fax", &format!("\"{seed}\""))]));
        let oldest = rig.service.ids("account").into_iter().find(|id| !ids.contains(id)).unwrap();
        rig.service.delete("account", &oldest);
        rig.service.add_rows("account", 1);
        kill(&rig, fetch(&rig), reach, random);
        *stages.entry(("fetch", stage(&rig, 1))).or_default() += 1;
        let last = rig.fetch("account").await.number;
        let mut counts = Counts::default();
        let changes = (1..=last).flat_map(|number| rig.changes("account", number)).collect_vec();
        changes.iter().for_each(|change| counts[change.kind] += 1 + u64::from(change.repeats));
        assert_eq!(counts, Counts { created: 1, updated: 320, deleted: 1, ..Counts::default() }, "seed {seed}");
        rig.assert_snapshot_equals_service("account");
    }
    println!("{stages:?}");
}

#[tokio::test]
async fn while_one_process_fetches_another_can_read_and_is_told_to_wait() {
    let rig = Rig::new();
    let gate = Gate::new();
    succeed(baseline(&rig));
    rig.service.add_rows("account", 250);
    rig.service.inject(Fault::new(FaultKind::Stall(gate.clone())).on(3));
    let mut first = fetch(&rig).stdout(Stdio::null()).spawn().unwrap();
    gate.reached().await;

    assert_fails(fetch(&rig).output().unwrap(), "Another dvdelta is fetching");
    assert!(succeed(rig.command(["show", "--session", "test.dvdelta"])).contains("Baseline"));
    let copy = rig.folder.path().join("copy.dvdelta");
    rig.session().save_copy(&copy).unwrap();
    rig.set_compared("account", "name", true);
    gate.release();
    assert!(first.wait().unwrap().success());

    succeed(fetch(&rig));
    let created = rig.history("account").fetches.iter().map(|fetch| fetch.counts[Kind::Created]).collect_vec();
    assert_eq!(created, [0, 250, 0]);
    assert_eq!(Session::open(&copy).unwrap().histories().unwrap()[0].fetches.len(), 1);
    rig.assert_snapshot_equals_service("account");
}

#[cfg(unix)]
#[tokio::test]
async fn a_full_disk_fails_the_fetch_and_loses_nothing() {
    let rig = Rig::new();
    succeed(baseline(&rig));
    let mut failures = 0;

    for limit in [1, 80, 160, 240, 400] {
        let before = rig.history("account").fetches.len();
        rig.service.add_rows("account", 400);
        let ran = rig.run_with_files_up_to(limit, "fetch --format summary");
        if ran.code != 0 {
            assert!(ran.code == 1 && ran.err.contains("free space"), "{ran:?}");
            failures += 1;
        }
        succeed(fetch(&rig));
        let history = rig.history("account");
        assert_eq!(history.fetches[before..].iter().map(|fetch| fetch.counts.total()).sum::<u64>(), 400);
        rig.assert_snapshot_equals_service("account");
    }
    assert!(failures >= 3);
}

#[cfg(unix)]
#[test]
fn a_fetch_that_cannot_be_moved_into_the_file_fails_loudly_and_can_still_be_read() {
    let rig = Rig::new();
    rig.service.add_rows("account", 6000);
    rig.succeeds("baseline account --env ENV");
    rig.service.add_rows("account", 100);
    // Room for the log, which is small, and none for the file to grow.
    let blocks = std::fs::metadata(&rig.path).unwrap().len() / 1024;
    let ran = rig.run_with_files_up_to(blocks, "fetch --format summary");
    assert!(
        ran.code == 1 && ran.out.contains("100 created") && ran.err.contains("Do not copy the session alone"),
        "{ran:?}"
    );
    assert!(rig.run_with_files_up_to(0, "show --format summary").out.contains("100 created"));

    rig.succeeds("show");
    let copy = rig.folder.path().join("copy.dvdelta");
    std::fs::copy(&rig.path, &copy).unwrap();
    assert_eq!(Session::open(&copy).unwrap().histories().unwrap()[0].fetches[1].counts.created, 100);
}

#[cfg(unix)]
#[test]
fn on_a_full_disk_a_session_can_be_shown_and_a_fetch_names_the_cause() {
    let rig = Rig::new();
    succeed(baseline(&rig));
    rig.service.add_rows("account", 2);
    let fetched = rig.succeeds("fetch --format jsonl").out;
    assert_eq!(rig.run_with_files_up_to(0, "show --format jsonl").out, fetched);
    assert!(rig.run_with_files_up_to(0, "fetch").err.contains("disk that holds the session is full"));
}

#[test]
fn no_command_writes_to_a_file_that_is_not_a_sound_session() {
    let rig = Rig::new();
    succeed(baseline(&rig));
    let session = std::fs::read(&rig.path).unwrap();
    let mut relabelled = session.clone();
    memchr::memmem::find_iter(&session, b"Account Name").for_each(|place| relabelled[place] ^= 2);
    for (bytes, cause) in [
        (&b"id,name\n1,Birch Cycles\n"[..], "not a dvdelta session"),
        (&session[..session.len() / 2], "damaged"),
        (&relabelled, "damaged"),
    ] {
        std::fs::write(&rig.path, bytes).unwrap();
        for mut command in [baseline(&rig), fetch(&rig)] {
            assert_fails(command.output().unwrap(), cause);
            assert!(std::fs::read(&rig.path).unwrap() == bytes);
        }
    }
}
