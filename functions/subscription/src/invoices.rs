use axum::Json;
use hanbeon_contract::{
    requests::PageQuery,
    responses::{InvoiceView, Page},
};
use hanbeon_http::{Call, Query, Result, paging};

/// List a subscription's invoices
///
/// By `periodStart`. The booked renewal is among them, and so is each that it has replaced.
#[utoipa::path(
    get,
    path = "/v1/subscriptions/{id}/invoices",
    params(PageQuery),
    responses(
        (status = 200, description = "A page.", body = Page<InvoiceView>),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
    ),
)]
pub async fn list_invoices(
    call: Call,
    Query(page): Query<PageQuery>,
) -> Result<Json<Page<InvoiceView>>> {
    Ok(Json(call.engine.invoices(&call.path("id")?, &paging(page)?, call.deadline).await?))
}

/// Read the upcoming invoice
///
/// The next renewal as it stands or, while PAST_DUE, the next retry.
#[utoipa::path(
    get,
    path = "/v1/subscriptions/{id}/invoices/upcoming",
    responses(
        (status = 200, description = "The invoice.", body = InvoiceView),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`, or `INVOICE_NOT_FOUND` if no renewal is to come."),
    ),
)]
pub async fn get_upcoming_invoice(call: Call) -> Result<Json<InvoiceView>> {
    Ok(Json(call.engine.upcoming_invoice(&call.path("id")?, call.deadline).await?))
}
