//! One loopback server that stands in for a deployment: CloudFormation, both APIs, the webhook's
//! URL, Secrets Manager, SES, SNS and PortOne. It checks SigV4 by its own arithmetic.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::Bytes,
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use hmac::{Hmac, KeyInit, Mac};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::{net::TcpListener, process::Command};

use crate::stack::hanbeon;

pub const API_SECRET: &str = "the-api-secret";
pub const WEBHOOK_SECRET: &str = "whsec_dGhlLXdlYmhvb2stc2VjcmV0IQ==";
pub const SECRET_ACCESS_KEY: &str = "dummy";

struct Deployment {
    /// Answers given in place of the healthy ones, by the name of the call.
    answers: BTreeMap<&'static str, (u16, String)>,
    /// Each call's name and, if it was signed, its access key and scope less the date.
    calls: Vec<(String, String)>,
    webhook_concurrency: &'static str,
    event_webhook_url: String,
    url: String,
}

pub struct Aws {
    deployment: Arc<Mutex<Deployment>>,
    pub directory: TempDir,
    url: String,
}

impl Aws {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let deployment = Deployment {
            answers: BTreeMap::new(),
            calls: Vec::new(),
            webhook_concurrency: "20",
            event_webhook_url: String::new(),
            url: url.clone(),
        };
        let deployment = Arc::new(Mutex::new(deployment));
        let shared = deployment.clone();
        let serve =
            async move |request: Parts, body: Bytes| shared.lock().unwrap().answer(&request, &body);
        tokio::spawn(axum::serve(listener, Router::new().fallback(serve)).into_future());
        Self { deployment, directory: TempDir::new().unwrap(), url }
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = hanbeon(self.directory.path(), line);
        command.env("AWS_ENDPOINT_URL", &self.url).env("AWS_REGION", "ap-northeast-2");
        command.env("AWS_ACCESS_KEY_ID", "FROMENV").env("AWS_SECRET_ACCESS_KEY", SECRET_ACCESS_KEY);
        command.env("AWS_SESSION_TOKEN", "dummy").env("HANBEON_STACK", "prod");
        command
    }

    pub fn answer(&self, call: &'static str, status: u16, body: impl ToString) {
        self.deployment.lock().unwrap().answers.insert(call, (status, body.to_string()));
    }

    pub fn set_webhook_concurrency(&self, parameter: &'static str) {
        self.deployment.lock().unwrap().webhook_concurrency = parameter;
    }

    pub fn set_event_webhook_url(&self, url: &str) {
        url.clone_into(&mut self.deployment.lock().unwrap().event_webhook_url);
    }

    pub fn take_calls(&self) -> Vec<(String, String)> {
        std::mem::take(&mut self.deployment.lock().unwrap().calls)
    }
}

pub fn health(sweep_minutes_ago: Option<i64>, reconciled_minutes_ago: Option<i64>) -> Value {
    let now = Timestamp::now();
    let ago = |minutes: Option<i64>| minutes.map(|it| now - SignedDuration::from_mins(it));
    json!({"now": now, "timeZone": "Asia/Seoul",
        "lastSweepAt": ago(sweep_minutes_ago), "reconciledUntil": ago(reconciled_minutes_ago)})
}

pub fn lambda_quota(executions: u32) -> Value {
    json!({"AccountLimit": {"ConcurrentExecutions": executions}})
}

pub fn secret(value: impl ToString) -> Value {
    json!({"SecretString": value.to_string()})
}

pub fn subscriptions(arns: &[&str]) -> String {
    let member = |arn| format!("<member><SubscriptionArn>{arn}</SubscriptionArn></member>");
    let members: String = arns.iter().map(member).collect();
    let result = format!("<Subscriptions>{members}</Subscriptions>");
    format!(
        "<ListSubscriptionsByTopicResponse xmlns=\"sns\">{result}</ListSubscriptionsByTopicResponse>"
    )
}

pub fn query_error(code: &str, message: &str) -> String {
    let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
    format!("<ErrorResponse xmlns=\"aws\">{error}</ErrorResponse>")
}

fn not_found(code: &str) -> Value {
    json!({"type": "about:blank", "title": "Not Found", "status": 404, "code": code, "detail": "no"})
}

fn header<'a>(request: &'a Parts, name: &str) -> &'a str {
    request.headers.get(name).map_or("", |value| value.to_str().unwrap())
}

impl Deployment {
    fn answer(&mut self, request: &Parts, body: &[u8]) -> Response {
        let form: BTreeMap<String, String> = serde_urlencoded::from_bytes(body).unwrap_or_default();
        let call = match request.uri.path() {
            "/" => form.get("Action").map_or(header(request, "x-amz-target"), String::as_str),
            "/webhook/" if request.headers.contains_key("webhook-signature") => "signed webhook",
            "/webhook/" => "unsigned webhook",
            path => path,
        };
        let signer = signer(request, body);
        self.calls.push((call.to_owned(), signer.clone().unwrap_or_default()));
        let is_public = call.ends_with("webhook") || call.starts_with("/portone");
        let (status, body) = match self.answers.get(call) {
            _ if signer.is_none() && !is_public => {
                (403, json!({"message": "Forbidden"}).to_string())
            }
            Some(answer) => answer.clone(),
            None => self.healthy_answer(call, request, body),
        };
        // As AWS's REST services do, it names an error in a header.
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        let error = json["__type"].as_str().map(|kind| [("x-amzn-errortype", kind.to_owned())]);
        (StatusCode::from_u16(status).unwrap(), error, body).into_response()
    }

    fn healthy_answer(&self, call: &str, request: &Parts, body: &[u8]) -> (u16, String) {
        let is_signed = || {
            let verifier = standardwebhooks::Webhook::new(WEBHOOK_SECRET).unwrap();
            verifier.verify(body, &request.headers).is_ok()
        };
        let is_known_to_portone =
            header(request, "authorization") == format!("PortOne {API_SECRET}");
        let (status, json) = match call {
            "DescribeStacks" => return (200, self.stack()),
            "ListSubscriptionsByTopic" => return (200, subscriptions(&["arn:aws:sns:1"])),
            "secretsmanager.GetSecretValue" => {
                (200, secret(json!({"apiSecret": API_SECRET, "webhookSecrets": WEBHOOK_SECRET})))
            }
            "/v2/email/account" => {
                (200, json!({"SendingEnabled": true, "ProductionAccessEnabled": true}))
            }
            "/v2/email/identities/example.com" => (200, json!({"VerifiedForSendingStatus": true})),
            "/2016-08-19/account-settings" => (200, lambda_quota(1_000)),
            "/operator/v1/health" => (200, health(Some(1), Some(10))),
            "/operator/v1/payments" => (200, json!({"items": [], "nextCursor": null})),
            "signed webhook" if is_signed() => (200, json!({})),
            "signed webhook" | "unsigned webhook" => (401, json!({})),
            "/portone/payments/hanbeon-doctor" if is_known_to_portone => {
                assert_eq!(request.uri.query(), Some("storeId=store-1"));
                (404, json!({"type": "PAYMENT_NOT_FOUND"}))
            }
            "/portone/payments/hanbeon-doctor" => (401, json!({"type": "UNAUTHORIZED"})),
            "/shop/v1/plans/hanbeon-doctor" => (404, not_found("PLAN_NOT_FOUND")),
            _ if call.starts_with("/v2/email") => (404, json!({"__type": "NotFoundException"})),
            _ => (404, not_found("PAYMENT_NOT_FOUND")),
        };
        (status, json.to_string())
    }

    fn stack(&self) -> String {
        let list = |kind: &str, pairs: &[(&str, &str)]| {
            let member = |(key, value): &(&str, &str)| {
                let value = value.replace("URL", &self.url);
                format!(
                    "<member><{kind}Key>{key}</{kind}Key><{kind}Value>{value}</{kind}Value></member>"
                )
            };
            format!(
                "<{kind}s>{}</{kind}s>",
                pairs.iter().map(member).collect::<Vec<_>>().join("\n")
            )
        };
        let outputs = [
            ("ShopApiUrl", "URL/shop"),
            ("OperatorApiUrl", "URL/operator"),
            ("WebhookUrl", "URL/webhook/"),
            ("PortOneSecretArn", "arn:secret"),
            ("AlarmTopicArn", "arn:topic"),
            ("AlertFrom", "pay@mail.example.com"),
        ];
        let parameters = [
            ("PortOneStoreId", "store-1"),
            ("PortOneApiUrl", "URL/portone"),
            ("WebhookConcurrency", self.webhook_concurrency),
            ("EventWebhookUrl", self.event_webhook_url.as_str()),
        ];
        let template = include_str!("../../../../template.yaml");
        assert!(
            outputs
                .iter()
                .chain(&parameters)
                .all(|(key, _)| template.contains(&format!("\n  {key}:\n")))
        );
        let stack = list("Parameter", &parameters) + &list("Output", &outputs);
        let result = format!(
            "<DescribeStacksResult><Stacks><member>{stack}</member></Stacks></DescribeStacksResult>"
        );
        format!(
            "<DescribeStacksResponse xmlns=\"cloudformation\">\n{result}\n</DescribeStacksResponse>"
        )
    }
}

/// `KEY/region/service`, if the request's signature is right.
fn signer(request: &Parts, body: &[u8]) -> Option<String> {
    let fields = header(request, "authorization").strip_prefix("AWS4-HMAC-SHA256 ")?;
    let field = |name| fields.split(", ").find_map(|field| field.strip_prefix(name));
    let (key, scope) = field("Credential=")?.split_once('/')?;
    let names = field("SignedHeaders=")?;
    let headers: String =
        names.split(';').map(|it| format!("{it}:{}\n", header(request, it))).collect();
    let mut query: Vec<_> = request.uri.query().unwrap_or_default().split('&').collect();
    query.sort_unstable();
    let hash = |bytes: &[u8]| hex::encode(Sha256::digest(bytes));
    // Every service but S3 encodes the path a second time.
    let (method, path, query) =
        (&request.method, request.uri.path().replace('%', "%25"), query.join("&"));
    let canonical = format!("{method}\n{path}\n{query}\n{headers}\n{names}\n{}", hash(body));
    let time = header(request, "x-amz-date");
    let to_sign = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hash(canonical.as_bytes()));
    let mac = |key: Vec<u8>, text: &str| {
        Hmac::<Sha256>::new_from_slice(&key)
            .unwrap()
            .chain_update(text)
            .finalize()
            .into_bytes()
            .to_vec()
    };
    let signature =
        scope.split('/').chain([&*to_sign]).fold(format!("AWS4{SECRET_ACCESS_KEY}").into(), mac);
    let place = scope.split_once('/')?.1.strip_suffix("/aws4_request")?;
    (field("Signature=")? == hex::encode(signature)).then(|| format!("{key}/{place}"))
}
