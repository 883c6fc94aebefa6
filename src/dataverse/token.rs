//! Delta tokens and links, as people paste them from logs, code and Postman.

use std::collections::HashSet;
use std::fmt;
use std::sync::LazyLock;

use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::auth::{AddressError, Environment};
use crate::model::names;
use crate::problem::{Hinted, Remedy};

const OPTION: &str = "deltatoken=";
const QUOTES: [char; 10] = ['"', '\'', '“', '”', '‘', '’', '<', '>', '`', '\\'];

/// A version number, `!` and a time, under any number of layers of percent-encoding.
static KNOWN_FORM: LazyLock<Regex> = LazyLock::new(|| {
    let date = "([0-9]{1,2}(/|%(25)*2f)){2}[0-9]{4}";
    let time = "[0-9]{1,2}((:|%(25)*3a)[0-9]{2}){2}";
    Regex::new(&format!(r"(?i)[0-9]+(!|%(25)*21){date}(\s|\+|%(25)*2[0b])+{time}")).expect("the pattern is valid")
});

/// A token in the form that the SDK calls `DataToken`, such as `15772301!05/20/2024 07:49:09`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeltaToken(String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastedToken {
    pub token: DeltaToken,
    pub link: Option<PastedLink>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastedLink {
    /// Absolute, or starting at `/api/data/`.
    pub url: String,
    pub entity_set: String,
    /// `None` when the link has no `$select`, and so returns every column.
    pub select: Option<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TokenError {
    #[error("That link has no $deltatoken, or is a link to the next page.")]
    NotADeltaLink,
    #[error("That is neither a delta link nor a token.")]
    Unrecognised,
    #[error("That text holds more than one token.")]
    Several,
    #[error("That part of a link has its columns, but not its table.")]
    NoTable,
}

impl Hinted for TokenError {
    fn hint(&self) -> String {
        "Give the @odata.deltaLink of a last page, or a whole token such as 15772301!05/20/2024 07:49:09.".to_owned()
    }

    fn remedy(&self) -> Option<Remedy> {
        Some(Remedy::FixUsage)
    }
}

impl DeltaToken {
    /// A token that the service never issued, in the form of those that it does.
    pub fn made(version: u64, time: Timestamp) -> Self {
        Self(format!("{version}!{}", time.strftime("%m/%d/%Y %H:%M:%S")))
    }

    /// `text` must be what a token displayed.
    pub fn from_saved(text: String) -> Self {
        Self(text)
    }

    /// The number in a token of the known form, which appears to be the database's row version.
    pub fn version(&self) -> Option<u64> {
        self.0.split_once('!')?.0.parse().ok()
    }

    /// Its time, but no later than `now`.
    pub fn issued_by(&self, now: Timestamp) -> Timestamp {
        self.issued().map_or(now, |time| time.min(now))
    }

    pub fn in_link(link: &str) -> Option<Self> {
        Self::decode(parameter(link, "deltatoken")?)
    }

    fn decode(encoded: &str) -> Option<Self> {
        let once = percent_decode_str(encoded).decode_utf8().ok()?;
        let twice = percent_decode_str(&once).decode_utf8().ok()?;
        // Tokens are opaque, so only one of the known form has further layers of encoding taken off.
        let known = Self(twice.replace('+', " ").split_whitespace().collect::<Vec<_>>().join(" "));
        Some(if known.issued().is_some() { known } else { Self(once.into_owned()) }).filter(|token| !token.0.is_empty())
    }

    /// The time in the token, read as UTC. Its zone is not documented, so it is for display only.
    pub fn issued(&self) -> Option<Timestamp> {
        let (_, time) = self.0.split_once('!').filter(|(version, _)| version.parse::<u64>().is_ok())?;
        let time = jiff::civil::DateTime::strptime("%m/%d/%Y %H:%M:%S", time).ok()?;
        jiff::tz::Offset::UTC.to_timestamp(time).ok()
    }

    /// With lower-case escapes, as the service writes it.
    pub(super) fn encoded(&self) -> String {
        let pieces = percent_encoding::utf8_percent_encode(&self.0, percent_encoding::NON_ALPHANUMERIC);
        pieces.map(|piece| if piece.starts_with('%') { piece.to_lowercase() } else { piece.to_owned() }).collect()
    }
}

impl fmt::Display for DeltaToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl PastedToken {
    /// Finds the link or token in a piece of a log, a request, a settings file or a page of the feed.
    pub fn parse(pasted: &str) -> Result<Self, TokenError> {
        // Undo what JSON and XML do to a link.
        let text = pasted.replace("\\/", "/").replace("\\u0026", "&").replace("&amp;", "&");
        let text = without_outer_encoding(&join_wrapped_lines(&text));
        let mut tokens = KNOWN_FORM.find_iter(&text).filter_map(|found| DeltaToken::decode(found.as_str()));
        let first = tokens.next();
        if tokens.any(|token| Some(token) != first) {
            return Err(TokenError::Several);
        }
        let lower = text.to_ascii_lowercase();
        if let Some(option) = lower.rfind(OPTION) {
            return Self::around_option(&text, option);
        }
        // A shell takes an unquoted `$deltatoken` for a variable, and leaves `&=`.
        let is_damaged_link = ["skiptoken=", "&=", "?="].iter().any(|sign| lower.contains(sign));
        match first {
            Some(token) if !is_damaged_link => Ok(Self { token, link: None }),
            _ if is_damaged_link || lower.contains("://") => Err(TokenError::NotADeltaLink),
            _ => Err(TokenError::Unrecognised),
        }
    }

    /// `option` is where `deltatoken=` stands in `text`.
    fn around_option(text: &str, option: usize) -> Result<Self, TokenError> {
        let value = option + OPTION.len();
        let quoted = text[..option].rsplit(QUOTES).next().unwrap_or_default();
        let from_token = up_to_end_of_link(&text[value..]);
        let (before_query, options) = quoted.rsplit_once('?').unwrap_or(("", quoted));
        let query = format!("?{options}{}{from_token}", &text[option..value]).replace(' ', "%20");
        let token = DeltaToken::decode(from_token.split('&').next().unwrap_or_default());
        let token = token.filter(|_| parameter(&query, "skiptoken").is_none()).ok_or(TokenError::NotADeltaLink)?;
        let select = parameter(&query, "select").map(str::to_owned);
        let path = before_query.rsplit(|c: char| c.is_whitespace() || "=(){}".contains(c)).next().unwrap_or_default();
        let entity_set = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned();
        match (entity_set.is_empty(), select) {
            (true, None) => Ok(Self { token, link: None }),
            (true, Some(_)) => Err(TokenError::NoTable),
            (false, select) => {
                let url = format!("{}{query}", completed(path, &entity_set));
                Ok(Self { token, link: Some(PastedLink { url, entity_set, select }) })
            }
        }
    }
}

impl PastedLink {
    /// `None` for a relative link.
    pub fn environment(&self) -> Result<Option<Environment>, AddressError> {
        (!self.url.starts_with('/')).then(|| Environment::parse(&self.url)).transpose()
    }
}

/// A link that was wrapped over lines is joined again, but the lines around a whole token are something else.
fn join_wrapped_lines(text: &str) -> String {
    let lines: Vec<&str> = text.split(['\r', '\n']).filter(|line| !line.is_empty()).collect();
    let whole = lines.concat();
    let mut real_breaks = HashSet::new();
    for found in KNOWN_FORM.find_iter(&whole) {
        real_breaks.insert(found.end());
        // Digits that end the line before a token are part of it only if they start an option's value, or the text.
        let before = &whole[..found.start()];
        if !before.to_ascii_lowercase().ends_with(OPTION) && !names::tidy(before).is_empty() {
            real_breaks
                .extend(found.start()..found.start() + found.as_str().bytes().take_while(u8::is_ascii_digit).count());
        }
    }
    let mut joined = String::new();
    let mut offset = 0;
    for line in lines {
        if real_breaks.contains(&offset) && !line.starts_with('&') {
            joined.push(' ');
        }
        joined.push_str(line);
        offset += line.len();
    }
    joined
}

/// Decodes a link that was percent-encoded as a whole, as it is when it is another link's parameter.
fn without_outer_encoding(text: &str) -> String {
    let Some(option) = text.to_ascii_lowercase().find("deltatoken%3d") else { return text.to_owned() };
    let end = text[option..].find('&').map_or(text.len(), |length| option + length);
    percent_decode_str(&text[..end]).decode_utf8_lossy().into_owned()
}

/// `text` starts with a token. Only one of the known form can hold a space.
fn up_to_end_of_link(text: &str) -> &str {
    let text = names::tidy(text);
    let known = KNOWN_FORM.find(text).filter(|found| found.start() == 0).map_or(0, |found| found.end());
    let length = text[known..].find(|c: char| c.is_whitespace() || QUOTES.contains(&c)).unwrap_or(text.len() - known);
    names::tidy(text[..known + length].trim_end_matches([',', ';', '.', ')', ']', '}']))
}

/// An absolute URL where the path names a host, and otherwise one that starts at `/api/data/`.
fn completed(path: &str, entity_set: &str) -> String {
    let lower = path.to_ascii_lowercase();
    if let Some(start) = lower.rfind("https://").or_else(|| lower.rfind("http://")) {
        return path[start..].to_owned();
    }
    let Some(start) = lower.find("api/data/") else { return format!("/api/data/v9.2/{entity_set}") };
    let origin = Environment::parse(&path[..start]).map(String::from).unwrap_or_default();
    format!("{origin}/api/data/{}", &path[start + "api/data/".len()..])
}

/// The raw value of a `$` option in a query.
fn parameter<'a>(link: &'a str, name: &str) -> Option<&'a str> {
    link.split(['?', '&']).filter_map(|pair| pair.split_once('=')).find_map(|(key, value)| {
        key.trim_start_matches('$').trim_start_matches("%24").trim().eq_ignore_ascii_case(name).then_some(value)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: &str = "15772301!05/20/2024 07:49:09";
    const ENCODED: &str = "15772301%2105%2f20%2f2024%2007%3a49%3a09";

    #[test]
    fn a_token_is_read_however_it_was_pasted() {
        for pasted in [
            TOKEN.to_owned(),
            ENCODED.to_owned(),
            ENCODED.replace('%', "%25"),
            TOKEN.replace(' ', "+"),
            TOKEN.replace(' ', "\u{a0}"),
            format!(" \"{TOKEN}\"\r\n"),
            format!("“{TOKEN}”"),
            format!("\"DataToken\": \"{}\",", TOKEN.replace('/', "\\/")),
            format!("$deltatoken={ENCODED}"),
            format!("'?$deltatoken={TOKEN}'"),
            format!("{{\"ab12_invoice\": {{\"$deltatoken\": \"{TOKEN}\"}}}}"),
            format!("2027-01-04 09:12:44 worker 7 of https://a.invalid/jobs saved {TOKEN} after 310 rows"),
            format!("rows: 310\n{TOKEN}\n12 more"),
            format!("run 12: $deltatoken={ENCODED}\r\nrun 13: idle"),
        ] {
            let parsed = PastedToken::parse(&pasted).unwrap();
            assert_eq!((parsed.token.to_string().as_str(), parsed.link), (TOKEN, None), "{pasted}");
            assert_eq!(parsed.token.encoded(), ENCODED);
        }
    }

    #[test]
    fn a_link_keeps_its_bytes_and_names_its_table() {
        let url =
            format!("https://contoso.crm.dynamics.com/api/data/v9.1/accounts?$select=name,fax&$deltatoken={ENCODED}");
        let whole = percent_encoding::utf8_percent_encode(&url, percent_encoding::NON_ALPHANUMERIC).to_string();
        let in_json = format!("\"@odata.deltaLink\": \"{}\",", url.replace('&', "\\u0026"));
        for pasted in [
            url.clone(),
            format!("https://mail.invalid/?url={whole}&data=05"),
            whole,
            in_json,
            format!("<{}>", url.replace('&', "&amp;")),
            format!("GET {url} HTTP/1.1\r\nPrefer: odata.track-changes"),
            format!("12:00:01 next={url}\n12:00:02 done"),
            format!("Why? See the link ({url})."),
            format!("{}\r\n{}", &url[..100], &url[100..]),
            url.replace("https://", ""),
        ] {
            let link = PastedLink { url: url.clone(), entity_set: "accounts".into(), select: Some("name,fax".into()) };
            assert_eq!(PastedToken::parse(&pasted).unwrap().link, Some(link), "{pasted}");
        }
    }

    #[test]
    fn a_relative_link_keeps_its_table_and_columns() {
        for path in ["/api/data/v9.2/contacts", "GET api/data/v9.2/contacts", "contacts", "{{webapiurl}}contacts"] {
            let link = PastedToken::parse(&format!("{path}?$select=fax&$deltatoken={ENCODED}")).unwrap().link.unwrap();
            assert_eq!(link.url, format!("/api/data/v9.2/contacts?$select=fax&$deltatoken={ENCODED}"));
            assert_eq!(link.environment(), Ok(None));
            assert_eq!((link.entity_set.as_str(), link.select.as_deref()), ("contacts", Some("fax")));
        }
    }

    #[test]
    fn half_a_token_and_other_links_are_refused() {
        assert_eq!(PastedToken::parse(&format!("a: {TOKEN}, b: 9{TOKEN}")), Err(TokenError::Several));
        assert_eq!(PastedToken::parse(&format!("$select=fax&$deltatoken={TOKEN}")), Err(TokenError::NoTable));
        assert_eq!(PastedToken::parse(&format!("accounts?=name&={ENCODED}")), Err(TokenError::NotADeltaLink));
        assert_eq!(PastedToken::parse("15772301!05/20/2024"), Err(TokenError::Unrecognised));
        assert_eq!(PastedToken::parse("https://contoso.crm.dynamics.com/x?=name&=1"), Err(TokenError::NotADeltaLink));
    }
}
