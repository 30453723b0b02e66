//! C1: a payment's requests go to PortOne one at a time.

use futures::future::join_all;
use hanbeon_e2e::World;
use portone_sim::Effect;
use serde_json::json;

use crate::scenes::*;

#[tokio::test]
async fn requests_behind_an_unknown_outcome_are_reserved_and_then_sent_in_order() {
    let world = shop().await;
    cancel_through(&world, Effect::LoseReply).await;
    for line in [3, 2] {
        world.cancel_items("p1", &[line]).await.is(202).has(json!({ "pendingReason": "QUEUED" }));
    }
    world.cancel("p1", json!({ "all": true })).await.is_problem(409, "CANCEL_IN_PROGRESS");
    world.payment("p1").await.has(json!({ "reservedAmount": 10_000, "cancellableAmount": 0 }));
    assert_eq!((cancels_sent(&world), world.used_limit().await), (1, 10_000));

    world.sweep_after("1m").await;
    let amounts: Vec<_> = world.cancellations("p1").iter().map(|made| made.amount).collect();
    assert_eq!(amounts, [3_000, 2_000, 5_000]);
    world.payment("p1").await.has(json!({ "status": "CANCELLED", "reservedAmount": 0 }));
}

#[tokio::test]
async fn ten_lines_cancelled_at_once_are_ten_calls_with_no_stale_balance() {
    let world = World::start().await;
    world.paid_order("p1", &[1_000; 10]).await;
    let cancel = async |id| until_answered(async || world.cancel_items("p1", &[id]).await).await;

    let answers = join_all((1..=10).map(cancel)).await;
    assert!(answers.iter().all(|answer| answer.status < 300), "{answers:?}");
    world.sweep_after("1m").await;
    world.payment("p1").await.has(json!({ "status": "CANCELLED", "reservedAmount": 0 }));
    assert_eq!((cancels_sent(&world), world.refunded("p1")), (10, 10_000));
}

#[tokio::test]
async fn a_queued_request_overtaken_by_a_console_refund_fails_unsent() {
    let world = shop().await;
    cancel_through(&world, Effect::LoseReply).await;
    let queued = world.cancel_items("p1", &[3]).await.is(202);
    world.console_refund("p1", 2_000);

    world.sweep_after("1m").await;
    let failed = json!({ "status": "FAILED", "failure": { "code": "POSSIBLE_DUPLICATE" } });
    world.cancel_record(&queued).await.has(failed);
    assert_eq!((cancels_sent(&world), world.refunded("p1")), (1, 5_000));
    assert_eq!(world.used_limit().await, 3_000);

    let doubt = json!({ "doubts": [{ "id": world.cancellations("p1")[1].id }] });
    world.cancel_items("p1", &[3]).await.is_problem(409, "POSSIBLE_DUPLICATE").has(doubt);
    assert_eq!(cancels_sent(&world), 1);
}
