//! What only the local stack can do: move its clock, and play sample trade.

mod clock;
mod people;
mod sample;
mod shop;
mod subscribers;

use std::time::Duration;

use askama::Template;
use axum::{
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use hanbeon_client::Client;
use jiff::SignedDuration;
use tokio::{sync::watch, time::timeout};

use crate::{
    context::render,
    fields::Fields,
    form::Submission,
    language,
    notice::Notice,
    outcome::Outcome,
    problem::{Problem, Result},
    state::{ClockTask, Routes, State},
};

const PROGRESS_PAGE: &str = "/console/local/progress";
/// A task that ends within this time shows no progress page.
const SHORT_WAIT: Duration = Duration::from_secs(2);

pub fn routes() -> Routes {
    Routes::new()
        .route("/console/local/clock", post(move_clock))
        .route("/console/local/sample", post(load_sample))
        .route(PROGRESS_PAGE, get(show_progress))
}

#[derive(Template)]
#[template(path = "progress.html")]
struct Progress {
    day: i64,
    days: i64,
}

async fn move_clock(form: Submission) -> Result<Redirect> {
    let span = SignedDuration::from_mins(form.fields.parsed::<u16>("minutes")?.into());
    let walk =
        move |client: Client, progress| async move { clock::walk(&client, span, progress).await };
    Ok(start(&form, (span.as_hours() / 24).max(1), form.back(), walk).await)
}

async fn load_sample(form: Submission) -> Redirect {
    let play = |client: Client, progress| async move { sample::load(&client, progress).await };
    start(&form, sample::DAYS, "/console", play).await
}

async fn start<F>(
    form: &Submission,
    days: i64,
    back: &str,
    task: impl FnOnce(Client, watch::Sender<i64>) -> F,
) -> Redirect
where
    F: Future<Output = Result<Outcome>> + Send + 'static,
{
    let mut running = form.console.clock_task.lock().await;
    if running.as_ref().is_some_and(|running| !running.task.is_finished()) {
        let problem = Problem::conflict(
            t!("The clock is moving already", "시계를 이동하는 중입니다"),
            t!("Try again when it has stopped.", "이동이 끝난 뒤 다시 시도해 주세요."),
        );
        return form.perform(async { Err(problem) }).await;
    }
    let (progress, day) = watch::channel(0);
    let task = tokio::spawn(language::carry_into(task(form.console.client.clone(), progress)));
    *running = Some(ClockTask { day, days, back: back.to_owned(), task });
    Redirect::to(PROGRESS_PAGE)
}

async fn show_progress(console: State) -> Response {
    let mut slot = console.clock_task.lock().await;
    let Some(running) = slot.as_mut() else { return Redirect::to("/console").into_response() };
    let Ok(ended) = timeout(SHORT_WAIT, &mut running.task).await else {
        let progress =
            Progress { day: (*running.day.borrow()).min(running.days - 1), days: running.days };
        return ([("refresh", "0")], render(progress)).into_response();
    };
    let outcome = ended.unwrap_or_else(|_| Err(Problem::unexpected()));
    let page = console.notices.show(Notice { outcome, fields: Fields::default() }, &running.back);
    *slot = None;
    page.into_response()
}
