//! The explorer: one list of a session's changes, with its tables and fetches beside it.

mod actions;
mod bell;
mod change_detail;
mod changes;
mod current;
mod experiments;
mod exports;
mod failures;
mod fetching;
mod inspect;
mod memory;
mod navigation;
mod opening;
mod panels;
mod reconciling;
mod recording;
mod row_history;
mod screen;
mod selection;
mod session;
mod trackers;
mod views;

pub use opening::{Opened, run};
pub use screen::{Exit, Explorer};
