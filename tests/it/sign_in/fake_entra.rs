//! One server that plays an environment, Entra and Global Discovery, and checks requests as strictly as they do.

use std::collections::{HashMap, HashSet, VecDeque};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use uuid::Uuid;

pub const TENANT: &str = "7d1e0c52-0000-4000-8000-5a5a5a5a5a5a";
pub const APP: &str = "0a1b2c3d-1111-4222-8333-444455556666";
pub const CLIENT_SECRET: &str = "te~st+se=cr&et.Q8";
pub const CORRELATION_ID: &str = "c0ffee00-1234-4abc-9def-0123456789ab";
pub const DANA: &str = "dana@fabrikam.example";

type Fields = HashMap<String, String>;

#[derive(Clone)]
pub struct FakeEntra {
    pub address: SocketAddr,
    state: Arc<Mutex<Books>>,
}

#[derive(Default)]
pub struct Books {
    /// The origin that the 401 names. `None` gives a 404 instead.
    pub authority: Option<String>,
    pub account: String,
    /// `expires_in`, as it is sent.
    pub lifetime: Value,
    pub device_code_lifetime: u32,
    /// Answers that the token endpoint gives before it behaves normally again.
    pub scripted: VecDeque<Response>,
    /// The registered certificate's DER, and its public key as PEM.
    pub certificate: Option<(Vec<u8>, String)>,
    pub instances: Value,
    pub authorize_requests: Vec<Fields>,
    /// Each form, plus `host` and `tenant`.
    pub token_requests: Vec<Fields>,
    /// Every code and token handed out.
    pub issued: Vec<String>,
    /// Each works once, which is stricter than Entra and so catches a successor that was not kept.
    pub refresh_tokens: HashSet<String>,
    /// The resource that each access token is for.
    pub audiences: HashMap<String, String>,
    codes: HashMap<String, Fields>,
    assertion_ids: HashSet<String>,
}

impl FakeEntra {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let books = Books {
            authority: Some(format!("http://{address}")),
            account: DANA.into(),
            lifetime: json!(3600),
            device_code_lifetime: 900,
            ..Books::default()
        };
        let fake = Self { address, state: Arc::new(Mutex::new(books)) };
        let router = Router::new()
            .route("/api/data/v9.2/WhoAmI", get(resource))
            .route("/api/discovery/v2.0/Instances", get(resource))
            .route("/{tenant}/oauth2/v2.0/authorize", get(authorize))
            .route("/{tenant}/oauth2/v2.0/devicecode", post(device_code))
            .route("/{tenant}/oauth2/v2.0/token", post(token));
        tokio::spawn(axum::serve(listener, router.with_state(fake.clone())).into_future());
        fake
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.state.lock().unwrap()
    }

    pub fn last_token_request(&self) -> Fields {
        self.books().token_requests.last().unwrap().clone()
    }

    pub fn refuse_next(&self, error: &str, code: u32) {
        self.books().scripted.push_back(refusal(error, code, "Refused as scripted."));
    }
}

fn refusal(error: &str, code: u32, text: &str) -> Response {
    let description = format!("AADSTS{code}: {text}\r\nTrace ID: 1\r\nCorrelation ID: {CORRELATION_ID}");
    let body = json!({"error": error, "error_description": description, "error_codes": [code],
        "correlation_id": CORRELATION_ID, "timestamp": "2027-01-05 09:00:00Z"});
    (StatusCode::BAD_REQUEST, Json(body)).into_response()
}

fn host(headers: &HeaderMap) -> String {
    headers[header::HOST].to_str().unwrap().to_owned()
}

fn digest(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(bytes))
}

async fn resource(State(fake): State<FakeEntra>, headers: HeaderMap) -> Response {
    let books = fake.books();
    let token = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let audience = token.and_then(|token| books.audiences.get(token)?.split_once("://"));
    match &books.authority {
        _ if audience.is_some_and(|(_, audience)| audience == host(&headers)) => {
            Json(json!({"value": books.instances})).into_response()
        }
        Some(authority) => {
            // A client that took its scope from `resource_id` would get a token that nothing here accepts.
            let challenge = format!(
                "Bearer authorization_uri={authority}/{TENANT}/oauth2/authorize, resource_id=https://other.invalid/"
            );
            (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)]).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn authorize(State(fake): State<FakeEntra>, Query(query): Query<Fields>) -> Redirect {
    assert_eq!((&*query["response_type"], &*query["code_challenge_method"]), ("code", "S256"));
    query["redirect_uri"].strip_prefix("http://localhost:").unwrap().parse::<u16>().unwrap();
    let mut books = fake.books();
    let code = books.issue("code");
    books.authorize_requests.push(query.clone());
    books.codes.insert(code.clone(), query.clone());
    Redirect::to(&format!("{}/?code={code}&state={}&session_state=1", query["redirect_uri"], query["state"]))
}

async fn device_code(State(fake): State<FakeEntra>, Form(form): Form<Fields>) -> Json<Value> {
    let mut books = fake.books();
    let code = books.issue("device");
    books.codes.insert(code.clone(), form);
    Json(json!({"device_code": code, "user_code": "K7QF2MZP9", "verification_uri": format!("{}/device", fake.origin()),
        "expires_in": books.device_code_lifetime.to_string(), "interval": 0}))
}

async fn token(
    State(fake): State<FakeEntra>,
    Path(tenant): Path<String>,
    headers: HeaderMap,
    Form(mut form): Form<Fields>,
) -> Response {
    let mut books = fake.books();
    form.extend([("host".into(), host(&headers)), ("tenant".into(), tenant)]);
    books.token_requests.push(form.clone());
    if let Some(answer) = books.scripted.pop_front() {
        return answer;
    }
    let scope = match books.check_grant(&form) {
        Ok(scope) => scope,
        Err((error, code, text)) => return refusal(error, code, &text),
    };
    let suffix = if form["grant_type"] == "client_credentials" { "/.default" } else { "/user_impersonation" };
    let audience = scope.split(' ').find_map(|scope| scope.strip_suffix(suffix)).unwrap();
    let access = books.issue("access");
    books.audiences.insert(access.clone(), audience.to_owned());
    let mut reply = json!({"token_type": "Bearer", "access_token": access, "expires_in": books.lifetime});
    if scope.contains("offline_access") {
        let refresh = books.issue(&"long-refresh".repeat(300));
        books.refresh_tokens.insert(refresh.clone());
        reply["refresh_token"] = refresh.into();
    }
    if scope.contains("openid") {
        let claims = json!({"preferred_username": books.account}).to_string();
        reply["id_token"] = format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(claims)).into();
    }
    Json(reply).into_response()
}

impl Books {
    fn issue(&mut self, kind: &str) -> String {
        let id = Uuid::new_v4().to_string();
        self.issued.push(id.clone());
        format!("{kind}-{id}")
    }

    /// The scope granted. Refusals quote the secret, to show that the client hides it.
    fn check_grant(&mut self, form: &Fields) -> Result<String, (&'static str, u32, String)> {
        let (accepted, refused) = match (form["grant_type"].as_str(), form.get("client_secret")) {
            ("authorization_code", None) => {
                let asked = self.codes.remove(&form["code"]);
                let proven = asked.is_some_and(|asked| {
                    asked["code_challenge"] == digest(&form["code_verifier"])
                        && asked["redirect_uri"] == form["redirect_uri"]
                });
                (proven, ("invalid_grant", 54005, form["code"].clone()))
            }
            ("urn:ietf:params:oauth:grant-type:device_code", None) => {
                return Ok(self.codes.remove(&form["device_code"]).unwrap()["scope"].clone());
            }
            ("refresh_token", None) => (
                self.refresh_tokens.remove(&form["refresh_token"]),
                ("invalid_grant", 700082, form["refresh_token"].clone()),
            ),
            ("client_credentials", Some(secret)) => {
                (secret == CLIENT_SECRET && form["client_id"] == APP, ("invalid_client", 7000215, secret.clone()))
            }
            ("client_credentials", None) => {
                (self.check_assertion(form).is_some(), ("invalid_client", 700027, form["client_assertion"].clone()))
            }
            other => panic!("unexpected grant {other:?}"),
        };
        if accepted { Ok(form["scope"].clone()) } else { Err(refused) }
    }

    fn check_assertion(&mut self, form: &Fields) -> Option<()> {
        assert_eq!(form["client_assertion_type"], "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
        let (certificate, public_key) = self.certificate.as_ref()?;
        let mut rules = Validation::new(Algorithm::PS256);
        rules.set_audience(&[format!("http://{}/{TENANT}/oauth2/v2.0/token", form["host"])]);
        rules.set_issuer(&[APP]);
        let key = DecodingKey::from_rsa_pem(public_key.as_bytes()).unwrap();
        let token = jsonwebtoken::decode::<Value>(&form["client_assertion"], &key, &rules).ok()?;
        let claims = token.claims;
        let valid = token.header.x5t_s256? == digest(certificate)
            && claims["sub"] == APP
            && claims["exp"].as_i64()? - claims["nbf"].as_i64()? <= 600
            && self.assertion_ids.insert(claims["jti"].as_str()?.to_owned());
        valid.then_some(())
    }
}
