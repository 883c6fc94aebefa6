//! `fetch`, `fetch --watch` and `resync`.

use std::collections::HashSet;
use std::io::{BufWriter, Stdout};
use std::time::Duration;

use itertools::Itertools;

use super::arguments::{Env, Output, Trackers};
use super::console::{self, Console, complain, say};
use super::sign_in::connect;
use super::{Failure, Outcome, exit_code};
use crate::dataverse::Connection;
use crate::export::{Part, Printer, Source};
use crate::model::{KindSet, names};
use crate::problem::Problem;
use crate::session::{Lease, Session, SessionError};
use crate::tracking::{Operation, Report, TrackingError};

pub struct Rounds<'a> {
    console: &'a Console,
    env: &'a Env,
    table: Option<&'a str>,
    session: Session,
    printer: Printer<BufWriter<Stdout>>,
    kinds: KindSet,
    warned: HashSet<String>,
}

impl<'a> Rounds<'a> {
    pub fn new(console: &'a Console, trackers: &'a Trackers, env: &'a Env, output: &Output) -> Outcome<Self> {
        let (session, table) = (Session::open(&trackers.session.path)?, trackers.table.as_deref());
        if session.is_demo() {
            let cause = "This session was made in the demo, whose environment has ended.";
            return Err(Problem::new(cause, "You can show and export it. `dvdelta demo` starts a new one.").into());
        }
        session.select_trackers(table)?;
        let (printer, kinds) = (console::printer(output.format.listing), output.only.kinds());
        Ok(Self { console, env, table, session, printer, kinds, warned: HashSet::new() })
    }

    /// The Web API names of the listed columns of the selected trackers.
    pub fn properties_named(&self, list: Option<&str>) -> Outcome<Vec<String>> {
        let trackers = self.session.select_trackers(self.table)?;
        let columns = trackers.iter().flat_map(|tracker| &tracker.layout.columns);
        let columns = columns.unique_by(|column| &column.property).cloned().collect_vec();
        let listed = list.map(|list| names::find_columns(&columns, list)).transpose()?;
        Ok(listed.into_iter().flatten().map(|column| column.property.clone()).collect())
    }

    pub async fn once(mut self, step: &Operation) -> Outcome {
        let lease = Lease::take(&self.session)?;
        let connection = connect(self.console, self.env, Some(self.session.environment())).await?;
        let reports = self.perform(&connection, lease, step).await?;
        reports.iter().for_each(|report| self.warn(report));
        let printing = reports.iter().try_for_each(|report| self.print(report));
        match reports.into_iter().filter_map(complain_of).max() {
            Some(code) => Err(Failure::Reported(code)),
            None => printing,
        }
    }

    /// Runs until Ctrl+C, or until every tracker has failed for a reason that waiting does not cure.
    pub async fn watch(mut self, mut note: Option<String>, interval: Duration) -> Outcome {
        let connection = connect(self.console, self.env, Some(self.session.environment())).await?;
        let mut trackers = self.session.select_trackers(self.table)?;
        let (mut worst, mut quiet_rounds) = (None, 0u64);
        say(&format!("Fetching every {}. Ctrl+C stops.", humantime::format_duration(interval)));
        while !trackers.is_empty() {
            let step = Operation::Fetch { note: note.clone() };
            // The lease is let go between rounds, so that the session can be used meanwhile.
            let reports = match Lease::take(&self.session) {
                Err(busy @ SessionError::Busy) => {
                    say(&format!("{busy} Trying again at the next interval."));
                    Vec::new()
                }
                lease => {
                    let job = self.console.crew(&connection).job(lease?);
                    self.console.showing_progress(job.perform(&step, trackers.clone())).await
                }
            };
            quiet_rounds += 1;
            for report in reports {
                self.warn(&report);
                if report.fetches.iter().any(|fetch| fetch.counts.total() > 0 || fetch.note.is_some()) {
                    self.print(&report)?;
                    (note, quiet_rounds) = (None, 0);
                }
                match &report.outcome {
                    Ok(()) | Err(TrackingError::Cancelled) => {}
                    Err(error) if error.is_transient() => {
                        say(&format!("{}: {error} Trying again at the next interval.", report.tracker.name));
                        quiet_rounds = 0;
                    }
                    Err(_) => {
                        trackers.retain(|tracker| tracker.id != report.tracker.id);
                        (worst, quiet_rounds) = (worst.max(complain_of(report)), 0);
                    }
                }
            }
            if quiet_rounds == 1 {
                say("No changes. Further empty fetches are not listed.");
            }
            let pause = self.console.cancel().run_until_cancelled(tokio::time::sleep(interval));
            if trackers.is_empty() || pause.await.is_none() {
                break;
            }
        }
        worst.map_or(Ok(()), |code| Err(Failure::Reported(code)))
    }

    async fn perform(&self, connection: &Connection, lease: Lease, step: &Operation) -> Outcome<Vec<Report>> {
        let job = self.console.crew(connection).job(lease);
        Ok(self.console.showing_progress(job.perform(step, self.session.select_trackers(self.table)?)).await)
    }

    fn warn(&mut self, report: &Report) {
        if let Some(warning) = report.warning.as_ref().filter(|warning| self.warned.insert(warning.to_string())) {
            say(&format!("warning: {warning}"));
        }
    }

    fn print(&mut self, report: &Report) -> Outcome {
        if report.fetches.is_empty() {
            return Ok(());
        }
        let fetches = report.fetches.iter().map(|fetch| fetch.number).collect();
        let history = self.session.history(self.session.tracker(report.tracker.id)?)?;
        let source = Source { history, part: Part::Changes { fetches, kinds: self.kinds, only: None } };
        console::printed(self.printer.print(&self.session, &source))
    }
}

/// Reports a tracker's failure, and returns its exit code.
fn complain_of(report: Report) -> Option<u8> {
    let problem = Problem::from(report.outcome.err()?);
    complain(Some(&report.tracker.name), &problem);
    Some(exit_code(&problem))
}
