//! Each file in `events/` goes to the binary that its name starts with.

use std::{collections::BTreeSet, fs};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{
    repository,
    rig::{Rig, SWEEP_TIMEOUT, signature_headers},
};

struct Samples {
    untried: BTreeSet<String>,
}

impl Samples {
    fn take(&mut self, name: &str) -> Value {
        self.untried.remove(&format!("{name}.json"));
        repository::json(&format!("events/{name}.json"))
    }

    /// Returns the body of an answer that has this status.
    async fn call(&mut self, rig: &Rig, name: &str, status: u16) -> Value {
        let reply = invoke(rig, name, &self.take(name)).await;
        assert_eq!(reply["statusCode"], status, "{name}: {reply}");
        serde_json::from_str(reply["body"].as_str().unwrap()).unwrap()
    }
}

async fn invoke(rig: &Rig, name: &str, event: &Value) -> Value {
    let function = rig.start(name.split('-').next().unwrap()).await;
    function.invoke(event, SWEEP_TIMEOUT).await.unwrap()
}

/// A signature lasts five minutes, so the file's own is refused and the test makes a new one.
async fn webhook(samples: &mut Samples, name: &str) {
    let rig = Rig::new().await;
    rig.pay("p_123", 10_000);
    samples.call(&rig, name, 401).await;
    let mut event = samples.take(name);
    let mut body = event["body"].as_str().unwrap().to_owned();
    if event["isBase64Encoded"] == true {
        body = String::from_utf8(STANDARD.decode(body).unwrap()).unwrap();
    }
    for (header, value) in signature_headers(&body) {
        event["headers"][header] = json!(value);
    }
    assert_eq!(invoke(&rig, name, &event).await["statusCode"], 200);
    assert_eq!(rig.get("/v1/payments/p_123").await["status"], "PAID");
}

async fn sweeper(samples: &mut Samples, rig: &Rig) {
    let mut stream = samples.take("sweeper-stream");
    assert_eq!(invoke(rig, "sweeper", &stream).await["delivered"], 0);
    let outbox = rig.table.rows("OUTBOX#").await;
    stream["Records"][0]["dynamodb"]["Keys"]["pk"] = outbox[0].0["pk"].clone();
    invoke(rig, "sweeper", &stream).await;
    assert_eq!(rig.stack.sink.events().len(), 1);

    invoke(rig, "sweeper", &samples.take("sweeper-schedule")).await;
    assert_eq!(rig.stack.sink.events().len(), outbox.len());
    assert!(rig.get("/v1/health").await["lastSweepAt"].is_string());
}

#[tokio::test]
async fn every_sample_event_has_its_effect() {
    let files = fs::read_dir(repository::path("events")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let samples = &mut Samples { untried: names.filter(|name| name.ends_with(".json")).collect() };
    let rig = &Rig::new().await;

    rig.pay("p_123", 10_000);
    samples.call(rig, "cancel-register", 201).await;
    samples.call(rig, "cancel-items", 201).await;
    samples.call(rig, "cancel-amount", 201).await;
    assert_eq!(rig.refunds("p_123"), [3_000, 1_000]);

    assert_eq!(samples.call(rig, "subscription-plan", 201).await["amount"], 9_900);
    rig.sign_up_body("billing-key-example").await;
    samples.call(rig, "subscription-sign-up", 201).await;
    assert_eq!(rig.card("billing-key-example"), (vec![9_900], 1));

    samples.call(rig, "admin-limit", 200).await;
    assert_eq!(rig.get("/v1/merchants/default/cancel-limit").await["dailyLimit"], 500_000);
    rig.pay("disputed", 10_000);
    rig.portone.with(|portone| portone.open_dispute("disputed", "미수령")).unwrap();
    rig.done("POST /v1/payments/disputed/sync", json!({})).await;
    assert_eq!(samples.call(rig, "admin-incidents", 200).await["items"][0]["kind"], "DISPUTE");

    sweeper(samples, rig).await;
    webhook(samples, "webhook-paid").await;
    webhook(samples, "webhook-paid-base64").await;
    assert!(samples.untried.is_empty(), "nothing is expected of {:?}", samples.untried);
}
