//! From what the user named to a client that Dataverse has accepted.

use std::sync::{Arc, Mutex, PoisonError};

use secrecy::SecretString;
use uuid::Uuid;

use super::{Client, RequestLog};
use crate::auth::{
    Authenticator, ConnectionString, Credential, Environment, Network, Profile, ProfileUsers, Prompt, Settings,
};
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

/// What a sign-in may store only when the user asks for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Saving {
    /// Keep the client secret or PFX password for later runs.
    pub secret: bool,
    /// Replace the saved profile of the same name, even if that signs in another way.
    pub replace_profile: bool,
}

#[derive(Clone)]
pub struct Connector {
    home: Home,
    token: Option<Credential>,
    connection_string: Option<Result<(Profile, Vec<String>), Problem>>,
    saving: Saving,
    equip: Arc<dyn Fn(Authenticator) -> Authenticator + Send + Sync>,
    /// Made on first use, so that a mistake in the network settings does not stop offline work.
    network: Arc<Mutex<Option<(reqwest::Client, Authenticator)>>>,
}

impl Connector {
    pub fn new(home: Home) -> Self {
        Self {
            home,
            token: None,
            connection_string: None,
            saving: Saving::default(),
            equip: Arc::new(|it| it),
            network: Arc::default(),
        }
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

    pub fn saving(&self, saving: Saving) -> Self {
        Self { saving, ..self.clone() }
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
    ///
    /// A profile that is typed by name comes first, then `DVDELTA_CONNECTION`, then the profile of `last_user`, who
    /// made the session's latest fetch.
    pub fn profile(
        &self,
        typed: Option<&str>,
        session: Option<&Environment>,
        last_user: Option<Uuid>,
    ) -> Result<Profile, Problem> {
        let settings = Settings::load(&self.home)?;
        let saved_for = |environment: &Environment| {
            let users = ProfileUsers::load(&self.home);
            let of_user = last_user.and_then(|user| users.choose(settings.profiles_of(environment), user));
            of_user.cloned().unwrap_or_else(|| settings.for_environment(environment))
        };
        let chosen = match typed.and_then(|typed| settings.named(typed)) {
            Some(named) => Some(named.clone()),
            None => {
                let address = typed.map(|typed| settings.find(typed)).transpose()?.map(|found| found.environment);
                let wanted = address.as_ref().or(session);
                let supplied = self.connection_string.clone().transpose()?.map(|(profile, _)| profile);
                let supplied = supplied.filter(|it| wanted.is_none_or(|wanted| wanted.same_as(&it.environment)));
                supplied.or_else(|| address.as_ref().map(saved_for))
            }
        };
        match (chosen, session) {
            (Some(profile), Some(session)) if !profile.environment.same_as(session) => Err(Problem::usage(
                format!("This session belongs to {session}, not to {}.", profile.environment),
                "Leave --env out, or name another session file.",
            )),
            (Some(profile), _) => Ok(profile),
            // A saved profile counts as typed. A session file can come from anyone.
            (None, Some(session)) if session.is_known() || settings.profiles_of(session).next().is_some() => {
                Ok(saved_for(session))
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
        if let Some(token) = &self.token {
            return self.verify(profile.clone(), token.clone(), request_log).await;
        }
        let credential = self.authenticator()?.resume(profile).await?;
        let connection = self.verify(profile.clone(), credential, request_log).await?;
        ProfileUsers::load(&self.home).record(profile, connection.user.id);
        Ok(connection)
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
        let mut connection = self.verify(signed_in.profile.clone(), signed_in.credential.clone(), request_log).await?;
        connection.notices.extend(signed_in.notices.clone());
        connection.notices.extend(authenticator.remember(&signed_in).await);
        if self.saving.secret {
            connection.notices.extend(authenticator.save_secret(&signed_in).await);
        }
        if let Err(problem) = self.save_profile(&mut connection) {
            connection.notices.push(format!("The profile was not saved. {problem}"));
        }
        ProfileUsers::load(&self.home).record(&connection.profile, connection.user.id);
        Ok(connection)
    }

    fn save_profile(&self, connection: &mut Connection) -> Result<(), Problem> {
        let profile = &mut connection.profile;
        if !self.saving.replace_profile {
            let settings = Settings::load(&self.home)?;
            let name = settings.safe_name(profile);
            if name != profile.name && settings.named(&name).is_none() {
                connection.notices.push(format!("This sign-in is the new profile {name}. The others are unchanged."));
            }
            profile.name = name;
        }
        Ok(Settings::save_profile(&self.home, profile)?)
    }

    /// Asks Dataverse who the credential's user is.
    async fn verify(
        &self,
        profile: Profile,
        credential: Credential,
        request_log: Arc<RequestLog>,
    ) -> Result<Connection, Problem> {
        let client = Client::new(self.network()?.0, profile.environment.clone(), credential).logging_to(request_log);
        let notices = match &self.connection_string {
            Some(Ok((supplied, notices))) if supplied.signs_in_like(&profile) => notices.clone(),
            _ => Vec::new(),
        };
        Ok(Connection { user: client.who_am_i().await?, client, profile, notices })
    }
}
