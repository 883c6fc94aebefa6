//! The Connect screen: signing in, signing out, and discovering environments.

mod form;

use crossterm::event::KeyEvent;
use ratatui::layout::Rect;
use uuid::Uuid;

use self::form::Form;
use crate::auth::{Cloud, ConnectionString, Environment, Instance, Profile, Settings, explain_aadsts};
use crate::dataverse::Connection;
use crate::problem::{Problem, Remedy};
use crate::tui::kit::{
    self, Answer, Binding, Canvas, Choice, Context, Field, Job, Key, Menu, Motion, Outcome, Screen, Ui, bind,
};
use crate::workspace::Workspace;

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Purpose {
    NewSession,
    /// In mid-session, where it has to be the same environment.
    Again {
        environment: Environment,
        present: Option<Profile>,
        last_user: Option<Uuid>,
        /// It stops asking the service when the user signs out.
        workspace: Option<Workspace>,
    },
}

pub struct Connect {
    form: Form,
    purpose: Purpose,
    answer: Answer<Connection>,
}

#[derive(Clone, Copy)]
pub enum Action {
    SignIn,
    Discover,
    EditProfile,
    SignOut,
}

pub enum Reply {
    SignedOut(Environment),
    Connected(Box<Connection>),
    Discovered { environment: Environment, as_another_account: bool },
}

/// Opens Connect, and goes on to `then` once signed in.
pub async fn ask<T>(ui: &Ui, purpose: Purpose, then: impl AsyncFn(Connection) -> Outcome<T>) -> Outcome<T> {
    let connector = ui.platform().connector.clone();
    let wanted = purpose.clone();
    let read = move || {
        let profile = match wanted {
            Purpose::NewSession => connector.profile(None, None, None).ok(),
            // An address that only a session file vouches for is not filled in: the user has to type it.
            Purpose::Again { environment, present, last_user, .. } => {
                present.or_else(|| connector.profile(None, Some(&environment), last_user).ok())
            }
        };
        Settings::load(connector.home()).map(|settings| (settings, profile))
    };
    let (settings, profile) = ui.wait_blocking("Reading the profiles", read).await?;
    let mut form = Form::new(settings);
    if let Some(profile) = profile {
        form.fill(&profile, None);
    }
    if ui.platform().connector.has_token() && matches!(purpose, Purpose::NewSession) {
        ui.toast("DVDELTA_TOKEN is set, so that token is used and there is no sign-in.");
    }
    kit::ask(ui, |answer| Connect { form, purpose, answer }, then).await
}

impl Screen for Connect {
    type Action = Action;
    type Reply = Reply;

    fn keys() -> Vec<Binding<Action>> {
        let discover = [Key::f(3), Key::Ctrl('l')];
        vec![
            bind(&[Key::ENTER], Action::SignIn, "sign in", "Sign in"),
            bind(&discover, Action::Discover, "find my environments", "List your environments with Global Discovery"),
            bind(&[Key::f(2)], Action::EditProfile, "edit", "Edit the selected profile"),
            bind(&[Key::f(8)], Action::SignOut, "sign out", "Forget the selected profile's sign-in"),
        ]
    }

    fn disabled_reason(&self, action: Action) -> Option<&'static str> {
        let needs_profile = matches!(action, Action::EditProfile | Action::SignOut);
        (needs_profile && self.form.selected_profile().is_none()).then_some("no saved profile is selected")
    }

    fn act(&mut self, action: Action, cx: &Context<Reply>) {
        let address = self.form.address().to_owned();
        match (action, self.form.selected_profile().cloned()) {
            (Action::SignIn, None) if ConnectionString::looks_like(&address) => self.paste(&address, cx),
            (Action::SignIn, None) if address.to_uppercase().contains("AADSTS") => {
                explain_aadsts(&address).into_iter().for_each(|problem| cx.show_error(problem));
            }
            (Action::SignIn, _) => drop(cx.ok_or_show(self.sign_in(false, cx))),
            (Action::Discover, _) => self.discover(cx),
            (Action::EditProfile, Some(profile)) => self.form.edit_profile(&profile),
            (Action::SignOut, Some(profile)) => cx.spawn(async |ui| {
                let connector = ui.platform().connector.clone();
                let environment = profile.environment.clone();
                let sign_out = async move { connector.sign_out(Some(&profile)).await };
                let had_one = ui.wait(Job::new("Signing out"), sign_out).await?;
                ui.toast(if had_one { "Signed out on this machine." } else { "No sign-in was saved." });
                Ok(Reply::SignedOut(environment))
            }),
            (Action::EditProfile | Action::SignOut, None) => {}
        }
    }

    fn reply(&mut self, reply: Reply, cx: &Context<Reply>) {
        match reply {
            Reply::SignedOut(of) => {
                if let Purpose::Again { environment, workspace: Some(workspace), .. } = &self.purpose
                    && environment.same_as(&of)
                {
                    workspace.disconnect();
                }
            }
            Reply::Connected(connection) => {
                cx.toast(connection.notices.join(" "));
                self.answer.send(*connection);
            }
            Reply::Discovered { environment, as_another_account } => {
                self.form.set_address(environment.origin());
                cx.ok_or_show(self.sign_in(as_another_account, cx));
            }
        }
    }

    fn back(&mut self, cx: &Context<Reply>) {
        cx.close();
    }

    fn go(&mut self, motion: Motion) {
        self.form.go(motion);
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(self.form.field())
    }

    fn press(&mut self, key: KeyEvent) {
        self.form.press(key);
    }

    /// A connection string is spread over the form.
    fn paste(&mut self, text: &str, cx: &Context<Reply>) {
        if !ConnectionString::looks_like(text) {
            self.form.edit(|field| field.paste(text));
        } else if let Some(parsed) = cx.ok_or_show(ConnectionString::parse(text)) {
            self.form.fill(&parsed.profile, parsed.secret.as_ref());
            cx.toast(format!("Filled in from the connection string. Enter signs in. {}", parsed.notices.join(" ")));
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        self.form.draw(canvas, area);
    }
}

impl Connect {
    fn sign_in(&self, as_another_account: bool, cx: &Context<Reply>) -> Result<(), Problem> {
        let (mut profile, secret) = self.form.answer()?;
        if as_another_account && self.form.is_saved(&profile) {
            profile = Profile::new(profile.environment);
        }
        let connector = cx.platform().connector.saving(self.form.saving());
        let may_resume = match &self.purpose {
            Purpose::NewSession => {
                connector.has_token() || (secret.is_none() && !as_another_account && self.form.is_saved(&profile))
            }
            Purpose::Again { environment, .. } if !environment.same_as(&profile.environment) => {
                let hint = "Enter that address. For another environment, choose \"new like this\" on Home.";
                return Err(Problem::new(format!("This session belongs to {environment}."), hint));
            }
            // The sign-in is to be a fresh one, unless a supplied token has only been waiting for its address.
            Purpose::Again { present, .. } => connector.has_token() && present.is_none(),
        };
        let (job, log) = Job::requesting("Signing in");
        let on_prompt = job.on_prompt();
        let sign_in = async move {
            if may_resume {
                match connector.resume(&profile, log.clone()).await {
                    Err(problem) if problem.remedy == Some(Remedy::SignIn) => {}
                    resumed => return resumed,
                }
            }
            connector.sign_in(&profile, secret, log, on_prompt).await
        };
        cx.spawn(async |ui| Ok(Reply::Connected(Box::new(ui.wait(job, sign_in).await?))));
        Ok(())
    }

    fn discover(&self, cx: &Context<Reply>) {
        let tenant = self.form.tenant();
        let client_id = self.form.client_id();
        let method = self.form.method();
        // A maker-portal link names no host, but it does name the environment's id.
        let pasted = Environment::parse(self.form.address()).err();
        cx.spawn(async move |ui| {
            let intro =
                "Global Discovery lists your environments in one tenant: your own, or the one in the Tenant field.";
            let usual = Cloud::ALL.map(|cloud| Choice::new(cloud.label(), (cloud, false)));
            let other =
                Cloud::ALL.map(|cloud| Choice::new(format!("{}, as another account", cloud.label()), (cloud, true)));
            let menu = Menu::new("Which cloud?", intro, itertools::interleave(usual, other));
            let (cloud, as_another_account) = ui.choose(menu).await?;

            let connector = ui.platform().connector.clone();
            let job = Job::new("Finding your environments");
            let on_prompt = job.on_prompt();
            let discover = async move {
                let usual = connector.authenticator()?;
                let authenticator = if as_another_account { usual.choosing_account() } else { usual };
                Ok::<_, Problem>(authenticator.discover(cloud, tenant.as_deref(), &client_id, method, on_prompt).await?)
            };
            let found = ui.wait(job, discover).await?;
            let wanted = pasted.as_ref().and_then(|error| error.maker_environment_id());
            Ok(Reply::Discovered { environment: choose_environment(ui, found, wanted).await?, as_another_account })
        });
    }
}

async fn choose_environment(ui: &Ui, mut found: Vec<Instance>, wanted_id: Option<&str>) -> Outcome<Environment> {
    if found.is_empty() {
        let hint = "As a guest, enter the customer's domain as the tenant. A delegated admin is never listed: type \
            the address.";
        return Err(Problem::new("Discovery lists no environment for this account.", hint).into());
    }
    found.sort_by_key(|instance| wanted_id.is_none() || instance.environment_id.as_deref() != wanted_id);
    let choice = |Instance { name, environment, region, enabled, .. }| {
        let note = format!("{environment} {}", region.unwrap_or_default());
        let choice = Choice::new(format!("{name} ({})", environment.short_name()), environment);
        choice.noting(note).unless((!enabled).then_some("this environment is disabled"))
    };
    ui.choose(Menu::new("Your environments", "", found.into_iter().map(choice))).await
}
