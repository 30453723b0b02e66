//! The secret, and whether PortOne and the webhook function agree with it.

use hanbeon_adapters::process_env;
use hanbeon_client::{Endpoint, Method};
use hanbeon_portone::webhook::{Signer, Verifier};
use jiff::Timestamp;
use serde_json::Value;

use super::verdict::{Check, fail, ok, sdk_error, unchecked, warn};
use crate::aws::Stack;

/// Of a type that the function acknowledges and does not act on.
const TEST_WEBHOOK: &str = r#"{"type":"Hanbeon.Doctor","data":{}}"#;
const TEST_ID: &str = "hanbeon-doctor";
const READ_LOG: &str =
    "Read the webhook function's log. It does not start until the secret is set.";

/// It has no `Debug`, so that it cannot end up in a message.
pub struct Secret {
    api: String,
    webhooks: Vec<String>,
    pub event_webhooks: Vec<String>,
}

pub async fn secret(stack: &Stack) -> Check<Secret> {
    let arn = stack.output("PortOneSecretArn")?;
    let wrong = |detail: &str| {
        let put = format!("aws secretsmanager put-secret-value --secret-id {arn} --secret-string");
        let json = r#"{"apiSecret": "...", "webhookSecrets": "whsec_..."}"#;
        fail(detail, format!("Write {json} to portone.json, and run: {put} file://portone.json"))
    };
    let vault = aws_sdk_secretsmanager::Client::new(&stack.account.config);
    let reply = match vault.get_secret_value().secret_id(arn).send().await {
        Ok(reply) => reply,
        Err(error)
            if error.as_service_error().is_some_and(|it| it.is_resource_not_found_exception()) =>
        {
            return Err(wrong("has no value yet"));
        }
        Err(error) => return Err(unchecked("secretsmanager:GetSecretValue", sdk_error(error))),
    };
    let json = reply.secret_string().and_then(|text| serde_json::from_str(text).ok());
    let json: Value = json.filter(Value::is_object).ok_or_else(|| wrong("is not a JSON object"))?;
    let api = json["apiSecret"].as_str().unwrap_or_default().trim();
    if api.is_empty() || !api.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(wrong("apiSecret is missing, or holds spaces or other than ASCII"));
    }
    let secrets = |name: &str| match &json[name] {
        Value::Array(list) => list.iter().filter_map(Value::as_str).flat_map(listed).collect(),
        text => listed(text.as_str().unwrap_or_default()),
    };
    let (webhooks, event_webhooks) = (secrets("webhookSecrets"), secrets("eventWebhookSecrets"));
    Verifier::new(webhooks.iter().map(String::as_str))
        .map_err(|why| wrong(&format!("webhookSecrets {why}")))?;
    Ok(Secret { api: api.to_owned(), webhooks, event_webhooks })
}

fn listed(secrets: &str) -> Vec<String> {
    secrets.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect()
}

/// Looks up a payment that does not exist: PortOne answers 404 only if it accepts the secret.
pub async fn credentials(stack: &Stack, secret: &Secret) -> Check {
    let store = stack.parameter("PortOneStoreId")?;
    let request = Endpoint::new(stack.parameter("PortOneApiUrl")?)?
        .request(Method::GET, &["payments", TEST_ID])?
        .query(&[("storeId", store)])
        .header("authorization", format!("PortOne {}", secret.api));
    let response = Endpoint::send(request, None).await?;
    let status = response.status().as_u16();
    let body: Value = response.json().await.unwrap_or_default();
    Ok(match (status, body["type"].as_str()) {
        (200, _) | (404, Some("PAYMENT_NOT_FOUND")) => {
            ok(format!("accepts the secret for {store}"))
        }
        (401, _) => fail(
            "rejects apiSecret",
            "Issue a V2 API secret in PortOne's console, and store it. It may have expired.",
        ),
        (403, _) => fail(
            format!("does not let this apiSecret into {store}"),
            "Deploy with the PortOneStoreId that the secret was issued for.",
        ),
        _ => fail(format!("answers {status}"), "Check PortOneApiUrl and PortOneStoreId."),
    })
}

/// Signs with each secret alone, since during a rotation the function must know both.
pub async fn signed_webhook(url: &str, secret: &Secret) -> Check {
    for (position, webhook_secret) in secret.webhooks.iter().enumerate() {
        match post(url, Some(Signing { secret: webhook_secret, now: Timestamp::now() })).await? {
            200 => {}
            401 => {
                let fix = "Check this machine's clock. If the secret is new, the function holds \
                    the old ones: wait 10 minutes, or deploy again.";
                return Err(fail(format!("is refused with webhook secret {}", position + 1), fix));
            }
            status => return Err(fail(format!("gets {status}, not 200"), READ_LOG)),
        }
    }
    Ok(ok(format!("is accepted; PortOne's console must name {url}")))
}

pub async fn local_webhook(url: &str, now: Timestamp) -> Check {
    let given = process_env("PORTONE_WEBHOOK_SECRETS").map(|secrets| listed(&secrets));
    let secrets = given.unwrap_or(portone_sim::Config::default().webhook_secrets);
    Ok(match post(url, secrets.first().map(|secret| Signing { secret, now })).await? {
        200 => ok("is accepted"),
        401 => {
            warn("is refused", "Give doctor the PORTONE_WEBHOOK_SECRETS that `hanbeon dev` has.")
        }
        status => fail(format!("gets {status}, not 200"), READ_LOG),
    })
}

pub async fn unsigned_webhook(url: &str) -> Check {
    Ok(match post(url, None).await? {
        401 => ok("is refused"),
        403 => fail(
            "gets 403 from AWS, as PortOne's would",
            "Deploy again: the Function URL must be public.",
        ),
        200..300 => {
            fail("is accepted", "What answers there is not Hanbeon's function: deploy again.")
        }
        status => fail(format!("gets {status}, not 401"), READ_LOG),
    })
}

struct Signing<'a> {
    secret: &'a str,
    now: Timestamp,
}

async fn post(url: &str, signing: Option<Signing<'_>>) -> Check<u16> {
    let mut request = Endpoint::new(url)?.request(Method::POST, &[])?;
    if let Some(Signing { secret, now }) = signing {
        let signer = Signer::new([secret]).map_err(|why| {
            fail(format!("cannot be made: the setting {why}"), "Mend the secret.")
        })?;
        for (name, value) in signer.sign(TEST_ID, TEST_WEBHOOK.as_bytes(), now) {
            request = request.header(name, value);
        }
    }
    let request = request.header("content-type", "application/json").body(TEST_WEBHOOK);
    Ok(Endpoint::send(request, None).await?.status().as_u16())
}
