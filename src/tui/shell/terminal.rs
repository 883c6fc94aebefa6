//! Taking over the real terminal, and giving it back however the program ends.

use std::io::{self, BufWriter, Stdout};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event,
};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use tokio::sync::mpsc::UnboundedSender;

use super::input::InputNormaliser;

/// The user's choice, which outlasts a suspension.
static CAPTURES_MOUSE: AtomicBool = AtomicBool::new(true);

pub struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        restore();
    }
}

pub fn enter() -> io::Result<(Restore, Terminal<CrosstermBackend<BufWriter<Stdout>>>)> {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
        // Also for a background task: the loop must not go on drawing over the message. Sessions survive any exit.
        std::process::exit(1);
    }));
    let guard = Restore;
    take_over()?;
    Ok((guard, Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?))
}

fn take_over() -> io::Result<()> {
    enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen)?;
    set_mouse_mode(CAPTURES_MOUSE.load(Relaxed));
    // On Windows, crossterm delivers a paste as keys whatever the mode, and the mode can alter Enter.
    if cfg!(unix) {
        execute!(io::stdout(), EnableBracketedPaste)?;
    }
    Ok(())
}

pub fn capture_mouse(on: bool) {
    CAPTURES_MOUSE.store(on, Relaxed);
    set_mouse_mode(on);
}

fn set_mouse_mode(on: bool) {
    // Everything works by keyboard, so a terminal without a mouse is no error.
    let _ = if on { execute!(io::stdout(), EnableMouseCapture) } else { execute!(io::stdout(), DisableMouseCapture) };
}

pub fn ring_bell() {
    let _ = execute!(io::stdout(), crossterm::style::Print('\u{7}'));
}

fn restore() {
    set_mouse_mode(false);
    if cfg!(unix) {
        let _ = execute!(io::stdout(), DisableBracketedPaste);
    }
    let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show);
    let _ = disable_raw_mode();
}

/// Reads the terminal on a thread of its own. When the terminal goes away, so does the sender, which ends the loop.
pub fn forward_input(sender: UnboundedSender<Option<Event>>) {
    let read_burst = |normaliser: &InputNormaliser| -> io::Result<Vec<Event>> {
        let mut burst = vec![event::read()?];
        while event::poll(normaliser.wait_for_more(&burst))? {
            burst.push(event::read()?);
        }
        Ok(burst)
    };
    std::thread::spawn(move || {
        let mut normaliser = InputNormaliser::new(cfg!(windows));
        while let Ok(burst) = read_burst(&normaliser) {
            for event in normaliser.clean(burst) {
                // In raw mode the terminal does not turn Ctrl+Z into a signal.
                #[cfg(unix)]
                if event == Event::Key(crate::tui::kit::Key::Ctrl('z').into()) {
                    let _ = signal_hook::low_level::raise(signal_hook::consts::SIGTSTP);
                    continue;
                }
                let _ = sender.send(Some(event));
            }
        }
        let _ = sender.send(None);
    });
}

#[cfg(unix)]
pub async fn told_to_stop() {
    use tokio::signal::unix::{SignalKind, signal};
    let kinds = [SignalKind::terminate(), SignalKind::hangup(), SignalKind::interrupt(), SignalKind::quit()];
    let arrivals = kinds.map(|kind| Box::pin(async move { arrival(signal(kind), async |it| it.recv().await).await }));
    futures_util::future::select_all(arrivals).await;
}

#[cfg(windows)]
pub async fn told_to_stop() {
    use tokio::signal::windows::{ctrl_break, ctrl_close};
    tokio::select! {
        () = arrival(ctrl_break(), async |it| it.recv().await) => {}
        () = arrival(ctrl_close(), async |it| it.recv().await) => {}
    }
}

/// Gives the terminal back for each suspension, and calls `resumed` with it taken over again and blank.
#[cfg(unix)]
pub async fn suspend_when_told(resumed: impl Fn()) -> io::Error {
    use signal_hook::consts::{SIGSTOP, SIGTSTP};
    use tokio::signal::unix::{SignalKind, signal};
    let suspending = async {
        let mut requests = signal(SignalKind::from_raw(SIGTSTP))?;
        loop {
            requests.recv().await;
            restore();
            signal_hook::low_level::raise(SIGSTOP)?;
            take_over()?;
            resumed();
        }
    };
    let Err::<std::convert::Infallible, _>(error) = suspending.await;
    error
}

#[cfg(windows)]
pub async fn suspend_when_told(_: impl Fn()) -> io::Error {
    std::future::pending().await
}

/// Never ends for a signal that cannot be listened for.
async fn arrival<S>(listener: io::Result<S>, receive: impl AsyncFnOnce(&mut S) -> Option<()>) {
    match listener {
        Ok(mut listener) => drop(receive(&mut listener).await),
        Err(_) => std::future::pending().await,
    }
}
