//! The bodies of the public API. A name here is a promise to callers: add to them, never change
//! them.

pub mod events;
pub mod paths;
mod problem;
pub mod requests;
pub mod responses;

pub use problem::Problem;
