//! Copying text out of the explorer.

use std::cell::RefCell;

use crossterm::clipboard::CopyToClipboard;

pub trait Clipboard {
    /// Returns false where the text was only handed to the terminal, which does not confirm.
    fn copy(&self, text: &str) -> bool;
}

/// On Linux the copied text lives only as long as the handle.
#[derive(Default)]
pub struct SystemClipboard(RefCell<Option<arboard::Clipboard>>);

impl Clipboard for SystemClipboard {
    fn copy(&self, text: &str) -> bool {
        let mut native = self.0.borrow_mut();
        if native.is_none() && std::env::var_os("SSH_CONNECTION").is_none() {
            *native = arboard::Clipboard::new().ok();
        }
        let copied = native.as_mut().is_some_and(|native| native.set_text(text).is_ok());
        if !copied {
            let _ = crossterm::execute!(std::io::stdout(), CopyToClipboard::to_clipboard_from(text));
        }
        copied
    }
}
