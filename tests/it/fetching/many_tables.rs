//! Shared fetch numbers, runs of empty fetches, and baselines of several tables.

use dvdelta::demo::Fault;
use dvdelta::model::Fetch;
use dvdelta::tracking::Operation;
use itertools::Itertools;

use crate::support::Rig;

fn titles(rig: &Rig, tracker: &str) -> Vec<String> {
    rig.history(tracker).fetches.iter().map(Fetch::title).collect()
}

#[test]
fn a_fetch_has_one_number_whichever_tables_took_part() {
    let rig = Rig::new();
    rig.succeeds("baseline account --env ENV");
    rig.succeeds("fetch");
    rig.succeeds("baseline contact");
    rig.succeeds("fetch --table account");
    rig.service.add_rows("account", 1);
    rig.service.add_rows("contact", 1);
    let fetched = rig.succeeds("fetch --format jsonl").out;
    assert_eq!(fetched.matches(r#""fetch":3,"#).count(), 2, "{fetched}");
    rig.succeeds("resync");
    assert_eq!(titles(&rig, "account"), ["Baseline", "Fetches 1 to 2", "Fetch 3", "Fetch 4", "Fetch 5 (resync)"]);
    assert_eq!(titles(&rig, "contact"), ["Baseline", "Fetch 3", "Fetch 4", "Fetch 5 (resync)"]);
    assert!(rig.succeeds("show --fetch 1 --table account").out.contains("Fetch 1"));
    // The contacts took no part in fetch 2, and were there all the same.
    rig.succeeds("export --snapshot --fetch 2 --table contact --out contacts.jsonl");
    let exported = std::fs::read_to_string(rig.folder.path().join("contacts.jsonl")).unwrap();
    assert_eq!(exported.lines().count(), rig.service.ids("contact").len() - 1);
    assert_eq!(rig.succeeds("show --fetch 3 --format jsonl").out, fetched);

    assert_eq!(rig.session().rounds().unwrap().iter().map(|round| round.number).collect_vec(), [1, 2, 3, 4, 5]);
}

#[tokio::test]
async fn a_failure_takes_no_number_and_ends_a_run_and_a_note_splits_one() {
    let rig = Rig::new();
    let account = rig.baseline("account", &["fax"]).await.tracker.id;
    rig.baseline("contact", &["fax"]).await;
    for _ in 0..5 {
        rig.fetch("account").await;
        rig.fetch("contact").await;
    }
    rig.service.inject(Fault::status(403, ""));
    rig.try_fetch("account").await.unwrap_err();
    assert_eq!(rig.fetch("account").await.number, 11);
    assert_eq!(titles(&rig, "account"), ["Baseline", "Fetches 1 to 9", "Fetch 11"]);

    rig.session().set_note(account, 5, "lunch").unwrap();
    rig.session().set_note(account, 6, "not its fetch").unwrap_err();
    let history = rig.history("account");
    assert_eq!(titles(&rig, "account"), ["Baseline", "Fetches 1 to 3", "Fetch 5", "Fetches 7 to 9", "Fetch 11"]);
    assert_eq!((history.times_fetched(), history.fetch(8), history.as_of(6).unwrap().number), (6, None, 5));
    assert_eq!(history.fetches[2].fetched_at, rig.session().rounds().unwrap()[4].fetched_at);
    assert_eq!(rig.session().requests(account, 11).unwrap()[0].status, Some(200));
}

#[tokio::test]
async fn empty_fetches_of_many_tables_store_next_to_nothing_and_lose_no_later_change() {
    let rig = Rig::new();
    let tables = rig.service.add_small_tables(25, 1);
    rig.succeeds("baseline cr1_extra* --env ENV");
    let job = rig.job().await;
    let size_after = async |fetches| {
        for _ in 0..fetches {
            job.perform(&Operation::Fetch { note: None }, rig.session().trackers().unwrap()).await.unwrap();
        }
        job.finish().await.unwrap();
        std::fs::metadata(&rig.path).unwrap().len()
    };
    let before = size_after(2).await;
    assert!(size_after(80).await - before <= 10 * 25 * 80);
    rig.service.add_rows(&tables[24], 2);
    size_after(1).await;
    assert_eq!(titles(&rig, &tables[24]), ["Baseline", "Fetches 1 to 82", "Fetch 83"]);
    rig.assert_snapshot_equals_service(&tables[24]);
}

#[test]
fn several_baselines_go_on_where_one_failed_and_leave_out_what_cannot_be_tracked() {
    let rig = Rig::new();
    rig.service.inject(Fault::status(403, "").matching("/contacts?"));
    let line = "baseline Account,contact cr1_b* cr1_sens* --env ENV --format summary";
    let ran = rig.run(line);
    assert!(
        ran.code == 1 && ran.err.contains("error: contact") && ran.err.contains("tracking is off: cr1_bike"),
        "{}",
        ran.err
    );
    assert!(rig.succeeds(line).err.contains("tracked already: account, cr1_sensorreading"));
    let names = rig.session().trackers().unwrap().into_iter().map(|tracker| tracker.name).collect_vec();
    assert_eq!(names, ["account", "cr1_sensorreading", "contact"]);
    rig.service.inject(Fault::status(403, "").matching("'lead')/Attributes?"));
    let ran = rig.run("baseline lead opportunity --format summary");
    assert!(ran.code == 1 && ran.err.contains("error: lead") && ran.out.contains("Baseline"), "{ran:?}");
    rig.fails("baseline zzz_*", 1, "no table named");
    rig.fails("baseline account contact --columns fax", 2, "for one table");
    rig.fails("baseline cr1_b*", 1, "--mode compare");
}
