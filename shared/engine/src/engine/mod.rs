//! The public methods, by subject. Each only delegates.

mod background;
mod payments;
mod queries;
mod subscriptions;

use std::sync::Mutex;

use jiff::{SignedDuration, Timestamp};

use crate::{
    config::Config,
    invocation::{Deadline, Invocation},
    memory::Memory,
    ports::Ports,
};

/// The public face of the flows. It holds no logic of its own.
pub struct Engine {
    ports: Ports,
    config: Config,
    memory: Mutex<Memory>,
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

    pub fn deadline_in(&self, time: SignedDuration) -> Deadline {
        Deadline(self.now() + time)
    }

    fn until(&self, deadline: Deadline) -> Invocation<'_> {
        let Self { ports, config, memory } = self;
        Invocation { ports, config, memory, deadline, caller: None, pace: None }
    }
}
