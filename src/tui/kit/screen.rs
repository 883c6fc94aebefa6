//! A screen owns its state and its keys. It reaches other screens only by opening them.

use std::task::Poll;

use crossterm::event::KeyEvent;
use ratatui::layout::Rect;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::any_screen::{AnyScreen, Chrome, Offer, Pace, Pointer};
use super::context::Context;
use super::keymap::Binding;
use super::outcome::{Outcome, Stop};
use super::ui::Ui;
use super::widgets::{Canvas, Field, Motion, Pane};

pub trait Screen: 'static {
    /// What a key asks for.
    type Action: Copy;
    /// What a task answers.
    type Reply: 'static;

    /// The most important first, which is the order of the footer and of help. The shell adds Esc, help and the like.
    fn keys() -> Vec<Binding<Self::Action>>;

    /// Called only for an action without a [`Screen::disabled_reason`].
    fn act(&mut self, action: Self::Action, cx: &Context<Self::Reply>);

    /// Arrows, page keys, the wheel and a click on a row.
    fn go(&mut self, motion: Motion);

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect);

    fn reply(&mut self, _reply: Self::Reply, _cx: &Context<Self::Reply>) {}

    /// Runs after every event, to start whatever the present state needs and lacks.
    fn update(&mut self, _cx: &Context<Self::Reply>) {}

    /// Completes "Not now: …".
    fn disabled_reason(&self, _action: Self::Action) -> Option<&'static str> {
        None
    }

    /// A footer word that fits the moment better than the binding's. An empty one hides the hint.
    fn hint(&self, _action: Self::Action) -> Option<&'static str> {
        None
    }

    /// Esc: clears the text field, or else closes the screen.
    fn back(&mut self, cx: &Context<Self::Reply>) {
        match self.field().filter(|field| !field.text().is_empty()) {
            Some(field) => field.clear(),
            None => cx.close(),
        }
    }

    fn back_hint(&self) -> &'static str {
        "back"
    }

    /// The mouse, for a screen with several panes.
    fn point(&mut self, _pane: Option<Pane>, pointer: Pointer) {
        match pointer {
            Pointer::Wheel(motion) => self.go(motion),
            Pointer::Click(Some(row)) => self.go(Motion::To(row)),
            Pointer::Click(None) => {}
        }
    }

    /// The text field that has the keyboard.
    fn field(&mut self) -> Option<&mut Field> {
        None
    }

    /// A key that is bound to nothing.
    fn press(&mut self, key: KeyEvent) {
        self.field().into_iter().for_each(|field| field.press(key));
    }

    fn paste(&mut self, text: &str, _cx: &Context<Self::Reply>) {
        self.field().into_iter().for_each(|field| field.paste(text));
    }

    fn chrome(&self, _ui: &Ui) -> Chrome {
        Chrome::default()
    }

    fn pace(&self) -> Pace {
        Pace::Still
    }

    /// Ctrl+C, while the screen's pace is [`Pace::Working`].
    fn cancel(&mut self) {}
}

/// Puts `screen` on top, until it closes itself. Cancelling the token closes it too.
pub fn open<S: Screen>(ui: &Ui, screen: S) -> CancellationToken {
    let cx = Context::new(ui);
    let closed = cx.closed.clone();
    ui.push(Box::new(OpenScreen { screen, keys: S::keys(), cx }));
    closed
}

/// How a screen hands the user's choice to the task that opened it.
pub struct Answer<T>(mpsc::UnboundedSender<T>);

impl<T> Answer<T> {
    pub fn send(&self, answer: T) {
        // Nobody listens once the screen is closing.
        let _ = self.0.send(answer);
    }
}

/// Opens a screen, and keeps it open until `then` has succeeded with one of its answers. So Esc on a later step, or a
/// failure there, leads back to it as it was left.
pub async fn ask<S: Screen, A, T>(
    ui: &Ui,
    screen: impl FnOnce(Answer<A>) -> S,
    then: impl AsyncFn(A) -> Outcome<T>,
) -> Outcome<T> {
    let (sender, mut answers) = mpsc::unbounded_channel();
    let _close = open(ui, screen(Answer(sender))).drop_guard();
    while let Some(answer) = answers.recv().await {
        if let Some(value) = ui.ok_or_show(then(answer).await) {
            return Ok(value);
        }
    }
    Err(Stop::Dismissed)
}

struct OpenScreen<S: Screen> {
    screen: S,
    keys: Vec<Binding<S::Action>>,
    cx: Context<S::Reply>,
}

impl<S: Screen> AnyScreen for OpenScreen<S> {
    fn offers(&self) -> Vec<Offer> {
        let offer = |(position, own): (usize, &Binding<S::Action>)| {
            let mut binding = own.clone().map(|_| position);
            binding.hint = self.screen.hint(own.action).unwrap_or(own.hint);
            Offer { binding, disabled_reason: self.screen.disabled_reason(own.action) }
        };
        self.keys.iter().enumerate().map(offer).collect()
    }

    fn act(&mut self, position: usize) {
        let Some(action) = self.keys.get(position).map(|binding| binding.action) else { return };
        match self.screen.disabled_reason(action) {
            Some(reason) => self.cx.toast(format!("Not now: {reason}.")),
            None => self.screen.act(action, &self.cx),
        }
    }

    fn back(&mut self) {
        self.screen.back(&self.cx);
    }

    fn back_hint(&self) -> &'static str {
        self.screen.back_hint()
    }

    fn go(&mut self, motion: Motion) {
        self.screen.go(motion);
    }

    fn point(&mut self, pane: Option<Pane>, pointer: Pointer) {
        self.screen.point(pane, pointer);
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.screen.field()
    }

    fn press(&mut self, key: KeyEvent) {
        self.screen.press(key);
    }

    fn paste(&mut self, text: &str) {
        self.screen.paste(text, &self.cx);
    }

    fn cancel(&mut self) {
        self.screen.cancel();
    }

    fn poll(&mut self, task: &mut std::task::Context<'_>) -> Poll<()> {
        self.cx.poll_reply(task).map(|reply| self.screen.reply(reply, &self.cx))
    }

    fn update(&mut self) {
        self.screen.update(&self.cx);
    }

    fn is_closed(&self) -> bool {
        self.cx.closed.is_cancelled()
    }

    fn pace(&self) -> Pace {
        self.screen.pace()
    }

    fn chrome(&self) -> Chrome {
        self.screen.chrome(&self.cx)
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        self.screen.draw(canvas, area);
    }
}
