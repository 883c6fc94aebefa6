//! The fetch queue: one task that runs commands in order, and a watch's fetches between them.

use std::sync::Arc;
use std::time::Instant;

use super::state::{PendingCommand, Shared, State};
use super::turn::Turn;
use super::{Activity, Command, Event};
use crate::problem::Problem;

enum Next {
    Run(Activity, PendingCommand),
    WaitUntil(Option<Instant>),
}

pub async fn run(shared: Arc<Shared>) {
    let mut is_idle = true;
    while !shared.closed.is_cancelled() {
        let next = take_next(&shared, &mut shared.state());
        match next {
            Next::Run(activity, pending) => {
                is_idle = false;
                Turn::new(&shared, activity, pending.cancel).run(pending.command, pending.reply).await;
            }
            Next::WaitUntil(due) => {
                let has_nothing_left = {
                    let state = shared.state();
                    state.queue.is_empty() && state.watch.is_none()
                };
                if !std::mem::replace(&mut is_idle, has_nothing_left) && has_nothing_left {
                    shared.tell(Event::Idle);
                }
                tokio::select! {
                    () = shared.wake.notified() => {}
                    () = shared.closed.cancelled() => {}
                    () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now).into()), if due.is_some() => {}
                }
            }
        }
    }
}

fn take_next(shared: &Shared, state: &mut State) -> Next {
    // A fetch must see a pause that was sent before it.
    if state.unsaved_edits > 0 {
        return Next::WaitUntil(None);
    }
    let is_connected = state.connection.is_some() && !state.needs_sign_in;
    // A caller who waits for a command is told at once that it needs a sign-in.
    let can_run = |it: &PendingCommand| is_connected || it.reply.is_some() || matches!(it.command, Command::Import(_));
    let due = state.watch.as_ref().map(|watch| watch.due);
    let is_due = due.is_some_and(|due| due <= Instant::now());
    let (activity, pending) = match state.queue.iter().position(can_run).and_then(|index| state.queue.remove(index)) {
        Some(pending) => (activity_of(&pending.command), pending),
        None if is_connected && let Some(watch) = state.watch.as_ref().filter(|_| is_due) => {
            let command = Command::Fetch { note: watch.options.note.clone(), only: watch.options.only.clone() };
            (Activity::Watch, PendingCommand { command, cancel: shared.closed.child_token(), reply: None })
        }
        None if is_connected || (state.queue.is_empty() && !is_due) => return Next::WaitUntil(due),
        None => {
            if !std::mem::replace(&mut state.needs_sign_in, true) {
                shared.tell(Event::NeedsSignIn(not_signed_in()));
            }
            return Next::WaitUntil(None);
        }
    };
    state.running = Some((activity, pending.cancel.clone()));
    shared.tell(Event::Started(activity));
    Next::Run(activity, pending)
}

fn activity_of(command: &Command) -> Activity {
    match command {
        Command::Resync { .. } => Activity::Resync,
        Command::AddTrackers { .. } => Activity::Baseline,
        Command::Record(_) => Activity::Record,
        Command::Import(_) => Activity::Import,
        _ => Activity::Fetch,
    }
}

pub fn not_signed_in() -> Problem {
    Problem::new("You are not signed in.", "Sign in, and it goes on.").needing_sign_in()
}
