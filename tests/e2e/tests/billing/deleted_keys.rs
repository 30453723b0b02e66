//! Billing keys that Hanbeon deletes after a cancel, and those that someone else deletes.

use hanbeon_e2e::Reply;
use portone_sim::{CancelScript, Effect, Fault, Operation, Outcome, WebhookMode};
use serde_json::{Value, json};

use crate::{
    import::{book, renewal},
    shop::{Shop, days, hours, minutes, with},
    subscriber::Subscriber,
};

impl Subscriber<'_> {
    pub fn card_is_deleted(&self) -> bool {
        self.shop.portone.read(|books| books.billing_key(&self.card).unwrap().deleted_at.is_some())
    }

    async fn leave(&self, more: Value) -> Reply {
        self.post("cancel", with(&json!({"when": "NOW", "deleteBillingKey": true}), more)).await
    }

    /// Another subscription on the same key.
    async fn second(&self) -> Subscriber<'_> {
        let second = Subscriber { shop: self.shop, id: "s2".to_owned(), card: self.card.clone() };
        second.sign_up(second.form("basic")).await.is(201);
        second
    }
}

#[tokio::test]
async fn the_key_is_deleted_and_leaves_the_table_with_the_contacts() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;

    customer.leave(json!({})).await.is(200).has(json!({"billingKeyDeleted": true}));

    assert!(customer.card_is_deleted());
    customer.leave(json!({})).await.is(200);
    shop.deliver_webhooks().await;
    assert_eq!(shop.count_events(["billing_key_deleted"]).await, [0]);
    let table = shop.table_text().await;
    assert!(!table.contains(&customer.card) && !table.contains(&customer.email()));
}

#[tokio::test]
async fn the_key_outlasts_the_revoke_and_the_refund() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    shop.portone.inject(Fault::on(Operation::RevokeSchedules, Effect::Down));
    let (outcome, after_seconds) = (Outcome::Succeeded, 3_600);
    shop.script_cancel(CancelScript::RequestedThen { outcome, after_seconds });

    customer.leave(json!({"refund": "PERIOD"})).await.is(202);

    shop.run_for(minutes(10)).await;
    assert_eq!(shop.portone.sent(Operation::DeleteBillingKey), 0);
    shop.run_for(hours(1)).await;
    assert_eq!((customer.costs(), customer.card_is_deleted()), (vec![0], true));
}

#[tokio::test]
async fn a_cancel_for_the_periods_end_deletes_it_then_unless_it_is_taken_back() {
    let shop = Shop::open().await;
    let (gone, back) = (shop.subscribe("s1", "basic").await, shop.subscribe("s2", "basic").await);
    for customer in [&gone, &back] {
        customer.leave(json!({"when": "PERIOD_END"})).await.is(200);
        assert!(!customer.card_is_deleted());
    }
    back.resume().await.is(200);
    back.cancel("PERIOD_END").await.is(200);

    back.pass_renewal().await;

    assert_eq!([gone.card_is_deleted(), back.card_is_deleted()], [true, false]);
}

#[tokio::test]
async fn a_key_stays_while_a_live_subscription_uses_it_even_one_without_a_booking() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let second = customer.second().await;
    second.pause(None).await.is(200);

    customer.leave(json!({})).await.is(200).has(json!({"billingKeyDeleted": false}));
    assert!(!customer.card_is_deleted());

    second.leave(json!({})).await.is(200);
    assert!(customer.card_is_deleted());
}

#[tokio::test]
async fn a_deletion_whose_reply_is_lost_is_finished_by_the_sweeper() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    shop.portone.inject(Fault::on(Operation::DeleteBillingKey, Effect::LoseReply));
    customer.leave(json!({})).await.is(202);

    shop.run_for(minutes(2)).await;

    assert_eq!(customer.view().await["billingKeyDeleted"], true);
}

#[tokio::test]
async fn a_key_that_another_server_has_booked_is_an_incident_until_it_can_go() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    book(&shop, renewal(&customer, "elsewhere"), shop.now() + days(2));
    customer.leave(json!({})).await.is(202);

    shop.run_for(hours(2)).await;

    assert_eq!(shop.open_incidents().await, ["BILLING_KEY_NOT_DELETED s1"]);
    shop.run_for(days(2)).await;
    assert!(customer.card_is_deleted());
    assert_eq!(shop.open_incidents().await, [""; 0]);
}

#[tokio::test]
async fn a_restart_needs_another_key_than_the_one_that_is_being_deleted() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    shop.portone.inject(Fault::on(Operation::DeleteBillingKey, Effect::Down));
    customer.leave(json!({})).await.is(202);
    let form = customer.restart_form("basic").await;
    let on = |key: &str| with(&form, json!({"billingKey": key}));

    customer.post("restart", on(&customer.card)).await.is_problem(422, "BILLING_KEY_DELETED");
    customer.post("restart", on(&shop.card("new-card"))).await.is(200);

    assert_eq!(customer.pass_renewal().await["status"], "ACTIVE");
    assert!(customer.card_is_deleted());
    assert_eq!(shop.count_events(["billing_key_deleted"]).await, [0]);
}

#[tokio::test]
async fn the_webhook_tells_each_subscription_on_the_key_once() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let second = customer.second().await;
    let moved = shop.subscribe("s3", "basic").await;
    moved.change_card(&shop.card("new-card")).await.is(200);
    shop.webhooks(WebhookMode { copies: 5, ..WebhookMode::default() });
    customer.kill_card();
    moved.kill_card();

    shop.deliver_webhooks_at_once(5).await;

    assert_eq!(shop.count_events(["billing_key_deleted", "past_due"]).await, [2, 0]);
    assert_eq!(second.view().await["billingKeyDeleted"], true);
    assert!(!shop.logs.text().contains(&customer.card));
    let card = shop.card("another-card");
    customer.change_card(&card).await.has(json!({"billingKeyDeleted": false}));
    assert_eq!(customer.pass_renewal().await["status"], "ACTIVE");
}

#[tokio::test]
async fn the_webhook_is_not_believed_while_portone_shows_the_key() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let deleted = |data| json!({"type": "BillingKey.Deleted", "data": data}).to_string();

    shop.webhook(&deleted(json!({"billingKey": customer.card}))).await.is(503);
    shop.webhook(&deleted(json!({"billingKey": customer.card, "storeId": "other"}))).await.is(200);
    shop.webhook(&deleted(json!({"billingKey": "nobodys"}))).await.is(200);

    assert_eq!(customer.view().await["billingKeyDeleted"], false);
}
