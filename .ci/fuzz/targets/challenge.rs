//! Reads the `WWW-Authenticate` header of a 401.
#![no_main]

libfuzzer_sys::fuzz_target!(|header: &str| {
    std::hint::black_box(dvdelta::auth::parse_challenge(header));
});
