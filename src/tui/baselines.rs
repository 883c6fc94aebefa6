//! Starting trackers, in the open session or in a new one.

use std::sync::Arc;

use futures_util::future::join_all;

use super::app::App;
use super::errands::Work;
use super::explorer::Opened;
use crate::background::blocking;
use crate::dataverse::Connection;
use crate::model::{Selection, Tracker, TrackerId, names};
use crate::problem::Problem;
use crate::session::{Lease, Session, SessionError, library};
use crate::tracking::{Job, Plan, TrackingError};

impl Work {
    /// A job that shows its progress here and is cancelled with this work. It lacks only its lease.
    pub fn job(&self, connection: Connection) -> impl FnOnce(Lease) -> Job + Send + use<> {
        let (monitor, cancel) = (self.monitor.clone(), self.cancel.clone());
        |lease| Job { client: connection.client, user: connection.user, lease: Arc::new(lease), monitor, cancel }
    }
}

impl App {
    /// Takes the baselines side by side and shows the first. If all succeed, `replaced` is paused and `then` runs.
    pub fn start_trackers(
        &mut self,
        connection: Connection,
        plans: Vec<Plan>,
        replaced: Option<TrackerId>,
        then: impl FnOnce(&mut Self) + 'static,
    ) {
        let Some(first) = plans.first() else { return };
        let (home, demo) = (self.edges.connector.home().clone(), self.is_in_demo());
        let environment = connection.client.environment().clone();
        let place = if demo { "Demo".to_owned() } else { environment.short_name() };
        let description = format!("{place} {}", first.table().display_name);
        let existing = self.explorer.as_ref().map(|explorer| explorer.file.path.clone());
        let work = Work::holding("Taking the baseline");
        let job = work.job(connection);

        let task = async move {
            let folder = home.clone();
            let (session, lease) = blocking(move || {
                let session = match existing {
                    Some(path) => Session::open(&path)?,
                    None => Session::create(&library::new_path(&folder, &description), &environment, demo)?,
                };
                Lease::take(&session).map(|lease| (session, lease))
            })
            .await?;
            let job = job(lease);
            let reports = join_all(plans.into_iter().map(|plan| job.start(plan))).await;
            drop(job);
            let first = reports.iter().flatten().next().map(|report| report.tracker.id);
            let failure = reports.into_iter().find_map(|report| report.and_then(|report| report.outcome).err());
            blocking(move || {
                if let Some(replaced) = replaced.filter(|_| failure.is_none()) {
                    session.set_paused(replaced, true)?;
                }
                if session.trackers()?.is_empty() {
                    let path = session.path().to_owned();
                    drop(session);
                    return library::delete(&path).map(|()| (None, first, failure));
                }
                Ok::<_, SessionError>((Some(Opened::read(&home, session)?), first, failure))
            })
            .await
        };
        self.begin(work, task, |app, outcome| {
            let Some((opened, first, failure)) = app.checked(outcome) else { return };
            // After a refusal the tracker is gone, and the user stays where the choice can be changed.
            if let Some((opened, first)) = opened.zip(first).filter(|(opened, first)| opened.has(*first)) {
                app.show_session(opened, Some(first));
            }
            match failure {
                None => then(app),
                Some(TrackingError::Cancelled) => app.say("Cancelled. The pages read so far are kept."),
                Some(error) => app.fail(error.into()),
            }
        });
    }

    /// Starts a new session with the tables, columns and roles of `models`.
    pub fn start_like(&mut self, connection: Connection, models: Vec<Tracker>) {
        let client = connection.client.clone();
        let plan_all = async move {
            let (tables, mut plans, mut lacking) = (client.tables().await?, Vec::new(), Vec::new());
            for model in models {
                let name = &model.layout.table.logical_name;
                let Ok(table) = names::find(&tables, name) else {
                    lacking.push(format!("the table {name}"));
                    continue;
                };
                let mut selection = Selection::new(table.clone(), client.columns(table).await?);
                let columns = selection.copy_roles(&model.layout, &model.compared);
                lacking.extend(columns.iter().map(|column| format!("{name}.{column}")));
                plans.push(Plan::new(&selection, model.mode, None)?);
            }
            let lacking = (!lacking.is_empty()).then(|| format!("This environment lacks {}.", lacking.join(", ")));
            match plans.is_empty() {
                true => Err(Problem::new(lacking.unwrap_or_default(), "Start a new session and pick its tables.")),
                false => Ok((plans, lacking)),
            }
        };
        self.ask(Work::holding("Finding the tables"), plan_all, |app, (plans, lacking)| {
            app.start_trackers(connection, plans, None, |app| app.toast = lacking);
        });
    }
}
