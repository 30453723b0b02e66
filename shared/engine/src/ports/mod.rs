//! All that the engine knows of the world. An implementation makes one try for each call: the
//! engine owns every retry and every resend.

mod gateway;
mod outbound;
mod store;

use std::sync::Arc;

use async_trait::async_trait;
pub use gateway::*;
use jiff::{SignedDuration, Timestamp};
pub use outbound::*;
pub use store::*;

#[derive(Clone)]
pub struct Ports {
    pub store: Arc<dyn Store>,
    pub gateway: Arc<dyn Gateway>,
    pub mailer: Arc<dyn Mailer>,
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<dyn Entropy>,
}

#[async_trait]
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;

    /// Returns at once for a duration below zero.
    async fn sleep(&self, duration: SignedDuration);
}

pub trait Entropy: Send + Sync {
    /// Never the same twice, in any process: write tokens and payment ids are made of it.
    fn draw(&self) -> u128;
}
