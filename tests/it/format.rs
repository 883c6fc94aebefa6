//! A session that format 1 wrote. Every later release must open it whole, so neither file in `fixtures` may change.

use std::fs;

use dvdelta::demo::CUSTOMERS;
use dvdelta::model::{FetchKind, Kind, RowKey};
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
    let (exported, expected) = (export(&[]) + &export(&["--snapshot"]), include_str!("../fixtures/format-1.jsonl"));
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
    let (session, customers) = (rig.session(), rig.history(CUSTOMERS));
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
