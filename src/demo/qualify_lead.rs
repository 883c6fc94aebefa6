//! What the Qualify button of a lead writes.

use super::environment::{Environment, Stamp};
use super::json::{Cell, quote};
use super::table::Table;

/// Qualifies the oldest open lead, and says what that did.
pub fn run(environment: &mut Environment, stamp: Stamp) -> String {
    let leads = environment.table("lead");
    let open = leads.oldest_first().into_iter().find(|key| leads.text(key, "statecode").as_deref() != Some("1"));
    let lead = open.unwrap_or_else(|| environment.create_like("lead", 0, stamp));
    let leads = environment.table("lead");
    let person = leads.row_name(&lead);
    let text = |property| quote(&leads.text(&lead, property).unwrap_or_else(|| person.clone()));
    let company = text("companyname");
    let topic = text("subject");
    let lead_id = quote(&lead.to_string());

    let mut create = |name: &str, values: &[(&str, &str)]| {
        let table = environment.table_mut(name);
        let id = table.next_id();
        let mut row = vec![None; table.slots.len()];
        for (slot, cell) in cells(table, values) {
            row[slot] = cell;
        }
        quote(&environment.create(name, id, row, stamp).to_string())
    };
    let account = create("account", &[("name", &company), ("statecode", "0"), ("statuscode", "1")]);
    let contact = create("contact", &[("fullname", &quote(&person)), ("_parentcustomerid_value", &account)]);
    let opportunity = create(
        "opportunity",
        &[("name", &topic), ("_parentaccountid_value", &account), ("_originatingleadid_value", &lead_id)],
    );
    create("task", &[("subject", &quote("Send a quote")), ("_regardingobjectid_value", &opportunity)]);
    create("accountleads", &[("accountid", &account), ("leadid", &lead_id)]);
    let qualified = [
        ("statecode", "1"),
        ("_parentaccountid_value", &account),
        ("_parentcontactid_value", &contact),
        ("_qualifyingopportunityid_value", &opportunity),
    ];
    let changes = cells(environment.table("lead"), &qualified);
    environment.update("lead", &lead, changes, stamp);
    format!("Qualified the lead {person}.")
}

/// Leaves out any column that another experiment has deleted.
fn cells(table: &Table, values: &[(&str, &str)]) -> Vec<(usize, Cell)> {
    values.iter().filter_map(|(property, raw)| Some((table.slot(property)?, Some((*raw).into())))).collect()
}
