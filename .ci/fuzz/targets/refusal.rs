//! Reads an error body under several statuses, and puts it in words.
#![no_main]

use dvdelta::dataverse::Refusal;
use dvdelta::model::text;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for status in [400, 403, 429, 500] {
        let refusal = Refusal::read(status, body);
        assert!(refusal.to_string().contains(&format!("HTTP {status}")));
        assert!(!text::visible(&format!("{refusal} {}", refusal.hint())).contains(char::is_control));
    }
});
