//! Payments, cancels, webhooks, the outbox and incidents, end to end.

mod bad_input;
mod cost;
mod crashes;
mod doubts;
mod duplicates;
mod forms;
mod incidents;
mod ledger;
mod limits;
mod outbox;
mod queue;
mod reconciliation;
mod registration;
mod retries;
mod review;
mod scenes;
mod store;
mod sweeper;
mod webhooks;
