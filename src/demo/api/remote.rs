//! `/demo/...`: the experiments over HTTP, for `dvdelta demo --serve`.

use serde_json::{Value, json};

use super::call::Call;
use super::reply::{Answer, Refusal, Reply};
use crate::demo::{Controls, Experiment};

const ROUTES: &str = "Use GET /demo/experiments, POST /demo/experiments/{slug}, POST /demo/staging-export, \
    GET /demo/messages or GET /demo/token/{table}.";

pub fn answer(controls: &Controls, call: &Call, path: &str) -> Answer {
    match (call.request.method.as_str(), path.split_once('/').unwrap_or((path, ""))) {
        ("GET", ("experiments", "")) => {
            Ok(Reply::json(Experiment::ALL.iter().copied().map(describe).collect::<Value>().to_string()))
        }
        ("POST", ("experiments", slug)) => {
            let unknown =
                || Refusal::new(404, 0, format!("There is no experiment '{slug}'. GET /demo/experiments lists them."));
            let experiment = Experiment::from_slug(slug).ok_or_else(unknown)?;
            let table = call.option("table").map(|table| known(controls, table)).transpose()?;
            let did = controls.run(experiment, table);
            Ok(Reply::json(json!({"slug": slug, "did": did, "expect": experiment.expect()}).to_string() + "\n"))
        }
        ("POST", ("staging-export", "")) => Ok(Reply::text(controls.staging_export())),
        ("GET", ("messages", "")) => Ok(Reply::text(controls.messages())),
        ("GET", ("token", table)) => Ok(Reply::text(controls.token_for(known(controls, table)?))),
        _ => Err(Refusal::new(404, 0, ROUTES)),
    }
}

fn known<'a>(controls: &Controls, table: &'a str) -> Result<&'a str, Refusal> {
    let exists = controls.state().environment.tables.contains_key(table);
    let unknown =
        || Refusal::new(404, 0, format!("There is no table '{table}'. Give a logical name, such as account."));
    exists.then_some(table).ok_or_else(unknown)
}

fn describe(experiment: Experiment) -> Value {
    json!({
        "slug": experiment.slug(), "title": experiment.title(), "does": experiment.does(),
        "expect": experiment.expect(), "tables": experiment.tables(),
    })
}
