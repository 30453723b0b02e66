//! The local stack: every function's real router on one loopback port, over the real adapters,
//! with an embedded DynamoDB, the PortOne simulator and a sink for SES and EventBridge.

mod clock;
mod data;
pub mod demo;
mod forwarding;
mod invocations;
mod parts;
mod routes;
mod servers;
mod sink;
mod stack;

pub use clock::TestClock;
pub use forwarding::Forwarding;
pub use parts::Parts;
pub use servers::{Servers, http_client};
pub use sink::{Outlet, SentEvent, SentMail, Sink};
pub use stack::{Options, Stack};
