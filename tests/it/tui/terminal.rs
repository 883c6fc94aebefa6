//! The real binary in a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    modes_before: String,
    _home: tempfile::TempDir,
}

impl Terminal {
    fn demo() -> Self {
        let home = tempfile::tempdir().unwrap();
        let pty = native_pty_system().openpty(PtySize { rows: 24, cols: 80, ..PtySize::default() }).unwrap();
        let modes_before = format!("{:?}", pty.master.get_termios());
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_dvdelta"));
        command.arg("demo");
        command.env("DVDELTA_HOME", home.path());
        let child = pty.slave.spawn_command(command).unwrap();
        let mut reader = pty.master.try_clone_reader().unwrap();
        let (sender, output) = channel();
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut chunk) {
                let _ = sender.send(chunk[..length].to_vec());
            }
        });
        let parser = vt100::Parser::new(24.try_into().unwrap(), 80.try_into().unwrap(), 0);
        Self {
            child,
            keyboard: pty.master.take_writer().unwrap(),
            master: pty.master,
            output,
            parser,
            modes_before,
            _home: home,
        }
    }

    fn wait_until(&mut self, done: impl Fn(&vt100::Screen) -> bool) {
        while !done(self.parser.screen()) {
            let chunk = self.output.recv_timeout(Duration::from_secs(120));
            self.parser.process(&chunk.unwrap_or_else(|_| panic!("stuck at:\n{}", self.parser.screen().contents())));
        }
    }

    fn at(&mut self, text: &str, keys: &str) {
        self.wait_until(|screen| screen.contents().contains(text));
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.process_id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    fn assert_restored(&mut self) {
        self.wait_until(|screen| !screen.alternate_screen() && !screen.hide_cursor());
        assert!(self.child.wait().unwrap().success());
        let screen = self.parser.screen();
        assert!(!screen.bracketed_paste() && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None);
        assert_eq!(format!("{:?}", self.master.get_termios()), self.modes_before);
    }
}

#[test]
fn a_newcomer_follows_the_hints_to_an_unchanged_row() {
    let mut terminal = Terminal::demo();
    terminal.at("Press Enter to track", "\r");
    terminal.at("Press Enter to compare all columns", "\r");
    terminal.at("press e to change something", "e");
    terminal.at("A busy morning", "\r");
    terminal.at("F5.", "\x1b[15~");
    terminal.at("Ines Duarte", "q");
    terminal.assert_restored();
}

#[test]
fn the_terminal_is_restored_after_a_signal() {
    let mut terminal = Terminal::demo();
    terminal.at("Pick a table", "");
    assert!(terminal.parser.screen().alternate_screen());
    terminal.signal("TERM");
    terminal.assert_restored();
}

#[test]
fn suspending_gives_the_terminal_back_and_resuming_draws_again() {
    let mut terminal = Terminal::demo();
    terminal.at("Pick a table", "\x1a");
    terminal.wait_until(|screen| !screen.alternate_screen() && !screen.hide_cursor());
    // The process stops a moment after it has restored the screen, and an earlier SIGCONT would be lost.
    while !terminal.parser.screen().alternate_screen() {
        terminal.signal("CONT");
        terminal.output.try_iter().for_each(|chunk| terminal.parser.process(&chunk));
    }
    terminal.at("Pick a table", "\x11");
    terminal.assert_restored();
}
