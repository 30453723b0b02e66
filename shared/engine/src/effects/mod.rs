//! What follows from a decision. Counters, events and incidents are worked out from the record
//! before and after it, so no transition can forget one.

mod journal;
mod notices;
mod payment;
mod subscription;

use hanbeon_domain::{
    incident::Concern,
    policy::{Context, Due},
};
use jiff::Timestamp;

use crate::{
    stored::{Record, Stored},
    transaction::Transaction,
};

pub(crate) trait Effects: Record {
    /// When the sweeper must look at it next (I8).
    fn next_due(&self, now: Timestamp) -> Option<Due>;

    /// What about it needs a person.
    fn present_concerns(&self, context: &Context) -> Vec<Concern>;

    /// Adds what must commit with the change: events, notices, counters and pointers.
    fn add_effects(&self, before: Option<&Self>, transaction: &mut Transaction);

    /// The rows by which it is found. Called for every write, so that rewriting an earlier
    /// release's record adds them.
    fn add_pointers(&self, _stored: &Stored<Self>, _transaction: &mut Transaction) {}

    /// Called for every write of the record, even one that changes nothing.
    fn add_journal_entries(&self, _stored: &Stored<Self>, _transaction: &mut Transaction) {}
}
