//! Wait, drain, draw once. Nothing ticks unless something on screen counts.

use std::cell::Cell;
use std::future::poll_fn;
use std::rc::Rc;
use std::time::Duration;

use crossterm::event::Event;
use ratatui::Terminal;
use ratatui::backend::Backend;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::coop::unconstrained;
use tokio::time::{Instant, sleep, timeout_at};

use super::router::Router;
use crate::tui::kit::{Platform, Screen};

/// Rows usually arrive well within this, and a frame without them would flicker.
const WAIT_FOR_ROWS: Duration = Duration::from_millis(10);

pub struct EventLoop<B: Backend> {
    pub terminal: Terminal<B>,
    router: Router,
    sender: UnboundedSender<Option<Event>>,
    receiver: UnboundedReceiver<Option<Event>>,
    /// Whether the last frame shows the result of all work.
    is_settled: bool,
    was_blanked: Rc<Cell<bool>>,
}

impl<B: Backend> EventLoop<B> {
    pub(in crate::tui) fn new(terminal: Terminal<B>, platform: Platform, first: impl Screen) -> Self {
        let (sender, receiver) = unbounded_channel();
        Self {
            terminal,
            router: Router::new(platform, first),
            sender,
            receiver,
            is_settled: false,
            was_blanked: Rc::default(),
        }
    }

    /// Where input goes. `None` says that no more will come.
    pub fn input(&self) -> UnboundedSender<Option<Event>> {
        self.sender.clone()
    }

    /// Has the next frame drawn whole, and not only where it differs from the last.
    pub fn repainter(&self) -> impl Fn() + use<B> {
        let was_blanked = Rc::clone(&self.was_blanked);
        let ui = self.router.ui.clone();
        move || {
            was_blanked.set(true);
            ui.redraw();
        }
    }

    pub fn has_taken_input(&self) -> bool {
        self.receiver.is_empty()
    }

    /// Whether all input has been acted on and all work has ended.
    pub fn is_idle(&self) -> bool {
        self.has_taken_input() && self.is_settled
    }

    /// One turn of the loop. Returns false once the user has quit.
    pub async fn step(&mut self) -> Result<bool, B::Error> {
        // A task that tokio made yield would let the next key reach the screen below the dialog it is about to open.
        unconstrained(self.turn()).await
    }

    async fn turn(&mut self) -> Result<bool, B::Error> {
        let has_just_ended = !self.is_settled && !self.router.is_busy();
        let tick = if has_just_ended { Some(Duration::ZERO) } else { self.router.next_tick() };
        let changed = self.router.ui.changed();
        tokio::select! {
            Some(input) = self.receiver.recv() => self.take(input),
            () = poll_fn(|task| self.router.poll(task)) => {}
            () = changed.notified() => {}
            () = sleep(tick.unwrap_or_default()), if tick.is_some() => {}
        }
        // Work on another thread can end after its results were looked for, so it counts as it stood before.
        let mut was_busy;
        loop {
            was_busy = self.router.is_busy();
            // A key such as Enter acts on rows that the key before it may only just have asked for.
            self.wait_for_rows().await;
            let Some(input) = self.router.take_typed_ahead().map(Some).or_else(|| self.receiver.try_recv().ok()) else {
                break;
            };
            self.take(input);
        }
        if self.router.has_ended() {
            return Ok(false);
        }
        if self.was_blanked.take() {
            self.terminal.swap_buffers();
        }
        self.terminal.draw(|frame| self.router.draw(frame))?;
        // Drawing decides how many rows fit, which may call for more.
        let is_stale = self.router.start_pending_work();
        if is_stale {
            self.router.ui.redraw();
        }
        self.is_settled = !(was_busy || is_stale || self.router.is_busy());
        Ok(true)
    }

    fn take(&mut self, input: Option<Event>) {
        match input {
            Some(event) => self.router.receive(event),
            None => self.router.quit(),
        }
        self.router.start_pending_work();
    }

    async fn wait_for_rows(&mut self) {
        let deadline = Instant::now() + WAIT_FOR_ROWS;
        let changed = self.router.ui.changed();
        self.router.start_pending_work();
        while !self.router.ui.urgent().is_empty() && timeout_at(deadline, changed.notified()).await.is_ok() {
            self.router.start_pending_work();
        }
    }
}
