//! Nobody waits at a blank page for over half a minute. The client would: it sends a request
//! again after a 503, and each try can last 25 seconds while PortOne hangs.

use std::time::Duration;

use axum::{
    extract::Request,
    middleware::Next,
    response::{IntoResponse, Response},
};
use tokio::time::timeout;

use crate::problem::{Problem, Result};

const FOR_PAGE: Duration = Duration::from_secs(28);
/// It leaves time for the page that shows the outcome.
const FOR_ACTION: Duration = Duration::from_secs(24);

pub async fn for_page(request: Request, next: Next) -> Response {
    let answer = timeout(FOR_PAGE, next.run(request)).await;
    answer.unwrap_or_else(|_| Problem::unfinished().into_response())
}

pub async fn for_action<T>(action: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(FOR_ACTION, action).await.unwrap_or_else(|_| Err(Problem::unanswered()))
}
