//! Running a program as a child process, for its time and its peak memory.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::counts::{Counts, count};
use crate::replay::Replay;

pub const BINARY: &str = env!("CARGO_BIN_EXE_dvdelta");
pub const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
/// The kernel keeps the peak, so only what a process adds in its last moments can escape.
const MEMORY_POLL: Duration = Duration::from_millis(5);
pub const TICK: Duration = Duration::from_millis(10);

pub struct Run {
    pub time: Duration,
    /// In bytes. Known on Linux only.
    pub peak: Option<u64>,
    pub stdout: String,
}

impl Run {
    /// Panics unless the program succeeds.
    pub fn of(command: &mut Command) -> Self {
        Self::exiting_with(0, command)
    }

    pub fn exiting_with(code: i32, command: &mut Command) -> Self {
        let started = Instant::now();
        let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let child = child.unwrap_or_else(|error| panic!("Cannot start {:?}: {error}", command.get_program()));
        let (process, (running, ended)) = (child.id(), mpsc::channel::<()>());
        let watcher = std::thread::spawn(move || {
            let ticks = std::iter::repeat_with(|| ended.recv_timeout(MEMORY_POLL));
            ticks.take_while(|tick| *tick == Err(RecvTimeoutError::Timeout)).filter_map(|_| peak_memory(process)).max()
        });
        let output = child.wait_with_output().unwrap();
        let time = started.elapsed();
        drop(running);
        assert!(output.status.code() == Some(code), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        Self { time, peak: watcher.join().unwrap(), stdout: String::from_utf8(output.stdout).unwrap() }
    }

    /// The run with the median time, and the highest peak of them all.
    pub fn median(runs: impl IntoIterator<Item = Self>) -> Self {
        let mut runs = Vec::from_iter(runs);
        runs.sort_by_key(|run| run.time);
        Self { peak: runs.iter().filter_map(|run| run.peak).max(), ..runs.swap_remove(runs.len() / 2) }
    }

    #[track_caller]
    pub fn saying(self, expected: &str) -> Self {
        assert!(self.stdout.contains(expected), "Expected \"{expected}\" in: {:.2000}", self.stdout);
        self
    }

    #[track_caller]
    pub fn counting(self, expected: &Counts) -> Self {
        self.saying(&format!(": {}\n", expected.in_words()))
    }
}

/// User and system time, from this place among the fields that follow the name in `/proc/PROCESS/stat`. Known on Linux only.
pub fn processor_time(process: &str, place: usize) -> Option<Duration> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let user_and_system = stat.rsplit_once(')')?.1.split_whitespace().skip(place).take(2);
    user_and_system.map(|ticks| Some(TICK * ticks.parse::<u32>().ok()?)).sum()
}

/// Of all the child processes that have ended.
pub fn children_processor_time() -> Duration {
    processor_time("self", 13).unwrap_or_default()
}

pub fn peak_memory(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}

/// A session file in a folder of its own, which is also dvdelta's home.
pub struct Session {
    folder: TempDir,
    url: String,
}

impl Session {
    pub fn new(replay: &Replay) -> Self {
        Self::at(&replay.url)
    }

    pub fn at(url: &str) -> Self {
        Self { folder: TempDir::new_in(SCRATCH).unwrap(), url: url.to_owned() }
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn path(&self) -> PathBuf {
        self.beside("bench.dvdelta")
    }

    pub fn bytes(&self) -> u64 {
        fs::metadata(self.path()).unwrap().len()
    }

    pub fn variables(&self) -> [(&'static str, std::ffi::OsString); 3] {
        [
            ("DVDELTA_HOME", self.beside("home").into()),
            ("DVDELTA_TOKEN", "token".into()),
            ("DVDELTA_THEME", "dark".into()),
        ]
    }

    /// `arguments` are separated by spaces, and paths among them are relative to the session's folder.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments.split_whitespace()).arg("--session").arg(self.path());
        command.envs(self.variables()).current_dir(&self.folder);
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// `table` may be followed by options.
    pub fn baseline(&self, table: &str, rows: usize) -> Run {
        let run = self.run(&format!("baseline {table} --env {} --format summary", self.url));
        run.saying(&format!(": {}\n", count(rows, "row")))
    }

    pub fn fetch(&self, expected: &Counts) -> Run {
        self.run("fetch --format summary").counting(expected)
    }
}
