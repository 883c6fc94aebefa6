//! JSON kept as text, because `serde_json::Value` would round a money column's digits.

use std::sync::Arc;

/// One value as JSON text; `None` is null.
pub type Cell = Option<Arc<str>>;

pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn text_cell(text: &str) -> Cell {
    Some(quote(text).into())
}

/// A string's content, or the JSON text of any other value.
pub fn plain(raw: &str) -> String {
    serde_json::from_str(raw).unwrap_or_else(|_| raw.to_owned())
}

pub fn array(items: &[String]) -> String {
    format!("[{}]", items.join(","))
}

/// Writes an object whose keys need no escaping.
#[derive(Default)]
pub struct Object(String);

impl Object {
    pub fn raw(&mut self, key: &str, value: &str) -> &mut Self {
        self.0.push_str(if self.0.is_empty() { "{\"" } else { ",\"" });
        self.0.push_str(key);
        self.0.push_str("\":");
        self.0.push_str(value);
        self
    }

    pub fn text(&mut self, key: &str, value: &str) -> &mut Self {
        self.raw(key, &quote(value))
    }

    pub fn finish(&mut self) -> String {
        if self.0.is_empty() { "{}".to_owned() } else { std::mem::take(&mut self.0) + "}" }
    }
}
