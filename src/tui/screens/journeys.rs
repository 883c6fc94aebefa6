//! The ways from Home into a session. Each ends when the user has closed that session again.

use std::path::PathBuf;

use super::access::Access;
use super::baselines;
use super::connect::{self, Purpose};
use super::demo::Demos;
use super::explorer::{self, Exit, Opened};
use super::starting::Wanted;
use super::tables::{self, Opening};
use crate::demo::CUSTOMERS;
use crate::model::Tracker;
use crate::problem::Problem;
use crate::session::library::{self, SessionSummary};
use crate::tui::kit::{Job, Outcome, Ui};
use crate::workspace::Workspace;

pub async fn open(ui: &Ui, demos: &Demos, path: PathBuf) -> Outcome {
    let (workspace, events) = ui.wait(Job::new("Opening the session"), Workspace::open(path)).await?;
    explore(ui, demos, Opened { workspace, events }).await
}

/// The tables that `earlier` sessions of the same environment hold are offered first.
pub async fn new_session(ui: &Ui, demos: &Demos, earlier: &[SessionSummary]) -> Outcome {
    let pick = async |connection| {
        let access = Access::for_new_session(connection, demos);
        let sessions = earlier.iter().filter_map(|session| session.content.as_ref().ok());
        let used = sessions.filter(|it| it.environment.same_as(&access.environment)).flat_map(|it| &it.histories);
        let recent = used.map(|history| history.tracker.layout.table.logical_name.clone()).collect();
        tables::pick(ui, &access, Opening { recent, ..Opening::default() }, async |wanted| {
            create(ui, demos, &access, wanted).await
        })
        .await
    };
    explore(ui, demos, connect::ask(ui, Purpose::NewSession, pick).await?).await
}

pub async fn new_like(ui: &Ui, demos: &Demos, models: &[Tracker]) -> Outcome {
    let start = async |connection| {
        let access = Access::for_new_session(connection, demos);
        let (plans, lacking) = baselines::plan_like(ui, &access, models).await?;
        create(ui, demos, &access, Wanted::Baselines(plans)).await.inspect(|_| ui.toast(lacking))
    };
    explore(ui, demos, connect::ask(ui, Purpose::NewSession, start).await?).await
}

pub async fn demo(ui: &Ui, demos: &Demos) -> Outcome {
    explore(ui, demos, create_demo(ui, demos).await?).await
}

async fn create_demo(ui: &Ui, demos: &Demos) -> Outcome<Opened> {
    let access = Access::for_new_session(demos.start(ui).await?, demos);
    let guidance = Some("This environment is simulated. Press Enter to track its finance and operations customers.");
    let opening = Opening { recent: vec![CUSTOMERS.to_owned()], guidance, ..Opening::default() };
    tables::pick(ui, &access, opening, async |wanted| create(ui, demos, &access, wanted).await).await
}

/// A new session with its baselines or its recording. If none comes about, no file is left.
async fn create(ui: &Ui, demos: &Demos, access: &Access, wanted: Wanted) -> Outcome<Opened> {
    let is_demo = access.demo.is_some();
    let place = if is_demo { "Demo".to_owned() } else { access.environment.short_name() };
    let description = format!("{place} {}", wanted.in_words());
    let connection = access.connect(ui).await?;
    let home = ui.home();
    let path = ui
        .wait_blocking("Naming the session", move || Ok::<_, Problem>(library::new_path(&home, &description)))
        .await?;
    let creating = Workspace::create(path, &access.environment, is_demo);
    let (workspace, events) = ui.hold(Job::new("Creating the session").without_cancel(), creating).await?;
    workspace.connect(connection)?;
    let access = Access::for_workspace(workspace.clone(), None, demos);
    match wanted.start(ui, &access, &workspace).await {
        Ok(_) => Ok(Opened { workspace, events }),
        Err(stop) => {
            close(ui, workspace).await;
            Err(stop)
        }
    }
}

async fn explore(ui: &Ui, demos: &Demos, mut opened: Opened) -> Outcome {
    loop {
        let workspace = opened.workspace.clone();
        let exit = explorer::run(ui, demos, opened).await;
        close(ui, workspace).await;
        match exit? {
            Exit::Home => return Ok(()),
            Exit::NightWatch => opened = super::night_watch::create(ui, demos).await?,
            Exit::NewDemo => opened = create_demo(ui, demos).await?,
        }
    }
}

async fn close(ui: &Ui, workspace: Workspace) {
    ui.hold(Job::new("Closing the session").without_cancel(), workspace.close()).await;
}
