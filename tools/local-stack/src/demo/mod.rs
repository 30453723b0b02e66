//! The main job, shown: each scene goes over HTTP to a local stack, and what Hanbeon reports is
//! printed beside the simulator's own books. Any difference is an error.

mod refunds;
mod stage;
mod subscription;
mod webhooks;

use anyhow::{Result, ensure};
use stage::{Stage, print};

pub async fn run() -> Result<()> {
    let stage = Stage::new().await?;
    print("Hanbeon on a local stack: an embedded DynamoDB, and a simulator in PortOne's place.");
    refunds::duplicates(&stage).await?;
    refunds::overlap(&stage).await?;
    refunds::lost_reply(&stage).await?;
    refunds::refused_then_retried(&stage).await?;
    webhooks::forged(&stage).await?;
    webhooks::lost(&stage).await?;
    subscription::year(&stage).await?;

    stage.scene("In the end");
    let payments = stage.compare_all().await?;
    let work = stage.get("/v1/work").await?;
    ensure!(
        work.body["items"].as_array().is_some_and(Vec::is_empty),
        "work is open: {}",
        work.body
    );
    print(&format!(
        "  All {payments} payments agree with PortOne's books, and nothing is left open."
    ));
    Ok(())
}
