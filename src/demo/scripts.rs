//! Carries out the experiments. Each returns a sentence that says what it did.

use jiff::SignedDuration;

use super::environment::{Environment, Stamp, user};
use super::faults::Fault;
use super::json::text_cell;
use super::schema::Source;
use super::table::{Key, Table};
use super::traffic::Traffic;
use super::{CUSTOMERS, Experiment, edits, night, qualify_lead};

const GOLD: &str = "usmf|Gold";
const COLLEAGUE: u64 = 3;
const INTEGRATION_USER: u64 = 4;

pub fn run(
    environment: &mut Environment,
    traffic: &mut Traffic,
    experiment: Experiment,
    table: Option<&str>,
) -> String {
    // The rows of an intersect table have nothing to edit.
    let is_editable = |name: &str| environment.tables.get(name).is_some_and(|table| !table.definition.is_intersect());
    let table = table.filter(|table| experiment.suits(table) && is_editable(table));
    let name = table.or(experiment.tables().first().copied()).unwrap_or_default();
    let stamp = environment.stamp();
    let mut script = Script { environment, name, stamp };
    match experiment {
        Experiment::BusyMorning => script.busy_morning(),
        Experiment::NoisyNight => night::run(script.environment),
        Experiment::Edit => format!("Changed {}.", script.edit_oldest()),
        Experiment::Create => format!("Created {}.", script.create().1),
        Experiment::Delete => {
            let key = script.newest();
            format!("Deleted {}.", script.delete(&key))
        }
        Experiment::CreateThenDelete => {
            let (key, _) = script.create();
            format!("Created {} and deleted it again.", script.delete(&key))
        }
        Experiment::SaveUnchanged => {
            let key = script.rows(2).swap_remove(1);
            format!("Saved {} without changing it.", script.touch(&key))
        }
        Experiment::EditUnselected => script.edit_unselected(),
        Experiment::RenameGroup => script.edit_joined("group", GOLD, "the description of customer group Gold"),
        Experiment::EditAddress => script.edit_joined("address", "usmf|US-001", "the street of customer US-001"),
        Experiment::BulkUpdate => script.bulk_update(),
        Experiment::ExpireLink => {
            script.environment.expire_tokens(name);
            let edit = script.edit_oldest();
            format!("Expired the delta links of {}, then changed {edit}.", script.table().definition.label)
        }
        Experiment::RenameTerms => {
            script.edit_joined("terms", "usmf|Net30", "the description of Net30 in company usmf")
        }
        Experiment::TouchTable => {
            let keys = script.rows(2);
            for key in &keys {
                script.touch(key);
            }
            format!("Saved all {} rows of {} without changing them.", keys.len(), script.table().definition.label)
        }
        Experiment::OneAction => script.one_action(),
        Experiment::QualifyLead => qualify_lead::run(script.environment, stamp),
        Experiment::KeepsReturning => {
            let key = script.rows(3).swap_remove(2);
            script.environment.table_mut(name).repeated_save = Some((key.clone(), 5));
            format!("An integration will save {} before each of the next five fetches.", script.table().row_name(&key))
        }
        Experiment::BackdatedImport => {
            script.stamp = Stamp { user: user(INTEGRATION_USER), at: stamp.at - SignedDuration::from_hours(24 * 365) };
            format!("An import changed {} and dated it a year back.", script.edit_oldest())
        }
        Experiment::FormulaDrift => script.formula_drift(),
        Experiment::SilentRemoval => {
            let key = script.newest();
            let removed = script.table().row_name(&key);
            script.environment.table_mut(name).take(&key);
            format!("Removed {removed} and left no deletion.")
        }
        Experiment::LateCommit => script.late_commit(),
        Experiment::Throttle => {
            traffic.faults.push(Fault::throttle(3).times(2));
            "The next two requests for rows will be told to wait three seconds.".to_owned()
        }
        Experiment::DeleteColumn => script.delete_column(),
        Experiment::AuditedEdit => {
            script.stamp.user = user(COLLEAGUE);
            let colleague = Key { id: user(COLLEAGUE), partition: None };
            let colleague = script.environment.table("systemuser").row_name(&colleague);
            format!("{colleague} changed {}.", script.edit_oldest())
        }
    }
}

/// Lets the integration of [`Experiment::KeepsReturning`] write, just before a delta is read.
pub fn repeat_save(environment: &mut Environment, name: &str) {
    if let Some((key, left)) = environment.table_mut(name).repeated_save.take() {
        let stamp = Stamp { user: user(INTEGRATION_USER), ..environment.stamp() };
        environment.touch(name, &key, stamp);
        environment.table_mut(name).repeated_save = (left > 1).then(|| (key, left - 1));
    }
}

struct Script<'a> {
    environment: &'a mut Environment,
    name: &'a str,
    stamp: Stamp,
}

impl Script<'_> {
    fn table(&self) -> &Table {
        self.environment.table(self.name)
    }

    /// Every row, oldest first, after creating any that are needed to have `at_least`.
    fn rows(&mut self, at_least: usize) -> Vec<Key> {
        while self.table().rows.len() < at_least {
            self.create();
        }
        self.table().oldest_first()
    }

    /// Never the oldest row, on which other experiments and the signed-in user depend.
    fn newest(&mut self) -> Key {
        self.rows(2).pop().unwrap_or_default()
    }

    fn create(&mut self) -> (Key, String) {
        let key = self.environment.create_like(self.name, 0, self.stamp);
        let name = self.table().row_name(&key);
        (key, name)
    }

    fn delete(&mut self, key: &Key) -> String {
        let name = self.table().row_name(key);
        self.environment.delete(self.name, key, self.stamp);
        name
    }

    fn touch(&mut self, key: &Key) -> String {
        self.environment.touch(self.name, key, self.stamp);
        self.table().row_name(key)
    }

    fn describe(&self, key: &Key, slots: &[usize]) -> String {
        format!("{} of {}", edits::labels(self.table(), slots), self.table().row_name(key))
    }

    fn edit(&mut self, key: &Key, slots: &[usize]) -> String {
        let description = self.describe(key, slots);
        let changes = edits::changes(self.table(), key, slots);
        self.environment.update(self.name, key, changes, self.stamp);
        description
    }

    fn edit_oldest(&mut self) -> String {
        let key = self.rows(1).swap_remove(0);
        self.edit(&key, &edits::visible(self.table()))
    }

    fn busy_morning(&mut self) -> String {
        let keys = self.rows(4);
        let (_, created) = self.create();
        let edited = self.edit_oldest();
        let deleted = self.delete(&keys[keys.len() - 1]);
        let rest = if self.name == CUSTOMERS && !self.environment.joined_rows(CUSTOMERS, "group", GOLD).is_empty() {
            self.update_joined("group", GOLD);
            "renamed customer group Gold".to_owned()
        } else {
            format!("saved {} and {} without changing them", self.touch(&keys[1]), self.touch(&keys[2]))
        };
        format!("Created {created}, changed {edited}, deleted {deleted}, and {rest}.")
    }

    fn edit_unselected(&mut self) -> String {
        let key = self.rows(2).swap_remove(1);
        let table = self.table();
        let editable = edits::editable(table);
        match editable.iter().find(|slot| !edits::is_selected(table, **slot)) {
            Some(slot) => format!("Changed {}, a column that the last read did not select.", self.edit(&key, &[*slot])),
            None => {
                format!(
                    "Every column on offer is fetched, so changed one of {} that the Web API hides.",
                    self.touch(&key)
                )
            }
        }
    }

    fn update_joined(&mut self, join: &str, joined_key: &str) -> (String, usize) {
        let text = edits::next_text(&self.table().definition.joins[join].rows[joined_key]);
        let reached = self.environment.update_joined(self.name, join, joined_key, text.clone());
        (text, reached.len())
    }

    fn edit_joined(&mut self, join: &str, joined_key: &str, what: &str) -> String {
        let (text, reached) = self.update_joined(join, joined_key);
        let rows = if reached == 1 { "row" } else { "rows" };
        format!(
            "Changed {what} to \"{text}\", which is joined to {reached} {rows} of {}.",
            self.table().definition.label
        )
    }

    fn bulk_update(&mut self) -> String {
        let mut keys = self.rows(2);
        keys.truncate(25);
        let slots: Vec<_> = edits::visible(self.table()).pop().into_iter().collect();
        for key in &keys {
            self.edit(key, &slots);
        }
        format!("Changed {} in {} rows.", edits::labels(self.table(), &slots), keys.len())
    }

    fn one_action(&mut self) -> String {
        let mut phone = None;
        let mut names = Vec::new();
        for (name, property) in
            [(CUSTOMERS, "mserp_primarycontactphone"), ("contact", "telephone1"), ("account", "telephone1")]
        {
            self.name = name;
            let key = self.rows(1).swap_remove(0);
            let table = self.table();
            let phone = phone.get_or_insert_with(|| edits::next_text(&table.text(&key, property).unwrap_or_default()));
            let changes = table.slot(property).map(|slot| (slot, text_cell(phone))).into_iter().collect();
            names.push(table.row_name(&key));
            self.environment.update(name, &key, changes, self.stamp);
            self.stamp.user = user(INTEGRATION_USER);
        }
        format!(
            "Changed the phone of customer {}, which was copied to contact {} and account {}.",
            names[0], names[1], names[2]
        )
    }

    fn formula_drift(&mut self) -> String {
        let key = self.rows(1).swap_remove(0);
        let table = self.table();
        let formulas = table.columns().filter(|(_, column)| column.source == Source::Formula);
        let slots: Vec<_> = formulas.map(|(slot, _)| slot).collect();
        let changes = edits::changes(table, &key, &slots);
        self.environment.drift(self.name, &key, changes);
        format!("{} has a new result, and the row was not written.", self.describe(&key, &slots))
    }

    fn late_commit(&mut self) -> String {
        let keys = self.rows(1);
        let table = self.table();
        // A row written since the token must keep its version, or that write would be lost as well.
        let settled = table
            .last_token
            .and_then(|token| Some((keys.into_iter().find(|key| table.rows[key].version < token.version - 1)?, token)));
        let Some((key, token)) = settled else {
            return format!("No delta link is newer than any row, so changed {} in the usual way.", self.edit_oldest());
        };
        let slots = edits::visible(table);
        let description = self.describe(&key, &slots);
        let changes = edits::changes(table, &key, &slots);
        let stamp = Stamp { at: token.issued, ..self.stamp };
        self.environment.update_as_version(self.name, &key, changes, stamp, token.version - 1);
        format!("Committed a change to {description} with a version below the latest delta link.")
    }

    fn delete_column(&mut self) -> String {
        let table = self.table();
        let favourites = edits::favourites(table);
        let label = table.definition.label.clone();
        let selected = edits::editable(table).into_iter().filter(|slot| edits::is_selected(table, *slot));
        let Some(slot) = selected.max_by_key(|slot| !favourites.contains(slot)) else {
            return format!("Deleted nothing: no fetched column of {label} can be deleted.");
        };
        let column = edits::labels(table, &[slot]);
        self.environment.table_mut(self.name).slots[slot] = None;
        format!("Deleted the column {column} from {label}.")
    }
}
