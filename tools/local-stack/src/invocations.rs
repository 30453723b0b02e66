//! Lambda's part: an invocation has a caller and a time limit, runs on when its client hangs up,
//! and can die at any await.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use axum::{
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::{IntoResponse, Response},
};
use hanbeon_http::Invocation;
use tokio::sync::Notify;

/// The API functions' timeout in the template.
const TIME_LIMIT: Duration = Duration::from_secs(29);

#[derive(Default)]
pub(crate) struct Invocations {
    started: AtomicU64,
    crash: Notify,
}

impl Invocations {
    /// `None` if it was killed.
    pub(crate) async fn run<T: Send + 'static>(
        self: Arc<Self>,
        invocation: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        let task = tokio::spawn(async move {
            tokio::select! {
                biased;
                () = self.crash.notified() => None,
                result = invocation => Some(result),
            }
        });
        task.await.ok().flatten()
    }

    pub(crate) fn kill_all(&self) {
        self.crash.notify_waiters();
    }
}

pub(crate) async fn invoke(
    State(invocations): State<Arc<Invocations>>,
    mut request: Request,
    next: Next,
) -> Response {
    let number = invocations.started.fetch_add(1, Ordering::Relaxed) + 1;
    request.extensions_mut().insert(Invocation {
        caller: "local".to_owned(),
        request_id: format!("local-{number}"),
        time_left: TIME_LIMIT,
    });
    let response = invocations.run(next.run(request)).await;
    response.unwrap_or_else(|| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}
