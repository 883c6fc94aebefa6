//! One value as the service sent it, and when two of them are the same.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt;

use serde::Deserializer;

use super::ColumnType;

/// A JSON token, untouched, so that no digit is lost. Null and absent are both the empty token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value<'a>(&'a str);

impl<'a> Value<'a> {
    pub fn from_json(token: &'a str) -> Self {
        Self(if token == "null" { "" } else { token })
    }

    pub fn is_null(self) -> bool {
        self.0.is_empty()
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    pub fn json(self) -> &'a str {
        if self.is_null() { "null" } else { self.0 }
    }

    pub(super) fn token(self) -> &'a str {
        self.0
    }

    /// A string's content, or any other token as written. `None` for null.
    pub fn text(self) -> Option<Cow<'a, str>> {
        if self.is_null() {
            return None;
        }
        Some(match self.unquoted() {
            plain if !self.is_string() || !plain.contains('\\') => Cow::Borrowed(plain),
            _ => Cow::Owned(String::from_utf8_lossy(&self.unescaped()).into_owned()),
        })
    }

    fn unquoted(self) -> &'a str {
        self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(self.0)
    }

    /// Bytes rather than a string: text cut in the middle of an emoji holds half a surrogate pair.
    fn unescaped(self) -> Vec<u8> {
        struct Bytes;
        impl serde::de::Visitor<'_> for Bytes {
            type Value = Vec<u8>;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
                Ok(bytes.to_vec())
            }
        }
        serde_json::Deserializer::from_str(self.0).deserialize_bytes(Bytes).unwrap_or_else(|_| self.0.into())
    }
}

/// Whether two values mean the same in a column of this type, however each is spelled.
pub fn same_value(kind: ColumnType, old: Value<'_>, new: Value<'_>) -> bool {
    fn both<T: PartialEq>(old: Value<'_>, new: Value<'_>, read: impl Fn(&str) -> Option<T>) -> Option<bool> {
        Some(read(&old.text()?)? == read(&new.text()?)?)
    }
    if old == new || old.is_null() || new.is_null() {
        return old == new;
    }
    let by_type = match kind {
        ColumnType::Number | ColumnType::Money | ColumnType::Choice => both(old, new, Decimal::parse),
        ColumnType::Guid | ColumnType::Lookup | ColumnType::File => {
            both(old, new, |text| uuid::Uuid::try_parse(text).ok())
        }
        ColumnType::MultiSelect => {
            both(old, new, |text| text.split(',').map(|n| n.trim().parse().ok()).collect::<Option<BTreeSet<i64>>>())
        }
        ColumnType::Date => both(old, new, since_1970),
        _ if !old.is_string() && !new.is_string() => both(old, new, Decimal::parse),
        _ => None,
    };
    by_type.unwrap_or_else(|| old.is_string() && new.is_string() && old.unescaped() == new.unescaped())
}

/// The exact order of two numbers. `None` unless both are numbers.
pub fn compare_numbers(left: &str, right: &str) -> Option<Ordering> {
    let left = Decimal::parse(left)?;
    let right = Decimal::parse(right)?;
    let by_size = left.size().cmp(&right.size());
    Some(right.negative.cmp(&left.negative).then(if left.negative { by_size.reverse() } else { by_size }))
}

/// Not a `Timestamp`, which ends a day before 9999-12-31, the usual date for "never".
fn since_1970(text: &str) -> Option<jiff::SignedDuration> {
    let pieces = jiff::fmt::temporal::Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time()?).duration_since(jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0));
    Some(local - jiff::SignedDuration::from_secs(pieces.to_numeric_offset()?.seconds().into()))
}

/// An exact number in its one spelling: `digits` has no zero at either end. Library decimals stop at 28 digits.
#[derive(Debug, Default, PartialEq)]
struct Decimal {
    negative: bool,
    digits: String,
    exponent: i64,
}

impl Decimal {
    /// Sorts as the absolute value does.
    fn size(&self) -> (bool, i64, &str) {
        (!self.digits.is_empty(), self.exponent + self.digits.len() as i64, &self.digits)
    }

    fn parse(text: &str) -> Option<Self> {
        let (negative, text) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let significant = all.trim_end_matches('0');
        let exponent = i64::from(exponent.parse::<i32>().ok()?) + significant.len().abs_diff(all.len()) as i64
            - fraction.len() as i64;
        Some(match significant.trim_start_matches('0') {
            "" => Self::default(),
            digits => Self { negative, digits: digits.to_owned(), exponent },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::ColumnType::*;
    use super::*;

    #[test]
    fn values_are_compared_by_meaning() {
        let cases = [
            (Money, "1.50", "1.5", true),
            (Number, "1500", "1.5E+3", true),
            (Number, "0.00", "-0", true),
            (Number, "0.0001", "1e-4", true),
            (Number, "10", "1", false),
            (Number, "-1", "1", false),
            (Number, "9007199254740993", "9007199254740992", false),
            (Number, "99999999999.000000000000000000001", "99999999999", false),
            (Number, "0", "null", false),
            (Money, r#""****""#, "12", false),
            (MultiSelect, r#""3,7,12""#, r#""12,3,7""#, true),
            (MultiSelect, r#""3,7""#, r#""37""#, false),
            (Lookup, r#""3F0C1A52-7D11-F011-9A40-000D3A11AA01""#, r#""3f0c1a52-7d11-f011-9a40-000d3a11aa01""#, true),
            (Date, r#""2026-03-14T09:26:53Z""#, r#""2026-03-14T10:26:53+01:00""#, true),
            (Date, r#""9999-12-31T23:59:59Z""#, r#""9999-12-31T23:59:59.000Z""#, true),
            (Date, r#""9999-12-31T23:59:59Z""#, r#""9999-12-31T23:59:58.000Z""#, false),
            (Date, r#""2026-03-14""#, r#""2026-03-15""#, false),
            (Text, r#""M\u00fcller\/""#, r#""Müller/""#, true),
            (Text, r#""a""#, r#""A""#, false),
            (Text, r#""a""#, r#""a ""#, false),
            (Text, r#""1.50""#, r#""1.5""#, false),
            (Text, r#""\ud83d""#, r#""\ud83e""#, false),
            (Text, r#""""#, "null", false),
            (Text, r#""null""#, "null", false),
            (Text, "", "null", true),
            (YesNo, "true", "false", false),
        ];
        for (kind, old, new, same) in cases {
            assert_eq!(same_value(kind, Value::from_json(old), Value::from_json(new)), same, "{old} and {new}");
        }
    }
}
