use async_trait::async_trait;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mail {
    pub to: Vec<String>,
    /// One line.
    pub subject: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub detail_type: String,
    /// JSON.
    pub detail: String,
}

/// The message may have gone out all the same. The text names no recipient.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DeliveryError(pub String);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Delivery {
    Accepted,
    /// For a reason that lies in the message, so that no retry can help.
    Rejected(String),
}

#[async_trait]
pub trait Mailer: Send + Sync {
    async fn send(&self, mail: &Mail) -> Result<(), DeliveryError>;

    /// As `send`, for a mailer that can tell a permanent rejection from a passing failure.
    async fn deliver(&self, mail: &Mail) -> Result<Delivery, DeliveryError> {
        self.send(mail).await.map(|()| Delivery::Accepted)
    }
}

#[async_trait]
pub trait EventBus: Send + Sync {
    /// One event a call, so that one which is always rejected takes no other with it.
    async fn publish(&self, event: &Event) -> Result<(), DeliveryError>;
}

/// The shop's own URL for events.
#[async_trait]
pub trait EventWebhook: Send + Sync {
    /// Signs `body` under `id`, and posts it. Only a 2xx is `Ok`.
    async fn post(&self, id: &str, body: &str) -> Result<(), DeliveryError>;
}
