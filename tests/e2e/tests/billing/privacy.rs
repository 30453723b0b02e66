//! Billing keys and contacts go to PortOne, and nowhere else.

use portone_sim::{Declines, Effect, Fault, Operation};
use serde_json::json;

use crate::{
    shop::{Shop, minutes},
    subscriber::{NAME, PHONE},
};

#[tokio::test]
async fn keys_and_contacts_are_in_no_response_event_or_log_and_leave_the_table_with_a_cancel() {
    let shop = Shop::open().await;
    let (customer, new_card) = (shop.customer("private"), shop.card("second-private-card"));
    let form = customer.form("basic");
    let mut replies = Vec::new();

    // A cut connection's error is the likeliest to quote a URL, and these two hold the key.
    shop.portone.inject(Fault::on(Operation::GetBillingKey, Effect::LoseReply));
    replies.push(customer.sign_up(form.clone()).await.is(503).json);
    shop.portone.inject(Fault::on(Operation::CreateSchedule, Effect::LoseReply));
    shop.portone.inject(Fault::on(Operation::ListSchedules, Effect::LoseReply));
    replies.push(customer.sign_up(form).await.is(202).json);
    shop.run_for(minutes(1)).await;
    replies.push(customer.sign_up(customer.form("pro")).await.is(409).json);
    customer.declines(Declines::Always);
    replies.push(customer.pass_renewal().await);
    replies.push(customer.post("recover", json!({})).await.is(402).json);
    replies.push(customer.post("recover", json!({"billingKey": new_card})).await.is(200).json);
    shop.deliver_webhooks().await;
    assert!(shop.table_text().await.contains(&new_card));
    replies.push(customer.cancel("NOW").await.is(200).json);
    shop.sweep().await;

    replies.extend(customer.periods().await);
    for payment in customer.tried() {
        replies.push(shop.payment(&payment.id).await.json);
    }
    for list in ["subscriptions", "payments", "movements", "incidents", "work"] {
        replies.extend(shop.list(&format!("/v1/{list}?limit=100")).await);
    }
    let places = [
        ("responses", json!(replies).to_string()),
        ("events", shop.get("/dev/events").await.is(200).json.to_string()),
        ("log", shop.logs.text()),
        ("table", shop.table_text().await),
    ];
    for (place, content) in places {
        assert!(content.contains(&customer.id), "the {place} tell of this subscription");
        for private in [&customer.card, &new_card, &customer.email(), NAME, PHONE] {
            assert!(!content.contains(private), "{private} is in the {place}");
        }
    }
}

#[tokio::test]
async fn an_old_card_leaves_the_table_when_it_is_replaced() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    assert!(shop.table_text().await.contains(&customer.card));

    customer.change_card(&shop.card("new-card")).await.is(200);

    assert!(!shop.table_text().await.contains(&customer.card));
}

#[tokio::test]
async fn the_last_notice_takes_the_contacts_out_of_the_table_with_it() {
    let shop = Shop::with_settings(&[("DUNNING_DAYS", "1")]).await;
    let customer = shop.past_due("s1").await;

    assert_eq!(customer.pass_retry().await["status"], "CANCELLED");

    assert_eq!(shop.mail_to(&customer.email()).len(), 2);
    let table = shop.table_text().await;
    for private in [&customer.card, &customer.email(), NAME, PHONE] {
        assert!(!table.contains(private), "{private}");
    }
}
