//! `demo --serve`.

use super::Outcome;
use super::console::{self, Console, say};
use crate::demo::{Experiment, Service};
use crate::problem::Problem;

pub async fn serve(console: &Console) -> Outcome {
    let service = Service::start().await.map_err(Problem::no_loopback)?;
    let url = service.url();
    let cancel = console.cancel();
    console::print(&format!("URL={url}\nDVDELTA_TOKEN={}\n", service.token()))?;
    say("The demo environment is running. Ctrl+C stops it. To run an experiment:");
    say(&format!("  curl -X POST -H \"Authorization: Bearer $DVDELTA_TOKEN\" {url}/demo/experiments/NAME"));
    say("Add ?table=account to choose its table. The names are:");
    for experiment in Experiment::ALL {
        say(&format!("  {:<26} {}", experiment.slug(), experiment.does()));
    }
    cancel.cancelled().await;
    Ok(())
}
