//! An environment's address, and the rule on where its token may go.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use url::{Host, Url, form_urlencoded};
use uuid::Uuid;

use super::{Cloud, pasted};
use crate::problem::Hinted;

/// What Defender for Cloud Apps adds to the host of a site that it proxies, in each of its clouds.
static DEFENDER_SUFFIX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\.((admin-)?mcas(-[a-z]+)?\.(ms|us)|[a-z]+[0-9]*\.cas\.ms)$").expect("the pattern is valid")
});
/// The ports of an environment's SQL endpoint.
const SQL_PORTS: [u16; 2] = [1433, 5558];

/// The origin of a Dataverse environment: https, or http on loopback.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Environment {
    origin: String,
    loopback: bool,
}

/// No variant quotes the input, which may be a secret pasted into the wrong field.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    #[error("No environment address was given.")]
    Empty,
    #[error("That is not an environment address.")]
    Malformed,
    #[error("The address holds a user name or password.")]
    Credentials,
    #[error("The address uses http, which would send the token unencrypted.")]
    Unencrypted,
    #[error("This is a finance and operations address, not a Dataverse environment.")]
    FinanceAndOperations,
    #[error("This is the address of an on-premises organization, and those are not supported.")]
    OnPremises,
    #[error("This is a link to the maker portal or admin center, which does not hold the environment's address.")]
    MakerPortal { environment_id: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("The link leads to {destination}, not to {environment}, so the token was not sent.")]
pub struct ForeignLink {
    pub destination: String,
    pub environment: Environment,
}

impl Environment {
    /// Reads a bare host, a short name such as `contoso.crm4`, or any link into the environment.
    pub fn parse(pasted: &str) -> Result<Self, AddressError> {
        let url = pasted_url(pasted)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(AddressError::Credentials);
        }
        let environment = Self { origin: url.origin().ascii_serialization(), loopback: is_loopback(&url) };
        if environment.cloud().is_none() && has_organization_in_path(&url) {
            return Err(AddressError::OnPremises);
        }
        if environment.is_known() {
            return Ok(environment);
        }
        let host = url.host_str().unwrap_or_default();
        if is_finance_and_operations(host) {
            Err(AddressError::FinanceAndOperations)
        } else if is_maker_portal(host) {
            Err(AddressError::MakerPortal { environment_id: environment_id_in(&url) })
        } else if url.scheme() == "http" {
            Err(AddressError::Unencrypted)
        } else if host.contains(['.', ':']) && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c)) {
            Ok(environment)
        } else {
            Err(AddressError::Malformed)
        }
    }

    /// Scheme, host and port, with no trailing slash.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// `contoso.crm4` on dynamics.com; elsewhere the host, with its port if it has one.
    pub fn short_name(&self) -> String {
        match self.microsoft_host() {
            Some((name, suffix, _)) => format!("{name}.{}", suffix.trim_end_matches(".dynamics.com")),
            None => self.origin.split_once("://").map_or("", |(_, host)| host).to_owned(),
        }
    }

    pub fn is_loopback(&self) -> bool {
        self.loopback
    }

    /// On one of Microsoft's suffixes or on loopback. Use any other host only when the user typed it.
    pub fn is_known(&self) -> bool {
        self.loopback || self.cloud().is_some()
    }

    /// Whether both are one environment, with or without `.api.` in the host.
    pub fn same_as(&self, other: &Self) -> bool {
        self == other || self.microsoft_host().is_some_and(|host| Some(host) == other.microsoft_host())
    }

    /// `None` on loopback and on hosts that are not Microsoft's.
    pub fn cloud(&self) -> Option<Cloud> {
        self.microsoft_host().map(|(_, _, cloud)| cloud)
    }

    /// The link on this origin, if it leads into this environment. Its path and query stay byte for byte.
    pub fn admit(&self, link: &str) -> Result<String, ForeignLink> {
        let refuse = |destination: Option<String>| ForeignLink {
            destination: destination.unwrap_or_else(|| "no valid address".to_owned()),
            environment: self.clone(),
        };
        let (scheme, rest) = link.split_once("://").ok_or_else(|| refuse(None))?;
        let (host, path_and_query) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let url = Url::parse(&format!("{scheme}://{host}")).map_err(|_| refuse(None))?;
        let origin = url.origin().ascii_serialization();
        let plain = url.as_str() == format!("{origin}/");
        if plain && self.same_as(&Self { origin: origin.clone(), loopback: is_loopback(&url) }) {
            Ok(format!("{}{path_and_query}", self.origin))
        } else {
            Err(refuse((plain || origin != self.origin).then_some(origin)))
        }
    }

    /// As [`Self::admit`], for a link that a person supplied. It may be relative, or copied from behind a proxy.
    pub fn admit_pasted(&self, link: &str) -> Result<String, ForeignLink> {
        let path_start = link.find("/api/data/").unwrap_or(0);
        match link.split_at(path_start) {
            ("", path) if path.starts_with("/api/data/") => Ok(format!("{}{path}", self.origin)),
            (origin, path) => self.admit(&format!("{}{path}", DEFENDER_SUFFIX.replace(origin, ""))),
        }
    }

    /// The row's form in the browser. `table` is a logical name.
    pub fn record_url(&self, table: &str, id: impl fmt::Display) -> String {
        let app = match self.microsoft_host() {
            Some((name, suffix, _)) => format!("https://{name}.{suffix}"),
            None => self.origin.clone(),
        };
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("etn", table), ("pagetype", "entityrecord"), ("id", &id.to_string())])
            .finish();
        format!("{app}/main.aspx?{query}")
    }

    /// Name, suffix and cloud of `https://name[.api].suffix`.
    fn microsoft_host(&self) -> Option<(&str, &str, Cloud)> {
        let (name, rest) = self.origin.strip_prefix("https://")?.split_once('.')?;
        let suffix = rest.strip_prefix("api.").unwrap_or(rest);
        // The origin becomes a command-line argument of the Azure CLI.
        let plain = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        Cloud::of_suffix(suffix).filter(|_| plain).map(|cloud| (name, suffix, cloud))
    }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn pasted_url(pasted: &str) -> Result<Url, AddressError> {
    let text = pasted::clean(pasted::clean(pasted).trim_end_matches([',', ';', '.']));
    if text.is_empty() {
        return Err(AddressError::Empty);
    }
    let text = without_sql_syntax(&text);
    let parse = |text: &str| Url::parse(text).map_err(|_| AddressError::Malformed);
    let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphabetic()));
    let mut url = if has_scheme { parse(text)? } else { parse(&format!("https://{text}"))? };
    if !has_scheme && is_loopback(&url) {
        url = parse(&format!("http://{text}"))?;
    }
    if !matches!(url.scheme(), "http" | "https") {
        return Err(AddressError::Malformed);
    }
    if let Some(domain) = url.domain() {
        let mut host = DEFENDER_SUFFIX.replace(domain.trim_end_matches('.'), "").into_owned();
        if host.rsplit_once('.').is_some_and(|(_, last)| Cloud::of_suffix(&format!("{last}.dynamics.com")).is_some()) {
            host.push_str(".dynamics.com");
        }
        url.set_host(Some(&host)).map_err(|_| AddressError::Malformed)?;
        let is_microsofts =
            host.split_once('.').and_then(|(_, rest)| Cloud::of_suffix(rest.trim_start_matches("api.")));
        if is_microsofts.is_some() && url.port().is_some_and(|port| SQL_PORTS.contains(&port)) {
            url.set_port(None).map_err(|()| AddressError::Malformed)?;
        }
    }
    Ok(url)
}

/// The host in a SQL server name such as `tcp:host,5558`.
fn without_sql_syntax(text: &str) -> &str {
    let text = text.split_once(':').filter(|(prefix, _)| prefix.eq_ignore_ascii_case("tcp")).map_or(text, |(_, it)| it);
    text.split_once(',').filter(|(_, port)| port.trim().parse::<u16>().is_ok()).map_or(text, |(host, _)| host.trim())
}

/// Only an on-premises server puts the organization's name before the usual paths.
fn has_organization_in_path(url: &Url) -> bool {
    let path = url.path().to_lowercase();
    let after_name = path.trim_start_matches('/').split_once('/').map_or("", |(_, rest)| rest);
    ["api/data", "main.aspx", "xrmservices"].iter().any(|usual| after_name.starts_with(usual))
}

fn is_finance_and_operations(host: &str) -> bool {
    [".dynamics.com", ".dynamics.cn", ".microsoftdynamics.us"].iter().any(|domain| host.ends_with(domain))
        && host.split('.').skip(1).any(|label| matches!(label, "operations" | "cloudax"))
}

fn is_maker_portal(host: &str) -> bool {
    let portals = ["powerapps", "powerautomate", "powerpages", "powerplatform", "appsplatform"];
    host.split('.').any(|label| matches!(label, "make" | "admin"))
        && host.split('.').any(|label| portals.contains(&label))
}

fn environment_id_in(url: &Url) -> Option<String> {
    url.path_segments()?
        .map(str::to_lowercase)
        .skip_while(|segment| !matches!(segment.as_str(), "environments" | "e"))
        .find(|segment| Uuid::try_parse(segment.trim_start_matches("default-").trim_start_matches("legacy-")).is_ok())
}

impl AddressError {
    /// The lower-case id in a maker-portal link, to match with `Instance::environment_id`.
    pub fn maker_environment_id(&self) -> Option<&str> {
        match self {
            Self::MakerPortal { environment_id } => environment_id.as_deref(),
            _ => None,
        }
    }
}

impl Hinted for AddressError {
    fn hint(&self) -> String {
        match self {
            Self::Empty | Self::Malformed => "Enter an address such as contoso.crm4.dynamics.com, or paste a \
                link to any row.",
            Self::Credentials => "Enter the environment's host alone, such as contoso.crm4.dynamics.com.",
            Self::Unencrypted => "Start the address with https://.",
            Self::OnPremises => "dvdelta works with Dataverse online only, at an address such as contoso.crm4.dynamics.com.",
            Self::FinanceAndOperations => {
                "Enter its linked Dataverse environment, such as contoso.crm4.dynamics.com. The Power Platform admin \
                 center shows it, as does Power Platform Integration in Lifecycle Services."
            }
            Self::MakerPortal { .. } => {
                "In the maker portal, copy Settings > Developer resources > Web API endpoint, or list your environments \
                 with `dvdelta environments --discover`."
            }
        }
        .to_owned()
    }
}

impl Hinted for ForeignLink {
    fn hint(&self) -> String {
        "Use a link from this environment, or start a session for the environment that issued it.".to_owned()
    }
}

impl fmt::Display for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.origin)
    }
}

impl TryFrom<String> for Environment {
    type Error = AddressError;

    fn try_from(text: String) -> Result<Self, AddressError> {
        Self::parse(&text)
    }
}

impl From<Environment> for String {
    fn from(environment: Environment) -> Self {
        environment.origin
    }
}
