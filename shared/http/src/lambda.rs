//! The way in from Lambda: events of API Gateway's HTTP API, and of a Function URL.

use std::{
    convert::Infallible,
    time::{Duration, SystemTime},
};

use axum::{
    Router,
    http::Uri,
    response::{IntoResponse, Response},
};
use lambda_http::{
    Context, Request, RequestExt, aws_lambda_events::apigw::ApiGatewayV2httpRequestContext,
    request::RequestContext, service_fn,
};
use tower::ServiceExt;

use crate::{Error, Invocation, with_fallback};

/// Serves the callers that IAM has authorised. Any other event is refused here too, so that an API
/// that was deployed without its authoriser moves no money.
pub async fn serve(router: Router) -> anyhow::Result<()> {
    run(router, iam_caller).await
}

/// Serves anyone: the routes must authenticate their callers themselves.
pub async fn serve_public(router: Router) -> anyhow::Result<()> {
    run(router, |_| Some("anonymous")).await
}

pub fn time_left(lambda: &Context) -> Duration {
    lambda.deadline().duration_since(SystemTime::now()).unwrap_or_default()
}

type Identify = fn(&Request) -> Option<&str>;

async fn run(router: Router, identify: Identify) -> anyhow::Result<()> {
    let router = with_fallback(router);
    let handler = service_fn(|request| answer(router.clone(), identify, request));
    lambda_http::run(handler).await.map_err(anyhow::Error::from_boxed)
}

async fn answer(
    router: Router,
    identify: Identify,
    mut request: Request,
) -> Result<Response, Infallible> {
    let (Some(caller), Some(lambda)) = (identify(&request), request.lambda_context_ref()) else {
        tracing::warn!(status = 403, "an event without an IAM identity was refused");
        return Ok(Error::forbidden().into_response());
    };
    let invocation = Invocation {
        caller: caller.to_owned(),
        request_id: lambda.request_id.clone(),
        time_left: time_left(lambda),
    };
    request.extensions_mut().insert(invocation);
    if let Some(uri) = without_stage(&request) {
        *request.uri_mut() = uri;
    }
    router.oneshot(request).await
}

fn gateway_context(request: &Request) -> Option<&ApiGatewayV2httpRequestContext> {
    match request.request_context_ref()? {
        RequestContext::ApiGatewayV2(context) => Some(context),
        _ => None,
    }
}

fn iam_caller(request: &Request) -> Option<&str> {
    let iam = gateway_context(request)?.authorizer.as_ref()?.iam.as_ref()?;
    let names = [&iam.user_arn, &iam.user_id, &iam.caller_id];
    names.into_iter().flatten().map(String::as_str).find(|name| !name.is_empty())
}

/// A named stage comes before the route. It may itself be called `v1`.
fn without_stage(request: &Request) -> Option<Uri> {
    let stage = gateway_context(request)?.stage.as_deref()?;
    let rest = request.uri().path_and_query()?.as_str().strip_prefix('/')?.strip_prefix(stage)?;
    rest.starts_with("/v1/").then(|| rest.parse().ok())?
}

#[cfg(test)]
mod tests {
    use axum::{Extension, body::to_bytes, extract::Path, routing::post};
    use serde_json::{Value, json};

    use super::*;

    /// The status and the body that the sample event gets, once it is changed.
    async fn answer_to(change: impl FnOnce(&mut Value)) -> (u16, String) {
        let mut event: Value =
            serde_json::from_str(include_str!("../../../events/cancel-items.json")).unwrap();
        change(&mut event);
        let request = lambda_http::request::from_str(&event.to_string()).unwrap();
        let echo = async |Path(key): Path<String>, Extension(it): Extension<Invocation>| {
            format!("{key} by {}", it.caller)
        };
        let router = with_fallback(Router::new().route("/v1/payments/{key}/cancels", post(echo)));
        let request = request.with_lambda_context(Context::default());
        let Ok(response) = answer(router, iam_caller, request).await;
        let (head, body) = response.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap();
        (head.status.as_u16(), String::from_utf8(body.into()).unwrap())
    }

    #[tokio::test]
    async fn a_key_is_decoded_once_on_any_stage() {
        for (stage, prefix) in
            [("$default", ""), ("prod", "/prod"), ("prod", ""), ("v1", "/v1"), ("v1", "")]
        {
            let answer = answer_to(|event| {
                event["requestContext"]["stage"] = json!(stage);
                event["rawPath"] = json!(format!("{prefix}/v1/payments/%EC%A3%BC%2F%2541/cancels"));
            });
            let expected = "주/%41 by arn:aws:sts::123456789012:assumed-role/shop/example";
            assert_eq!(answer.await, (200, expected.to_owned()), "{stage} at {prefix}");
        }
    }

    #[tokio::test]
    async fn an_event_without_an_iam_identity_is_refused() {
        for authorizer in [json!(null), json!({"lambda": {}}), json!({"iam": {"userArn": ""}})] {
            let answer = answer_to(|event| event["requestContext"]["authorizer"] = authorizer);
            assert_eq!(answer.await.0, 403);
        }
    }
}
