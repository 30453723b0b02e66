//! Posts signed events to the shop's URL. No error quotes that URL, which may hold a token.

use std::{error::Error, sync::Arc};

use async_trait::async_trait;
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, SharedHttpConnector},
    orchestrator::HttpRequest,
};
use aws_smithy_types::body::SdkBody;
use hanbeon_engine::ports::{Clock, DeliveryError, EventWebhook};
use http::header::{CONTENT_TYPE, USER_AGENT};

use crate::{SystemClock, connector::causes, secrets::Secrets};

pub struct HttpEventWebhook {
    pub connector: SharedHttpConnector,
    pub url: String,
    pub secrets: Arc<Secrets>,
}

#[async_trait]
impl EventWebhook for HttpEventWebhook {
    async fn post(&self, id: &str, body: &str) -> Result<(), DeliveryError> {
        let signer =
            self.secrets.event_signer().await.map_err(|it| DeliveryError(it.to_string()))?;
        let mut head = http::Request::post(&self.url)
            .header(CONTENT_TYPE, "application/json")
            .header(USER_AGENT, concat!("hanbeon/", env!("CARGO_PKG_VERSION")));
        // The receiver compares the time with its own, so the local stack's moved clock will not do.
        for (name, value) in signer.sign(id, body.as_bytes(), SystemClock.now()) {
            head = head.header(name, value);
        }
        let request = head.body(SdkBody::from(body)).map_err(unreached)?;
        let request = HttpRequest::try_from(request).map_err(unreached)?;
        // The answer's body is never read, so it can neither hang nor reach a log.
        let status = self.connector.call(request).await.map_err(unreached)?.status().as_u16();
        let remark = match status {
            200..300 => return Ok(()),
            300..400 => ", and no redirect is followed",
            _ => "",
        };
        Err(DeliveryError(format!("the endpoint answered {status}{remark}")))
    }
}

fn unreached(error: impl Error + 'static) -> DeliveryError {
    DeliveryError(format!("the endpoint was not reached: {}", causes(&error)))
}
