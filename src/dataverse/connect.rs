//! From what the user named to a client that Dataverse has accepted.

use std::sync::{Arc, Mutex, PoisonError};

use secrecy::SecretString;

use super::{Client, RequestLog};
use crate::auth::{Authenticator, ConnectionString, Credential, Environment, Network, Profile, Prompt, Settings};
use crate::home::Home;
use crate::model::User;
use crate::problem::Problem;

#[derive(Clone, Debug)]
pub struct Connection {
    pub client: Client,
    pub user: User,
    pub profile: Profile,
    pub notices: Vec<String>,
}

#[derive(Clone)]
pub struct Connector {
    home: Home,
    token: Option<Credential>,
    connection_string: Option<Result<(Profile, Vec<String>), Problem>>,
    equip: Arc<dyn Fn(Authenticator) -> Authenticator + Send + Sync>,
    /// Made on first use, so that a mistake in the network settings does not stop offline work.
    network: Arc<Mutex<Option<(reqwest::Client, Authenticator)>>>,
}

impl Connector {
    pub fn new(home: Home) -> Self {
        Self { home, token: None, connection_string: None, equip: Arc::new(|it| it), network: Arc::default() }
    }

    /// Takes `DVDELTA_TOKEN` and `DVDELTA_CONNECTION` into account.
    pub fn from_environment(home: Home) -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value: &String| !value.trim().is_empty());
        let connection_string = variable("DVDELTA_CONNECTION").map(|text| {
            let parsed = ConnectionString::parse(&text)?;
            Ok((parsed.profile, parsed.notices))
        });
        Self {
            token: variable("DVDELTA_TOKEN").map(|token| Credential::fixed(&token)),
            connection_string,
            ..Self::new(home)
        }
    }

    /// Uses this bearer token and no sign-in.
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(Credential::fixed(token)), ..self.clone() }
    }

    /// Lets the caller choose the authenticator's browser and key store.
    pub fn equipped(self, equip: impl Fn(Authenticator) -> Authenticator + Send + Sync + 'static) -> Self {
        Self { equip: Arc::new(equip), ..self }
    }

    /// Whether [`Connector::resume`] uses a supplied token.
    pub fn has_token(&self) -> bool {
        self.token.is_some()
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn authenticator(&self) -> Result<Authenticator, Problem> {
        Ok(self.network()?.1)
    }

    /// Forgets the sign-ins to one environment, or to all, and says whether there were any. It sends nothing, so it
    /// works whatever the network settings hold.
    pub async fn sign_out(&self, profile: Option<&Profile>) -> Result<bool, Problem> {
        // The usual one comes first, because it holds the sign-ins that could only be kept in memory.
        let authenticator = match self.authenticator() {
            Ok(authenticator) => authenticator,
            Err(_) => (self.equip)(Authenticator::new(&self.home, Network::default().client()?)),
        };
        Ok(match profile {
            Some(profile) => authenticator.sign_out(profile).await?,
            None => authenticator.sign_out_all().await?,
        })
    }

    fn network(&self) -> Result<(reqwest::Client, Authenticator), Problem> {
        let mut network = self.network.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(network) = &*network {
            return Ok(network.clone());
        }
        let http = Settings::load(&self.home)?.network.client()?;
        Ok(network.insert((http.clone(), (self.equip)(Authenticator::new(&self.home, http)))).clone())
    }

    /// The profile for what the user `typed`, for a session's environment, or for both where they agree.
    pub fn profile(&self, typed: Option<&str>, session: Option<&Environment>) -> Result<Profile, Problem> {
        let settings = Settings::load(&self.home)?;
        let supplied = self.connection_string.clone().transpose()?.map(|(profile, _)| profile);
        let wanted = typed.map(|typed| settings.find(typed)).transpose()?;
        let environment = wanted.as_ref().map(|profile| &profile.environment).or(session);
        let supplied = supplied.filter(|it| environment.is_none_or(|wanted| wanted.same_as(&it.environment)));
        match (supplied.or(wanted), session) {
            (Some(profile), Some(session)) if !profile.environment.same_as(session) => Err(Problem::usage(
                format!("This session belongs to {session}, not to {}.", profile.environment),
                "Leave --env out, or name another session file.",
            )),
            (Some(profile), _) => Ok(profile),
            // A saved profile counts as typed. A session file can come from anyone.
            (None, Some(session))
                if session.is_known() || settings.profiles.iter().any(|it| it.environment.same_as(session)) =>
            {
                Ok(settings.for_environment(session))
            }
            (None, Some(session)) => Err(Problem::new(
                format!("{session} is not a known Dataverse address and you did not type it, so it gets no token."),
                "If you trust it, type that address yourself: after --env, or on the Connect screen.",
            )),
            (None, None) => Err(Problem::usage(
                "No environment was named.",
                "Add --env with its address or profile name, or set DVDELTA_CONNECTION.",
            )),
        }
    }

    /// Uses a supplied token or a saved sign-in. It never asks the user anything.
    pub async fn resume(&self, profile: &Profile, request_log: Arc<RequestLog>) -> Result<Connection, Problem> {
        let credential = match &self.token {
            Some(token) => token.clone(),
            None => self.authenticator()?.resume(profile).await?,
        };
        self.greet(profile.clone(), credential, request_log).await
    }

    /// Signs in afresh. The profile and the sign-in are saved only once Dataverse has accepted them.
    pub async fn sign_in(
        &self,
        profile: &Profile,
        secret: Option<SecretString>,
        request_log: Arc<RequestLog>,
        on_prompt: impl Fn(Prompt) + Send + Sync,
    ) -> Result<Connection, Problem> {
        let authenticator = self.authenticator()?;
        let signed_in = authenticator.sign_in(profile, secret, on_prompt).await?;
        let mut connection = self.greet(signed_in.profile.clone(), signed_in.credential.clone(), request_log).await?;
        connection.notices.extend(signed_in.notices.clone());
        connection.notices.extend(authenticator.remember(&signed_in).await);
        let unsaved = Settings::save_profile(&self.home, &signed_in.profile).err();
        connection.notices.extend(unsaved.map(|error| format!("The profile was not saved. {}", Problem::from(error))));
        Ok(connection)
    }

    async fn greet(
        &self,
        profile: Profile,
        credential: Credential,
        request_log: Arc<RequestLog>,
    ) -> Result<Connection, Problem> {
        let client = Client::new(self.network()?.0, profile.environment.clone(), credential).logging_to(request_log);
        let notices = match &self.connection_string {
            Some(Ok((supplied, notices))) if supplied.environment == profile.environment => notices.clone(),
            _ => Vec::new(),
        };
        Ok(Connection { user: client.who_am_i().await?, client, profile, notices })
    }
}
