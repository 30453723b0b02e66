use axum::Json;
use hanbeon_contract::{requests::RegisterBody, responses::PaymentView};
use hanbeon_http::{Body, Call, Reply, Result, Written};

/// Register what was bought
///
/// Before or after it is paid. Until it is paid, a registration can be replaced. Lines that add up
/// to 0, where PortOne has no such payment, are a free order: PAID at once, and replaceable until
/// its first refund.
#[utoipa::path(
    put,
    path = "/v1/payments/{paymentKey}",
    request_body = RegisterBody,
    responses(
        (status = 201, description = "Its first registration.", body = PaymentView),
        (status = 200, description = "Repeated or replaced.", body = PaymentView),
        (status = 409, description = "`PAYMENT_ALREADY_REGISTERED`: it is paid, and has other lines."),
        (status = 422, description = "`AMOUNT_MISMATCH` or `WRONG_CHANNEL`."),
    ),
)]
pub async fn register_payment(call: Call, Body(body): Body<RegisterBody>) -> Result<Reply> {
    let key = call.path("paymentKey")?;
    let (order, author) = body.into_registration(call.caller())?;
    let (payment, is_first) = call.engine.register(&key, &order, &author, call.deadline).await?;
    Ok(Reply::record(Written::created_if(is_first), &payment))
}

/// Read a payment
///
/// The ledger's entry, registered or not, with its items and all of its cancellations.
#[utoipa::path(
    get,
    path = "/v1/payments/{paymentKey}",
    responses(
        (status = 200, description = "The entry.", body = PaymentView),
        (status = 404, description = "`PAYMENT_NOT_FOUND`."),
    ),
)]
pub async fn get_payment(call: Call) -> Result<Json<PaymentView>> {
    Ok(Json(call.engine.payment(&call.path("paymentKey")?, call.deadline).await?))
}
