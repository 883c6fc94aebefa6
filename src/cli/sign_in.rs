//! Signing in from the command line: `login`, `logout`, `environments`, and on the way to other commands.

use std::sync::Arc;

use secrecy::SecretString;
use serde_json::json;
use uuid::Uuid;

use super::Outcome;
use super::arguments::{Env, Environments, Login};
use super::console::{self, Console, is_attended, say};
use crate::auth::{Environment, Method, Profile, Prompt, SAMPLE_CLIENT_ID, Settings};
use crate::dataverse::{Connection, Saving};
use crate::problem::{Problem, Remedy};

/// Uses a saved sign-in, and otherwise asks for one where someone is there to give it.
pub async fn connect(console: &Console, env: &Env, session: Option<&Environment>) -> Result<Connection, Problem> {
    connect_as(console, env, session, None).await
}

/// As [`connect`], preferring the profile of `last_user`, who made the session's latest fetch.
pub async fn connect_as(
    console: &Console,
    env: &Env,
    session: Option<&Environment>,
    last_user: Option<Uuid>,
) -> Result<Connection, Problem> {
    let profile = console.connector.profile(env.name.as_deref(), session, last_user)?;
    let task_progress = console.progress_set.task(&profile.environment.short_name());
    let resumed = console.ask(console.connector.resume(&profile, Arc::clone(&task_progress.request_log))).await;
    drop(task_progress);
    match resumed {
        Err(problem) if problem.remedy == Some(Remedy::SignIn) && is_attended() => {
            sign_in(console, &profile, Saving::default()).await
        }
        resumed => resumed.inspect(|connection| connection.notices.iter().for_each(|notice| say(notice))),
    }
}

async fn sign_in(console: &Console, profile: &Profile, saving: Saving) -> Result<Connection, Problem> {
    let connector = console.connector.saving(saving);
    let attempt = |secret| console.ask(connector.sign_in(profile, secret, Arc::default(), show_prompt));
    let connection = match attempt(None).await {
        Err(problem) if problem.remedy == Some(Remedy::SignIn) && profile.needs_secret() && is_attended() => {
            if !saving.secret {
                say("What you type is used for this command only. `dvdelta login --save-secret` keeps it.");
            }
            attempt(Some(ask_secret(profile)?)).await
        }
        connection => connection,
    }?;
    connection.notices.iter().for_each(|notice| say(notice));
    Ok(connection)
}

fn ask_secret(profile: &Profile) -> Result<SecretString, Problem> {
    let what = if profile.method == Method::ClientSecret { "Client secret" } else { "Certificate password" };
    let typed = rpassword::prompt_password(format!("{what} (not shown): "));
    typed.map(Into::into).map_err(|error| Problem::new(format!("No secret was read: {error}."), "Set DVDELTA_SECRET."))
}

fn show_prompt(prompt: Prompt) {
    match prompt {
        Prompt::Browser { url, opened, .. } => {
            say(if opened {
                "Sign in in the browser. If it did not open, use:"
            } else {
                "Open this address to sign in:"
            });
            say(&url);
        }
        Prompt::DeviceCode { url, code, .. } => say(&format!("Open {url} and enter the code {code}")),
    }
    say("Waiting for the sign-in. Ctrl+C cancels.");
}

pub async fn login(console: &Console, login: Login) -> Outcome {
    let saved = console.connector.profile(login.env.name.as_deref(), None, None)?;
    // A profile that only `DVDELTA_CONNECTION` or an address gave is not one that the user asked to change.
    let is_saved = Settings::load(console.connector.home())?.profiles.contains(&saved);
    let saving = Saving { secret: login.save_secret, replace_profile: is_saved || login.name.is_some() };
    let method = login.method.or(login.certificate.as_ref().map(|_| Method::Certificate)).unwrap_or(saved.method);
    let profile = Profile {
        name: login.name.unwrap_or(saved.name),
        tenant: login.tenant.or(saved.tenant),
        client_id: login.client_id.unwrap_or(saved.client_id),
        certificate: login.certificate.map(|path| std::path::absolute(&path).unwrap_or(path)).or(saved.certificate),
        account: saved.account.filter(|_| method == saved.method),
        environment: saved.environment,
        method,
    };
    if profile.client_id == SAMPLE_CLIENT_ID && matches!(method, Method::Browser | Method::DeviceCode) {
        say("Using Microsoft's sample client id, which is meant for development. --client-id sets your own.");
    }
    let Connection { user, profile, .. } = sign_in(console, &profile, saving).await?;
    say(&format!("Signed in to {} as {}.", profile.environment, user.label()));
    if console.connector.has_token() {
        say("While DVDELTA_TOKEN is set, other commands use that token and not this sign-in.");
    }
    Ok(())
}

pub async fn logout(console: &Console, env: Option<&str>) -> Outcome {
    let profile = env.map(|name| console.connector.profile(Some(name), None, None)).transpose()?;
    let had_one = console.ask(console.connector.sign_out(profile.as_ref())).await?;
    say(if had_one { "Signed out on this machine. Profiles and sessions are kept." } else { "No sign-in was saved." });
    Ok(())
}

pub async fn environments(console: &Console, asked: Environments) -> Outcome {
    let mut printer = console::printer(asked.format.listing);
    if !asked.discover {
        let profiles = Settings::load(console.connector.home())?.profiles;
        if profiles.is_empty() {
            say("No profile is saved yet. Add one with `dvdelta login --env URL`, or list yours with --discover.");
        }
        let rows =
            profiles.iter().map(|it| vec![json!(it.name), json!(it.environment), json!(it.method), json!(it.account)]);
        return console::printed(printer.print_records(&["name", "url", "method", "account"], rows));
    }
    let mut authenticator = console.connector.authenticator()?;
    if asked.choose_account {
        authenticator = authenticator.choosing_account();
    }
    let client_id = asked.client_id.as_deref().unwrap_or(SAMPLE_CLIENT_ID);
    let cloud = asked.cloud.unwrap_or_default();
    let method = asked.method.unwrap_or_default();
    let found =
        console.ask(authenticator.discover(cloud, asked.tenant.as_deref(), client_id, method, show_prompt)).await?;
    if found.is_empty() {
        say("Discovery lists nothing for this account. As a guest, name the customer's tenant with --tenant.");
    }
    let rows = found.iter().map(|it| vec![json!(it.name), json!(it.environment), json!(it.region), json!(it.enabled)]);
    console::printed(printer.print_records(&["name", "url", "region", "enabled"], rows))
}
