//! Failed, broken and hostile answers, on any page.

use std::time::Duration;

use dvdelta::demo::{Fault, FaultKind, Gate, Service};
use dvdelta::problem::Problem;
use dvdelta::tracking::TrackingError;
use itertools::Itertools;

use crate::support::{Rig, Start};

/// The demo's accounts take more than three of these pages.
fn start() -> Start<'static> {
    Start::new("account", &["fax"]).pages_of(10)
}

fn passing_faults() -> Vec<Fault> {
    let kinds = [
        FaultKind::Reset,
        FaultKind::CutShort { content_length: true },
        FaultKind::CutShort { content_length: false },
        FaultKind::Html,
    ];
    let statuses = [500, 502, 503, 504].map(|status| Fault::status(status, "<html>Bad gateway</html>"));
    kinds.map(Fault::new).into_iter().chain(statuses).chain([Fault::throttle(0)]).collect()
}

fn pages_asked_for(rig: &Rig) -> Vec<u32> {
    rig.service.requests().iter().filter_map(|request| request.page).collect()
}

/// Fails a three-page fetch, and checks that it left nothing behind and that the next one is complete.
async fn failure_of_fetch(rig: &Rig, fault: Fault) -> Problem {
    let before = rig.fetches_and_cursor("account");
    rig.service.add_rows("account", 25);
    rig.service.inject(fault);
    let problem = Problem::from(rig.try_fetch("account").await.unwrap_err());
    assert_eq!(rig.fetches_and_cursor("account"), before);
    rig.service.clear_faults();
    assert_eq!(rig.fetch("account").await.outcome(), "25 created");
    rig.assert_snapshot_equals_service("account");
    problem
}

#[tokio::test]
async fn a_passing_fault_on_any_page_is_retried() {
    for (fault, page) in passing_faults().into_iter().zip([1, 2, 3].into_iter().cycle()) {
        let rig = Rig::new();
        rig.service.inject(fault.clone().on(page).times(2));
        rig.start(start()).await;
        for page in 1..=3 {
            rig.service.add_rows("account", 25);
            rig.service.inject(fault.clone().on(page).times(2));
            rig.service.clear_requests();
            assert_eq!(rig.fetch("account").await.outcome(), "25 created", "{fault:?}");
            assert!(pages_asked_for(&rig).iter().filter(|asked| **asked as usize == page).count() > 1, "{fault:?}");
        }
        rig.assert_snapshot_equals_service("account");
    }
}

#[tokio::test]
async fn a_fault_that_stays_ends_the_fetch_with_its_cause() {
    let rig = Rig::new();
    rig.start(start()).await;
    for fault in passing_faults() {
        let is_reset = format!("{fault:?}").contains("Reset");
        let said = failure_of_fetch(&rig, fault.on(2).always()).await.to_string();
        assert!((is_reset || said.contains("request id")) && !said.contains('<'), "{said}");
    }
}

#[tokio::test]
async fn a_stalled_page_is_asked_for_again() {
    let mut rig = Rig::new();
    rig.retry_policy.silence = Duration::from_millis(700);
    rig.service.inject(Fault::new(FaultKind::Stall(Gate::new())).on(2));
    rig.start(start()).await;
    assert!(pages_asked_for(&rig).iter().filter(|page| **page == 2).count() > 1);
    rig.assert_snapshot_equals_service("account");
}

#[tokio::test]
async fn a_wait_of_hours_is_reported_and_not_sat_out() {
    let rig = Rig::new();
    rig.start(start()).await;
    assert!(failure_of_fetch(&rig, Fault::throttle(7200)).await.cause.contains("throttling"));
}

#[tokio::test]
async fn a_token_that_expires_on_any_page_asks_for_a_new_one() {
    let rig = Rig::new();
    rig.start(start()).await;
    for page in 1..=3 {
        let problem = failure_of_fetch(&rig, Fault::new(FaultKind::TokenExpiry).on(page)).await;
        assert!(problem.hint.contains("new token"), "{problem}");
    }
}

#[tokio::test]
async fn answers_past_a_limit_or_out_of_shape_are_refused() {
    let rig = Rig::new();
    rig.start(start()).await;
    for (fault, cause) in [
        (Fault::new(FaultKind::LoopingLink).on(2).always(), "loop"),
        (Fault::new(FaultKind::DeepNesting(100_000)).on(2), "deeper than the limit of 64"),
        (Fault::new(FaultKind::EndlessBody).always(), "larger than the limit of 100 MB"),
        (Fault::status(200, r#"{"value":[{"fax":"no key"}]}"#).on(2), "no GUID"),
        (Fault::status(200, r#"{"error":{"code":"","message":"x"}}"#), "an error under a success status"),
        (Fault::status(200, "{}").on(2), "no list of rows"),
        (Fault::status(302, ""), "redirect"),
    ] {
        let problem = failure_of_fetch(&rig, fault).await;
        assert!(problem.cause.contains(cause), "{problem}");
        assert_eq!(rig.history("account").tracker.page_size, 10);
    }
}

#[tokio::test]
async fn a_page_without_rows_does_not_empty_the_table() {
    let rig = Rig::new();
    rig.start(Start { mode: dvdelta::model::Mode::Compare, ..start() }).await;
    assert!(failure_of_fetch(&rig, Fault::status(200, "{}")).await.cause.contains("no list of rows"));
}

#[tokio::test]
async fn a_link_to_another_origin_is_neither_followed_nor_saved() {
    let rig = Rig::new();
    let other = Service::start_sync().unwrap();
    rig.start(start()).await;
    for page in [1, 3] {
        let problem = failure_of_fetch(&rig, Fault::new(FaultKind::ForeignLink(other.url().into())).on(page)).await;
        assert!(problem.cause.contains(other.url()), "{problem}");
    }
    let pasted = format!("{}/api/data/v9.2/accounts?$deltatoken=1", other.url());
    rig.try_start(Start { token: Some(&pasted), ..start() }).await.unwrap_err();
    assert_eq!((other.requests().len(), rig.session().trackers().unwrap().len()), (0, 1));
}

#[tokio::test]
async fn an_interrupted_baseline_resumes_or_else_restarts() {
    let faults = [Fault::status(503, ""), Fault::status(500, ""), Fault::new(FaultKind::TokenExpiry)];
    for (fault, is_link_forgotten) in faults.into_iter().cartesian_product([false, true]) {
        let rig = Rig::new();
        rig.service.inject(fault.on(3).always());
        rig.try_start(start()).await.unwrap_err();
        assert_eq!(rig.history("account").fetches, []);
        rig.service.clear_faults();
        rig.service.clear_requests();
        let ids = rig.service.rows("account").into_keys().collect_vec();
        rig.service.update("account", &ids[0], &[("fax", r#""meanwhile""#)]);
        rig.service.delete("account", &ids[1]);
        if is_link_forgotten {
            rig.service.forget_next_links();
        }
        assert_eq!(rig.start(start()).await.tracker.name, "account");
        assert_eq!(pages_asked_for(&rig)[0], if is_link_forgotten { 1 } else { 3 });
        let outcome = if is_link_forgotten { "no changes" } else { "1 updated, 1 deleted" };
        assert_eq!(rig.fetch("account").await.outcome(), outcome);
        rig.assert_snapshot_equals_service("account");
    }
}

#[tokio::test]
async fn cancelling_at_any_page_loses_nothing() {
    for page in 1..=3 {
        let rig = Rig::new();
        let cancel_at_page = |job: &dvdelta::tracking::FetchJob| {
            let cancel = job.cancel.clone();
            rig.service.on_request(move |_, request| {
                if request.page == Some(page) {
                    cancel.cancel();
                }
            });
        };
        let plan = rig.plan(start()).await.unwrap();
        let job = rig.job().await;
        cancel_at_page(&job);
        assert!(matches!(job.start_all(vec![plan]).await.unwrap()[0].outcome, Err(TrackingError::Cancelled)));
        drop(job);
        assert_eq!(rig.fetch("account").await.number, 0);

        rig.service.add_rows("account", 25);
        let job = rig.job().await;
        cancel_at_page(&job);
        let step = dvdelta::tracking::Operation::Resync { drop: Vec::new() };
        let reports = job.perform(&step, rig.session().trackers().unwrap()).await.unwrap();
        assert!(matches!(reports[0].outcome, Err(TrackingError::Cancelled)));
        drop(job);
        let fetch = rig.fetch("account").await;
        assert_eq!((fetch.number, fetch.outcome().as_str()), (1, "25 created"));
        rig.assert_snapshot_equals_service("account");
    }
}
