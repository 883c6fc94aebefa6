//! The net difference between two fetches.

use std::collections::BTreeMap;

use dvdelta::insight::net_changes;
use dvdelta::model::Kind;
use itertools::Itertools;

use crate::support::{Rig, Start};

fn net(rig: &Rig, from: u32, to: u32) -> BTreeMap<String, Kind> {
    let session = rig.session();
    let history = rig.history("account");
    let changes = net_changes(&session, &history, from, to).unwrap();
    let read = changes.iter().map(|net| net.read(&session, &history).unwrap());
    let kinds: BTreeMap<_, _> = read.map(|change| (change.id.to_string(), change.kind)).collect();
    assert_eq!(kinds.len(), changes.len(), "a row is listed twice");
    kinds
}

#[tokio::test]
async fn net_changes_are_the_difference_of_two_snapshots() {
    let rig = Rig::new();
    let mut dice = fastrand::Rng::with_seed(3);
    rig.baseline("account", &["fax"]).await;
    let ids = rig.service.ids("account");
    for _ in 0..8 {
        for _ in 0..8 {
            let id = &ids[dice.usize(..6)];
            let fax = [("fax", ["\"1\"", "\"2\""][dice.usize(..2)])];
            match dice.u8(..4) {
                _ if !rig.service.ids("account").contains(id) => drop(rig.service.create_with_id("account", id, &fax)),
                0 => rig.service.delete("account", id),
                1 => rig.service.touch("account", id),
                _ => rig.service.update("account", id, &fax),
            }
        }
        rig.fetch("account").await;
    }
    let mut seen = Vec::new();
    for (from, to) in (0..=8).tuple_combinations() {
        let old = rig.snapshot("account", from);
        let new = rig.snapshot("account", to);
        let kind = |id: &String| match (old.get(id), new.get(id)) {
            (old, new) if old == new => None,
            (None, _) => Some(Kind::Created),
            (_, None) => Some(Kind::Deleted),
            (Some(old), Some(new)) => Some(if old["fax"] == new["fax"] { Kind::Unchanged } else { Kind::Updated }),
        };
        let expected: BTreeMap<_, _> = ids.iter().filter_map(|id| Some((id.clone(), kind(id)?))).collect();
        assert_eq!(net(&rig, from, to), expected, "{from} to {to}");
        seen.extend(expected.into_values());
    }
    assert_eq!(seen.iter().unique().count(), 4);
    assert!(net(&rig, 3, 3).is_empty());
    assert!(net_changes(&rig.session(), &rig.history("account"), 0, 9).is_err());
}

#[tokio::test]
async fn a_partial_snapshot_cannot_call_a_row_created() {
    let rig = Rig::new();
    let token = rig.service.token_for("account");
    let ids = rig.service.ids("account");
    rig.start(Start { token: Some(&token), ..Start::new("account", &["fax"]) }).await;
    rig.service.touch("account", &ids[1]);
    rig.service.delete("account", &ids[2]);
    let last = rig.resync("account").await.pop().unwrap().number;
    assert_eq!(net(&rig, 0, last), [(ids[1].clone(), Kind::Returned), (ids[2].clone(), Kind::Deleted)].into());
}
