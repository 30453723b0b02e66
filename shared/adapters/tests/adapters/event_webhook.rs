use hanbeon_adapters::Adapters;
use jiff::SignedDuration;
use serde_json::{Value, json};
use standardwebhooks::Webhook;

use crate::{
    stub::Stub,
    world::{UNSET, start},
};

const OLD: &str = "whsec_b2xk";
const NEW: &str = "whsec_bmV3";

fn stored(secrets: impl Into<Value>) -> Value {
    let secret = json!({"apiSecret": "one", "eventWebhookSecrets": secrets.into()});
    json!({"SecretString": secret.to_string()})
}

async fn deployed(vault: &Stub, shop: &Stub) -> Adapters {
    let settings = [
        ("PORTONE_API_SECRET", UNSET),
        ("PORTONE_SECRET_ARN", "arn:aws:secretsmanager:ap-northeast-2:0:secret:portone"),
        ("AWS_ENDPOINT_URL", &vault.url),
        ("EVENT_WEBHOOK_URL", &shop.url),
    ];
    start(&settings).await.unwrap()
}

/// The secrets that have signed an event which is posted five minutes later.
async fn signers_later(adapters: &Adapters, shop: &Stub) -> Vec<&'static str> {
    adapters.ports.clock.sleep(SignedDuration::from_mins(5)).await;
    adapters.event_webhook().unwrap().unwrap().post("evt_1", "{}").await.unwrap();
    let headers = shop.received().pop().unwrap().headers;
    let has_signed = |secret: &&str| Webhook::new(secret).unwrap().verify(b"{}", &headers).is_ok();
    [OLD, NEW].into_iter().filter(has_signed).collect()
}

#[tokio::test]
async fn secrets_rotate_with_overlap_and_a_bad_edit_keeps_what_worked() {
    let (vault, shop) = (Stub::start(200, stored(OLD)).await, Stub::start(200, "").await);
    let adapters = deployed(&vault, &shop).await;
    for (secrets, signers) in [
        (json!(OLD), vec![OLD]),
        (json!([OLD, NEW]), vec![OLD, NEW]),
        (json!(format!(" {NEW}, ")), vec![NEW]),
        (json!("not base64!"), vec![NEW]),
    ] {
        vault.answer(200, stored(secrets));
        assert_eq!(signers_later(&adapters, &shop).await, signers);
    }
}

#[tokio::test]
async fn a_stack_whose_secret_lacks_them_starts_and_posts_nothing_unsigned() {
    let (vault, shop) = (Stub::start(200, stored(Value::Null)).await, Stub::start(200, "").await);
    let adapters = deployed(&vault, &shop).await;
    let error = adapters.event_webhook().unwrap().unwrap().post("evt_1", "{}").await.unwrap_err();
    assert!(error.0.contains("eventWebhookSecrets holds no secret"), "{error}");
    assert!(shop.received().is_empty());

    vault.answer(200, stored(NEW));
    assert_eq!(signers_later(&adapters, &shop).await, [NEW]);
}

#[tokio::test]
async fn the_url_is_encrypted_or_on_loopback_and_comes_with_secrets() {
    let with = async |url, secrets| {
        let adapters =
            start(&[("EVENT_WEBHOOK_URL", url), ("EVENT_WEBHOOK_SECRETS", secrets)]).await;
        adapters.and_then(|it| it.event_webhook()).map(|it| it.is_some()).map_err(|it| it.name)
    };
    for url in ["https://shop.example/events?token=1", " HTTP://LOCALHOST:3000 ", "http://[::1]/e"]
    {
        assert_eq!(with(url, OLD).await, Ok(true), "{url}");
    }
    for url in
        ["http://shop.example/e", "shop.example/e", "https://a:b@shop.example", "ftp://localhost"]
    {
        assert_eq!(with(url, OLD).await, Err("EVENT_WEBHOOK_URL"), "{url}");
    }
    for secrets in [UNSET, "", "whsec_", "not base64!"] {
        assert_eq!(with("https://shop.example", secrets).await, Err("EVENT_WEBHOOK_SECRETS"));
    }
    assert_eq!(with("", UNSET).await, Ok(false));
}
