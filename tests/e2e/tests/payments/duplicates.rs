//! One request made many times, and different requests that race.

use std::collections::BTreeSet;

use futures::future::join_all;
use hanbeon_e2e::{Reply, World};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::scenes::*;

#[tokio::test]
async fn two_hundred_identical_requests_at_once_refund_once() {
    let world = shop_with(&[("DAILY_CANCEL_LIMIT", "1000000")]).await;
    let orders = [[1, 2, 3], [1, 3, 2], [2, 1, 3], [2, 3, 1], [3, 1, 2], [3, 2, 1]];
    let send = async |n: usize| {
        let body = json!({ "paymentItemIds": orders[n % 6], "reason": format!("Click {n}") });
        let uuid = format!("7f1c2b9e-0000-4000-8000-{n:012}");
        until_answered(async || world.cancel_with_key("p1", &uuid, body.clone()).await).await
    };
    let answers = join_all((0..200).map(send)).await;

    assert!(answers.iter().all(|answer| (200..=202).contains(&answer.status)));
    let ids: BTreeSet<_> = answers.iter().map(|answer| answer.text("cancelRequestId")).collect();
    assert_eq!(ids.len(), 1);
    assert!(answers.iter().filter(|answer| answer.status == 201).count() <= 1);
    world.sweep_after("1m").await;
    world.cancel_record(&answers[0]).await.has(json!({ "status": "COMPLETED", "attempts": 1 }));
    assert_eq!((cancels_sent(&world), world.refunded("p1")), (1, 10_000));
    assert_eq!(world.used_limit().await, 10_000);
    assert_eq!(world.events("cancel.completed").len(), 1);
}

#[tokio::test]
async fn the_request_hash_is_of_the_key_and_the_ids_in_numeric_order() {
    async fn hash_of(ids: &[i64]) -> String {
        let world = World::start().await;
        world.paid_order("p_123", &[100; 23]).await;
        world.cancel_items("p_123", ids).await.is(201).text("requestHash").to_owned()
    }
    assert_eq!(hash_of(&[5, 2, 9]).await, hex::encode(Sha256::digest("p_1232,5,9")));
    assert_eq!(hash_of(&[10, 9]).await, hex::encode(Sha256::digest("p_1239,10")));
    assert_ne!(hash_of(&[1, 23]).await, hash_of(&[12, 3]).await);
}

#[tokio::test]
async fn a_repeat_in_any_spelling_replays_the_first_answer() {
    let world = shop().await;
    let first = world.cancel_items("p1", &[1, 3]).await.is(201);
    assert_eq!(first.header("idempotent-replayed"), None);

    world.advance("9000h");
    let again = json!({ "paymentItemIds": ["3", 1, 3], "reason": "Other", "requester": "ADMIN" });
    let again = world.cancel("p1", again).await.is(200);
    assert_eq!(again.header("idempotent-replayed"), Some("true"));
    assert_eq!(again.json, first.json);
    assert_eq!((cancels_sent(&world), world.refunded("p1")), (1, 5_000));
}

fn winner_and_loser((a, b): (Reply, Reply)) -> (Reply, Reply) {
    if a.status < b.status { (a.is(201), b) } else { (b.is(201), a) }
}

#[tokio::test]
async fn overlapping_items_race_and_one_wins() {
    let world = shop().await;
    let race = tokio::join!(world.cancel_items("p1", &[1, 2]), world.cancel_items("p1", &[2, 3]));

    let (winner, loser) = winner_and_loser(race);
    let loser = loser.is_problem(409, "ITEM_ALREADY_CANCELLED");
    assert!(loser.text("detail").contains("item 2"));
    assert!(loser.text("detail").contains(winner.text("cancelRequestId")));
    assert_eq!(cancels_sent(&world), 1);
    assert_eq!(winner["amount"], world.refunded("p1"));
}

#[tokio::test]
async fn two_refunds_of_6000_race_for_10000_and_one_wins() {
    let world = shop().await;
    let refund = |key| world.cancel_with_key("p1", key, json!({ "amount": 6_000 }));

    let (_, loser) = winner_and_loser(tokio::join!(refund("claim-1"), refund("claim-2")));
    loser.is_problem(422, "AMOUNT_EXCEEDS_BALANCE");
    assert_eq!((cancels_sent(&world), world.refunded("p1")), (1, 6_000));
}

#[tokio::test]
async fn two_payments_race_for_the_last_of_a_limit_and_one_wins() {
    let world = shop_with(&[("DAILY_CANCEL_LIMIT", "8000")]).await;
    world.paid_order("p2", &[3_000]).await;
    world.cancel_items("p1", &[2]).await.is(201);
    let race = tokio::join!(world.cancel_items("p1", &[1]), world.cancel_items("p2", &[1]));

    let (_, loser) = winner_and_loser(race);
    loser.is_problem(422, "RISK_LIMIT_EXCEEDED");
    assert_eq!(cancels_sent(&world), 2);
    assert_eq!(world.refunded("p1") + world.refunded("p2"), 8_000);
    assert_eq!(world.used_limit().await, 8_000);
}

#[tokio::test]
async fn an_idempotency_key_is_required_and_keeps_its_content_for_good() {
    let world = shop().await;
    let units = json!({ "items": [{ "paymentItemId": 1, "quantity": 1 }] });
    for body in [json!({ "amount": 1_000 }), units.clone()] {
        world.cancel("p1", body).await.is_problem(400, "IDEMPOTENCY_KEY_REQUIRED");
    }
    let first = world.cancel_with_key("p1", "claim-1", json!({ "amount": 1_000 })).await.is(201);

    world.advance("9000h");
    let again = world.cancel_with_key("p1", "claim-1", json!({ "amount": 1_000 })).await.is(200);
    assert_eq!(again.json, first.json);
    for body in [json!({ "amount": 1_001 }), units] {
        let reused = world.cancel_with_key("p1", "claim-1", body).await;
        reused.is_problem(422, "IDEMPOTENCY_KEY_REUSED");
    }
    assert_eq!((cancels_sent(&world), world.refunded("p1")), (1, 1_000));
}

#[tokio::test]
async fn one_key_on_two_payments_is_two_refunds() {
    let world = shop().await;
    world.pay("p2", 5_000);
    for key in ["p1", "p2"] {
        world.cancel_with_key(key, "claim-1", json!({ "amount": 1_000 })).await.is(201);
        assert_eq!(world.refunded(key), 1_000);
    }
}
