//! The demo's night, as someone finds it in the morning.

use dvdelta::model::Kind;
use dvdelta::query::{Query, RowReference, Scope, Tables, evidence};
use dvdelta::session::Session;
use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::driver::Driver;

#[tokio::test]
async fn a_nights_watch_has_a_burst_an_outage_and_edits_among_the_noise() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.press("Enter Enter").await.choose("e", "night's watch").await.wait_for("not watched").await;
    ui.sees("All tables").press("/").await.paste("by != ERP Sync and kind != unchanged").await.press("Enter").await;
    ui.sees("Priya Raman").sees("of 7 rows").press("F5").await.sees("no changes");

    let files = std::fs::read_dir(home.path().join("sessions")).unwrap().map(|entry| entry.unwrap().path());
    let path = files
        .filter(|path| path.to_string_lossy().contains("watch") && path.extension().unwrap() == "dvdelta")
        .exactly_one()
        .unwrap();
    let session = Session::open(&path).unwrap();
    let tables = Tables::new(session.histories().unwrap());
    let cancel = CancellationToken::new();
    let night = Query::new(&tables, Scope::Fetches(1..=51)).timeline(&session, None, &cancel).unwrap();
    assert_eq!((night.counts()[Kind::Unchanged], night.counts()[Kind::Deleted]), (302, 1));

    // One bucket for each of the 14 hours, and then for each ten minutes.
    let times = night.times(&session, &cancel).unwrap();
    assert_eq!(times.histogram(14).buckets.iter().position_max_by_key(|bucket| bucket.count), Some(8));
    let unwatched = times.histogram(84).buckets.iter().positions(|bucket| !bucket.watched).collect_vec();
    assert_eq!(unwatched, (54..63).collect_vec());

    let told =
        evidence(&session, &tables, &RowReference::parse("Cedar Logistics"), &cancel).unwrap().sentences.join(" ");
    assert!(told.contains("Returned once") && told.contains("with no gap. Fetches failed from"), "{told}");
}
