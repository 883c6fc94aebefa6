//! A list that typing narrows, by fuzzy match.

use std::cmp::Reverse;

use itertools::Itertools;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32String};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::canvas::Canvas;
use super::cursor::{Cursor, Motion};
use super::field::Field;
use crate::model::text;

/// No name is longer, and the matcher's cost grows with the query.
const LONGEST_QUERY: usize = 128;

#[derive(Default)]
pub struct Picker {
    pub query: Field,
    pub cursor: Cursor,
    /// The names of each item.
    items: Vec<Vec<Utf32String>>,
    /// The items that match, best first.
    shown: Vec<usize>,
    matched: String,
    pattern: Pattern,
    matcher: Option<Matcher>,
}

impl Picker {
    pub fn set_items<'a, N: IntoIterator<Item = &'a str>>(&mut self, items: impl Iterator<Item = N>) {
        self.items = items.map(|names| names.into_iter().map(Utf32String::from).collect()).collect();
        self.match_items();
    }

    pub fn shown(&self) -> &[usize] {
        &self.shown
    }

    pub fn selected(&self) -> Option<usize> {
        self.shown.get(self.cursor.index).copied()
    }

    pub fn select(&mut self, item: usize) {
        self.cursor.index = self.shown.iter().position(|shown| *shown == item).unwrap_or(0);
    }

    pub fn go(&mut self, motion: Motion) {
        self.cursor.go(motion, self.shown.len());
    }

    /// Call after the query may have changed.
    pub fn refilter(&mut self) {
        if self.matched != self.query.text() {
            self.match_items();
        }
    }

    fn match_items(&mut self) {
        self.query.text().clone_into(&mut self.matched);
        let query = &self.matched[..self.matched.floor_char_boundary(LONGEST_QUERY)];
        self.pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let matcher = self.matcher.get_or_insert_with(|| Matcher::new(Config::DEFAULT));
        let scored = self.items.iter().enumerate().filter_map(|(index, names)| {
            // Among equal matches the shortest name wins, so that "account" finds Account before Account Lead.
            let rank = |name: &Utf32String| Some((Reverse(self.pattern.score(name.slice(..), matcher)?), name.len()));
            let best =
                if query.trim().is_empty() { Default::default() } else { names.iter().filter_map(rank).min()? };
            Some((best, index))
        });
        self.shown = scored.sorted().map(|(_, index)| index).collect();
        self.cursor.index = 0;
    }

    /// `name` in exactly `width` cells, with the letters that match the query marked.
    pub fn highlight(&mut self, name: &str, width: usize, style: Style) -> Vec<Span<'static>> {
        let shown = text::pad(name, width);
        let mut marked = Vec::new();
        if let Some(matcher) = &mut self.matcher {
            self.pattern.indices(Utf32String::from(shown.as_str()).slice(..), matcher, &mut marked);
        }
        let letters = (0..).zip(shown.graphemes(true)).chunk_by(|(position, _)| marked.contains(position));
        let span = |(is_marked, run): (bool, _)| {
            let run = Iterator::map(run, |(_, letter): (u32, &str)| letter).collect::<String>();
            Span::styled(run, if is_marked { style.bold().underlined() } else { style })
        };
        letters.into_iter().map(span).collect()
    }

    /// The query line, with the count of matches.
    pub fn draw_query(&self, canvas: &mut Canvas<'_, '_>, area: Rect, placeholder: &str) {
        let count = format!(" {} / {}", self.shown.len(), self.items.len());
        let [mark, field, tally] =
            Layout::horizontal([Constraint::Length(2), Constraint::Fill(1), Constraint::Length(count.len() as u16)])
                .areas(area);
        canvas.line(mark, Span::styled(">", canvas.theme.accent()));
        self.query.draw(canvas, field, placeholder, true);
        canvas.line(tally, Span::styled(count, canvas.theme.muted()));
    }

    pub fn draw_list(
        &mut self,
        canvas: &mut Canvas<'_, '_>,
        area: Rect,
        mut row: impl FnMut(&mut Self, usize) -> Line<'static>,
    ) {
        let mut cursor = self.cursor;
        canvas.list(area, &mut cursor, self.shown.len(), None, |index| {
            let item = self.shown[index];
            row(self, item)
        });
        self.cursor = cursor;
    }
}
