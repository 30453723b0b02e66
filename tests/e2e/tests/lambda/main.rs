//! The functions' real binaries under a stub of Lambda's Runtime API, and the limits of what they
//! take and store. `cargo test --workspace` builds the binaries; so does `cargo build --workspace`.

mod arbitrary_input;
mod aws;
mod invocations;
mod kills;
mod limits;
mod repository;
mod restore;
mod rig;
mod roles;
mod runbook;
mod sample_events;
mod store_contract;
mod stored_format;
