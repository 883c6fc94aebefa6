//! Wait, drain, draw once. Nothing ticks unless something on screen counts.

use std::time::Duration;

use crossterm::event::Event;
use futures_util::FutureExt;
use ratatui::Terminal;
use ratatui::backend::Backend;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep, timeout_at};

use super::app::{App, Edges};
use super::{Start, chrome};

/// Rows usually arrive well within this, and a frame without them would flicker.
const WAIT_FOR_ROWS: Duration = Duration::from_millis(10);

pub struct Ui<B: Backend> {
    pub terminal: Terminal<B>,
    app: App,
    sender: UnboundedSender<Option<Event>>,
    receiver: UnboundedReceiver<Option<Event>>,
}

impl<B: Backend> Ui<B> {
    pub fn new(terminal: Terminal<B>, edges: Edges, start: Start) -> Self {
        let (sender, receiver) = unbounded_channel();
        let app = App::new(edges, start);
        app.tasks.redraw.notify_one();
        Self { terminal, app, sender, receiver }
    }

    /// Where input goes. `None` says that no more will come.
    pub fn input(&self) -> UnboundedSender<Option<Event>> {
        self.sender.clone()
    }

    pub fn has_taken_input(&self) -> bool {
        self.receiver.is_empty()
    }

    /// Whether all input has been acted on and all work has ended.
    pub fn is_idle(&self) -> bool {
        self.has_taken_input() && self.app.tasks.is_empty()
    }

    /// One turn of the loop. Returns false once the user has quit.
    pub async fn step(&mut self) -> Result<bool, B::Error> {
        let tick = self.app.next_tick();
        tokio::select! {
            Some(event) = self.receiver.recv() => self.app.receive(event),
            continuation = self.app.tasks.next() => continuation(&mut self.app),
            () = sleep(tick.unwrap_or_default()), if tick.is_some() => {}
        }
        while let Some(continuation) = self.app.tasks.next().now_or_never() {
            continuation(&mut self.app);
        }
        self.app.catch_up();
        // A key such as Enter acts on rows that the key before it may only just have asked for.
        self.wait_for_rows().await;
        while let Ok(event) = self.receiver.try_recv() {
            self.app.receive(event);
            self.app.catch_up();
            self.wait_for_rows().await;
        }
        if self.app.has_ended() {
            return Ok(false);
        }
        self.terminal.draw(|frame| chrome::draw(&mut self.app, frame))?;
        // Drawing decides how many rows fit, which may call for more.
        self.app.catch_up();
        Ok(true)
    }

    async fn wait_for_rows(&mut self) {
        let deadline = Instant::now() + WAIT_FOR_ROWS;
        while self.app.awaits_rows()
            && let Ok(continuation) = timeout_at(deadline, self.app.tasks.next()).await
        {
            continuation(&mut self.app);
            self.app.catch_up();
        }
    }
}
