use jiff::SignedDuration;
use portone_sim::{CancelScript, Checkout, Delivery, Outcome, WebhookFormat, WebhookMode};
use serde_json::Value;

use crate::{Shop, start};

impl Shop {
    /// Takes the due webhooks, and accepts them.
    fn receive(&mut self) -> Vec<Delivery> {
        let now = self.now();
        let due = self.take_due_webhooks(now);
        due.iter().for_each(|delivery| self.report_webhook(now, delivery, true));
        due
    }
}

fn types(deliveries: &[Delivery]) -> Vec<Value> {
    let body = |delivery: &Delivery| serde_json::from_str::<Value>(&delivery.body).unwrap();
    deliveries.iter().map(|delivery| body(delivery)["type"].take()).collect()
}

#[test]
fn every_change_but_a_failed_cancel_is_announced() {
    let mut shop = Shop::new();
    shop.script_cancel(None, CancelScript::Requested);
    shop.cancel(1_000);
    shop.settle_cancellation("p1", None, Outcome::Failed).unwrap();
    shop.cancel(1_000);
    shop.open_dispute("p1", "fraud").unwrap();
    shop.chargeback("p1").unwrap();
    let expected = [
        "Transaction.Paid",
        "BillingKey.Issued",
        "Transaction.CancelPending",
        "Transaction.PartialCancelled",
        "Transaction.DisputeCreated",
        "Transaction.Cancelled",
    ];
    assert_eq!(types(&shop.receive()), expected);
    assert_eq!(shop.queued_webhooks(), 0);
}

#[test]
fn a_refused_webhook_is_retried_five_times_with_the_same_id_and_body() {
    let mut shop = Shop::new();
    shop.receive();
    shop.cancel(1);
    let first = shop.take_due_webhooks(start()).remove(0);
    let mut now = start();
    for minutes in [1, 4, 16, 64, 256] {
        shop.report_webhook(now, &first, false);
        let due = shop.next_webhook().unwrap();
        assert!(now < due && due <= now + SignedDuration::from_mins(minutes));
        now = due;
        let retry = shop.take_due_webhooks(now).remove(0);
        assert_eq!((&retry.id, &retry.body), (&first.id, &first.body));
        assert_eq!(retry.headers["webhook-timestamp"], now.as_second().to_string());
    }
    shop.report_webhook(now, &first, false);
    assert_eq!(shop.next_webhook(), None);
}

#[test]
fn webhooks_can_be_dropped_or_repeated_and_shuffled() {
    let mut shop = Shop::new();
    shop.set_webhook_mode(WebhookMode { drop: true, ..WebhookMode::default() });
    shop.cancel(1);
    assert_eq!((shop.receive().len(), shop.queued_webhooks()), (0, 0));

    shop.set_webhook_mode(WebhookMode { drop: false, copies: 3, shuffle: true });
    (0..10).for_each(|n| shop.pay(Checkout::new(&format!("o{n}"), 1)).unwrap());
    let ids: Vec<_> = shop.receive().into_iter().map(|delivery| delivery.id).collect();
    assert_eq!(ids.len(), 30);
    assert!(!ids.is_sorted());
}

#[test]
fn the_old_version_is_json_or_a_form_and_knows_no_billing_keys() {
    for (format, body) in [
        (WebhookFormat::LegacyJson, r#""payment_id":"p1""#),
        (WebhookFormat::LegacyForm, "payment_id=p1&"),
    ] {
        let mut shop = Shop::new();
        shop.set_webhook_format(format);
        let received = shop.receive();
        assert_eq!(received.len(), 1);
        assert!(received[0].body.contains(body), "{}", received[0].body);
    }
}

#[test]
fn a_resend_may_keep_its_id_and_a_test_may_be_signed() {
    for answer in [true, false] {
        let mut shop =
            Shop::with(|q| (q.resend_keeps_webhook_id, q.test_webhook_signed) = (answer, answer));
        let first = shop.receive().remove(0);
        shop.resend_webhook("p1").unwrap();
        shop.send_test_webhook();
        let later = shop.receive();
        assert_eq!((later[0].id == first.id, &later[0].body), (answer, &first.body));
        assert_eq!(later[1].headers.contains_key("webhook-signature"), answer);
    }
}
