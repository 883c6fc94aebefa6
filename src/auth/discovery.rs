//! Global Discovery: the environments that a user can enter in one tenant.

use itertools::Itertools;
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::authority::{ANY_TENANT, REQUEST_TIMEOUT, chosen_tenant};
use super::entra::{Entra, Tokens};
use super::profile::effective_client_id;
use super::vault::{Entry, EntryKey};
use super::{AuthError, Authenticator, Authority, Cloud, Environment, Method, Profile, Prompt, SignedIn};

const INSTANCES: &str = "/api/discovery/v2.0/Instances";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    pub name: String,
    pub environment: Environment,
    /// In lower case, as `AddressError::maker_environment_id` gives it.
    pub environment_id: Option<String>,
    pub region: Option<String>,
    pub enabled: bool,
}

#[derive(Deserialize)]
struct InstanceList {
    value: Vec<DiscoveredInstance>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DiscoveredInstance {
    friendly_name: Option<String>,
    url: Option<String>,
    api_url: Option<String>,
    environment_id: Option<String>,
    region: Option<String>,
    state: Option<i64>,
}

impl Authenticator {
    /// The environments in `tenant`, or in the user's home tenant, by name. An empty list is normal.
    pub async fn discover(
        &self,
        cloud: Cloud,
        tenant: Option<&str>,
        client_id: &str,
        method: Method,
        on_prompt: impl Fn(Prompt) + Send + Sync,
    ) -> Result<Vec<Instance>, AuthError> {
        if method.is_application() {
            return Err(AuthError::DiscoveryNeedsUser);
        }
        let tenant = chosen_tenant(tenant)?.unwrap_or_else(|| ANY_TENANT.to_owned());
        let (resource, authority) = self.discovery_service(cloud, tenant).await?;
        let entra = Entra { http: self.http.clone(), authority, client_id: effective_client_id(client_id), resource };
        let tokens = if method == Method::AzureCli {
            self.azure_cli.token(&entra).await?
        } else if !self.chooses_account
            && let Some(tokens) = self.reuse_sign_in(&entra).await
        {
            tokens
        } else {
            self.interact(&entra, method, None, &on_prompt).await?
        };
        let instances = list(&entra, &tokens).await?;
        if let Some(secret) = tokens.refresh {
            let listed = instances.iter().map(|instance| instance.environment.clone()).collect();
            // If it cannot be saved it stays in memory, and the sign-in that follows says so.
            self.vault.put(Entry { key: EntryKey::new(&entra, method, tokens.account), secret, listed }).await.ok();
        }
        Ok(instances)
    }

    /// Spares a second visit to the browser after the user picks a discovered environment.
    ///
    /// It works once, so that signing in again can choose another account.
    pub(super) async fn sign_in_as_discovered(&self, profile: &Profile) -> Result<SignedIn, AuthError> {
        let environment = profile.environment.clone();
        let needed = AuthError::SignInNeeded(environment.clone());
        let offers = |entry: &Entry| {
            entry.key.matches(profile) && entry.listed.iter().any(|listed| listed.same_as(&environment))
        };
        let Some(entry) = self.vault.entries().await.into_iter().find(offers) else { return Err(needed) };
        let entra = self.locate(profile).await?;
        if !entra.authority.same_service(&entry.key.authority) {
            return Err(needed);
        }
        let tokens = entra.refresh(&entry.secret).await?;
        self.vault.change(move |entries| unlist(entries, &environment)).await.ok();
        Ok(self.signed_in_as_user(&Profile { account: entry.key.account, ..profile.clone() }, entra, tokens))
    }

    /// Every address for which a sign-in of discovery's may be saved.
    pub(super) fn discovery_services(&self) -> Vec<Environment> {
        let addresses = Cloud::ALL.into_iter().map(|cloud| -> &str { cloud.discovery_origin() });
        addresses.chain(self.discovery_url.as_deref()).filter_map(|address| Environment::parse(address).ok()).collect()
    }

    async fn discovery_service(&self, cloud: Cloud, tenant: String) -> Result<(Environment, Authority), AuthError> {
        let address = self.discovery_url.as_deref().unwrap_or(cloud.discovery_origin());
        match Environment::parse(address) {
            Ok(service) if self.discovery_url.is_none() => Ok((service, Authority::of_cloud(cloud, tenant))),
            Ok(service) if service.is_loopback() => {
                let origin = Authority::probe(&self.http, &service, INSTANCES).await?.origin;
                Ok((service, Authority { origin, tenant }))
            }
            _ => Err(AuthError::DiscoveryOverride),
        }
    }

    /// Tries a saved sign-in for this tenant, unless that would mean guessing between accounts.
    async fn reuse_sign_in(&self, entra: &Entra) -> Option<Tokens> {
        let wanted = &entra.authority;
        let usable = self.vault.entries().await.into_iter().filter(|Entry { key, .. }| {
            key.method.is_interactive() && key.client_id == entra.client_id && key.authority.same_service(wanted)
        });
        let (in_tenant, elsewhere): (Vec<_>, Vec<_>) =
            usable.partition(|entry| entry.key.authority.tenant == wanted.tenant);
        let candidates = if in_tenant.is_empty() && wanted.tenant == ANY_TENANT { elsewhere } else { in_tenant };
        let entry = candidates.first().filter(|_| candidates.iter().map(|entry| &entry.key.account).all_equal())?;
        let mut tokens = entra.refresh(&entry.secret).await.ok()?;
        tokens.account = tokens.account.or_else(|| entry.key.account.clone());
        Some(tokens)
    }
}

/// Ends the environment's right to use a discovery sign-in, and says whether it had one.
fn unlist(entries: &mut [Entry], environment: &Environment) -> bool {
    let removed = |entry: &mut Entry| entry.listed.extract_if(.., |listed| listed.same_as(environment)).count();
    entries.iter_mut().map(removed).sum::<usize>() > 0
}

async fn list(entra: &Entra, tokens: &Tokens) -> Result<Vec<Instance>, AuthError> {
    let service = &entra.resource;
    let request = entra.http.get(format!("{service}{INSTANCES}")).bearer_auth(tokens.access.expose_secret());
    let reply = request.timeout(REQUEST_TIMEOUT).send().await?;
    let status = reply.status().as_u16();
    if !reply.status().is_success() {
        return Err(AuthError::DiscoveryRefused(status));
    }
    let listing: InstanceList = serde_json::from_slice(&reply.bytes().await?)
        .map_err(|_| AuthError::UnreadableReply { origin: service.to_string(), status })?;
    let instances = listing.value.into_iter().filter_map(|listed| {
        // The user did not type these addresses, so only known hosts are offered.
        let environment = Environment::parse(&listed.url.or(listed.api_url)?).ok()?;
        (environment.cloud().is_some() || environment.is_loopback() && service.is_loopback()).then(|| Instance {
            name: listed.friendly_name.unwrap_or_else(|| environment.short_name()),
            environment,
            environment_id: listed.environment_id.map(|id| id.to_lowercase()),
            region: listed.region,
            enabled: listed.state.is_none_or(|state| state == 0),
        })
    });
    Ok(instances.sorted_by_cached_key(|instance| instance.name.to_lowercase()).collect())
}
