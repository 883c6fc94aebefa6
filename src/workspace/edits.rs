//! The edit queue: one thread that saves edits in order, and between them looks out for other processes' writes.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use tokio::sync::oneshot;

use super::state::Shared;
use super::{Edit, Event};
use crate::session::Session;

const LOOK_EVERY: Duration = Duration::from_millis(400);
/// A fill writes all the time, and each change makes a front read its lists again.
const LOOK_DURING_A_FILL: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct PendingEdit {
    pub edit: Edit,
    pub reply: Option<oneshot::Sender<Event>>,
}

/// Runs until it is sent `None`, or until every sender has gone.
pub fn run(shared: &Shared, session: &Session, edits: &Receiver<Option<PendingEdit>>, mut seen: i64) {
    let mut published = 0;
    loop {
        let pause = if shared.state().is_filling() { LOOK_DURING_A_FILL } else { LOOK_EVERY };
        match edits.recv_timeout(pause) {
            Ok(Some(PendingEdit { edit, reply })) => {
                let event = edit.apply(session).map_or_else(|error| Event::Failed(error.into()), |()| Event::Changed);
                shared.change(|state| {
                    state.unsaved_edits -= 1;
                    shared.answer(reply, event);
                });
            }
            // While this workspace fetches, the writes are its own, and only a table that is done is worth showing early.
            Err(RecvTimeoutError::Timeout) if shared.state().running.is_some() => {
                if std::mem::replace(&mut published, shared.progress.published()) != published {
                    shared.tell(Event::Changed);
                }
            }
            Err(RecvTimeoutError::Timeout) => {
                published = shared.progress.published();
                if session.data_version().is_ok_and(|version| std::mem::replace(&mut seen, version) != version) {
                    shared.tell(Event::Changed);
                }
            }
            Ok(None) | Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
