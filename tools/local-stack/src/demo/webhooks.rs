use anyhow::Result;
use jiff::SignedDuration;
use portone_sim::{Checkout, WebhookMode};
use reqwest::Method;
use serde_json::json;

use super::stage::{Reply, Stage, say};

pub(super) async fn forged(stage: &Stage) -> Result<()> {
    stage.scene("Someone forges a \"paid\" webhook");
    stage.order("order4").await?;
    let forgery = stage
        .request(Method::POST, "/webhook")
        .header("webhook-id", "msg_forged")
        .header("webhook-timestamp", stage.stack.engine.now().as_second())
        .header("webhook-signature", format!("v1,{}=", "A".repeat(43)))
        .json(&json!({ "type": "Transaction.Paid", "data": { "paymentId": "order4" } }));
    Reply::to(forgery).await?.shows("the forgery", "401 INVALID_SIGNATURE")?;
    stage.get("/v1/payments/order4").await?.shows("the order", "200 AWAITING_PAYMENT")?;
    stage.portone.with(|portone| portone.pay(Checkout::new("order4", 10_000)).map(drop))?;
    stage.stack.deliver_webhooks().await?;
    stage.get("/v1/payments/order4").await?.shows("after PortOne's own webhook", "200 PAID")?;
    Ok(())
}

pub(super) async fn lost(stage: &Stage) -> Result<()> {
    stage.scene("Support refunds in PortOne's console, and the webhook is lost");
    stage.portone.with(|portone| {
        portone.set_webhook_mode(WebhookMode { drop: true, ..WebhookMode::default() });
        portone.console_refund("order4", 2_000).map(drop)
    })?;
    stage.stack.deliver_webhooks().await?;
    stage.get("/v1/payments/order4").await?.shows("the ledger has not heard", "200 PAID")?;
    stage.wait(SignedDuration::from_mins(16)).await?;
    stage
        .get("/v1/payments/order4")
        .await?
        .shows("after reconciliation", "200 PARTIAL_CANCELLED")?;
    say("from here on, every webhook is dropped", "");
    stage.compare("order4", 2_000).await
}
