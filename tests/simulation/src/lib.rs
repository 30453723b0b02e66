//! A search for counterexamples to the guarantees in `docs/guarantees.md`.
//!
//! The real engine and the real PortOne client run on one thread, against a table in memory and
//! the PortOne simulator's model. A [`Scenario`] says what callers do and what goes wrong; when it
//! is over the faults stop, and an auditor judges the books. [`Scenario::from_seed`] draws one, and
//! [`fault_points`] breaks each call of each flow in turn. [`load`] runs one merchant at full speed.

mod actors;
mod audit;
mod books;
mod calendar;
mod damage;
mod deprecated;
mod dice;
mod executor;
pub mod fault_points;
mod faults;
mod journal;
pub mod load;
mod network;
mod panics;
mod report;
mod run;
mod scenario;
mod snapshots;
mod stack;
mod table;
mod timeline;
mod views;
mod world;

pub use damage::Damage;
pub use deprecated::*;
pub use faults::{Fault, FaultMix, Outage, Port};
pub use report::{Report, Tally, Violation};
pub use scenario::{
    Action, CardTrouble, ChangeForm, ExtraForm, Flood, Order, OrderLine, Record, Refunder,
    RetryManner, Scenario, SignUpForm, SubscriptionRequest,
};
pub use table::MemoryStore;
