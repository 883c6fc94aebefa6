//! What is wrong with a filter, and where.

use std::ops::Range;

use crate::model::names::NameError;
use crate::model::text;
use crate::problem::{Hinted, Problem};

/// How much of the filter an error quotes on either side of the place.
const CONTEXT_BYTES: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FilterError {
    /// Bytes of the filter's text. It is empty where something is missing.
    pub span: Range<usize>,
    pub message: String,
    pub hint: String,
}

impl FilterError {
    pub fn new(span: Range<usize>, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { span, message: message.into(), hint: hint.into() }
    }

    pub fn of_name(span: Range<usize>, error: &NameError) -> Self {
        Self::new(span, error.to_string(), error.hint())
    }

    /// For a command's output, which marks the place in `typed` as `»here«`.
    pub fn into_problem(self, typed: &str) -> Problem {
        let before = typed.get(..self.span.start).unwrap_or_default();
        let start = before.ceil_char_boundary(before.len().saturating_sub(CONTEXT_BYTES));
        let place = text::clip(typed.get(self.span.clone()).unwrap_or_default(), CONTEXT_BYTES);
        let after = text::clip(typed.get(self.span.end..).unwrap_or_default(), CONTEXT_BYTES);
        let cut = if start > 0 { "…" } else { "" };
        Problem::usage(format!("{} See: {cut}{}»{place}«{after}", self.message, &before[start..]), self.hint)
    }
}
