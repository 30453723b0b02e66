//! The subscription state machine's specification, as tables.

mod commands;
mod invoices;
mod life;
mod outcomes;
mod properties;
mod scene;
