use axum::Json;
use hanbeon_contract::{
    requests::{CouponBody, PageQuery},
    responses::{CouponView, Page},
};
use hanbeon_http::{Body, Call, Query, Reply, Result, Written, paging};

/// Create a coupon
///
/// It cannot be changed later.
#[utoipa::path(
    put,
    path = "/v1/coupons/{couponId}",
    request_body = CouponBody,
    responses(
        (status = 201, description = "Created.", body = CouponView),
        (status = 200, description = "Repeated.", body = CouponView),
        (status = 409, description = "`COUPON_ALREADY_EXISTS`, with other content."),
    ),
)]
pub async fn put_coupon(call: Call, Body(body): Body<CouponBody>) -> Result<Reply> {
    let coupon = body.into_coupon(call.path("couponId")?)?;
    let is_new = call.engine.put_coupon(&coupon, call.deadline).await?;
    let view = call.engine.coupon(&coupon.id, call.deadline).await?;
    Ok(Reply::record(Written::created_if(is_new), &view))
}

/// Read a coupon
#[utoipa::path(
    get,
    path = "/v1/coupons/{couponId}",
    responses(
        (status = 200, description = "The coupon.", body = CouponView),
        (status = 404, description = "`COUPON_NOT_FOUND`."),
    ),
)]
pub async fn get_coupon(call: Call) -> Result<Json<CouponView>> {
    Ok(Json(call.engine.coupon(&call.path("couponId")?, call.deadline).await?))
}

/// List the coupons
///
/// By id.
#[utoipa::path(
    get,
    path = "/v1/coupons",
    params(PageQuery),
    responses((status = 200, description = "A page.", body = Page<CouponView>)),
)]
pub async fn list_coupons(
    call: Call,
    Query(page): Query<PageQuery>,
) -> Result<Json<Page<CouponView>>> {
    Ok(Json(call.engine.coupons(&paging(page)?, call.deadline).await?))
}
