//! One command's turn in the fetch queue: taking the lease, doing the work, and saying how it went.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use jiff::Timestamp;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::queue::not_signed_in;
use super::state::{PendingCommand, Shared, State};
use super::watch::TableOutcome;
use super::{Activity, Command, Event};
use crate::background::blocking;
use crate::dataverse::Connection;
use crate::insight;
use crate::model::{RecordedTable, Tracker, TrackerId};
use crate::problem::{Hinted, Problem, Remedy};
use crate::recording::{self, QuietRound};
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
        let _writer = self.shared.writer.lock().await;
        let lease = match self.take_lease().await {
            Ok(lease) => lease,
            Err(error) => return Done { error: Some(error.into()), ..Done::default() },
        };
        let mut job = FetchJob::new(connection.client, connection.user, Arc::new(lease));
        job.progress_set = self.shared.progress.clone();
        job.cancel = self.cancel.clone();
        job.is_repeated = self.activity == Activity::Watch;
        job.consent.other_user = self.shared.state().accepted_user == Some(job.user.id);
        job.consent.replace_link = matches!(command, Command::Resync { options, .. } if options.replace_link);
        let sent_before = job.client.scheduler().requests_sent();
        let worked = self.work(&job, command).await;
        let requests = job.client.scheduler().requests_sent() - sent_before;
        match worked {
            Ok(done) => Done { error: job.finish().await.err().or(done.error), requests, ..done },
            Err(error) => Done { reports: Vec::new(), error: Some(error), requests },
        }
    }

    async fn take_lease(&self) -> Result<Lease, SessionError> {
        let path = self.shared.file.path.clone();
        let take = move || {
            let session = Session::open(&path)?;
            let lease = Lease::take_beside_a_fill(&session)?;
            session.upgrade().map(|was_upgraded| (lease, was_upgraded))
        };
        let (lease, was_upgraded) = blocking(take).await?;
        if was_upgraded {
            self.shared
                .tell(Event::Notice("The session now has format 2, which dvdelta 1.0.0 cannot open.".to_owned()));
        }
        Ok(lease)
    }

    async fn work(&self, job: &FetchJob, command: &Command) -> tracking::Result<Done> {
        let reports = match command {
            Command::Fetch { note, only } => return self.fetch(job, note, only).await,
            Command::Record(request) => {
                recording::start(job, request).await?.into_iter().for_each(|it| self.shared.tell(Event::Notice(it)));
                Ok(Vec::new())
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
            Command::Edit(_)
            | Command::Import(_)
            | Command::Watch(_)
            | Command::AcceptUser
            | Command::Fill(_)
            | Command::StopFilling => Ok(Vec::new()),
        };
        Ok(Done { reports: reports?, ..Done::default() })
    }

    /// A recording's quiet tables are asked first, so that those with news take part in this same fetch.
    async fn fetch(
        &self,
        job: &FetchJob,
        note: &Option<String>,
        only: &Option<Vec<TrackerId>>,
    ) -> tracking::Result<Done> {
        let began = Timestamp::now();
        let (recording, all, last_number) = job
            .with_session(|session, _| Ok((session.recording()?, session.trackers()?, session.last_fetch_number()?)))
            .await?;
        let recording = recording.filter(|_| only.is_none());
        let quiet = recording.as_ref().map(|recording| recording.quiet_tables(&all)).unwrap_or_default();
        let known: HashSet<_> = all.iter().map(|tracker| tracker.id).collect();
        let (mut due, quiet) = self.due(chosen(all, only), quiet);
        let mut round = QuietRound::default();
        if let Some(recording) = recording.filter(|_| !quiet.is_empty()) {
            job.check_organization().await?;
            round = recording::ask_quiet_tables(job, &recording, quiet).await?;
            self.tell_of_quiet_tables(&mut round);
            due.extend(trackers(job, &None).await?.into_iter().filter(|tracker| !known.contains(&tracker.id)));
        }
        let reports = job.perform(&Operation::Fetch { note: note.clone() }, due).await?;
        if !round.answered.is_empty() {
            job.with_session(move |session, lease| session.save_round(lease, last_number + 1, began)).await?;
        }
        Ok(Done { reports, error: round.error, requests: 0 })
    }

    fn tell_of_quiet_tables(&self, round: &mut QuietRound) {
        round.notice.take().into_iter().for_each(|notice| self.shared.tell(Event::Notice(notice)));
        if let Some(watch) = &mut self.shared.state().watch {
            let now = Instant::now();
            round.answered.iter().for_each(|table| watch.note(table, TableOutcome::Quiet, now));
            round.failed.iter().for_each(|table| watch.note(table, TableOutcome::Failed, now));
        }
    }

    /// All of them, unless this is a watch's fetch.
    fn due(&self, mut trackers: Vec<Tracker>, mut quiet: Vec<RecordedTable>) -> (Vec<Tracker>, Vec<RecordedTable>) {
        let mut state = self.shared.state();
        if let Some(watch) = state.watch.as_mut().filter(|_| self.activity == Activity::Watch) {
            let names =
                trackers.iter().map(|it| it.name.as_str()).chain(quiet.iter().map(|it| it.table.logical_name.as_str()));
            let (due, notice) = watch.begin_round(&names.collect_vec(), Instant::now());
            notice.into_iter().for_each(|notice| self.shared.tell(Event::Notice(notice)));
            let mut due = due.into_iter();
            trackers.retain(|_| due.next() == Some(true));
            quiet.retain(|_| due.next() == Some(true));
        }
        (trackers, quiet)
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
    Ok(chosen(job.with_session(|session, _| session.trackers()).await?, only))
}

fn chosen(mut trackers: Vec<Tracker>, only: &Option<Vec<TrackerId>>) -> Vec<Tracker> {
    trackers.retain(|tracker| only.as_ref().map_or(!tracker.paused, |only| only.contains(&tracker.id)));
    trackers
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
