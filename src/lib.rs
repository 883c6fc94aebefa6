//! A terminal explorer for Microsoft Dataverse change tracking. `docs/architecture.md` maps the modules.

pub mod auth;
pub mod home;
pub mod model;
pub mod problem;
