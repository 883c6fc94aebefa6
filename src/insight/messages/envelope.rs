//! What webhooks, flows and Logic Apps wrap around a message when they save it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Envelope<'a> {
    /// An HTTP trigger has `body`, the Service Bus connector `ContentData`, and binary content is in `$content`.
    #[serde(borrow, alias = "Body", alias = "ContentData", alias = "contentData", alias = "$content")]
    body: &'a RawValue,
}

/// The JSON one layer down: an envelope's body, or what a string holds as text or as Base64.
pub fn content_of(value: &RawValue) -> Option<Box<RawValue>> {
    if value.get().starts_with('{') {
        return serde_json::from_str::<Envelope<'_>>(value.get()).ok().map(|envelope| envelope.body.to_owned());
    }
    let text: String = serde_json::from_str(value.get()).ok()?;
    let decoded = BASE64_STANDARD.decode(&text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    serde_json::from_str(decoded.as_ref().unwrap_or(&text).trim_start_matches('\u{feff}')).ok()
}
