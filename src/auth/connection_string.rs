//! Dataverse connection strings, as XrmToolBox and Microsoft's SDK write them. Errors never quote one.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use secrecy::SecretString;

use super::{AddressError, Environment, Method, Profile, pasted};
use crate::problem::Hinted;

// Aliases, in lower case and without spaces. The first that has a value wins.
const URL: &[&str] = &["serviceuri", "url", "server", "datasource"];
const KIND: &[&str] = &["authtype", "authenticationtype"];
const CLIENT_ID: &[&str] = &["clientid", "appid", "applicationid"];
const SECRET: &[&str] = &["clientsecret", "secret"];
const USER: &[&str] = &["username", "userid"];

/// The value of an XML attribute or element.
static XML_VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"=\s*"([^"]*)"|=\s*'([^']*)'|>([^<]*)</"#).expect("the pattern is valid"));
/// The value of a JSON member, with its quotes.
static JSON_VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:^|"\s*:)\s*("(?:[^"\\]|\\.)*")\s*(?:[,}]|$)"#).expect("the pattern is valid"));

#[derive(Clone, Debug)]
pub struct ConnectionString {
    pub profile: Profile,
    pub secret: Option<SecretString>,
    /// What the string asked for that dvdelta does differently.
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConnectionStringError {
    #[error("Part {0} of the connection string is not Key=Value, or leaves a quote open.")]
    Syntax(usize),
    #[error("The connection string has no {0}.")]
    Missing(&'static str),
    #[error("The text holds more than one connection string.")]
    Several,
    #[error("The connection string is for an on-premises server (AuthType AD or IFD).")]
    OnPremises,
    #[error("The connection string's AuthType is not one that dvdelta knows.")]
    UnknownKind,
    #[error("The connection string's Url cannot be used. {0}")]
    Address(#[from] AddressError),
}

impl ConnectionString {
    /// Tells a connection string, even a faulty one, from an address or a profile's name.
    pub fn looks_like(text: &str) -> bool {
        let known = [URL, KIND, CLIENT_ID, SECRET, USER, &["password"]].concat();
        has_key(&pasted::clean(text), &known) || !in_settings_file(text).is_empty()
    }

    pub fn parse(text: &str) -> Result<Self, ConnectionStringError> {
        let text = pasted::without_invisibles(text);
        let values = match in_settings_file(&text).as_slice() {
            [] => split_pairs(unwrapped(&text))?,
            [only] => split_pairs(only)?,
            _ => return Err(ConnectionStringError::Several),
        };
        let get = |aliases: &[&str]| aliases.iter().find_map(|&key| values.get(key).filter(|value| !value.is_empty()));
        let mut profile = Profile::new(Environment::parse(get(URL).ok_or(ConnectionStringError::Missing("Url"))?)?);
        let mut notices = Vec::new();

        profile.method = match get(KIND).map(|kind| kind.to_lowercase()).as_deref() {
            Some("clientsecret") => Method::ClientSecret,
            None if get(SECRET).is_some() => Method::ClientSecret,
            Some("oauth" | "office365") | None => Method::Browser,
            Some("certificate") => Method::Certificate,
            Some("ad" | "ifd") => return Err(ConnectionStringError::OnPremises),
            Some(_) => return Err(ConnectionStringError::UnknownKind),
        };
        match get(CLIENT_ID) {
            Some(id) => profile.client_id = pasted::id(id),
            None if profile.method.is_application() => return Err(ConnectionStringError::Missing("ClientId")),
            None => {}
        }
        // Not a key of Microsoft's, but people add it.
        profile.tenant = get(&["tenantid", "tenant"]).map(|tenant| pasted::id(tenant));
        profile.account = get(USER).filter(|_| profile.method == Method::Browser).cloned();

        if profile.method == Method::Browser && get(&["password"]).is_some() {
            notices
                .push("The password in the connection string was discarded. You sign in through the browser.".into());
        }
        if profile.method == Method::Certificate {
            notices.push(
                "A thumbprint names a certificate in the Windows store, which dvdelta does not read. Export it with \
                 its private key, and give the PFX file as the certificate."
                    .into(),
            );
        }
        let secret =
            get(SECRET).filter(|_| profile.method == Method::ClientSecret).map(|secret| secret.as_str().into());
        Ok(Self { profile, secret, notices })
    }
}

fn has_key(text: &str, keys: &[&str]) -> bool {
    let mut pairs = text.split([';', '\n']).filter_map(|part| part.split_once('='));
    pairs.any(|(key, _)| keys.contains(&normal_key(key).as_str()))
}

/// The connection strings in a piece of an XML or JSON settings file, unescaped.
fn in_settings_file(text: &str) -> Vec<String> {
    let text = text.trim();
    // A shell's quotes escape nothing, so a lone quoted string counts as JSON only with JSON's usual escapes.
    let is_json = !text.starts_with('"')
        || !text.ends_with('"')
        || ["\":", "\" :", "\\u", "\\/", "\\\""].iter().any(|it| text.contains(it));
    let from_json =
        JSON_VALUE.captures_iter(text).filter(|_| is_json).filter_map(|found| serde_json::from_str(&found[1]).ok());
    let from_xml = XML_VALUE.captures_iter(text).filter_map(|found| {
        let (_, [value]) = found.extract();
        quick_xml::escape::unescape(value).ok().map(String::from)
    });
    from_json.chain(from_xml).filter(|value: &String| has_key(value, URL)).unique().collect()
}

/// Without the quotes that a config file or `set NAME="..."` leaves around the whole string.
fn unwrapped(text: &str) -> &str {
    let text = text.trim();
    [('"', '"'), ('\'', '\''), ('“', '”')]
        .iter()
        .find_map(|&(open, close)| text.strip_prefix(open)?.strip_suffix(close))
        .unwrap_or(text)
}

fn normal_key(key: &str) -> String {
    key.to_lowercase().replace(char::is_whitespace, "")
}

/// A semicolon or a line break ends a pair. The last duplicate wins.
fn split_pairs(mut rest: &str) -> Result<HashMap<String, String>, ConnectionStringError> {
    let mut values = HashMap::new();
    for part in 1.. {
        rest = rest.trim_start_matches(|c: char| c == ';' || c.is_whitespace());
        if rest.is_empty() {
            break;
        }
        let fault = ConnectionStringError::Syntax(part);
        let (key, tail) = rest.split_once('=').filter(|(key, _)| !key.contains(';')).ok_or(fault.clone())?;
        let (value, tail) = split_value(tail.trim_start_matches([' ', '\t', '\u{a0}'])).ok_or(fault)?;
        values.insert(normal_key(key), value);
        rest = tail;
    }
    Ok(values)
}

/// The value at the start of `text`, and what follows it. Inside quotes, a doubled quote stands for itself.
fn split_value(text: &str) -> Option<(String, &str)> {
    let Some(quote) = text.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        let (value, rest) = text.split_once([';', '\n', '\r']).unwrap_or((text, ""));
        return Some((value.trim().to_owned(), rest));
    };
    let mut value = String::new();
    let mut rest = &text[1..];
    loop {
        let (piece, tail) = rest.split_once(quote)?;
        value.push_str(piece);
        let Some(tail) = tail.strip_prefix(quote) else { return Some((value, tail)) };
        value.push(quote);
        rest = tail;
    }
}

impl Hinted for ConnectionStringError {
    fn hint(&self) -> String {
        match self {
            Self::Syntax(_) => "Separate pairs with semicolons, and put quotes around a value that holds one.".into(),
            Self::Missing(_) => {
                "Write it as AuthType=ClientSecret;Url=https://contoso.crm4.dynamics.com;ClientId=...;ClientSecret=..."
                    .into()
            }
            Self::Several => "Give only the line of the one that you want.".into(),
            Self::OnPremises => "dvdelta works with Dataverse online only. Use an online environment.".into(),
            Self::UnknownKind => "Use AuthType=OAuth, ClientSecret or Certificate.".into(),
            Self::Address(error) => error.hint(),
        }
    }
}
