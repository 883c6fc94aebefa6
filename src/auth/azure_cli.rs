//! Borrows tokens from an existing `az login`.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use tokio::process::Command;

use super::authority::{ANY_TENANT, REQUEST_TIMEOUT};
use super::entra::{Entra, Tokens};
use super::{AuthError, Refusal};

/// Versions before 2.54 give no usable expiry. They promise five minutes, and a 401 brings a renewal.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(600);
/// Longer than any word or address in a message, and shorter than any token.
const LONGEST_WORD: usize = 150;

#[derive(Clone)]
pub(super) struct AzureCli {
    pub program: PathBuf,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(rename = "accessToken")]
    access_token: String,
    expires_on: Option<u32>,
}

impl Default for AzureCli {
    fn default() -> Self {
        Self { program: if cfg!(windows) { "az.cmd" } else { "az" }.into() }
    }
}

impl AzureCli {
    pub async fn token(&self, entra: &Entra) -> Result<Tokens, AuthError> {
        let tenant = Some(&entra.authority.tenant).filter(|&tenant| tenant != ANY_TENANT);
        let failed = |reason: String| AuthError::AzureCli { reason, tenant: tenant.cloned() };
        let mut command = Command::new(&self.program);
        command
            .args(["account", "get-access-token", "--output", "json", "--resource", entra.resource.origin()])
            .args(tenant.into_iter().flat_map(|tenant| ["--tenant", tenant]))
            .env("AZURE_CORE_NO_COLOR", "true")
            // az is a Python program, and must not pick up modules from whichever folder the user is in.
            .current_dir(std::env::var_os("SystemRoot").unwrap_or_else(|| "/".into()))
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let output = match tokio::time::timeout(REQUEST_TIMEOUT, command.output()).await {
            Ok(Ok(output)) => output,
            Ok(Err(error)) if error.kind() == ErrorKind::NotFound => return Err(AuthError::AzureCliMissing),
            Ok(Err(error)) => return Err(failed(format!("It could not start: {error}."))),
            Err(_) => return Err(failed(format!("It did not answer in {} seconds.", REQUEST_TIMEOUT.as_secs()))),
        };
        if !output.status.success() {
            return Err(failed(explain(&String::from_utf8_lossy(&output.stderr))));
        }
        let reply: Reply =
            serde_json::from_slice(&output.stdout).map_err(|_| failed("Its output holds none.".into()))?;
        let expires = match reply.expires_on {
            Some(seconds) => SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into()),
            None => SystemTime::now() + ASSUMED_LIFETIME,
        };
        Ok(Tokens { access: reply.access_token.into(), expires, refresh: None, account: None })
    }
}

fn explain(stderr: &str) -> String {
    let words = stderr.split_inclusive(char::is_whitespace);
    let text: String = words.map(|word| if word.len() > LONGEST_WORD { "[hidden] " } else { word }).collect();
    match Refusal::new("", &text) {
        refusal if refusal.code.is_some() => refusal.to_string(),
        _ if text.contains("az login") => "It is signed out of this tenant.".to_owned(),
        refusal => format!("It said: {}", refusal.message),
    }
}
