use axum::Json;
use hanbeon_contract::{
    requests::{DayQuery, DaysQuery, MonthQuery},
    responses::{DailyReport, DailyTotals, Health, Statement, SubscriptionReport},
};
use hanbeon_engine::DateRange;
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

/// Read the totals of each day in a range
#[utoipa::path(
    get,
    path = "/v1/reports/days",
    params(DaysQuery),
    responses((status = 200, description = "Each day's counts and sums.", body = DailyTotals)),
)]
pub async fn get_daily_totals(
    call: Call,
    Query(days): Query<DaysQuery>,
) -> Result<Json<DailyTotals>> {
    let [from, until] = days.bounds()?;
    Ok(Json(call.engine.daily_totals(DateRange { from, until }, call.deadline).await?))
}

/// Read a merchant's statement
///
/// Its shares of the charges and refunds in a range of days, with the net amount split for VAT.
#[utoipa::path(
    get,
    path = "/v1/merchants/{merchantId}/statement",
    params(DaysQuery),
    responses((status = 200, description = "Counts and sums for each currency.", body = Statement)),
)]
pub async fn get_statement(call: Call, Query(days): Query<DaysQuery>) -> Result<Json<Statement>> {
    let (merchant, [from, until]) = (call.path("merchantId")?, days.bounds()?);
    Ok(Json(call.engine.statement(&merchant, DateRange { from, until }, call.deadline).await?))
}

/// Read a month's recurring revenue
#[utoipa::path(
    get,
    path = "/v1/reports/subscriptions",
    params(MonthQuery),
    responses((status = 200, description = "MRR and its changes, for each currency.", body = SubscriptionReport)),
)]
pub async fn get_subscription_report(
    call: Call,
    Query(query): Query<MonthQuery>,
) -> Result<Json<SubscriptionReport>> {
    Ok(Json(call.engine.subscription_report(query.month()?, call.deadline).await?))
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
