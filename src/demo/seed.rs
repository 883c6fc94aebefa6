//! Fills the environment from `assets/demo`, and makes up further rows and tables.

use std::error::Error;

use itertools::iproduct;
use jiff::SignedDuration;
use serde::Deserialize;

use super::environment::{Environment, Stamp, user};
use super::generated::Generated;
use super::json::{Cell, text_cell};
use super::schema::{Column, Definition};
use super::table::{Key, Table, stable_id};

macro_rules! row_files {
    ($($table:literal),*) => { &[$(($table, include_str!(concat!("../../assets/demo/", $table, ".csv")))),*] };
}

const ROW_FILES: &[(&str, &str)] = row_files!(
    "systemuser",
    "team",
    "transactioncurrency",
    "account",
    "contact",
    "annotation",
    "cr1_bike",
    "asyncoperation",
    "cr1_sensorreading",
    "mserp_custcustomerv3entity",
    "mserp_vendvendorv2entity",
    "mserp_financeandoperationsentity",
    "lead",
    "task"
);

/// Each pair of these names a quiet table. The areas sort after the sample tables, which so stay first in a list.
const AREAS: &str = "Warehouse Warranty Webshop Welding Wheel Wholesale Wiring Workshop Wrapping Yard";
const SUBJECTS: &str = "Approval Batch Booking Budget Calendar Category Checklist Claim Cost Defect Forecast Grade \
    Inspection Label Location Permit Plan Policy Rate Region Request Review Rule Schedule Shift Supplier Target \
    Template Tool Type";
const LARGE_TABLE_ROWS: u64 = 20_000_000;

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Deserialize)]
struct Catalogue {
    system_columns: Vec<Column>,
    tables: Vec<Definition>,
}

impl Environment {
    pub fn seeded() -> Fallible<Self> {
        let catalogue: Catalogue = toml::from_str(include_str!("../../assets/demo/tables.toml"))?;
        let mut environment = Self::empty(catalogue.system_columns);
        for definition in catalogue.tables {
            environment.add_table(definition);
        }
        for (name, rows) in ROW_FILES {
            environment.load(name, rows)?;
        }
        environment.journal.clear();
        Ok(environment)
    }

    fn add_table(&mut self, definition: Definition) -> String {
        let table = Table::new(definition, &self.system_columns);
        let name = table.name.clone();
        self.tables.insert(name.clone(), table);
        name
    }

    fn load(&mut self, name: &str, rows: &str) -> Fallible<()> {
        let mut reader = csv::Reader::from_reader(rows.as_bytes());
        let headers = reader.headers()?.clone();
        let start = self.now() - SignedDuration::from_hours(24 * 90);
        for (record, index) in reader.records().zip(0u32..) {
            let table = self.table_mut(name);
            let mut id = table.next_id();
            let mut cells = vec![None; table.slots.len()];
            for (header, text) in headers.iter().zip(&record?) {
                match table.columns().find(|(_, column)| column.name == header) {
                    Some((slot, column)) => cells[slot] = parse_cell(column, text)?,
                    // Lets two partitions of an elastic table share a GUID.
                    None if header == "id" => id = table.id(text.parse()?),
                    None => return Err(format!("{name} has no column {header}").into()),
                }
            }
            table.models.push(cells.clone());
            let at = start + SignedDuration::from_secs(i64::from(index) * 11_003);
            self.create(name, id, cells, Stamp { user: user(1 + u64::from(index % 3)), at });
        }
        Ok(())
    }

    /// Creates a row like the seeded row `model`, under a new name.
    pub fn create_like(&mut self, name: &str, model: usize, stamp: Stamp) -> Key {
        let table = self.table_mut(name);
        let made_before = table.ids_issued as usize - table.models.len();
        let id = table.next_id();
        let model = table.models.get(model % table.models.len().max(1));
        let mut cells = model.cloned().unwrap_or_else(|| vec![None; table.slots.len()]);
        for (slot, column) in table.columns() {
            if column.name == table.definition.name_column {
                cells[slot] = text_cell(&new_name(&table.definition, made_before));
            } else if column.unique {
                cells[slot] = None;
            }
        }
        self.create(name, id, cells, stamp)
    }

    /// Adds what makes the environment as wide and as large as a real one.
    pub fn add_quiet_and_large_tables(&mut self) {
        for (index, (area, subject)) in iproduct!(AREAS.split(' '), SUBJECTS.split(' ')).enumerate() {
            self.add_table(Definition { tracked: Some(index % 10 != 9), ..made_up(&format!("{area} {subject}"), 2) });
        }
        self.add_generated_table("Trip Log", LARGE_TABLE_ROWS);
    }

    /// Adds an empty, tracked table.
    pub fn add_made_up_table(&mut self, text_columns: usize) -> String {
        self.add_table(made_up(&format!("Extra {}", self.tables.len()), text_columns))
    }

    pub fn add_generated_table(&mut self, label: &str, rows: u64) -> String {
        let name = self.add_table(made_up(label, 2));
        let first = self.next_version();
        self.version += rows;
        self.table_mut(&name).generated = Some(Generated { versions: first..first + rows, newest: self.now() });
        name
    }
}

fn made_up(label: &str, text_columns: usize) -> Definition {
    let column = |schema: String, label: String| Column { schema, label, ..Column::default() };
    let texts = (1..=text_columns).map(|n| column(format!("cr1_Text{n}"), format!("Text {n}")));
    let schema = format!("cr1_{}", label.replace(' ', ""));
    Definition {
        set: format!("{}s", schema.to_lowercase()),
        schema,
        label: label.to_owned(),
        name_column: "cr1_name".to_owned(),
        columns: [column("cr1_Name".to_owned(), "Name".to_owned())].into_iter().chain(texts).collect(),
        ..Definition::default()
    }
}

fn new_name(definition: &Definition, made_before: usize) -> String {
    let names = &definition.new_names;
    let base = names.get(made_before % names.len().max(1)).unwrap_or(&definition.label);
    if made_before < names.len() { base.clone() } else { format!("{base} {}", made_before + 1) }
}

fn parse_cell(column: &Column, text: &str) -> Fallible<Cell> {
    Ok(match text.split_once(':') {
        _ if text.is_empty() => None,
        Some((table, number)) if column.kind.is_lookup() => text_cell(&stable_id(table, number.parse()?).to_string()),
        _ if column.kind.is_quoted() => text_cell(text),
        _ => Some(text.into()),
    })
}
