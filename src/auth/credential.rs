//! A source of access tokens for one environment. They live in memory only.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;

use super::azure_cli::AzureCli;
use super::certificate::Certificate;
use super::entra::{Entra, Tokens};
use super::vault::{EntryKey, Vault};
use super::{AuthError, pasted};

const RENEW_EARLY: Duration = Duration::from_secs(300);
const JWT_ASSERTION: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

/// Clones share one token and its renewals.
#[derive(Clone)]
pub struct Credential(TokenSource);

#[derive(Clone)]
enum TokenSource {
    Fixed(SecretString),
    Renewing(Arc<Renewing>),
}

struct Renewing {
    entra: Entra,
    grant: Grant,
    /// Held across a renewal, so that there is one at a time.
    tokens: Mutex<Tokens>,
}

/// What buys the next access token.
pub(super) enum Grant {
    /// The refresh token among the current tokens. Its successor replaces it in the vault, if it is saved there.
    Refresh(Vault, Box<EntryKey>),
    ClientSecret(SecretString),
    Certificate(Certificate),
    AzureCli(AzureCli),
}

impl Credential {
    /// A token from elsewhere, which cannot be renewed. It may be pasted as a whole header, or wrapped over lines.
    pub fn fixed(token: &str) -> Self {
        let is_label = |word: &&str| ["authorization:", "bearer"].contains(&word.to_lowercase().as_str());
        let bare: String = pasted::clean(token).split_whitespace().skip_while(is_label).collect();
        Self(TokenSource::Fixed(pasted::clean(&bare).into()))
    }

    pub(super) fn renewing(entra: Entra, grant: Grant, tokens: Tokens) -> Self {
        Self(TokenSource::Renewing(Arc::new(Renewing { entra, grant, tokens: Mutex::new(tokens) })))
    }

    /// The current token, renewed first if it has less than five minutes left.
    pub async fn token(&self) -> Result<SecretString, AuthError> {
        let source = match &self.0 {
            TokenSource::Fixed(token) => return Ok(token.clone()),
            TokenSource::Renewing(source) => source,
        };
        let mut tokens = source.tokens.lock().await;
        if tokens.expires <= SystemTime::now() + RENEW_EARLY {
            match source.grant.redeem(&source.entra, tokens.refresh.as_ref()).await {
                Ok(fresh) => *tokens = fresh,
                Err(error) if tokens.expires <= SystemTime::now() => return Err(error),
                // The old token is still good, and the next call tries again.
                Err(_) => {}
            }
        }
        Ok(tokens.access.clone())
    }

    /// A token in place of one that got a 401. Requests that were refused together share one renewal.
    pub async fn renew(&self, rejected: &SecretString) -> Result<SecretString, AuthError> {
        let TokenSource::Renewing(source) = &self.0 else { return Err(AuthError::FixedTokenRejected) };
        let mut tokens = source.tokens.lock().await;
        if tokens.access.expose_secret() == rejected.expose_secret() {
            *tokens = source.grant.redeem(&source.entra, tokens.refresh.as_ref()).await?;
        }
        Ok(tokens.access.clone())
    }

    pub(super) async fn refresh_token(&self) -> Option<SecretString> {
        let TokenSource::Renewing(source) = &self.0 else { return None };
        source.tokens.lock().await.refresh.clone()
    }
}

impl Grant {
    pub async fn redeem(&self, entra: &Entra, refresh_token: Option<&SecretString>) -> Result<Tokens, AuthError> {
        let scope = entra.application_scope();
        match self {
            Self::Refresh(vault, key) => {
                let tokens = entra
                    .refresh(refresh_token.ok_or_else(|| AuthError::SignInNeeded(entra.resource.clone()))?)
                    .await?;
                if let Some(successor) = tokens.refresh.clone() {
                    let key = key.clone();
                    let replace = vault.change(move |entries| {
                        entries
                            .iter_mut()
                            .find(|entry| entry.key == *key)
                            .map(|entry| entry.secret = successor.clone())
                            .is_some()
                    });
                    // Entra keeps the saved token valid, so failing to replace it loses nothing.
                    replace.await.ok();
                }
                Ok(tokens)
            }
            Self::ClientSecret(secret) => {
                entra
                    .redeem("client_credentials", &[("scope", &scope), ("client_secret", secret.expose_secret())])
                    .await
            }
            Self::Certificate(certificate) => {
                let assertion = certificate.assertion(entra)?;
                let fields =
                    [("scope", &*scope), ("client_assertion_type", JWT_ASSERTION), ("client_assertion", &assertion)];
                entra.redeem("client_credentials", &fields).await
            }
            Self::AzureCli(cli) => cli.token(entra).await,
        }
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credential([hidden])")
    }
}
