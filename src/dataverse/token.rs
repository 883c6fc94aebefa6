//! Delta tokens and links, as people paste them from logs, code and Postman.

use std::fmt;

use jiff::Timestamp;
use percent_encoding::percent_decode_str;

use crate::model::names;
use crate::problem::{Hinted, Remedy};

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
    pub fn parse(pasted: &str) -> Result<Self, TokenError> {
        // Undo what JSON, XML and line wrapping do to a link.
        let text = pasted.replace("\\/", "/").replace("\\u0026", "&").replace("&amp;", "&").replace(['\r', '\n'], "");
        let lower = text.to_ascii_lowercase();
        let start =
            |scheme: &str| lower.rfind(&format!("https{scheme}")).or_else(|| lower.rfind(&format!("http{scheme}")));
        let url = match (start("://"), start("%3a%2f%2f")) {
            (Some(start), _) => up_to_quote(&text[start..]).to_owned(),
            (_, Some(start)) => percent_decode_str(up_to_quote(&text[start..])).decode_utf8_lossy().into_owned(),
            _ => return Ok(Self { token: bare_token(&text).ok_or(TokenError::Unrecognised)?, link: None }),
        };
        let url = url.replace(' ', "%20");
        let token = DeltaToken::in_link(&url).filter(|_| parameter(&url, "skiptoken").is_none());
        let path = url.split('?').next().unwrap_or_default().trim_end_matches('/');
        let entity_set = path.rsplit('/').next().unwrap_or_default().to_owned();
        let select = parameter(&url, "select").map(str::to_owned);
        Ok(Self { token: token.ok_or(TokenError::NotADeltaLink)?, link: Some(PastedLink { url, entity_set, select }) })
    }
}

fn bare_token(text: &str) -> Option<DeltaToken> {
    if let Some(named) = parameter(names::tidy(text), "deltatoken") {
        return DeltaToken::decode(up_to_quote(names::tidy(named)));
    }
    // Skips a label such as `DataToken:`.
    let start = text.find(|c: char| c.is_ascii_digit())?;
    DeltaToken::decode(up_to_quote(&text[start..])).filter(|token| token.issued().is_some())
}

fn up_to_quote(text: &str) -> &str {
    names::tidy(
        text.split(['"', '\'', '”', '’', '<', '>', '`'])
            .next()
            .unwrap_or_default()
            .trim_end()
            .trim_end_matches([',', ';']),
    )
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
        for pasted in [url.clone(), whole, in_json, format!("<{}>", url.replace('&', "&amp;"))] {
            let link = PastedLink { url: url.clone(), entity_set: "accounts".into(), select: Some("name,fax".into()) };
            assert_eq!(PastedToken::parse(&pasted).unwrap().link, Some(link), "{pasted}");
        }
    }

    #[test]
    fn half_a_token_and_other_links_are_refused() {
        assert_eq!(PastedToken::parse("15772301!05/20/2024"), Err(TokenError::Unrecognised));
        assert_eq!(PastedToken::parse("https://contoso.crm.dynamics.com/x?=name&=1"), Err(TokenError::NotADeltaLink));
    }
}
