//! `reconcile`, through the binary, against sessions of the demo environment.

mod causes;
mod files;
mod generated;
mod outputs;
mod pairing;

use std::fs;

use itertools::Itertools;
use serde_json::Value;

use crate::support::Rig;

struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl Ran {
    fn lines(&self) -> Vec<Value> {
        assert_eq!(self.code, if self.out.is_empty() { 0 } else { 4 }, "{}", self.err);
        self.out.lines().map(|line| line.parse().unwrap()).collect()
    }

    /// Each mismatch as `key status columns cause fetch`, without what it lacks, and sorted.
    fn briefly(&self) -> Vec<String> {
        let brief = |line: &Value| {
            let word = |name: &str| Some(line[name].to_string().replace('"', "")).filter(|word| word != "null");
            let columns = line["changes"].as_object().unwrap().keys().cloned();
            let words = [word("key"), word("status")].into_iter().flatten().chain(columns);
            words.chain(word("cause")).chain(word("fetch")).join(" ")
        };
        self.lines().iter().map(brief).sorted().collect()
    }

    #[track_caller]
    fn says(&self, code: i32, words: &str) -> &Self {
        let said = format!("{}{}", self.out, self.err);
        assert!(self.code == code && said.contains(words), "exit {}: {said}", self.code);
        self
    }
}

fn run(rig: &Rig, arguments: &[&str]) -> Ran {
    let output = rig.command([arguments, &["--session", "test.dvdelta"]].concat()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

fn reconcile_file(rig: &Rig, name: &str, options: &[&str]) -> Ran {
    run(rig, &[&["reconcile", name, "--format", "jsonl"], options].concat())
}

fn save(rig: &Rig, name: &str, content: impl AsRef<[u8]>) {
    fs::write(rig.folder.path().join(name), content).unwrap();
}

fn reconcile(rig: &Rig, content: impl AsRef<[u8]>, options: &[&str]) -> Ran {
    save(rig, "target.csv", content);
    reconcile_file(rig, "target.csv", options)
}

/// An environment whose only accounts are these, each given as JSON by property. Returns their ids too.
fn with_accounts(rows: &[Value]) -> (Rig, Vec<String>) {
    let rig = Rig::new();
    rig.service.ids("account").iter().for_each(|id| rig.service.remove_silently("account", id));
    let ids = rows.iter().map(|row| create(&rig, row)).collect();
    (rig, ids)
}

fn create(rig: &Rig, row: &Value) -> String {
    let values = row.as_object().unwrap().iter().map(|(name, value)| (name.as_str(), value.to_string())).collect_vec();
    rig.service.create("account", &values.iter().map(|(name, value)| (*name, value.as_str())).collect_vec())
}

const BY_NUMBER: &[&str] = &["--key", "accountnumber"];
