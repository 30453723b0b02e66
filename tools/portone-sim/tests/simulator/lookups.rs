use std::collections::BTreeSet;

use portone_sim::{Charge, Checkout, Customer, Quirks};
use serde_json::json;

use crate::{DAY, KEY, Shop, after, cancel_request, request};

#[test]
fn a_lagging_lookup_shows_the_payment_as_it_was() {
    let mut shop = Shop::with(|q| (q.get_lag_seconds, q.list_lag_seconds) = (60, 300));
    shop.pay(Checkout::new("p2", 1)).unwrap();
    shop.cancel(1_000);
    shop.advance(after(30));
    shop.cancel(2_000);
    for (seconds, single, listed) in
        [(59, 0, 0), (60, 1_000, 0), (90, 3_000, 0), (300, 3_000, 1_000)]
    {
        shop.advance(after(seconds));
        assert_eq!(shop.get("/payments/p1").body["amount"]["cancelled"], single);
        assert_eq!(shop.get("/payments/p2").status == 200, seconds >= 60);
        let items = shop.get("/payments").body["items"].take();
        let p1 = items.as_array().unwrap().iter().find(|item| item["id"] == "p1").unwrap();
        assert_eq!(p1["amount"]["cancelled"], listed);
    }
}

#[test]
fn lookups_catch_up_when_the_lag_is_lifted() {
    let mut shop = Shop::with(|quirks| quirks.get_lag_seconds = 600);
    let id = shop.create_schedule(Charge::new("s1", "card", 1), after(DAY)).unwrap();
    assert_eq!(shop.get(&format!("/payment-schedules/{id}")).status, 404);
    shop.set_quirks(Quirks::default());
    assert_eq!(shop.get(&format!("/payment-schedules/{id}")).status, 200);
}

#[test]
fn payments_are_listed_by_time_status_store_and_page() {
    let mut shop = Shop::new();
    shop.advance(after(10));
    shop.fail_payment(Checkout::new("p2", 1)).unwrap();
    shop.pay(Checkout { store_id: Some("other".into()), ..Checkout::new("p3", 1) }).unwrap();
    shop.advance(after(20));
    shop.cancel(1);
    let by_change = json!({"sortBy": "STATUS_CHANGED_AT", "sortOrder": "ASC"});
    for (input, expected) in [
        (json!({}), vec!["p3", "p2", "p1"]),
        (json!({"filter": by_change}), vec!["p2", "p3", "p1"]),
        (json!({"filter": by_change, "page": {"number": 1, "size": 2}}), vec!["p1"]),
        (json!({"filter": {"from": after(15)}}), vec!["p1"]),
        (json!({"filter": {"until": after(5)}}), vec![]),
        (json!({"filter": {"until": after(5), "timestampType": "CREATED_AT"}}), vec!["p1"]),
        (json!({"filter": {"status": ["FAILED", "PENDING"]}}), vec!["p2"]),
        (json!({"filter": {"storeId": "other"}}), vec!["p3"]),
    ] {
        assert_eq!(shop.list("/payments", input.clone()), expected, "{input}");
    }
    assert_eq!(shop.get("/payments/p3").status, 404);
    assert_eq!(shop.get("/payments/p3?storeId=other").status, 200);
}

#[test]
fn a_list_stops_at_60000_items_and_refuses_what_it_cannot_filter() {
    let mut shop = Shop::new();
    for (input, status) in [
        (json!({"page": {"number": 599, "size": 100}}), 200),
        (json!({"page": {"number": 600, "size": 100}}), 400),
        (json!({"page": {"number": u64::MAX, "size": 2}}), 400),
        (json!({"filter": {"status": ["PAY_PENDING"]}}), 400),
        (json!({"filter": {"methods": ["CARD"]}}), 400),
    ] {
        assert_eq!(shop.send(request("GET", "/payments").body(&input)).status, status, "{input}");
    }
}

#[test]
fn future_schedules_are_hidden_without_a_range() {
    let mut shop = Shop::new();
    let id = shop.create_schedule(Charge::new("s1", "card", 1), after(DAY)).unwrap();
    assert!(shop.list("/payment-schedules", json!({"filter": {"billingKey": "card"}})).is_empty());
    let ranged = json!({"filter": {"billingKey": "card", "until": after(2 * DAY)}});
    assert_eq!(shop.list("/payment-schedules", ranged), [id]);
}

#[test]
fn an_id_in_a_path_is_percent_decoded() {
    let mut shop = Shop::new();
    shop.pay(Checkout::new("가/1 +", 1)).unwrap();
    assert_eq!(shop.get("/payments/%EA%B0%80%2F1%20+").body["id"], "가/1 +");
}

#[test]
fn a_restored_model_goes_on_exactly_as_the_original() {
    let mut shop = Shop::with(|quirks| quirks.list_lag_seconds = 60);
    shop.create_schedule(Charge::new("s1", "card", 1), after(600)).unwrap();
    shop.send(cancel_request(3_000).key(KEY));
    shop.take_due_webhooks(after(0));
    let mut restored = Shop(serde_json::from_str(&json!(shop.0).to_string()).unwrap());
    for shop in [&mut shop, &mut restored] {
        shop.take_due_webhooks(after(700));
        shop.send(cancel_request(3_000).key(KEY));
    }
    assert_eq!(json!(restored.0), json!(shop.0));
    assert_eq!(restored.refunded("p1"), 3_000);
    assert!(restored.payment("s1").unwrap().was_paid());
}

#[test]
fn seeds_vary_every_quirk() {
    let drawn: Vec<_> = (0..64).map(|seed| json!(Quirks::from_seed(seed))).collect();
    for name in json!(Quirks::default()).as_object().unwrap().keys() {
        let answers: BTreeSet<_> = drawn.iter().map(|quirks| quirks[name].to_string()).collect();
        assert!(answers.len() > 1, "{name}");
    }
}

#[test]
fn a_text_search_finds_a_part_of_its_field() {
    let mut shop = Shop::new();
    let customer = Customer { email: Some("Hong@example.com".into()), ..Customer::default() };
    shop.pay(Checkout { customer, order_name: "쌀 1kg".into(), ..Checkout::new("p2", 1) }).unwrap();
    let filter =
        |field, value| json!({"filter": {"textSearch": [{"field": field, "value": value}]}});
    for (field, value, expected) in [
        ("CUSTOMER_EMAIL", "hong@", vec!["p2"]),
        ("CUSTOMER_NAME", "hong@", vec![]),
        ("ALL", "쌀", vec!["p2"]),
        ("PAYMENT_ID", "p1", vec!["p1"]),
    ] {
        assert_eq!(shop.list("/payments", filter(field, value)), expected, "{field}");
    }
    let not_simulated = request("GET", "/payments").body(filter("CARD_BIN", "4"));
    assert_eq!(shop.send(not_simulated).error(), (400, "INVALID_REQUEST"));
}
