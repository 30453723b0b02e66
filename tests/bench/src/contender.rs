//! Hanbeon's cancel function and its peers, which all take the same event.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hanbeon_lambda_stub::{Function, HttpEvent, HttpReply, Launch};
use serde_json::json;

use crate::world::{ITEM_PRICE, ORDER_TOTAL, World};

const PEER_TABLE: &str = "idempotency";

#[derive(Clone)]
pub struct Contender {
    pub name: String,
    pub launch: Launch,
    /// It must be told an order's items before it can refund one.
    pub keeps_ledger: bool,
}

impl Contender {
    pub fn hanbeon(world: &World) -> Self {
        Self { name: "Hanbeon".to_owned(), launch: world.function("Cancel"), keeps_ledger: true }
    }

    pub async fn other_builds(world: &World<'_>, builds: &[PathBuf]) -> Result<Vec<Self>> {
        let mut contenders = Vec::new();
        for (number, packages) in builds.iter().enumerate() {
            let launch = world.cancel_of(packages, &format!("build{number}")).await?;
            let name = packages.display().to_string();
            contenders.push(Self { name, launch, keeps_ledger: true });
        }
        Ok(contenders)
    }

    /// Both send PortOne an `Idempotency-Key`, and have their local cache off, as is the default.
    pub async fn peers(world: &World<'_>) -> Result<[Self; 2]> {
        world.store.create_table(PEER_TABLE, &["id"], &[]).await?;
        let peer = |language, launch| Self {
            name: format!("Powertools, {language}"),
            launch: world.connect(launch).envs([
                ("TABLE_NAME", PEER_TABLE),
                ("SEND_IDEMPOTENCY_KEY", "true"),
                ("LOCAL_CACHE", "false"),
            ]),
            keeps_ledger: false,
        };
        Ok([
            peer("TypeScript", world.programs.typescript()),
            peer("Python", world.programs.python()),
        ])
    }

    pub fn variant(&self, label: &str, change: impl FnOnce(Launch) -> Launch) -> Self {
        Self { name: format!("{}, {label}", self.name), ..self.clone().with(change) }
    }

    pub fn with(self, change: impl FnOnce(Launch) -> Launch) -> Self {
        Self { launch: change(self.launch), ..self }
    }

    /// Paid orders of two items. `registrar` is a running function of the same build.
    pub async fn orders(
        &self,
        world: &World<'_>,
        registrar: &Function,
        count: usize,
    ) -> Result<Vec<String>> {
        let orders = world.pay(count)?;
        for order in orders.iter().filter(|_| self.keeps_ledger) {
            succeed(registrar, &register(order, "m1")).await?;
        }
        Ok(orders)
    }
}

pub fn register(order: &str, merchant: &str) -> HttpEvent {
    let items = json!({"merchantId": merchant, "items": [
        {"paymentItemId": 1, "amount": ITEM_PRICE, "name": "Rice, 1 kg"},
        {"paymentItemId": 2, "amount": ORDER_TOTAL - ITEM_PRICE, "name": "Sesame oil"},
    ]});
    HttpEvent::api("PUT", &format!("/v1/payments/{order}")).json(&items)
}

/// Refunds the order's first item.
pub fn cancel(order: &str) -> HttpEvent {
    HttpEvent::api("POST", &format!("/v1/payments/{order}/cancels"))
        .json(&json!({"paymentItemIds": [1], "reason": "Returned unopened"}))
}

pub async fn succeed(function: &Function, event: &HttpEvent) -> Result<HttpReply> {
    let reply = function.call(event).await?;
    ensure!(matches!(reply.status, 200 | 201), "HTTP {}: {}", reply.status, reply.body);
    Ok(reply)
}
