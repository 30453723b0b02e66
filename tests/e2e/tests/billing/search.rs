//! Finding a customer's payments and subscriptions.

use hanbeon_e2e::{Reply, assert_has};
use portone_sim::{Channel, Checkout, Customer, Fault};
use serde_json::{Value, json};

use crate::{
    shop::{Shop, days, text, with},
    subscriber::{NAME, PHONE},
};

const BUYER: [&str; 3] = ["이 두번", "Buyer@Example.com", "010-9876-5432"];

fn order(key: &str, customer: &str, [name, email, phone]: [&str; 3]) -> Checkout {
    let [id, name, email, phone_number] = [customer, name, email, phone].map(|it| Some(it.into()));
    let customer = Customer { id, name, email, phone_number };
    Checkout { customer, order_name: "제주 감귤 5kg".into(), ..Checkout::new(key, 30_000) }
}

async fn search(shop: &Shop, text: &str) -> Reply {
    shop.post("/v1/search", json!({"text": text})).await.is(200)
}

/// Each hit as "PAYMENT p1 CUSTOMER_NAME".
async fn hits(shop: &Shop, wanted: &str) -> Vec<String> {
    let found = search(shop, wanted).await.has(json!({"partial": false, "truncated": false}));
    let line = |hit: &Value| ["kind", "id", "matchedOn"].map(|name| text(&hit[name])).join(" ");
    found["items"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn a_buyer_of_last_year_is_found_however_their_contacts_are_typed() {
    let shop = Shop::open().await;
    shop.pay_with(order("p1", "buyer", BUYER));
    shop.pay_with(Checkout { channel: Channel::Test, ..order("test-channel", "buyer", BUYER) });
    shop.pay("p2", 1_000);
    shop.jump_to(shop.now() + days(400));

    for (typed, field) in [
        (" 이  두번\n", "CUSTOMER_NAME"),
        ("\u{1103}\u{116e}\u{1107}\u{1165}\u{11ab}", "CUSTOMER_NAME"),
        ("buyer@example.COM ", "CUSTOMER_EMAIL"),
        ("01098765432", "CUSTOMER_PHONE_NUMBER"),
        ("+82 10 9876 5432", "CUSTOMER_PHONE_NUMBER"),
        ("5432", "CUSTOMER_PHONE_NUMBER"),
        ("감귤", "ORDER_NAME"),
    ] {
        assert_eq!(hits(&shop, typed).await, [format!("PAYMENT p1 {field}")], "{typed}");
    }
    assert_eq!(hits(&shop, "nobody").await, [""; 0]);
}

#[tokio::test]
async fn a_search_stores_nothing_and_shows_the_ledgers_figures_where_it_has_them() {
    let shop = Shop::open().await;
    shop.pay_with(order("p1", "buyer", BUYER));
    let summary = |more: Value| {
        let known = json!({"name": "제주 감귤 5kg", "customerId": "buyer", "amount": 30_000});
        json!({"items": [{"summary": with(&known, more)}]})
    };
    shop.table.take_calls();
    search(&shop, BUYER[0]).await.has(summary(json!({"status": "PAID", "recorded": false})));
    assert!(shop.table.take_calls().iter().all(|call| !call.is_write()));

    shop.change_quirks(|quirks| quirks.list_lag_seconds = 600);
    shop.cancel_with_key("p1", "k", json!({"amount": 1_000})).await.is(201);

    let refunded =
        json!({"status": "PARTIAL_CANCELLED", "cancelledAmount": 1_000, "recorded": true});
    search(&shop, BUYER[0]).await.has(summary(refunded));
}

#[tokio::test]
async fn a_subscriber_is_found_by_id_or_contact_and_no_contact_is_in_a_url_a_log_or_the_answer() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let (payment, email) = (customer.paid()[0].id.clone(), customer.email());

    assert_eq!(hits(&shop, "s1").await[0], "SUBSCRIPTION s1 SUBSCRIPTION_ID");
    let mut seen = String::new();
    for (typed, field) in
        [(NAME, "CUSTOMER_NAME"), (&email, "CUSTOMER_EMAIL"), (PHONE, "CUSTOMER_PHONE_NUMBER")]
    {
        let expected = [format!("SUBSCRIPTION s1 {field}"), format!("PAYMENT {payment} {field}")];
        assert_eq!(hits(&shop, typed).await, expected);
        seen += &search(&shop, typed).await.json.to_string();
    }
    seen += &shop.logs.text();
    shop.portone.read(|books| seen.extend(books.calls().map(|call| call.query.as_str())));
    for private in [NAME, "%EA%B9%80", "customers.example", PHONE] {
        assert!(!seen.contains(private), "{private}");
    }
}

#[tokio::test]
async fn ids_are_found_with_stray_spaces_and_without_portone() {
    let shop = Shop::open().await;
    for key in ["plain", "ends ", "two  inside", "one inside"] {
        shop.pay(key, 1_000);
    }
    shop.deliver_webhooks().await;
    let customer = shop.customer("s1");
    let mut form = customer.form("basic");
    form["customer"]["id"] = json!("member 7");
    customer.sign_up(form).await.is(201);
    assert_eq!(hits(&shop, "ends").await, ["PAYMENT ends  PAYMENT_KEY"]);

    shop.portone.inject(Fault::down());

    for (typed, id, matched_on) in [
        (" plain\t", "plain", "PAYMENT_KEY"),
        ("ends ", "ends ", "PAYMENT_KEY"),
        ("two  inside ", "two  inside", "PAYMENT_KEY"),
        ("one  inside", "one inside", "PAYMENT_KEY"),
        ("s1 ", "s1", "SUBSCRIPTION_ID"),
        ("member  7", "s1", "CUSTOMER_ID"),
    ] {
        let only = json!({"partial": true, "items": [{"id": id, "matchedOn": matched_on}]});
        search(&shop, typed).await.has(only);
    }
}

#[tokio::test]
async fn a_text_that_matches_too_much_says_so_and_a_bad_one_is_refused() {
    let shop = Shop::open().await;
    (0..101).for_each(|number| shop.pay_with(order(&format!("p{number}"), "buyer", BUYER)));
    let found = search(&shop, "감귤").await.has(json!({"truncated": true}));
    assert_eq!(found["items"].as_array().unwrap().len(), 100);

    for body in [json!({}), json!({"text": " "}), json!({"text": "가".repeat(201)})] {
        shop.post("/v1/search", body).await.is_problem(400, "INVALID_REQUEST").mentions(&["text"]);
    }
}

#[tokio::test]
async fn a_customer_has_their_own_subscriptions_and_payments_and_no_others() {
    let shop = Shop::open().await;
    let (first, second) = (shop.customer("first"), shop.customer("second"));
    for subscriber in [&first, &second] {
        let mut form = subscriber.form("basic");
        form["customer"]["id"] = json!("org/7#a");
        subscriber.sign_up(form).await.is(201);
    }
    shop.subscribe("other", "basic").await;
    first.cancel("NOW").await.is(200);
    shop.advance("1h");
    shop.pay_with(order("gift", "org/7#a", [NAME, &second.email(), PHONE]));
    shop.pay_with(order("spouse", "another", [NAME, &second.email(), PHONE]));

    let list = "/v1/customers/-/subscriptions?customerId=org%2F7%23a&limit=1&order=DESC";
    assert_has(
        &shop.list(list).await.into(),
        json!([{"subscriptionId": "second"}, {"subscriptionId": "first", "status": "CANCELLED"}]),
    );
    let charge = |id| json!({"summary": {"subscriptionId": id, "amount": 9_900, "status": "PAID"}});
    let payments = json!([{"id": "gift"}, charge("second"), charge("first")]);
    let listed = shop.get("/v1/customers/-/payments?customerId=org%2F7%23a").await;
    listed.is(200).has(json!({"items": payments, "partial": false}));

    shop.get("/v1/customers/nobody/subscriptions").await.is(200).has(json!({"items": []}));
    shop.get("/v1/customers/a/payments?customerId=b").await.is(400).mentions(&["customerId"]);
}
