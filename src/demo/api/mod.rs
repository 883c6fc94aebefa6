//! The HTTP side of the demo: checks each request, then hands it to its endpoint.

mod audit;
mod call;
mod causes;
mod faulty;
mod filter;
mod identity;
mod metadata;
mod paging;
mod plain;
mod reads;
mod remote;
mod render;
mod reply;
mod sizes;

use std::time::Duration;

use axum::extract::State as Shared;
use axum::http::request::Parts;
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use uuid::Uuid;

use super::controls::{Controls, State};
use super::faults::{self, FaultKind};
use super::traffic::Request;
use call::{Call, Resource};
pub use paging::Cursor;
use reply::{Answer, Refusal, Reply};

const MAX_URL_LENGTH: usize = 32_768;

pub async fn handle(Shared(controls): Shared<Controls>, parts: Parts) -> Response {
    if controls.stopped().is_cancelled() {
        return faulty::reset();
    }
    let request = admit(&mut controls.state(), &parts);
    let _in_flight = controls.state().traffic.concurrency.enter();
    controls.call_hook(&request);
    let delay = controls.state().traffic.speed.delay_of(&request);
    wait(delay).await;
    let mut response = respond(&controls, &request).await;
    let date = controls.state().environment.date();
    if let Ok(date) = HeaderValue::try_from(date.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string()) {
        response.headers_mut().insert(header::DATE, date);
    }
    if let Some(hint) = controls.state().traffic.speed.parallelism_hint {
        response.headers_mut().insert("x-ms-dop-hint", hint.into());
    }
    if let Ok(id) = HeaderValue::try_from(Uuid::new_v4().to_string()) {
        response.headers_mut().insert("x-ms-service-request-id", id.clone());
        response.headers_mut().insert("req_id", id);
    }
    response
}

/// A timer of no length would still last until the next tick.
async fn wait(time: Duration) {
    if !time.is_zero() {
        tokio::time::sleep(time).await;
    }
}

/// Describes a request and logs it.
fn admit(state: &mut State, parts: &Parts) -> Request {
    let header = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok());
    let target = parts.uri.path_and_query().map_or("/", |target| target.as_str());
    let resource = Resource::parse(parts.uri.path());
    let names_a_user = |resource: &&Resource| resource.name == "systemusers" && resource.key.is_some();
    let table =
        resource.as_ref().filter(|it| !names_a_user(it)).and_then(|it| state.environment.table_of_set(&it.name));
    let is_page = table.is_some() && resource.is_some_and(|it| it.key.is_none() && it.rest.is_empty());
    let request = Request {
        method: parts.method.to_string(),
        target: target.to_owned(),
        prefer: header("prefer").map(str::to_owned),
        bearer: header("authorization").and_then(|value| value.strip_prefix("Bearer ")).map(str::to_owned),
        table: table.map(|table| table.name.clone()),
        page: is_page.then(|| state.traffic.cursors.get(target).map_or(1, |cursor| cursor.page)),
    };
    state.traffic.record(request.clone());
    request
}

async fn respond(controls: &Controls, request: &Request) -> Response {
    let quirks = controls.state().quirks.clone();
    let fault = {
        let state = &mut *controls.state();
        if controls.url().len() + request.target.len() > state.quirks.max_url_length.unwrap_or(MAX_URL_LENGTH) {
            return Reply::html(414, "Request URL Too Long", "HTTP Error 414. The request URL is too long.")
                .into_response();
        }
        if !state.traffic.accepts(request) {
            return challenge(state, controls.url());
        }
        let fault = faults::due(&mut state.traffic.faults, request);
        if let (Some(FaultKind::TokenExpiry), Some(token)) = (&fault, &request.bearer) {
            state.traffic.revoke(token);
            return challenge(state, controls.url());
        }
        fault
    };
    let call = Call::new(controls.url(), request, fault.as_ref());
    if let Some(FaultKind::Stall(gate)) = &fault {
        gate.hold().await;
    }
    if quirks.all_columns_stall && call.path.ends_with("/EntityDefinitions") && call.option("$expand").is_some() {
        std::future::pending::<()>().await;
    }
    let mut rows = 0;
    let response = faulty::apply(fault.as_ref(), || {
        let answer = match call.path.strip_prefix("/demo/") {
            Some(path) => remote::answer(controls, &call, path),
            None => route(&mut controls.state(), &call),
        };
        let reply = answer.unwrap_or_else(|refusal| refusal.reply(&quirks));
        rows = reply.rows;
        reply
    });
    let sending = controls.state().traffic.speed.time_to_send(rows);
    wait(sending).await;
    response
}

fn challenge(state: &State, origin: &str) -> Response {
    let own = || format!("{origin}/{}/oauth2/authorize", identity::id("tenant"));
    let authority = state.quirks.challenge_authority.clone().unwrap_or_else(own);
    let challenge = format!("Bearer authorization_uri={authority}, resource_id={origin}/");
    (axum::http::StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)]).into_response()
}

fn route(state: &mut State, call: &Call) -> Answer {
    if call.request.method != "GET" {
        return Err(Refusal::new(405, 0, "The demo environment answers only GET requests."));
    }
    let resource = Resource::parse(call.path).ok_or_else(|| Refusal::no_segment(call.path))?;
    call.check_options()?;
    if let Some(answer) = causes::answer(state, call, &resource) {
        return answer;
    }
    match (resource.name.as_str(), &resource.key, resource.rest.as_slice()) {
        ("WhoAmI", _, []) => Ok(identity::who_am_i(state, call)),
        ("RetrieveCurrentOrganization", Some(_), []) => Ok(identity::current_organization(state, call)),
        ("organizations", None, []) => identity::organizations(state, call),
        ("EntityDefinitions", ..) => metadata::answer(state, call, &resource),
        ("RetrieveTotalRecordCount", Some(parameters), []) => sizes::answer(state, call, parameters),
        ("RetrieveRecordChangeHistory", Some(parameters), []) => audit::history(state, call, parameters),
        (set, key, rest) => match (&call.request.table, key, rest) {
            (_, Some(key), []) => reads::row(state, call, set, key),
            (Some(table), None, []) => reads::page(state, call, table),
            (Some(table), None, [last]) if last == "$count" => reads::count(state, call, table),
            (Some(_), _, [segment, ..]) => Err(Refusal::no_segment(segment)),
            _ => Err(Refusal::no_segment(set)),
        },
    }
}
