use std::process::Stdio;

use hanbeon_e2e::{Behaviour, EVENT_SECRET, Receiver};
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{aws::*, stack::*};

/// What `hanbeon dev` says of forwarding, before it is stopped.
async fn forwarding_line(directory: &TempDir, flags: &str) -> String {
    let mut command = hanbeon(directory.path(), &format!("dev --port 0 {flags}"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.next_line().await.unwrap().unwrap().starts_with("listening on"));
    let line = lines.next_line().await.unwrap().unwrap();
    child.kill().await.unwrap();
    line
}

#[tokio::test]
async fn forwarded_events_are_signed_with_the_printed_secret_which_is_kept_with_the_data() {
    let (data, shop) = (TempDir::new().unwrap(), Receiver::start(Behaviour::Answer(503)).await);
    let without_scheme = shop.url.trim_start_matches("http://");
    let flags = format!("--forward-to {without_scheme} --data {}", data.path().display());
    let line = forwarding_line(&data, &flags).await;
    let secret = line.strip_prefix(&format!("forwarding events to {}, signed with ", shop.url));

    let dev = Dev::start_with(&flags).await;
    dev.sell("p1").await;
    dev.sweep().await;
    assert!(shop.posts()[0].is_signed_by(secret.unwrap()));
    dev.run(FAILED, "doctor").await.says("FAIL events are waiting: the endpoint answered 503");
    dev.run(PENDING, "redeliver").await.says("Still waiting 1");

    shop.behave(Behaviour::Answer(200));
    assert_eq!(dev.json(DONE, "redeliver").await["delivered"], 1);
    dev.run(DONE, "doctor").await.says("OK events have all gone out");
}

#[tokio::test]
async fn events_are_not_forwarded_in_the_clear_or_redelivered_to_nowhere() {
    let directory = TempDir::new().unwrap();
    let command = &mut hanbeon(directory.path(), "dev --port 0 --forward-to http://shop.example");
    Ran::expecting(FAILED, command).await.says("must be an https URL, or http on loopback");
    Dev::start().await.run(REFUSED, "redeliver").await.says("EVENT_WEBHOOK_URL is not set");
}

#[tokio::test]
async fn doctor_tries_a_deployed_stacks_endpoint() {
    let (aws, shop) = (Aws::start().await, Receiver::start(Behaviour::Verify).await);
    aws.set_event_webhook_url(&shop.url);
    for (secrets, behaviour, exit, finding) in [
        (EVENT_SECRET, Behaviour::Verify, DONE, "OK event-endpoint accepts a signed event"),
        (EVENT_SECRET, Behaviour::Answer(200), DONE, "WARN event-endpoint accepts an unsigned"),
        (EVENT_SECRET, Behaviour::Answer(308), FAILED, "Fix: No redirect is followed"),
        (WEBHOOK_SECRET, Behaviour::Verify, FAILED, "FAIL event-endpoint answers 401"),
        ("", Behaviour::Verify, FAILED, "eventWebhookSecrets holds no secret"),
    ] {
        let stored = json!({
            "apiSecret": API_SECRET, "webhookSecrets": WEBHOOK_SECRET, "eventWebhookSecrets": secrets,
        });
        aws.answer("secretsmanager.GetSecretValue", 200, secret(stored));
        shop.behave(behaviour);
        let ran = Ran::expecting(exit, &mut aws.command("doctor")).await;
        assert!(!ran.says(finding).stdout.contains(&EVENT_SECRET[6..20]));
    }
}
