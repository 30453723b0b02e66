//! What only the local stack can do: move its clock, and play sample trade.

mod clock;
mod sample;
mod shop;
mod subscribers;

use askama::Template;
use axum::{
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use tokio::sync::watch;

use self::clock::{advance, sweep};
use crate::{
    context::{billing_time, render},
    form::Submission,
    problem::{Problem, Result},
    state::{SampleTask, State},
};

#[derive(Template)]
#[template(path = "loading.html")]
struct Progress {
    day: i64,
    days: i64,
}

pub async fn move_clock(form: Submission) -> Redirect {
    let outcome = move_clock_as_typed(&form).await;
    form.finish(outcome)
}

async fn move_clock_as_typed(form: &Submission) -> Result<String> {
    let minutes: u32 = (form.field("minutes")?.parse())
        .map_err(|_| Problem::invalid("The clock moves forward, by whole minutes."))?;
    let (client, loading) = (&form.console.client, form.console.loading.lock().await);
    if loading.as_ref().is_some_and(|loading| !loading.task.is_finished()) {
        let detail = "The sample is still playing. Try again when it has ended.";
        return Err(Problem::new(StatusCode::CONFLICT, "The clock is in use", detail));
    }
    advance(client, i64::from(minutes) * 60).await?;
    sweep(client).await?;
    let now = billing_time(&client.health().await?)?;
    Ok(format!("It is now {}, and the sweeper has run.", now.strftime("%-d %B %Y, %H:%M")))
}

pub async fn load_sample(console: State) -> Redirect {
    console.loading.lock().await.get_or_insert_with(|| {
        let (client, (progress, day)) = (console.client.clone(), watch::channel(0));
        SampleTask { day, task: tokio::spawn(async move { sample::load(&client, progress).await }) }
    });
    Redirect::to("/console/local/sample")
}

pub async fn show_loading(console: State) -> Response {
    let mut loading = console.loading.lock().await;
    if let Some(ended) = loading.take_if(|loading| loading.task.is_finished()) {
        let outcome = ended.task.await.expect("playing the sample does not panic");
        return console
            .redirect_with_notice("/console", outcome, Default::default())
            .into_response();
    }
    match loading.as_ref().map(|loading| *loading.day.borrow()) {
        Some(day) => {
            ([("refresh", "1")], render(Progress { day, days: sample::DAYS })).into_response()
        }
        None => Redirect::to("/console").into_response(),
    }
}
