//! What the Connect screen does: signing in, signing out, and discovering environments.

use std::rc::Rc;
use std::sync::Arc;

use super::Connect;
use crate::auth::{Cloud, ConnectionString, Environment, Instance, Prompt, Settings, explain_aadsts};
use crate::dataverse::Connection;
use crate::problem::{Problem, Remedy};
use crate::tui::actions::{Action, Screen};
use crate::tui::app::App;
use crate::tui::errands::Work;
use crate::tui::overlay::{Choice, Menu};

impl Work {
    fn on_prompt(&self) -> impl Fn(Prompt) + Send + Sync + use<> {
        let shown = Arc::clone(&self.prompt);
        move |prompt| drop(shown.set(prompt))
    }
}

impl App {
    /// Opens Connect for a new session, and does `errand` once signed in.
    pub fn connect_for(&mut self, errand: impl Fn(&mut Self, Connection) + 'static) {
        let Some(settings) = self.checked(Settings::load(self.edges.connector.home())) else { return };
        self.connect = Connect::new(settings, None);
        self.connect.errand = Some(Rc::new(errand));
        if let Ok(supplied) = self.edges.connector.profile(None, None, None) {
            self.connect.fill(&supplied, None);
        }
        if self.edges.connector.has_token() {
            self.say("DVDELTA_TOKEN is set, so that token is used and there is no sign-in.");
        }
        self.show(Screen::Connect);
    }

    /// Opens Connect for the present environment, and comes back afterwards.
    pub fn sign_in_again(&mut self) {
        let Some(settings) = self.checked(Settings::load(self.edges.connector.home())) else { return };
        let present = self.connection.as_ref().map(|connection| connection.profile.clone());
        let of_session = self.explorer.as_ref().map(|explorer| explorer.file.environment.clone());
        let environment = of_session.or(present.as_ref().map(|profile| profile.environment.clone()));
        // An address that only a session file vouches for is not filled in: the user has to type it.
        let profile = present.or_else(|| self.edges.connector.profile(None, environment.as_ref(), None).ok());
        let interrupted = std::mem::replace(&mut self.connect, Connect::new(settings, environment));
        // Esc can still lead back to the Connect screen that began a new session.
        self.connect.errand = interrupted.errand;
        if let Some(profile) = profile {
            self.connect.fill(&profile, None);
        }
        self.detour(Screen::Connect);
    }

    fn leave_connect(&mut self) {
        self.connect.returning_to = None;
        self.leave_screen();
    }

    pub(in crate::tui) fn paste_on_connect(&mut self, text: &str) {
        if !self.take_connection_string(text) {
            self.connect.edit(|field| field.paste(text));
        }
    }

    /// Spreads a connection string over the form. Returns false if `text` is not one.
    fn take_connection_string(&mut self, text: &str) -> bool {
        let is_one = ConnectionString::looks_like(text);
        if is_one && let Some(parsed) = self.checked(ConnectionString::parse(text)) {
            self.connect.fill(&parsed.profile, parsed.secret.as_ref());
            self.say(format!("Filled in from the connection string. Enter signs in. {}", parsed.notices.join(" ")));
        }
        is_one
    }

    pub(in crate::tui) fn act_on_connect(&mut self, action: Action) {
        let address = self.connect.address().to_owned();
        match (action, self.connect.selected_profile().cloned()) {
            (Action::Confirm, None) if self.take_connection_string(&address) => {}
            (Action::Confirm, None) if address.to_uppercase().contains("AADSTS") => {
                explain_aadsts(&address).into_iter().for_each(|problem| self.complain(problem));
            }
            (Action::Confirm, _) => self.sign_in(),
            (Action::Back, _) => self.leave_connect(),
            (Action::Discover, _) => {
                let choice = |cloud: Cloud| Choice::new(cloud.label(), move |app| app.discover(cloud));
                let intro =
                    "Global Discovery lists your environments in one tenant: your own, or the one in the Tenant field.";
                self.open(Menu::new("Which cloud?", intro, Cloud::ALL.map(choice).into()));
            }
            (Action::EditProfile, Some(profile)) => self.connect.fill(&profile, None),
            (Action::SignOut, Some(profile)) => {
                let connector = self.edges.connector.clone();
                let sign_out = async move { connector.sign_out(Some(&profile)).await };
                self.ask(Work::holding("Signing out"), sign_out, |app, had_one| {
                    app.connection = None;
                    app.say(if had_one { "Signed out on this machine." } else { "No sign-in was saved." });
                });
            }
            _ => {}
        }
    }

    fn sign_in(&mut self) {
        let Some((profile, secret)) = self.checked(self.connect.answer()) else { return };
        let returning_to = self.connect.returning_to.clone();
        if let Some(wanted) = returning_to.as_ref().filter(|wanted| !wanted.same_as(&profile.environment)) {
            let hint = "Enter that address. For another environment, choose \"new like this\" on Home.";
            return self.complain(Problem::new(format!("This session belongs to {wanted}."), hint));
        }
        // A detour is for a fresh sign-in, unless a supplied token has only been waiting for the address to be typed.
        let is_saved = returning_to.is_none() && secret.is_none() && self.connect.settings.profiles.contains(&profile);
        let may_resume =
            is_saved || (self.edges.connector.has_token() && (returning_to.is_none() || self.connection.is_none()));
        let (connector, work) = (self.edges.connector.clone(), Work::holding("Signing in"));
        let (on_prompt, task_progress) = (work.on_prompt(), work.progress_set.task(&profile.environment.short_name()));
        let sign_in = async move {
            if may_resume {
                match connector.resume(&profile, Arc::clone(&task_progress.request_log)).await {
                    Err(problem) if problem.remedy == Some(Remedy::SignIn) => {}
                    resumed => return resumed,
                }
            }
            connector.sign_in(&profile, secret, Arc::clone(&task_progress.request_log), on_prompt).await
        };
        self.ask(work, sign_in, move |app, connection| {
            let errand = if returning_to.is_some() { app.errand.clone() } else { app.connect.errand.clone() };
            if returning_to.is_some() {
                app.leave_connect();
            }
            app.go_on_with(connection, errand);
        });
    }

    fn discover(&mut self, cloud: Cloud) {
        let (connector, work) = (self.edges.connector.clone(), Work::holding("Finding your environments"));
        let (tenant, client_id, method) = (self.connect.tenant(), self.connect.client_id(), self.connect.method());
        let on_prompt = work.on_prompt();
        let discover = async move {
            Ok::<_, Problem>(
                connector.authenticator()?.discover(cloud, tenant.as_deref(), &client_id, method, on_prompt).await?,
            )
        };
        self.ask(work, discover, Self::offer_environments);
    }

    fn offer_environments(&mut self, mut found: Vec<Instance>) {
        if found.is_empty() {
            let hint = "As a guest, enter the customer's domain as the tenant. A delegated admin is never \
                listed: type the address.";
            return self.complain(Problem::new("Discovery lists no environment for this account.", hint));
        }
        // A maker-portal link names no host, but it does name the environment's id.
        let pasted = Environment::parse(self.connect.address()).err();
        let wanted = pasted.as_ref().and_then(|error| error.maker_environment_id());
        found.sort_by_key(|instance| wanted.is_none() || instance.environment_id.as_deref() != wanted);
        let choice = |instance: Instance| {
            let Instance { name, environment, region, enabled, .. } = instance;
            let note = format!("{environment} {}", region.unwrap_or_default());
            let choice = Choice::new(format!("{name} ({})", environment.short_name()), move |app| {
                app.connect.set_address(environment.origin());
                app.sign_in();
            });
            choice.noting(note).unless((!enabled).then_some("this environment is disabled"))
        };
        self.open(Menu::new("Your environments", "", found.into_iter().map(choice).collect()));
    }
}
