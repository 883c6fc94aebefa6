//! Finding out how the target writes each column's numbers and dates, from all of its values.

use tokio_util::sync::CancellationToken;

use super::halves::in_halves;
use super::numbers::{Marks, canonical, marks_in};
use super::target::{TargetCell, TargetKind};
use super::times::{OrderShown, Precision, WrittenTime};
use super::{DateOrder, DecimalMark, Pair, Plan, ReconcileError, Result, Target, check};
use crate::model::{ColumnType, text};

#[derive(Clone, Copy, Debug)]
pub struct Notation {
    pub decimal: DecimalMark,
    pub dates: DateOrder,
    /// The finest in the column.
    pub precision: Precision,
    /// Whether a choice or a lookup is given by its label.
    pub is_label: bool,
}

/// The ways of writing that some values have shown.
#[derive(Clone, Debug, Default)]
struct Evidence {
    decimal_point: bool,
    decimal_comma: bool,
    day_first: bool,
    month_first: bool,
    ambiguous_comma: bool,
    first_ambiguous_row: Option<usize>,
    precision: Option<Precision>,
}

impl Evidence {
    fn add_number(&mut self, row: usize, text: &str) {
        let marks = marks_in(text);
        let is_new = match marks {
            Marks::None => false,
            Marks::Decimal(DecimalMark::Point) => !self.decimal_point,
            Marks::Decimal(DecimalMark::Comma) => !self.decimal_comma,
            Marks::Ambiguous(mark) => self.first_ambiguous_row.is_none() || mark == DecimalMark::Comma,
        };
        match marks {
            _ if !is_new || canonical(text, DecimalMark::Point).is_none() => {}
            Marks::None => {}
            Marks::Decimal(DecimalMark::Point) => self.decimal_point = true,
            Marks::Decimal(DecimalMark::Comma) => self.decimal_comma = true,
            Marks::Ambiguous(mark) => {
                self.ambiguous_comma |= mark == DecimalMark::Comma;
                self.first_ambiguous_row.get_or_insert(row);
            }
        }
    }

    fn add_time(&mut self, row: usize, text: &str) {
        let starts_with_year = text.as_bytes().first_chunk::<4>().is_some_and(|it| it.iter().all(u8::is_ascii_digit));
        if starts_with_year && self.precision == Some(Precision::Second) {
            return;
        }
        let orders = [DateOrder::DayFirst, DateOrder::MonthFirst, DateOrder::YearFirst];
        let Some(time) = orders.into_iter().find_map(|order| WrittenTime::parse(text, order)) else { return };
        self.precision = self.precision.max(Some(time.precision));
        match time.order {
            OrderShown::None | OrderShown::Only(DateOrder::YearFirst) => {}
            OrderShown::Only(DateOrder::DayFirst) => self.day_first = true,
            OrderShown::Only(DateOrder::MonthFirst) => self.month_first = true,
            OrderShown::Ambiguous => self.first_ambiguous_row = self.first_ambiguous_row.or(Some(row)),
        }
    }

    fn merged(self, later: &Self) -> Self {
        Self {
            decimal_point: self.decimal_point || later.decimal_point,
            decimal_comma: self.decimal_comma || later.decimal_comma,
            day_first: self.day_first || later.day_first,
            month_first: self.month_first || later.month_first,
            ambiguous_comma: self.ambiguous_comma || later.ambiguous_comma,
            first_ambiguous_row: self.first_ambiguous_row.or(later.first_ambiguous_row),
            precision: self.precision.max(later.precision),
        }
    }

    fn decimal_mark(&self) -> Option<DecimalMark> {
        (self.decimal_point != self.decimal_comma).then_some(if self.decimal_point {
            DecimalMark::Point
        } else {
            DecimalMark::Comma
        })
    }

    fn date_order(&self) -> Option<DateOrder> {
        (self.day_first != self.month_first).then_some(if self.day_first {
            DateOrder::DayFirst
        } else {
            DateOrder::MonthFirst
        })
    }
}

/// One notation for each of `pairs`. It fails where a value can be read in two ways and nothing says which.
pub fn find_notations(
    target: &Target,
    plan: &Plan,
    pairs: &[&Pair],
    cancel: &CancellationToken,
) -> Result<Vec<Notation>> {
    let columns = gather(target, pairs, cancel)?;
    let whole_file = columns.iter().fold(Evidence::default(), Evidence::merged);
    let notation = |(pair, own): (&&Pair, &Evidence)| {
        let has_no_marks = |evidence: &Evidence| !evidence.decimal_point && !evidence.decimal_comma;
        // Where commas separate the cells, or the format is JSON, a point is the decimal mark.
        let implies_point = target.kind == TargetKind::Delimited(b',') || target.kind.is_exact();
        let by_format =
            (implies_point && has_no_marks(&whole_file) && !own.ambiguous_comma).then_some(DecimalMark::Point);
        let by_other_columns = whole_file.decimal_mark().filter(|_| has_no_marks(own));
        let decimal = plan.decimal.or(own.decimal_mark()).or(by_other_columns).or(by_format);
        let dates = plan.dates.or(own.date_order());
        let is_date = pair.column.kind == ColumnType::Date;
        if let Some(row) = own.first_ambiguous_row.filter(|_| if is_date { dates.is_none() } else { decimal.is_none() })
        {
            let column = text::clip(&target.header[pair.target], 80);
            let value = text::clip(target.spool.reader().get(row)?.cell(pair.target).filled().unwrap_or_default(), 80);
            let line = target.spool.line(row);
            return Err(match is_date {
                true => ReconcileError::AmbiguousDate { column, value, line },
                false => ReconcileError::AmbiguousNumber { column, value, line },
            });
        }
        let is_value = |text: &String| text.parse::<i64>().is_ok() || uuid::Uuid::try_parse(text).is_ok();
        Ok(Notation {
            decimal: decimal.unwrap_or(DecimalMark::Point),
            dates: dates.unwrap_or(DateOrder::DayFirst),
            precision: own.precision.unwrap_or(Precision::Second),
            is_label: target.examples[pair.target].as_ref().is_some_and(|example| !is_value(example)),
        })
    };
    pairs.iter().zip(&columns).map(notation).collect()
}

fn gather(target: &Target, pairs: &[&Pair], cancel: &CancellationToken) -> Result<Vec<Evidence>> {
    let has_notation =
        |index: &usize| matches!(pairs[*index].column.kind, ColumnType::Number | ColumnType::Money | ColumnType::Date);
    let typed: Vec<usize> = (0..pairs.len()).filter(has_notation).collect();
    let halves = in_halves(0..if typed.is_empty() { 0 } else { target.rows() }, |rows| {
        let mut columns = vec![Evidence::default(); pairs.len()];
        let mut reader = target.spool.reader();
        for row in rows {
            let record = reader.get(row)?;
            for &index in &typed {
                match record.cell(pairs[index].target) {
                    TargetCell::Text(text) if pairs[index].column.kind == ColumnType::Date => {
                        columns[index].add_time(row, text.trim())
                    }
                    TargetCell::Text(text) => columns[index].add_number(row, text.trim()),
                    TargetCell::Null | TargetCell::Number(_) => {}
                }
            }
        }
        check(cancel).map(|()| columns)
    })?;
    let merge = |first: Vec<Evidence>, second: Vec<Evidence>| {
        first.into_iter().zip(&second).map(|(a, b)| a.merged(b)).collect()
    };
    Ok(halves.into_iter().reduce(merge).unwrap_or_default())
}
