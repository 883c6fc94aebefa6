//! Reads text as a column list, a token or link, an address and a connection string.
#![no_main]

use dvdelta::auth::{ConnectionString, Environment};
use dvdelta::dataverse::{DeltaToken, PastedToken};
use dvdelta::model::{Column, ColumnType, names};

const ORIGIN: &str = "https://contoso.crm.dynamics.com";

fn column(name: &str, kind: ColumnType) -> Column {
    Column {
        logical_name: name.into(),
        schema_name: name.to_uppercase(),
        display_name: format!("The {name}, in full"),
        property: format!("_{name}_value"),
        kind,
        computed: None,
        secured: false,
        choices: Vec::new(),
        dropped: false,
    }
}

libfuzzer_sys::fuzz_target!(|pasted: &str| {
    assert!(names::split_list(pasted).iter().all(|name| !name.is_empty() && !name.contains([',', '\n'])));
    let columns = [column("name", ColumnType::Text), column("ownerid", ColumnType::Lookup)];
    std::hint::black_box(names::find_columns(&columns, pasted).map_err(|error| error.to_string())).ok();

    if let Ok(PastedToken { token, link: Some(link) }) = PastedToken::parse(pasted) {
        assert_eq!(DeltaToken::in_link(&link.url), Some(token));
    }
    if let Ok(environment) = Environment::parse(pasted) {
        assert_eq!(Environment::parse(environment.origin()).ok(), Some(environment));
    }
    if let Ok(link) = Environment::parse(ORIGIN).unwrap().admit(pasted) {
        assert_eq!(url::Url::parse(&link).unwrap().origin().ascii_serialization(), ORIGIN);
    }
    std::hint::black_box(ConnectionString::parse(pasted).map_err(|error| error.to_string())).ok();
});
