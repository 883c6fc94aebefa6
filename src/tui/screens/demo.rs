//! The built-in demo's simulated environments.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use crate::auth::{Environment, Profile};
use crate::dataverse::Connection;
use crate::demo::{CUSTOMERS, Service};
use crate::problem::Problem;
use crate::tui::kit::{Job, Outcome, Ui};

pub struct Demo {
    pub service: Service,
    environment: Environment,
    /// As an integration would hold it that last read just before the demo began.
    pub early_token: String,
}

/// Each runs until dvdelta ends, so that its sessions can be reopened.
#[derive(Clone, Default)]
pub struct Demos(Rc<RefCell<Vec<Rc<Demo>>>>);

impl Demos {
    pub fn serving(&self, environment: &Environment) -> Option<Rc<Demo>> {
        self.0.borrow().iter().find(|demo| demo.environment == *environment).cloned()
    }

    pub async fn start(&self, ui: &Ui) -> Outcome<Connection> {
        let connector = ui.platform().connector.clone();
        let start = async move {
            let service = Service::start().await.map_err(Problem::no_loopback)?;
            let environment = Environment::parse(service.url())?;
            let profile = Profile::new(environment.clone());
            let connection = connector.with_token(&service.token()).resume(&profile, Arc::default()).await?;
            Ok::<_, Problem>((Demo { early_token: service.token_for(CUSTOMERS), service, environment }, connection))
        };
        let (demo, connection) = ui.wait(Job::new("Starting the demo"), start).await?;
        self.0.borrow_mut().push(Rc::new(demo));
        Ok(connection)
    }
}
