//! The demo's "A night's watch": a new session that the real engine fills, with its clock set back to last night.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::access::Access;
use super::baselines;
use super::demo::Demos;
use super::explorer::Opened;
use crate::background::blocking;
use crate::dataverse::Connection;
use crate::demo::WatchedNight;
use crate::model::{Mode, Tracker, names};
use crate::problem::Problem;
use crate::session::{Lease, Session, library};
use crate::tracking::{Clock, FetchJob, Operation, Plan};
use crate::tui::kit::{Job, Outcome, Stop, Ui};
use crate::workspace::Workspace;

pub const TITLE: &str = "A night's watch";
pub const DESCRIPTION: &str = "Opens a new session that watched six tables from 18:00 to 08:00. Expect: a burst at 02:00, \
    an outage after it, and a few edits by people to find among the noise.";
const INTERVAL: SignedDuration = SignedDuration::from_mins(15);

pub async fn create(ui: &Ui, demos: &Demos) -> Outcome<Opened> {
    let connection = demos.start(ui).await?;
    let access = Access::for_new_session(connection.clone(), demos);
    let demo = access.demo.clone().ok_or(Stop::Dismissed)?;
    let all = baselines::all_tables(ui, &access).await?;
    let tables: Vec<_> = WatchedNight::TABLES.iter().map(|name| names::find(&all, name).cloned()).try_collect()?;
    let plans = baselines::plan_all_columns(ui, &access, &tables, Mode::Compare).await?;

    let start = start_of_last_night(&Timestamp::now().to_zoned_datetime(ui.platform().zone.clone()));
    let night = WatchedNight::begin(demo.service.controls(), start);
    let home = ui.home();
    let watching = {
        let connection = connection.clone();
        async move {
            let path = blocking(move || library::new_path(&home, "Demo night's watch")).await;
            watch(night, start, connection, plans, path.clone()).await?;
            Ok::<_, Problem>(Workspace::open(path).await?)
        }
    };
    let (workspace, events) = ui.hold(Job::new("Watching through the night").without_cancel(), watching).await?;
    workspace.connect(connection)?;
    ui.toast("This session watched through last night. Press - on the burst's rows to hide them, or f to count them.");
    Ok(Opened { workspace, events })
}

/// Of the last night that is over.
fn start_of_last_night(now: &ZonedDateTime) -> Timestamp {
    let latest = now - WatchedNight::LENGTH;
    let evenings = [Ok(latest.date()), latest.date().yesterday()].into_iter().flatten();
    let starts =
        evenings.filter_map(|date| now.time_zone().to_timestamp(date.at(WatchedNight::STARTS_AT_HOUR, 0, 0, 0)).ok());
    starts.filter(|start| *start <= latest.timestamp()).max().unwrap_or(latest.timestamp())
}

async fn watch(
    mut night: WatchedNight,
    start: Timestamp,
    connection: Connection,
    plans: Vec<Plan>,
    path: PathBuf,
) -> Result<(), Problem> {
    let environment = connection.client.environment().clone();
    let lease = blocking(move || Lease::take(&Session::create(&path, &environment, true)?)).await?;
    // A pause before another try would be in real time.
    let mut job = FetchJob::new(connection.client.without_retries(), connection.user, Arc::new(lease));
    job.clock = Clock::showing(start);
    let baselines = job.start_all(plans).await?.into_iter();
    let mut trackers: Vec<_> = baselines.map(|report| report.outcome.map(|()| report.tracker)).try_collect()?;
    for tracker in &mut trackers {
        if let Some(synced) = tracker.layout.position(WatchedNight::SYNCED_COLUMN) {
            tracker.compared.set(synced, false);
            let Tracker { id, compared, .. } = tracker.clone();
            job.with_session(move |session, _| session.set_compared(id, &compared)).await?;
        }
    }
    for time in (1..).map(|round| INTERVAL * round).take_while(|time| *time <= WatchedNight::LENGTH) {
        night.run_until(time);
        job.clock = Clock::showing(start + time);
        job.perform(&Operation::Fetch { note: None }, trackers.clone()).await?;
    }
    night.end();
    Ok(job.finish().await?)
}
