//! The deployed functions post events, with the secrets in the stack's secret.

use hanbeon_e2e::{Behaviour, EVENT_SECRET, Receiver};
use serde_json::json;

use crate::{
    repository::template,
    rig::{Rig, event, expect, refund_of, sweep},
};

#[tokio::test]
async fn the_sweeper_posts_each_event_and_the_admin_redelivers() {
    let (rig, shop) = (Rig::new().await, Receiver::start(Behaviour::Answer(503)).await);
    rig.aws.account().secret["eventWebhookSecrets"] = json!(EVENT_SECRET);
    let url = [("EVENT_WEBHOOK_URL", shop.url.as_str())];
    rig.pay("p1", 10_000);
    rig.done("POST /v1/payments/p1/cancels", refund_of(3_000)).await;

    let report = sweep(&rig.start_with("sweeper", &url).await).await;
    assert_eq!((&report["undelivered"], &report["errors"]), (&json!(2), &json!(0)));
    assert_eq!(rig.events("cancel.completed").len(), 1);

    shop.behave(Behaviour::Verify);
    let admin = rig.start_with("admin", &url).await;
    let report = expect(&admin, &event("POST /v1/events/redeliver", &json!({})), 200).await;
    assert_eq!((&report["delivered"], shop.accepted().len()), (&json!(2), 2));
}

/// In one reader's batches, an endpoint that hangs would delay EventBridge.
#[test]
fn webhooks_have_a_reader_of_the_stream_to_themselves_and_only_with_a_url() {
    let resources = &template()["Resources"];
    let events = &resources["SweeperFunction"]["Properties"]["Events"]["NewMessage"];
    for (reader, own, other) in
        [(events, "OUTBOX#", "WEBHOOK#"), (&resources["NewWebhook"], "WEBHOOK#", "OUTBOX#")]
    {
        let filters = format!("{:?}", reader["Properties"]["FilterCriteria"]);
        assert!(filters.contains(own) && !filters.contains(other), "{filters}");
    }
    assert_eq!(resources["NewWebhook"]["Condition"].as_str(), Some("HasEventWebhook"));
    for function in ["SweeperFunction", "AdminFunction"] {
        let variables = &resources[function]["Properties"]["Environment"]["Variables"];
        assert_eq!(variables["EVENT_WEBHOOK_URL"].as_str(), Some("EventWebhookUrl"), "{function}");
    }
}
