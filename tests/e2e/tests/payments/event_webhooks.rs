//! Events that are also posted to the shop's URL.

use std::{collections::BTreeSet, time::Duration};

use hanbeon_e2e::{Behaviour, EVENT_SECRET, Receiver, Reply, TableFault, World, assert_has};
use hanbeon_local::Outlet;
use serde_json::{Value, json};

use crate::scenes::*;

async fn start(behaviour: Behaviour) -> (World, Receiver) {
    let receiver = Receiver::start(behaviour).await;
    (World::with(&receiver.settings()).await, receiver)
}

async fn sell(world: &World, prefix: &str, orders: usize) {
    for key in numbered(prefix, orders) {
        world.paid_order(&key, &[1_000]).await;
    }
}

async fn redeliver(world: &World) -> Reply {
    world.post("/v1/events/redeliver", json!({ "actor": "jiwoo" })).await
}

/// The shop has accepted each event that EventBridge has, once, and nothing waits.
async fn assert_all_arrived(world: &World, receiver: &Receiver) {
    let id = |event: &Value| event["eventId"].as_str().unwrap().to_owned();
    let on_bus = BTreeSet::from_iter(world.stack.sink.events().iter().map(|it| id(&it.detail)));
    let mut posted = Vec::from_iter(receiver.accepted().iter().map(id));
    posted.sort();
    assert!(!posted.is_empty());
    assert_eq!(posted, Vec::from_iter(on_bus));
    assert!(world.table.rows("WEBHOOK#").await.is_empty());
}

#[tokio::test]
async fn a_webhook_is_the_event_under_its_id_and_passes_the_official_verifier() {
    let (world, receiver) = start(Behaviour::Verify).await;
    world.paid_order("p1", &[3_000, 7_000]).await;
    world
        .cancel("p1", json!({ "paymentItemIds": [1], "reason": "단순 변심 \"😀\"" }))
        .await
        .is(201);
    world.sweep().await;

    let [event] = &world.events("cancel.completed")[..] else { panic!("not one event") };
    let posts = receiver.posts();
    let post = posts.iter().find(|post| post.json()["type"] == "cancel.completed").unwrap();
    let body = json!({
        "type": "cancel.completed", "timestamp": event["occurredAt"], "eventId": event["eventId"],
        "version": event["version"], "data": event["data"],
    });
    assert_eq!(post.json(), body);
    assert_eq!(post.headers["webhook-id"], event["eventId"].as_str().unwrap());
    assert_eq!(post.headers["content-type"], "application/json");
    assert_eq!(post.uri, "/events?token=hunter2");
    assert_all_arrived(&world, &receiver).await;
    world.get("/v1/health").await.has(json!({ "eventWebhook": { "lastError": null } }));
}

#[tokio::test]
async fn an_endpoint_that_is_down_for_three_days_loses_nothing_and_causes_one_incident() {
    let (world, receiver) = start(Behaviour::Answer(503)).await;
    for day in ["mon", "tue", "wed"] {
        sell(&world, day, 20).await;
        for _ in 0..3 {
            let before = receiver.posts().len();
            world.sweep_after("8h").await;
            assert!(receiver.posts().len() - before < 32, "an outage costs the same at any size");
        }
    }
    assert_eq!(world.events("payment.paid").len(), 60, "EventBridge is not held up");
    assert_eq!(open_kinds(&world).await, ["MESSAGE_UNDELIVERED"]);
    let failing = json!({ "eventWebhook": { "lastError": "the endpoint answered 503" } });
    world.get("/v1/health").await.has(failing);
    let work = world.list("/v1/work").await;
    assert!(!work.is_empty() && work.iter().all(|item| item["state"] == "WEBHOOK_UNDELIVERED"));

    receiver.behave(Behaviour::Verify);
    world.sweep_after("11m").await;
    assert_all_arrived(&world, &receiver).await;
    assert_eq!((world.events("incident.opened").len(), world.incidents().await.len()), (1, 0));
    assert!(!world.logs.text().contains("hunter2"));
}

#[tokio::test]
async fn while_the_endpoint_hangs_refunds_sweeps_and_eventbridge_go_on() {
    let (world, receiver) = start(Behaviour::Hang).await;
    for key in ["first", "now"] {
        world.paid_order(key, &[1_000]).await;
    }
    let hanging = world.stack.sweep();
    let meanwhile = async {
        while receiver.posts().len() < 2 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        world.cancel_items("now", &[1]).await.is(201);
        lose_refunds(&world, &["unanswered"]).await;
        world.advance("2m");
        let (engine, bus) = (&world.stack.engine, world.another_process().await.event_bus());
        engine.sweep(&*bus.unwrap(), engine.deadline_in("50s".parse().unwrap())).await;
        assert_eq!(world.events("cancel.completed").len(), 2);
        assert!(world.refunded("unanswered") > 0);
        assert_eq!(receiver.posts().len(), 2, "none of that called the endpoint");
    };
    let (report, ()) = tokio::join!(hanging, meanwhile);
    assert_eq!((report.undelivered, report.errors), (2, 0));
    let health = world.get("/v1/health").await;
    assert!(health["eventWebhook"]["lastError"].as_str().unwrap().contains("no answer"));

    receiver.behave(Behaviour::Verify);
    world.sweep_after("11m").await;
    assert_all_arrived(&world, &receiver).await;
}

#[tokio::test]
async fn only_a_2xx_counts_no_redirect_is_followed_and_tries_back_off() {
    let (world, receiver) = start(Behaviour::Verify).await;
    sell(&world, "order", 1).await;
    for (tries, status) in (1..).zip([301, 302, 307, 308, 400, 404, 410, 429, 500]) {
        receiver.behave(Behaviour::Answer(status));
        world.sweep_after("11m").await;
        assert_eq!(receiver.posts().len(), tries, "{status}");
    }
    world.sweep_after("5m").await;
    let posts = receiver.posts();
    assert_eq!(posts.len(), 9);
    assert!(posts.iter().all(|post| post.uri.path() == "/events" && post.body == posts[0].body));

    receiver.behave(Behaviour::Answer(202));
    world.sweep_after("6m").await;
    assert_all_arrived(&world, &receiver).await;
}

#[tokio::test]
async fn an_event_that_the_shop_always_refuses_holds_up_no_other() {
    let (world, receiver) = start(Behaviour::FailOn("poisoned")).await;
    sell(&world, "poisoned", 3).await;
    world.sweep().await;
    sell(&world, "order", 20).await;
    world.sweep_after("1m").await;
    assert_eq!((receiver.accepted().len(), world.table.rows("WEBHOOK#").await.len()), (20, 3));
}

#[tokio::test]
async fn an_outage_of_eventbridge_neither_holds_up_nor_repeats_a_webhook() {
    let (world, receiver) = start(Behaviour::Verify).await;
    world.stack.sink.refuse(Outlet::Events, "");
    sell(&world, "order", 2).await;
    for _ in 0..3 {
        world.sweep_after("11m").await;
        assert_eq!(receiver.accepted().len(), 2);
    }
    world.stack.sink.accept_all();
    world.sweep_after("11m").await;
    assert_all_arrived(&world, &receiver).await;
}

#[tokio::test]
async fn an_event_stays_in_the_outbox_until_its_webhook_is_stored() {
    let (world, receiver) = start(Behaviour::Verify).await;
    sell(&world, "order", 1).await;
    world.table.inject(TableFault::read_only().touching("WEBHOOK#"));
    world.sweep().await;
    assert_eq!((world.table.rows("OUTBOX#").await.len(), receiver.posts().len()), (1, 0));

    world.table.clear_faults();
    world.sweep_after("1m").await;
    assert_all_arrived(&world, &receiver).await;
}

#[tokio::test]
async fn a_damaged_webhook_is_an_incident_and_stops_no_other() {
    let (world, receiver) = start(Behaviour::Answer(503)).await;
    sell(&world, "order", 3).await;
    world.sweep().await;
    let mut damaged = world.table.rows("WEBHOOK#").await.remove(0);
    damaged.0["body"] = json!({ "S": "{}" });
    world.table.put_rows(&[damaged]).await;

    receiver.behave(Behaviour::Verify);
    world.sweep_after("1m").await;
    assert_eq!(receiver.accepted().len(), 2);
    assert_eq!(open_kinds(&world).await, ["UNREADABLE_RECORD"]);
}

#[tokio::test]
async fn redeliver_tries_all_that_wait_once_without_their_back_off() {
    let (world, receiver) = start(Behaviour::Answer(500)).await;
    sell(&world, "order", 40).await;
    world.sweep().await;
    let before = receiver.posts().len();
    let failed =
        json!({ "delivered": 0, "undelivered": 40, "lastError": "the endpoint answered 500" });
    redeliver(&world).await.is(200).has(failed);
    assert_eq!(receiver.posts().len() - before, 40);

    receiver.behave(Behaviour::Verify);
    for delivered in [40, 0] {
        let done = json!({ "delivered": delivered, "undelivered": 0, "cutShort": false });
        redeliver(&world).await.is(200).has(done);
    }
    assert_all_arrived(&world, &receiver).await;
    world.table.inject(TableFault::down());
    redeliver(&world).await.is(503);
}

#[tokio::test]
async fn during_a_rotation_a_shop_may_know_either_secret() {
    const NEW: &str = "whsec_c2hvcC1ldmVudC1zZWNyZXQtbnVtYmVyLXR3bw==";
    let (receiver, both) =
        (Receiver::start(Behaviour::Verify).await, format!("{NEW}, {EVENT_SECRET}"));
    let world = World::with(&[receiver.settings()[0], ("EVENT_WEBHOOK_SECRETS", &both)]).await;
    sell(&world, "order", 1).await;
    world.sweep().await;
    let post = receiver.posts().remove(0);
    assert!(post.is_signed_by(EVENT_SECRET) && post.is_signed_by(NEW));
    assert!(!post.is_signed_by("whsec_b3RoZXI="));
}

#[tokio::test]
async fn the_stream_posts_a_new_webhook_and_a_batch_of_events_calls_no_endpoint() {
    let (world, receiver) = start(Behaviour::Verify).await;
    sell(&world, "order", 2).await;
    let (engine, bus) = (&world.stack.engine, world.another_process().await.event_bus().unwrap());
    for (prefix, posts) in [("OUTBOX#", 0), ("WEBHOOK#", 2)] {
        let rows = world.table.rows(prefix).await;
        let partitions = rows.iter().map(|row| row.text("pk").to_owned()).collect();
        let deadline = engine.deadline_in("50s".parse().unwrap());
        assert_eq!(engine.deliver_new(partitions, &*bus, deadline).await, 2);
        assert_eq!(receiver.posts().len(), posts);
    }
    assert_all_arrived(&world, &receiver).await;
}

#[tokio::test]
async fn a_refund_writes_the_same_with_a_url_as_without() {
    let mut calls = Vec::new();
    let receiver = Receiver::start(Behaviour::Hang).await;
    for settings in [&[][..], &receiver.settings()] {
        let world = shop_with(settings).await;
        world.table.take_calls();
        world.cancel_items("p1", &[1]).await.is(201);
        let size = |call: hanbeon_e2e::Call| (call.body.matches("\"pk\"").count(), call.operation);
        calls.push(Vec::from_iter(world.table.take_calls().into_iter().map(size)));
    }
    assert_eq!(calls[0], calls[1]);
}

#[tokio::test]
async fn without_a_url_nothing_is_written_or_read_for_webhooks() {
    let world = shop().await;
    world.cancel_items("p1", &[1]).await.is(201);
    world.sweep().await;
    world.list("/v1/work").await;
    assert_has(&world.get("/v1/health").await.json, json!({ "eventWebhook": null }));
    redeliver(&world).await.is(409).has(json!({ "code": "WRONG_STATUS" }));
    assert!(world.table.take_calls().iter().all(|call| !call.body.contains("WEBHOOK")));
}
