//! What the runbook says of a table that has been turned back.

use hanbeon_e2e::Row;
use serde_json::json;

use crate::rig::{Rig, refund_of};

/// July or August, and the hour over which renewals are spread.
const MONTH: &str = "746h";

async fn turn_back(rig: &Rig, backup: &[Row]) -> Rig {
    Rig::restored(backup, rig.portone.read(Clone::clone)).await
}

#[tokio::test]
async fn a_forgotten_refund_is_not_paid_again_unasked_with_or_without_a_sync() {
    let rig = Rig::new().await;
    rig.paid_order("p1", &[10_000]).await;
    let backup = rig.table.scan().await;
    rig.cancel_with_key("p1", "claim", refund_of(3_000)).await.is(201);
    // PortOne has forgotten the idempotency key by then.
    rig.advance("4h");

    let unsynced = turn_back(&rig, &backup).await;
    unsynced.cancel_with_key("p1", "claim", refund_of(3_000)).await.is(201);
    assert_eq!(unsynced.refunds("p1"), [3_000]);

    let synced = turn_back(&rig, &backup).await;
    synced.post("/v1/payments/p1/sync", json!({})).await.is(200);
    let repeat = synced.cancel_with_key("p1", "claim", refund_of(3_000)).await;
    repeat.is_problem(409, "POSSIBLE_DUPLICATE");
    assert_eq!(synced.refunds("p1"), [3_000]);
}

#[tokio::test]
async fn a_forgotten_booking_runs_beside_the_new_one_and_is_reported() {
    let rig = Rig::at("2028-07-01T00:00:00Z").await;
    rig.subscribe("s1").await;
    let backup = rig.table.scan().await;
    rig.sweep_after(MONTH).await;

    let restored = turn_back(&rig, &backup).await;
    restored.sweep().await;
    assert_eq!(restored.card("s1"), (vec![9_900; 2], 2));

    restored.sweep_after(MONTH).await;
    assert_eq!(restored.card("s1"), (vec![9_900; 4], 1));
    assert_eq!(restored.incidents().await[0]["kind"], "UNOWNED_PAYMENT");
}
