//! Answers, and the errors that Dataverse gives.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use uuid::Uuid;

use crate::demo::quirks::{Expiry, Quirks};
use crate::demo::table::stable_id;

pub type Answer = Result<Reply, Refusal>;

pub struct Reply {
    pub status: u16,
    pub content_type: &'static str,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    /// How many rows and deletions the body holds.
    pub rows: usize,
}

impl Reply {
    pub fn json(body: String) -> Self {
        let headers = vec![("odata-version", "4.0".to_owned())];
        Self { status: 200, content_type: "application/json; odata.metadata=minimal", headers, body, rows: 0 }
    }

    pub fn text(body: String) -> Self {
        Self { status: 200, content_type: "text/plain; charset=utf-8", headers: Vec::new(), body, rows: 0 }
    }

    pub fn html(status: u16, title: &str, text: &str) -> Self {
        let body = format!(
            "<!DOCTYPE \
             html>\r\n<html><head><title>{title}</title></head><body><h2>{title}</h2><p>{text}</p></body></html>"
        );
        Self { status, content_type: "text/html", headers: Vec::new(), body, rows: 0 }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        (status, [(header::CONTENT_TYPE, self.content_type)], axum::response::AppendHeaders(self.headers), self.body)
            .into_response()
    }
}

pub struct Refusal {
    status: u16,
    /// Zero is sent as an empty code.
    code: u32,
    message: String,
}

impl Refusal {
    pub fn new(status: u16, code: u32, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub fn bad_query(message: impl Into<String>) -> Self {
        Self::new(400, 0x8006_0888, message)
    }

    pub fn invalid_argument(message: impl Into<String>) -> Self {
        Self::new(400, 0x8004_0203, message)
    }

    pub fn no_property(property: &str, type_name: &str) -> Self {
        Self::bad_query(format!(
            "Could not find a property named '{property}' on type 'Microsoft.Dynamics.CRM.{type_name}'."
        ))
    }

    pub fn no_segment(segment: &str) -> Self {
        Self::new(404, 0x8006_0888, format!("Resource not found for the segment '{segment}'."))
    }

    /// For a request that Dataverse would answer.
    pub fn not_simulated(what: &str) -> Self {
        Self::new(501, 0, format!("The demo environment does not simulate {what}."))
    }

    pub fn no_privilege(user: Uuid, privilege: &str) -> Self {
        let id = stable_id(privilege, 0);
        let unit = super::identity::id("businessunit");
        let message = format!(
            "SecLib::CheckPrivilege failed. User: {user}, PrivilegeName: {privilege}, PrivilegeId: {id}, \
             Required Depth: Global, BusinessUnitId: {unit}, MetadataCache Privileges Count: 5210"
        );
        Self::new(403, 0x8004_0220, message)
    }

    pub fn expired(expiry: Expiry) -> Self {
        match expiry {
            Expiry::BadRequest => Self::new(
                400,
                0x8004_4352,
                "Version stamp associated with the client has expired. Please perform a full sync.",
            ),
            Expiry::Gone => Self::new(410, 0, "The delta link is no longer available."),
            Expiry::Unrecognised => {
                Self::new(400, 0x8004_0265, "The change history for this data entity has been cleaned up.")
            }
        }
    }

    pub fn reply(self, quirks: &Quirks) -> Reply {
        let code = match self.code {
            0 => String::new(),
            code if quirks.decimal_error_codes => code.cast_signed().to_string(),
            code => format!("{code:#010x}"),
        };
        Reply {
            status: self.status,
            ..Reply::json(json!({"error": {"code": code, "message": self.message}}).to_string())
        }
    }
}
