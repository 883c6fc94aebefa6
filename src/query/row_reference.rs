//! One row, as a person names it.

use regex::Regex;
use uuid::Uuid;

use crate::auth::Environment;
use crate::model::names;

const GUID: &str = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RowReference {
    Id {
        id: Uuid,
        /// Its logical or Web API name, where an address gives one.
        table: Option<String>,
        environment: Option<Environment>,
    },
    Name(String),
}

impl RowReference {
    /// An id with or without braces, the address of a form or of a Web API row, or else a name.
    pub fn parse(pasted: &str) -> Self {
        let tidied = names::tidy(pasted);
        let bare = Uuid::try_parse(tidied).ok().map(|id| Self::Id { id, table: None, environment: None });
        bare.or_else(|| Self::in_address(tidied)).unwrap_or_else(|| Self::Name(pasted.trim().to_owned()))
    }

    fn in_address(address: &str) -> Option<Self> {
        let decoded = percent_encoding::percent_decode_str(address).decode_utf8_lossy().to_lowercase();
        // Most text that comes here is a filter being typed.
        if !decoded.contains(['?', '/']) || address.contains(char::is_whitespace) {
            return None;
        }
        let captured = |pattern: &str| Some(Regex::new(pattern).ok()?.captures(&decoded)?.get(1)?.as_str().to_owned());
        // A form's address also has an appid and a formid.
        let id = captured(&format!(r"[?&#;]id=\{{?({GUID})")).or_else(|| captured(&format!(r"\(({GUID})\)")))?;
        let table = captured(r"[?&#;]etn=([a-z0-9_]+)").or_else(|| captured(&format!(r"/([a-z0-9_]+)\({GUID}")));
        Some(Self::Id { id: id.parse().ok()?, table, environment: Environment::parse(address).ok() })
    }

    pub fn is_id(&self) -> bool {
        matches!(self, Self::Id { .. })
    }
}
