//! What only the local stack can do: move its clock, and play sample trade.

mod sample;
mod shop;

use axum::response::Redirect;
use hanbeon_client::{Client, Method};
use serde_json::json;

use crate::{
    form::Submission,
    frame::billing_time,
    problem::{Problem, Result},
};

/// A sweep that is cut short leaves the rest to the next one.
const MAX_SWEEPS: usize = 10;

pub async fn move_clock(form: Submission) -> Redirect {
    let outcome = async {
        let minutes: u32 = (form.field("minutes")?.parse())
            .map_err(|_| Problem::invalid("The clock moves forward, by whole minutes."))?;
        let (client, _turn) = (&form.console.client, form.console.clock_turn.lock().await);
        advance(client, i64::from(minutes) * 60).await?;
        sweep(client).await?;
        let now = billing_time(&client.health().await?)?;
        Ok(format!("It is now {}, and the sweeper has run.", now.strftime("%-d %B %Y, %H:%M")))
    };
    let outcome = outcome.await;
    form.finish(outcome)
}

pub async fn load_sample(form: Submission) -> Redirect {
    let console = form.console.clone();
    // In a task of its own, so that leaving the page does not stop it halfway.
    let loading = tokio::spawn(async move {
        let _turn = console.clock_turn.lock().await;
        sample::load(&console.client).await
    });
    let outcome = loading.await.expect("loading the sample does not panic");
    form.finish(outcome)
}

async fn advance(client: &Client, seconds: i64) -> Result<()> {
    client.call(Method::POST, "/dev/clock", Some(&json!({"advanceSeconds": seconds}))).await?;
    Ok(())
}

async fn sweep(client: &Client) -> Result<()> {
    for _ in 0..MAX_SWEEPS {
        if client.call(Method::POST, "/dev/sweep", None).await?["cutShort"] != true {
            break;
        }
    }
    Ok(())
}
