//! How to sign in to one environment. A profile never holds a secret.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Environment, pasted};

/// The client id that Microsoft publishes for samples and development.
pub const SAMPLE_CLIENT_ID: &str = "51f81489-12ee-4a9e-aaae-a2591f45987d";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    pub name: String,
    pub environment: Environment,
    pub method: Method,
    /// The user's sign-in name.
    pub account: Option<String>,
    /// Overrides the tenant that the environment names.
    pub tenant: Option<String>,
    pub client_id: String,
    /// A PEM or PFX file, for `Method::Certificate`.
    pub certificate: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    #[default]
    Browser,
    DeviceCode,
    ClientSecret,
    Certificate,
    AzureCli,
}

impl Profile {
    /// Browser sign-in with the sample client id, named after the environment.
    pub fn new(environment: Environment) -> Self {
        Self {
            name: environment.short_name(),
            environment,
            method: Method::Browser,
            account: None,
            tenant: None,
            client_id: SAMPLE_CLIENT_ID.to_owned(),
            certificate: None,
        }
    }

    /// Whether to ask for a client secret or a PFX password before signing in.
    pub fn needs_secret(&self) -> bool {
        self.method == Method::ClientSecret || self.method == Method::Certificate && self.has_pfx()
    }

    /// Whether saving `other` in this profile's place would leave who signs in, and how, as it is.
    pub fn signs_in_like(&self, other: &Self) -> bool {
        let accounts = self.account.as_ref().zip(other.account.as_ref());
        self.environment.same_as(&other.environment)
            && self.method == other.method
            && effective_client_id(&self.client_id) == effective_client_id(&other.client_id)
            && self.tenant == other.tenant
            && self.certificate == other.certificate
            && accounts.is_none_or(|(own, others)| own.eq_ignore_ascii_case(others))
    }

    pub(super) fn has_pfx(&self) -> bool {
        let extension = self.certificate.as_deref().and_then(|path| path.extension());
        extension
            .is_some_and(|extension| extension.eq_ignore_ascii_case("pfx") || extension.eq_ignore_ascii_case("p12"))
    }
}

impl Method {
    pub const ALL: [Self; 5] = [Self::Browser, Self::DeviceCode, Self::ClientSecret, Self::Certificate, Self::AzureCli];

    pub fn label(self) -> &'static str {
        match self {
            Self::Browser => "Browser",
            Self::DeviceCode => "Device code",
            Self::ClientSecret => "Client secret",
            Self::Certificate => "Certificate",
            Self::AzureCli => "Azure CLI",
        }
    }

    pub(super) fn is_interactive(self) -> bool {
        matches!(self, Self::Browser | Self::DeviceCode)
    }

    /// Whether an application signs in rather than a person.
    pub fn is_application(self) -> bool {
        matches!(self, Self::ClientSecret | Self::Certificate)
    }
}

/// The client id as it is sent: cleaned, or the sample id where the setting is blank.
pub(super) fn effective_client_id(setting: &str) -> String {
    Some(pasted::id(setting)).filter(|id| !id.is_empty()).unwrap_or_else(|| SAMPLE_CLIENT_ID.to_owned())
}
