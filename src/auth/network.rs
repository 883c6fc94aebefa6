//! The one HTTP client: proxies, trust and time limits.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use url::Url;

use super::environment::is_loopback;
use super::{pasted, trust};
use crate::problem::Hinted;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Dataverse gives up on a request after two minutes; its own error is worth waiting for.
const READ_TIMEOUT: Duration = Duration::from_secs(180);

/// The `[network]` table of the settings file.
#[derive(Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    /// Replaces the system's proxy.
    pub proxy: Option<String>,
    /// A PEM or DER file of roots to trust beside the operating system's.
    pub extra_ca: Option<PathBuf>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum NetworkError {
    #[error("The proxy setting is not an http or https address.")]
    Proxy,
    #[error("The extra CA file {} cannot be used: {reason}.", path.display())]
    ExtraCa { path: PathBuf, reason: String },
    #[error("The HTTP client could not start: {0}.")]
    Client(String),
}

impl Network {
    /// Cheap to call: the operating system's roots are not read until the first TLS handshake.
    pub fn client(&self) -> Result<reqwest::Client, NetworkError> {
        let extra_roots = self.extra_ca.as_deref().map(read_roots).transpose()?.unwrap_or_default();
        let tls = trust::tls_config(extra_roots).map_err(|error| NetworkError::Client(error.to_string()))?;
        let proxy = match self.proxy.as_deref().map(pasted::clean).filter(|setting| !setting.is_empty()) {
            Some(setting) => configured_proxy(&setting)?,
            None => system_proxy(),
        };
        reqwest::Client::builder()
            // Token requests carry secrets in their bodies, which a redirect would send elsewhere.
            .redirect(reqwest::redirect::Policy::none())
            .tls_backend_preconfigured(tls)
            .proxy(proxy)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .user_agent(concat!("dvdelta/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(|error| NetworkError::Client(error.to_string()))
    }
}

fn read_roots(path: &Path) -> Result<Vec<CertificateDer<'static>>, NetworkError> {
    let unusable = |reason: String| NetworkError::ExtraCa { path: path.to_owned(), reason };
    let bytes = std::fs::read(path).map_err(|error| unusable(error.to_string()))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let mut roots: Vec<_> = CertificateDer::pem_slice_iter(text.as_bytes()).flatten().collect();
    if roots.is_empty() {
        // Windows exports certificates as DER unless told otherwise.
        roots.push(bytes.clone().into());
    }
    match rustls::RootCertStore::empty().add_parsable_certificates(roots.iter().cloned()) {
        (_, 0) => Ok(roots),
        _ => Err(unusable("it does not hold valid certificates".to_owned())),
    }
}

fn configured_proxy(setting: &str) -> Result<reqwest::Proxy, NetworkError> {
    let address = if setting.contains("://") { setting.to_owned() } else { format!("http://{setting}") };
    let proxy = Url::parse(&address)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/" && url.fragment().is_none())
        .ok_or(NetworkError::Proxy)?;
    // Plain http is only ever loopback, such as the demo. A proxy elsewhere cannot reach this machine's loopback.
    Ok(reqwest::Proxy::custom(move |target| {
        (target.scheme() == "https" && (is_loopback(&proxy) || !is_loopback(target))).then(|| proxy.clone())
    }))
}

/// reqwest's own lookup, except that it would send loopback requests to the proxy too.
fn system_proxy() -> reqwest::Proxy {
    let system = Matcher::from_system();
    let from_registry =
        cfg!(windows) && ["HTTPS_PROXY", "ALL_PROXY"].iter().all(|name| std::env::var_os(name).is_none());
    reqwest::Proxy::custom(move |target| {
        if is_loopback(target) {
            return None;
        }
        let found = system.intercept(&target.as_str().parse().ok()?)?;
        // In Windows' `https=host:port`, https names the traffic. The proxy itself speaks plain http.
        let scheme = if from_registry { "http" } else { found.uri().scheme_str()? };
        let user = found.basic_auth().and_then(user_and_password).unwrap_or_default();
        Some(format!("{scheme}://{user}{}", found.uri().authority()?))
    })
}

/// Turns a Basic header back into the `user:password@` of a URL.
fn user_and_password(header: &reqwest::header::HeaderValue) -> Option<String> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(header.as_bytes().strip_prefix(b"Basic ")?).ok()?).ok()?;
    let (user, password) = pair.split_once(':')?;
    let encode = |part| utf8_percent_encode(part, NON_ALPHANUMERIC);
    Some(format!("{}:{}@", encode(user), encode(password)))
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let proxy_without_password = self.proxy.as_deref().and_then(|proxy| proxy.rsplit('@').next());
        f.debug_struct("Network").field("proxy", &proxy_without_password).field("extra_ca", &self.extra_ca).finish()
    }
}

impl Hinted for NetworkError {
    fn hint(&self) -> String {
        match self {
            Self::Proxy => {
                "Under [network] in settings.toml, write proxy = \"http://host:port\", not the address of a PAC script. \
                 Percent-encode any punctuation in a password."
            }
            Self::ExtraCa { .. } => "Point extra_ca in settings.toml at the root certificate, as a PEM or DER file.",
            Self::Client(_) => "Check the [network] table in settings.toml.",
        }
        .to_owned()
    }
}
