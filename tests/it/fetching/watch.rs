//! A watch outlasts whatever may pass, follows the session as it changes, and minds its budget.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use dvdelta::demo::{Fault, FaultKind};
use dvdelta::tracking::Report;
use dvdelta::workspace::{Command, Edit, Event, Events, WatchOptions};
use itertools::Itertools;

use super::{connected_workspace, error_body, next, next_reports};
use crate::support::{Rig, Start};

fn quick_watch() -> Command {
    Command::Watch(Some(WatchOptions { budget: u32::MAX, ..WatchOptions::every(Duration::from_millis(5)) }))
}

async fn round_where(events: &mut Events, wanted: impl Fn(&[Report]) -> bool) -> Vec<Report> {
    next(events, |event| match event {
        Event::Finished { reports, .. } => Some(reports).filter(|reports| wanted(reports)),
        Event::Idle | Event::Failed(_) | Event::NeedsSignIn(_) => panic!("{event:?}"),
        _ => None,
    })
    .await
}

fn names(reports: &[Report]) -> Vec<&str> {
    reports.iter().map(|report| report.tracker.name.as_str()).collect()
}

#[tokio::test]
async fn it_outlasts_every_refusal_and_each_outage_is_kept_as_one_gap() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    let (workspace, mut events) = connected_workspace(&rig).await;
    workspace.send(quick_watch());
    let faults = [
        Fault::status(403, &error_body("", "The org is in Admin Only mode")),
        Fault::status(403, &error_body("", "Sorry, your IP is blocked")),
        Fault::status(404, "<html>No route</html>"),
        Fault::status(302, ""),
        Fault::status(400, &error_body("0x80040216", "Odd.")),
    ];
    for fault in &faults {
        rig.service.inject(fault.clone().always());
        for _ in 0..2 {
            round_where(&mut events, |reports| reports.iter().any(|report| report.outcome.is_err())).await;
        }
        rig.service.add_rows("account", 1);
        rig.service.clear_faults();
        round_where(&mut events, |reports| reports.iter().any(Report::has_changes)).await;
    }
    workspace.close().await;
    let failures = rig.history("account").failures;
    assert!(failures.len() == faults.len() && failures.iter().all(|it| it.attempts >= 2 && it.first_at < it.last_at));
    assert!(failures[0].cause.contains("administration mode"));
    rig.assert_snapshot_equals_service("account");
}

#[tokio::test]
async fn it_sees_pauses_and_added_tables_and_stops_only_a_table_that_needs_a_person() {
    let rig = Rig::new();
    let account = rig.baseline("account", &["fax"]).await.tracker.id;
    let (workspace, mut events) = connected_workspace(&rig).await;
    workspace.send(quick_watch());
    next_reports(&mut events).await;
    workspace.send(Command::AddTrackers {
        plans: vec![rig.plan(Start::new("contact", &["fax"])).await.unwrap()],
        replaces: None,
    });
    round_where(&mut events, |reports| names(reports) == ["account", "contact"]).await;
    rig.session().set_paused(account, true).unwrap();
    round_where(&mut events, |reports| names(reports) == ["contact"]).await;

    workspace.send(Command::Edit(Edit::Pause { trackers: vec![account], paused: false }));
    rig.service.expire_links("contact");
    round_where(&mut events, |reports| names(reports) == ["account"]).await;
    rig.service.drop_column("account", "fax");
    next(&mut events, |event| matches!(event, Event::Idle).then_some(())).await;
    assert!(workspace.status().watch.is_none());
}

#[tokio::test]
async fn a_table_that_is_not_available_is_left_to_the_next_round() {
    let rig = Rig::new();
    rig.succeeds("baseline account contact --env ENV");
    let (workspace, mut events) = connected_workspace(&rig).await;
    rig.service.inject(Fault::status(503, "").matching("/contacts?"));
    workspace.send(quick_watch());
    assert_eq!(next_reports(&mut events).await.iter().map(|it| it.outcome.is_ok()).collect_vec(), [true, false]);
    round_where(&mut events, |reports| reports.len() == 2 && reports[1].outcome.is_ok()).await;
}

#[tokio::test]
async fn past_its_budget_it_says_so_and_counts_what_it_sent() {
    let rig = Rig::new();
    rig.service.add_small_tables(8, 1);
    rig.succeeds("baseline cr1_extra* --env ENV");
    let (workspace, mut events) = connected_workspace(&rig).await;
    rig.service.clear_requests();
    workspace.send(Command::Watch(Some(WatchOptions { budget: 600, ..WatchOptions::every(Duration::from_millis(5)) })));
    next(&mut events, |event| {
        matches!(&event, Event::Notice(said) if said.contains("now asked less often")).then_some(())
    })
    .await;
    workspace.clone().close().await;
    let sent = workspace.status().requests_today;
    assert!((32..=40).contains(&sent) && rig.service.requests().len() as u64 <= sent, "{sent}");
}

#[test]
fn the_command_ends_when_its_supplied_token_has_expired() {
    let rig = Rig::new();
    rig.succeeds("baseline account --env ENV");
    rig.service.inject(Fault::new(FaultKind::TokenExpiry));
    rig.fails("fetch --watch 1s", 1, "Supply a new token");
}

#[test]
fn the_command_logs_an_outage_with_times_in_one_line_for_all_tables() {
    let rig = Rig::new();
    rig.service.add_small_tables(6, 1);
    rig.succeeds("baseline cr1_extra* --env ENV");
    rig.service.inject(Fault::status(403, &error_body("", "The org is in Admin Only mode")).times(6));
    let mut watch =
        rig.command("fetch --session test.dvdelta --watch 1s".split(' ')).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(watch.stderr.take().unwrap()).lines().map(Result::unwrap);
    let lines = lines.take_while_inclusive(|line| !line.contains("fetched again")).collect_vec();
    watch.kill().unwrap();
    watch.wait().unwrap();
    let outage = lines.iter().filter(|line| line.contains("administration mode")).exactly_one().unwrap();
    assert!(outage.contains("and 5 other tables") && outage[..19].parse::<jiff::civil::DateTime>().is_ok(), "{outage}");
    assert!(
        lines.iter().any(|line| line.contains("sent 6 requests")) && lines.last().unwrap().contains("fetched again"),
        "{lines:?}"
    );
}
