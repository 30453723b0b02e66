use axum::Json;
use hanbeon_contract::{
    requests::{CurrencyQuery, LimitBody, PageQuery, RemoveLimitBody, Text, author},
    responses::{CancelLimitView, FullestLimits, Page},
};
use hanbeon_domain::{history::Remark, money::Currency, refusal::Refusal};
use hanbeon_http::{Body, Call, Query, Result, paging};

/// Set a merchant's daily cancel limit
///
/// It overrides the stack's default. The currency may be given in the body or in the query.
#[utoipa::path(
    put,
    path = "/v1/merchants/{merchantId}/cancel-limit",
    params(CurrencyQuery),
    request_body = LimitBody,
    responses((status = 200, description = "The limit, and today's use.", body = CancelLimitView)),
)]
pub async fn set_cancel_limit(
    call: Call,
    Query(query): Query<CurrencyQuery>,
    Body(body): Body<LimitBody>,
) -> Result<Json<CancelLimitView>> {
    let merchant = call.path("merchantId")?;
    let currency = one_currency(body.currency, query)?;
    let (daily, author) = (body.daily_limit.0, author(call.caller(), body.actor));
    let why = Remark { note: body.note.as_ref().map(Text::as_str), author: &author };
    Ok(Json(call.engine.set_daily_limit(&merchant, &currency, daily, why, call.deadline).await?))
}

/// Read a merchant's daily cancel limit
#[utoipa::path(
    get,
    path = "/v1/merchants/{merchantId}/cancel-limit",
    params(CurrencyQuery),
    responses((status = 200, description = "The limit, and today's use.", body = CancelLimitView)),
)]
pub async fn get_cancel_limit(
    call: Call,
    Query(query): Query<CurrencyQuery>,
) -> Result<Json<CancelLimitView>> {
    let merchant = call.path("merchantId")?;
    let currency = query.currency.unwrap_or_else(Currency::krw);
    Ok(Json(call.engine.cancel_limit(&merchant, &currency, call.deadline).await?))
}

/// Return a merchant to the stack's default limit
///
/// Today's use stays counted. The currency may be given in the body or in the query.
#[utoipa::path(
    delete,
    path = "/v1/merchants/{merchantId}/cancel-limit",
    params(CurrencyQuery),
    request_body = Option<RemoveLimitBody>,
    responses((status = 200, description = "The default, and today's use.", body = CancelLimitView)),
)]
pub async fn remove_cancel_limit(
    call: Call,
    Query(query): Query<CurrencyQuery>,
    Body(body): Body<RemoveLimitBody>,
) -> Result<Json<CancelLimitView>> {
    let (merchant, currency) = (call.path("merchantId")?, one_currency(body.currency, query)?);
    let author = author(call.caller(), body.actor);
    let why = Remark { note: body.note.as_ref().map(Text::as_str), author: &author };
    Ok(Json(call.engine.remove_daily_limit(&merchant, &currency, why, call.deadline).await?))
}

/// List the limits that merchants have of their own
///
/// By merchant and currency, each with today's use.
#[utoipa::path(
    get,
    path = "/v1/cancel-limits",
    params(PageQuery),
    responses((status = 200, description = "A page.", body = Page<CancelLimitView>)),
)]
pub async fn list_cancel_limits(
    call: Call,
    Query(page): Query<PageQuery>,
) -> Result<Json<Page<CancelLimitView>>> {
    Ok(Json(call.engine.cancel_limits(&paging(page)?, call.deadline).await?))
}

/// List the eight merchants that are nearest their limit today
///
/// Whether it is their own or the stack's default.
#[utoipa::path(
    get,
    path = "/v1/cancel-limits/fullest",
    params(CurrencyQuery),
    responses((status = 200, description = "The limits, and today's use.", body = FullestLimits)),
)]
pub async fn list_fullest_limits(
    call: Call,
    Query(query): Query<CurrencyQuery>,
) -> Result<Json<FullestLimits>> {
    let currency = query.currency.unwrap_or_else(Currency::krw);
    Ok(Json(call.engine.fullest_limits(&currency, call.deadline).await?))
}

fn one_currency(in_body: Option<Currency>, query: CurrencyQuery) -> Result<Currency, Refusal> {
    match (in_body, query.currency) {
        (Some(one), Some(other)) if one != other => {
            Err(Refusal::invalid("currency", "differs between body and query"))
        }
        (one, other) => Ok(one.or(other).unwrap_or_else(Currency::krw)),
    }
}
