use axum::Json;
use hanbeon_contract::{
    requests::{PageQuery, PlanBody},
    responses::{Page, PlanView},
};
use hanbeon_http::{Body, Call, Query, Reply, Result, Written, paging};

/// Create a plan
///
/// Its name can be changed later; nothing else can.
#[utoipa::path(
    put,
    path = "/v1/plans/{planId}",
    request_body = PlanBody,
    responses(
        (status = 201, description = "Created.", body = PlanView),
        (status = 200, description = "Repeated or renamed.", body = PlanView),
        (status = 409, description = "`PLAN_ALREADY_EXISTS`, with another price, tax-free amount or interval."),
    ),
)]
pub async fn put_plan(call: Call, Body(body): Body<PlanBody>) -> Result<Reply> {
    let plan = body.into_plan(call.path("planId")?);
    let is_new = call.engine.put_plan(&plan, call.deadline).await?;
    Ok(Reply::record(Written::created_if(is_new), &PlanView::from(&plan)))
}

/// Read a plan
#[utoipa::path(
    get,
    path = "/v1/plans/{planId}",
    responses(
        (status = 200, description = "The plan.", body = PlanView),
        (status = 404, description = "`PLAN_NOT_FOUND`."),
    ),
)]
pub async fn get_plan(call: Call) -> Result<Json<PlanView>> {
    let plan = call.engine.plan(&call.path("planId")?, call.deadline).await?;
    Ok(Json(PlanView::from(&plan)))
}

/// List the plans
///
/// By id.
#[utoipa::path(
    get,
    path = "/v1/plans",
    params(PageQuery),
    responses((status = 200, description = "A page.", body = Page<PlanView>)),
)]
pub async fn list_plans(call: Call, Query(page): Query<PageQuery>) -> Result<Json<Page<PlanView>>> {
    Ok(Json(call.engine.plans(&paging(page)?, call.deadline).await?))
}
