//! `$select` and `$filter` over metadata objects.

use serde_json::{Map, Value};

use super::reply::Refusal;

/// The listed properties and the key, or all of them without a list.
pub fn select(object: &Value, list: Option<&str>, key: &str, type_name: &str) -> Result<Value, Refusal> {
    let Some(list) = list else { return Ok(object.clone()) };
    let property = |name: &str| match object.get(name) {
        Some(value) => Ok((name.to_owned(), value.clone())),
        None => Err(Refusal::no_property(name, type_name)),
    };
    list.split(',').map(str::trim).chain([key]).map(property).collect::<Result<Map<_, _>, _>>().map(Value::Object)
}

/// Understands `eq` and `ne`, joined by `and` and `or` without brackets.
pub fn passes(object: &Value, filter: Option<&str>, type_name: &str) -> Result<bool, Refusal> {
    let Some(filter) = filter else { return Ok(true) };
    let mut any = false;
    for alternative in filter.split(" or ") {
        let mut all = true;
        for comparison in alternative.split(" and ") {
            all &= compares(object, comparison, type_name)?;
        }
        any |= all;
    }
    Ok(any)
}

fn compares(object: &Value, comparison: &str, type_name: &str) -> Result<bool, Refusal> {
    let words: Vec<_> = comparison.split_whitespace().collect();
    let (&[path, operator @ ("eq" | "ne"), literal], false) = (words.as_slice(), comparison.contains('(')) else {
        return Err(Refusal::not_simulated(&format!("the metadata filter '{comparison}'")));
    };
    let value = object.pointer(&format!("/{path}")).ok_or_else(|| Refusal::no_property(path, type_name))?;
    let literal =
        serde_json::from_str(literal).unwrap_or_else(|_| Value::from(literal.split('\'').nth(1).unwrap_or(literal)));
    Ok((*value == literal) == (operator == "eq"))
}
