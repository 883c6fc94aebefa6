//! Keeping text in a CSV from running as a formula, and reading such text back.

use std::borrow::Cow;

use itertools::Itertools;

use super::text;

/// Text that is no escape in a terminal.
pub fn without_controls(text: &str) -> Cow<'_, str> {
    // No early exit, so that this compiles to vector instructions. 0xc2 leads the C1 controls.
    let suspect = text.bytes().fold(false, |seen, byte| seen | (byte < 0x20) | (byte == 0x7f) | (byte == 0xc2));
    if suspect { Cow::Owned(with_controls_marked(text)) } else { Cow::Borrowed(text) }
}

/// The text with a `'` wherever a spreadsheet could start a formula. `None` where it needs none.
pub fn guarded(text: &str) -> Option<String> {
    let is_formula = text.starts_with(['\t', '\r', '\n']) || starts_formula(text);
    // Where the list separator is a semicolon, Excel ignores the quotes and starts a cell after each of these.
    let cuts = memchr::memchr2_iter(b';', b'\n', text.as_bytes()).map(|at| at + 1);
    let mut guards =
        is_formula.then_some(0).into_iter().chain(cuts.filter(|at| starts_formula(&text[*at..]))).peekable();
    // Without a letter there is no function or reference to run, and phone numbers stay as they are.
    if guards.peek().is_none() || text.bytes().all(|byte| byte.is_ascii_digit() || b" +-()./".contains(&byte)) {
        return None;
    }
    let bounds = std::iter::once(0).chain(guards).chain([text.len()]);
    Some(bounds.tuple_windows().map(|(start, end)| &text[start..end]).join("'"))
}

/// The text without a guard at its start, and without the `="00042"` that keeps a number's zeros in Excel.
pub fn unguarded(text: &str) -> &str {
    let as_formula = || text.strip_prefix("=\"")?.strip_suffix('"');
    text.strip_prefix('\'').filter(|rest| starts_formula(rest)).or_else(as_formula).unwrap_or(text)
}

fn starts_formula(text: &str) -> bool {
    // Nearly all text is cleared here, without decoding it.
    if matches!(text.as_bytes(), [first, ..] | [b' ', first, ..] if first.is_ascii_alphanumeric()) {
        return false;
    }
    let is_skipped = |character: char| character == '"' || (character.is_whitespace() && character != '\n');
    text.trim_start_matches(is_skipped).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// Tabs and line breaks stay, since a cell can hold them.
fn with_controls_marked(text: &str) -> String {
    let mut marked = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        if !character.is_control() || matches!(character, '\t' | '\n') || text[at..].starts_with("\r\n") {
            marked.push(character);
        } else {
            marked.push_str(&text::visible(character.encode_utf8(&mut [0; 4])));
        }
    }
    marked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_becomes_neither_formula_nor_escape() {
        for (text, written) in [
            ("=1+1", "'=1+1"),
            ("  @SUM(A1)", "'  @SUM(A1)"),
            ("+1 (425) 555-0100/01", "+1 (425) 555-0100/01"),
            ("-", "-"),
            ("+46 8 555 x12", "'+46 8 555 x12"),
            ("a;=1;b\n\"@x", "a;'=1;b\n'\"@x"),
            ("\tx", "'\tx"),
            ("\r=1", "<CR>=1"),
            ("a=b\r\nc\u{a0}£", "a=b\r\nc\u{a0}£"),
            ("\u{1b}[2J\u{9b}", "<ESC>[2J<U+009B>"),
        ] {
            let text = without_controls(text);
            assert_eq!(guarded(&text).as_deref().unwrap_or(&text), written);
        }
    }
}
