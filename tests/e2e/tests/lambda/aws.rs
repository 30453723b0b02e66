//! One address for all of AWS, as a binary sees it. It notes what each request would need of IAM,
//! answers for Secrets Manager, and passes the rest on.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

pub const TABLE: &str = "hanbeon";
pub const BUS: &str = "hanbeon-bus";
pub const SENDER: &str = "pay@example.com";
pub const SECRET_ARN: &str = "arn:aws:secretsmanager:ap-northeast-2:123456789012:secret:portone";

/// An IAM action and its resource.
pub type Permission = (String, String);

#[derive(Clone)]
pub struct Aws {
    dynamodb_url: String,
    sink_url: String,
    http: reqwest::Client,
    account: Arc<Mutex<Account>>,
}

#[derive(Default)]
pub struct Account {
    pub secret: Value,
    /// By access key.
    pub used: BTreeMap<String, BTreeSet<Permission>>,
}

impl Aws {
    pub fn new(dynamodb_url: String, sink_url: String) -> Self {
        Self { dynamodb_url, sink_url, http: hanbeon_local::http_client(), account: Arc::default() }
    }

    pub fn router(&self) -> Router {
        Router::new().fallback(answer).with_state(self.clone())
    }

    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap()
    }

    async fn pass_on(&self, url: String, headers: HeaderMap, body: Bytes) -> Response {
        let Ok(reply) = self.http.post(url).headers(headers).body(body).send().await else {
            return StatusCode::BAD_GATEWAY.into_response();
        };
        let (status, headers) = (reply.status(), reply.headers().clone());
        (status, headers, reply.bytes().await.unwrap_or_default()).into_response()
    }
}

async fn answer(State(aws): State<Aws>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
    // Credential=KEY/DATE/REGION/SERVICE/aws4_request
    let scope: Vec<_> = header("authorization").split(['=', '/']).collect();
    let (key, service) = (scope[1].to_owned(), scope[4]);
    let operation = match uri.path() {
        "/v2/email/outbound-emails" => "SendEmail",
        path => header("x-amz-target").split_once('.').map_or(path, |(_, operation)| operation),
    };
    let request: Value = serde_json::from_slice(&body).unwrap();
    aws.account().used.entry(key).or_default().extend(permissions(service, operation, &request));
    match service {
        "secretsmanager" => {
            Json(json!({ "SecretString": aws.account().secret.to_string() })).into_response()
        }
        "dynamodb" => aws.pass_on(aws.dynamodb_url.clone(), headers, body).await,
        _ => aws.pass_on(format!("{}{uri}", aws.sink_url), headers, body).await,
    }
}

pub fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// IAM knows no action for a transaction: it checks each member as the call that it stands for.
fn permissions(service: &str, operation: &str, request: &Value) -> Vec<Permission> {
    let need = |action: &str, resource: &str| (format!("{service}:{action}"), resource.to_owned());
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let table = |request: &Value| match request["IndexName"].as_str() {
        Some(index) => format!("{}/index/{index}", text(&request["TableName"])),
        None => text(&request["TableName"]),
    };
    match operation {
        "TransactWriteItems" => (each(&request["TransactItems"]).flat_map(fields))
            .map(|(kind, member)| need(&format!("{kind}Item"), &table(member)))
            .collect(),
        "BatchGetItem" | "BatchWriteItem" => {
            fields(&request["RequestItems"]).map(|(table, _)| need(operation, table)).collect()
        }
        "PutEvents" => (each(&request["Entries"]))
            .map(|entry| need(operation, &text(&entry["EventBusName"])))
            .collect(),
        "GetSecretValue" => vec![need(operation, &text(&request["SecretId"]))],
        "SendEmail" => vec![need(operation, &text(&request["FromEmailAddress"]))],
        _ => vec![need(operation, &table(request))],
    }
}
