//! Who is signed in, and to which organization.

use serde_json::json;
use uuid::Uuid;

use super::call::Call;
use super::filter::select;
use super::reply::{Answer, Refusal, Reply};
use crate::demo::controls::State;
use crate::demo::environment::RETENTION_DAYS;
use crate::demo::table::stable_id;

const NAME: &str = "Contoso (demo)";

/// The id of something that the environment has one of.
pub fn id(what: &str) -> Uuid {
    stable_id(what, 0)
}

pub fn who_am_i(state: &State, call: &Call) -> Reply {
    let body = json!({
        "@odata.context": call.context("Microsoft.Dynamics.CRM.WhoAmIResponse"),
        "BusinessUnitId": id("businessunit"),
        "UserId": state.environment.user,
        "OrganizationId": state.environment.organization,
    });
    Reply::json(body.to_string())
}

pub fn current_organization(state: &State, call: &Call) -> Reply {
    let body = json!({
        "@odata.context": call.context("Microsoft.Dynamics.CRM.RetrieveCurrentOrganizationResponse"),
        "Detail": {
            "OrganizationId": state.environment.organization, "FriendlyName": NAME, "OrganizationVersion": "9.2.26031.150",
            "EnvironmentId": id("environment"), "TenantId": id("tenant"), "Geo": "EMEA", "UrlName": "contoso",
            "UniqueName": "contoso", "State": "Enabled",
            "Endpoints": {"Count": 1, "Keys": ["WebApplication"], "Values": [format!("{}/", call.origin)]},
        },
    });
    Reply::json(body.to_string())
}

pub fn organizations(state: &State, call: &Call) -> Answer {
    if state.quirks.organization_forbidden {
        return Err(Refusal::no_privilege(state.environment.user, "prvReadOrganization"));
    }
    let row = json!({
        "organizationid": state.environment.organization, "name": NAME, "expirechangetrackingindays": RETENTION_DAYS,
        "expiresubscriptionsindays": 90, "isauditenabled": true, "auditretentionperiodv2": 30, "languagecode": 1033,
    });
    let row = select(&row, call.option("$select"), "organizationid", "organization")?;
    Ok(Reply::json(json!({"@odata.context": call.context("organizations"), "value": [row]}).to_string()))
}
