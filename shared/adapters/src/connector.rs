//! The one connection pool that AWS's clients and PortOne's share, so that a cold start loads the
//! root certificates once. `SSL_CERT_FILE` and `SSL_CERT_DIR` replace the system's.
//!
//! It follows no redirect and reads no proxy variable. When a pooled connection turns out to be
//! closed, hyper moves a request to another only if it had not begun to write it.

use std::{error::Error, iter, time::Duration};

use aws_smithy_http_client::{
    Connector,
    proxy::ProxyConfig,
    tls::{Provider, rustls_provider::CryptoMode},
};
use aws_smithy_runtime_api::client::http::{HttpConnectorSettings, SharedHttpConnector};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Under a load balancer's usual 60 s. A frozen function does not see its connections close, and
/// a request written to a dead one has an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);

/// For `https` and `http` URLs.
pub fn with_tls() -> SharedHttpConnector {
    // The default provider, aws-lc, gathers entropy for longer than all the rest of a cold start.
    let builder = Connector::builder()
        .tls_provider(Provider::Rustls(CryptoMode::Ring))
        .proxy_config(ProxyConfig::disabled())
        .connector_settings(
            HttpConnectorSettings::builder().connect_timeout(CONNECT_TIMEOUT).build(),
        )
        .pool_idle_timeout(IDLE_TIMEOUT);
    SharedHttpConnector::new(builder.build())
}

/// For loopback, on a machine that may have no root certificates.
pub fn without_tls() -> SharedHttpConnector {
    SharedHttpConnector::new(Connector::builder().pool_idle_timeout(IDLE_TIMEOUT).build_http())
}

/// An error and its causes. Unlike their `Debug`, their `Display` quotes no request or reply.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
