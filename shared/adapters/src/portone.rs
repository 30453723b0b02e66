//! Carries [`hanbeon_portone::Client`]'s requests over HTTPS.

use std::{error::Error, sync::Arc, time::Duration};

use async_trait::async_trait;
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, SharedHttpConnector},
    orchestrator::HttpRequest,
};
use aws_smithy_types::{body::SdkBody, byte_stream::ByteStream};
use hanbeon_portone::{Reply, Request, Transport, TransportError};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT};

use crate::{connector::causes, secrets::Secrets};

/// What PortOne advises. The engine's deadline usually comes first.
const BACKSTOP_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 8 << 20;

pub struct HttpTransport {
    pub connector: SharedHttpConnector,
    /// Without a slash at its end.
    pub base_url: String,
    pub secrets: Arc<Secrets>,
}

#[async_trait]
impl Transport for HttpTransport {
    async fn send(&self, request: Request) -> Result<Reply, TransportError> {
        let reply = tokio::time::timeout(BACKSTOP_TIMEOUT, self.exchange(request))
            .await
            .map_err(|_| TransportError(format!("no reply within {BACKSTOP_TIMEOUT:?}")))??;
        if reply.status == 401 {
            self.secrets.note_rejected();
        }
        Ok(reply)
    }
}

impl HttpTransport {
    async fn exchange(&self, request: Request) -> Result<Reply, TransportError> {
        let mut head = http::Request::builder()
            .method(request.method.as_str())
            .uri(format!("{}{}", self.base_url, request.path_and_query()))
            .header(AUTHORIZATION, self.secrets.authorization().await)
            .header(ACCEPT, "application/json")
            .header(USER_AGENT, concat!("hanbeon/", env!("CARGO_PKG_VERSION")));
        if let Some(key) = request.idempotency_key {
            head = head.header("idempotency-key", key);
        }
        let request = match request.body {
            Some(body) => head.header(CONTENT_TYPE, "application/json").body(SdkBody::from(body)),
            None => head.body(SdkBody::empty()),
        };
        let request = HttpRequest::try_from(request.map_err(failed)?).map_err(failed)?;

        let response = self.connector.call(request).await.map_err(failed)?;
        let status = response.status().as_u16();
        let mut chunks = ByteStream::new(response.into_body());
        let mut body = Vec::new();
        while let Some(chunk) = chunks.try_next().await.map_err(failed)? {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(TransportError(format!("the reply is over {MAX_REPLY_BYTES} bytes")));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Reply { status, body })
    }
}

fn failed(error: impl Error + 'static) -> TransportError {
    TransportError(causes(&error))
}
