//! Requests to Entra's token endpoint.
//!
//! The oauth2 crate's own requests would drop the correlation id and refuse numbers sent as strings.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::StatusCode;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::form_urlencoded;

use super::authority::REQUEST_TIMEOUT;
use super::{AuthError, Authority, Environment, Refusal};

const PAUSES_BEFORE_RETRY: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
const SECRET_FIELDS: [&str; 6] =
    ["client_secret", "client_assertion", "refresh_token", "code", "code_verifier", "device_code"];
/// Assumed where a reply gives none. If it is too long, a 401 brings a renewal.
const USUAL_LIFETIME: Duration = Duration::from_secs(3600);

/// One app, asking one tenant for tokens to one resource.
#[derive(Clone)]
pub(super) struct Entra {
    pub http: reqwest::Client,
    pub authority: Authority,
    pub client_id: String,
    pub resource: Environment,
}

#[derive(Clone)]
pub(super) struct Tokens {
    pub access: SecretString,
    /// By the wall clock, which keeps running while a laptop sleeps.
    pub expires: SystemTime,
    pub refresh: Option<SecretString>,
    pub account: Option<String>,
}

/// A number of seconds, which Entra sends as a number or as a string.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Seconds {
    Number(u32),
    Text(String),
}

#[derive(Deserialize)]
struct TokenReply {
    access_token: String,
    expires_in: Option<Seconds>,
    refresh_token: Option<String>,
    id_token: Option<String>,
}

#[derive(Deserialize)]
struct ErrorReply {
    error: String,
    error_description: Option<String>,
    error_codes: Option<Vec<u32>>,
    correlation_id: Option<String>,
    timestamp: Option<String>,
}

impl Entra {
    pub fn user_scope(&self) -> String {
        format!("{}/user_impersonation openid profile offline_access", self.resource)
    }

    pub fn application_scope(&self) -> String {
        format!("{}/.default", self.resource)
    }

    /// Keeps the old refresh token when no new one comes back.
    pub async fn refresh(&self, refresh_token: &SecretString) -> Result<Tokens, AuthError> {
        let fields = [("refresh_token", refresh_token.expose_secret()), ("scope", &self.user_scope())];
        let mut tokens = self.redeem("refresh_token", &fields).await?;
        tokens.refresh.get_or_insert_with(|| refresh_token.clone());
        Ok(tokens)
    }

    pub async fn redeem(&self, grant_type: &str, fields: &[(&str, &str)]) -> Result<Tokens, AuthError> {
        let asked = SystemTime::now();
        let reply: TokenReply = self.post("token", &[&[("grant_type", grant_type)], fields].concat()).await?;
        Ok(Tokens {
            access: reply.access_token.into(),
            expires: asked + Seconds::or(reply.expires_in, USUAL_LIFETIME),
            refresh: reply.refresh_token.filter(|token| !token.is_empty()).map(Into::into),
            account: reply.id_token.as_deref().and_then(account_in),
        })
    }

    pub async fn post<T: DeserializeOwned>(&self, endpoint: &str, fields: &[(&str, &str)]) -> Result<T, AuthError> {
        let form = [&[("client_id", self.client_id.as_str())], fields].concat();
        let mut pauses = PAUSES_BEFORE_RETRY.into_iter();
        loop {
            let request = self.http.post(self.authority.endpoint(endpoint)).form(&form);
            let reply = request.timeout(REQUEST_TIMEOUT).send().await?;
            let status = reply.status();
            let body = reply.bytes().await?;
            if let Some(parsed) = serde_json::from_slice(&body).ok().filter(|_| status.is_success()) {
                return Ok(parsed);
            }
            let refusal = serde_json::from_slice(&body).ok().map(|reply| self.refusal_in(reply, fields));
            let is_transient = status.is_server_error()
                || status == StatusCode::TOO_MANY_REQUESTS
                || refusal.as_ref().is_some_and(|refusal| refusal.error == "temporarily_unavailable");
            match (pauses.next().filter(|_| is_transient), refusal) {
                (Some(pause), _) => tokio::time::sleep(pause).await,
                (None, Some(refusal)) => return Err(refusal.into()),
                // The body may hold tokens, so it is never quoted.
                (None, None) => {
                    return Err(AuthError::UnreadableReply {
                        origin: self.authority.origin.clone(),
                        status: status.as_u16(),
                    });
                }
            }
        }
    }

    pub fn refusal(&self, error: &str, description: &str) -> Refusal {
        let Authority { origin, tenant } = &self.authority;
        let client_id: String = form_urlencoded::byte_serialize(self.client_id.as_bytes()).collect();
        let consent_url = Some(format!("{origin}/{tenant}/adminconsent?client_id={client_id}"));
        Refusal { consent_url, ..Refusal::new(error, description) }
    }

    fn refusal_in(&self, reply: ErrorReply, sent: &[(&str, &str)]) -> Refusal {
        // Error texts end up in tickets and chats, and a server may quote what it refuses.
        let secrets = sent.iter().filter(|(name, value)| SECRET_FIELDS.contains(name) && !value.is_empty());
        let description = secrets
            .fold(reply.error_description.unwrap_or_default(), |text, (_, secret)| text.replace(secret, "[hidden]"));
        let described = self.refusal(&reply.error, &description);
        Refusal {
            code: described.code.or(reply.error_codes.and_then(|codes| codes.first().copied())),
            correlation_id: reply.correlation_id.or(described.correlation_id),
            timestamp: reply.timestamp.or(described.timestamp),
            ..described
        }
    }
}

impl Seconds {
    pub fn or(given: Option<Self>, default: Duration) -> Duration {
        let seconds = match given {
            Some(Self::Number(seconds)) => Some(seconds),
            Some(Self::Text(text)) => text.parse().ok(),
            None => None,
        };
        seconds.map_or(default, |seconds| Duration::from_secs(seconds.into()))
    }
}

/// The user's name in an ID token. It is only a label, so the signature goes unchecked.
fn account_in(id_token: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Claims {
        preferred_username: Option<String>,
        upn: Option<String>,
        email: Option<String>,
    }
    let payload = BASE64_URL_SAFE_NO_PAD.decode(id_token.split('.').nth(1)?).ok()?;
    let claims: Claims = serde_json::from_slice(&payload).ok()?;
    claims.preferred_username.or(claims.upn).or(claims.email)
}
