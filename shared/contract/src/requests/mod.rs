//! Request bodies and query strings, and the domain values that they stand for. Whatever is
//! refused here is refused by the name of its field, before anything is read or stored.

mod account;
mod catalog;
mod fields;
mod operations;
mod payment;
mod query;
mod strict;
mod subscription;
#[cfg(test)]
mod tests;

pub use account::*;
pub use catalog::*;
pub use fields::*;
pub use operations::*;
pub use payment::*;
pub use query::*;
pub use strict::{read_body, read_query};
pub use subscription::*;

pub const MAX_BODY_BYTES: usize = 256 * 1024;
