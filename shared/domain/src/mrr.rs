//! Monthly recurring revenue: its changes as the journal keeps them, and their totals.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{
    ids::SubscriptionId,
    money::{Currency, Money},
};

/// One step in what a subscription brings in a month. `None` is a subscription that does not count.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub subscription: SubscriptionId,
    /// The version of the record that made it; 0 if that was stored before there was a journal.
    pub revision: u64,
    /// Tells the changes of one revision apart.
    pub number: usize,
    pub at: Timestamp,
    pub from: Option<Money>,
    pub to: Option<Money>,
}

/// The sums of some changes, in one currency. No amount is negative.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Flows {
    pub new: i64,
    pub expansion: i64,
    pub contraction: i64,
    pub churned: i64,
    /// The subscriptions that began to count, less those that stopped.
    pub count: i64,
}

impl Change {
    /// Changes can be added in any order.
    pub fn add_to(&self, totals: &mut BTreeMap<Currency, Flows>) {
        let mut add = |currency: &Currency, from, to, count| {
            totals.entry(currency.clone()).or_default().add(from, to, count);
        };
        match (&self.from, &self.to) {
            (Some(from), Some(to)) if from.currency == to.currency => {
                add(&to.currency, from.amount, to.amount, 0);
            }
            (from, to) => {
                from.iter().for_each(|from| add(&from.currency, from.amount, 0, -1));
                to.iter().for_each(|to| add(&to.currency, 0, to.amount, 1));
            }
        }
    }
}

impl Flows {
    pub fn net(self) -> i64 {
        self.new + self.expansion - self.contraction - self.churned
    }

    /// Leaving a free plan is new revenue, and going back to one is churn.
    fn add(&mut self, from: i64, to: i64, count: i64) {
        self.count += count;
        match (from, to) {
            (0, _) => self.new += to,
            (_, 0) => self.churned += from,
            _ if from < to => self.expansion += to - from,
            _ => self.contraction += from - to,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn totals(steps: &[Option<(i64, &str)>]) -> BTreeMap<Currency, Flows> {
        let money = |step: Option<(i64, &str)>| {
            step.map(|(amount, currency)| Money { amount, currency: currency.parse().unwrap() })
        };
        let mut totals = BTreeMap::new();
        for pair in steps.windows(2) {
            let (subscription, at) = ("s1".parse().unwrap(), Timestamp::UNIX_EPOCH);
            let (from, to) = (money(pair[0]), money(pair[1]));
            Change { subscription, revision: 1, number: 0, at, from, to }.add_to(&mut totals);
        }
        totals
    }

    #[test]
    fn a_free_plan_counts_as_a_subscription_and_brings_nothing() {
        let won = |amount| Some((amount, "KRW"));
        let flows = totals(&[None, won(0), won(100), won(300), won(250), won(0)])[&Currency::krw()];
        assert_eq!(
            flows,
            Flows { new: 100, expansion: 200, contraction: 50, churned: 250, count: 1 }
        );
        assert_eq!(flows.net(), 0);
    }

    #[test]
    fn another_currency_is_churn_in_the_one_and_new_in_the_other() {
        let totals = totals(&[Some((9_900, "KRW")), Some((999, "USD"))]);
        let [won, dollars] = Vec::from_iter(totals.into_values()).try_into().unwrap();
        assert_eq!(won, Flows { churned: 9_900, count: -1, ..Flows::default() });
        assert_eq!(dollars, Flows { new: 999, count: 1, ..Flows::default() });
    }
}
