//! The filter language of `docs/filter.md`. It knows no source of rows: each binds the terms to its own fields.

mod caseless;
mod comparison;
mod condition;
mod error;
mod expression;
mod field_name;
mod field_value;
mod parser;
mod search;
mod time_span;
mod tokens;

use jiff::ZonedDateTime;

pub use caseless::{contains_ignoring_case, equals_ignoring_case};
pub use comparison::{Comparison, Operator};
pub use condition::{Condition, quoted_if_needed};
pub use error::FilterError;
pub use expression::Expression;
pub use field_name::{FIELDS, FieldName, Side, column_field, find_column};
pub use field_value::FieldValue;
pub use parser::{Expected, expected_after};
pub use search::Search;

#[derive(Clone, Debug)]
pub enum Term {
    Comparison(Comparison),
    Search(Search),
}

/// The default lets every row through.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    text: String,
    expression: Expression<Term>,
    /// The text is no expression, and was taken for a search as a whole.
    is_plain_search: bool,
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, FilterError> {
        Self::parse_at(text, &ZonedDateTime::now())
    }

    /// `now` gives times such as `-2h` their meaning, and its zone is the local one.
    pub fn parse_at(text: &str, now: &ZonedDateTime) -> Result<Self, FilterError> {
        let could_be_prose = !tokens::has_operator(text);
        let expression = match parser::parse(text, now) {
            // "Not Started" is a status of Dataverse's own.
            Ok(_) if could_be_prose && text.trim_start().starts_with("Not ") => None,
            Err(_) if could_be_prose => None,
            parsed => Some(parsed?),
        };
        Ok(Self {
            text: text.to_owned(),
            is_plain_search: expression.is_none(),
            expression: expression.unwrap_or_else(|| Expression::Term(Term::Search(Search::new(text.trim())))),
        })
    }

    /// As it was typed, so that an error's span points into it.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        matches!(&self.expression, Expression::And(terms) if terms.is_empty())
    }

    pub fn is_only_a_search(&self) -> bool {
        matches!(self.expression, Expression::Term(Term::Search(_)))
    }

    /// Turns each term into a test on one source's rows.
    pub fn bind<T>(&self, mut bind: impl FnMut(&Term) -> Result<T, FilterError>) -> Result<Expression<T>, FilterError> {
        self.expression.try_map(&mut bind)
    }

    /// The text of a filter that leaves the rows which also meet `condition`.
    pub fn and(&self, condition: &Condition) -> String {
        let text = self.text.trim();
        match &self.expression {
            _ if self.is_empty() => condition.to_string(),
            _ if self.is_plain_search => format!("{} and {condition}", condition::quoted(text)),
            Expression::Or(_) => format!("({text}) and {condition}"),
            _ => format!("{text} and {condition}"),
        }
    }
}
