//! Numbers as other systems and spreadsheets write them.

use std::borrow::Cow;

/// A double, as in Excel and SQL's `float`, holds this many digits for certain.
const DOUBLE_DIGITS: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    fn of(byte: u8) -> Option<Self> {
        match byte {
            b'.' => Some(Self::Point),
            b',' => Some(Self::Comma),
            _ => None,
        }
    }

    fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }
}

/// What one number shows of its notation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marks {
    None,
    Decimal(DecimalMark),
    /// As in `1,234`, where this mark may stand before decimals or between thousands.
    Ambiguous(DecimalMark),
}

pub fn marks_in(text: &str) -> Marks {
    let bytes = text.as_bytes();
    let Some(last) = bytes.iter().rposition(|byte| matches!(byte, b'.' | b',')) else { return Marks::None };
    let mark = DecimalMark::of(bytes[last]).unwrap_or(DecimalMark::Point);
    let digits_after = bytes[last + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    if digits_after == 0 {
        return Marks::None;
    }
    if digits_after != 3 || matches!(bytes.get(last + 4), Some(b'e' | b'E')) {
        return Marks::Decimal(mark);
    }
    let whole = text[..last].trim_start_matches(|character: char| !character.is_ascii_digit());
    if whole.as_bytes().contains(&bytes[last]) {
        Marks::Decimal(mark.other())
    } else if (1..=3).contains(&whole.len()) && !whole.starts_with('0') {
        Marks::Ambiguous(mark)
    } else {
        Marks::Decimal(mark)
    }
}

/// A number in the one spelling that it has here: JSON, with no exponent and no needless zero. `mark` settles a
/// number that is ambiguous by itself.
#[inline]
pub fn canonical(text: &str, mark: DecimalMark) -> Option<Cow<'_, str>> {
    match plain(text).filter(|_| mark == DecimalMark::Point) {
        Some(plain) => Some(Cow::Borrowed(plain)),
        None => formatted(text, mark).map(Cow::Owned),
    }
}

/// For text such as `-12.50`, which nearly all numbers are.
#[inline]
fn plain(text: &str) -> Option<&str> {
    let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let whole = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let trimmed = match &unsigned[whole..] {
        _ if whole == 0 || (whole > 1 && unsigned[0] == b'0') => return None,
        [] => text,
        [b'.', fraction @ ..] if fraction.iter().all(u8::is_ascii_digit) => {
            text.trim_end_matches('0').trim_end_matches('.')
        }
        _ => return None,
    };
    Some(if trimmed == "-0" { "0" } else { trimmed })
}

/// Allows thousands, a currency, an exponent, and a minus in front, behind or as brackets.
fn formatted(text: &str, mark: DecimalMark) -> Option<String> {
    let first_digit = text.find(|character: char| character.is_ascii_digit())?;
    let has_leading_mark =
        text[..first_digit].strip_suffix(['.', ',']).is_some_and(|it| !it.ends_with(char::is_alphabetic));
    let start = first_digit - usize::from(has_leading_mark);
    let end = text.rfind(|character: char| character.is_ascii_digit())? + 1;
    let around = [&text[..start], &text[end..]].concat();
    let is_sign = |character: char| "+-−–()".contains(character) || character.is_whitespace();
    if !is_currency(around.replace(is_sign, "").trim_end_matches('.')) {
        return None;
    }
    let mut number = String::from(if around.contains(['-', '−', '–', '(']) { "-0" } else { "0" });
    let (mantissa, exponent) = text[start..end].split_once(['e', 'E']).unwrap_or((&text[start..end], ""));
    let decimal = match marks_in(&text[start..end]) {
        Marks::Decimal(own) => own,
        Marks::Ambiguous(_) | Marks::None => mark,
    };
    let decimal = if decimal == DecimalMark::Point { '.' } else { ',' };
    let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
    let is_grouping = |character: char| ".,'’".contains(character) || character.is_whitespace();
    // India groups by two digits, except for the last three.
    let mut later_groups = whole.split(is_grouping).skip(1);
    if !later_groups.clone().all(|group| matches!(group.len(), 2 | 3))
        || later_groups.by_ref().last().is_some_and(|it| it.len() != 3)
    {
        return None;
    }
    number.extend(whole.split(is_grouping));
    number.push('.');
    number.push_str(fraction);
    if !exponent.is_empty() {
        return Some(
            format!("{number}e{exponent}").parse::<f64>().ok().filter(|number| number.is_finite())?.to_string(),
        );
    }
    let sign = usize::from(number.starts_with('-'));
    while number[sign..].starts_with('0') && !number[sign..].starts_with("0.") {
        number.remove(sign);
    }
    plain(&number).map(str::to_owned)
}

fn is_currency(text: &str) -> bool {
    let is_code = text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_uppercase());
    let has_symbol = text.chars().count() <= 3 && text.contains(['$', '€', '£', '¥', '₹', '₩', '₺', '₪', '¤']);
    text.is_empty() || is_code || has_symbol || ["kr", "zł", "Kč", "Ft", "Fr"].contains(&text)
}

/// Whether two canonical numbers differ only by what a double cannot hold. Excel cuts a long number to 15 digits,
/// and SQL Server prints the `float` 47.60621 as 47.606209999999997.
pub fn same_as_double(ours: &str, theirs: &str, is_excels: bool) -> bool {
    let digits = |number: &str| number.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    let is_cut = is_excels && digits(ours) > DOUBLE_DIGITS;
    let is_noisy = digits(ours) <= DOUBLE_DIGITS && digits(theirs) > DOUBLE_DIGITS && theirs.contains('.');
    let tolerance = if is_cut { 1e-14 } else { 2.0 * f64::EPSILON };
    let doubles = || ours.parse::<f64>().ok().zip(theirs.parse::<f64>().ok());
    (is_cut || is_noisy) && doubles().is_some_and(|(ours, theirs)| (ours - theirs).abs() <= ours.abs() * tolerance)
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn every_notation_gives_one_spelling() {
        for (text, mark, expected) in [
            ("2500.0000", Point, "2500"),
            ("100", Comma, "100"),
            ("-0.00", Point, "0"),
            ("007", Point, "7"),
            ("-.50", Point, "-0.5"),
            ("1,234", Point, "1234"),
            ("1,234", Comma, "1.234"),
            ("1.234", Comma, "1234"),
            ("12.5", Comma, "12.5"),
            ("1.234.567,80", Point, "1234567.8"),
            ("1\u{a0}234,500 €", Comma, "1234.5"),
            ("CHF 1'234.50", Point, "1234.5"),
            ("kr.1.234,50", Comma, "1234.5"),
            ("12,34,567.00", Point, "1234567"),
            ("($1,200.00)", Point, "-1200"),
            ("12,50-", Comma, "-12.5"),
            ("−3", Point, "-3"),
            ("1,5E+3", Comma, "1500"),
            ("9007199254740993", Comma, "9007199254740993"),
        ] {
            assert_eq!(canonical(text, mark).as_deref(), Some(expected), "{text}");
        }
        for text in ["", "n/a", "12%", "2026-01-02", "1.2.3", "1 2", "12 boxes", "1e999", "3,7,12"] {
            assert_eq!(canonical(text, Point), None, "{text}");
        }
    }

    #[test]
    fn only_one_mark_before_three_digits_is_ambiguous() {
        assert_eq!(["1,234", "-$999,000"].map(marks_in), [Marks::Ambiguous(Comma); 2]);
        assert_eq!(["0,234", "1234,567", "1.234,567", "1.234.567", "1,23"].map(marks_in), [Marks::Decimal(Comma); 5]);
    }

    #[test]
    fn a_doubles_noise_is_no_difference_but_a_last_digit_is() {
        assert!(same_as_double("47.60621", "47.606209999999997", false));
        assert!(same_as_double("9007199254740993", "9007199254740990", true));
        assert!(!same_as_double("9007199254740993", "9007199254740992", false));
        assert!(!same_as_double("47.60621", "47.6062", true));
    }
}
