use axum::Json;
use hanbeon_contract::{requests::SearchBody, responses::SearchResults};
use hanbeon_http::{Body, Call, Result};

/// Find payments and subscriptions
///
/// By a payment key, a subscription id or a customer id; or, through PortOne, by a customer's name,
/// mail address or phone number, or an order's name. It is a POST so that no URL holds the text,
/// and it changes nothing.
#[utoipa::path(
    post,
    path = "/v1/search",
    request_body = SearchBody,
    responses((status = 200, description = "What was found.", body = SearchResults)),
)]
pub async fn search(call: Call, Body(body): Body<SearchBody>) -> Result<Json<SearchResults>> {
    Ok(Json(call.engine.search(body.text.as_str(), call.deadline).await?))
}
