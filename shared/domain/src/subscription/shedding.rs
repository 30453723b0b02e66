//! Keeping the record small, so that a subscription's tenth year costs what its first did.
//!
//! A charge that no rule needs any more leaves the record for the archive. Only a late payment, or
//! a worker that wakes late, brings one back.

use std::ops::{Deref, Index, IndexMut};

use jiff::{SignedDuration, Timestamp};

use super::{Charge, ChargeState, Subscription};
use crate::history::History;

/// Longer than the hour over which `RENEWALS_FAILING` counts charges, which are listed only here.
const QUIET_TIME: SignedDuration = SignedDuration::from_hours(2);
/// Each change of the upcoming invoice retires a booking. Older ones are left to reconciliation.
const MAX_FRUITLESS_KEPT: usize = 12;
/// Each takes two of a transaction's 100 writes.
const MAX_SHED_AT_ONCE: usize = 20;
/// Up to this many wait for a commit that is made anyway.
const MAX_UNSHED: usize = 4;
/// A year of monthly renewals and their bookings. The invoices tell of all.
const MAX_ROUTINE_ENTRIES: usize = 24;

/// The charges that the record holds, oldest first. They are indexed by number, not by position.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Charges(Vec<Charge>);

impl Charges {
    pub fn get(&self, number: usize) -> Option<&Charge> {
        self.position(number).ok().map(|position| &self.0[position])
    }

    /// For a new charge, or one that comes back from the archive.
    pub fn insert(&mut self, charge: Charge) -> &mut Charge {
        let position = self.position(charge.number).unwrap_or_else(|position| {
            self.0.insert(position, charge);
            position
        });
        &mut self.0[position]
    }

    pub(super) fn numbers(&self) -> Vec<usize> {
        self.0.iter().map(|charge| charge.number).collect()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Charge> {
        self.0.iter_mut()
    }

    fn position(&self, number: usize) -> Result<usize, usize> {
        self.0.binary_search_by_key(&number, |charge| charge.number)
    }
}

impl FromIterator<Charge> for Charges {
    fn from_iter<I: IntoIterator<Item = Charge>>(charges: I) -> Self {
        let mut charges = Vec::from_iter(charges);
        charges.sort_by_key(|charge| charge.number);
        Self(charges)
    }
}

impl Deref for Charges {
    type Target = [Charge];

    fn deref(&self) -> &[Charge] {
        &self.0
    }
}

impl<'a> IntoIterator for &'a Charges {
    type Item = &'a Charge;
    type IntoIter = std::slice::Iter<'a, Charge>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl Index<usize> for Charges {
    type Output = Charge;

    fn index(&self, number: usize) -> &Charge {
        self.get(number).expect("the charge is in the record")
    }
}

impl IndexMut<usize> for Charges {
    fn index_mut(&mut self, number: usize) -> &mut Charge {
        let position = self.position(number).expect("the charge is in the record");
        &mut self.0[position]
    }
}

impl Subscription {
    /// Ends a decision that began with `stored`. The archive gets a charge as that has it, so one
    /// that the decision has touched stays for now.
    pub fn shed_settled_charges(&mut self, stored: &Self, now: Timestamp) {
        if self == stored && !self.has_much_to_shed(now) {
            return;
        }
        let mut shed = self.settled_charges(now);
        shed.retain(|&number| self.charges.get(number) == stored.charges.get(number));
        shed.truncate(MAX_SHED_AT_ONCE);
        self.charges.0.retain(|charge| !shed.contains(&charge.number));
    }

    /// Enough to be worth commits of their own, as in a record that schema 2 stored.
    pub fn has_much_to_shed(&self, now: Timestamp) -> bool {
        self.charges.len() > MAX_UNSHED && self.settled_charges(now).len() > MAX_UNSHED
    }

    fn settled_charges(&self, now: Timestamp) -> Vec<usize> {
        let may_matter = |charge: &&Charge| match charge.state {
            ChargeState::Retired { recheck_at: Some(_) } => true,
            ChargeState::Retired { .. } | ChargeState::Failed => self.is_owed(charge, now),
            _ => false,
        };
        let needed: Vec<_> =
            (self.charges.iter().rev().filter(may_matter).take(MAX_FRUITLESS_KEPT))
                .chain(self.earlier_ids(now))
                .chain(self.last_failure())
                .chain(self.first_charge_on_card().filter(|_| self.may_have_mobile_key()))
                .map(|charge| charge.number)
                .collect();
        let is_settled = |charge: &&Charge| {
            let is_quiet = charge.settled_at.unwrap_or(charge.opened_at) + QUIET_TIME <= now;
            let is_void_booking = charge.settled_at.is_none() && charge.time_to_pay.is_some();
            !charge.may_be_paid()
                && (is_quiet || is_void_booking)
                && !needed.contains(&charge.number)
                // Its incident would close without it.
                && self.paid_wrongly(charge).is_none()
        };
        self.charges.iter().filter(is_settled).map(|charge| charge.number).collect()
    }

    /// Renewals would otherwise fill the history, and push out what people did.
    pub(super) fn forget_old_renewals(&mut self) {
        let history = &self.head.history;
        let mut routine = 0;
        let mut entries: Vec<_> = (history.entries().iter().rev())
            .filter(|entry| {
                let is_routine = matches!(entry.event.as_str(), "RENEWED" | "RENEWAL_BOOKED");
                routine += usize::from(is_routine);
                !is_routine || routine <= MAX_ROUTINE_ENTRIES
            })
            .cloned()
            .collect();
        entries.reverse();
        self.head.history = History::restore(entries, history.version());
    }
}
