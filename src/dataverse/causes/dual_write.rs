//! Dual-write maps, which both listen to a table and write to it.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::{Asker, List, name_or_unnamed};
use crate::dataverse::Result;
use crate::model::Table;
use crate::model::causes::{Automation, Listener, PossibleWriter, Source, Triggers};

const TO_DATAVERSE: &str = "1";
const FROM_DATAVERSE: &str = "2";

#[derive(Deserialize)]
struct Map {
    msdyn_name: Option<String>,
    msdyn_displayname: Option<String>,
    msdyn_version: Option<String>,
    msdyn_mapping: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Mapping {
    legs: Vec<Leg>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Leg {
    destination_schema: Option<String>,
    field_mappings: Vec<FieldMapping>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FieldMapping {
    destination_field: Option<String>,
    /// A number, or the same as text.
    sync_direction: Value,
}

impl Map {
    fn version(&self) -> Vec<u64> {
        self.msdyn_version.iter().flat_map(|version| version.split('.')).map(|part| part.parse().unwrap_or(0)).collect()
    }
}

impl Mapping {
    /// The table's mapped columns, less those that go only in this direction.
    fn columns_except(&self, table: &Table, direction: &str) -> Vec<String> {
        let legs = self.legs.iter().filter(|leg| leg.destination_schema.as_ref() == Some(&table.entity_set));
        let fields = legs.flat_map(|leg| &leg.field_mappings);
        let fields = fields.filter(|field| field.sync_direction.to_string().trim_matches('"') != direction);
        // A lookup is mapped as `lookup.key`.
        fields
            .filter_map(|field| Some(field.destination_field.as_ref()?.split('.').next()?.to_lowercase()))
            .unique()
            .collect()
    }
}

impl Asker<'_> {
    pub(super) async fn dual_write(&self, tables: &[&Table]) -> Result<()> {
        let select = "msdyn_name,msdyn_displayname,msdyn_version,msdyn_mapping";
        let list = List::new(Source::DualWrite, "msdyn_dualwriteentitymaps", select, "");
        let maps = self.list::<Map>(List { page_size: 200, ..list }).await?;
        let newest =
            maps.into_iter().into_grouping_map_by(|map| map.msdyn_name.clone()).max_by_key(|_, map| map.version());
        for map in newest.into_values() {
            let mapping: Mapping =
                map.msdyn_mapping.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
            let name = name_or_unnamed(map.msdyn_displayname.or(map.msdyn_name));
            tables.iter().for_each(|table| self.keep_map(table, &name, &mapping));
        }
        Ok(())
    }

    fn keep_map(&self, table: &Table, name: &str, mapping: &Mapping) {
        let kind = Automation::DualWrite;
        let listener = Listener {
            table: table.logical_name.clone(),
            kind,
            name: name.to_owned(),
            on: Triggers { create: true, update: true, delete: true },
            columns: mapping.columns_except(table, TO_DATAVERSE),
            // The newest version of a map need not be the one that runs.
            conditional: true,
        };
        let columns = mapping.columns_except(table, FROM_DATAVERSE);
        let writer = PossibleWriter {
            table: table.logical_name.clone(),
            kind,
            name: name.to_owned(),
            columns,
            only_in_new_rows: false,
        };
        self.keep(|causes| {
            causes.listeners.extend(Some(listener).filter(|it| !it.columns.is_empty()));
            causes.possible_writers.extend(Some(writer).filter(|it| !it.columns.is_empty()));
        });
    }
}
