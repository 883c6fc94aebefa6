//! Signs in by any method, and remembers and forgets sign-ins.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use secrecy::{ExposeSecret, SecretString};

use super::authority::{ANY_TENANT, chosen_tenant};
use super::azure_cli::AzureCli;
use super::browser::Browser;
use super::certificate::Certificate;
use super::credential::Grant;
use super::entra::{Entra, Tokens};
use super::key_store::SystemKeyStore;
use super::profile::effective_client_id;
use super::vault::{Entry, EntryKey, Vault};
use super::{
    AuthError, Authority, ConnectionString, Credential, KeyStore, Method, Profile, SAMPLE_CLIENT_ID, device_code,
    pasted,
};
use crate::home::Home;

/// Clones share the sign-ins that are held in memory. Dropping any future cancels it.
#[derive(Clone)]
pub struct Authenticator {
    pub(super) http: reqwest::Client,
    pub(super) vault: Vault,
    pub(super) azure_cli: AzureCli,
    pub(super) discovery_url: Option<String>,
    /// Whether discovery asks who signs in, although a saved sign-in would serve.
    pub(super) chooses_account: bool,
    browser: Browser,
}

/// What the user must do now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Prompt {
    Browser { url: String, opened: bool, deadline: Instant },
    DeviceCode { url: String, code: String, deadline: Instant },
}

/// A sign-in that Entra accepted. Dataverse may still refuse it, so call `WhoAmI` before `remember`.
#[derive(Clone)]
pub struct SignedIn {
    pub credential: Credential,
    /// With the account filled in.
    pub profile: Profile,
    pub notices: Vec<String>,
    key: EntryKey,
    /// The client secret or PFX password.
    secret: Option<SecretString>,
}

impl Authenticator {
    pub fn new(home: &Home, http: reqwest::Client) -> Self {
        Self {
            http,
            vault: Vault::new(home, Arc::new(SystemKeyStore)),
            azure_cli: AzureCli::default(),
            discovery_url: std::env::var("DVDELTA_DISCOVERY_URL").ok().filter(|url| !url.is_empty()),
            chooses_account: false,
            browser: Browser::default(),
        }
    }

    pub fn with_key_store(mut self, key_store: Arc<dyn KeyStore>) -> Self {
        self.vault.key_store = key_store;
        self
    }

    /// `open` gets the sign-in address, on a thread of its own, and says whether a browser opened.
    pub fn with_browser(mut self, open: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        self.browser.opener = Arc::new(open);
        self
    }

    pub fn with_browser_timeout(mut self, timeout: Duration) -> Self {
        self.browser.timeout = timeout;
        self
    }

    pub fn with_azure_cli(mut self, program: impl Into<PathBuf>) -> Self {
        self.azure_cli.program = program.into();
        self
    }

    /// As `DVDELTA_DISCOVERY_URL` does. Only loopback is accepted.
    pub fn with_discovery_url(mut self, url: &str) -> Self {
        self.discovery_url = Some(url.to_owned());
        self
    }

    /// Makes `discover` leave saved sign-ins alone, so that the user can choose another account.
    pub fn choosing_account(mut self) -> Self {
        self.chooses_account = true;
        self
    }

    /// Continues a saved sign-in, or one that environment variables source. It never asks the user anything.
    pub async fn resume(&self, profile: &Profile) -> Result<Credential, AuthError> {
        if !profile.method.is_interactive() {
            return Ok(self.sign_in_unattended(profile, None).await?.credential);
        }
        let Some(Entry { key, secret, .. }) = self.saved(profile).await? else {
            let signed_in = self.sign_in_as_discovered(profile).await?;
            self.remember(&signed_in).await;
            return Ok(signed_in.credential);
        };
        let entra = self.entra(profile, key.authority.clone());
        let grant = Grant::Refresh(self.vault.clone(), Box::new(key));
        let tokens = grant.redeem(&entra, Some(&secret)).await?;
        Ok(Credential::renewing(entra, grant, tokens))
    }

    /// `secret` is the client secret or PFX password. Without one, an environment variable's or the saved one serves.
    pub async fn sign_in(
        &self,
        profile: &Profile,
        secret: Option<SecretString>,
        on_prompt: impl Fn(Prompt) + Send + Sync,
    ) -> Result<SignedIn, AuthError> {
        let mut signed_in = if !profile.method.is_interactive() {
            self.sign_in_unattended(profile, secret).await?
        } else if let Ok(signed_in) = self.sign_in_as_discovered(profile).await {
            signed_in
        } else {
            let entra = self.locate(profile).await?;
            let tokens = self.interact(&entra, profile.method, profile.account.as_deref(), &on_prompt).await?;
            self.signed_in_as_user(profile, entra, tokens)
        };
        if signed_in.credential.refresh_token().await.is_some() {
            signed_in.notices.extend(self.vault.check_key_store().await.err().map(not_saved));
        }
        Ok(signed_in)
    }

    /// Saves a person's refresh token for `resume`. An application's secret is only held until the process exits,
    /// since it is often the customer's and lasts for years. Returns any notices beyond the sign-in's own.
    pub async fn remember(&self, signed_in: &SignedIn) -> Vec<String> {
        if let Some(secret) = signed_in.secret.clone() {
            self.vault.hold(signed_in.entry(secret));
        }
        self.save(signed_in, signed_in.credential.refresh_token().await).await
    }

    /// Saves the client secret or PFX password for later runs. Returns notices as `remember` does.
    pub async fn save_secret(&self, signed_in: &SignedIn) -> Vec<String> {
        self.save(signed_in, signed_in.secret.clone()).await
    }

    async fn save(&self, signed_in: &SignedIn, secret: Option<SecretString>) -> Vec<String> {
        let Some(secret) = secret else { return Vec::new() };
        let saved = self.vault.put(signed_in.entry(secret)).await;
        saved.err().map(not_saved).into_iter().filter(|notice| !signed_in.notices.contains(notice)).collect()
    }

    /// Forgets every sign-in to the profile's environment, and says whether there was one. Discovery's go too,
    /// since they would sign straight back in. Nothing is revoked.
    pub async fn sign_out(&self, profile: &Profile) -> Result<bool, AuthError> {
        let mut resources = self.discovery_services();
        resources.push(profile.environment.clone());
        let forget = self.vault.change(move |entries| {
            let before = entries.len();
            entries.retain(|entry| !resources.iter().any(|resource| entry.key.resource.same_as(resource)));
            entries.len() < before
        });
        forget.await.map_err(AuthError::Store)
    }

    /// Says whether anything was saved.
    pub async fn sign_out_all(&self) -> Result<bool, AuthError> {
        self.vault.clear().await.map_err(AuthError::Store)
    }

    pub(super) async fn interact(
        &self,
        entra: &Entra,
        method: Method,
        account: Option<&str>,
        on_prompt: &(impl Fn(Prompt) + Sync),
    ) -> Result<Tokens, AuthError> {
        match method {
            Method::DeviceCode => device_code::sign_in(entra, on_prompt).await,
            _ => self.browser.sign_in(entra, account, on_prompt).await,
        }
    }

    pub(super) async fn locate(&self, profile: &Profile) -> Result<Entra, AuthError> {
        let tenant = chosen_tenant(profile.tenant.as_deref())?;
        Ok(self.entra(profile, Authority::of_environment(&self.http, &profile.environment, tenant).await?))
    }

    fn entra(&self, profile: &Profile, authority: Authority) -> Entra {
        let client_id = effective_client_id(&profile.client_id);
        Entra { http: self.http.clone(), authority, client_id, resource: profile.environment.clone() }
    }

    pub(super) fn signed_in_as_user(&self, profile: &Profile, entra: Entra, tokens: Tokens) -> SignedIn {
        let profile =
            Profile { account: tokens.account.clone().or_else(|| profile.account.clone()), ..profile.clone() };
        let key = EntryKey::new(&entra, profile.method, profile.account.clone());
        let credential = Credential::renewing(entra, Grant::Refresh(self.vault.clone(), Box::new(key.clone())), tokens);
        SignedIn { credential, profile, notices: Vec::new(), key, secret: None }
    }

    async fn sign_in_unattended(&self, profile: &Profile, given: Option<SecretString>) -> Result<SignedIn, AuthError> {
        if profile.method.is_application() && effective_client_id(&profile.client_id) == SAMPLE_CLIENT_ID {
            return Err(AuthError::ClientIdNeeded);
        }
        let secret = self.choose_secret(profile, given).await?;
        let grant = match profile.method {
            Method::ClientSecret => Grant::ClientSecret(
                pasted::clean(secret.as_ref().ok_or(AuthError::SecretNeeded)?.expose_secret()).into(),
            ),
            Method::Certificate => {
                let path = profile.certificate.as_deref().ok_or(AuthError::CertificateNeeded)?;
                let password = profile.has_pfx().then(|| secret.as_ref().map_or("", ExposeSecret::expose_secret));
                Grant::Certificate(Certificate::load(path, password)?)
            }
            _ => Grant::AzureCli(self.azure_cli.clone()),
        };
        let entra = self.locate(profile).await?;
        if profile.method.is_application() && entra.authority.tenant == ANY_TENANT {
            return Err(AuthError::TenantNeeded);
        }
        let tokens = Tokens { refresh: None, ..grant.redeem(&entra, None).await? };
        Ok(SignedIn {
            key: EntryKey::new(&entra, profile.method, None),
            credential: Credential::renewing(entra, grant, tokens),
            profile: Profile { account: None, ..profile.clone() },
            notices: Vec::new(),
            secret,
        })
    }

    /// The given secret, else an environment variable's, else the saved one.
    async fn choose_secret(
        &self,
        profile: &Profile,
        given: Option<SecretString>,
    ) -> Result<Option<SecretString>, AuthError> {
        if !profile.needs_secret() {
            return Ok(None);
        }
        match given.filter(|secret| !secret.expose_secret().is_empty()).or_else(|| secret_in_variables(profile)) {
            Some(secret) => Ok(Some(secret)),
            None => Ok(self.saved(profile).await?.map(|entry| entry.secret)),
        }
    }

    async fn saved(&self, profile: &Profile) -> Result<Option<Entry>, AuthError> {
        let tenant = chosen_tenant(profile.tenant.as_deref())?;
        Ok(self.vault.entries().await.into_iter().find(|Entry { key, .. }| {
            key.resource.same_as(&profile.environment)
                && key.matches(profile)
                && tenant.as_ref().is_none_or(|tenant| *tenant == key.authority.tenant)
        }))
    }
}

impl SignedIn {
    fn entry(&self, secret: SecretString) -> Entry {
        Entry { key: self.key.clone(), secret, listed: Vec::new() }
    }
}

/// The secret in `DVDELTA_CONNECTION` if that is for this app and environment, then `DVDELTA_SECRET`.
fn secret_in_variables(profile: &Profile) -> Option<SecretString> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let connection = variable("DVDELTA_CONNECTION").and_then(|text| ConnectionString::parse(&text).ok());
    let connection = connection.filter(|ConnectionString { profile: named, .. }| {
        named.environment.same_as(&profile.environment) && named.client_id == effective_client_id(&profile.client_id)
    });
    connection.and_then(|connection| connection.secret).or_else(|| variable("DVDELTA_SECRET").map(Into::into))
}

fn not_saved(reason: String) -> String {
    format!("This sign-in lasts only until dvdelta exits, because {reason}.")
}

impl fmt::Debug for SignedIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SignedIn")
            .field("profile", &self.profile)
            .field("notices", &self.notices)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Authenticator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Authenticator").finish_non_exhaustive()
    }
}
