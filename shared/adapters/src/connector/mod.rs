//! The one connection pool that AWS's clients and PortOne's share, so that a cold start loads the
//! root certificates once. `SSL_CERT_FILE` and `SSL_CERT_DIR` replace the system's.
//!
//! It follows no redirect and reads no proxy variable. When a pooled connection turns out to be
//! closed, hyper moves a request to another only if it had not begun to write it.

mod dialer;

use std::{error::Error, iter, time::Duration};

use aws_smithy_http_client::Connector;
use aws_smithy_runtime_api::client::{
    connection::{CaptureSmithyConnection, ConnectionMetadata},
    http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector},
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
};
use aws_smithy_types::body::SdkBody;
pub use dialer::Dialer;
use hyper_util::{
    client::legacy::{Client, connect::capture_connection},
    rt::{TokioExecutor, TokioTimer},
};

/// Under a load balancer's usual 60 s. A frozen function does not see its connections close, and
/// a request written to a dead one has an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);

/// The SDK's own can neither choose its key exchange nor connect ahead of a request.
#[derive(Debug)]
struct Pool(Client<Dialer, SdkBody>);

/// For `https` and `http` URLs.
pub fn with_tls(dialer: Dialer) -> SharedHttpConnector {
    let mut builder = Client::builder(TokioExecutor::new());
    builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT);
    SharedHttpConnector::new(Pool(builder.build(dialer)))
}

/// For loopback, on a machine that may have no root certificates.
pub fn without_tls() -> SharedHttpConnector {
    SharedHttpConnector::new(Connector::builder().pool_idle_timeout(IDLE_TIMEOUT).build_http())
}

impl HttpConnector for Pool {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let client = self.0.clone();
        HttpConnectorFuture::new(async move {
            let mut request =
                request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
            let_sdk_retire_connection(&mut request);
            let response =
                client.request(request).await.map_err(|error| ConnectorError::io(error.into()))?;
            HttpResponse::try_from(response.map(SdkBody::from_body_1_x))
                .map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}

/// It does so after a server's error, so that the next try reaches another server.
fn let_sdk_retire_connection(request: &mut http::Request<SdkBody>) {
    let Some(sdk) = request.extensions().get::<CaptureSmithyConnection>().cloned() else { return };
    let connection = capture_connection(request);
    sdk.set_connection_retriever(move || {
        let connection = connection.clone();
        let retire = move || connection.connection_metadata().iter().for_each(|it| it.poison());
        Some(ConnectionMetadata::builder().proxied(false).poison_fn(retire).build())
    });
}

/// An error and its causes. Unlike their `Debug`, their `Display` quotes no request or reply.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
