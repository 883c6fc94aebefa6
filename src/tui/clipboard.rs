//! Copying text out of the explorer.

use crossterm::clipboard::CopyToClipboard;

pub trait Clipboard {
    /// Returns false where the text was only handed to the terminal, which does not confirm.
    fn copy(&mut self, text: &str) -> bool;
}

/// On Linux the copied text lives only as long as the handle.
#[derive(Default)]
pub struct SystemClipboard(Option<arboard::Clipboard>);

impl Clipboard for SystemClipboard {
    fn copy(&mut self, text: &str) -> bool {
        if self.0.is_none() && std::env::var_os("SSH_CONNECTION").is_none() {
            self.0 = arboard::Clipboard::new().ok();
        }
        let copied = self.0.as_mut().is_some_and(|native| native.set_text(text).is_ok());
        if !copied {
            let _ = crossterm::execute!(std::io::stdout(), CopyToClipboard::to_clipboard_from(text));
        }
        copied
    }
}
