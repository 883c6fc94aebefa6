//! Every integration test, in one binary to keep linking cheap.

mod demo_service;
mod export;
mod export_report;
mod faults;
mod field_cases;
mod properties;
mod resync;
mod sign_in;
mod support;
mod verdicts;
