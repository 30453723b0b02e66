//! A withdrawal and the queue want the same request. One wins, and the reply says which.

use hanbeon_e2e::{Reply, TableFault, Trouble, World};
use portone_sim::{Effect, Fault, Operation};
use serde_json::json;

use crate::scenes::*;

/// Line 2 waits behind line 1, which the next sweep settles.
async fn queued_request(world: &World) -> Reply {
    cancel_through(world, Effect::LoseReply).await;
    let queued = world.cancel_items("p1", &[2]).await.is(202);
    queued.has(json!({ "pendingReason": "QUEUED" }))
}

#[tokio::test]
async fn a_withdrawal_whose_write_the_queue_overtakes_is_refused() {
    let world = shop().await;
    let queued = queued_request(&world).await;
    world.table.inject(TableFault::on_write(Trouble::Hold).touching("PAYMENT#p1"));
    let withdrawal = world.withdraw(&queued, json!({}));
    tokio::pin!(withdrawal);
    tokio::select! {
        reply = &mut withdrawal => panic!("it wrote nothing: {}", reply.json),
        () = world.table.wait_until_held(1) => {}
    }

    world.sync("p1").await.is(200);
    world.table.release().await;
    let first = withdrawal.await;
    assert!([409, 503].contains(&first.status), "{first:?}");
    world.withdraw(&queued, json!({})).await.is_problem(409, "WRONG_STATUS");
    assert_eq!((world.refunded("p1"), world.used_limit().await), (8_000, 8_000));
}

#[tokio::test]
async fn a_send_whose_write_a_withdrawal_overtakes_is_not_made() {
    let world = shop().await;
    let queued = queued_request(&world).await;
    world.advance("1m");
    world.table.inject(TableFault::on_write(Trouble::Hold).touching("PAYMENT#p1"));
    let withdraw = async {
        world.table.wait_until_held(1).await;
        let reply = world.withdraw(&queued, json!({})).await;
        world.table.release().await;
        reply
    };

    tokio::join!(world.sweep(), withdraw).1.is(200);
    world.sweep_after("1m").await;
    world.cancel_record(&queued).await.has(json!({ "failure": { "code": "WITHDRAWN" } }));
    assert_eq!((cancels_sent(&world), world.refunded("p1")), (1, 3_000));
    assert_eq!(world.used_limit().await, 3_000);
}

#[tokio::test]
async fn a_withdrawal_is_refused_once_the_queue_has_sent_the_request() {
    let world = shop().await;
    let queued = queued_request(&world).await;
    world.portone.inject(Fault::on(Operation::Cancel, Effect::HoldRequest));
    let withdraw = async {
        world.portone.wait_until_held(1).await;
        let reply = world.withdraw(&queued, json!({})).await;
        world.portone.release().await;
        reply
    };

    tokio::join!(world.sweep_after("1m"), withdraw).1.is_problem(409, "CANCEL_IN_PROGRESS");
    world.cancel_record(&queued).await.has(json!({ "status": "COMPLETED" }));
    assert_eq!(world.refunded("p1"), 8_000);
}

#[tokio::test]
async fn a_withdrawal_whose_write_loses_its_reply_gives_the_limit_back_once() {
    let world = shop().await;
    let queued = queued_request(&world).await;
    world.table.inject(TableFault::on_write(Trouble::LoseReply));

    world.withdraw(&queued, json!({})).await.is(200);
    assert_eq!((world.table.faults_fired(), world.used_limit().await), (1, 3_000));
}
