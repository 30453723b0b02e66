//! Each call under way holds a connection, which costs a TLS handshake and 50 KB. A list asks up to
//! 80 shards and a call takes milliseconds, so waiting for a connection beats opening one.

use std::sync::Arc;

use aws_smithy_runtime_api::client::{
    http::{
        HttpClient, HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector,
        http_client_fn,
    },
    orchestrator::HttpRequest,
    result::ConnectorError,
};
use tokio::{sync::Semaphore, task::JoinSet};

const CALLS_AT_ONCE: usize = 16;

/// The wait for a turn counts towards a call's timeout.
pub fn taking_turns(client: SharedHttpClient) -> SharedHttpClient {
    let turns = Arc::new(Semaphore::new(CALLS_AT_ONCE));
    http_client_fn(move |settings, components| {
        let connector = client.http_connector(settings, components);
        SharedHttpConnector::new(TakingTurns { connector, turns: turns.clone() })
    })
}

#[derive(Debug, Clone)]
struct TakingTurns {
    connector: SharedHttpConnector,
    turns: Arc<Semaphore>,
}

impl HttpConnector for TakingTurns {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let Self { connector, turns } = self.clone();
        HttpConnectorFuture::new(async move {
            // A stream that waits for its consumer polls none of its calls, which would keep their
            // turns from that consumer. A task runs regardless, and ends when its set is dropped.
            let mut call = JoinSet::new();
            call.spawn(async move {
                let _turn = turns.acquire().await;
                connector.call(request).await
            });
            let ended = call.join_next().await.expect("the set holds one task");
            ended.map_err(|error| ConnectorError::other(error.into(), None))?
        })
    }
}
