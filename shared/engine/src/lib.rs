//! Hanbeon's flows, written against ports.
//!
//! Every movement of money has three steps: commit the intent, call PortOne, commit the outcome.
//! One `advance` for payments and one for subscriptions take them, for the API, the webhook, the
//! sweeper and operators alike.
//!
//! The modules are layers. Each calls only those below it, through free functions, so its `use`
//! lines say what it can touch. `ARCHITECTURE.md` lists them, and a test holds the code to that list.

mod config;
mod containment;
mod delivery;
mod deprecated;
mod effects;
mod emergency;
mod engine;
mod error;
mod gateway;
mod incidents;
mod ingest;
mod invocation;
mod jobs;
mod memory;
mod outbox;
mod payments;
pub mod ports;
mod queries;
mod records;
mod retry;
mod stored;
mod subscriptions;
mod sweeper;
mod table;
mod transaction;

pub use config::{Config, CustomerNotices, Language, Receipts, SUBSCRIPTION_ID_PLACEHOLDER};
pub use engine::Engine;
pub use error::{Error, Result};
pub use ingest::Webhook;
pub use invocation::Deadline;
pub use payments::{CancelOutcome, PreviewOutcome};
pub use queries::{DateRange, Paging, TimeRange};
pub use subscriptions::{ImportMode, SubscriptionOutcome};
pub use sweeper::Worker;
