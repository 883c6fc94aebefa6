//! Starting trackers, in the open session or in a new one.

use super::app::App;
use super::errands::Work;
use super::explorer::Opened;
use crate::background::blocking;
use crate::dataverse::Connection;
use crate::model::{Selection, Tracker, TrackerId, names};
use crate::problem::Problem;
use crate::session::{SessionError, library};
use crate::tracking::{Crew, Plan, TrackingError};

impl Work {
    /// Its jobs show their progress here, and are cancelled with this work.
    pub fn crew(&self, connection: Connection) -> Crew {
        Crew { connection, progress_set: self.progress_set.clone(), cancel: self.cancel.clone() }
    }
}

impl App {
    /// Takes the baselines and shows the first. If all succeed, `replaced` is paused and `then` runs.
    pub fn start_trackers(
        &mut self,
        connection: Connection,
        plans: Vec<Plan>,
        replaced: Option<TrackerId>,
        then: impl FnOnce(&mut Self) + 'static,
    ) {
        if self.fetching.is_some() {
            return self.after_the_fetch(move |app| app.start_trackers(connection, plans, replaced, then));
        }
        let Some(first) = plans.first() else { return };
        let (home, demo) = (self.edges.connector.home().clone(), self.is_in_demo());
        let environment = connection.client.environment().clone();
        let place = if demo { "Demo".to_owned() } else { environment.short_name() };
        let description = format!("{place} {}", first.table().display_name);
        let existing = self.explorer.as_ref().map(|explorer| explorer.file.path.clone());
        let work = Work::holding("Taking the baseline");
        let crew = work.crew(connection);

        let task = async move {
            let path = existing.unwrap_or_else(|| library::new_path(&home, &description));
            let (session, reports) = crew.start(path, demo, plans).await?;
            let first = reports.iter().flatten().next().map(|report| report.tracker.id);
            let failure = reports.into_iter().find_map(|report| report.and_then(|report| report.outcome).err());
            let read = move || {
                let Some(session) = session else { return Ok((None, first, failure)) };
                // An unfinished tracker is taken over, and so is not replaced.
                if let Some(replaced) = replaced.filter(|_| failure.is_none() && replaced != first) {
                    session.set_paused(replaced, true)?;
                }
                Ok::<_, SessionError>((Some(Opened::read(&home, session)?), first, failure))
            };
            blocking(read).await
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
