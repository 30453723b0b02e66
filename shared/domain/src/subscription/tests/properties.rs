//! I11 and I12, over any sequence of changes, credits, extras, coupons, refunds, pauses,
//! cancels, restarts and declines.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::scene::{News, Scene, Start, cancel_with, coupon, credit, extra, plan, restart};
use crate::subscription::*;

const MINIMUM: i64 = 100;

#[derive(Debug, Clone)]
enum Action {
    Change(Change),
    Credit(i64),
    Extra(i64, ExtraTiming),
    Coupon(Option<&'static str>),
    /// This percentage of what is left of one of the payments.
    Refund(prop::sample::Index, i64),
    WaitHours(i64),
    /// For so many hours past the period's end.
    Pause(Option<i64>),
    Resume,
    Cancel(RefundKind),
    Restart(&'static str),
}

fn changes() -> impl Strategy<Value = Action> {
    let plans = select(vec!["free", "lite", "basic", "pro", "yearly"]).prop_map(plan);
    let when = select(vec![None, Some(When::Now), Some(When::Now), Some(When::PeriodEnd)]);
    (prop::option::of(plans), prop::option::of(1..9_u32), when).prop_map(
        |(plan, quantity, when)| Action::Change(Change { plan, quantity, when, billing_key: None }),
    )
}

fn without_refunds() -> impl Strategy<Value = Action> {
    let amounts = || prop_oneof![1..200_i64, 9_700..10_000_i64, 200..60_000_i64];
    let timing = select(vec![ExtraTiming::Now, ExtraTiming::NextInvoice]);
    prop_oneof![
        4 => changes(),
        1 => amounts().prop_map(Action::Credit),
        1 => (amounts(), timing).prop_map(|(amount, when)| Action::Extra(amount, when)),
        1 => prop::option::of(select(vec!["half", "once", "nearly-all"])).prop_map(Action::Coupon),
        3 => prop_oneof![1..6_i64, 1..400_i64].prop_map(Action::WaitHours),
        1 => prop::option::of(1..400_i64).prop_map(Action::Pause),
        1 => Just(Action::Resume),
        1 => Just(Action::Cancel(RefundKind::Unused)),
        3 => select(vec!["free", "basic", "yearly"]).prop_map(Action::Restart),
    ]
}

fn any_action() -> impl Strategy<Value = Action> {
    let refunds = (any::<prop::sample::Index>(), prop_oneof![Just(100), 1..100_i64]);
    prop_oneof![
        12 => without_refunds(),
        2 => refunds.prop_map(|(which, part)| Action::Refund(which, part)),
        1 => Just(Action::Cancel(RefundKind::Period)),
    ]
}

/// A subscription, and the test's own books of it.
struct Run {
    scene: Scene,
    granted: i64,
    /// By number, since the record sheds them.
    paid: BTreeMap<usize, Charge>,
    refunded: BTreeMap<usize, i64>,
    /// The worth of the time that the customer has had.
    enjoyed: f64,
    steps: i64,
}

impl Run {
    fn new() -> Self {
        let scene = Scene::new(Start::SigningUp).after(News::Paid);
        let (paid, refunded) = Default::default();
        Self { scene, granted: 0, paid, refunded, enjoyed: 0.0, steps: 0 }.settle(News::Paid)
    }

    fn take(mut self, action: &Action, news: News) -> Self {
        self.steps += 1;
        let key = self.steps.to_string();
        match *action {
            Action::Change(ref change) => self.change(change),
            Action::Credit(amount) => {
                self.granted += self.scene.ask(&credit(&key, amount)).map_or(0, |_| amount);
            }
            Action::Extra(amount, when) => drop(self.scene.ask(&extra(&key, amount, when))),
            Action::Coupon(id) => {
                let command =
                    id.map(coupon).map_or(Command::RemoveCoupon(None), Command::SetCoupon);
                drop(self.scene.ask(&command));
            }
            Action::Refund(which, percent) => self.refund(which, percent),
            Action::WaitHours(hours) => self.wait(hours),
            Action::Pause(hours) => {
                let end = self.scene.subscription.head.term.map(|term| term.period.end);
                let resume_at =
                    end.zip(hours).map(|(end, it)| end + SignedDuration::from_hours(it));
                drop(self.scene.ask(&Command::Pause { resume_at }));
            }
            Action::Resume => drop(self.scene.ask(&Command::Resume)),
            Action::Cancel(kind) => self = self.cancel(kind),
            Action::Restart(id) => drop(self.scene.ask(&restart(id))),
        }
        self.settle(news)
    }

    /// Also checks that the preview is what then happens.
    fn change(&mut self, change: &Change) {
        let quote = self.scene.decide(|it, context| it.price_change(change, context));
        let credit_before = self.scene.subscription.head.account.credit;
        let (quote, effect) = match (quote, self.scene.ask(&Command::Change(change.clone()))) {
            (_, Ok(effect)) if effect.is_repeat => return,
            (Ok(quote), Ok(effect)) => (quote, effect),
            (quote, effect) => return assert_eq!(quote.err(), effect.err()),
        };
        let subscription = &self.scene.subscription;
        let charge = effect.charge.map(|number| &subscription.charges[number]);
        assert_eq!(charge.map(|charge| &charge.invoice), quote.invoice());
        assert_eq!(charge.map_or(0, |charge| charge.price.amount), quote.price.amount);
        assert_eq!((subscription.head.account.credit - credit_before).max(0), quote.credit());
    }

    /// Also checks that the preview is what then goes back, and that no payment returns too much.
    fn cancel(mut self, kind: RefundKind) -> Self {
        let asked = Cancellation { refund: Some(kind), ..When::Now.into() };
        let before = self.scene.subscription.clone();
        if before.head.ending.is_some() {
            return self;
        }
        let quote = before.quote_cancellation(&asked, self.scene.now).unwrap().refund.unwrap();
        self.scene = self.scene.asked(&cancel_with(kind));
        let parts = std::mem::take(&mut self.scene.refunds);
        assert_eq!(parts.iter().map(|(_, part)| part.total).sum::<i64>(), quote.amount);
        for (payment, part) in parts {
            let charge = self.paid.values().find(|charge| charge.payment == payment).unwrap();
            let refunded = self.refunded.entry(charge.number).or_default();
            *refunded += part.total;
            assert!(*refunded <= charge.invoice.for_plan_by_card, "{refunded} of {charge:?}");
            let refunds = Refunds { completed: *refunded, open: 0 };
            self.scene.subscription.record_refunds(&payment, refunds, self.scene.now);
        }
        let credit = self.scene.subscription.head.account.credit;
        assert_eq!(credit, before.head.account.credit + quote.credit);
        self
    }

    fn refund(&mut self, which: prop::sample::Index, percent: i64) {
        let charge = self.paid.values().nth(which.index(self.paid.len())).unwrap();
        let refunded = self.refunded.entry(charge.number).or_default();
        *refunded += (charge.price.amount - *refunded) * percent / 100;
        let refunds = Refunds { completed: *refunded, open: 0 };
        self.scene.subscription.record_refunds(&charge.payment, refunds, self.scene.now);
    }

    fn wait(&mut self, hours: i64) {
        let (head, from) = (&self.scene.subscription.head, self.scene.now);
        self.scene.now += SignedDuration::from_hours(hours);
        let Some(Term { period, .. }) = head.term.filter(|_| head.ending.is_none()) else { return };
        let opening = self.paid.values().rfind(|charge| {
            charge.period == period && charge.invoice.lines[0].kind == LineKind::Plan
        });
        let price = head.plan.price.amount * i64::from(head.quantity);
        let net = match opening.unwrap().invoice.coupon.as_ref().map(|it| &it.discount) {
            Some(Discount::Percent { percent }) => price - price * i64::from(*percent) / 100,
            Some(Discount::Amount { off }) => (price - off.amount).max(0),
            None => price,
        };
        let had = self.scene.now.min(period.end).duration_since(from).as_secs().max(0);
        self.enjoyed += (net * had) as f64 / period.end.duration_since(period.start).as_secs_f64();
    }

    fn settle(mut self, news: News) -> Self {
        self.scene = self.scene.waiting(SignedDuration::ZERO);
        while self.scene.subscription.open_charge(self.scene.now).is_some() {
            self.scene = self.scene.after(news);
        }
        let subscription = &mut self.scene.subscription;
        for charge in &subscription.charges {
            check_invoice(charge);
            if matches!(charge.state, ChargeState::Paid { .. }) {
                self.paid.insert(charge.number, charge.clone());
            }
        }
        subscription.shed_settled_charges(&subscription.clone(), self.scene.now);
        if let Some(booked) = subscription.booking() {
            let upcoming = subscription.renewal_invoice();
            assert!(booked.invoice.bills_the_same_as(&upcoming), "{booked:?} for {upcoming:?}");
            assert!(subscription.head.pause.is_none() && subscription.head.ending.is_none());
        }
        self
    }

    fn sum_of(&self, kind: LineKind) -> i64 {
        let lines = self.paid.values().flat_map(|charge| &charge.invoice.lines);
        lines.filter(|line| line.kind == kind).map(|line| line.amount).sum()
    }

    /// What the shop is left with, had it to honour the credit.
    fn kept(&self) -> i64 {
        let by_card: i64 = self.paid.values().map(|charge| charge.price.amount).sum();
        by_card + self.granted
            - self.refunded.values().sum::<i64>()
            - self.scene.subscription.head.account.credit
    }
}

fn check_invoice(charge: &Charge) {
    let amount = charge.price.amount;
    assert_eq!(charge.invoice.lines.iter().map(|line| line.amount).sum::<i64>(), amount);
    assert!(amount == 0 || amount >= MINIMUM, "{charge:?}");
    assert!((0..=amount).contains(&charge.tax_free_share()), "{charge:?}");
    assert_eq!(amount > 0, charge.needs_portone(), "{charge:?}");
}

fn runs(action: impl Strategy<Value = Action>) -> impl Strategy<Value = Vec<(Action, News)>> {
    prop::collection::vec(
        (action, prop_oneof![6 => Just(News::Paid), 1 => Just(News::Declined)]),
        1..40,
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_more_goes_back_than_was_paid_and_each_extra_is_paid_once(steps in runs(any_action())) {
        let mut run = Run::new();
        for (action, news) in &steps {
            run = run.take(action, *news);
            prop_assert!(run.kept() >= 0, "{} after {action:?}", run.kept());
        }
        let mut extras = Vec::from_iter(run.paid.values().flat_map(|it| &it.invoice.extras).map(EntryKey::as_str));
        extras.sort_unstable();
        prop_assert!(extras.is_sorted_by(|a, b| a < b));
    }

    /// Only a waiver gives anything away, and a step can have one.
    #[test]
    fn no_sequence_of_changes_gets_time_or_credit_for_nothing(steps in runs(without_refunds())) {
        let mut run = Run::new();
        for (action, news) in &steps {
            run = run.take(action, *news);
            let had = run.enjoyed as i64 + run.sum_of(LineKind::Extra);
            prop_assert!(run.kept() + MINIMUM * run.steps >= had, "{} for {had}", run.kept());
            prop_assert!(run.scene.subscription.head.account.credit >= 0);
        }
    }
}
