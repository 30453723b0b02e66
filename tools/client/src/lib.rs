//! A typed client for Hanbeon's two APIs, on the local stack or a deployed one.

mod amount;
mod deprecated;
mod endpoint;
mod error;
mod exchange;
mod requests;
mod routes;
mod signer;
pub mod spreadsheet;
pub mod text;

pub use amount::{AmountError, TypedAmount};
pub use deprecated::*;
pub use endpoint::Endpoint;
pub use error::{Error, Result};
pub use exchange::ApiResponse;
pub use hanbeon_contract::Problem;
pub use requests::*;
pub use reqwest::Method;
pub use routes::{Client, every_page};
pub use signer::Signer;
