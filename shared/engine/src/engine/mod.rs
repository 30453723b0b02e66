//! The public methods, by subject. Each only delegates.

mod background;
mod payments;
mod queries;
mod subscriptions;

use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};

use crate::{
    config::Config,
    invocation::{Deadline, Invocation},
    memory::Memory,
    ports::{EventWebhook, Ports},
};

/// The public face of the flows. It holds no logic of its own.
pub struct Engine {
    ports: Ports,
    config: Config,
    event_webhook: Option<Arc<dyn EventWebhook>>,
    memory: Mutex<Memory>,
}

impl Engine {
    pub fn new(ports: Ports, config: Config) -> Self {
        Self { ports, config, event_webhook: None, memory: Mutex::default() }
    }

    /// For the functions that post events to the shop's URL: the sweeper and the admin.
    pub fn with_event_webhook(self, event_webhook: Option<Arc<dyn EventWebhook>>) -> Self {
        Self { event_webhook, ..self }
    }

    pub fn now(&self) -> Timestamp {
        self.ports.clock.now()
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn deadline_in(&self, time: SignedDuration) -> Deadline {
        Deadline(self.now() + time)
    }

    fn until(&self, deadline: Deadline) -> Invocation<'_> {
        let Self { ports, config, event_webhook, memory } = self;
        let event_webhook = event_webhook.as_deref();
        Invocation { ports, config, event_webhook, memory, deadline, caller: None, pace: None }
    }
}
