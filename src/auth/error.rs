//! Why there is no token.

use std::path::PathBuf;

use super::{Environment, Refusal, explain_transport};
use crate::problem::{Hinted, Remedy};

/// No variant holds a secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum AuthError {
    #[error("You are not signed in to {}.", .0.short_name())]
    SignInNeeded(Environment),
    #[error("No client secret was given or saved.")]
    SecretNeeded,
    #[error("The environment refused the supplied token. It has expired, or is for another environment.")]
    FixedTokenRejected,
    #[error(transparent)]
    Refused(Box<Refusal>),
    #[error("{cause}")]
    Transport { cause: String, hint: String },
    #[error("{origin} answered {status} and did not say where to sign in.")]
    NoChallenge { origin: String, status: u16 },
    #[error("{origin} asks for sign-in at {authority}, which is not Microsoft's sign-in service for it.")]
    UntrustedAuthority { origin: String, authority: String },
    #[error("The tenant is not an id or a domain name.")]
    InvalidTenant,
    #[error("An application needs a specific tenant, and the environment named none.")]
    TenantNeeded,
    #[error("This method needs the client id of your own app registration.")]
    ClientIdNeeded,
    #[error("{origin} answered {status} with something that dvdelta cannot read.")]
    UnreadableReply { origin: String, status: u16 },
    #[error("The sign-in was not finished in time.")]
    TimedOut,
    #[error("dvdelta could not listen on localhost for the browser's answer: {0}.")]
    Listener(String),
    #[error("No certificate file was given.")]
    CertificateNeeded,
    #[error("The certificate {} cannot be used: {reason}.", path.display())]
    Certificate { path: PathBuf, reason: String },
    #[error("{} could not be opened: the password is wrong or missing, or it is not a PFX file.", .0.display())]
    PfxPassword(PathBuf),
    #[error("The Azure CLI (az) was not found.")]
    AzureCliMissing,
    #[error("The Azure CLI gave no token. {reason}")]
    AzureCli { reason: String, tenant: Option<String> },
    #[error("An application cannot use Global Discovery.")]
    DiscoveryNeedsUser,
    #[error("Global Discovery answered {0}.")]
    DiscoveryRefused(u16),
    #[error("DVDELTA_DISCOVERY_URL is not an address on this machine.")]
    DiscoveryOverride,
    #[error("The saved sign-ins could not be changed: {0}.")]
    Store(String),
}

impl Hinted for AuthError {
    fn hint(&self) -> String {
        let fixed = match self {
            Self::SignInNeeded(environment) => {
                return format!(
                    "Run `dvdelta login --env {environment}`, or supply DVDELTA_TOKEN or DVDELTA_CONNECTION."
                );
            }
            Self::Refused(refusal) => return refusal.hint(),
            Self::AzureCli { tenant, .. } => {
                let tenant = tenant.as_ref().map(|tenant| format!(" --tenant {tenant}")).unwrap_or_default();
                return format!("Run `az login{tenant} --allow-no-subscriptions`, then try again.");
            }
            Self::Transport { hint, .. } => hint,
            Self::SecretNeeded => {
                "Set DVDELTA_SECRET, or sign in and save the secret, as `dvdelta login --save-secret` does."
            }
            Self::FixedTokenRejected => "Supply a new token in DVDELTA_TOKEN, or unset it and run `dvdelta login`.",
            Self::NoChallenge { .. } => {
                "Check that this is a Dataverse environment's address, and that it still exists."
            }
            Self::UntrustedAuthority { .. } => "Check the environment's address. No credential was sent.",
            Self::InvalidTenant | Self::TenantNeeded => {
                "Give the directory (tenant) id, or a domain such as contoso.onmicrosoft.com, as the tenant."
            }
            Self::ClientIdNeeded => "Copy the Application (client) ID from the registration's Overview page.",
            Self::UnreadableReply { .. } => "Try again. A proxy or a Wi-Fi login page may be answering in its place.",
            Self::TimedOut => "Sign in again. If the browser showed an AADSTS code, that code names the cause.",
            Self::Listener(_) => "Allow dvdelta in the firewall, or use the device-code method.",
            Self::CertificateNeeded | Self::Certificate { .. } => {
                "Give a .pfx file, or a PEM file that holds both the certificate and its unencrypted RSA private key."
            }
            Self::PfxPassword(_) => "Sign in and enter the file's password, or set DVDELTA_SECRET.",
            Self::AzureCliMissing => "Install it and run `az login`, or use the browser method.",
            Self::DiscoveryNeedsUser => {
                "Use the browser, device-code or azure-cli method, or enter the environment's address."
            }
            Self::DiscoveryRefused(_) => "Check the cloud and the tenant, or enter the environment's address.",
            Self::DiscoveryOverride => "Unset it. It exists for tests against a service on loopback.",
            Self::Store(_) => "Unlock the system's credential store, or run `dvdelta logout` to remove every sign-in.",
        };
        fixed.to_owned()
    }

    fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::SignInNeeded(_) | Self::SecretNeeded | Self::PfxPassword(_) | Self::TimedOut => Some(Remedy::SignIn),
            Self::Refused(refusal) => refusal.remedy(),
            _ => None,
        }
    }
}

impl From<reqwest::Error> for AuthError {
    fn from(error: reqwest::Error) -> Self {
        let (cause, hint) = explain_transport(&error);
        Self::Transport { cause, hint }
    }
}

impl From<Refusal> for AuthError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(Box::new(refusal))
    }
}
