//! The functions' real binaries under a stub of Lambda's Runtime API, and the limits of what they
//! take and store. `cargo test --workspace` builds the binaries. `--test lambda` alone does not,
//! and would run old ones: put `cargo build --workspace` before it.

mod alarms;
mod arbitrary_input;
mod aws;
mod cloudwatch;
mod event_webhooks;
mod idle;
mod invocations;
mod kills;
mod limits;
mod payment_keys;
mod repository;
mod response_size;
mod restore;
mod rig;
mod roles;
mod runbook;
mod sample_events;
mod store_contract;
mod stored_format;
mod support_policy;
mod workers;
