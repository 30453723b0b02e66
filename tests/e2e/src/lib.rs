//! The harness of the end-to-end tests. A [`World`] is the local stack in this process, with a
//! proxy in front of its DynamoDB that records every call and fails the chosen ones.
//!
//! Nothing in it happens unasked: a test sweeps, delivers webhooks and moves the clock itself.

mod logs;
mod receiver;
mod reply;
mod shop;
mod table;
mod world;

pub use logs::Logs;
pub use receiver::{Behaviour, EVENT_SECRET, Post, Receiver};
pub use reply::{Reply, assert_has};
pub use table::{Call, Row, Table, TableFault, Trouble};
pub use world::{START, World};
