//! The data entities that finance and operations offers but that are not yet tables in Dataverse.

use serde::{Deserialize, Serialize};

use super::query::escaped;
use super::{Client, Result};
use crate::model::Table;

/// "Available finance and operations entities".
const CATALOGUE: &str = "mserp_financeandoperationsentity";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HiddenEntity {
    #[serde(rename = "mserp_physicalname")]
    pub name: String,
    #[serde(rename = "mserp_hasbeengenerated")]
    visible: Option<bool>,
    #[serde(rename = "mserp_changetrackingenabled")]
    tracked: Option<bool>,
}

#[derive(Deserialize)]
struct CataloguePage {
    value: Vec<HiddenEntity>,
    #[serde(rename = "@odata.nextLink")]
    next_link: Option<String>,
}

impl HiddenEntity {
    /// The name that its table will have.
    pub fn logical_name(&self) -> String {
        format!("mserp_{}", self.name.to_lowercase())
    }

    pub fn missing_steps(&self) -> &'static str {
        if self.tracked == Some(true) {
            "It is not a table in Dataverse yet. Tick Visible for it under Available finance and operations \
             entities. Change Tracking is already ticked there."
        } else {
            "It is not a table in Dataverse yet. Tick Visible and Change Tracking for it under Available finance and \
             operations entities. Tracking also needs Allow Row Version Change Tracking on the entity."
        }
    }
}

impl Client {
    /// Empty, with no request, where `tables` show that no finance and operations app is linked.
    pub async fn hidden_entities(&self, tables: &[Table]) -> Result<Vec<HiddenEntity>> {
        let Some(catalogue) = tables.iter().find(|table| table.logical_name == CATALOGUE) else {
            return Ok(Vec::new());
        };
        let mut link = Some(self.url(&format!(
            "{}?$select=mserp_physicalname,mserp_hasbeengenerated,mserp_changetrackingenabled",
            escaped(&catalogue.entity_set)
        )));
        let mut hidden = Vec::new();
        // An app has several thousand entities, so more pages than this are a loop.
        for _ in 0..20 {
            let Some(next) = link else { break };
            let page: CataloguePage = self.json_at(&next, None).await?;
            hidden.extend(page.value.into_iter().filter(|entity| entity.visible == Some(false)));
            link = page.next_link;
        }
        Ok(hidden)
    }
}
