//! Requests that PortOne refuses or leaves pending, and their retries.

use hanbeon_e2e::World;
use jiff::SignedDuration;
use portone_sim::{CancelScript, Outcome};
use serde_json::json;

use crate::scenes::*;

fn refuse_next_cancel(world: &World) {
    let kind = "MAX_CANCEL_COUNT_REACHED".to_owned();
    world.script_cancel(CancelScript::Refuse { status: 409, kind });
}

#[tokio::test]
async fn a_refused_request_is_retried_on_the_same_record_with_its_history() {
    let world = shop().await;
    refuse_next_cancel(&world);
    let refused = world.cancel_items("p1", &[1]).await.is_problem(422, "GATEWAY_REFUSED");
    let record = world.cancel_record(&refused).await.has(json!({
        "status": "FAILED", "failure": { "code": "GATEWAY_REFUSED" },
        "lastError": { "code": "MAX_CANCEL_COUNT_REACHED" },
    }));
    assert_eq!(world.used_limit().await, 0);

    world.advance("6s");
    let done = world.cancel_items("p1", &[1]).await.is(201).has(json!({
        "cancelRequestId": record["cancelRequestId"], "attempts": 2, "failure": null,
    }));
    let history = ["ACCEPTED", "SENT", "REFUSED", "FAILED", "RETRIED", "SENT", "COMPLETED"];
    assert_eq!(history_of(&done.json), history);
    assert_eq!((world.refunded("p1"), world.used_limit().await), (3_000, 3_000));
}

#[tokio::test]
async fn a_repeat_within_five_seconds_of_a_failure_gets_the_same_answer() {
    // The clock runs on, so a run that the machine held up for longer shows nothing.
    loop {
        let world = shop().await;
        refuse_next_cancel(&world);
        let began = world.now();
        let first = world.cancel_items("p1", &[1]).await.is(422);
        let again = world.cancel_items("p1", &[1]).await;
        if world.now().duration_since(began) < SignedDuration::from_secs(5) {
            assert_eq!(again.header("idempotent-replayed"), Some("true"));
            assert_eq!((again.is(422).json, cancels_sent(&world)), (first.json, 1));
            return;
        }
    }
}

#[tokio::test]
async fn a_failed_requests_items_are_free_for_another() {
    let world = shop().await;
    world.script_cancel(CancelScript::Failed);
    world.cancel_items("p1", &[1]).await.is_problem(422, "GATEWAY_REFUSED");
    world.cancel_items("p1", &[1, 3]).await.is(201);

    world.advance("6s");
    world.cancel_items("p1", &[1]).await.is_problem(409, "ITEM_ALREADY_CANCELLED");
    assert_eq!(world.refunded("p1"), 5_000);
}

#[tokio::test]
async fn a_requested_cancellation_that_lowers_the_balance_and_fails_releases_everything() {
    let world = shop_with(&[("DAILY_CANCEL_LIMIT", "3000")]).await;
    world.change_quirks(|quirks| quirks.requested_lowers_balance = true);
    world.script_cancel(CancelScript::RequestedThen {
        outcome: Outcome::Failed,
        after_seconds: 600,
    });
    let pending = world.cancel_items("p1", &[1]).await.is(202);
    let pending = pending.has(json!({ "pendingReason": "GATEWAY_PENDING" }));
    world.deliver_webhooks().await;
    assert_eq!(world.portone.read(|portone| portone.payment("p1").unwrap().cancellable()), 7_000);
    let reserved =
        json!({ "cancelledAmount": 0, "reservedAmount": 3_000, "cancellableAmount": 7_000 });
    world.payment("p1").await.has(reserved);

    world.sweep_after("11m").await;
    world.cancel_record(&pending).await.has(json!({ "status": "FAILED" }));
    let released = json!({ "status": "PAID", "reservedAmount": 0, "cancellableAmount": 10_000 });
    world.payment("p1").await.has(released);
    assert_eq!(world.used_limit().await, 0);

    world.advance("6s");
    world.cancel_items("p1", &[1]).await.is(201);
    assert_eq!((cancels_sent(&world), world.refunded("p1")), (2, 3_000));
}

#[tokio::test]
async fn a_requested_cancellation_completes_when_it_settles_days_later() {
    for lowers_balance in [false, true] {
        let world = shop().await;
        world.change_quirks(|quirks| quirks.requested_lowers_balance = lowers_balance);
        let (outcome, after_seconds) = (Outcome::Succeeded, 2 * 24 * 3_600);
        world.script_cancel(CancelScript::RequestedThen { outcome, after_seconds });
        let pending = world.cancel_items("p1", &[1]).await.is(202);
        world.sweep_after("24h").await;
        world.cancel_record(&pending).await.has(json!({ "pendingReason": "GATEWAY_PENDING" }));

        world.advance("25h");
        world.deliver_webhooks().await;
        world.cancel_items("p1", &[1]).await.is(200);
        world.cancel_items("p1", &[2]).await.is(201);
        world.payment("p1").await.has(json!({ "cancelledAmount": 8_000, "reservedAmount": 0 }));
        assert_eq!((cancels_sent(&world), world.refunded("p1")), (2, 8_000));
    }
}
