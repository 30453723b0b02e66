//! A made-up shop's server and its buyers, acting through the public API and the simulator.

use hanbeon_client::{Client, Error, Method, Refund, Remark, Withdrawal};
use hanbeon_contract::responses::{CancelledUnits, PaymentItemId};
use hanbeon_domain::gateway::Requester;
use jiff::{Timestamp, ToSpan, Zoned};
use serde_json::{Value, json};

use super::people;
use crate::problem::Result;

/// In minutes.
pub const HOUR: i64 = 60;
pub const ACTOR: &str = "sample shop";

pub struct Product {
    pub name: &'static str,
    pub price: i64,
    pub is_tax_free: bool,
}

/// Its lines have the ids 1, 2, and so on.
#[derive(Clone)]
pub struct Order {
    pub key: String,
    pub customer: usize,
    pub merchant: &'static str,
    pub lines: Vec<(&'static Product, i64)>,
}

impl Order {
    pub fn total(&self) -> i64 {
        self.lines.iter().map(|(product, quantity)| product.price * quantity).sum()
    }

    /// What the buyer's browser tells PortOne.
    pub fn checkout(&self) -> Value {
        let lines = self.lines.iter().filter(|(product, _)| product.is_tax_free);
        let tax_free: i64 = lines.map(|(product, quantity)| product.price * quantity).sum();
        json!({
            "paymentId": self.key, "amount": self.total(), "taxFree": tax_free,
            "orderName": self.lines[0].0.name, "customer": people::customer(self.customer),
        })
    }
}

pub struct Shop<'a> {
    pub client: &'a Client,
    /// The midnight that begins day 0.
    pub opening: Zoned,
}

impl Shop<'_> {
    pub fn moment(&self, day: i64, minute: i64) -> Timestamp {
        (&self.opening + day.days().minutes(minute)).timestamp()
    }

    pub async fn wait_until(&self, day: i64, minute: i64) -> Result<()> {
        let seconds = self.moment(day, minute).duration_since(self.client.health().await?.now);
        super::clock::advance(self.client, seconds.as_secs().max(0)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<()> {
        self.client.call(Method::POST, path, Some(&body)).await?;
        Ok(())
    }

    pub async fn put(&self, path: &str, body: Value) -> Result<()> {
        self.client.call(Method::PUT, path, Some(&body)).await?;
        Ok(())
    }

    pub async fn portone(&self, path: &str, body: Value) -> Result<()> {
        self.post(&format!("/dev/portone/{path}"), body).await
    }

    /// Registering looks the payment up, so nothing here waits for a webhook.
    pub async fn sell(&self, order: &Order) -> Result<()> {
        self.pay(order, 0).await?;
        self.register(order).await
    }

    pub async fn pay(&self, order: &Order, short_by: i64) -> Result<()> {
        let mut body = order.checkout();
        body["amount"] = (order.total() - short_by).into();
        self.portone("payments", body).await
    }

    pub async fn register(&self, order: &Order) -> Result<()> {
        let items = order.lines.iter().zip(1..).map(|((product, quantity), id)| {
            let amount = product.price * quantity;
            json!({
                "paymentItemId": id, "name": product.name, "quantity": quantity, "amount": amount,
                "taxFreeAmount": if product.is_tax_free { amount } else { 0 },
            })
        });
        let items: Vec<_> = items.collect();
        let body = json!({"merchantId": order.merchant, "items": items, "actor": ACTOR});
        self.put(&format!("/v1/payments/{}", order.key), body).await
    }

    /// Refunds one unit of a line, or with no line, all that is left.
    pub async fn refund(&self, key: &str, line: Option<i64>, reason: &str) -> Result<()> {
        let unit = |id| CancelledUnits { payment_item_id: PaymentItemId::Integer(id), quantity: 1 };
        let refund = Refund {
            all: line.is_none().then_some(true),
            items: line.map(|id| vec![unit(id)]),
            idempotency_key: line.map(|id| format!("{key}-claim-{id}")),
            reason: reason.to_owned(),
            requester: Some(Requester::Customer),
            actor: Some(ACTOR.to_owned()),
            ..Refund::default()
        };
        unless_expected("RISK_LIMIT_EXCEEDED", self.client.refund(key, &refund).await)
    }

    /// Any form of refund, under the shop's name.
    pub async fn refund_as(&self, key: &str, refund: Refund) -> Result<()> {
        self.client.refund(key, &Refund { actor: Some(ACTOR.to_owned()), ..refund }).await?;
        Ok(())
    }

    pub async fn withdraw_refunds(
        &self,
        key: &str,
        withdrawal: Withdrawal,
        note: &str,
    ) -> Result<()> {
        for cancel in self.client.payment(key).await?.cancels {
            let id = &cancel.cancel_request_id;
            self.client.withdraw(key, id, withdrawal, &remark(Some(note))).await?;
        }
        Ok(())
    }

    pub async fn sync(&self, key: &str) -> Result<()> {
        self.client.sync_payment(key, &remark(None)).await?;
        Ok(())
    }

    pub async fn set_limit(&self, merchant: &str, amount: i64, note: &str) -> Result<()> {
        self.client.set_limit(merchant, None, amount, &remark(Some(note))).await?;
        Ok(())
    }

    /// Gives customer `number` a card that declines `"never"` or `"always"`, and signs them up on
    /// `terms`, which are the sign-up's fields about its plan.
    pub async fn subscribe(&self, number: usize, declines: &str, mut terms: Value) -> Result<()> {
        let card = card(number);
        self.portone("billing-keys", json!({"billingKey": card, "declines": declines})).await?;
        terms["billingKey"] = card.into();
        terms["customer"] = people::customer(number);
        terms["actor"] = ACTOR.into();
        let path = format!("/v1/subscriptions/{}", subscription_id(number));
        unless_expected(
            "PAYMENT_DECLINED",
            self.client.call(Method::PUT, &path, Some(&terms)).await,
        )
    }

    pub async fn change(&self, number: usize, action: &str, mut body: Value) -> Result<()> {
        body["actor"] = ACTOR.into();
        self.post(&format!("/v1/subscriptions/{}/{action}", subscription_id(number)), body).await
    }

    pub async fn restart(&self, number: usize, plan: &str) -> Result<()> {
        let ended = self.client.subscription(&subscription_id(number)).await?;
        let body = json!({
            "planId": plan, "billingKey": card(number), "customer": people::customer(number),
            "expectedVersion": ended.summary.version,
        });
        self.change(number, "restart", body).await
    }
}

pub fn subscription_id(number: usize) -> String {
    format!("sample-sub-{number}")
}

fn card(number: usize) -> String {
    format!("card-{}", subscription_id(number))
}

fn remark(note: Option<&str>) -> Remark {
    Remark { actor: Some(ACTOR.to_owned()), note: note.map(str::to_owned) }
}

/// The sample provokes some refusals on purpose.
fn unless_expected<T>(code: &str, answer: Result<T, Error>) -> Result<()> {
    match answer {
        Err(error) if error.problem().is_none_or(|it| it.code != code) => Err(error.into()),
        _ => Ok(()),
    }
}
