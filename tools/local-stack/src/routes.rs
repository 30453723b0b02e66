//! The `/dev` routes, which exist on the local stack alone.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    routing::{get, post},
};
use hanbeon_contract::responses::{Page, SweepReport};
use hanbeon_domain::refusal::Refusal;
use hanbeon_engine::ports::Clock;

use jiff::{SignedDuration, Timestamp};
use portone_sim::Simulator;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Parts, SentEvent, SentMail};

type Stack = State<Arc<Parts>>;

pub(crate) fn router(parts: Arc<Parts>, simulator: Option<&Simulator>) -> Router {
    let router = Router::new()
        .route("/dev/clock", get(clock).post(advance_clock))
        .route("/dev/clock/step", post(step_clock))
        .route("/dev/info", get(info))
        .route("/dev/sweep", post(sweep))
        .route("/dev/mail", get(mail))
        .route("/dev/events", get(events))
        .with_state(parts);
    match simulator {
        Some(simulator) => router.nest("/dev/portone", simulator.control_router()),
        None => router,
    }
}

async fn clock(State(stack): Stack) -> Json<Value> {
    Json(json!({ "now": stack.clock.now() }))
}

async fn advance_clock(State(stack): Stack, body: Bytes) -> hanbeon_http::Result<Json<Value>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Advance {
        advance_seconds: i64,
    }
    let invalid = |problem: String| Refusal::invalid("advanceSeconds", problem);
    let Advance { advance_seconds } =
        serde_json::from_slice(&body).map_err(|error| invalid(error.to_string()))?;
    let now = stack.advance_between_sweeps(SignedDuration::from_secs(advance_seconds)).await;
    Ok(Json(json!({ "now": now.map_err(|error| invalid(error.to_string()))? })))
}

async fn step_clock(State(stack): Stack, body: Bytes) -> hanbeon_http::Result<Json<Value>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Step {
        until: Timestamp,
    }
    let Step { until } =
        serde_json::from_slice(&body).map_err(|error| Refusal::invalid("until", error))?;
    let now = stack.step_towards(until).await.map_err(|error| Refusal::invalid("until", error))?;
    Ok(Json(json!({ "now": now })))
}

async fn info(State(stack): Stack) -> Json<Value> {
    Json(json!({ "dynamodbUrl": stack.dynamodb_url, "tableName": stack.table_name }))
}

async fn sweep(State(stack): Stack) -> Json<SweepReport> {
    Json(stack.sweep().await)
}

async fn mail(State(stack): Stack) -> Json<Page<SentMail>> {
    Json(Page { items: stack.sink.mail(), next_cursor: None })
}

async fn events(State(stack): Stack) -> Json<Page<SentEvent>> {
    Json(Page { items: stack.sink.events(), next_cursor: None })
}
