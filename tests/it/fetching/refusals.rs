//! An error that is not understood is evidence of nothing, and one that passes costs nothing.

use dvdelta::demo::{CUSTOMERS, Expiry, Fault, Quirks};
use dvdelta::problem::{Problem, Remedy};
use dvdelta::tracking::{Consent, Operation};
use itertools::Itertools;

use super::error_body;
use crate::support::{Rig, Start};

const RESYNC: Operation = Operation::Resync { drop: Vec::new() };

fn unknown_faults() -> Vec<Fault> {
    let odd = error_body("0x80040216", "An unexpected error occurred.");
    vec![Fault::status(400, &odd), Fault::status(500, &odd), Fault::status(404, "<html>No route</html>")]
}

fn passing_faults() -> Vec<Fault> {
    let bodies = [
        error_body("0x80073000", "Sql error: no connection. Sql Number: 4060"),
        error_body("0x80044150", "Generic SQL error."),
        error_body("0x80048644", "This query is throttled."),
        error_body("0x80048574", "The database operation timed out."),
    ];
    bodies.iter().cartesian_product([400, 410, 500]).map(|(body, status)| Fault::status(status, body)).collect()
}

/// One account is gone without a deletion.
async fn rig_with_a_missed_row() -> Rig {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    rig.service.remove_silently("account", &rig.service.ids("account")[0]);
    rig
}

#[tokio::test]
async fn a_brief_refusal_of_the_link_does_not_hide_a_missed_row() {
    for (fault, request) in unknown_faults().into_iter().chain(passing_faults()).zip([1, 2].into_iter().cycle()) {
        let rig = rig_with_a_missed_row().await;
        rig.service.inject(fault.clone().matching("deltatoken").on(request).times(2));
        assert_eq!(rig.resync("account").await[1].missed, 1, "{fault:?}");
    }
}

#[tokio::test]
async fn a_lasting_refusal_fails_the_resync_and_keeps_the_link() {
    for (fault, request) in unknown_faults().into_iter().cartesian_product([1, 2]) {
        let rig = rig_with_a_missed_row().await;
        rig.service.inject(fault.clone().matching("deltatoken").on(request).always());
        let problem = Problem::from(rig.perform("account", RESYNC).await.outcome.unwrap_err());
        assert!(problem.remedy == Some(Remedy::TryResync) && !problem.to_string().contains("expire"), "{problem}");
        rig.service.clear_faults();
        assert_eq!(rig.resync("account").await[1].missed, 1, "{fault:?}");
    }
}

#[tokio::test]
async fn a_database_fault_never_offers_to_give_up_the_link_whatever_its_status() {
    let rig = rig_with_a_missed_row().await;
    for fault in passing_faults() {
        rig.service.inject(fault.clone().matching("deltatoken").always());
        let consent = Consent { replace_link: true, ..Consent::default() };
        let error = rig.perform_with(consent, "account", RESYNC).await.outcome.unwrap_err();
        assert!(error.is_transient() && Problem::from(error).remedy.is_none(), "{fault:?}");
        rig.service.clear_faults();
    }
    assert_eq!(rig.resync("account").await[1].missed, 1);
}

#[tokio::test]
async fn the_user_can_replace_a_link_whose_expiry_is_not_recognised() {
    let rig = Rig::new();
    rig.baseline(CUSTOMERS, &["mserp_salesmemo"]).await;
    rig.service.delete(CUSTOMERS, &rig.service.ids(CUSTOMERS)[0]);
    rig.service.set_quirks(Quirks { expiry: Expiry::Unrecognised, ..Quirks::default() });
    rig.service.expire_links(CUSTOMERS);
    rig.fails("resync", 1, "--replace-link");
    assert!(rig.succeeds("resync --replace-link").err.contains("has a new delta link"));
    assert_eq!(rig.history(CUSTOMERS).fetches[1].outcome(), "1 deleted");
    assert_eq!(rig.fetch(CUSTOMERS).await.counts.total(), 0);
}

#[tokio::test]
async fn no_refusal_costs_a_baseline_the_pages_that_it_has_read() {
    let start = Start::new("account", &["fax"]).pages_of(12);
    for fault in unknown_faults().into_iter().chain(passing_faults()).chain([Fault::status(403, "")]) {
        let rig = Rig::new();
        rig.service.inject(fault.clone().on(3).always());
        // The second time it is the link to go on from that is refused.
        for _ in 0..2 {
            rig.try_start(start).await.unwrap_err();
        }
        rig.service.clear_faults();
        rig.service.clear_requests();
        rig.start(start).await;
        assert_eq!(rig.service.requests().iter().filter_map(|it| it.page).collect_vec(), [3, 4], "{fault:?}");
        rig.assert_snapshot_equals_service("account");
    }
}

#[tokio::test]
async fn a_timeout_shrinks_the_page_for_that_read_alone() {
    let rig = Rig::new();
    let time_out_above = |most: u32| {
        rig.service.on_request(move |service, request| {
            let asked =
                request.prefer.as_ref().and_then(|it| it.split_once("maxpagesize=")?.1.split(',').next()?.parse().ok());
            if asked.is_some_and(|asked: u32| asked > most) {
                service.inject(Fault::status(400, &error_body("0x80048573", "The database operation timed out.")));
            }
        });
    };
    time_out_above(0);
    rig.try_start(Start::new("account", &["fax"])).await.unwrap_err();
    assert_eq!(rig.history("account").tracker.page_size, 5000);
    time_out_above(400);
    assert_eq!(rig.baseline("account", &["fax"]).await.tracker.page_size, 5000);
    time_out_above(20);
    rig.service.add_rows("account", 50);
    assert_eq!(rig.fetch("account").await.outcome(), "50 created");
    assert_eq!(rig.history("account").tracker.page_size, 5000);
    rig.assert_snapshot_equals_service("account");
}

#[tokio::test]
async fn the_diagnostic_log_has_requests_and_codes_but_no_secret_link_or_value() {
    let rig = Rig::new();
    rig.succeeds("baseline account --env ENV --log the.log");
    let id = rig.service.ids("account").remove(0);
    rig.service.update("account", &id, &[("fax", r#""confidential""#)]);
    rig.service.inject(Fault::status(403, &error_body("0x80040220", "confidential")));
    let mut refused = rig.command(["--log", "the.log", "fetch", "--session", "test.dvdelta"]);
    assert_eq!(refused.output().unwrap().status.code(), Some(1));
    assert!(
        rig.command(["fetch", "--session", "test.dvdelta"])
            .env("DVDELTA_LOG", "the.log")
            .output()
            .unwrap()
            .status
            .success()
    );

    let log = std::fs::read_to_string(rig.folder.path().join("the.log")).unwrap();
    for wanted in ["accounts", "status=403", "0x80040220", "request_id=", "1 updated"] {
        assert!(log.contains(wanted), "{wanted}: {log}");
    }
    for private in [&rig.service.token(), &id, "confidential", "Birch", "Dana", "deltatoken"] {
        assert!(!log.contains(private), "{private}: {log}");
    }
    rig.fails("fetch --log test.dvdelta", 2, "named like a session");
}
