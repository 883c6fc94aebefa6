//! `insights` and `causes`.

use jiff::tz::TimeZone;
use tokio_util::sync::CancellationToken;

use super::Outcome;
use super::arguments::{Env, FetchChoice, InsightsFormat, Trackers, Where};
use super::console::{self, Console, say, with_status_line};
use super::selected::Selected;
use super::sign_in::connect_as;
use crate::insight::{Extent, Insights};

use crate::session::Session;
use crate::{causes, export};

pub fn insights(trackers: &Trackers, fetch: Option<u32>, filter: &Where, format: InsightsFormat) -> Outcome {
    let scope = fetch.map_or(FetchChoice::All, FetchChoice::One).scope();
    let selected = Selected::open(trackers, &scope)?;
    let session = &selected.session;
    let cancel = CancellationToken::new();
    let query = selected.query(scope, filter)?;
    let filter = filter.parsed()?;
    let only =
        (!filter.is_empty()).then(|| query.timeline(session, None, &cancel)).transpose()?.map(|it| it.versions());
    let histories: Vec<_> = selected.histories().cloned().collect();
    let insights =
        Insights::gather(session, &histories, Extent { fetch, only: only.as_ref(), filter: filter.text() }, &cancel)?;
    let zone = TimeZone::system();
    match format {
        InsightsFormat::Json => console::print(&export::insights_json(&insights, &zone)),
        InsightsFormat::Text => {
            console::print(&export::insights_text(&insights, &zone))?;
            if insights.causes.asked_at.is_none() && insights.counts.total() > 0 && !session.is_demo() {
                say(
                    "`dvdelta causes` asks the service which steps and flows these writes start, and what ran meanwhile.",
                );
            }
            Ok(())
        }
    }
}

pub async fn causes(console: &Console, trackers: &Trackers, env: &Env, format: InsightsFormat) -> Outcome {
    let session = Session::open(&trackers.session.path)?;
    let histories = session.select_histories(trackers.table.as_deref())?;
    super::fetch::refuse_an_ended_demo(&session)?;
    let last_user = session.last_user()?.map(|user| user.id);
    let connection = connect_as(console, env, Some(session.environment()), last_user).await?;

    let progress = causes::Progress::default();
    let asking = causes::ask(&connection.client, session.path(), histories.clone(), console.cancel(), &progress);
    with_status_line(asking, || progress.in_words()).await?;
    let insights = Insights::gather(&session, &histories, Extent::default(), console.cancel())?;
    console::print(&match format {
        InsightsFormat::Json => export::causes_json(&insights),
        InsightsFormat::Text => export::causes_text(&insights, &TimeZone::system()),
    })?;
    say("The answers are saved in the session, where `insights` and the report use them.");
    Ok(())
}
