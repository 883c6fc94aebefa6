//! A term without an operator: a piece of text to look for.

use std::fmt::Write;

use itertools::Itertools;
use regex::{RegexBuilder, bytes};

/// Longer text is matched by its start.
const LONGEST: usize = 200;

/// Matches a substring in any letter case.
#[derive(Clone, Debug)]
pub struct Search {
    wanted: String,
    text: regex::Regex,
    /// The same text however JSON may spell it.
    json: bytes::Regex,
}

impl Search {
    pub(super) fn new(typed: &str) -> Self {
        // A GUID is often copied with its braces.
        let bare = typed.trim_matches(['{', '}']);
        let typed = if uuid::Uuid::try_parse(bare).is_ok() { bare } else { typed };
        let wanted: String = typed.chars().take(LONGEST).collect();
        let text = RegexBuilder::new(&regex::escape(&wanted)).case_insensitive(true).build();
        let json = bytes::Regex::new(&wanted.chars().map(spellings).collect::<String>());
        let (text, json) = text.ok().zip(json.ok()).expect("escaped text of this length is a pattern");
        Self { wanted, text, json }
    }

    pub fn text(&self) -> &str {
        &self.wanted
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.text.is_match(text)
    }

    /// Rules out a run of JSON tokens without decoding them.
    pub fn may_be_in_json(&self, tokens: &str) -> bool {
        self.json.is_match(tokens.as_bytes())
    }
}

/// A pattern for one character in either case, plain or escaped.
fn spellings(character: char) -> String {
    if character.is_ascii_alphanumeric() || character == ' ' || character == '-' {
        return format!("(?i-u:{character})");
    }
    let cases = [character].into_iter().chain(character.to_lowercase()).chain(character.to_uppercase()).unique();
    let escaped = cases.map(|case| {
        case.encode_utf16(&mut [0; 2]).iter().fold(String::new(), |mut pattern, unit| {
            let _ = write!(pattern, r"\\u{unit:04x}");
            pattern
        })
    });
    let plain = regex::escape(character.encode_utf8(&mut [0; 4]));
    let short = match character {
        '"' | '\\' | '/' => r"\\?",
        '\n' => r"\\n|",
        '\r' => r"\\r|",
        '\t' => r"\\t|",
        _ => "",
    };
    format!("(?i:{short}{plain}|{})", escaped.format("|"))
}
