//! I9: messages commit with their cause, and go out at least once under a stable id.

use hanbeon_e2e::{TableFault, World, assert_has};
use hanbeon_local::Outlet;
use portone_sim::Declines;
use serde_json::json;

use crate::scenes::*;

#[tokio::test]
async fn an_event_holds_the_record_as_the_api_shows_it_less_its_history() {
    let world = shop().await;
    let mut record = world.cancel_items("p1", &[1]).await.is(201).json;
    world.sweep().await;

    assert!(world.stack.sink.events().iter().all(|event| event.source == "hanbeon"));
    let [event] = &world.events("cancel.completed")[..] else { panic!("not one event") };
    record.as_object_mut().unwrap().remove("history");
    assert_eq!((&event["data"], &event["version"]), (&record, &record["version"]));
    assert!(event["eventId"].is_string() && event["occurredAt"].is_string());
    let paid = json!([{ "data": { "paymentKey": "p1", "status": "PAID", "totalAmount": 10_000 } }]);
    assert_has(&world.events("payment.paid").into(), paid);
    assert!(world.table.rows("OUTBOX#").await.is_empty());
}

#[tokio::test]
async fn a_day_without_eventbridge_loses_nothing() {
    let world = shop().await;
    world.stack.sink.refuse(Outlet::Events, "");
    world.cancel_items("p1", &[1]).await.is(201);
    for time in ["1m", "8h", "8h", "8h"] {
        world.sweep_after(time).await;
    }
    assert!(world.stack.sink.events().is_empty());
    // The event about this incident is stuck as well, and is not counted.
    let incident = json!([{ "kind": "MESSAGE_UNDELIVERED", "count": 2 }]);
    assert_has(&world.incidents().await.into(), incident);

    world.stack.sink.accept_all();
    world.sweep_after("11m").await;
    assert_eq!(
        (world.events("payment.paid").len(), world.events("cancel.completed").len()),
        (1, 1)
    );
    assert!(world.table.rows("OUTBOX#").await.is_empty());
    assert!(world.incidents().await.is_empty());
}

#[tokio::test]
async fn a_day_without_ses_loses_nothing() {
    let world = World::start().await;
    world.stack.sink.refuse(Outlet::Mail, "");
    underpay(&world, "lasting").await;
    underpay(&world, "passing").await;
    world.sweep().await;
    assert_eq!(world.events("incident.opened").len(), 2);
    world.cancel("passing", json!({ "all": true })).await.is(201);
    world.sweep_after("24h").await;
    assert!(world.mail().is_empty());

    world.stack.sink.accept_all();
    world.sweep_after("11m").await;
    let mail = world.mail();
    assert_eq!(mail.len(), 2, "{mail:?}");
    assert!(mail[0].text.contains("lasting") && mail[0].text.contains("passing"));
    assert!(mail[1].subject.contains("daily report"));
}

#[tokio::test]
async fn one_message_that_always_fails_delays_no_other() {
    let world = World::start().await;
    world.stack.sink.refuse(Outlet::Events, "poisoned");
    world.paid_order("poisoned", &[1_000]).await;
    for round in 1..=2 {
        for n in 0..10 {
            world.paid_order(&format!("order{round}{n}"), &[1_000]).await;
        }
        world.sweep_after("1m").await;
        assert_eq!(world.events("payment.paid").len(), round * 10);
    }
    let stuck = json!([{ "kind": "MESSAGE", "state": "UNDELIVERED" }]);
    assert_has(&world.list("/v1/work").await.into(), stuck);
}

#[tokio::test]
async fn a_message_whose_row_could_not_be_deleted_goes_out_again_under_the_same_id() {
    let world = shop().await;
    world.table.inject(TableFault::read_only().touching("OUTBOX#"));
    world.sweep().await;
    world.table.clear_faults();
    world.sweep_after("1m").await;

    let events = world.events("payment.paid");
    assert_eq!((events.len(), &events[0]), (2, &events[1]));
}

#[tokio::test]
async fn a_change_whose_message_cannot_be_stored_is_not_stored_either() {
    let world = World::start().await;
    world.pay("p1", 10_000);
    world.table.inject(TableFault::read_only().touching("OUTBOX#"));

    assert_eq!(world.deliver_webhooks().await.failed, 1);
    world.payment("p1").await.is(404);
}

#[tokio::test]
async fn undelivered_messages_share_one_incident_with_a_count() {
    let world = World::start().await;
    world.stack.sink.refuse(Outlet::Events, "payment.paid");
    for key in numbered("order", 12) {
        world.paid_order(&key, &[1_000]).await;
    }
    for time in ["1m", "7h", "11m"] {
        world.sweep_after(time).await;
    }
    let incident = json!([{ "kind": "MESSAGE_UNDELIVERED", "count": 12 }]);
    assert_has(&world.incidents().await.into(), incident);

    // It stays open for as long as any of them is stuck.
    world.stack.sink.accept_all();
    world.stack.sink.refuse(Outlet::Events, "order7");
    for _ in 0..2 {
        world.sweep_after("11m").await;
    }
    assert_eq!(world.events("payment.paid").len(), 11);
    assert_eq!(open_kinds(&world).await, ["MESSAGE_UNDELIVERED"]);
    assert_eq!(world.events("incident.opened").len(), 1);

    world.stack.sink.accept_all();
    world.sweep_after("11m").await;
    assert_eq!((world.events("payment.paid").len(), world.incidents().await.len()), (12, 0));
}

#[tokio::test]
async fn a_mail_that_ses_rejects_for_good_is_not_tried_again() {
    let world = World::start().await;
    subscribe(&world).await;
    world.portone.with(|portone| portone.set_declines("card", Declines::Always)).unwrap();
    world.stack.sink.reject_mail("customer@example.com");
    world.sweep_after("746h").await;
    assert_eq!(world.events("subscription.past_due").len(), 1);

    // SES would take it now, if it were tried again.
    world.stack.sink.accept_all();
    world.sweep_after("7h").await;
    assert!(world.mail().iter().all(|mail| mail.to != ["customer@example.com"]));
    assert!(world.table.rows("OUTBOX#").await.is_empty());
    assert_eq!(open_kinds(&world).await, ["MESSAGE_UNDELIVERED"], "somebody is told");
}
