//! Another system's copy of the accounts, which then falls behind in each way that `reconcile` can explain.

use super::Controls;

const TABLE: &str = "account";
/// As a SQL Server staging table would name them, with the property that each holds.
const COLUMNS: [(&str, &str); 8] = [
    ("AccountId", "accountid"),
    ("AccountNumber", "accountnumber"),
    ("Name", "name"),
    ("Main Phone", "telephone1"),
    ("Address1_City", "address1_city"),
    ("CreditLimit", "creditlimit"),
    ("CreditOnHold", "creditonhold"),
    ("LastOnHoldTime", "lastonholdtime"),
];

impl Controls {
    /// The accounts as CSV, written as SQL Server's tools do. Afterwards one account is edited and one deleted,
    /// which the feed reports, and one is changed in a way that it does not.
    pub fn staging_export(&self) -> String {
        let mut rows = self.rows(TABLE);
        let ids = self.ids(TABLE);
        let mut csv = csv::Writer::from_writer(Vec::new());
        let written = "memory can be written to";
        csv.write_record(COLUMNS.map(|(heading, _)| heading).iter().chain(&["LoadedBy"])).expect(written);
        for id in &ids {
            let row = rows.entry(id.clone()).or_default();
            row.insert("accountid".to_owned(), format!("\"{}\"", id.to_uppercase()));
            let cells = COLUMNS.map(|(_, property)| in_sql(property, row.get(property).map_or("null", String::as_str)));
            csv.write_record(cells.iter().map(String::as_str).chain(["nightly-sync"])).expect(written);
        }
        if let [stale, deleted, missed, ..] = &ids[..] {
            let has = |id: &String, property: &str, value: &str| rows[id].get(property).is_some_and(|it| it == value);
            let limit = if has(stale, "creditlimit", "2500.0000") { "4000.0000" } else { "2500.0000" };
            self.update(TABLE, stale, &[("creditlimit", limit)]);
            self.delete(TABLE, deleted);
            let city = if has(missed, "address1_city", r#""Tacoma""#) { r#""Boise""# } else { r#""Tacoma""# };
            self.update_silently(TABLE, missed, &[("address1_city", city)]);
        }
        String::from_utf8_lossy(&csv.into_inner().expect(written)).into_owned()
    }
}

fn in_sql(property: &str, json: &str) -> String {
    match (json, serde_json::from_str::<String>(json)) {
        ("null", _) => "NULL".to_owned(),
        ("true", _) => "1".to_owned(),
        ("false", _) => "0".to_owned(),
        (_, Ok(time)) if property.ends_with("time") => time.replace('T', " ").replace('Z', ".0000000"),
        (_, Ok(text)) => text,
        (number, Err(_)) => number.to_owned(),
    }
}
