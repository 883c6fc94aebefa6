//! `fetch`, `fetch --watch`, `fetch --wait` and `resync`.

use std::collections::HashSet;
use std::time::Duration;

use itertools::Itertools;
use tokio::time::{Instant, timeout_at};

use super::arguments::{Fetching, Output, Where};
use super::console::{self, Console, complain, say, say_with_time};
use super::fetch_output::FetchOutput;
use super::sign_in::connect_as;
use super::watch_lines::WatchLines;
use super::{CHECK_FAILED, Failure, Outcome, exit_code};
use crate::filter::Filter;
use crate::model::{Tracker, TrackerId, names, text};
use crate::problem::Problem;
use crate::query::{Query, Scope, Tables};
use crate::session::{Lease, Session};
use crate::tracking::{Report, TrackingError};
use crate::workspace::{Activity, Command, Event, Events, WatchOptions, Workspace};

/// How often `--wait` fetches, unless `--watch` says.
pub const WAITING_INTERVAL: Duration = Duration::from_secs(2);
/// How long past the end of `--wait` its last fetch may take.
const LAST_FETCH_TIME: Duration = Duration::from_secs(30);

/// A signed-in workspace, and where its fetches are printed.
pub struct Fetcher<'a> {
    console: &'a Console,
    workspace: Workspace,
    events: Events,
    output: FetchOutput,
    warned: HashSet<String>,
    /// Of the worst failure so far.
    exit_code: Option<u8>,
}

/// The session that a command fetches into, checked as far as that can be done before a sign-in.
pub struct Target<'a> {
    asked: &'a Fetching,
    session: Session,
    trackers: Vec<Tracker>,
    filter: Filter,
}

impl<'a> Target<'a> {
    pub fn open(asked: &'a Fetching) -> Outcome<Self> {
        let session = Session::open(&asked.trackers.session.path)?;
        refuse_an_ended_demo(&session)?;
        let trackers = session.select_trackers(asked.trackers.table.as_deref())?;
        if let Some(table) = asked.trackers.table.as_ref().filter(|_| trackers.is_empty()) {
            let cause = format!("{table} is quiet, so it has no tracker to fetch alone.");
            return Err(Problem::usage(cause, "Leave out --table, or name the table to `dvdelta record` first.").into());
        }
        Ok(Self { asked, session, trackers, filter: Filter::default() })
    }

    /// Prints only the changes that match. A wrong name is refused now, before anything is fetched.
    pub fn filtered(self, filter: &Where) -> Outcome<Self> {
        if filter.is_given() {
            let histories: Vec<_> =
                self.trackers.iter().map(|it| self.session.latest_history(it.clone())).try_collect()?;
            let tables = Tables::new(histories);
            let quiet = if self.only().is_none() { self.session.quiet_tables()? } else { Vec::new() };
            // The columns of a quiet table are not known yet.
            let tables = if quiet.is_empty() { tables } else { tables.among_others() };
            let tables = tables.with_quiet(quiet.into_iter().map(|it| it.table));
            filter.applied_to(Query::new(&tables, Scope::All))?;
        }
        Ok(Self { filter: filter.parsed()?, ..self })
    }

    /// `None` for whichever trackers are active at the time.
    pub fn only(&self) -> Option<Vec<TrackerId>> {
        self.asked.trackers.table.as_ref().map(|_| self.trackers.iter().map(|tracker| tracker.id).collect())
    }

    /// The Web API names of the listed columns of the selected trackers.
    pub fn properties_named(&self, list: Option<&str>) -> Outcome<Vec<String>> {
        let columns = self.trackers.iter().flat_map(|tracker| &tracker.layout.columns);
        let columns = columns.unique_by(|column| &column.property).cloned().collect_vec();
        let listed = list.map(|list| names::find_columns(&columns, list)).transpose()?;
        Ok(listed.into_iter().flatten().map(|column| column.property.clone()).collect())
    }

    /// Makes a busy session fail before a sign-in, and not after.
    pub fn unless_busy(self) -> Outcome<Self> {
        Lease::take_beside_a_fill(&self.session)?;
        Ok(self)
    }

    pub async fn sign_in(self, console: &'a Console, output: &Output) -> Outcome<Fetcher<'a>> {
        let last_user = match (self.only(), self.trackers.into_iter().next()) {
            (Some(_), Some(tracker)) => Some(self.session.latest_history(tracker)?.fetched_by),
            _ => self.session.last_user()?,
        };
        let environment = Some(self.session.environment());
        let connection = connect_as(console, &self.asked.env, environment, last_user.map(|user| user.id)).await?;
        let (workspace, events) = Workspace::open(self.session.path().to_owned()).await?;
        workspace.connect(connection)?;
        if self.asked.accept_user {
            workspace.send(Command::AcceptUser);
        }
        Ok(Fetcher {
            console,
            workspace,
            events,
            output: FetchOutput::new(self.session, output, self.filter),
            warned: HashSet::new(),
            exit_code: None,
        })
    }
}

impl Fetcher<'_> {
    pub async fn once(mut self, command: Command) -> Outcome {
        let mut printing = Ok(());
        for event in self.console.perform(&self.workspace, &mut self.events, command).await {
            match event {
                Event::Finished { reports, .. } if reports.is_empty() => say("No recorded table has changes."),
                Event::Notice(notice) => say(&notice),
                Event::Finished { reports, .. } => {
                    reports.iter().for_each(|report| self.warn(report));
                    printing = self.output.print(&reports.iter().collect_vec());
                    if self.output.is_filtered()
                        && !self.output.has_matched
                        && reports.iter().any(|it| it.outcome.is_ok())
                    {
                        say("No new change matches the filter.");
                    }
                    reports.into_iter().for_each(|report| self.fail_tracker(report));
                }
                Event::Failed(problem) | Event::NeedsSignIn(problem) => self.fail(None, &problem),
                _ => {}
            }
        }
        self.end(printing).await
    }

    /// Runs until Ctrl+C, or until every table waits for a person.
    pub async fn watch(mut self, options: WatchOptions) -> Outcome {
        say(&format!("Fetching every {}. Ctrl+C stops.", text::interval_in_words(options.interval)));
        self.workspace.send(Command::Watch(Some(options)));
        let mut lines = WatchLines::default();
        let mut printing = Ok(());
        let mut is_stopping = false;
        while printing.is_ok() {
            let event = match is_stopping {
                true => self.events.try_recv().ok(),
                false => self.next_event().await,
            };
            match event {
                Some(Event::Finished { reports, .. }) => printing = self.take_round(reports, &mut lines),
                Some(Event::Notice(notice)) => say_with_time(&notice),
                Some(Event::Failed(problem)) if self.workspace.status().watch.is_some() => {
                    say_with_time(&format!("{problem} The watch goes on."));
                }
                Some(Event::Failed(problem)) => self.fail(None, &problem),
                Some(Event::NeedsSignIn(problem)) => {
                    say_with_time("The watch has stopped.");
                    self.fail(None, &problem);
                    break;
                }
                None if !is_stopping => {
                    // What the cancelled fetch had published by then is still printed.
                    self.workspace.clone().close().await;
                    is_stopping = true;
                }
                Some(Event::Idle) | None => break,
                Some(_) => {}
            }
        }
        say_with_time(&format!(
            "The watch sent {} today.",
            text::count(self.workspace.status().requests_today, "request")
        ));
        self.end(printing).await
    }

    /// Watches until a change matches. Before it gives up, it asks every table once more, since the watch may have been
    /// passing over quiet or failing ones. So exit code 4 means that the change had not come, never that it was not seen.
    pub async fn wait(mut self, options: WatchOptions, patience: Duration) -> Outcome {
        let mut last_fetch = Some(Command::Fetch { note: None, only: options.only.clone() });
        let mut deadline = Instant::now() + patience;
        let mut lines = WatchLines::for_a_short_watch();
        let uncovered = self.output.uncovered_tables()?;
        let mut printing = Ok(());
        self.workspace.send(Command::Watch(Some(options)));
        while printing.is_ok() && !self.output.has_matched {
            match timeout_at(deadline, self.next_event()).await {
                Err(_) if let Some(fetch) = last_fetch.take() => {
                    self.workspace.send(fetch);
                    self.workspace.send(Command::Watch(None));
                    deadline += LAST_FETCH_TIME;
                }
                Err(_) => {
                    let cause = "The time ran out while a fetch was still running, so the change may have come.";
                    self.fail(None, &Problem::new(cause, "Fetch again, or give --wait more time."));
                    break;
                }
                Ok(Some(Event::Finished { activity: Activity::Watch, reports })) => {
                    printing = self.take_round(reports, &mut lines)
                }
                Ok(Some(Event::Finished { reports, .. })) => {
                    printing = self.output.print(&reports.iter().filter(|it| it.has_changes()).collect_vec());
                    reports.into_iter().for_each(|report| self.fail_tracker(report));
                }
                Ok(Some(Event::Notice(notice))) => say(&notice),
                Ok(Some(Event::Failed(problem))) if last_fetch.is_some() => say_with_time(&problem.to_string()),
                Ok(Some(Event::Failed(problem))) => self.fail(None, &problem),
                Ok(Some(Event::NeedsSignIn(problem))) => {
                    self.fail(None, &problem);
                    break;
                }
                Ok(Some(Event::Idle)) if last_fetch.is_some() => {
                    // Every table waits for a person, or the session cannot be written.
                    self.exit_code.get_or_insert(1);
                    break;
                }
                Ok(Some(Event::Idle)) => break,
                Ok(None) => {
                    self.fail(None, &Problem::new("Cancelled.", "What had been fetched is saved."));
                    break;
                }
                Ok(Some(_)) => {}
            }
        }
        if printing.is_ok() && !self.output.has_matched && self.exit_code.is_none() {
            say(&format!("No new change matched within {}.", text::interval_in_words(patience)));
            self.output.unknown_name()?.into_iter().for_each(|doubt| say(&doubt));
            if self.output.uncovered_tables()? > uncovered {
                let cause = "The recording lost a table meanwhile, so the change may have come.";
                self.fail(None, &Problem::new(cause, "Record that table again, or take a baseline of it."));
            }
            self.exit_code.get_or_insert(CHECK_FAILED);
        }
        self.end(printing).await
    }

    /// `None` after Ctrl+C.
    async fn next_event(&mut self) -> Option<Event> {
        let workspace = &self.workspace;
        let between_fetches = || {
            let status = workspace.status();
            let watch = status.watch.filter(|_| status.activity.is_none())?;
            Some(format!("{} · {} today", watch.in_words(), text::count(status.requests_today, "request")))
        };
        let event = self.console.cancel().run_until_cancelled(self.events.recv());
        console::showing(&workspace.status().progress, between_fetches, event).await.flatten()
    }

    fn take_round(&mut self, reports: Vec<Report>, lines: &mut WatchLines) -> Outcome {
        reports.iter().for_each(|report| self.warn(report));
        let is_news = |report: &&Report| report.has_changes() || report.fetches.iter().any(|it| it.note.is_some());
        let news = reports.iter().filter(is_news).collect_vec();
        let printing = self.output.print(&news);
        lines.tell(&reports, !news.is_empty(), self.workspace.status().requests_today);
        for report in reports.into_iter().filter(|it| it.outcome.as_ref().is_err_and(TrackingError::needs_a_person)) {
            say_with_time(&format!("{} is no longer watched.", report.tracker.name));
            self.fail_tracker(report);
        }
        printing
    }

    fn warn(&mut self, report: &Report) {
        if let Some(warning) = report.warning.as_ref().filter(|warning| self.warned.insert(warning.to_string())) {
            say(&format!("warning: {warning}"));
        }
    }

    fn fail_tracker(&mut self, report: Report) {
        if let Err(error) = report.outcome {
            self.fail(Some(&report.tracker.name), &error.into());
        }
    }

    fn fail(&mut self, tracker: Option<&str>, problem: &Problem) {
        complain(tracker, problem);
        self.exit_code = self.exit_code.max(Some(exit_code(problem)));
    }

    async fn end(self, printing: Outcome) -> Outcome {
        self.workspace.close().await;
        self.exit_code.map_or(printing, |code| Err(Failure::Reported(code)))
    }
}

pub fn refuse_an_ended_demo(session: &Session) -> Outcome {
    if session.is_demo() {
        let cause = "This session was made in the demo, whose environment has ended.";
        return Err(Problem::new(cause, "You can show and export it. `dvdelta demo` starts a new one.").into());
    }
    Ok(())
}
