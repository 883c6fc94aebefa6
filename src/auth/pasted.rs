//! Undoes what mail, chat and shells add to a copied value.

const WRAPPERS: &str = "\"'`<>“”‘’„«»";

/// The text without invisible characters, and without the whitespace and quotes around it.
pub(super) fn clean(pasted: &str) -> String {
    without_invisibles(pasted).trim_matches(|c: char| c.is_whitespace() || WRAPPERS.contains(c)).to_owned()
}

/// Drops soft hyphens, zero-width characters, direction marks and byte order marks.
pub(super) fn without_invisibles(pasted: &str) -> String {
    let invisible = |c: char| matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}');
    pasted.replace(invisible, "")
}

/// A client or tenant id, which Windows tools like to wrap in braces.
pub(super) fn id(pasted: &str) -> String {
    clean(pasted).trim_matches(['{', '}']).to_lowercase()
}
