//! PortOne's webhooks. Anyone can reach this route, so the signature comes before all else; and
//! even a signed event is only a cue to read PortOne's books.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    http::StatusCode,
    routing::post,
};
use hanbeon_adapters::WebhookSecrets;
use hanbeon_domain::refusal::Refusal;
use hanbeon_engine::{Engine, Webhook};
use hanbeon_http::{Error, Invocation, Result, read_bytes};
use hanbeon_portone::webhook::{Notice, SignatureHeaders, event_time};
use tracing::Span;
use utoipa::OpenApi;

/// `/` is the Function URL itself, and `/webhook` its place on the local stack.
pub fn router(engine: Arc<Engine>, secrets: WebhookSecrets) -> Router {
    let routes = Router::new().route("/", post(take_webhook)).route("/webhook", post(take_webhook));
    hanbeon_http::public(routes.with_state((engine, secrets)))
}

pub fn openapi() -> utoipa::openapi::OpenApi {
    #[derive(OpenApi)]
    #[openapi(paths(take_webhook))]
    struct Routes;
    hanbeon_http::openapi::public(Routes::openapi(), env!("CARGO_PKG_NAME"))
}

/// Take a webhook from PortOne
///
/// On the stack's Function URL, at `/` as well. The payment, or a deleted billing key, is then read from PortOne.
#[utoipa::path(
    post,
    path = "/webhook",
    params(
        ("webhook-id" = String, Header, description = "The message's id."),
        ("webhook-timestamp" = String, Header, description = "Unix seconds, within 5 minutes of now."),
        ("webhook-signature" = String, Header, description = "As Standard Webhooks defines it."),
    ),
    request_body(
        description = "PortOne's version 2024-04-25, or 2024-01-01 as JSON or as a form.",
        content((Object = "application/json"), (Object = "application/x-www-form-urlencoded")),
    ),
    responses(
        (status = 200, description = "Handled, repeated, or none of this stack's business."),
        (status = 400, description = "`INVALID_REQUEST`: a `Transaction.Confirm`, which a 200 would approve."),
        (status = 401, description = "`INVALID_SIGNATURE`: nothing was read or written."),
    ),
)]
async fn take_webhook(
    State((engine, secrets)): State<(Arc<Engine>, WebhookSecrets)>,
    request: Request,
) -> Result<()> {
    let (head, body) = request.into_parts();
    let deadline = Invocation::deadline(head.extensions.get(), &engine);
    let body = read_bytes(body).await?;
    let signature = SignatureHeaders::read(|name| head.headers.get(name)?.to_str().ok());
    secrets.verify(signature, &body, engine.now()).await.map_err(|rejection| {
        Error::new(StatusCode::UNAUTHORIZED, "INVALID_SIGNATURE", rejection.to_string())
    })?;

    let is_ours = |store: &String| *store == engine.config().policy.store_id;
    match Notice::parse(&body) {
        Ok(Notice::Payment { store_id, key, claim }) if store_id.as_ref().is_none_or(is_ours) => {
            Span::current().record("paymentKey", key.as_str());
            let webhook = Webhook { payment: key, event: claim.into(), at: event_time(&body) };
            engine.handle_webhook(&webhook, deadline).await?;
        }
        Ok(Notice::BillingKeyDeleted { store_id, key })
            if store_id.as_ref().is_none_or(is_ours) =>
        {
            engine.handle_deleted_billing_key(&key, deadline).await?;
        }
        Ok(Notice::Confirm) => {
            let problem = "Hanbeon approves no payments; send Transaction.Confirm to the shop";
            return Err(Refusal::invalid("type", problem).into());
        }
        Ok(Notice::Payment { .. } | Notice::BillingKeyDeleted { .. } | Notice::Other) => {}
        Err(error) => engine.report_unreadable_webhook(&error.to_string(), deadline).await,
    }
    Ok(())
}
