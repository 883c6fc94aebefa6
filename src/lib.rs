//! A terminal explorer for Microsoft Dataverse change tracking. `docs/architecture.md` maps the modules.

mod atomic_file;
pub mod auth;
mod background;
pub mod causes;
pub mod cli;
pub mod dataverse;
pub mod demo;
pub mod export;
pub mod filter;
pub mod home;
pub mod insight;
pub mod model;
pub mod problem;
pub mod query;
pub mod reconcile;
pub mod recording;
pub mod session;
pub mod tracking;
pub mod tui;
pub mod workspace;
