//! What runs the screens: the event loop, the stack, the keys that work everywhere, and the terminal.

mod chrome;
mod commands;
mod event_loop;
mod help;
mod input;
mod router;
mod stack;
pub mod terminal;

#[cfg(test)]
pub use commands::common_keys;
pub use event_loop::EventLoop;
pub use help::key_reference;
