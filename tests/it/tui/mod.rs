//! The explorer, through its real event loop.

mod browsing;
mod connecting;
mod driver;
mod findings;
mod handing_over;
mod investigating;
mod night_watch;
mod ordering;
mod random;
mod reconciling;
mod recording;
mod screens;
#[cfg(unix)]
mod terminal;
mod timeline;
