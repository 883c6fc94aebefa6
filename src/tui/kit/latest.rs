//! A read that follows what is on screen. One runs at a time, and the newest request wins.

use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::ui::Ui;
use crate::problem::Problem;

/// `K` is everything that the value depends on. A request that failed is not made again, so its error shows once.
pub struct Latest<K, T> {
    requested: Option<K>,
    running: Option<Running<T>>,
    is_urgent: bool,
}

struct Running<T> {
    result: oneshot::Receiver<Result<T, Problem>>,
    /// `None` once the result is no longer wanted.
    cancel: Option<DropGuard>,
    _pending: TaskTrackerToken,
    _urgent: Option<TaskTrackerToken>,
}

impl<K, T> Default for Latest<K, T> {
    fn default() -> Self {
        Self { requested: None, running: None, is_urgent: false }
    }
}

impl<K: PartialEq, T: Send + 'static> Latest<K, T> {
    /// For a value that usually arrives at once, and without which a frame would flicker.
    pub fn urgent() -> Self {
        Self { is_urgent: true, ..Self::default() }
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Call this on every update. It starts `read` off the loop when `key` has changed, and returns its value once.
    /// With no key, nothing is wanted.
    pub fn request(
        &mut self,
        ui: &Ui,
        key: Option<K>,
        read: impl FnOnce(&CancellationToken) -> Result<T, Problem> + Send + 'static,
    ) -> Option<T> {
        if let Some(running) = &mut self.running {
            if self.requested != key {
                running.cancel = None;
                self.requested = None;
            }
            let result = running.result.try_recv();
            if matches!(result, Err(TryRecvError::Empty)) {
                return None;
            }
            if self.running.take()?.cancel.is_some() {
                ui.redraw();
                return ui.ok_or_show(result.ok()?);
            }
        }
        if key.is_some() && self.requested != key {
            self.running = Some(self.start(ui, read));
        }
        self.requested = key;
        None
    }

    fn start(
        &self,
        ui: &Ui,
        read: impl FnOnce(&CancellationToken) -> Result<T, Problem> + Send + 'static,
    ) -> Running<T> {
        let (sender, result) = oneshot::channel();
        let token = CancellationToken::new();
        let cancel = Some(token.clone().drop_guard());
        let changed = ui.changed();
        tokio::task::spawn_blocking(move || {
            let _ = sender.send(read(&token));
            changed.notify_one();
        });
        let _urgent = self.is_urgent.then(|| ui.urgent().token());
        Running { result, cancel, _pending: ui.pending().token(), _urgent }
    }
}
