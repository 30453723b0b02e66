use axum::Json;
use hanbeon_contract::{
    requests::DayQuery,
    responses::{DailyReport, Health},
};
use hanbeon_http::{Call, Query, Result};

/// Read a day's totals
#[utoipa::path(
    get,
    path = "/v1/reports/daily",
    params(DayQuery),
    responses((status = 200, description = "Counts and sums for each currency.", body = DailyReport)),
)]
pub async fn get_daily_report(
    call: Call,
    Query(day): Query<DayQuery>,
) -> Result<Json<DailyReport>> {
    Ok(Json(call.engine.daily_report(day.date()?, call.deadline).await?))
}

/// See when the sweeper last ran
#[utoipa::path(
    get,
    path = "/v1/health",
    responses((status = 200, description = "The stack's clock and its jobs.", body = Health)),
)]
pub async fn get_health(call: Call) -> Result<Json<Health>> {
    Ok(Json(call.engine.health(call.deadline).await?))
}
