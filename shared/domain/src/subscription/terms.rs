//! What a customer subscribes to: a plan, and so many seats of it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    calendar::Interval,
    ids::PlanId,
    money::{MAX_AMOUNT, Money},
    refusal::Refusal,
};

pub const MAX_SEATS: u32 = 100_000;

/// A plan's price never changes, so a subscription holds a copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub id: PlanId,
    pub name: String,
    /// For one seat and one period.
    pub price: Money,
    /// The part of `price` that carries no VAT.
    #[serde(default)]
    pub tax_free: i64,
    pub interval: Interval,
    /// How many intervals make a period.
    #[serde(default = "one")]
    pub interval_count: u32,
}

fn one() -> u32 {
    1
}

impl Plan {
    pub fn check(&self) -> Result<(), Refusal> {
        let (most, unit) = match self.interval {
            Interval::Month => (12, "months"),
            Interval::Year => (3, "years"),
        };
        if !(1..=most).contains(&self.interval_count) {
            return Err(Refusal::invalid("intervalCount", format!("must be 1 to {most} {unit}")));
        }
        if !(0..=self.price.amount).contains(&self.tax_free) {
            return Err(Refusal::invalid("taxFreeAmount", "must be from 0 to amount"));
        }
        Ok(())
    }

    pub fn is_free(&self) -> bool {
        self.price.amount == 0
    }

    /// The length of a period.
    pub fn months(&self) -> i64 {
        self.interval.months() * i64::from(self.interval_count)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Terms {
    pub plan: Plan,
    pub quantity: u32,
}

impl Terms {
    pub fn new(plan: &Plan, quantity: u32) -> Self {
        Self { plan: plan.clone(), quantity }
    }

    /// Terms that pass can be priced without overflow.
    pub fn check(&self) -> Result<(), Refusal> {
        let Self { plan, quantity } = self;
        if !(1..=MAX_SEATS).contains(quantity) {
            let problem = format!("must be an integer from 1 to {MAX_SEATS}");
            return Err(Refusal::invalid("quantity", problem));
        }
        if plan.price.amount > MAX_AMOUNT / i64::from(*quantity) {
            let problem = format!(
                "{quantity} times the {} of plan {} is past the limit on amounts, {MAX_AMOUNT}",
                plan.price, plan.id
            );
            return Err(Refusal::invalid("quantity", problem));
        }
        Ok(())
    }

    /// For all seats and one period, before any coupon.
    pub fn price(&self) -> i64 {
        self.plan.price.amount * i64::from(self.quantity)
    }

    pub(super) fn tax_free(&self) -> i64 {
        self.plan.tax_free * i64::from(self.quantity)
    }

    /// A plan that was renamed is still the same plan.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.plan.id == other.plan.id && self.quantity == other.quantity
    }

    pub(super) fn money(&self, amount: i64) -> Money {
        Money { amount, currency: self.plan.price.currency.clone() }
    }
}

/// `basic`, or `basic × 5`.
impl fmt::Display for Terms {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.quantity {
            1 => write!(formatter, "{}", self.plan.id),
            quantity => write!(formatter, "{} × {quantity}", self.plan.id),
        }
    }
}
