//! From tokens to an expression. `not` binds tightest, then `and`, then `or`.

use std::iter::Peekable;
use std::ops::Range;
use std::vec::IntoIter;

use jiff::ZonedDateTime;

use super::tokens::{Token, tokens};
use super::{Comparison, Expression, FieldName, FilterError, Search, Term};

/// Room for over a thousand ids joined by `or`.
const MOST_BYTES: usize = 65_536;
const MOST_DEPTH: usize = 32;
const EXAMPLE: &str = "A term reads like kind = updated, revenue > 1000 or name ~ birch.";

type Parsed = Result<Expression<Term>, FilterError>;

pub fn parse(text: &str, now: &ZonedDateTime) -> Parsed {
    if text.len() > MOST_BYTES {
        let place = text.floor_char_boundary(MOST_BYTES)..text.len();
        return Err(FilterError::new(place, "The filter is longer than 65,536 bytes.", "Use fewer terms."));
    }
    let mut parser = Parser { tokens: tokens(text).into_iter().peekable(), end: text.len(), now };
    if parser.tokens.peek().is_none() {
        return Ok(Expression::default());
    }
    let expression = parser.alternatives(0)?;
    parser.tokens.next().map_or(Ok(expression), |token| Err(left_over(token)))
}

struct Parser<'a> {
    tokens: Peekable<IntoIter<(Token, Range<usize>)>>,
    end: usize,
    now: &'a ZonedDateTime,
}

impl Parser<'_> {
    fn alternatives(&mut self, depth: usize) -> Parsed {
        self.joined(&Token::Or, Expression::Or, |parser| {
            parser.joined(&Token::And, Expression::And, |parser| parser.operand(depth))
        })
    }

    fn joined(
        &mut self,
        joiner: &Token,
        join: fn(Vec<Expression<Term>>) -> Expression<Term>,
        mut part: impl FnMut(&mut Self) -> Parsed,
    ) -> Parsed {
        let mut parts = vec![part(self)?];
        while self.tokens.next_if(|(token, _)| token == joiner).is_some() {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn operand(&mut self, depth: usize) -> Parsed {
        let Some((token, span)) = self.tokens.next() else {
            return Err(FilterError::new(self.end..self.end, "A term is missing at the end.", EXAMPLE));
        };
        match token {
            Token::Not | Token::Open if depth == MOST_DEPTH => Err(FilterError::new(
                span,
                format!("The filter is nested more than {MOST_DEPTH} deep."),
                "Simplify it.",
            )),
            Token::Not => Ok(Expression::Not(Box::new(self.operand(depth + 1)?))),
            Token::Open => {
                let inner = self.alternatives(depth + 1)?;
                match self.tokens.next() {
                    Some((Token::Close, _)) => Ok(inner),
                    Some(other) => Err(left_over(other)),
                    None => Err(FilterError::new(span, "This bracket is not closed.", "Add a ) where the group ends.")),
                }
            }
            Token::Words(text) | Token::Quoted(text) => self.term(&text, span).map(Expression::Term),
            Token::UnclosedQuote(_) => Err(unclosed_quote(span)),
            Token::Operator(_) => Err(FilterError::new(span, "A field is missing before this operator.", EXAMPLE)),
            Token::And | Token::Or | Token::Close => Err(FilterError::new(span, "A term is missing here.", EXAMPLE)),
        }
    }

    fn term(&mut self, text: &str, span: Range<usize>) -> Result<Term, FilterError> {
        let Some((Token::Operator(operator), _)) = self.tokens.next_if(|(it, _)| matches!(it, Token::Operator(_)))
        else {
            return Ok(Term::Search(Search::new(text)));
        };
        let (value, value_span) = match self.tokens.next() {
            Some((Token::Words(word), span)) if word.eq_ignore_ascii_case("null") => (None, span),
            Some((Token::Words(value) | Token::Quoted(value), span)) => (Some(value), span),
            Some((Token::UnclosedQuote(_), span)) => return Err(unclosed_quote(span)),
            other => {
                let span = other.map_or(self.end..self.end, |(_, span)| span);
                let message = format!("A value is missing after {}.", operator.symbol());
                return Err(FilterError::new(span, message, "Add one, or null for a field that has none."));
            }
        };
        Comparison::new(FieldName::new(text, span), operator, value, value_span, self.now).map(Term::Comparison)
    }
}

fn unclosed_quote(span: Range<usize>) -> FilterError {
    FilterError::new(span, "This quote is not closed.", "Add the closing quote. Within quotes, write a quote twice.")
}

fn left_over((token, span): (Token, Range<usize>)) -> FilterError {
    let hint = "Join terms with `and` or `or`. Put text that holds an operator in quotes.";
    match token {
        Token::Close => FilterError::new(span, "This bracket closes nothing.", "Remove it, or put the text in quotes."),
        Token::Operator(_) => FilterError::new(span, "This term already has an operator.", hint),
        _ => FilterError::new(span, "`and` or `or` is missing before this.", hint),
    }
}

/// What is being typed at the end of an unfinished filter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expected {
    Field { typed: String, start: usize },
    Value { field: FieldName, typed: String, start: usize },
    Nothing,
}

pub fn expected_after(text: &str) -> Expected {
    let mut tokens = tokens(text);
    let unfinished = tokens.pop_if(|(token, _)| matches!(token, Token::Words(_) | Token::UnclosedQuote(_)));
    let (typed, start) = match unfinished {
        Some((Token::Words(typed) | Token::UnclosedQuote(typed), span)) => (typed, span.start),
        _ => (String::new(), text.len()),
    };
    match &tokens[..] {
        [.., (Token::Words(field) | Token::Quoted(field), span), (Token::Operator(_), _)] => {
            Expected::Value { field: FieldName::new(field, span.clone()), typed, start }
        }
        // The `or` of `originatinglead` is no keyword yet.
        [.., (Token::And | Token::Or | Token::Not, span)] if span.end == text.len() => Expected::Nothing,
        [] | [.., (Token::And | Token::Or | Token::Not | Token::Open, _)] => Expected::Field { typed, start },
        _ => Expected::Nothing,
    }
}
