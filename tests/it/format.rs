//! A session that format 1 wrote. Every later release must open it whole, so neither file in `fixtures` may change.

use std::fs;

use dvdelta::demo::CUSTOMERS;
use dvdelta::model::{FetchKind, Kind, RowKey};
use dvdelta::session::Session;
use serde_json::Value;

use crate::support::Rig;

fn rig_with_the_fixture() -> Rig {
    let rig = Rig::new();
    fs::write(&rig.path, include_bytes!("../fixtures/format-1.dvdelta")).unwrap();
    rig
}

#[test]
fn its_changes_and_snapshots_export_as_they_did() {
    let rig = rig_with_the_fixture();
    let export = |options: &[&str]| {
        let arguments = ["export", "--session", "test.dvdelta", "--out", "out.jsonl", "--force"];
        assert!(rig.command(arguments).args(options).output().unwrap().status.success());
        fs::read_to_string(rig.folder.path().join("out.jsonl")).unwrap()
    };
    let exported = export(&[]) + &export(&["--snapshot"]);
    let expected = include_str!("../fixtures/format-1.jsonl");
    assert_eq!(exported.lines().count(), expected.lines().count());
    for (exported, expected) in exported.lines().zip(expected.lines()) {
        let [exported, expected] = [exported, expected].map(|line| serde_json::from_str::<Value>(line).unwrap());
        // Later releases may add keys, and may word a reason differently.
        for (key, value) in expected.as_object().unwrap().iter().filter(|(key, _)| *key != "reason") {
            assert_eq!(&exported[key], value, "{key} of {expected}");
        }
    }
}

#[test]
fn its_links_notes_requests_index_and_messages_are_there_and_it_can_be_written_to() {
    let rig = rig_with_the_fixture();
    let session = rig.session();
    let customers = rig.history(CUSTOMERS);
    assert!(customers.delta_link().unwrap().contains("$deltatoken="));
    assert_eq!(customers.fetches[1].note.as_deref(), Some("a busy morning"));
    assert_eq!((customers.fetches[3].kind, customers.fetches[3].missed), (FetchKind::Resync, 1));
    assert_eq!(session.requests(customers.tracker.id, 1).unwrap()[0].status, Some(200));

    let updated = &rig.changes(CUSTOMERS, 1)[1];
    assert_eq!(session.row_history(&customers, RowKey::new(updated.id, None)).unwrap().last().unwrap().fetch, 0);
    let account = rig.changes("account", 1).remove(0);
    assert_eq!((account.kind, session.events_of("account", account.id).unwrap().len()), (Kind::Returned, 1));

    rig.set_compared(CUSTOMERS, "mserp_creditlimit", false);
    assert_eq!(rig.history(CUSTOMERS).fetches[1].counts.unchanged, 3);
}

fn format_of(rig: &Rig) -> u32 {
    rusqlite::Connection::open(&rig.path).unwrap().pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

/// Every change and snapshot, and all that is known about the fetches.
fn everything(rig: &Rig) -> String {
    let export = |options: &str| {
        rig.succeeds(&format!("export --out out.jsonl --force{options}"));
        fs::read_to_string(rig.folder.path().join("out.jsonl")).unwrap()
    };
    let session = rig.session();
    let histories = session.histories().unwrap();
    let fetches = histories.iter().flat_map(|it| it.fetches.iter().map(|fetch| (it.tracker.id, fetch.number)));
    let requests: Vec<_> = fetches.map(|(tracker, number)| session.requests(tracker, number).unwrap()).collect();
    format!("{}{}{histories:?}{requests:?}{:?}", export(""), export(" --snapshot"), session.rounds().unwrap())
}

#[test]
fn reading_leaves_it_byte_for_byte_also_where_it_is_read_only_and_upgrading_keeps_everything() {
    let rig = rig_with_the_fixture();
    let before = everything(&rig);
    let writable = fs::metadata(&rig.path).unwrap().permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    fs::set_permissions(&rig.path, read_only).unwrap();
    assert!(everything(&rig) == before);
    assert!(fs::read(&rig.path).unwrap() == include_bytes!("../fixtures/format-1.dvdelta"));

    fs::set_permissions(&rig.path, writable).unwrap();
    assert_ne!(rig.run("baseline account --env ENV").code, 0);
    assert_eq!(format_of(&rig), 1, "a command that fetched nothing upgraded it");
    let opened_before = rig.session();
    rig.session().upgrade().unwrap();
    assert!(format_of(&rig) == 2 && everything(&rig) == before);
    let customers = rig.history(CUSTOMERS).tracker.id;
    rig.session().set_note(customers, 1, "after the upgrade").unwrap();
    assert_eq!(opened_before.histories().unwrap(), rig.session().histories().unwrap());
    assert_eq!(opened_before.last_fetch_number().unwrap(), 3);
}

#[test]
fn damage_to_its_catalogue_is_still_noticed() {
    let rig = rig_with_the_fixture();
    rusqlite::Connection::open(&rig.path).unwrap().execute_batch("UPDATE fetches SET missed = 0").unwrap();
    assert!(Session::open(&rig.path).unwrap_err().to_string().contains("damaged"));
}

/// A process that is killed leaves some first part of what it wrote to the log.
#[test]
fn an_upgrade_that_is_cut_off_anywhere_loses_nothing() {
    let rig = rig_with_the_fixture();
    let before = rig.session().histories().unwrap();
    let upgrading = rig.session();
    upgrading.upgrade().unwrap();
    let log = fs::read(rig.path.with_extension("dvdelta-wal")).unwrap();
    let mut formats = Vec::new();
    for length in (0..log.len()).step_by(4099).chain([log.len()]) {
        let cut = rig_with_the_fixture();
        fs::write(cut.path.with_extension("dvdelta-wal"), &log[..length]).unwrap();
        assert_eq!(cut.session().histories().unwrap(), before, "{length}");
        formats.push(format_of(&cut));
        cut.session().upgrade().unwrap();
        assert_eq!(cut.session().histories().unwrap(), before, "{length}");
    }
    formats.dedup();
    assert_eq!(formats, [1, 2]);
}

#[cfg(unix)]
#[test]
fn an_upgrade_that_runs_out_of_disk_loses_nothing() {
    let before = everything(&rig_with_the_fixture());
    let mut formats = Vec::new();
    for blocks in [0, 70, 100, 130, 200, 270, 2000] {
        let rig = rig_with_the_fixture();
        // Judging by the columns that are compared already is a write that changes nothing else.
        let ran = rig.run_with_files_up_to(blocks, &format!("judge --table {CUSTOMERS} --compare mserp_creditlimit"));
        formats.push(format_of(&rig));
        assert!(formats.last() == Some(&2) || ran.err.contains("free space"), "{ran:?}");
        assert!(everything(&rig) == before, "{blocks}");
    }
    formats.dedup();
    assert_eq!(formats, [1, 2]);
}
