//! Who is signed in, and how long this environment keeps changes.

use serde::Deserialize;
use uuid::Uuid;

use super::metadata::List;
use super::{Client, Result};
use crate::model::{Table, TableKind, User};

/// F&O purges its own deletion log, whatever the environment's setting.
const FNO_RETENTION_DAYS: u32 = 10;
const DEFAULT_RETENTION_DAYS: u32 = 7;

/// How long an environment keeps changes.
#[derive(Clone, Copy, Debug)]
pub struct Retention(u32);

impl Retention {
    pub fn days_for(self, table: &Table) -> u32 {
        if table.kind == TableKind::FinanceAndOperations { FNO_RETENTION_DAYS } else { self.0 }
    }
}

impl Client {
    /// Proves that the environment accepts the sign-in. The name is left out where it may not be read.
    pub async fn who_am_i(&self) -> Result<User> {
        #[derive(Deserialize)]
        struct WhoAmI {
            #[serde(rename = "UserId")]
            id: Uuid,
            #[serde(rename = "OrganizationId")]
            organization: Option<Uuid>,
        }
        #[derive(Deserialize)]
        struct SystemUser {
            fullname: Option<String>,
        }
        let WhoAmI { id, organization } = self.json("WhoAmI", None).await?;
        if let Some(organization) = organization {
            self.organization.get_or_init(|| organization);
        }
        let client = self.without_retries();
        let user = client.json::<SystemUser>(&format!("systemusers({id})?$select=fullname"), None).await;
        Ok(User { id, name: user.ok().and_then(|user| user.fullname) })
    }

    pub async fn retention(&self) -> Retention {
        #[derive(Deserialize)]
        struct Organization {
            expirechangetrackingindays: Option<u32>,
        }

        let client = self.without_retries();
        let list = client.json::<List<Organization>>("organizations?$select=expirechangetrackingindays", None).await;
        let days = list.ok().and_then(|list| list.value.first()?.expirechangetrackingindays);
        Retention(days.unwrap_or(DEFAULT_RETENTION_DAYS))
    }
}
