//! What screens are built from. Nothing here knows a particular screen.

mod any_screen;
mod clipboard;
mod context;
mod dialog;
mod keymap;
mod latest;
mod outcome;
mod platform;
mod screen;
mod theme;
mod ui;
mod widgets;

pub use any_screen::{AnyScreen, Chrome, Offer, Pace, Pointer};
pub use clipboard::{Clipboard, SystemClipboard};
pub use context::Context;
pub use dialog::{Choice, Job, Menu, Prompt, Reader, Response};
pub use keymap::{Binding, Key, bind};
pub use latest::Latest;
pub use outcome::{Outcome, Stop};
pub use platform::Platform;
pub use screen::{Answer, Screen, ask, open};
pub use theme::Theme;
pub use ui::Ui;
pub use widgets::*;
