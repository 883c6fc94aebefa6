//! Reads text as a filter, as the start of one, and as a value that a filter is written for.
#![no_main]

use dvdelta::filter::{Condition, FieldValue, Filter, Term, expected_after};
use dvdelta::query::RowReference;

fn holds(filter: &Filter, value: &str) -> bool {
    let tests = filter.bind(|term| {
        Ok(match term {
            Term::Comparison(comparison) => comparison.matches(&FieldValue::text(value)),
            Term::Search(search) => search.is_match(value),
        })
    });
    tests.unwrap().matches(|holds| *holds)
}

libfuzzer_sys::fuzz_target!(|typed: &str| {
    std::hint::black_box((expected_after(typed), RowReference::parse(typed)));

    let condition = Condition::equals("name", Some(typed));
    assert!(holds(&Filter::parse(&condition.to_string()).unwrap(), typed));
    assert!(!holds(&Filter::parse(&condition.clone().negated().to_string()).unwrap(), typed));

    match Filter::parse(typed) {
        Ok(filter) => match Filter::parse(&filter.and(&condition)) {
            Ok(narrower) => assert_eq!(holds(&narrower, typed), holds(&filter, typed)),
            Err(error) => assert!(error.message.contains("deep"), "{error}"),
        },
        Err(error) => {
            assert!(typed.get(error.span.clone()).is_some());
            std::hint::black_box(error.into_problem(typed));
        }
    }
});
