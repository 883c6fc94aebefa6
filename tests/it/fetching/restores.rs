//! A restore from backup is nothing that the feed missed.

use dvdelta::demo::Quirks;
use dvdelta::model::Mode;
use dvdelta::problem::{Problem, Remedy};

use crate::support::{Rig, Start};

/// The session has fetched three edits and a new row, which the restore then undoes.
async fn restored(mode: Mode) -> Rig {
    let rig = Rig::new();
    rig.service.set_quirks(Quirks { future_tokens_accepted: true, ..Quirks::default() });
    rig.start(Start { mode, ..Start::new("account", &["fax"]) }).await;
    let backup = rig.service.backup();
    for id in &rig.service.ids("account")[..3] {
        rig.service.update("account", id, &[("fax", r#""undone""#)]);
    }
    rig.service.add_rows("account", 1);
    rig.fetch("account").await;
    rig.service.restore(backup);
    rig
}

async fn assert_resync_blames_nothing(rig: &Rig) {
    let resync = rig.resync("account").await.pop().unwrap();
    assert_eq!(resync.outcome(), "3 updated, 1 deleted");
    assert!(resync.note.unwrap().contains("restored from a backup"));
    rig.assert_snapshot_equals_service("account");
    // From here on, a miss is a miss again.
    rig.service.remove_silently("account", &rig.service.ids("account")[0]);
    assert_eq!(rig.resync("account").await.pop().unwrap().missed, 1);
}

#[tokio::test]
async fn a_link_that_goes_backwards_is_reported_and_offers_a_resync() {
    let rig = restored(Mode::Tracking).await;
    let problem = Problem::from(rig.try_fetch("account").await.unwrap_err());
    assert!(problem.cause.contains("restored from a backup") && problem.remedy == Some(Remedy::Resync), "{problem}");
    assert_resync_blames_nothing(&rig).await;
}

#[tokio::test]
async fn a_resync_notices_by_itself_also_after_the_versions_have_caught_up() {
    for (mode, writes_since) in [(Mode::Tracking, 0), (Mode::Tracking, 50), (Mode::Modifiedon, 50)] {
        let rig = restored(mode).await;
        rig.service.add_rows("contact", writes_since);
        assert_resync_blames_nothing(&rig).await;
    }
}

#[tokio::test]
async fn a_restore_that_only_removed_rows_is_remembered_until_the_resync() {
    let rig = Rig::new();
    rig.service.set_quirks(Quirks { future_tokens_accepted: true, ..Quirks::default() });
    let backup = rig.service.backup();
    rig.service.add_rows("account", 2);
    rig.baseline("account", &["fax"]).await;
    rig.service.restore(backup);
    rig.fails("fetch", 3, "restored from a backup");
    rig.service.add_rows("contact", 50);
    assert!(rig.succeeds("fetch").err.contains("restored from a backup"));
    assert_eq!(rig.resync("account").await.pop().unwrap().outcome(), "2 deleted");
}

#[tokio::test]
async fn an_older_copy_that_a_newer_one_follows_is_no_restore() {
    let rig = Rig::new();
    let last = rig.service.rows("account").into_keys().next_back().unwrap();
    rig.service.on_request(move |service, request| {
        if request.page == Some(2) && !request.target.contains("deltatoken") {
            service.update("account", &last, &[("fax", r#""read ahead""#)]);
        }
    });
    rig.start(Start::new("account", &["fax"]).pages_of(10)).await;
    rig.service.set_quirks(Quirks { repeats_within_pages: true, ..Quirks::default() });
    assert_eq!(rig.fetch("account").await.outcome(), "1 unchanged");
}
