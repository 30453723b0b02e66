//! The local stack's clock and sweeper.

use hanbeon_client::{Client, Method};
use jiff::SignedDuration;
use serde_json::json;
use tokio::sync::watch;

use crate::{clock::Clock, outcome::Outcome, problem::Result};

/// A sweep that is cut short leaves the rest to the next one.
const MAX_SWEEPS: usize = 10;

pub async fn advance(client: &Client, seconds: i64) -> Result<()> {
    client.call(Method::POST, "/dev/clock", Some(&json!({"advanceSeconds": seconds}))).await?;
    Ok(())
}

pub async fn sweep(client: &Client) -> Result<()> {
    for _ in 0..MAX_SWEEPS {
        if client.call(Method::POST, "/dev/sweep", None).await?["cutShort"] != true {
            break;
        }
    }
    Ok(())
}

/// Stops for a sweep wherever something is due, as if the time had really passed.
pub async fn walk(
    client: &Client,
    span: SignedDuration,
    days: watch::Sender<i64>,
) -> Result<Outcome> {
    let start = client.health().await?.now;
    let until = start + span;
    loop {
        client.call(Method::POST, "/dev/clock/step", Some(&json!({"until": until}))).await?;
        let health = client.health().await?;
        days.send_replace(health.now.duration_since(start).as_hours() / 24);
        if health.now >= until {
            let now = Clock::new(&health).time(&health.now);
            return Ok(Outcome::good(t!(
                "It is now {now}, and the sweeper has run for all that fell due.",
                "현재 시각은 {now}입니다. 그사이 예정된 자동 처리를 모두 실행했습니다."
            )));
        }
    }
}
