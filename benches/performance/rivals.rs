//! What dvdelta is measured against: a plain download, and a Node script.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;

use crate::columns::{KEY, Shape};
use crate::command::{Run, SCRATCH};
use crate::counts::Counts;
use crate::replay::Replay;
use crate::values::Content;

/// Enough of a page's end to hold its link.
const TAIL_BYTES: usize = 1024;

/// The time to download the baseline and then the first delta, one page after another, keeping nothing.
pub fn download(replay: &Replay, table: &str, shape: Shape) -> [Duration; 2] {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let prefer = format!("odata.track-changes,odata.maxpagesize={}", shape.page_size());
    let mut link = format!("{}/api/data/v9.2/{table}s", replay.url);
    let mut read = async || {
        let started = Instant::now();
        loop {
            let response = client.get(&link).header("Prefer", &prefer).send().await;
            let mut response = response.unwrap().error_for_status().unwrap();
            let mut tail = Vec::new();
            while let Some(chunk) = response.chunk().await.unwrap() {
                tail.extend_from_slice(&chunk[chunk.len().saturating_sub(TAIL_BYTES)..]);
            }
            let tail = String::from_utf8_lossy(&tail);
            link = tail.rsplit('"').nth(1).unwrap().to_owned();
            if !link.contains("$skiptoken") {
                return started.elapsed();
            }
        }
    };
    [(); 2].map(|()| runtime.block_on(read()))
}

#[derive(Deserialize)]
pub struct Script {
    pub rows: usize,
    pub counts: Counts,
    /// In seconds.
    pub baseline: f64,
    pub delta: f64,
    pub peak: Option<u64>,
}

pub fn script(replay: &Replay, table: &str, shape: Shape) -> Script {
    let (ignored, compared): (Vec<_>, Vec<_>) = shape
        .columns()
        .into_iter()
        .partition(|column| matches!(column.content, Content::ModifiedOn | Content::Version));
    let [ignored, compared] = [ignored, compared].map(|list| Vec::from_iter(list.into_iter().map(|it| it.property)));
    let task = json!({
        "serverUrl": replay.url, "collection": format!("{table}s"), "key": KEY, "compared": compared, "ignored": ignored,
        "pageSize": shape.page_size(),
    });
    run_script(&task)
}

pub fn run_script(task: &serde_json::Value) -> Script {
    let mut node = Command::new("node");
    // With room to spare, so that the garbage collector does not hold it back.
    node.args(["--max-old-space-size=8192", "track.mjs", &task.to_string()]);
    let run = Run::of(node.current_dir(installed()).env_remove("http_proxy"));
    Script { peak: run.peak, ..serde_json::from_str(&run.stdout).unwrap() }
}

/// A copy of the script in the target folder, with its one dependency.
fn installed() -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/script");
    let folder = Path::new(SCRATCH).join("script");
    fs::create_dir_all(&folder).unwrap();
    for name in ["package.json", "track.mjs"] {
        fs::copy(source.join(name), folder.join(name)).unwrap();
    }
    if !folder.join("node_modules/dynamics-web-api").exists() {
        let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
        Run::of(Command::new(npm).args(["install", "--ignore-scripts", "--no-audit"]).current_dir(&folder));
    }
    folder
}
