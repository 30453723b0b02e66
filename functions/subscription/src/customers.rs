use axum::Json;
use hanbeon_contract::{
    requests::{CustomerListQuery, CustomerQuery, PageQuery},
    responses::{Page, SearchResults, SubscriptionSummary},
};
use hanbeon_http::{Call, Query, Result, paging};

/// List a customer's subscriptions
///
/// In any status, by when they were created. An unknown customer has none.
#[utoipa::path(
    get,
    path = "/v1/customers/{customerId}/subscriptions",
    params(CustomerQuery, PageQuery),
    responses((status = 200, description = "A page.", body = Page<SubscriptionSummary>)),
)]
pub async fn list_customer_subscriptions(
    call: Call,
    Query(list): Query<CustomerListQuery>,
) -> Result<Json<Page<SubscriptionSummary>>> {
    let customer = list.customer.id(call.path("customerId")?)?;
    let paging = paging(list.page)?;
    Ok(Json(call.engine.customer_subscriptions(&customer, &paging, call.deadline).await?))
}

/// List a subscriber's latest payments
///
/// The charges of their subscriptions, and what PortOne has under their id with the mail address of
/// a subscription that has not ended. The newest come first.
#[utoipa::path(
    get,
    path = "/v1/customers/{customerId}/payments",
    params(CustomerQuery),
    responses((status = 200, description = "What was found.", body = SearchResults)),
)]
pub async fn list_customer_payments(
    call: Call,
    Query(query): Query<CustomerQuery>,
) -> Result<Json<SearchResults>> {
    let customer = query.id(call.path("customerId")?)?;
    Ok(Json(call.engine.customer_payments(&customer, call.deadline).await?))
}
