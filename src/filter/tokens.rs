//! Splitting a filter into tokens. Words that follow each other are one token, so that most names and values need no
//! quotes, which Windows PowerShell drops from a command's arguments.

use std::ops::Range;

use super::Operator;
use crate::model::text::is_invisible;

/// Longer spellings come first.
const OPERATORS: [(&str, Operator); 13] = [
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("<>", Operator::NotEqual),
    ("<=", Operator::LessOrEqual),
    (">=", Operator::GreaterOrEqual),
    ("!~", Operator::NotContains),
    ("=", Operator::Equal),
    ("<", Operator::Less),
    (">", Operator::Greater),
    ("~", Operator::Contains),
    ("≠", Operator::NotEqual),
    ("≤", Operator::LessOrEqual),
    ("≥", Operator::GreaterOrEqual),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    Words(String),
    Quoted(String),
    /// It runs to the end of the filter.
    UnclosedQuote(String),
    Operator(Operator),
    And,
    Or,
    Not,
    Open,
    Close,
}

pub fn has_operator(text: &str) -> bool {
    OPERATORS.iter().any(|(spelling, _)| text.contains(spelling))
}

pub fn tokens(text: &str) -> Vec<(Token, Range<usize>)> {
    let mut tokens: Vec<(Token, Range<usize>)> = Vec::new();
    let mut rest = text.trim_start_matches(is_blank);
    while !rest.is_empty() {
        let is_value = matches!(tokens.last(), Some((Token::Operator(_), _)));
        let (token, length) = first_token(rest, is_value);
        let start = text.len() - rest.len();
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start_matches(is_blank);
    }
    tokens
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || is_invisible(character)
}

/// A value may start with a bracket or a keyword, as in `phone = (425) 555` and `state = OR`.
fn first_token(text: &str, is_value: bool) -> (Token, usize) {
    match text {
        _ if let Some((spelling, operator)) = operator_at(text) => (Token::Operator(operator), spelling.len()),
        _ if text.starts_with(')') => (Token::Close, 1),
        _ if !is_value && text.starts_with('(') => (Token::Open, 1),
        _ if !is_value && let Some(keyword) = keyword_at(text) => keyword,
        _ => quoted_at(text).unwrap_or_else(|| words_at(text)),
    }
}

fn operator_at(text: &str) -> Option<(&'static str, Operator)> {
    OPERATORS.into_iter().find(|(spelling, _)| text.starts_with(spelling))
}

fn keyword_at(text: &str) -> Option<(Token, usize)> {
    [("and", Token::And), ("or", Token::Or), ("not", Token::Not)].into_iter().find_map(|(keyword, token)| {
        let (word, after) = text.split_at_checked(keyword.len())?;
        let ends = after.chars().next().is_none_or(|next| is_blank(next) || matches!(next, '(' | '"'));
        (ends && word.eq_ignore_ascii_case(keyword)).then_some((token, keyword.len()))
    })
}

/// Also after a side, as in `old."Credit limit"`. A doubled quote stands for itself.
fn quoted_at(text: &str) -> Option<(Token, usize)> {
    let after_side = text.trim_start_matches(|it: char| it.is_ascii_alphabetic()).strip_prefix('.').unwrap_or(text);
    let side = &text[..text.len() - after_side.len()];
    let mut characters = after_side.char_indices().peekable();
    // Mail and chat programs turn quotes into these pairs.
    let closing: &[char] = match characters.next()?.1 {
        '"' => &['"'],
        '\'' => &['\''],
        '“' | '”' | '„' => &['”', '“'],
        '‘' | '’' => &['’'],
        _ => return None,
    };
    let mut content = side.to_owned();
    while let Some((at, character)) = characters.next() {
        if closing.contains(&character) && characters.next_if(|(_, next)| *next == character).is_none() {
            return Some((Token::Quoted(content), side.len() + at + character.len_utf8()));
        }
        content.push(character);
    }
    Some((Token::UnclosedQuote(content), text.len()))
}

/// Up to an operator, `and`, `or`, or a bracket that was opened before.
fn words_at(text: &str) -> (Token, usize) {
    let mut depth = 0usize;
    let mut end = 0;
    for (at, character) in text.char_indices() {
        let rest = &text[at..];
        let starts_word = end < at;
        let joins = starts_word && matches!(keyword_at(rest), Some((Token::And | Token::Or, _)));
        if joins || operator_at(rest).is_some() || (character == ')' && depth == 0) {
            break;
        }
        depth = depth + usize::from(character == '(') - usize::from(character == ')');
        if !is_blank(character) {
            end = at + character.len_utf8();
        }
    }
    (Token::Words(text[..end].to_owned()), end)
}
