//! A term of the form `field operator value`.

use std::cmp::Ordering;
use std::ops::Range;

use jiff::ZonedDateTime;
use uuid::Uuid;

use super::caseless::{compare_ignoring_case, contains_ignoring_case, equals_ignoring_case};
use super::time_span::TimeSpan;
use super::{FieldName, FieldValue, FilterError};
use crate::model::{ColumnType, compare_numbers, text};

/// Dataverse puts this before the name of an application user, and people leave it out.
const APPLICATION_USER_MARK: &str = "# ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Contains,
    NotContains,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Contains => "~",
            Self::NotContains => "!~",
        }
    }

    pub fn is_negative(self) -> bool {
        matches!(self, Self::NotEqual | Self::NotContains)
    }

    pub fn is_ordering(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual)
    }

    pub fn is_containment(self) -> bool {
        matches!(self, Self::Contains | Self::NotContains)
    }

    /// Whether a value in this order to the term's meets the operator, or its positive form.
    fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
            Self::Equal | Self::NotEqual | Self::Contains | Self::NotContains => order.is_eq(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub field: FieldName,
    pub operator: Operator,
    /// `None` for `null`.
    pub value: Option<String>,
    pub value_span: Range<usize>,
    /// The value as each type that it can be read as.
    number: Option<f64>,
    time: Option<TimeSpan>,
    id: Option<String>,
}

impl Comparison {
    pub(super) fn new(
        field: FieldName,
        operator: Operator,
        value: Option<String>,
        value_span: Range<usize>,
        now: &ZonedDateTime,
    ) -> Result<Self, FilterError> {
        if value.is_none() && (operator.is_ordering() || operator.is_containment()) {
            let hint = "Write = null or != null. For the word itself, put it in quotes.";
            return Err(FilterError::new(value_span, format!("{} does not go with null.", operator.symbol()), hint));
        }
        let typed = value.as_deref().unwrap_or_default();
        let number = compare_numbers(typed, typed).and_then(|_| typed.parse().ok());
        let time = TimeSpan::parse(typed, now, !operator.is_ordering());
        let id = Uuid::try_parse(typed).ok().map(|id| id.to_string());
        Ok(Self { field, operator, value, value_span, number, time, id })
    }

    /// Refuses a value that cannot be ordered among values of this type, since the term would silently match nothing.
    pub fn check_order(&self, kind: ColumnType) -> Result<(), FilterError> {
        if self.operator.is_ordering() { self.check_type(kind) } else { Ok(()) }
    }

    /// Refuses a value that is not of this type. It is for fields that have no label to match.
    pub fn check_type(&self, kind: ColumnType) -> Result<(), FilterError> {
        let (noun, hint) = match kind {
            ColumnType::Number | ColumnType::Money | ColumnType::Choice if self.number.is_none() => {
                ("number", "Write it as 1500 or 1500.25, with no separators or currency sign.")
            }
            ColumnType::Date if self.time.is_none() => {
                ("time", "Write it as 2027-01-03, 2027-01-03T22:00, 22:00, yesterday, or -2h for two hours ago.")
            }
            _ => return Ok(()),
        };
        Err(self.wrong_value(noun, hint))
    }

    pub fn wrong_value(&self, noun: &str, hint: impl Into<String>) -> FilterError {
        let typed = text::clip(self.value.as_deref().unwrap_or("null"), 80);
        FilterError::new(self.value_span.clone(), format!("\"{typed}\" is not a {noun}."), hint)
    }

    #[inline]
    pub fn matches(&self, value: &FieldValue<'_>) -> bool {
        self.matches_positively(value) != self.operator.is_negative()
    }

    /// For a field with several values, such as `changed`. A negative operator asks that none is the term's. With no
    /// values at all, the field is null.
    pub fn matches_any<'a>(&self, values: impl IntoIterator<Item = FieldValue<'a>>) -> bool {
        let mut values = values.into_iter().peekable();
        match values.peek() {
            None => self.matches(&FieldValue::Null),
            Some(_) => values.any(|value| self.matches_positively(&value)) != self.operator.is_negative(),
        }
    }

    /// As if `!=` were `=`, and `!~` were `~`.
    pub fn matches_positively(&self, value: &FieldValue<'_>) -> bool {
        let Some(typed) = &self.value else { return matches!(value, FieldValue::Null) };
        let accepts = |order: Option<Ordering>| order.is_some_and(|order| self.operator.accepts(order));
        match value {
            FieldValue::Null => false,
            FieldValue::Typed { value, label, .. } if self.operator.is_containment() => {
                std::iter::once(value).chain(label).any(|text| contains_ignoring_case(text, typed))
            }
            _ if self.operator.is_containment() => value.shown().is_some_and(|it| contains_ignoring_case(&it, typed)),
            FieldValue::Integer(integer) => accepts(self.number.and_then(|it| f64::from(*integer).partial_cmp(&it))),
            FieldValue::Time(time) => accepts(self.time.as_ref().map(|span| span.place(*time))),
            FieldValue::Typed { kind, value, label } if self.operator.is_ordering() => {
                accepts(self.order_of(*kind, value, label.as_deref(), typed))
            }
            FieldValue::Typed { kind, value, label } => {
                self.equals_value(*kind, value, typed)
                    || label.as_ref().is_some_and(|it| self.equals_label(*kind, it, typed))
            }
        }
    }

    fn equals_value(&self, kind: ColumnType, value: &str, typed: &str) -> bool {
        match (kind, &self.id) {
            (ColumnType::Number | ColumnType::Money | ColumnType::Choice | ColumnType::Date, _)
                if let Some(order) = self.order_of(kind, value, None, typed) =>
            {
                order.is_eq()
            }
            (ColumnType::Guid | ColumnType::Lookup | ColumnType::File, Some(id)) => id.eq_ignore_ascii_case(value),
            _ => equals_ignoring_case(value, typed),
        }
    }

    /// A number or a date that is typed the way its label writes it, as `2,500` or `4/1/2027`, may leave out the
    /// currency, zero decimals and the time of day. Only the label can tell what its separators mean.
    fn equals_label(&self, kind: ColumnType, label: &str, typed: &str) -> bool {
        equals_ignoring_case(label, typed)
            || match kind {
                ColumnType::Number | ColumnType::Money if self.number.is_none() && !label.contains(['-', '(']) => {
                    let decimals = label.trim_matches(|it: char| !it.is_ascii_digit()).strip_prefix(typed);
                    let are_zero = |it: &str| it.len() != 3 && it.bytes().all(|digit| digit == b'0');
                    decimals.is_some_and(|it| it.is_empty() || it.strip_prefix(['.', ',']).is_some_and(are_zero))
                }
                ColumnType::Date if self.time.is_none() => {
                    label.strip_prefix(typed).is_some_and(|it| it.starts_with(' '))
                }
                _ => label.strip_prefix(APPLICATION_USER_MARK).is_some_and(|name| equals_ignoring_case(name, typed)),
            }
    }

    fn order_of(&self, kind: ColumnType, value: &str, label: Option<&str>, typed: &str) -> Option<Ordering> {
        let as_numbers = || {
            // Rounding keeps the order, so only numbers that round alike need their digits compared.
            let wanted = self.number?;
            let rough = value.parse::<f64>().ok()?.partial_cmp(&wanted)?;
            if rough.is_eq() && value != typed { compare_numbers(value, typed) } else { Some(rough) }
        };
        match kind {
            ColumnType::Number | ColumnType::Money | ColumnType::Choice => as_numbers(),
            ColumnType::Date => self.time.as_ref()?.place_text(value),
            _ => as_numbers().or_else(|| Some(compare_ignoring_case(label.unwrap_or(value), typed))),
        }
    }
}
