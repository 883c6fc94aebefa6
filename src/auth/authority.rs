//! Finds where to sign in for an environment, from the challenge in its 401.

use std::time::Duration;

use reqwest::header::WWW_AUTHENTICATE;
use serde::{Deserialize, Serialize};
use url::Url;

use super::environment::is_loopback;
use super::{AuthError, Cloud, Environment, pasted};

/// The limit on each request of a sign-in.
pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Stands for the home tenant of whoever signs in.
pub(super) const ANY_TENANT: &str = "organizations";

/// A tenant at a sign-in service.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Authority {
    pub origin: String,
    pub tenant: String,
}

/// Reads a `WWW-Authenticate` header. Whether to trust the authority that it names is the caller's question.
///
/// `resource_id` is ignored on purpose: a host that chose the scope could collect a token meant for another.
pub fn parse_challenge(header: &str) -> Option<Authority> {
    let mut quoted = false;
    let mut parameters = header.split(|c| {
        quoted ^= c == '"';
        c == ',' && !quoted
    });
    let address = parameters.find_map(|parameter| {
        let (key, value) = parameter.split_once('=')?;
        key.split_whitespace().last()?.eq_ignore_ascii_case("authorization_uri").then_some(value)
    })?;
    let url =
        Url::parse(address.trim().trim_matches('"')).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    Some(Authority { origin: url.origin().ascii_serialization(), tenant: valid_tenant(url.path_segments()?.next()?)? })
}

/// The tenant that the user asked for, if any.
pub(super) fn chosen_tenant(setting: Option<&str>) -> Result<Option<String>, AuthError> {
    let tenant = setting.map(pasted::id).filter(|tenant| !tenant.is_empty());
    tenant.map(|tenant| valid_tenant(&tenant).ok_or(AuthError::InvalidTenant)).transpose()
}

/// A tenant goes into URL paths and onto the Azure CLI's command line.
fn valid_tenant(text: &str) -> Option<String> {
    let valid = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '.' || c == '-');
    valid.then(|| if text.eq_ignore_ascii_case("common") { ANY_TENANT.to_owned() } else { text.to_ascii_lowercase() })
}

impl Authority {
    pub(super) fn of_cloud(cloud: Cloud, tenant: String) -> Self {
        Self { origin: cloud.authorities()[0].to_owned(), tenant }
    }

    pub(super) async fn of_environment(
        http: &reqwest::Client,
        environment: &Environment,
        tenant: Option<String>,
    ) -> Result<Self, AuthError> {
        if let (Some(cloud), Some(tenant)) = (environment.cloud(), &tenant) {
            return Ok(Self::of_cloud(cloud, tenant.clone()));
        }
        let named = Self::probe(http, environment, "/api/data/v9.2/WhoAmI").await?;
        Ok(Self { origin: named.origin, tenant: tenant.unwrap_or(named.tenant) })
    }

    /// Asks for `path` without a token, and checks the authority that the refusal names.
    pub(super) async fn probe(http: &reqwest::Client, service: &Environment, path: &str) -> Result<Self, AuthError> {
        let origin = service.origin().to_owned();
        let reply = http.get(format!("{origin}{path}")).timeout(REQUEST_TIMEOUT).send().await?;
        let headers = reply.headers().get_all(WWW_AUTHENTICATE);
        match headers.iter().find_map(|header| parse_challenge(&String::from_utf8_lossy(header.as_bytes()))) {
            Some(named) if named.may_serve(service) => Ok(named),
            Some(named) => Err(AuthError::UntrustedAuthority { origin, authority: named.origin }),
            None => Err(AuthError::NoChallenge { origin, status: reply.status().as_u16() }),
        }
    }

    fn may_serve(&self, service: &Environment) -> bool {
        match service.cloud() {
            Some(cloud) => self.is_in(cloud),
            None if service.is_loopback() && Url::parse(&self.origin).is_ok_and(|url| is_loopback(&url)) => true,
            None => Cloud::ALL.into_iter().any(|cloud| self.is_in(cloud)),
        }
    }

    fn is_in(&self, cloud: Cloud) -> bool {
        cloud.authorities().contains(&self.origin.as_str())
    }

    /// Whether a refresh token from one may be shown to the other.
    pub(super) fn same_service(&self, other: &Self) -> bool {
        self.origin == other.origin || Cloud::ALL.into_iter().any(|cloud| self.is_in(cloud) && other.is_in(cloud))
    }

    /// `name` is `authorize`, `token` or `devicecode`.
    pub(super) fn endpoint(&self, name: &str) -> String {
        format!("{}/{}/oauth2/v2.0/{name}", self.origin, self.tenant)
    }
}
