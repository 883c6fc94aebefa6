//! Running the binary on the rig's session.

use std::process::{Command, Output};

use super::Rig;

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: status.code().unwrap(), out: text(stdout), err: text(stderr) }
    }
}

impl Rig {
    /// `line` is split at spaces, with `+` for a space within an argument and `ENV` for the service's address.
    pub fn arguments(&self, line: &str) -> Vec<String> {
        line.split(' ').map(|word| word.replace('+', " ").replace("ENV", self.service.url())).collect()
    }

    fn on_session(&self, line: &str) -> Command {
        self.command(self.arguments(&format!("{line} --session test.dvdelta")))
    }

    pub fn run(&self, line: &str) -> Ran {
        self.on_session(line).output().unwrap().into()
    }

    /// A limit on the size of files stands in for a full disk. A block is 512 or 1,024 bytes, depending on the shell.
    #[cfg(unix)]
    pub fn run_with_files_up_to(&self, blocks: u64, line: &str) -> Ran {
        let unlimited = self.on_session(line);
        let mut limited = Command::new("sh");
        limited.args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\""), "sh"]);
        limited.arg(unlimited.get_program()).args(unlimited.get_args()).current_dir(&self.folder);
        limited.envs(unlimited.get_envs().filter_map(|(name, value)| Some((name, value?)))).output().unwrap().into()
    }

    #[track_caller]
    pub fn succeeds(&self, line: &str) -> Ran {
        let ran = self.run(line);
        assert_eq!(ran.code, 0, "{line}: {}", ran.err);
        ran
    }

    #[track_caller]
    pub fn fails(&self, line: &str, code: i32, says: &str) {
        let ran = self.run(line);
        assert!(ran.code == code && ran.err.contains(says) && ran.out.is_empty(), "{line}: {ran:?}");
    }
}
