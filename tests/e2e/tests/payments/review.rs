//! C4: a cancellation that cannot be attributed goes to a person, and is never guessed.

use hanbeon_e2e::{Reply, World};
use portone_sim::{Effect, Refund, Trigger};
use serde_json::{Value, json};

use crate::scenes::*;

async fn resolve(world: &World, request: &Reply, mut verdict: Value) -> Reply {
    verdict["note"] = json!("Checked in PortOne's console");
    let id = request.text("cancelRequestId");
    world.post(&format!("/v1/payments/p1/cancels/{id}/resolve"), verdict).await
}

#[tokio::test]
async fn a_review_that_finds_it_made_completes_it_and_the_queue_goes_on() {
    let world = shop().await;
    world.change_quirks(|quirks| quirks.reason_echoed = false);
    let unclear = cancel_through(&world, Effect::LoseReply).await;
    let queued = world.cancel_items("p1", &[2]).await.is(202);
    world.sweep_after("4h").await;
    world.cancel_record(&unclear).await.has(json!({ "pendingReason": "NEEDS_REVIEW" }));
    assert_eq!(open_kinds(&world).await, ["NEEDS_REVIEW", "QUEUE_BLOCKED"]);
    assert_eq!(cancels_sent(&world), 1);

    let made = |id: &str| json!({ "outcome": "COMPLETED", "cancellationId": id });
    let id = world.cancellations("p1")[0].id.clone();
    assert_eq!(resolve(&world, &unclear, made("another-id")).await["code"], "UNKNOWN_CANCELLATION");
    assert_eq!(resolve(&world, &queued, made(&id)).await["code"], "NOT_IN_REVIEW");
    for _ in 0..2 {
        let done = json!({ "status": "COMPLETED", "cancellationId": id });
        resolve(&world, &unclear, made(&id)).await.is(200).has(done);
    }
    world.cancel_record(&queued).await.has(json!({ "status": "COMPLETED" }));
    world.payment("p1").await.has(json!({ "cancelledAmount": 8_000, "externalCancellations": [] }));
    assert_eq!((cancels_sent(&world), world.refunded("p1")), (2, 8_000));
    assert!(world.incidents().await.is_empty());
}

#[tokio::test]
async fn another_servers_refund_of_the_same_amount_is_not_taken_for_ours() {
    let world = shop().await;
    let unclear = cancel_through(&world, Effect::LoseRequest).await;
    let theirs = Refund { amount: Some(3_000), trigger: Trigger::Api, ..Refund::default() };
    world.portone.with(|portone| portone.refund("p1", theirs)).unwrap();
    world.sweep_after("4h").await;
    world.cancel_record(&unclear).await.has(json!({ "pendingReason": "NEEDS_REVIEW" }));

    let verdict = resolve(&world, &unclear, json!({ "outcome": "FAILED" })).await;
    verdict.is(200).has(json!({ "status": "FAILED" }));
    world.payment("p1").await.has(json!({
        "cancelledAmount": 3_000, "reservedAmount": 0, "externalCancellations": [{ "amount": 3_000 }],
    }));
    world.advance("6s");
    world.cancel_items("p1", &[1]).await.is_problem(409, "POSSIBLE_DUPLICATE");
    assert_eq!((world.refunded("p1"), world.used_limit().await), (3_000, 0));
}

#[tokio::test]
async fn nobody_is_asked_while_a_resend_can_still_name_the_cancellation() {
    let world = shop().await;
    world.change_quirks(|quirks| quirks.reason_echoed = false);
    let pending = cancel_through(&world, Effect::LoseReply).await;

    world.sweep_after("1m").await;
    world.cancel_record(&pending).await.has(json!({ "status": "COMPLETED" }));
    assert_eq!(world.refunded("p1"), 3_000);
    assert!(world.events("incident.opened").is_empty());
}
