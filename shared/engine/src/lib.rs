//! Hanbeon's flows, written against ports.
//!
//! Every movement of money has three phases: commit the intent, call PortOne, commit the outcome.
//! One `advance` for payments and one for subscriptions run them, for the API, the webhook, the
//! sweeper and operators alike.

mod calls;
mod changes;
mod config;
mod deadline;
mod error;
mod incidents;
mod messages;
mod operations;
mod payments;
pub mod ports;
mod records;
mod subscriptions;
mod sweeper;
mod table;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use config::{Config, CustomerNotices, Language};
pub use deadline::Deadline;
pub use error::{Error, Result};
use hanbeon_domain::policy::Context;
use jiff::Timestamp;
pub use operations::{Paging, TimeRange};
pub use payments::CancelOutcome;
use ports::Ports;
pub use subscriptions::SubscriptionOutcome;

pub struct Engine {
    ports: Ports,
    config: Config,
    memory: Mutex<Memory>,
}

/// What a warm process remembers. All of it only saves calls, and may be lost at any time.
#[derive(Default)]
struct Memory {
    limits: payments::LimitCache,
    emergencies: messages::RecentEmergencies,
    /// PortOne has asked for fewer calls.
    throttled_until: Option<Timestamp>,
}

impl Engine {
    pub fn new(ports: Ports, config: Config) -> Self {
        Self { ports, config, memory: Mutex::default() }
    }

    pub fn now(&self) -> Timestamp {
        self.ports.clock.now()
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    fn context(&self) -> Context<'_> {
        Context { now: self.now(), policy: &self.config.policy, entropy: self.ports.entropy.draw() }
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
