//! The explorer in a pseudo-terminal. A key's time runs from writing it until the screen shows its effect.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::command::{BINARY, Session, TICK, peak_memory, processor_time};

pub const DOWN: &str = "\x1b[B";
pub const HOME: &str = "\x1b[H";
pub const END: &str = "\x1b[F";
pub const ENTER: &str = "\r";
pub const ESCAPE: &str = "\x1b";
pub const BACKSPACE: &str = "\x7f";
pub const F5: &str = "\x1b[15~";

const ROWS: NonZeroU16 = NonZeroU16::new(45).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(160).unwrap();
const FRAME_END: &[u8] = b"\x1b[?25";
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<(Instant, Vec<u8>)>,
    parser: vt100::Parser,
    unfinished: Vec<u8>,
    /// When the last key was written, or else the program started.
    since: Instant,
    drawn: Instant,
    _master: Box<dyn MasterPty + Send>,
}

/// Text as a terminal sends it on a paste.
pub fn pasted(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

impl Terminal {
    pub fn open(session: &Session) -> Self {
        let size = PtySize { rows: ROWS.get(), cols: COLUMNS.get(), ..PtySize::default() };
        let pair = native_pty_system().openpty(size).unwrap();
        let mut command = CommandBuilder::new(BINARY);
        command.arg(session.path());
        command.env("TERM", "xterm-256color");
        session.variables().into_iter().for_each(|(name, value)| command.env(name, value));

        let (mut reader, (sender, output)) = (pair.master.try_clone_reader().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer)
                && sender.send((Instant::now(), buffer[..length].to_vec())).is_ok()
            {}
        });
        let child = pair.slave.spawn_command(command).unwrap();
        let since = Instant::now();
        let keyboard = pair.master.take_writer().unwrap();
        let parser = vt100::Parser::new(ROWS, COLUMNS, 0);
        Self { child, keyboard, output, parser, unfinished: Vec::new(), since, drawn: since, _master: pair.master }
    }

    pub fn screen(&self) -> String {
        self.parser.screen().contents()
    }

    /// Waits until the screen is as `wanted`, and returns the time since the last key.
    #[track_caller]
    pub fn until(&mut self, wanted: impl Fn(&str) -> bool) -> Duration {
        while !wanted(&self.screen()) {
            let Ok((arrived, bytes)) = self.output.recv_timeout(PATIENCE.saturating_sub(self.since.elapsed())) else {
                panic!("The screen never became what was expected:\n{}", self.screen());
            };
            self.unfinished.extend(bytes);
            // A frame ends by showing or hiding the cursor, and half a frame can mislead.
            if let Some(end) = self.unfinished.windows(FRAME_END.len()).rposition(|bytes| bytes == FRAME_END) {
                self.parser.process(self.unfinished.drain(..end).as_slice());
                self.drawn = arrived;
            }
        }
        self.drawn.saturating_duration_since(self.since)
    }

    #[track_caller]
    pub fn press(&mut self, keys: &str, wanted: impl Fn(&str) -> bool) -> Duration {
        assert!(!wanted(&self.screen()), "The screen is as wanted before {keys:?} is pressed:\n{}", self.screen());
        self.since = Instant::now();
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self.until(wanted)
    }

    #[track_caller]
    pub fn press_for(&mut self, keys: &str, text: &str) -> Duration {
        self.press(keys, |screen| screen.contains(text))
    }

    /// The processor time that the explorer uses while it is left alone for this long. Known on Linux only.
    pub fn busy_during(&self, pause: Duration) -> Option<Duration> {
        let used = || processor_time(&self.child.process_id()?.to_string(), 11);
        let before = used();
        std::thread::sleep(pause);
        Some(used()? - before?)
    }

    /// Waits for background work to end.
    pub fn settle(&self) {
        let started = Instant::now();
        while self.busy_during(TICK * 10).is_some_and(|busy| !busy.is_zero()) {
            assert!(started.elapsed() < PATIENCE, "The explorer never came to rest.");
        }
    }

    pub fn peak(&self) -> Option<u64> {
        peak_memory(self.child.process_id()?)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
