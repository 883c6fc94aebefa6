//! One command's turn in the fetch queue: taking the lease, doing the work, and saying how it went.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::queue::not_signed_in;
use super::state::{PendingCommand, Shared, State};
use super::watch::TableOutcome;
use super::{Activity, Command, Event};
use crate::background::blocking;
use crate::dataverse::Connection;
use crate::insight;
use crate::model::{Tracker, TrackerId};
use crate::problem::{Hinted, Problem, Remedy};
use crate::session::{Lease, Session, SessionError};
use crate::tracking::{self, FetchJob, Operation, Report, TrackingError};

pub struct Turn<'a> {
    shared: &'a Shared,
    activity: Activity,
    cancel: CancellationToken,
}

/// What work that talks to the service leaves behind.
#[derive(Default)]
struct Done {
    reports: Vec<Report>,
    /// Of the work as a whole. There can be reports beside it.
    error: Option<TrackingError>,
    requests: u64,
}

impl<'a> Turn<'a> {
    pub fn new(shared: &'a Shared, activity: Activity, cancel: CancellationToken) -> Self {
        Self { shared, activity, cancel }
    }

    pub async fn run(self, command: Command, reply: Option<oneshot::Sender<Event>>) {
        let connection = {
            let state = self.shared.state();
            state.connection.clone().filter(|_| !state.needs_sign_in)
        };
        let event = match (command, connection) {
            (Command::Import(paths), _) => self.import(paths).await,
            (_, None) => Event::NeedsSignIn(not_signed_in()),
            (command, Some(connection)) => {
                let done = self.talk_to_service(&command, connection).await;
                return self.conclude(&mut self.shared.state(), command, done, reply);
            }
        };
        let mut state = self.shared.state();
        state.running = None;
        self.shared.answer(reply, event);
    }

    async fn import(&self, paths: Vec<PathBuf>) -> Event {
        let session = self.shared.file.path.clone();
        let cancel = self.cancel.clone();
        let import = move || Ok(insight::import_events(&Session::open(&session)?, &paths, &cancel)?);
        blocking(import).await.map_or_else(Event::Failed, Event::Imported)
    }

    async fn talk_to_service(&self, command: &Command, connection: Connection) -> Done {
        // The lease is let go after each turn, so that another process can fetch between a watch's fetches.
        let path = self.shared.file.path.clone();
        let lease = match blocking(move || Lease::take(&Session::open(&path)?)).await {
            Ok(lease) => lease,
            Err(error) => return Done { error: Some(error.into()), ..Done::default() },
        };
        let mut job = FetchJob::new(connection.client, connection.user, Arc::new(lease));
        job.progress_set = self.shared.progress.clone();
        job.cancel = self.cancel.clone();
        job.consent.other_user = self.shared.state().accepted_user == Some(job.user.id);
        job.consent.replace_link = matches!(command, Command::Resync { options, .. } if options.replace_link);
        let sent_before = job.client.scheduler().requests_sent();
        let worked = self.work(&job, command).await;
        let requests = job.client.scheduler().requests_sent() - sent_before;
        match worked {
            Ok(reports) => Done { reports, error: job.finish().await.err(), requests },
            Err(error) => Done { reports: Vec::new(), error: Some(error), requests },
        }
    }

    async fn work(&self, job: &FetchJob, command: &Command) -> tracking::Result<Vec<Report>> {
        match command {
            Command::Fetch { note, only } => {
                let trackers = self.due(trackers(job, only).await?);
                job.perform(&Operation::Fetch { note: note.clone() }, trackers).await
            }
            Command::Resync { only, options } => {
                job.perform(&Operation::Resync { drop: options.drop.clone() }, trackers(job, only).await?).await
            }
            Command::AddTrackers { plans, replaces } => {
                let reports = job.start_all(plans.clone()).await?;
                // An unfinished tracker is taken over, and so is not replaced.
                let is_replaced =
                    |old: &TrackerId| reports.iter().all(|it| it.outcome.is_ok() && it.tracker.id != *old);
                if let Some(old) = replaces.filter(is_replaced) {
                    job.with_session(move |session, _| session.set_paused(old, true)).await?;
                }
                Ok(reports)
            }
            Command::Edit(_) | Command::Import(_) | Command::Watch(_) | Command::AcceptUser => Ok(Vec::new()),
        }
    }

    /// All of them, unless this is a watch's fetch.
    fn due(&self, trackers: Vec<Tracker>) -> Vec<Tracker> {
        let mut state = self.shared.state();
        let Some(watch) = state.watch.as_mut().filter(|_| self.activity == Activity::Watch) else { return trackers };
        let names = trackers.iter().map(|tracker| tracker.name.as_str()).collect_vec();
        let (due, notice) = watch.begin_round(&names, Instant::now());
        notice.into_iter().for_each(|notice| self.shared.tell(Event::Notice(notice)));
        trackers.into_iter().zip(due).filter_map(|(tracker, is_due)| is_due.then_some(tracker)).collect()
    }

    /// Under one lock, so that a front never finds the workspace idle before it has the events.
    fn conclude(&self, state: &mut State, command: Command, done: Done, mut reply: Option<oneshot::Sender<Event>>) {
        let Done { reports, error, requests } = done;
        state.running = None;
        state.count_requests(requests);
        let needs_sign_in = |error: &TrackingError| error.remedy() == Some(Remedy::SignIn);
        let (signed_out, reports): (Vec<_>, Vec<_>) =
            reports.into_iter().partition(|it| it.outcome.as_ref().is_err_and(needs_sign_in));
        let notice = self.tell_watch(state, &reports, error.as_ref(), requests);
        let rest = left_to_do(command, &signed_out);
        let errors = signed_out.into_iter().filter_map(|report| report.outcome.err()).take(1).chain(error);
        let (sign_in, other): (Vec<_>, Vec<_>) = errors.partition(needs_sign_in);

        let mut events = Vec::new();
        if !reports.is_empty() || (sign_in.is_empty() && other.is_empty()) {
            events.push(Event::Finished { activity: self.activity, reports });
        }
        events.extend(other.into_iter().map(|error| Event::Failed(error.into())));
        if let Some(error) = sign_in.into_iter().next() {
            state.needs_sign_in = true;
            if reply.is_none() && self.activity != Activity::Watch {
                state.queue.push_front(PendingCommand {
                    command: rest,
                    cancel: self.shared.closed.child_token(),
                    reply: None,
                });
            }
            events.push(Event::NeedsSignIn(Problem::from(error)));
        }
        let last = events.pop();
        events.into_iter().for_each(|event| self.shared.tell(event));
        last.into_iter().for_each(|event| self.shared.answer(reply.take(), event));
        notice.into_iter().for_each(|notice| self.shared.tell(Event::Notice(notice)));
    }

    fn tell_watch(
        &self,
        state: &mut State,
        reports: &[Report],
        error: Option<&TrackingError>,
        requests: u64,
    ) -> Option<String> {
        let watch = state.watch.as_mut()?;
        let now = Instant::now();
        for report in reports {
            let outcome = match &report.outcome {
                Ok(()) if report.has_changes() => TableOutcome::Changed,
                Ok(()) => TableOutcome::Quiet,
                Err(TrackingError::Cancelled) => continue,
                Err(error) if error.needs_a_person() => TableOutcome::NeedsAPerson,
                Err(_) => TableOutcome::Failed,
            };
            watch.note(&report.tracker.name, outcome, now);
        }
        if self.activity != Activity::Watch {
            return None;
        }
        if reports.iter().any(|report| !report.fetches.is_empty()) {
            watch.options.note = None;
        }
        let notice = watch.end_round(requests, now);
        if watch.has_given_up() || error.is_some_and(ends_a_watch) {
            state.watch = None;
        }
        notice
    }
}

async fn trackers(job: &FetchJob, only: &Option<Vec<TrackerId>>) -> tracking::Result<Vec<Tracker>> {
    let mut trackers = job.with_session(|session, _| session.trackers()).await?;
    trackers.retain(|tracker| only.as_ref().map_or(!tracker.paused, |only| only.contains(&tracker.id)));
    Ok(trackers)
}

/// The command for only these trackers. With none, it never got as far as its trackers.
fn left_to_do(mut command: Command, reports: &[Report]) -> Command {
    match &mut command {
        _ if reports.is_empty() => {}
        Command::Fetch { only, .. } | Command::Resync { only, .. } => {
            *only = Some(reports.iter().map(|report| report.tracker.id).collect());
        }
        Command::AddTrackers { plans, .. } => {
            plans.retain(|plan| reports.iter().any(|report| report.tracker.layout.table == *plan.table()));
        }
        _ => {}
    }
    command
}

fn ends_a_watch(error: &TrackingError) -> bool {
    use SessionError::{Damaged, Missing, NewerFormat, NotASession, OtherOrganization, ReadOnly};
    matches!(
        error,
        TrackingError::Session(
            Damaged(_) | Missing(_) | NewerFormat(_) | NotASession(_) | OtherOrganization { .. } | ReadOnly
        )
    )
}
