//! The text filter: finding rows that hold a piece of text.

use std::fmt::Write;
use std::ops::{ControlFlow, Range};

use itertools::Itertools;
use regex::{RegexBuilder, bytes};

use super::{Result, Session};
use crate::model::{Row, Stored, TrackerId, Version};

/// Longer text is matched by its start.
const LONGEST: usize = 200;

/// Matches a substring of a row's id, values and labels, in any letter case.
#[derive(Clone, Debug)]
pub struct TextFilter {
    text: regex::Regex,
    /// The same text however JSON may spell it, to rule out whole blocks without decoding them.
    stored: bytes::Regex,
}

impl TextFilter {
    /// `None` for blank text, which filters nothing.
    pub fn new(typed: &str) -> Option<Self> {
        let typed = typed.trim();
        // A GUID is often copied with its braces.
        let bare = typed.trim_matches(['{', '}']);
        let wanted: String =
            if uuid::Uuid::try_parse(bare).is_ok() { bare } else { typed }.chars().take(LONGEST).collect();
        let text = RegexBuilder::new(&regex::escape(&wanted)).case_insensitive(true).build().ok()?;
        let stored = bytes::Regex::new(&wanted.chars().map(spellings).collect::<String>()).ok()?;
        (!wanted.is_empty()).then_some(Self { text, stored })
    }

    fn matches_row(&self, row: Row<'_>) -> bool {
        let mut texts = row.cells().flat_map(|cell| [cell.value, cell.label]).filter_map(|value| value.text());
        self.text.is_match(row.id()) || texts.any(|text| self.text.is_match(&text))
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
    let short = if matches!(character, '"' | '\\' | '/') { r"\\?" } else { "" };
    format!("(?i:{short}{plain}|{})", escaped.format("|"))
}

impl Session {
    /// Goes through `versions` in order. After each block, `report` gets the `wanted` ones in it that match, and may
    /// stop the search. A deletion matches by its last known values.
    pub fn search(
        &self,
        tracker: TrackerId,
        versions: &Range<Version>,
        filter: &TextFilter,
        wanted: impl Fn(Version) -> bool,
        mut report: impl FnMut(&[Version]) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut earlier = self.rows(tracker)?;
        let mut hits = Vec::new();
        self.for_each_block(tracker, versions, &wanted, |block| {
            let possible = filter.stored.is_match(block.bytes());
            hits.clear();
            for version in block.versions().filter(|version| versions.contains(version) && wanted(*version)) {
                if !possible && !Stored::is_deletion(block.raw(version)) {
                    continue;
                }
                let matches = match Stored::read(block.text(version)?) {
                    Stored::Row(row) => filter.stored.is_match(row.as_text().as_bytes()) && filter.matches_row(row),
                    Stored::Deletion { last_known: Some(last), .. } => filter.matches_row(earlier.row(last)?),
                    Stored::Deletion { id, .. } => filter.text.is_match(id),
                };
                hits.extend(matches.then_some(version));
            }
            Ok(report(&hits))
        })
    }
}
