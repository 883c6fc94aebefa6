//! Who is signed in, and how long this environment keeps changes.

use serde::Deserialize;
use uuid::Uuid;

use super::metadata::List;
use super::{Client, Result, RetryPolicy};
use crate::model::{Table, TableKind, User};

/// F&O purges its own deletion log, whatever the environment's setting.
const FNO_RETENTION_DAYS: u32 = 10;
const DEFAULT_RETENTION_DAYS: u32 = 7;

impl Client {
    /// Proves that the environment accepts the sign-in. The name is left out where it may not be read.
    pub async fn who_am_i(&self) -> Result<User> {
        #[derive(Deserialize)]
        struct WhoAmI {
            #[serde(rename = "UserId")]
            id: Uuid,
        }
        #[derive(Deserialize)]
        struct SystemUser {
            fullname: Option<String>,
        }
        let WhoAmI { id } = self.json("WhoAmI", None).await?;
        let client = self.clone().with_retry_policy(RetryPolicy::NONE);
        let user = client.json::<SystemUser>(&format!("systemusers({id})?$select=fullname"), None).await;
        Ok(User { id, name: user.ok().and_then(|user| user.fullname) })
    }

    pub async fn retention_days(&self, table: &Table) -> u32 {
        #[derive(Deserialize)]
        struct Organization {
            expirechangetrackingindays: Option<u32>,
        }
        if table.kind == TableKind::FinanceAndOperations {
            return FNO_RETENTION_DAYS;
        }
        let client = self.clone().with_retry_policy(RetryPolicy::NONE);
        let list = client.json::<List<Organization>>("organizations?$select=expirechangetrackingindays", None).await;
        list.ok().and_then(|list| list.value.first()?.expirechangetrackingindays).unwrap_or(DEFAULT_RETENTION_DAYS)
    }
}
