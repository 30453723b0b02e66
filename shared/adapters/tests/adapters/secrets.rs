use hanbeon_adapters::{Adapters, SettingError};
use hanbeon_portone::webhook::{Rejection, SignatureHeaders};
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::{
    stub::Stub,
    world::{UNSET, start},
};

const OLD: &str = "whsec_b2xk";
const NEW: &str = "whsec_bmV3";

fn stored(api: &str, webhooks: impl Into<Value>) -> Value {
    json!({"SecretString": json!({"apiSecret": api, "webhookSecrets": webhooks.into()}).to_string()})
}

struct World {
    adapters: Adapters,
    vault: Stub,
    portone: Stub,
}

impl World {
    async fn start(status: u16, secret: Value) -> Result<Self, SettingError> {
        let (vault, portone) = (Stub::start(status, secret).await, Stub::start(503, "").await);
        let adapters = start(&[
            ("PORTONE_API_SECRET", UNSET),
            ("PORTONE_SECRET_ARN", "arn:aws:secretsmanager:ap-northeast-2:0:secret:portone"),
            ("AWS_ENDPOINT_URL", &vault.url),
            ("PORTONE_API_URL", &portone.url),
        ])
        .await?;
        Ok(Self { adapters, vault, portone })
    }

    async fn wait(&self, seconds: i64) {
        self.adapters.ports.clock.sleep(SignedDuration::from_secs(seconds)).await;
    }

    /// The secret that a call made `seconds` later carries, and the reads until then.
    async fn call_after(&self, seconds: i64) -> (String, usize) {
        self.wait(seconds).await;
        self.adapters.ports.gateway.payment(&"p".parse().unwrap()).await.unwrap_err();
        let call = self.portone.received().pop().unwrap();
        let secret = call.headers["authorization"].to_str().unwrap().replace("PortOne ", "");
        (secret, self.vault.received().len())
    }

    async fn webhook_signed_by(&self, secret: &str) -> Result<(), Rejection> {
        let now = self.adapters.ports.clock.now();
        let signer = standardwebhooks::Webhook::new(secret).unwrap();
        let signature = &signer.sign("id", now.as_second(), b"{}").unwrap();
        let timestamp = &now.as_second().to_string();
        let headers = SignatureHeaders { id: "id", timestamp, signature };
        self.adapters.webhook_secrets().unwrap().verify(headers, b"{}", now).await
    }
}

#[tokio::test]
async fn a_rotated_secret_is_in_use_within_five_minutes() {
    let world = World::start(200, stored("one", OLD)).await.unwrap();
    world.vault.answer(200, stored("two", OLD));
    assert_eq!(world.call_after(299).await, ("one".into(), 1));
    assert_eq!(world.call_after(1).await, ("two".into(), 2));
    assert_eq!(world.call_after(299).await, ("two".into(), 2));
}

#[tokio::test]
async fn a_401_brings_the_next_read_forward_but_not_to_every_call() {
    let world = World::start(200, stored("one", OLD)).await.unwrap();
    world.vault.answer(200, stored("two", OLD));
    world.portone.answer(401, json!({"type": "UNAUTHORIZED"}));
    assert_eq!(world.call_after(60).await, ("one".into(), 1));
    assert_eq!(world.call_after(0).await, ("two".into(), 2));
    assert_eq!(world.call_after(29).await, ("two".into(), 2));
    assert_eq!(world.call_after(1).await, ("two".into(), 3));
}

#[tokio::test]
async fn a_failed_or_malformed_reread_keeps_what_worked() {
    let world = World::start(200, stored("one", OLD)).await.unwrap();
    world.vault.answer(400, json!({"__type": "AccessDeniedException"}));
    assert_eq!(world.call_after(300).await, ("one".into(), 2));
    assert_eq!(world.call_after(29).await, ("one".into(), 2));
    world.vault.answer(200, stored("", OLD));
    assert_eq!(world.call_after(1).await, ("one".into(), 3));
    world.vault.answer(200, stored("two", "whsec_"));
    assert_eq!(world.call_after(30).await, ("two".into(), 4));
    assert_eq!(world.webhook_signed_by(OLD).await, Ok(()));
}

#[tokio::test]
async fn webhook_secrets_rotate_and_a_wrong_signature_causes_no_read() {
    let world = World::start(200, stored("one", OLD)).await.unwrap();
    world.vault.answer(200, stored("one", vec![OLD, NEW]));
    world.wait(300).await;
    assert_eq!(world.webhook_signed_by(NEW).await, Err(Rejection::Mismatch));
    assert_eq!(world.vault.received().len(), 1);
    assert_eq!(world.webhook_signed_by(OLD).await, Ok(()));
    assert_eq!(world.webhook_signed_by(NEW).await, Ok(()));

    world.vault.answer(200, stored("one", format!(" {NEW}, ")));
    world.wait(300).await;
    assert_eq!(world.webhook_signed_by(OLD).await, Err(Rejection::Mismatch));
    assert_eq!(world.webhook_signed_by(NEW).await, Ok(()));
}

#[tokio::test]
async fn a_secret_that_cannot_be_used_stops_the_start_without_being_printed() {
    for (status, reply, cause) in [
        (400, json!({"__type": "ResourceNotFoundException"}), "ResourceNotFoundException"),
        (200, json!({"SecretString": "hunter2"}), "JSON object"),
        (200, stored("", OLD), "apiSecret"),
        (200, stored("PortOne hunter2", OLD), "apiSecret"),
    ] {
        let error = World::start(status, reply).await.err().unwrap().to_string();
        assert!(error.starts_with("PORTONE_SECRET_ARN") && error.contains(cause), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn missing_webhook_secrets_stop_only_the_webhook() {
    let world = World::start(200, stored("one", Value::Null)).await.unwrap();
    let error = world.adapters.webhook_secrets().err().unwrap().to_string();
    assert_eq!(error, "PORTONE_SECRET_ARN is wrong: webhookSecrets holds no secret");
}
