//! Requests for rows: pages of plain and tracked reads, counts, and single rows.

use itertools::Itertools;
use jiff::SignedDuration;
use uuid::Uuid;

use super::call::{Call, named_value};
use super::paging::{Cursor, Entry, Read};
use super::plain::PlainRead;
use super::render::Renderer;
use super::reply::{Answer, Refusal, Reply};
use crate::demo::controls::State;
use crate::demo::environment::RETENTION_DAYS;
use crate::demo::faults::FaultKind;
use crate::demo::json::{Object, array, quote};
use crate::demo::quirks::{MadeToken, Quirks, TokenStamp};
use crate::demo::schema::Kind;
use crate::demo::scripts;
use crate::demo::table::{Key, Table};
use crate::demo::token::DeltaToken;

const OPERATIONS_RETENTION_DAYS: i64 = 10;
const MAX_PAGE_SIZE: usize = 5000;
const MAX_ELASTIC_PAGE_SIZE: usize = 500;
const NEXT_LINK: &str = "@odata.nextLink";

pub fn page(state: &mut State, call: &Call, name: &str) -> Answer {
    let slots = selection(state.environment.table(name), call)?;
    let cursor = match call.option("$skiptoken") {
        Some(_) => resume(state, call, name)?,
        None => Cursor { read: begin(state, call, name)?, page: 1, after: None },
    };
    let is_tracked = !matches!(cursor.read, Read::Plain(_));
    let is_delta = matches!(cursor.read, Read::Delta { .. });
    // A look at the keys alone says nothing about which columns a reader follows.
    if slots.len() > 1 && (is_tracked || !state.environment.table(name).definition.is_tracked()) {
        state.environment.table_mut(name).last_selected = Some(slots.clone());
    }

    let table = state.environment.table(name);
    let quirks = &state.quirks;
    let top = call
        .option("$top")
        .map(|top| top.parse().map_err(|_| Refusal::bad_query("Invalid value for $top.")))
        .transpose()?;
    let largest = if table.definition.is_elastic() { MAX_ELASTIC_PAGE_SIZE } else { MAX_PAGE_SIZE };
    let size = [top, call.page_size(), quirks.max_page_size].into_iter().flatten().fold(largest, usize::min);
    // A read with `$top` has no next link, so it cannot begin with an empty page.
    let paging = Quirks { empty_pages: quirks.empty_pages && top.is_none(), ..quirks.clone() };
    let page = cursor.page_of(table, &paging, size);
    let mut renderer = Renderer::new(state, call, table);
    renderer.omit_nulls = is_delta && quirks.nulls_absent_in_deltas;
    let render = |entry: &Entry| match entry {
        Entry::Row { version, cells } => renderer.row(&mut Object::default(), *version, cells, &slots),
        Entry::Deletion(key) => renderer.deletion(key),
    };
    let entries: Vec<_> = page.entries.iter().map(render).collect();
    let next = page.next.filter(|_| top.is_none());
    let is_empty_delta = is_delta && entries.is_empty() && next.is_none() && cursor.after.is_none();
    let value = (!(is_empty_delta && quirks.empty_delta_without_value)).then(|| array(&entries));
    let context = context(call, table, if is_delta { "/$delta" } else { "" });

    let link = match next {
        _ if matches!(call.fault, Some(FaultKind::LoopingLink)) => Some((NEXT_LINK, call.request.target.clone())),
        Some(next) => Some((NEXT_LINK, next_link(state, call, name, next))),
        None if is_empty_delta && quirks.empty_delta_without_link => None,
        None => delta_link(state, call, name, &cursor).map(|link| ("@odata.deltaLink", link)),
    };
    let mut reply = Reply::json(envelope(state, call, &context, link, value));
    reply.rows = entries.len();
    let applied = [
        (is_tracked && call.prefers_tracking()).then(|| "odata.track-changes".to_owned()),
        call.annotations().map(|list| format!("odata.include-annotations=\"{list}\"")),
        call.page_size().map(|_| format!("odata.maxpagesize={size}")),
    ];
    reply.headers.extend(applied.into_iter().flatten().map(|preference| ("preference-applied", preference)));
    Ok(reply)
}

pub fn count(state: &State, call: &Call, name: &str) -> Answer {
    let table = state.environment.table(name);
    let count = match call.option("$deltatoken") {
        Some(token) => {
            check_tracking(state, call, table)?;
            let since = valid_token(state, table, token)?;
            table.feed.range((since.version + 1, Key::default())..).count()
        }
        None => (table.size() as usize).min(MAX_PAGE_SIZE),
    };
    Ok(Reply::text(format!("{}{count}", if state.quirks.count_with_bom { "\u{feff}" } else { "" })))
}

pub fn row(state: &State, call: &Call, set: &str, key: &str) -> Answer {
    let table = state.environment.table_of_set(set).ok_or_else(|| Refusal::no_segment(set))?;
    let id = named_value(key, &table.definition.key_name()).unwrap_or(key);
    let id: Uuid = id.parse().map_err(|_| Refusal::bad_query("Bad Request - Error in query syntax."))?;
    let partition = named_value(key, "partitionid").or(call.option("partitionId")).map(str::to_owned);
    let slots = selection(table, call)?;
    let missing = || Refusal::new(404, 0x8004_0217, format!("Entity '{}' With Id = {id} Does Not Exist", table.name));
    let row = table.row(&Key { id, partition }).ok_or_else(missing)?;
    let mut object = Object::default();
    object.text("@odata.context", &context(call, table, "/$entity"));
    Ok(Reply::json(Renderer::new(state, call, table).row(&mut object, row.version, &row.cells, &slots)))
}

/// The selected columns, and those that Dataverse adds unasked: the key, and the currency beside money.
fn selection(table: &Table, call: &Call) -> Result<Vec<usize>, Refusal> {
    let Some(list) = call.option("$select") else { return Ok(table.columns().map(|(slot, _)| slot).collect()) };
    let find = |property: &str| table.slot(property).ok_or_else(|| Refusal::no_property(property, &table.name));
    let slots: Vec<_> = list.split(',').map(str::trim).map(find).try_collect()?;
    let has_money = table.columns().any(|(slot, column)| column.kind == Kind::Money && slots.contains(&slot));
    let currency = table.slot("_transactioncurrencyid_value").filter(|_| has_money);
    Ok(slots.into_iter().chain([0]).chain(currency).unique().collect())
}

fn begin(state: &mut State, call: &Call, name: &str) -> Result<Read, Refusal> {
    let table = state.environment.table(name);
    let token = call.option("$deltatoken");
    let ignores_tracking = state.quirks.tracking_off_is_200 && !table.definition.is_tracked();
    if ignores_tracking || (token.is_none() && !call.prefers_tracking()) {
        return PlainRead::parse(table, call).map(Read::Plain);
    }
    check_tracking(state, call, table)?;
    let Some(token) = token else { return Ok(Read::Baseline { started: state.environment.issue_token(name) }) };
    let mut since = valid_token(state, table, token)?;
    match state.quirks.made_token {
        _ if table.issued_versions.contains(&since.version) => {}
        MadeToken::Accepted => {}
        MadeToken::Refused => return Err(invalid_token()),
        MadeToken::IgnoredAsEmpty => since.version = state.environment.version,
        MadeToken::IgnoredAsBaseline => return Ok(Read::Baseline { started: state.environment.issue_token(name) }),
    }
    scripts::repeat_save(&mut state.environment, name);
    crate::demo::night::overwrite_in_turn(&mut state.environment, name);
    let started = state.environment.issue_token(name);
    // A client may keep the older link, as a resync does, and a late commit has to fall below whichever it holds.
    state.environment.table_mut(name).last_token = Some(since);
    Ok(Read::Delta { since, started })
}

fn resume(state: &State, call: &Call, name: &str) -> Result<Cursor, Refusal> {
    let unknown = || Refusal::new(400, 0x8004_112A, "Invalid page number in paging cookie.");
    let cursor = state.traffic.cursors.get(&call.request.target).ok_or_else(unknown)?;
    if let Read::Delta { since, .. } = cursor.read {
        check_expiry(state, state.environment.table(name), since)?;
    }
    Ok(cursor.clone())
}

fn check_tracking(state: &State, call: &Call, table: &Table) -> Result<(), Refusal> {
    if let Some(option) =
        ["$filter", "$orderby", "$expand", "$top"].into_iter().find(|name| call.option(name).is_some())
    {
        let message = format!("The \"{option}\" query parameter isn't supported when Change Tracking is enabled.");
        return Err(Refusal::bad_query(message));
    }
    if !table.definition.is_tracked() {
        return Err(Refusal::new(
            400,
            0x8007_2491,
            format!("Entity {} isn't enabled for change tracking.", table.name),
        ));
    }
    if state.quirks.tracking_forbidden {
        return Err(Refusal::no_privilege(state.environment.user, &format!("prvRead{}", table.definition.schema)));
    }
    Ok(())
}

fn valid_token(state: &State, table: &Table, text: &str) -> Result<DeltaToken, Refusal> {
    let token = DeltaToken::parse(text)
        .filter(|token| token.version <= state.environment.version || state.quirks.future_tokens_accepted);
    let token = token.ok_or_else(invalid_token)?;
    check_expiry(state, table, token).map(|()| token)
}

fn invalid_token() -> Refusal {
    Refusal::invalid_argument("The data version is not valid.")
}

fn check_expiry(state: &State, table: &Table, token: DeltaToken) -> Result<(), Refusal> {
    let days = if table.definition.is_operations() { OPERATIONS_RETENTION_DAYS } else { RETENTION_DAYS };
    let is_old = state.environment.now().duration_since(token.issued) > SignedDuration::from_hours(24 * days);
    if is_old || token.version < table.oldest_valid_version {
        Err(Refusal::expired(state.quirks.expiry))
    } else {
        Ok(())
    }
}

/// This request's path and query, less the named options, and then `option`.
fn link(call: &Call, without: &[&str], option: &str) -> String {
    let is_kept =
        |pair: &&str| url::form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| !without.contains(&&*name));
    format!("{}?{}", call.path, call.query.split('&').filter(is_kept).chain([option]).join("&"))
}

fn next_link(state: &mut State, call: &Call, name: &str, next: Cursor) -> String {
    let last = next.after.as_ref().map_or_else(Uuid::nil, |(_, key)| key.id);
    let tracking = if matches!(next.read, Read::Plain(_)) { "False" } else { "True" };
    // `first` is random, so that no two reads share a link.
    let page = next.page;
    let previous = next.page - 1;
    let first = Uuid::new_v4();
    let skiptoken = format!(
        "$skiptoken=%3Ccookie%20pagenumber=%22{page}%22%20pagingcookie=%22%253ccookie%2520page%253d%2522{previous}%2522\
         %253e%253c{name}id%2520last%253d%2522%257b{last:X}%257d%2522%2520first%253d%2522%257b{first:X}%257d%2522%2520\
         %252f%253e%253c%252fcookie%253e%22%20istracking=%22{tracking}%22%20/%3E"
    );
    let target = link(call, &["$skiptoken"], &skiptoken);
    state.traffic.cursors.insert(target.clone(), next);
    target
}

fn delta_link(state: &mut State, call: &Call, name: &str, cursor: &Cursor) -> Option<String> {
    let quirks = &state.quirks;
    let started = match cursor.read {
        Read::Plain(_) => return None,
        Read::Baseline { .. } if quirks.no_link_with_annotations && call.annotations().is_some() => return None,
        _ if quirks.tracking_needed_on_next_links && cursor.page > 1 && !call.prefers_tracking() => return None,
        Read::Baseline { started } | Read::Delta { started, .. } => started,
    };
    let token = if quirks.token_stamp == TokenStamp::Start { started } else { state.environment.issue_token(name) };
    Some(link(call, &["$skiptoken", "$deltatoken"], &format!("$deltatoken={}", token.encoded())))
}

fn context(call: &Call, table: &Table, suffix: &str) -> String {
    let columns = call.option("$select").map(|list| format!("({list})")).unwrap_or_default();
    call.context(&format!("{}{columns}{suffix}", table.definition.set))
}

fn envelope(state: &State, call: &Call, context: &str, link: Option<(&str, String)>, value: Option<String>) -> String {
    let origin = if let Some(FaultKind::ForeignLink(origin)) = call.fault { origin } else { call.origin };
    let link = link.map(|(key, target)| (key, quote(&format!("{origin}{target}"))));
    let mut members = [link, value.map(|value| ("value", value))];
    if state.quirks.links_after_value {
        members.reverse();
    }
    let mut object = Object::default();
    object.text("@odata.context", context);
    if call.wants("Microsoft.Dynamics.CRM.totalrecordcount") {
        object.raw("@Microsoft.Dynamics.CRM.totalrecordcount", "-1");
        object.raw("@Microsoft.Dynamics.CRM.totalrecordcountlimitexceeded", "false");
    }
    for (key, raw) in members.into_iter().flatten() {
        object.raw(key, &raw);
    }
    object.finish()
}
