//! A place in a list, and the part of the list that is on screen.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    By(isize),
    Pages(isize),
    To(usize),
}

impl Motion {
    /// Where it leads from `index`, in a list that shows `page` rows.
    pub fn from(self, index: usize, page: usize) -> usize {
        match self {
            Self::By(steps) => index.saturating_add_signed(steps),
            Self::Pages(pages) => index.saturating_add_signed(pages * page.max(1) as isize),
            Self::To(index) => index,
        }
    }

    /// While `typing`, Home, End and letters belong to the text field.
    pub fn of(key: KeyEvent, typing: bool) -> Option<Self> {
        Some(match (key.code, typing || !key.modifiers.is_empty()) {
            (KeyCode::Up, _) | (KeyCode::Char('k'), false) => Self::By(-1),
            (KeyCode::Down, _) | (KeyCode::Char('j'), false) => Self::By(1),
            (KeyCode::PageUp, _) => Self::Pages(-1),
            (KeyCode::PageDown, _) => Self::Pages(1),
            (KeyCode::Home, _) if !typing => Self::To(0),
            (KeyCode::End, _) if !typing => Self::To(usize::MAX),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub index: usize,
    top: usize,
    height: usize,
}

impl Cursor {
    pub fn go(&mut self, motion: Motion, length: usize) {
        self.index = motion.from(self.index, self.height).min(length.saturating_sub(1));
    }

    /// Scrolls as little as keeps the cursor within `height` rows, and returns those rows.
    pub fn fit(&mut self, length: usize, height: u16) -> Range<usize> {
        self.height = height.into();
        self.window(length)
    }

    /// As [`Cursor::fit`], at the height last drawn.
    pub fn window(&mut self, length: usize) -> Range<usize> {
        self.index = self.index.min(length.saturating_sub(1));
        let top = self.top.max((self.index + 1).saturating_sub(self.height)).min(self.index);
        self.top = top.min(length.saturating_sub(self.height));
        self.top..length.min(self.top + self.height)
    }
}
