//! The subscription state machine's specification, as tables.

mod commands;
mod invoices;
mod outcomes;
mod properties;
mod scene;
