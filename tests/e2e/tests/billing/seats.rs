//! A shop that sells seats. It opens on 1 April, so a subscriber's first period has 30 days.

use hanbeon_e2e::Reply;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    shop::{Shop, days, minutes, text, with},
    subscriber::Subscriber,
};

impl Shop {
    pub async fn selling_seats() -> Self {
        let shop = Self::open().await;
        shop.jump_to("2028-04-01T12:00:00+09:00".parse().unwrap());
        let plans = [
            ("seat", 10_000, "MONTH"),
            ("team", 30_000, "MONTH"),
            ("business", 100_000, "MONTH"),
            ("team-yearly", 300_000, "YEAR"),
        ];
        for (id, amount, interval) in plans {
            let plan = json!({"name": id, "amount": amount, "interval": interval});
            shop.put(&format!("/v1/plans/{id}"), plan).await.is(201);
        }
        shop.put_coupon("quarter", json!({"percentOff": 25})).await.is(201);
        shop
    }

    pub async fn put_coupon(&self, id: &str, coupon: Value) -> Reply {
        self.put(&format!("/v1/coupons/{id}"), coupon).await
    }

    pub async fn redemptions(&self, coupon: &str) -> Value {
        self.get(&format!("/v1/coupons/{coupon}")).await.is(200)["redemptions"].clone()
    }

    /// `terms` are more fields of the sign-up.
    pub async fn subscribe_with(&self, id: &str, plan: &str, terms: Value) -> Subscriber<'_> {
        let customer = self.customer(id);
        customer.sign_up(with(&customer.form(plan), terms)).await.is(201);
        customer
    }

    /// With a minute to spare, since the clock runs on. That is worth less than a won.
    pub async fn leave_ten_days(&self, customer: &Subscriber<'_>) {
        self.jump_to(customer.period_end().await - days(10) - minutes(1));
    }
}

impl Subscriber<'_> {
    pub async fn seats_now(&self, quantity: u32) -> Reply {
        self.post("change-plan", json!({"quantity": quantity, "when": "NOW"})).await
    }

    pub async fn use_coupon(&self, id: &str) -> Reply {
        self.shop.put(&format!("{}/coupon", self.path()), json!({"couponId": id})).await
    }

    pub async fn post_keyed(&self, route: &str, key: &str, body: Value) -> Reply {
        let request = self.shop.request(Method::POST, &format!("{}/{route}", self.path()));
        Reply::to(request.header("Idempotency-Key", key).json(&body)).await
    }

    /// Its key is made from its amount.
    pub async fn grant(&self, amount: i64) -> Reply {
        let credit = json!({"amount": amount, "description": "For the outage"});
        self.post_keyed("credits", &format!("credit-{amount}"), credit).await
    }

    /// Its key is made from its amount.
    pub async fn bill(&self, amount: i64, when: &str) -> Reply {
        let extra = json!({"amount": amount, "description": "Overage", "when": when});
        self.post_keyed("extras", &format!("extra-{amount}"), extra).await
    }

    pub async fn credit_left(&self) -> Value {
        self.view().await["creditBalance"].clone()
    }

    /// Each as "PLAN 50000, CREDIT -10000".
    pub async fn paid_lines(&self) -> Vec<String> {
        let invoices = self.shop.list(&format!("{}/invoices?limit=100", self.path())).await;
        invoices.iter().filter(|invoice| invoice["status"] == "PAID").map(lines_of).collect()
    }

    pub async fn upcoming_lines(&self) -> String {
        lines_of(&self.shop.get(&format!("{}/invoices/upcoming", self.path())).await.is(200).json)
    }
}

fn lines_of(invoice: &Value) -> String {
    let lines = invoice["lines"].as_array().unwrap().iter();
    lines.map(|it| format!("{} {}", text(&it["kind"]), it["amount"])).collect::<Vec<_>>().join(", ")
}
