//! What happens during "A night's watch": a few edits by people, a burst from an integration, and an outage.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use super::json::quote;
use super::{CUSTOMERS, Controls, Experiment, Fault};

const SYNC: &str = "# ERP Sync";
const SHOP: &str = "# Web Shop";
const SALES_MANAGER: &str = "Sam Whitlock";
const CONSULTANT: &str = "Dana Ruiz";
const SYNCED_ACCOUNTS: usize = 300;
const SECONDS_AN_ACCOUNT: i64 = 8;
const OUTAGE: Range<SignedDuration> = at(3, 10)..at(4, 20);

type Write = Box<dyn FnOnce(&Controls) + Send>;

/// A time of the night, from its start at 18:00.
const fn at(hour: i64, minute: i64) -> SignedDuration {
    SignedDuration::from_mins((hour + 6) % 24 * 60 + minute)
}

pub struct WatchedNight {
    controls: Controls,
    start: Timestamp,
    /// Each with its time and its writer. The next is last.
    writes: Vec<(SignedDuration, &'static str, Write)>,
}

impl WatchedNight {
    pub const TABLES: [&str; 6] = ["account", "contact", "task", CUSTOMERS, "lead", "opportunity"];
    /// The one column of the accounts that the burst writes.
    pub const SYNCED_COLUMN: &str = "exchangerate";
    pub const STARTS_AT_HOUR: i8 = 18;
    pub const LENGTH: SignedDuration = at(8, 0);

    /// Sets the clock of an environment that nobody has used yet back to `start`.
    pub fn begin(controls: Controls, start: Timestamp) -> Self {
        controls.set_clock(start - SignedDuration::from_hours(1));
        controls.add_rows("account", SYNCED_ACCOUNTS.saturating_sub(controls.ids("account").len()));
        controls.set_clock(start);
        let mut night = Self { controls, start, writes: Vec::new() };
        night.plan_burst();
        night.plan_the_rest();
        night.writes.sort_by_key(|(time, ..)| std::cmp::Reverse(*time));
        night
    }

    fn plan(&mut self, time: SignedDuration, user: &'static str, write: impl FnOnce(&Controls) + Send + 'static) {
        self.writes.push((time, user, Box::new(write)));
    }

    fn plan_edit(
        &mut self,
        time: SignedDuration,
        user: &'static str,
        [table, row, property]: [&'static str; 3],
        json: String,
    ) {
        self.plan(time, user, move |controls| {
            controls.update(table, &controls.id_of(table, row), &[(property, &json)])
        });
    }

    fn plan_burst(&mut self) {
        for (id, place) in self.controls.ids("account").into_iter().zip(0..) {
            let time = at(2, 0) + SignedDuration::from_secs(1 + place * SECONDS_AN_ACCOUNT);
            self.plan(time, SYNC, move |controls| controls.update("account", &id, &[(Self::SYNCED_COLUMN, "1.0842")]));
        }
    }

    fn plan_the_rest(&mut self) {
        let team = quote(&self.controls.id_of("team", "Sales West"));
        self.plan_edit(at(18, 20), SALES_MANAGER, ["account", "Birch Cycles", "creditlimit"], "2500.0000".to_owned());
        self.plan_edit(at(2, 2), SYNC, ["contact", "Tomas Berg", "_ownerid_value"], team);
        self.plan_edit(at(7, 35), SALES_MANAGER, ["account", "Alder Foods", "telephone1"], quote("555-0177"));
        self.plan(at(18, 50), SALES_MANAGER, |it| {
            drop(it.create(
                "task",
                &[("subject", &quote("Ring Birch Cycles")), ("description", &quote("About the new limit"))],
            ))
        });
        self.plan(at(7, 58), SALES_MANAGER, |it| it.delete("task", &it.id_of("task", "Ring Birch Cycles")));
        self.plan(at(5, 40), SYNC, |it| drop(it.run(Experiment::RenameGroup, None)));
        for (time, name) in [(at(20, 10), "Mara Lindqvist"), (at(22, 40), "Owen Achebe"), (at(3, 35), "Priya Raman")] {
            let email = quote(&format!("{}@mail.example", name.to_lowercase().replace(' ', ".")));
            self.plan(time, SHOP, move |it| {
                drop(it.create("contact", &[("fullname", &quote(name)), ("emailaddress1", &email)]))
            });
        }
    }

    /// Makes every write up to this time of the night, and takes the service down or up as the time asks.
    pub fn run_until(&mut self, time: SignedDuration) {
        while let Some((time, user, write)) = self.writes.pop_if(|(due, ..)| *due <= time) {
            self.controls.set_user(user);
            self.controls.set_clock(self.start + time);
            write(&self.controls);
        }
        self.controls.set_user(CONSULTANT);
        self.controls.set_clock(self.start + time);
        self.controls.clear_faults();
        if OUTAGE.contains(&time) {
            self.controls.inject(Fault::status(503, "").always());
        }
    }

    /// Brings the environment to the present.
    pub fn end(self) {
        self.controls.set_clock(Timestamp::now());
    }
}
