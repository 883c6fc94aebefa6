//! A screen as the shell sees it, without the types of its actions and replies.

use std::task::Poll;

use crossterm::event::KeyEvent;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::keymap::Binding;
use super::widgets::{Canvas, Field, Motion, Pane};

/// What a screen puts around itself. Except for `guidance`, a screen that gives nothing shows that of the one below.
#[derive(Default)]
pub struct Chrome {
    /// The environment and the user, for the header.
    pub place: Option<String>,
    /// For the header's right end, the most important first. Those that do not fit are left out.
    pub badges: Vec<Span<'static>>,
    /// The progress of work beside which the screen stays usable.
    pub activity: Option<String>,
    /// The next step, where the screen does not show it by itself.
    pub guidance: Option<String>,
}

/// How soon a screen goes stale by itself.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    Still,
    Countdown,
    Working,
}

#[derive(Clone, Copy)]
pub enum Pointer {
    Wheel(Motion),
    /// On a row, or elsewhere in the pane.
    Click(Option<usize>),
}

/// An action as it stands now. Its binding holds its position among the screen's keys.
pub struct Offer<A = usize> {
    pub binding: Binding<A>,
    pub disabled_reason: Option<&'static str>,
}

pub trait AnyScreen {
    fn offers(&self) -> Vec<Offer>;
    fn act(&mut self, position: usize);
    fn back(&mut self);
    fn back_hint(&self) -> &'static str;
    fn go(&mut self, motion: Motion);
    fn point(&mut self, pane: Option<Pane>, pointer: Pointer);
    fn field(&mut self) -> Option<&mut Field>;
    fn press(&mut self, key: KeyEvent);
    fn paste(&mut self, text: &str);
    fn cancel(&mut self);
    /// Runs the screen's tasks. Ready once it has taken a reply.
    fn poll(&mut self, task: &mut std::task::Context<'_>) -> Poll<()>;
    fn update(&mut self);
    fn is_closed(&self) -> bool;
    fn pace(&self) -> Pace;
    fn chrome(&self) -> Chrome;
    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect);
}
