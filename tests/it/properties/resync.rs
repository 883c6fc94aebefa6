//! A resync flags exactly what the feed never reports, whatever else is written meanwhile.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::seeds;
use super::writer::Writer;
use crate::support::{Rig, row_key};

#[tokio::test]
async fn missed_is_flagged_exactly_for_what_the_feed_never_reports() {
    let mut flagged = 0;
    for seed in seeds(15) {
        let rig = Rig::new();
        let writer = Writer::new(seed, &rig);
        let subject = writer.subject;
        let table = writer.subject.table;
        let layout = rig.start(writer.start(&subject)).await.tracker.layout;
        let writer = Arc::new(Mutex::new(writer));
        for round in 0..2 {
            let held = rig.service_table(table);
            let mut drifted = BTreeSet::new();
            let mut removed = BTreeSet::new();
            let is_link_dead = {
                let mut writer = writer.lock().unwrap();
                rig.service.set_quirks(writer.quirks());
                writer.written.clear();
                writer.write(&rig.service, 8);
                for id in writer.random.choose_multiple(rig.service.ids(table), 3) {
                    if writer.random.u8(..3) == 0 {
                        rig.service.remove_silently(table, &id);
                        writer.written.remove(&id);
                        removed.insert(id);
                    } else {
                        rig.service.update_silently(table, &id, &[(subject.columns[1], &format!("77{round}"))]);
                        drifted.insert(id);
                    }
                }
                writer.random.u8(..4) == 0
            };
            if is_link_dead {
                rig.service.expire_links(table);
            }
            // Once the feed has begun its last answer, it cannot report a write until the next fetch.
            let mut has_read_all = false;
            Writer::write_between(&writer, &rig.service, move |request| {
                let is_feed = request.target.contains("deltatoken");
                has_read_all |= !is_feed && request.page.is_some();
                !(has_read_all && is_feed) || request.page == Some(1)
            });
            let fetches = rig.resync(table).await;
            rig.service.on_request(|_, _| {});
            assert_eq!(fetches.len(), if is_link_dead { 1 } else { 2 });

            let written = std::mem::take(&mut writer.lock().unwrap().written);
            let unreported = |id: &&String| !is_link_dead && held.contains_key(*id) && !written.contains(*id);
            let expected: BTreeSet<_> = drifted.union(&removed).filter(unreported).cloned().collect();
            let resync = fetches.last().unwrap();
            let changes = rig.changes(table, resync.number);
            let missed = changes.iter().filter(|change| change.missed);
            let missed: BTreeSet<_> = missed.map(|change| row_key(&layout, change.record().unwrap())).collect();
            assert_eq!(resync.missed, missed.len() as u64);
            // An elastic deletion without its partition may mean any row of that GUID, so it can excuse a twin.
            let has_written_twin = |id: &&String| written.iter().any(|other| other[..36] == id[..36]);
            assert!(missed.is_subset(&expected), "{missed:?} against {expected:?}");
            assert!(expected.difference(&missed).all(|id| has_written_twin(&id)), "{missed:?} against {expected:?}");
            flagged += missed.len();

            rig.fetch(table).await;
            rig.assert_snapshot_equals_service(table);
        }
    }
    assert!(flagged > 10);
}
