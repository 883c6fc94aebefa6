//! A value as pieces of text, with what differs from another value marked.

use std::time::Duration;

use ratatui::style::Style;
use ratatui::text::Span;
use similar::{ChangeTag, TextDiff};
use unicode_width::UnicodeWidthStr;

use crate::model::{Cell, Column, ColumnType, Difference, text};
use crate::tui::kit::Theme;

/// Below this likeness, marking words is noise. Short values are marked all the same.
const LEAST_LIKENESS: f32 = 0.4;
const SHORT: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emphasis {
    Same,
    Different,
    /// Stands for something that has no text, such as null.
    Mark,
}

/// Its text is safe to show.
pub type DiffSpans = Vec<(String, Emphasis)>;

/// One value, cut to about `limit` bytes.
pub fn plain(cell: Cell<'_>, column: &Column, limit: usize) -> DiffSpans {
    whole(cell.shown_in(column).as_deref(), Emphasis::Same, limit)
}

/// Two values that differ. Long ones are cut to about `limit` bytes from near their first difference.
pub fn contrast(difference: &Difference<'_>, limit: usize) -> (DiffSpans, DiffSpans) {
    let [before, after] = difference.shown();
    contrast_texts(before.as_deref(), after.as_deref(), difference.column, limit)
}

/// As [`contrast`], for values that are no cells of a row.
pub fn contrast_texts(
    before: Option<&str>,
    after: Option<&str>,
    column: &Column,
    limit: usize,
) -> (DiffSpans, DiffSpans) {
    match (before, after) {
        (Some(before), Some(after))
            if !before.is_empty()
                && !after.is_empty()
                && matches!(column.kind, ColumnType::Text | ColumnType::Content) =>
        {
            by_words(before, after, limit)
        }
        (before, after) => (whole(before, Emphasis::Different, limit), whole(after, Emphasis::Different, limit)),
    }
}

pub fn whole(value: Option<&str>, emphasis: Emphasis, limit: usize) -> DiffSpans {
    match value {
        None => vec![("∅ null".into(), Emphasis::Mark)],
        Some("") => vec![("\"\" empty".into(), Emphasis::Mark)],
        Some(value) => {
            let (head, rest) = value.split_at(value.floor_char_boundary(limit));
            let start = head.len() - head.trim_start_matches(' ').len();
            let end = head.trim_end_matches(' ').len();
            let shown = match head.get(start..end) {
                Some(middle) => {
                    format!("{}{}{}", "·".repeat(start), text::visible(middle), "·".repeat(head.len() - end))
                }
                None => "·".repeat(head.len()),
            };
            [(shown, emphasis)].into_iter().chain(cut_mark(rest)).collect()
        }
    }
}

fn cut_mark(left_out: &str) -> Option<(String, Emphasis)> {
    (!left_out.is_empty()).then(|| (format!("…{}…", text::size(left_out.len() as u64)), Emphasis::Mark))
}

fn by_words(before: &str, after: &str, limit: usize) -> (DiffSpans, DiffSpans) {
    let common = before.bytes().zip(after.bytes()).take_while(|(old, new)| old == new).count();
    let start = before.floor_char_boundary(common.saturating_sub(limit / 2));
    let ends = [before, after].map(|value| value.floor_char_boundary(start + limit));
    let diff = TextDiff::configure()
        .timeout(Duration::from_millis(5))
        .diff_unicode_words(&before[start..ends[0]], &after[start..ends[1]]);
    let is_noise = diff.ratio() < LEAST_LIKENESS && before.len().max(after.len()) > SHORT;

    let mut sides = [(); 2].map(|()| Vec::from_iter(cut_mark(&before[..start])));
    for change in diff.iter_all_changes() {
        let word = change.value();
        let differs = change.tag() != ChangeTag::Equal;
        let shown = if differs && !is_noise && word.trim_matches(' ').is_empty() {
            "·".repeat(word.len())
        } else {
            text::visible(word).into_owned()
        };
        let piece = (shown, if differs || is_noise { Emphasis::Different } else { Emphasis::Same });
        for (side, other) in sides.iter_mut().zip([ChangeTag::Insert, ChangeTag::Delete]) {
            side.extend((change.tag() != other).then(|| piece.clone()));
        }
    }
    let [mut old, mut new] = sides;
    old.extend(cut_mark(&before[ends[0]..]));
    new.extend(cut_mark(&after[ends[1]..]));
    (old, new)
}

/// `different` styles the pieces that differ.
pub fn styled(theme: Theme, pieces: &[(String, Emphasis)], different: Style) -> Vec<Span<'static>> {
    let style = |emphasis: Emphasis| match emphasis {
        Emphasis::Same => Style::new(),
        Emphasis::Different if pieces.len() > 1 => different.bold().underlined(),
        Emphasis::Different => different,
        Emphasis::Mark => theme.muted().italic(),
    };
    pieces.iter().map(|(text, emphasis)| Span::styled(text.clone(), style(*emphasis))).collect()
}

pub fn width(pieces: &DiffSpans) -> usize {
    pieces.iter().map(|(text, _)| text.width()).sum()
}

/// How many leading pieces to leave out of both sides so that their first difference falls within `room` cells.
pub fn lead_to_skip(old: &DiffSpans, new: &DiffSpans, room: usize) -> usize {
    let shared = old.iter().zip(new).take_while(|(old, new)| old == new && old.1 != Emphasis::Different).count();
    let mut used = 0;
    let fits = |(text, _): &&(String, Emphasis)| {
        used += text.width();
        used <= room / 2
    };
    if width(old).max(width(new)) <= room { 0 } else { shared - old[..shared].iter().rev().take_while(fits).count() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn different(pieces: &DiffSpans) -> String {
        pieces.iter().filter(|(_, emphasis)| *emphasis == Emphasis::Different).map(|(text, _)| text.as_str()).collect()
    }

    #[test]
    fn only_the_words_that_differ_are_marked() {
        let (old, new) = by_words("Ships to Oslo weekly", "Ships to Bergen weekly ", 400);
        assert_eq!((different(&old), different(&new)), ("Oslo".into(), "Bergen·".into()));
    }

    #[test]
    fn a_difference_deep_in_a_long_value_is_shown() {
        let filler = "lorem ipsum ".repeat(100_000);
        let (old, new) = by_words(&format!("{filler}red end"), &format!("{filler}blue end"), 400);
        assert_eq!((different(&old), different(&new)), ("red".into(), "blue".into()));
        let skipped = lead_to_skip(&old, &new, 40);
        assert!(width(&new[skipped..].to_vec()) <= 40);
    }
}
