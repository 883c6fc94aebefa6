//! Random filters, each with a plain reading of it over a change's exported JSON. It shares no code with the filter.

use std::cmp::Ordering;

use fastrand::Rng;
use serde_json::Value;

const LABEL: &str = "@OData.Community.Display.V1.FormattedValue";
const ORDERINGS: [&str; 6] = ["=", "!=", "<", "<=", ">", ">="];
pub const FAXES: [&str; 5] = ["555-01", "555-0142", "Büro (Süd)", "a \"b\" or c", ""];
pub const LIMITS: [&str; 5] = ["-2.5", "0", "999.9999", "1000.0000", "25000"];
pub const USERS: [&str; 3] = ["Dana Ruiz", "Sam Whitlock", "# ERP Sync"];

pub struct RandomFilter {
    pub text: String,
    pub holds: Box<dyn Fn(&Value) -> bool>,
}

pub fn pick<T: Copy>(dice: &mut Rng, items: &[T]) -> T {
    items[dice.usize(..items.len())]
}

pub fn random_filter(dice: &mut Rng, depth: u32) -> RandomFilter {
    if depth == 0 || dice.u8(..4) == 0 {
        return term(dice);
    }
    let [first, second, third] = [(); 3].map(|()| random_filter(dice, depth - 1));
    match dice.u8(..4) {
        0 => filter(format!("not {}", first.text), move |it| !(first.holds)(it)),
        1 => filter(format!("({} AND {})", first.text, second.text), move |it| (first.holds)(it) && (second.holds)(it)),
        2 => filter(format!("({} or {})", first.text, second.text), move |it| (first.holds)(it) || (second.holds)(it)),
        _ => filter(format!("({} or {} and {})", first.text, second.text, third.text), move |it| {
            (first.holds)(it) || ((second.holds)(it) && (third.holds)(it))
        }),
    }
}

fn filter(text: String, holds: impl Fn(&Value) -> bool + 'static) -> RandomFilter {
    RandomFilter { text, holds: Box::new(holds) }
}

fn accepts(operator: &str, order: Option<Ordering>) -> bool {
    match order {
        None => operator == "!=",
        Some(Ordering::Less) => ["!=", "<", "<="].contains(&operator),
        Some(Ordering::Equal) => ["=", "<=", ">="].contains(&operator),
        Some(Ordering::Greater) => ["!=", ">", ">="].contains(&operator),
    }
}

fn difference<'a>(change: &'a Value, property: &str) -> Option<&'a Value> {
    change["changes"].get(property).or(change["ignored_changes"].get(property))
}

/// The value and its label. `None` where there is no such column, or no such copy of the row.
fn cell<'a>(change: &'a Value, side: &str, property: &str) -> Option<[&'a Value; 2]> {
    match difference(change, property) {
        _ if side == "old." && change["kind"] == "created" => None,
        Some(difference) if side == "old." => Some([&difference["old"], &difference["old_label"]]),
        _ => Some([change["record"].get(property)?, &change["record"][format!("{property}{LABEL}")]]),
    }
}

/// A stamp tells of this change if the row is new or one of `moved` differs.
fn stamp<'a>(change: &'a Value, moved: &[&str], property: &str) -> Option<&'a str> {
    let tells = change["kind"] == "created" || moved.iter().any(|it| difference(change, it).is_some());
    change["record"][property].as_str().filter(|_| tells)
}

pub fn writer(change: &Value) -> Option<&str> {
    stamp(change, &["modifiedon", "_modifiedby_value"], &format!("_modifiedby_value{LABEL}"))
}

pub fn time(change: &Value) -> &str {
    stamp(change, &["modifiedon"], "modifiedon").or(change["fetched_at"].as_str()).unwrap()
}

fn term(dice: &mut Rng) -> RandomFilter {
    let is = pick(dice, &["=", "!="]);
    let order = pick(dice, &ORDERINGS);
    let side = pick(dice, &["", "old.", "new."]);
    let gap = pick(dice, &["", " "]);
    let written = |field: &str, operator: &str, value: &str| format!("{field}{gap}{operator}{gap}{value}");
    let quoted = |text: &str| format!("\"{}\"", text.to_uppercase().replace('"', "\"\""));
    match dice.u8(..12) {
        0 => {
            let kind = pick(dice, &["created", "updated", "deleted", "unchanged"]);
            filter(written("kind", is, kind), move |it| (it["kind"] == kind) == (is == "="))
        }
        1 => {
            let (name, table) = pick(dice, &[("Accounts", "account"), ("contact", "contact")]);
            filter(written("table", is, name), move |it| (it["table"] == table) == (is == "="))
        }
        2 => {
            let number = dice.u64(..12);
            let holds = move |it: &Value| accepts(order, it["fetch"].as_u64().map(|fetch| fetch.cmp(&number)));
            filter(written("fetch", order, &number.to_string()), holds)
        }
        3 => {
            let names = [("fax", "fax"), ("Credit Limit", "creditlimit"), ("ModifiedBy", "_modifiedby_value")];
            let (name, property) = pick(dice, &names);
            filter(written("changed", is, name), move |it| difference(it, property).is_some() == (is == "="))
        }
        4 => {
            let user = pick(dice, &USERS);
            filter(written("by", is, user.trim_start_matches("# ")), move |it| {
                (writer(it) == Some(user)) == (is == "=")
            })
        }
        5 => {
            let at = format!("{:.0}", jiff::Timestamp::now() + jiff::SignedDuration::from_hours(dice.i64(-1..30)));
            filter(written("time", order, &at), move |it| accepts(order, Some(time(it).cmp(&at))))
        }
        6 => {
            let fax = pick(dice, &FAXES);
            filter(written(&format!("{side}fax"), is, &quoted(fax)), move |it| {
                cell(it, side, "fax").is_some_and(|[value, _]| (value == fax) == (is == "="))
            })
        }
        7 => {
            let part = pick(dice, &["555", "süd", "\"b"]);
            filter(written(&format!("{side}Fax"), "~", &quoted(part)), move |it| {
                cell(it, side, "fax")
                    .and_then(|[value, _]| value.as_str())
                    .is_some_and(|it| it.to_lowercase().contains(part))
            })
        }
        8 => {
            let property = pick(dice, &["fax", "creditlimit"]);
            filter(written(&format!("{side}{property}"), is, "null"), move |it| {
                cell(it, side, property).is_some_and(|[value, _]| value.is_null() == (is == "="))
            })
        }
        9 => {
            let limit = pick(dice, &["-2.50", "0", "1000", "1e3", "25000.0001"]);
            let wanted: f64 = limit.parse().unwrap();
            filter(written(&format!("{side}credit limit"), order, limit), move |it| {
                let compared = |[value, _]: [&Value; 2]| value.as_f64().and_then(|value| value.partial_cmp(&wanted));
                cell(it, side, "creditlimit").is_some_and(|cell| accepts(order, compared(cell)))
            })
        }
        10 => {
            let (typed, state) = pick(dice, &[("active", 0), ("Inactive", 1), ("1", 1)]);
            filter(written(&format!("{side}statecode"), is, typed), move |it| {
                cell(it, side, "statecode").is_some_and(|[value, _]| (value == state) == (is == "="))
            })
        }
        _ => filter(quoted("büro (s"), |it| {
            ["", "old."].into_iter().filter_map(|side| cell(it, side, "fax")).any(|[value, _]| value == "Büro (Süd)")
        }),
    }
}
