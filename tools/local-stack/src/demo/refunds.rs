use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use jiff::SignedDuration;
use portone_sim::{CancelScript, Effect, Fault, Operation};
use reqwest::Method;
use serde_json::json;

use super::stage::{Reply, Stage, say};

async fn cancel(stage: &Stage, key: &str, items: &[u32]) -> Result<Reply> {
    let body = json!({ "paymentItemIds": items, "reason": "단순 변심" });
    stage.send(Method::POST, &format!("/v1/payments/{key}/cancels"), body).await
}

pub(super) async fn duplicates(stage: &Stage) -> Result<()> {
    stage.scene("50 clicks on one refund button");
    stage.paid_order("order1").await?;
    let orders = [[1, 2], [2, 1]].iter().cycle().take(50);
    let replies = try_join_all(orders.map(|items| cancel(stage, "order1", items))).await?;
    let ids = replies.iter().map(|reply| reply.text("cancelRequestId"));
    let ids = ids.collect::<Result<BTreeSet<_>>>()?.len();
    let first = replies.iter().filter(|reply| reply.status == 201).count();
    let calls = stage.portone.sent(Operation::Cancel);
    say(
        "refund items 1 and 2, 50 times at once",
        &format!("{first} made, {} replayed", 50 - first),
    );
    say("request ids | calls to PortOne", &format!("{ids} | {calls}"));
    ensure!((first, ids, calls) == (1, 1, 1), "the duplicates were not one request");
    stage.compare("order1", 5_000).await
}

pub(super) async fn overlap(stage: &Stage) -> Result<()> {
    stage.scene("A different request that overlaps it");
    cancel(stage, "order1", &[2, 3])
        .await?
        .shows("refund items 2 and 3", "409 ITEM_ALREADY_CANCELLED")?;
    stage.compare("order1", 5_000).await
}

pub(super) async fn lost_reply(stage: &Stage) -> Result<()> {
    stage.scene("PortOne refunds, and its reply is lost");
    stage.paid_order("order2").await?;
    stage.portone.inject(Fault::on(Operation::Cancel, Effect::LoseReply));
    let pending = cancel(stage, "order2", &[1]).await?;
    let pending = pending.shows("refund item 1", "202 PENDING OUTCOME_UNKNOWN")?;
    stage.wait(SignedDuration::from_mins(1)).await?;
    let path = format!("/v1/payments/order2/cancels/{}", pending.text("cancelRequestId")?);
    stage.get(&path).await?.shows("a minute later, the sweeper has run", "200 COMPLETED")?;
    stage.compare("order2", 3_000).await
}

pub(super) async fn refused_then_retried(stage: &Stage) -> Result<()> {
    stage.scene("A refund is refused, and is retried");
    stage.paid_order("order3").await?;
    stage.portone.with(|portone| portone.script_cancel(Some("order3"), CancelScript::Failed));
    cancel(stage, "order3", &[3]).await?.shows("refund item 3", "422 GATEWAY_REFUSED")?;
    stage.compare("order3", 0).await?;
    stage.wait(SignedDuration::from_secs(10)).await?;
    let retried = cancel(stage, "order3", &[3]).await?;
    let retried = retried.shows("the same request, ten seconds later", "201 COMPLETED")?;
    say("attempts on the one record", &retried.body["attempts"].to_string());
    stage.compare("order3", 5_000).await
}
