//! What an observer outside the engine has seen: requests, answers, and calls at the ports.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hanbeon_domain::payment::Target;
use hanbeon_engine::{
    CancelOutcome,
    ports::{Commit, Event, Mail},
};
use jiff::Timestamp;
use portone_sim::Operation;

use crate::{executor::TaskId, scenario::Request};

#[derive(Default)]
pub struct Journal {
    pub wishes: Vec<Wish>,
    pub cancel_calls: Vec<CancelCall>,
    pub subscription_calls: Vec<SubscriptionCall>,
    /// Those that were applied, with who made them.
    pub commits: Vec<(TaskId, Arc<Commit>)>,
    pub sends: Vec<Sent>,
    pub portone_callers: BTreeSet<TaskId>,
    /// When each message was first committed to the outbox, by id.
    pub announced: BTreeMap<String, Timestamp>,
    pub events: Vec<Event>,
    pub mails: Vec<Mail>,
}

/// One refund that a shop wants, however often it asks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wish {
    pub order: usize,
    pub target: Target,
    /// Unique to the wish. PortOne's books keep it, which tells whose a cancellation really is.
    pub reason: String,
}

pub struct CancelCall {
    pub wish: usize,
    pub task: TaskId,
    pub began_at: Timestamp,
    pub acknowledged: BTreeSet<String>,
    pub answer: Option<(Timestamp, CancelOutcome)>,
}

pub struct SubscriptionCall {
    pub subscriber: usize,
    pub request: Request,
    pub began_at: Timestamp,
    pub accepted_at: Option<Timestamp>,
}

/// A cancel, charge or booking on its way to PortOne.
pub struct Sent {
    pub task: TaskId,
    pub at: Timestamp,
    /// When it takes effect, if a fault holds it up.
    pub lands_at: Timestamp,
    pub commits_before: usize,
    pub operation: Operation,
    pub payment: String,
    pub key: Option<String>,
    pub body: String,
}

impl Journal {
    pub fn wish(&mut self, order: usize, target: &Target) -> usize {
        let known = self.wishes.iter().position(|it| it.order == order && it.target == *target);
        known.unwrap_or_else(|| {
            let reason = format!("(wish {})", self.wishes.len());
            self.wishes.push(Wish { order, target: target.clone(), reason });
            self.wishes.len() - 1
        })
    }

    pub fn calls_for(&self, wish: usize) -> impl Iterator<Item = &CancelCall> {
        self.cancel_calls.iter().filter(move |call| call.wish == wish)
    }

    pub fn first_send(&self, key: &Option<String>) -> Option<&Sent> {
        self.sends.iter().find(|sent| sent.key == *key)
    }
}
