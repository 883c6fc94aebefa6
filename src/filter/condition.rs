//! Writing a filter's text, for the keys that keep or hide rows like the selected one.

use std::fmt;

use super::{FIELDS, Operator};

/// Text that parses as one term, or as several joined by `and`, together with the text for all other rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    text: String,
    negation: String,
}

impl Condition {
    /// `field` is as a filter names it. `None` stands for null.
    pub fn new(field: &str, operator: Operator, value: Option<&str>) -> Self {
        let value = value.map_or_else(|| "null".to_owned(), quoted_if_needed);
        let term = |operator: Operator| format!("{} {} {value}", quoted_if_needed(field), operator.symbol());
        // A term on a column is false where a table lacks it, whatever its operator, so only `not` gives all the rest.
        let is_everywhere = FIELDS.iter().any(|(name, _)| *name == field);
        let negation = match operator {
            Operator::Equal if is_everywhere => term(Operator::NotEqual),
            Operator::GreaterOrEqual if field == "time" => term(Operator::Less),
            _ => format!("not {}", term(operator)),
        };
        Self { text: term(operator), negation }
    }

    pub fn equals(field: &str, value: Option<&str>) -> Self {
        Self::new(field, Operator::Equal, value)
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let text = format!("{} and {}", self.text, other.text);
        Self { negation: format!("not ({text})"), text }
    }

    #[must_use]
    pub fn or(self, other: Self) -> Self {
        let text = format!("({} or {})", self.text, other.text);
        Self { negation: format!("not {text}"), text }
    }

    /// All of them joined by `or`, in one pair of brackets. `None` if there are none.
    pub fn any(conditions: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut all: Vec<_> = conditions.into_iter().collect();
        let last = all.pop()?;
        let earlier = all.iter().map(|condition| condition.text.as_str()).collect::<Vec<_>>().join(" or ");
        Some(if all.is_empty() { last } else { Self { text: earlier, negation: String::new() }.or(last) })
    }

    #[must_use]
    pub fn negated(self) -> Self {
        Self { text: self.negation, negation: self.text }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub fn quoted_if_needed(text: &str) -> String {
    let is_word = !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "_-.:+@".contains(it));
    let is_keyword = ["and", "or", "not", "null"].iter().any(|keyword| keyword.eq_ignore_ascii_case(text));
    if is_word && !is_keyword { text.to_owned() } else { quoted(text) }
}

pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}
