//! The engine's ports on DynamoDB, PortOne, SES and EventBridge, with settings and telemetry.
//! [`Adapters`] puts them together for a function or for the local stack.

mod aws;
mod connector;
mod dynamodb;
mod event_webhook;
mod eventbridge;
mod mail_address;
mod metrics;
mod portone;
mod secrets;
mod ses;
mod settings;
mod system;
pub mod telemetry;
mod wiring;

pub use dynamodb::DynamoStore;
pub use metrics::{Metric, Metrics};
pub use secrets::WebhookSecrets;
pub use settings::{Lookup, SettingError, process_env};
pub use system::{SystemClock, SystemEntropy};
pub use wiring::{Adapters, LocalEndpoints, LocalError};
