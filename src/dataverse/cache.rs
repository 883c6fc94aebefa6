//! An environment's table list from last time, so that the picker opens before the service answers.

use std::path::PathBuf;

use super::query::escaped;
use crate::auth::Environment;
use crate::home::Home;
use crate::model::Table;

pub struct TableCache(PathBuf);

impl TableCache {
    pub fn of(home: &Home, environment: &Environment) -> Self {
        Self(home.cache.join("tables").join(format!("{}.json", escaped(environment.origin()))))
    }

    pub fn load(&self) -> Option<Vec<Table>> {
        Home::load_json(&self.0)
    }

    /// A cache that cannot be written only makes the next start slower.
    pub fn save(&self, tables: &[Table]) {
        let _ = Home::save_json(&self.0, &tables);
    }
}
