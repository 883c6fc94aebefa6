//! The line in which a filter is typed, checked and completed.

use std::ops::Range;

use itertools::Itertools;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

use super::source::RowSource;
use crate::filter::{Filter, FilterError};
use crate::model::text;
use crate::query::Completion;
use crate::tui::kit::{Canvas, Field, Latest, Ui, clipped};

const MOST_RECENT: usize = 10;
const PLACEHOLDER: &str = "Any text, or terms such as: kind = updated and changed = fax";

#[derive(Default)]
pub struct FilterBar {
    /// What the list obeys. While the typed text has an error, that is the filter from before the typing.
    applied: Filter,
    draft: Option<Draft>,
    /// The latest first.
    pub recent: Vec<String>,
}

#[derive(Default)]
struct Draft {
    field: Field,
    before: Filter,
    checked: Option<String>,
    error: Option<FilterError>,
    /// The text and the caret for which suggestions were asked.
    completion: Latest<(String, usize), Completion>,
    suggestions: Option<Suggestions>,
}

struct Suggestions {
    texts: Vec<String>,
    replace: Range<usize>,
    /// Which of them Tab has put in.
    taken: Option<usize>,
    /// They hold while the field has this text and caret.
    valid_for: (String, usize),
    are_recent: bool,
}

impl FilterBar {
    pub fn filter(&self) -> &Filter {
        &self.applied
    }

    pub fn set(&mut self, filter: Filter) {
        self.applied = filter;
        self.draft = None;
    }

    pub fn is_editing(&self) -> bool {
        self.draft.is_some()
    }

    /// Starts editing, unless that has begun.
    pub fn edit(&mut self) -> &mut Field {
        let start = || Draft {
            field: Field::with(self.applied.text()),
            before: self.applied.clone(),
            completion: Latest::urgent(),
            ..Draft::default()
        };
        &mut self.draft.get_or_insert_with(start).field
    }

    pub fn abandon(&mut self) {
        if let Some(draft) = self.draft.take() {
            self.applied = draft.before;
        }
    }

    /// Ends the editing, and returns the filter from before it. With an error, the editing goes on.
    pub fn accept(&mut self) -> Result<Option<Filter>, FilterError> {
        if let Some(error) = self.draft.as_ref().and_then(|draft| draft.error.clone()) {
            return Err(error);
        }
        let text = self.applied.text().trim().to_owned();
        let newest_first = std::iter::once(text).chain(std::mem::take(&mut self.recent));
        self.recent = newest_first.filter(|text| !text.is_empty()).unique().take(MOST_RECENT).collect();
        Ok(self.draft.take().map(|draft| draft.before).filter(|before| before.text() != self.applied.text()))
    }

    /// Puts in the first suggestion, and on each further call the next.
    pub fn complete(&mut self) {
        let Some(Draft { field, suggestions: Some(suggestions), .. }) = &mut self.draft else { return };
        let next = suggestions.taken.map_or(0, |taken| (taken + 1) % suggestions.texts.len());
        let text = &suggestions.texts[next];
        field.replace(suggestions.replace.clone(), text);
        suggestions.replace.end = suggestions.replace.start + text.len();
        suggestions.taken = Some(next);
        suggestions.valid_for = (field.text().to_owned(), field.caret());
    }

    pub fn update(&mut self, ui: &Ui, source: &impl RowSource) {
        let Some(draft) = &mut self.draft else { return };
        let text = draft.field.text().to_owned();
        if draft.checked.as_ref() != Some(&text) {
            let now = jiff::Timestamp::now().to_zoned_datetime(ui.platform().zone.clone());
            let checked = Filter::parse_at(&text, &now).and_then(|filter| source.check(&filter).map(|()| filter));
            draft.error = checked.as_ref().err().cloned();
            self.applied = checked.unwrap_or_else(|_| draft.before.clone());
            draft.checked = Some(text.clone());
        }

        let place = (text.clone(), draft.field.caret());
        draft.suggestions.take_if(|suggestions| suggestions.valid_for != place);
        if draft.suggestions.is_some() {
            return;
        }
        let are_recent = text.is_empty() && !self.recent.is_empty();
        let source = source.clone();
        let caret = place.1;
        let complete = move |cancel: &_| source.complete(&text, caret, cancel);
        let (texts, replace) = match draft.completion.request(ui, (!are_recent).then(|| place.clone()), complete) {
            _ if are_recent => (self.recent.clone(), 0..0),
            Some(found) => (found.suggestions.into_iter().map(|it| it.text).collect(), found.replace),
            None => return,
        };
        if !texts.is_empty() {
            draft.suggestions = Some(Suggestions { texts, replace, taken: None, valid_for: place, are_recent });
        }
    }

    /// Takes its lines off the top of `area`.
    pub fn draw(&self, canvas: &mut Canvas<'_, '_>, area: &mut Rect) {
        let theme = canvas.theme;
        if self.draft.is_none() && self.applied.is_empty() {
            return;
        }
        let line = Canvas::take_line(area);
        canvas.line(line, Span::styled("/", theme.accent()));
        let line = line.inner(Margin::new(2, 0));
        let Some(draft) = &self.draft else {
            return canvas.line(line, Span::styled(text::clip(self.applied.text(), line.width.into()), theme.accent()));
        };
        // An error at the very end only says that the typing is not finished.
        let is_unfinished = |error: &FilterError| error.span.end >= draft.field.text().trim_end().len();
        let error = draft.error.as_ref().filter(|error| draft.suggestions.is_none() || !is_unfinished(error));
        draft.field.draw_marked(canvas, line, PLACEHOLDER, error.map_or(0..0, |error| error.span.clone()));

        let help = Canvas::take_line(area).inner(Margin::new(2, 0));
        let spans = match (error, &draft.suggestions) {
            (Some(error), _) => {
                vec![Span::styled(text::visible(&format!("{error} {}", error.hint)).into_owned(), theme.bad())]
            }
            (None, Some(suggestions)) => {
                let lead = Span::styled(if suggestions.are_recent { "Tab, recent:" } else { "Tab:" }, theme.accent());
                let near = suggestions.texts.iter().enumerate().skip(suggestions.taken.unwrap_or(0).saturating_sub(1));
                let shown = near.take(30).flat_map(|(index, text)| {
                    let style = if suggestions.taken == Some(index) { Style::new().reversed() } else { theme.muted() };
                    [Span::raw("  "), Span::styled(text::clip(text.trim(), 50), style)]
                });
                std::iter::once(lead).chain(shown).collect()
            }
            (None, None) => Vec::new(),
        };
        canvas.line(help, clipped(spans, help.width.into()));
    }
}
