//! Steers a running demo environment: experiments, direct writes, quirks and faults.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::de::IgnoredAny;
use tokio_util::sync::CancellationToken;

use super::environment::{Backup, Environment};
use super::json::{Cell, quote};
use super::schema::Column;
use super::table::{Key, Table};
use super::traffic::{Request, Traffic};
use super::{Experiment, Fault, Quirks, messages, scripts};

type Hook = Box<dyn FnMut(&Controls, &Request) + Send>;

pub(super) struct State {
    pub environment: Environment,
    pub traffic: Traffic,
    pub quirks: Quirks,
}

struct Shared {
    origin: String,
    state: Mutex<State>,
    hook: Mutex<Option<Hook>>,
    stopped: CancellationToken,
}

/// Tables go by logical name, columns by Web API name, and rows by `id` (`id/partition` in an elastic table).
/// Values are JSON text, so that digits stay as written.
///
/// # Panics
///
/// Every method but [`Controls::run`] panics on a table, row or column that does not exist, and on invalid JSON.
#[derive(Clone)]
pub struct Controls(Arc<Shared>);

impl Controls {
    pub(super) fn new(origin: String, environment: Environment) -> Self {
        let state = Mutex::new(State { environment, traffic: Traffic::new(), quirks: Quirks::default() });
        Self(Arc::new(Shared { origin, state, hook: Mutex::new(None), stopped: CancellationToken::new() }))
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }

    pub(super) fn stopped(&self) -> &CancellationToken {
        &self.0.stopped
    }

    pub(super) fn call_hook(&self, request: &Request) {
        if let Some(hook) = lock(&self.0.hook).as_mut() {
            hook(self, request);
        }
    }

    /// The origin, with no trailing slash.
    pub fn url(&self) -> &str {
        &self.0.origin
    }

    /// A bearer token that the service accepts.
    pub fn token(&self) -> String {
        self.state().traffic.token.clone()
    }

    /// Runs an experiment on `table`, or on its own tables if that is missing or unsuitable, and says what it did.
    pub fn run(&self, experiment: Experiment, table: Option<&str>) -> String {
        let state = &mut *self.state();
        scripts::run(&mut state.environment, &mut state.traffic, experiment, table)
    }

    /// The `DataToken` that an SDK integration would hold if it had just read the table.
    pub fn token_for(&self, table: &str) -> String {
        self.state().environment.issue_token(table).to_string()
    }

    /// One `RemoteExecutionContext` per line, for the latest 10,000 writes outside finance and operations.
    pub fn messages(&self) -> String {
        messages::json_lines(&self.state().environment)
    }

    /// Every property of every row, nulls included.
    pub fn rows(&self, table: &str) -> BTreeMap<String, BTreeMap<String, String>> {
        let state = self.state();
        let table = state.environment.table(table);
        let properties = |cells: &[Cell]| {
            let raw = |slot: usize| cells[slot].as_deref().unwrap_or("null").to_owned();
            table.columns().map(|(slot, column)| (column.property.clone(), raw(slot))).collect()
        };
        table.rows.iter().map(|(key, row)| (key.to_string(), properties(&row.cells))).collect()
    }

    /// The rows' ids, oldest first.
    pub fn ids(&self, table: &str) -> Vec<String> {
        self.state().environment.table(table).oldest_first().iter().map(Key::to_string).collect()
    }

    /// The id of the row with this primary name.
    pub fn id_of(&self, table: &str, name: &str) -> String {
        let state = self.state();
        let table = state.environment.table(table);
        let key = table.rows.keys().find(|key| table.row_name(key) == name);
        key.unwrap_or_else(|| panic!("{} has no row named {name}", table.name)).to_string()
    }

    pub fn create(&self, table: &str, values: &[(&str, &str)]) -> String {
        let id = self.state().environment.table_mut(table).next_id();
        self.create_with_id(table, &id.to_string(), values)
    }

    pub fn create_with_id(&self, name: &str, id: &str, values: &[(&str, &str)]) -> String {
        let environment = &mut self.state().environment;
        let table = environment.table(name);
        let key = parse_key(id);
        assert!(!table.rows.contains_key(&key), "{name} already has a row {id}");
        let partition = key.partition.as_deref().map(quote);
        let partition = partition.as_deref().map(|raw| ("partitionid", raw));
        let mut cells = vec![None; table.slots.len()];
        for (slot, cell) in parse_values(table, &[values, partition.as_slice()].concat()) {
            cells[slot] = cell;
        }
        let stamp = environment.stamp();
        environment.create(name, key.id, cells, stamp).to_string()
    }

    /// A `modifiedon` among the values replaces the clock's.
    pub fn update(&self, table: &str, id: &str, values: &[(&str, &str)]) {
        self.write(table, id, |environment, key| {
            let changes = parse_values(environment.table(table), values);
            let stamp = environment.stamp();
            environment.update(table, key, changes, stamp);
        });
    }

    /// Uses up row versions, as writes to other tables do, and returns the last of them.
    pub fn skip_versions(&self, count: u64) -> u64 {
        let environment = &mut self.state().environment;
        environment.version += count;
        environment.version
    }

    /// Commits an update that took its version earlier, from [`Controls::skip_versions`].
    pub fn commit_late(&self, table: &str, id: &str, values: &[(&str, &str)], version: u64) {
        self.write(table, id, |environment, key| {
            let changes = parse_values(environment.table(table), values);
            let stamp = environment.stamp();
            environment.update_as_version(table, key, changes, stamp, version);
        });
    }

    /// Changes values with no new version, so that the feed never reports them.
    pub fn update_silently(&self, table: &str, id: &str, values: &[(&str, &str)]) {
        self.write(table, id, |environment, key| {
            environment.drift(table, key, parse_values(environment.table(table), values));
        });
    }

    /// Saves a row without changing it.
    pub fn touch(&self, table: &str, id: &str) {
        self.write(table, id, |environment, key| {
            let stamp = environment.stamp();
            environment.touch(table, key, stamp);
        });
    }

    pub fn delete(&self, table: &str, id: &str) {
        self.write(table, id, |environment, key| {
            let stamp = environment.stamp();
            environment.delete(table, key, stamp);
        });
    }

    /// Removes a row and leaves no deletion.
    pub fn remove_silently(&self, table: &str, id: &str) {
        self.write(table, id, |environment, key| drop(environment.table_mut(table).take(key)));
    }

    fn write(&self, table: &str, id: &str, write: impl FnOnce(&mut Environment, &Key)) {
        let environment = &mut self.state().environment;
        let key = parse_key(id);
        let row = environment.table(table).row(&key).unwrap_or_else(|| panic!("{table} has no row {id}")).into_owned();
        // A generated row has to be held before it can be written.
        environment.table_mut(table).put(key.clone(), row);
        write(environment, &key);
    }

    /// Creates rows modelled on the seeded ones, in one batch with one `modifiedon`, and returns their ids.
    pub fn add_rows(&self, table: &str, count: usize) -> Vec<String> {
        let environment = &mut self.state().environment;
        let stamp = environment.stamp();
        (0..count).map(|model| environment.create_like(table, model, stamp).to_string()).collect()
    }

    /// Adds empty, tracked tables and returns their names.
    pub fn add_tables(&self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.add_wide_table(2)).collect()
    }

    /// Adds an empty, tracked table with `cr1_name` and `cr1_text1` to `cr1_text<columns>`, and returns its name.
    pub fn add_wide_table(&self, columns: usize) -> String {
        self.state().environment.add_made_up_table(columns)
    }

    /// Adds tracked tables of `rows` rows each, and returns their names.
    pub fn add_small_tables(&self, count: usize, rows: usize) -> Vec<String> {
        let names = self.add_tables(count);
        for name in &names {
            self.add_rows(name, rows);
        }
        names
    }

    /// Adds a tracked table whose rows are worked out as they are read, and returns its name. [`Controls::rows`] and
    /// [`Controls::ids`] list only those that have been written since.
    pub fn add_generated_table(&self, label: &str, rows: u64) -> String {
        self.state().environment.add_generated_table(label, rows)
    }

    /// Adds a text column that is null in every row, and writes no row.
    pub fn add_column(&self, table: &str, name: &str) {
        let column = Column { schema: name.to_owned(), label: name.to_owned(), ..Column::default() };
        self.state().environment.table_mut(table).add_column(column);
    }

    pub fn drop_column(&self, table: &str, property: &str) {
        let environment = &mut self.state().environment;
        let table = environment.table_mut(table);
        let slot = slot(table, property);
        table.slots[slot] = None;
    }

    pub fn set_tracking(&self, table: &str, tracked: bool) {
        self.state().environment.table_mut(table).definition.tracked = Some(tracked);
    }

    /// Expires every delta token issued so far for the table, even in the middle of a read.
    pub fn expire_links(&self, table: &str) {
        self.state().environment.expire_tokens(table);
    }

    pub fn backup(&self) -> Backup {
        self.state().environment.backup()
    }

    /// Takes the rows and their versions back to the backup, and leaves no deletions for the rows that go.
    pub fn restore(&self, backup: Backup) {
        self.state().environment.restore(backup);
    }

    /// Gives the environment another `OrganizationId` at the same address.
    pub fn replace_organization(&self) {
        self.state().environment.organization = uuid::Uuid::new_v4();
    }

    /// Refuses every next link issued so far.
    pub fn forget_next_links(&self) {
        self.state().traffic.cursors.clear();
    }

    /// Moves the clock behind `modifiedon` and the age of delta tokens.
    pub fn advance_clock(&self, by: Duration) {
        self.state().environment.clock_offset += jiff::SignedDuration::try_from(by).expect("a step that fits a clock");
    }

    /// Sets that clock, also back.
    pub fn set_clock(&self, time: jiff::Timestamp) {
        self.state().environment.set_clock(time);
    }

    /// Changes the label of every lookup to this user, without writing the rows that hold the lookups.
    pub fn rename_user(&self, name: &str, new_name: &str) {
        self.update("systemuser", &self.id_of("systemuser", name), &[("fullname", &quote(new_name))]);
    }

    /// Makes the user of this name, who is created if need be, the one who is signed in and who writes. Returns the id.
    pub fn set_user(&self, name: &str) -> String {
        let known = self.rows("systemuser").into_iter().find(|(_, user)| user["fullname"] == quote(name));
        let id = known.map_or_else(|| self.create("systemuser", &[("fullname", &quote(name))]), |(id, _)| id);
        self.state().environment.user = parse_key(&id).id;
        id
    }

    /// Stops accepting every bearer token so far, and returns the new one.
    pub fn rotate_token(&self) -> String {
        let traffic = &mut self.state().traffic;
        traffic.other_tokens.clear();
        traffic.revoke(&traffic.token.clone());
        traffic.token.clone()
    }

    /// Accepts this bearer token too.
    pub fn accept_token(&self, token: &str) {
        self.state().traffic.other_tokens.insert(token.to_owned());
    }

    pub fn set_quirks(&self, quirks: Quirks) {
        self.state().quirks = quirks;
    }

    /// Makes every request wait this long.
    pub fn set_delay(&self, delay: Duration) {
        self.state().traffic.speed.delay = delay;
    }

    /// Makes requests for this table's rows wait this long, in place of the general delay.
    pub fn set_table_delay(&self, table: &str, delay: Duration) {
        self.state().traffic.speed.table_delays.insert(table.to_owned(), delay);
    }

    /// Makes each page take as long as its rows would on a stream of this speed.
    pub fn set_rows_per_second(&self, rate: Option<u32>) {
        self.state().traffic.speed.rows_per_second = rate;
    }

    /// Sends `x-ms-dop-hint` with every answer.
    pub fn set_parallelism_hint(&self, hint: Option<u32>) {
        self.state().traffic.speed.parallelism_hint = hint;
    }

    /// The most requests that were in hand at one moment, since [`Controls::clear_requests`].
    pub fn most_requests_at_once(&self) -> usize {
        self.state().traffic.concurrency.highest
    }

    pub fn inject(&self, fault: Fault) {
        self.state().traffic.faults.push(fault);
    }

    pub fn clear_faults(&self) {
        self.state().traffic.faults.clear();
    }

    /// The latest 20,000 requests, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.state().traffic.log.iter().cloned().collect()
    }

    pub fn clear_requests(&self) {
        let traffic = &mut self.state().traffic;
        traffic.log.clear();
        traffic.concurrency.highest = 0;
    }

    /// Calls `hook` before each request is answered, in place of any earlier hook. The whole service waits for it.
    /// It may use every control but this one.
    pub fn on_request(&self, hook: impl FnMut(&Controls, &Request) + Send + 'static) {
        *lock(&self.0.hook) = Some(Box::new(hook));
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn parse_key(id: &str) -> Key {
    Key::parse(id).unwrap_or_else(|| panic!("{id} is not a row id"))
}

fn slot(table: &Table, property: &str) -> usize {
    table.slot(property).unwrap_or_else(|| panic!("{} has no property {property}", table.name))
}

fn parse_values(table: &Table, values: &[(&str, &str)]) -> Vec<(usize, Cell)> {
    let parse = |&(property, raw): &(&str, &str)| {
        assert!(serde_json::from_str::<IgnoredAny>(raw).is_ok(), "{property} needs JSON text, not {raw}");
        (slot(table, property), (raw != "null").then(|| raw.into()))
    };
    values.iter().map(parse).collect()
}
