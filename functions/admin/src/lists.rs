use axum::Json;
use hanbeon_contract::{
    requests::{CancelsQuery, ListQuery, ListedCancelStatus, MovementQuery, PageQuery, RangeQuery},
    responses::{
        CancelView, IncidentView, Movement, Page, PaymentSummary, SubscriptionSummary, WorkItem,
    },
};
use hanbeon_domain::{
    incident::IncidentStatus, payment::PaymentStatus, subscription::SubscriptionStatus,
};
use hanbeon_engine::TimeRange;
use hanbeon_http::{Call, Query, Result, paging};

/// List payments
///
/// By when they were paid or, until then, by when they failed or were first heard of.
#[utoipa::path(
    get,
    path = "/v1/payments",
    params(
        ("status" = Option<PaymentStatus>, Query, description = "Every status if absent."),
        RangeQuery,
        PageQuery,
    ),
    responses((status = 200, description = "A page.", body = Page<PaymentSummary>)),
)]
pub async fn list_payments(
    call: Call,
    Query(list): Query<ListQuery<PaymentStatus>>,
) -> Result<Json<Page<PaymentSummary>>> {
    let (range, paging) = (time_range(&call, &list.range)?, paging(list.page)?);
    Ok(Json(call.engine.payments(list.status, range, &paging, call.deadline).await?))
}

/// List failed cancel requests
///
/// Those of every payment that nobody has withdrawn, by when they failed.
#[utoipa::path(
    get,
    path = "/v1/cancels",
    params(
        ("status" = inline(ListedCancelStatus), Query, description = "Only `FAILED` can be listed."),
        ("merchantId" = Option<String>, Query, description = "Every merchant if absent."),
        RangeQuery,
        PageQuery,
    ),
    responses((status = 200, description = "A page.", body = Page<CancelView>)),
)]
pub async fn list_cancels(
    call: Call,
    Query(list): Query<CancelsQuery>,
) -> Result<Json<Page<CancelView>>> {
    let (range, paging) = (time_range(&call, &list.range)?, paging(list.page)?);
    let merchant = list.merchant_id.as_ref();
    Ok(Json(call.engine.failed_cancels(range, merchant, &paging, call.deadline).await?))
}

/// List subscriptions
///
/// By when they were created.
#[utoipa::path(
    get,
    path = "/v1/subscriptions",
    params(
        ("status" = Option<SubscriptionStatus>, Query, description = "Every status if absent."),
        RangeQuery,
        PageQuery,
    ),
    responses((status = 200, description = "A page.", body = Page<SubscriptionSummary>)),
)]
pub async fn list_subscriptions(
    call: Call,
    Query(list): Query<ListQuery<SubscriptionStatus>>,
) -> Result<Json<Page<SubscriptionSummary>>> {
    let (range, paging) = (time_range(&call, &list.range)?, paging(list.page)?);
    Ok(Json(call.engine.subscriptions(list.status, range, &paging, call.deadline).await?))
}

/// List incidents
///
/// By when they were opened.
#[utoipa::path(
    get,
    path = "/v1/incidents",
    params(
        ("status" = Option<IncidentStatus>, Query, description = "Every status if absent."),
        RangeQuery,
        PageQuery,
    ),
    responses((status = 200, description = "A page.", body = Page<IncidentView>)),
)]
pub async fn list_incidents(
    call: Call,
    Query(list): Query<ListQuery<IncidentStatus>>,
) -> Result<Json<Page<IncidentView>>> {
    let (range, paging) = (time_range(&call, &list.range)?, paging(list.page)?);
    Ok(Json(call.engine.incidents(list.status, range, &paging, call.deadline).await?))
}

/// List open work
///
/// Open movements, overdue timers and undelivered messages, by when they are due. `limit` counts
/// records, and a payment has a row for each request in its queue.
#[utoipa::path(
    get,
    path = "/v1/work",
    params(PageQuery),
    responses((status = 200, description = "A page.", body = Page<WorkItem>)),
)]
pub async fn list_work(call: Call, Query(page): Query<PageQuery>) -> Result<Json<Page<WorkItem>>> {
    Ok(Json(call.engine.work(&paging(page)?, call.deadline).await?))
}

/// List charges and refunds
///
/// A row for each merchant's share, by the times in PortOne's books. Refunds made outside Hanbeon
/// are included.
#[utoipa::path(
    get,
    path = "/v1/movements",
    params(
        ("merchantId" = Option<String>, Query, description = "Every merchant if absent."),
        RangeQuery,
        PageQuery,
    ),
    responses((status = 200, description = "A page.", body = Page<Movement>)),
)]
pub async fn list_movements(
    call: Call,
    Query(list): Query<MovementQuery>,
) -> Result<Json<Page<Movement>>> {
    let (range, paging) = (time_range(&call, &list.range)?, paging(list.page)?);
    Ok(Json(call.engine.movements(range, list.merchant_id.as_ref(), &paging, call.deadline).await?))
}

fn time_range(call: &Call, query: &RangeQuery) -> Result<TimeRange> {
    let [from, until] = query.bounds(&call.engine.config().policy.zone)?;
    Ok(TimeRange { from, until })
}
