//! The `$filter` and `$orderby` of a read without change tracking.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::call::Call;
use super::reply::Refusal;
use crate::demo::json::plain;
use crate::demo::table::{Row, Table};

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Key,
    OldestVersion,
    NewestVersion,
}

#[derive(Clone)]
pub struct PlainRead {
    pub order: Order,
    pub above_version: u64,
    pub up_to_version: u64,
    modified_from: Option<Timestamp>,
    /// Columns, and the text that each must hold.
    equal: Vec<(usize, String)>,
}

impl PlainRead {
    pub fn parse(table: &Table, call: &Call) -> Result<Self, Refusal> {
        if call.option("$expand").or(call.option("$apply")).is_some() {
            return Err(Refusal::not_simulated("$expand or $apply"));
        }
        let order = call.option("$orderby").map_or(Ok(Order::Key), |order| parse_order(table, order))?;
        let mut read =
            Self { order, above_version: 0, up_to_version: u64::MAX, modified_from: None, equal: Vec::new() };
        for term in call.option("$filter").into_iter().flat_map(|filter| filter.split(" and ")) {
            read.narrow(table, term)?;
        }
        Ok(read)
    }

    fn narrow(&mut self, table: &Table, term: &str) -> Result<(), Refusal> {
        let unknown = || Refusal::not_simulated(&format!("the filter '{term}'"));
        let malformed = || Refusal::bad_query(format!("Syntax error in '{term}'."));
        let (property, operator, literal) = term.splitn(3, ' ').collect_tuple().ok_or_else(unknown)?;
        let slot = table.slot(property).ok_or_else(|| Refusal::no_property(property, &table.name))?;
        match (property, operator) {
            ("modifiedon", "ge" | "gt") => {
                let step = SignedDuration::from_nanos((operator == "gt").into());
                let from = literal.parse().and_then(|time: Timestamp| time.checked_add(step));
                self.modified_from = Some(from.map_err(|_| malformed())?);
            }
            ("versionnumber", "gt") => self.above_version = literal.parse().map_err(|_| malformed())?,
            ("versionnumber", "le") => self.up_to_version = literal.parse().map_err(|_| malformed())?,
            (_, "eq") => {
                let quoted = literal.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
                self.equal.push((slot, quoted.unwrap_or(literal).replace("''", "'")));
            }
            _ => return Err(unknown()),
        }
        Ok(())
    }

    /// Whether any condition needs more of a row than its version.
    pub fn tests_values(&self) -> bool {
        self.modified_from.is_some() || !self.equal.is_empty()
    }

    pub fn admits_values(&self, table: &Table, row: &Row) -> bool {
        let text = |slot: usize| row.cells[slot].as_deref().map(plain);
        let modified = || text(table.slot("modifiedon")?)?.parse::<Timestamp>().ok();
        self.modified_from.is_none_or(|from| modified() >= Some(from))
            && self.equal.iter().all(|(slot, wanted)| text(*slot).is_some_and(|it| it.eq_ignore_ascii_case(wanted)))
    }
}

fn parse_order(table: &Table, order: &str) -> Result<Order, Refusal> {
    let (property, direction) = order.split_once(' ').unwrap_or((order, "asc"));
    let slot = table.slot(property).ok_or_else(|| Refusal::no_property(property, &table.name))?;
    match (property, direction) {
        (_, "asc") if slot == 0 => Ok(Order::Key),
        ("versionnumber", "asc") => Ok(Order::OldestVersion),
        ("versionnumber", "desc") => Ok(Order::NewestVersion),
        _ => Err(Refusal::not_simulated("any order but by key or by versionnumber")),
    }
}
