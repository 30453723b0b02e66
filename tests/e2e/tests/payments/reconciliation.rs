//! I7: the ledger converges with every webhook dropped.

use std::collections::BTreeMap;

use hanbeon_e2e::{TableFault, World};
use portone_sim::{Effect, Fault, Operation};
use serde_json::{Value, json};

use crate::scenes::*;

#[tokio::test]
async fn a_thousand_payments_and_their_refunds_arrive_by_a_pass_that_stops_and_resumes() {
    let world = World::start().await;
    drop_webhooks(&world);
    let mut books = BTreeMap::new();
    for n in 1..=1_000 {
        let key = format!("order{n}");
        world.pay(&key, 10_000);
        world.console_refund(&key, n);
        world.advance("1s");
        books.insert(format!("PAYMENT#{key}"), json!(world.refunded(&key)));
    }
    // Keeps the sweeps from spending their time on 2,000 events, which are counted in the outbox.
    world.table.freeze_indexes().await;

    world.portone.inject(Fault::on(Operation::ListPayments, Effect::HoldReply));
    let run_out_of_time = async {
        world.portone.wait_until_held(1).await;
        world.advance("1m");
        world.portone.release().await;
    };
    let (stopped, ()) = tokio::join!(world.stack.sweep(), run_out_of_time);
    assert_eq!((stopped.reconciled, stopped.cut_short), (100, true));

    // Each page begins with the last payment of the one before.
    let rest = world.sweep().await.reconciled;
    assert!((900..=920).contains(&rest), "the rest of the pass read {rest}");
    let rows = world.table.scan().await;
    let refunds = rows.iter().filter(|row| row.text("sk").starts_with("EXTERNAL#")).map(|row| {
        let body: Value = serde_json::from_str(row.text("body")).unwrap();
        (row.text("pk").to_owned(), body["cancellation"]["amount"]["total"].clone())
    });
    assert_eq!(refunds.collect::<BTreeMap<_, _>>(), books);
    let count = |name, prefix| rows.iter().filter(|row| row.text(name).starts_with(prefix)).count();
    assert_eq!(count("listGroup", "LEDGER#PARTIAL_CANCELLED"), 1_000);
    assert_eq!(count("pk", "OUTBOX#"), 2_000);
    world.payment("order777").await.has(json!({ "totalAmount": 10_000, "cancelledAmount": 777 }));
}

#[tokio::test]
async fn it_runs_at_least_hourly_and_sees_past_a_lagging_list() {
    let world = World::start().await;
    world.change_quirks(|quirks| quirks.list_lag_seconds = 1_800);
    world.pay("p1", 10_000);
    world.sweep_after("20m").await;
    world.payment("p1").await.is(404);

    world.sweep_after("1h").await;
    world.payment("p1").await.has(json!({ "status": "PAID" }));
    assert_eq!(world.events("payment.paid").len(), 1);
}

#[tokio::test]
async fn it_catches_up_after_a_week_without_portone() {
    let world = World::start().await;
    world.sweep().await;
    world.portone.inject(Fault::down());
    world.pay("early", 1_000);
    world.sweep_after("168h").await;
    world.pay("late", 2_000);

    world.portone.clear_faults();
    world.sweep_after("1h").await;
    world.sweep_after("1m").await;
    assert_eq!(world.events("payment.paid").len(), 2);
}

#[tokio::test]
async fn a_second_partial_cancel_that_moves_no_status_time_is_found_within_a_day() {
    let world = World::start().await;
    world.change_quirks(|quirks| quirks.second_partial_moves_status_time = false);
    world.pay("p1", 10_000);
    world.console_refund("p1", 1_000);
    world.sweep_after("72h").await;
    world.console_refund("p1", 2_000);
    world.sweep_after("1h").await;
    world.payment("p1").await.has(json!({ "cancelledAmount": 1_000 }));

    world.sweep_after("23h").await;
    world.payment("p1").await.has(json!({ "cancelledAmount": 3_000 }));
}

#[tokio::test]
async fn a_payment_that_cannot_be_stored_holds_up_no_other_and_is_not_forgotten() {
    let world = World::start().await;
    for key in ["before", "stuck", "after"] {
        world.pay(key, 1_000);
    }
    world.table.inject(TableFault::read_only().touching("PAYMENT#stuck"));
    world.sweep().await;
    assert_eq!(world.events("payment.paid").len(), 2);
    world.sweep_after("3h").await;

    world.table.clear_faults();
    world.sweep_after("16m").await;
    world.payment("stuck").await.has(json!({ "status": "PAID" }));
    assert!(world.table.rows("RESYNC#").await.is_empty());
}
