//! How many calls the common paths make.

use hanbeon_e2e::{Call, World};
use serde_json::json;

use crate::scenes::*;

/// The table's calls and the number of PortOne's.
async fn calls_during<T>(world: &World, work: impl Future<Output = T>) -> (T, Vec<Call>, u64) {
    world.table.take_calls();
    world.portone.clear_calls();
    let result = work.await;
    (result, world.table.take_calls(), world.portone.sent_counts().values().sum())
}

#[tokio::test]
async fn a_duplicate_is_one_read_and_nothing_else() {
    let world = shop_with(&[("DAILY_CANCEL_LIMIT", "100000")]).await;
    for body in [json!({ "paymentItemIds": [1] }), json!({ "amount": 500 }), json!({ "all": true })]
    {
        world.cancel_with_key("p1", "claim-1", body.clone()).await.is(201);

        let duplicate = world.cancel_with_key("p1", "claim-1", body);
        let (answer, table, portone) = calls_during(&world, duplicate).await;
        answer.is(200);
        assert_eq!((table.len(), table[0].is_write(), portone), (1, false, 0));
    }
}

async fn a_first_cancel_is_three_calls_and_one_to_portone(world: &World) {
    let (answer, table, portone) = calls_during(world, world.cancel_items("p1", &[2])).await;
    answer.is(201);
    let operations: Vec<_> = table.iter().map(|call| call.operation.as_str()).collect();
    assert_eq!(operations, ["Query", "TransactWriteItems", "TransactWriteItems"]);
    assert_eq!(portone, 1);
}

#[tokio::test]
async fn a_first_cancel_without_a_limit_of_the_merchants_own() {
    for settings in [&[][..], &[("DAILY_CANCEL_LIMIT", "100000")]] {
        a_first_cancel_is_three_calls_and_one_to_portone(&shop_with(settings).await).await;
    }
}

#[tokio::test]
async fn a_first_cancel_under_a_limit_of_the_merchants_own() {
    let world = shop().await;
    world.put("/v1/merchants/default/cancel-limit", json!({ "dailyLimit": 8_000 })).await.is(200);
    world.cancel_items("p1", &[1]).await.is(201);

    a_first_cancel_is_three_calls_and_one_to_portone(&world).await;
}

#[tokio::test]
async fn a_repeated_webhook_writes_nothing() {
    let world = World::start().await;
    world.pay("p1", 10_000);
    for refund in [None, Some(4_000), Some(6_000)] {
        if let Some(amount) = refund {
            world.console_refund("p1", amount);
        }
        world.deliver_webhooks().await;
        assert_eq!(writes_applied(&world), 1);

        world.advance("1h");
        world.portone.with(|portone| portone.resend_webhook("p1")).unwrap();
        let (delivered, table, _) = calls_during(&world, world.deliver_webhooks()).await;
        assert_eq!(delivered.accepted, 1);
        assert!(!table.iter().any(Call::is_write));
    }
}

#[tokio::test]
async fn an_idle_sweep_makes_the_same_calls_on_100_records_as_on_10000() {
    let world = World::start().await;
    world.pay("original", 10_000);
    world.deliver_webhooks().await;
    world.sweep().await;
    let record = world.table.rows("PAYMENT#original").await;

    let mut sweeps = Vec::new();
    for numbers in [1..100, 100..10_000] {
        let copies = numbers.flat_map(|n| renamed(&record, "original", &format!("copy{n}")));
        world.table.put_rows(&copies.collect::<Vec<_>>()).await;
        // The periodic jobs run in the first sweep, so the second has only its heartbeat to write.
        world.sweep_after("16m").await;
        let (_, table, portone) = calls_during(&world, world.sweep_after("1m")).await;
        let mut calls: Vec<_> =
            table.into_iter().map(|call| (call.operation, call.index)).collect();
        calls.sort();
        sweeps.push((calls, portone));
    }
    assert_eq!(sweeps[0], sweeps[1]);
    assert!(sweeps[1].0.iter().all(|(operation, _)| operation != "Scan"));
    world.payment("copy9999").await.is(200).has(json!({ "status": "PAID" }));
}
