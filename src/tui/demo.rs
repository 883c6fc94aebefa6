//! The built-in demo: starting it, and its menu of experiments.

use std::sync::Arc;

use itertools::Itertools;

use super::app::App;
use super::errands::Work;
use super::overlay::{Choice, Menu};
use crate::auth::{Environment, Profile};
use crate::dataverse::Connector;
use crate::demo::{CUSTOMERS, Experiment, Service};
use crate::model::{Mode, Selection, Tracking, names};
use crate::problem::Problem;
use crate::tracking::Plan;

pub struct Demo {
    service: Service,
    environment: Environment,
    /// As an integration would hold it that last read just before the demo began.
    pub early_token: String,
}

impl App {
    pub fn is_in_demo(&self) -> bool {
        self.demo().is_some()
    }

    pub fn demo(&self) -> Option<&Demo> {
        let of_session = self.explorer.as_ref().map(|explorer| &explorer.file.environment);
        let environment = of_session.or(self.connection.as_ref().map(|connection| connection.client.environment()));
        self.demos.iter().find(|demo| Some(&demo.environment) == environment)
    }

    /// The demo's own token goes to the demo, and never one of the user's.
    pub fn connector_for(&self, environment: &Environment) -> Connector {
        match self.demos.iter().find(|demo| demo.environment == *environment) {
            Some(demo) => self.edges.connector.with_token(&demo.service.token()),
            None => self.edges.connector.clone(),
        }
    }

    pub fn start_demo(&mut self) {
        self.go_home();
        let connector = self.edges.connector.clone();
        let start = async move {
            let service = Service::start().await.map_err(Problem::no_loopback)?;
            let environment = Environment::parse(service.url())?;
            let profile = Profile::new(environment.clone());
            let connection = connector.with_token(&service.token()).resume(&profile, Arc::default()).await?;
            Ok::<_, Problem>((Demo { early_token: service.token_for(CUSTOMERS), service, environment }, connection))
        };
        self.ask(Work::holding("Starting the demo"), start, |app, (demo, connection)| {
            app.demos.push(demo);
            app.connection = Some(connection);
            app.pick_table();
        });
    }

    pub fn open_experiments(&mut self) {
        let choice = |experiment: &Experiment| {
            let (experiment, missing) = (*experiment, self.tables_missing_for(*experiment));
            let adds =
                if missing.is_empty() { String::new() } else { format!(" It adds {} first.", missing.join(" and ")) };
            Choice::new(experiment.title(), move |app| app.prepare_experiment(experiment)).noting(format!(
                "{} Expect: {}{adds}",
                experiment.does(),
                experiment.expect()
            ))
        };
        let messages = Choice::new("Import the environment's Service Bus messages", Self::import_demo_messages).noting(
            "Attaches a message for each write so far to its row. F&O tables send none. Expect: row \
                history shows who wrote which columns.",
        );
        let token = Choice::new("Start from an integration's token", |app| {
            app.pick_table();
            app.ask_for_token();
        });
        let token = token.noting(
            "Tracks a table from a token that was issued before the demo began. Expect: \
            the next fetch lists what that integration would receive.",
        );
        let choices = Experiment::ALL.iter().map(choice).chain([messages, token]).collect();
        self.open(Menu::new(
            "Experiments",
            "Each one changes the simulated environment, as a user of it would.",
            choices,
        ));
    }

    fn current_table(&self) -> Option<String> {
        Some(self.explorer.as_ref()?.tab().history.tracker.layout.table.logical_name.clone())
    }

    /// The tables that must be tracked before the experiment can show anything.
    fn tables_missing_for(&self, experiment: Experiment) -> Vec<&'static str> {
        let suits = self.current_table().is_some_and(|table| experiment.suits(&table));
        let is_tracked = |table: &str| self.explorer.as_ref().is_some_and(|it| it.active_tab_of(table).is_some());
        let needed = if suits && experiment.tables().len() <= 1 { &[] } else { experiment.tables() };
        needed.iter().copied().filter(|table| !is_tracked(table)).collect()
    }

    fn prepare_experiment(&mut self, experiment: Experiment) {
        let missing = self.tables_missing_for(experiment);
        if missing.is_empty() {
            return self.run_experiment(experiment);
        }
        self.connected(move |app, connection| {
            let (client, missing) = (connection.client.clone(), missing.clone());
            let plan_all = async move {
                let (tables, mut plans) = (client.tables().await?, Vec::new());
                for name in missing {
                    let table = names::find(&tables, name)?;
                    let mut selection = Selection::new(table.clone(), client.columns(table).await?);
                    selection.choose_all();
                    let mode = if table.tracking == Tracking::On { Mode::Tracking } else { Mode::Compare };
                    plans.push(Plan::new(&selection, mode, None)?);
                }
                Ok::<_, Problem>(plans)
            };
            app.ask(Work::holding("Finding the tables"), plan_all, move |app, plans| {
                app.start_trackers(connection, plans, None, move |app| app.run_experiment(experiment));
            });
        });
    }

    fn run_experiment(&mut self, experiment: Experiment) {
        let table = self.current_table();
        let did = self.demo().map(|demo| demo.service.run(experiment, table.as_deref()));
        let (Some(did), Some(explorer)) = (did, &mut self.explorer) else { return };
        if !table.is_some_and(|table| experiment.suits(&table))
            && let Some(tab) = experiment.tables().first().and_then(|table| explorer.active_tab_of(table))
        {
            explorer.switch_to(tab);
        }
        explorer.banner = Some(format!("{did} Expect: {} Next: press F5.", experiment.expect()));
        explorer.next_note =
            Some(explorer.next_note.take().into_iter().chain([experiment.title().to_owned()]).unique().join("; "));
    }

    fn import_demo_messages(&mut self) {
        let Some(demo) = self.demo() else { return };
        let (messages, folder) = (demo.service.messages(), self.edges.connector.home().cache.clone());
        let save = move || {
            let path = folder.join("demo-messages.jsonl");
            let saved = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, messages));
            saved
                .map(|()| path)
                .map_err(|error| Problem::new(format!("Cannot save the messages: {error}."), "Free some space."))
        };
        self.tasks.spawn_blocking(save, |app, saved| {
            if let Some(path) = app.checked(saved) {
                app.import_messages(path);
            }
        });
    }
}
