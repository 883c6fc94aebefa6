//! Every integration test, in one binary to keep linking cheap.

mod demo_service;
mod sign_in;
mod support;
mod verdicts;
