//! Keys, and what they are bound to. Input, the footer, help, the palette and the manual all read these bindings.

use std::fmt;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Plain(KeyCode),
    Ctrl(char),
}

impl Key {
    pub const ENTER: Self = Self::Plain(KeyCode::Enter);
    pub const ESC: Self = Self::Plain(KeyCode::Esc);
    pub const TAB: Self = Self::Plain(KeyCode::Tab);
    pub const BACK_TAB: Self = Self::Plain(KeyCode::BackTab);
    pub const LEFT: Self = Self::Plain(KeyCode::Left);
    pub const RIGHT: Self = Self::Plain(KeyCode::Right);
    pub const DELETE: Self = Self::Plain(KeyCode::Delete);

    pub const fn char(character: char) -> Self {
        Self::Plain(KeyCode::Char(character))
    }

    pub const fn f(number: u8) -> Self {
        Self::Plain(KeyCode::F(number))
    }

    pub fn of(event: KeyEvent) -> Option<Self> {
        match (event.code, event.modifiers - KeyModifiers::SHIFT) {
            (KeyCode::Char(letter), KeyModifiers::CONTROL) => Some(Self::Ctrl(letter.to_ascii_lowercase())),
            (code, KeyModifiers::NONE) => Some(Self::Plain(code)),
            _ => None,
        }
    }

    pub fn edits_text(self) -> bool {
        matches!(self, Self::Plain(KeyCode::Char(_)) | Self::LEFT | Self::RIGHT | Self::DELETE)
    }

    /// Whether VS Code, as installed, acts on this key instead of passing it to its terminal.
    pub fn is_taken_by_vs_code(self) -> bool {
        matches!(self, Self::Ctrl('e' | 'f' | 'g' | 'j' | 'k' | 'p' | 'q') | Self::Plain(KeyCode::F(1 | 3 | 5 | 11)))
    }
}

impl From<Key> for KeyEvent {
    fn from(key: Key) -> Self {
        match key {
            Key::Plain(code) => code.into(),
            Key::Ctrl(letter) => Self::new(KeyCode::Char(letter), KeyModifiers::CONTROL),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ctrl(letter) => write!(f, "Ctrl+{}", letter.to_ascii_uppercase()),
            Self::Plain(KeyCode::Char(letter)) if letter.is_uppercase() => write!(f, "Shift+{letter}"),
            Self::Plain(KeyCode::BackTab) => f.write_str("Shift+Tab"),
            Self::Plain(KeyCode::Enter) => f.write_str("Enter"),
            Self::Plain(KeyCode::Delete) => f.write_str("Del"),
            Self::Plain(KeyCode::Left) => f.write_str("←"),
            Self::Plain(KeyCode::Right) => f.write_str("→"),
            Self::Plain(code) => write!(f, "{code}"),
        }
    }
}

/// Whether a binding's keys act while a text field has the keyboard.
#[derive(Clone, Copy)]
enum WhileTyping {
    UnlessText,
    Also,
    Only,
}

#[derive(Clone)]
pub struct Binding<A> {
    pub action: A,
    /// Empty for an action that only the palette offers.
    pub keys: Vec<Key>,
    /// The word for the footer. Empty for an action that the footer leaves to help and the palette.
    pub hint: &'static str,
    pub description: &'static str,
    while_typing: WhileTyping,
}

pub fn bind<A>(keys: &[Key], action: A, hint: &'static str, description: &'static str) -> Binding<A> {
    Binding { action, keys: keys.to_vec(), hint, description, while_typing: WhileTyping::UnlessText }
}

impl<A> Binding<A> {
    /// Its keys act even where a text field would take them.
    pub fn also_while_typing(self) -> Self {
        Self { while_typing: WhileTyping::Also, ..self }
    }

    /// Its keys can have another meaning, further down the list, for when nothing is being typed.
    pub fn only_while_typing(self) -> Self {
        Self { while_typing: WhileTyping::Only, ..self }
    }

    pub fn is_only_while_typing(&self) -> bool {
        matches!(self.while_typing, WhileTyping::Only)
    }

    pub fn map<B>(self, wrap: impl FnOnce(A) -> B) -> Binding<B> {
        let Self { action, keys, hint, description, while_typing } = self;
        Binding { action: wrap(action), keys, hint, description, while_typing }
    }

    /// The keys that act now.
    pub fn live_keys(&self, typing: bool) -> impl Iterator<Item = Key> {
        self.keys.iter().copied().filter(move |key| match self.while_typing {
            WhileTyping::UnlessText => !(typing && key.edits_text()),
            WhileTyping::Also => true,
            WhileTyping::Only => typing,
        })
    }
}
