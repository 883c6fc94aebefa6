//! Turning values and numbers into text that is safe and readable in a terminal.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::Duration;

use jiff::SignedDuration;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Replaces what a terminal would hide or obey with visible marks. All text from outside goes through here.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_invisible) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            '\t' => shown.push('→'),
            '\n' => shown.push('↵'),
            '\r' => shown.push_str("<CR>"),
            '\u{1b}' => shown.push_str("<ESC>"),
            '\u{a0}' => shown.push_str("<NBSP>"),
            // These join emoji and shape Persian and Indic letters, where they are part of the spelling.
            '\u{200c}' | '\u{200d}' if shown.ends_with(|before: char| before > '\u{5ff}') => shown.push(character),
            _ if is_invisible(character) => drop(write!(shown, "<U+{:04X}>", u32::from(character))),
            _ => shown.push(character),
        }
    }
    Cow::Owned(shown)
}

pub fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{a0}' | '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{2000}'..='\u{200f}'
            | '\u{2028}'..='\u{202f}' | '\u{205f}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}')
}

/// [`visible`] text of at most `width` cells, ending in an ellipsis where it was cut.
pub fn clip(text: &str, width: usize) -> String {
    // No grapheme worth showing is longer than this, and values can be megabytes.
    let head = &text[..text.floor_char_boundary(width.saturating_mul(32))];
    let shown = visible(head);
    if head.len() == text.len() && shown.width() <= width {
        return shown.into_owned();
    }
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used < width
    };
    shown.graphemes(true).take_while(fits).chain((width > 0).then_some("…")).collect()
}

/// [`clip`], then spaces up to exactly `width` cells.
pub fn pad(text: &str, width: usize) -> String {
    let clipped = clip(text, width);
    let gap = width.saturating_sub(clipped.width());
    clipped + &" ".repeat(gap)
}

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// "1 row", "1,200 rows" or "2 fetches".
pub fn count(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(number))
}

/// "Fax, Phone, City +2".
pub fn few(names: &[&str]) -> String {
    let (named, rest) = names.split_at(names.len().min(3));
    if rest.is_empty() { named.join(", ") } else { format!("{} +{}", named.join(", "), rest.len()) }
}

/// Rounded so that 0 means none and 100 means all.
pub fn percent(part: u64, whole: u64) -> u64 {
    match part {
        0 => 0,
        _ if part >= whole => 100,
        _ => ((part * 100 + whole / 2) / whole).clamp(1, 99),
    }
}

/// A rough length of time, in its largest sensible unit.
pub fn duration(length: SignedDuration) -> String {
    match length.as_secs().max(0) {
        ..60 => "<1 min".to_owned(),
        seconds @ 60..3600 => format!("{} min", seconds / 60),
        seconds @ 3600..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} d", (seconds + 43_200) / 86_400),
    }
}

/// A watch's interval as typed: `30s`, `5m`, or a bare number of seconds.
pub fn interval(typed: &str) -> Result<Duration, &'static str> {
    let seconds = typed.trim().parse().map(Duration::from_secs);
    let interval = seconds.or_else(|_| humantime::parse_duration(&typed.trim().to_lowercase())).ok();
    // Any faster would use up the user's request allowance on a production environment.
    let allowed = Duration::from_secs(1)..=Duration::from_secs(24 * 3600);
    interval.filter(|interval| allowed.contains(interval)).ok_or("give a time from 1s to 24h, such as 30s or 5m")
}

/// To the second, as [`interval`] reads it: `30s` or `4m 30s`.
pub fn interval_in_words(interval: Duration) -> String {
    humantime::format_duration(Duration::from_secs(interval.as_secs().max(1))).to_string()
}

/// A bar of up to `cells`. Anything above zero gets at least one.
pub fn bar(count: u64, of: u64, cells: u64) -> String {
    "■".repeat((count * cells).div_ceil(of.max(1)).min(cells) as usize)
}

pub fn size(bytes: u64) -> String {
    match bytes {
        ..1000 => format!("{bytes} B"),
        1000..1_000_000 => format!("{} kB", bytes / 1000),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_become_marks() {
        assert_eq!(visible("a\tb\r\n\u{1b}[2J\u{202e}\u{9b}x\u{200d}"), "a→b<CR>↵<ESC>[2J<U+202E><U+009B>x<U+200D>");
        assert_eq!(visible("👩\u{200d}💻 Müller"), "👩\u{200d}💻 Müller");
    }

    #[test]
    fn clipping_counts_cells_and_keeps_graphemes_whole() {
        assert_eq!(clip("東京都港区", 6), "東京…");
        assert_eq!(clip("e\u{301}e\u{301}e\u{301}", 2), "e\u{301}…");
        assert_eq!(clip("abc", 3), "abc");
        assert_eq!(clip("abc", 0), "");
        assert_eq!(pad("東京都", 4), "東… ");
    }
}
