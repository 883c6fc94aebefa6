//! Copying and pasting text.

use std::cell::RefCell;

use crossterm::clipboard::CopyToClipboard;

pub trait Clipboard {
    /// Returns false where the text was only handed to the terminal, which does not confirm.
    fn copy(&self, text: &str) -> bool;

    fn paste(&self) -> Option<String>;
}

/// On Linux the copied text lives only as long as the handle.
#[derive(Default)]
pub struct SystemClipboard(RefCell<Option<arboard::Clipboard>>);

impl SystemClipboard {
    /// Over SSH, this machine's clipboard is not the user's.
    fn with_native<T>(&self, act: impl FnOnce(&mut arboard::Clipboard) -> Result<T, arboard::Error>) -> Option<T> {
        let mut native = self.0.borrow_mut();
        if native.is_none() && std::env::var_os("SSH_CONNECTION").is_none() {
            *native = arboard::Clipboard::new().ok();
        }
        act(native.as_mut()?).ok()
    }
}

impl Clipboard for SystemClipboard {
    fn paste(&self) -> Option<String> {
        self.with_native(arboard::Clipboard::get_text)
    }

    fn copy(&self, text: &str) -> bool {
        let copied = self.with_native(|native| native.set_text(text)).is_some();
        if !copied {
            let _ = crossterm::execute!(std::io::stdout(), CopyToClipboard::to_clipboard_from(text));
        }
        copied
    }
}
