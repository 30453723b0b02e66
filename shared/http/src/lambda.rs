//! The way in from Lambda: events of API Gateway's HTTP API, and of a Function URL.

use std::{convert::Infallible, time::SystemTime};

use axum::{
    Router,
    http::Uri,
    response::{IntoResponse, Response},
};
use lambda_http::{
    Request, RequestExt, aws_lambda_events::apigw::ApiGatewayV2httpRequestContext,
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
        time_left: lambda.deadline().duration_since(SystemTime::now()).unwrap_or_default(),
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
