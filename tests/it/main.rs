//! Every integration test, in one binary to keep linking cheap.

mod cascades;
mod commands;
mod demo_service;
mod docs;
mod events;
mod export;
mod export_report;
mod faults;
mod fetching;
mod field_cases;
mod format;
mod insight_audit;
mod insight_net;
mod insight_reasons;
mod insight_report;
mod properties;
mod query;
mod reconcile;
mod recording;
mod resync;
mod sign_in;
mod support;
mod tui;
mod verdicts;
