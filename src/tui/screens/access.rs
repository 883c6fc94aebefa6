//! The way to one environment: asking it things, and signing in when that turns out to be needed.

use std::cell::RefCell;
use std::rc::Rc;

use uuid::Uuid;

use super::connect;
use super::demo::{Demo, Demos};
use crate::auth::Environment;
use crate::background::blocking;
use crate::dataverse::{Client, Connection};
use crate::problem::{Problem, Remedy};
use crate::tui::kit::{Job, Key, Outcome, Reader, Stop, Ui};
use crate::workspace::Workspace;

#[derive(Clone)]
pub struct Access {
    pub environment: Environment,
    /// The running demo that is this environment.
    pub demo: Option<Rc<Demo>>,
    holder: Holder,
}

/// Who keeps the connection.
#[derive(Clone)]
enum Holder {
    NewSession(Rc<RefCell<Connection>>),
    Workspace { workspace: Workspace, last_user: Option<Uuid> },
}

impl Access {
    pub fn for_new_session(connection: Connection, demos: &Demos) -> Self {
        let environment = connection.client.environment().clone();
        let holder = Holder::NewSession(Rc::new(RefCell::new(connection)));
        Self { demo: demos.serving(&environment), environment, holder }
    }

    /// `last_user` made the session's latest fetch, and so has the profile to try first.
    pub fn for_workspace(workspace: Workspace, last_user: Option<Uuid>, demos: &Demos) -> Self {
        let environment = workspace.file().environment.clone();
        Self { demo: demos.serving(&environment), environment, holder: Holder::Workspace { workspace, last_user } }
    }

    pub fn connection(&self) -> Option<Connection> {
        match &self.holder {
            Holder::NewSession(connection) => Some(connection.borrow().clone()),
            Holder::Workspace { workspace, .. } => workspace.connection(),
        }
    }

    /// A session file can name any host, and that alone is no reason to send anything there.
    pub fn is_trusted(&self) -> bool {
        self.connection().is_some() || self.environment.is_known()
    }

    /// For the header.
    pub fn place(&self) -> String {
        let place = match &self.holder {
            _ if self.demo.is_some() => "demo environment".to_owned(),
            Holder::Workspace { workspace, .. } if workspace.file().demo => "saved demo".to_owned(),
            _ => self.environment.short_name(),
        };
        format!("{place} · {}", self.connection().map_or("offline".to_owned(), |it| it.user.label()))
    }

    /// The present connection, or else one from the saved sign-in, or else from a new one.
    pub async fn connect(&self, ui: &Ui) -> Outcome<Connection> {
        if let Some(connection) = self.connection() {
            return Ok(connection);
        }
        let connector = &ui.platform().connector;
        // The demo's own token goes to the demo, and never one of the user's.
        let connector =
            self.demo.as_ref().map_or(connector.clone(), |demo| connector.with_token(&demo.service.token()));
        let (job, log) = Job::requesting(&format!("Connecting to {}", self.environment.short_name()));
        let environment = self.environment.clone();
        let last_user = self.last_user();
        let resume = async move {
            let finder = connector.clone();
            let profile = blocking(move || finder.profile(None, Some(&environment), last_user)).await;
            connector.resume(&profile.map_err(Problem::needing_sign_in)?, log).await
        };
        match ui.wait(job, resume).await {
            Ok(connection) => self.adopt(ui, connection),
            Err(stop) => self.recover(ui, stop).await,
        }
    }

    /// Asks Dataverse while the user waits, and asks again after a sign-in that the question turns out to need.
    pub async fn ask<T, E, F>(&self, ui: &Ui, title: &str, question: impl Fn(Client) -> F) -> Outcome<T>
    where
        T: Send + 'static,
        E: Into<Stop> + Send + 'static,
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        let mut connection = self.connect(ui).await?;
        loop {
            let (job, log) = Job::requesting(title);
            match ui.wait(job, question(connection.client.logging_to(log))).await {
                Ok(answer) => return Ok(answer),
                Err(stop) => connection = self.recover(ui, stop).await?,
            }
        }
    }

    /// Offers a sign-in where that is the cure. Any other failure stays one.
    pub async fn recover(&self, ui: &Ui, stop: Stop) -> Outcome<Connection> {
        let Stop::Failed(Problem { cause, remedy: Some(Remedy::SignIn), .. }) = stop else { return Err(stop) };
        let problem = Problem::new(cause, "Nothing is lost. After signing in you are back here.");
        let reader = Reader::of_problem(&problem, ui.theme()).titled("Sign-in needed");
        ui.offer(reader.offering(Key::ENTER, "sign in", ())).await?;
        self.sign_in(ui).await
    }

    pub async fn sign_in(&self, ui: &Ui) -> Outcome<Connection> {
        let present = self.connection().map(|connection| connection.profile);
        let workspace = match &self.holder {
            Holder::NewSession(_) => None,
            Holder::Workspace { workspace, .. } => Some(workspace.clone()),
        };
        let purpose = connect::Purpose::Again {
            environment: self.environment.clone(),
            present,
            last_user: self.last_user(),
            workspace,
        };
        connect::ask(ui, purpose, async |connection| self.adopt(ui, connection)).await
    }

    fn last_user(&self) -> Option<Uuid> {
        match self.holder {
            Holder::NewSession(_) => None,
            Holder::Workspace { last_user, .. } => last_user,
        }
    }

    fn adopt(&self, ui: &Ui, connection: Connection) -> Outcome<Connection> {
        match &self.holder {
            Holder::NewSession(present) => drop(present.replace(connection.clone())),
            Holder::Workspace { workspace, .. } => workspace.connect(connection.clone())?,
        }
        ui.toast(connection.notices.join(" "));
        Ok(connection)
    }
}
