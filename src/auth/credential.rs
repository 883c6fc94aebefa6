//! A source of access tokens for one environment.

use secrecy::SecretString;

use super::{AuthError, pasted};

#[derive(Clone, Debug)]
pub struct Credential(SecretString);

impl Credential {
    /// A token from elsewhere, which cannot be renewed. It may be pasted as a whole header, or wrapped over lines.
    pub fn fixed(token: &str) -> Self {
        let is_label = |word: &&str| ["authorization:", "bearer"].contains(&word.to_lowercase().as_str());
        let bare: String = pasted::clean(token).split_whitespace().skip_while(is_label).collect();
        Self(pasted::clean(&bare).into())
    }

    pub async fn token(&self) -> Result<SecretString, AuthError> {
        Ok(self.0.clone())
    }

    pub async fn renew(&self, _rejected: &SecretString) -> Result<SecretString, AuthError> {
        Err(AuthError::FixedTokenRejected)
    }
}
