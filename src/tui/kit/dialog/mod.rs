//! What opens on top of a screen: a menu, a question, something to read, or work to wait for.

mod job;
mod menu;
mod popup;
mod prompt;
mod reader;

pub use job::Job;
pub use menu::{Choice, Menu};
pub use popup::{Dialog, Response};
pub use prompt::Prompt;
pub use reader::Reader;
