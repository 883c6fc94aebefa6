//! What the explorer needs from the world outside its terminal. Tests supply their own.

use std::sync::Arc;

use jiff::tz::TimeZone;

use super::clipboard::Clipboard;
use super::theme::Theme;
use crate::dataverse::Connector;

pub struct Platform {
    pub connector: Connector,
    /// The one to start with.
    pub theme: Theme,
    pub clipboard: Box<dyn Clipboard>,
    /// Says whether a browser opened.
    pub open_url: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    pub capture_mouse: Box<dyn Fn(bool)>,
    pub ring_bell: Box<dyn Fn()>,
    pub zone: TimeZone,
    /// VS Code keeps some keys from its terminal, so hints name others.
    pub in_vs_code: bool,
}
