//! "A noisy night": much traffic from automation, and a few edits by people among it.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use serde_json::json;
use uuid::Uuid;

use super::edits;
use super::environment::{Environment, Stamp, user};
use super::json::{Cell, text_cell};
use super::table::Key;

const SYNC: &str = "# ERP Sync";
const MARKETING: &str = "# Marketing Journeys";
const SHOP: &str = "# Web Shop";
const SALES_MANAGER: u64 = 2;
const CREDIT_CONTROLLER: u64 = 3;
/// The first accounts are left to people, and these few after them to two systems that overwrite each other.
const EDITED_BY_PEOPLE: usize = 4;
const FOUGHT_OVER: usize = 3;
const ROUNDS_OF_THE_LOOP: u32 = 4;

struct Night<'a> {
    environment: &'a mut Environment,
    start: Timestamp,
}

pub fn run(environment: &mut Environment) -> String {
    for table in ["account", "contact"] {
        while environment.table(table).rows.len() < 40 {
            let stamp = environment.stamp();
            environment.create_like(table, 0, stamp);
        }
    }
    let now = ZonedDateTime::new(environment.now(), TimeZone::system());
    // The last night that is over.
    let midnight = (&now - SignedDuration::from_hours(8)).start_of_day().map_or(now.timestamp(), |day| day.timestamp());
    let mut night = Night { environment, start: midnight };
    let accounts = night.environment.table("account").oldest_first();
    let contacts = night.environment.table("contact").oldest_first();
    let synced = &accounts[EDITED_BY_PEOPLE + FOUGHT_OVER..accounts.len() - 1];
    let saved = &contacts[EDITED_BY_PEOPLE..32];

    night.job("Nightly rate load", "account", 119, 3);
    let sync = application_user(night.environment, SYNC);
    for (key, second) in synced.iter().zip((0..).step_by(3)) {
        night.edit("account", key, "exchangerate", night.stamp(sync, 120, second));
    }
    let marketing = text_cell(&application_user(night.environment, MARKETING).to_string());
    for (key, second) in saved.iter().zip((0..).step_by(3)) {
        let stamp = night.stamp(user(SALES_MANAGER), 270, second);
        write(night.environment, "contact", key, "_modifiedonbehalfby_value", marketing.clone(), stamp);
    }
    night.edit("account", &accounts[0], "creditlimit", night.stamp(user(CREDIT_CONTROLLER), 412, 0));
    night.edit("account", &accounts[1], "telephone1", night.stamp(user(SALES_MANAGER), 431, 0));
    night.edit("contact", &contacts[0], "jobtitle", night.stamp(user(SALES_MANAGER), 447, 0));
    let stamp = Stamp { user: user(CREDIT_CONTROLLER), ..night.environment.stamp() };
    night.environment.delete("account", &accounts[accounts.len() - 1], stamp);
    night.environment.loop_rounds = ROUNDS_OF_THE_LOOP;
    format!(
        "Last night {SYNC} wrote {} accounts, {MARKETING} saved {} contacts, and people made 4 changes. Two systems \
         will overwrite each other before each of the next {ROUNDS_OF_THE_LOOP} fetches.",
        synced.len(),
        saved.len()
    )
}

/// Lets one of the two systems put its own phone numbers back, just before a delta of the accounts is read.
pub fn overwrite_in_turn(environment: &mut Environment, table: &str) {
    if table != "account" || environment.loop_rounds == 0 {
        return;
    }
    environment.loop_rounds -= 1;
    let is_shops_turn = environment.loop_rounds.is_multiple_of(2);
    let user = application_user(environment, if is_shops_turn { SHOP } else { SYNC });
    let keys = environment.table(table).oldest_first();
    for (number, key) in keys.iter().enumerate().skip(EDITED_BY_PEOPLE).take(FOUGHT_OVER) {
        let phone = format!("{}555-017{number}", if is_shops_turn { "" } else { "+1 " });
        let stamp = Stamp { user, ..environment.stamp() };
        write(environment, table, key, "telephone1", text_cell(&phone), stamp);
    }
}

impl Night<'_> {
    fn stamp(&self, user: Uuid, minute: i64, second: i64) -> Stamp {
        Stamp { user, at: self.start + SignedDuration::from_secs(minute * 60 + second) }
    }

    fn edit(&mut self, name: &str, key: &Key, property: &str, stamp: Stamp) {
        let table = self.environment.table(name);
        let changes = edits::changes(table, key, table.slot(property).as_slice());
        self.environment.update(name, key, changes, stamp);
    }

    fn job(&mut self, name: &str, table: &str, minute: i64, minutes: i64) {
        let [started, completed] = [minute, minute + minutes].map(|minute| self.stamp(Uuid::nil(), minute, 0).at);
        self.environment.jobs.push(json!({
            "name": name, "operationtype": 10, "primaryentitytype": table, "startedon": started, "completedon": completed,
        }));
    }
}

fn write(environment: &mut Environment, table: &str, key: &Key, property: &str, cell: Cell, stamp: Stamp) {
    let changes = environment.table(table).slot(property).map(|slot| (slot, cell)).into_iter().collect();
    environment.update(table, key, changes, stamp);
}

/// Creates the user if need be.
fn application_user(environment: &mut Environment, name: &str) -> Uuid {
    let users = environment.table_mut("systemuser");
    if let Some(key) = users.rows.keys().find(|key| users.row_name(key) == name) {
        return key.id;
    }
    let mut cells = vec![None; users.slots.len()];
    for (property, text) in [("fullname", name), ("title", "Application user")] {
        if let Some(slot) = users.slot(property) {
            cells[slot] = text_cell(text);
        }
    }
    let id = users.next_id();
    let stamp = environment.stamp();
    environment.create("systemuser", id, cells, stamp).id
}
