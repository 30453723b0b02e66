//! What happens to a stack, and when: written out for one case, or drawn from a seed.

mod actions;
pub mod catalogue;
mod ids;
mod invoices;
mod life;
mod refund_episodes;
mod refunds;
mod requests;
mod subscriptions;

pub use actions::{Action, CardTrouble, Flood, Refunder, RetryManner};
use catalogue::{COUPONS, CouponTerms};
pub use ids::{
    FLOOD_KEY_PREFIX, Record, account_number, card_id, extra_name, id, mail_address, order_id,
    subscriber_id,
};
use jiff::{SignedDuration, Timestamp};
use portone_sim::{Method, Profile, Promotion, Quirks, WebhookFormat};
pub use requests::{ChangeForm, ExtraForm, SignUpForm, SubscriptionRequest};

use crate::{
    damage::Damage,
    dice::{DAY, Dice, HOUR, MINUTE, SECOND},
    faults::{FaultMix, FaultPoint, LATEST_LANDING, Outage},
};

/// How many cards each subscriber has.
pub const CARDS: usize = 3;
/// How late a request may land in a run that breaks the assumption of 40 minutes.
pub const OVERDUE_LANDING: SignedDuration = SignedDuration::from_hours(6);

#[derive(Debug, Clone, Default)]
pub struct Scenario {
    pub seed: u64,
    pub quirks: Quirks,
    pub profile: Profile,
    pub webhook_format: WebhookFormat,
    pub fault_mix: FaultMix,
    pub fault_point: Option<FaultPoint>,
    /// Requests may land after R3's 40 minutes, so only the repair of the books is demanded (R5).
    pub lands_overdue: bool,
    /// The operator looks for requests that wait after a processor's error, to fail them early.
    pub ends_waits: bool,
    pub daily_limit: Option<i64>,
    pub orders: Vec<Order>,
    pub subscribers: usize,
    /// What the subscribers' billing keys charge.
    pub billing_method: Method,
    /// Of every plan's price.
    pub tax_free_percent: i64,
    /// The stack's `CONSENT_REQUIRED`.
    pub requires_consent: bool,
    /// In any order. The faults stop soon after the last.
    pub steps: Vec<(Timestamp, Action)>,
}

#[derive(Debug, Clone, Default)]
pub struct Order {
    pub merchant: &'static str,
    /// A line's id is its index.
    pub lines: Vec<OrderLine>,
    /// Each line's merchant. If it is empty, all are the order's own.
    pub sellers: Vec<&'static str>,
    pub points_a_unit: i64,
    /// A deduction from items comes off the merchant of the first, and not off all in proportion.
    pub deducts_from_one: bool,
    /// Its processor answers every cancel with REQUESTED.
    pub is_asynchronous: bool,
    /// It was paid to a virtual account, so a refund needs a bank account.
    pub needs_account: bool,
    pub promotion: Option<Promotion>,
}

impl Order {
    pub(crate) fn merchant_of(&self, line: usize) -> &'static str {
        self.sellers.get(line).unwrap_or(&self.merchant)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct OrderLine {
    pub amount: i64,
    pub tax_free: i64,
    pub quantity: i64,
}

impl Scenario {
    pub fn from_seed(seed: u64) -> Self {
        use WebhookFormat::{Current, LegacyForm, LegacyJson};
        let dice = &mut Dice::new(seed);
        let lands_overdue = dice.percent(8);
        let latest_landing = if lands_overdue { OVERDUE_LANDING } else { LATEST_LANDING };
        let mut scenario = Self {
            seed,
            quirks: Quirks::from_seed(dice.bits()),
            profile: if dice.percent(25) { Profile::Generic } else { dice.pick(&Profile::REAL) },
            webhook_format: dice.pick(&[Current, Current, LegacyJson, LegacyForm]),
            fault_mix: FaultMix::draw(dice, latest_landing),
            lands_overdue,
            ..Self::default()
        };
        // Half an hour before midnight in Seoul, on the 31st before a leap February.
        let edge: Timestamp = "2028-01-31T14:30:00Z".parse().expect("a valid time");
        let start = edge + dice.within(&[MINUTE * 30, DAY * 40]);
        if dice.percent(50) {
            refunds::draw(&mut scenario, start, dice);
        } else {
            subscriptions::draw(&mut scenario, start, dice);
        }
        scenario.draw_disturbances(dice);
        scenario.draw_damage(dice);
        scenario
    }

    pub(crate) fn tax_free_part(&self, amount: i64) -> i64 {
        amount * self.tax_free_percent / 100
    }

    /// As a merchant on this processor would set it.
    pub(crate) fn minimum_charge(&self) -> i64 {
        if self.profile == Profile::Kcp { 1_000 } else { 100 }
    }

    pub(crate) fn has_step(&self, is_it: impl Fn(&Action) -> bool) -> bool {
        self.steps.iter().any(|(_, action)| is_it(action))
    }

    pub(crate) fn has_request(&self, is_it: impl Fn(SubscriptionRequest) -> bool) -> bool {
        self.has_step(|action| match action {
            Action::Ask { request, .. } | Action::AskOnView { request, .. } => is_it(*request),
            _ => false,
        })
    }

    /// Whether any invoice can differ from one plan's price, or any period from the first anchor's.
    pub(crate) fn varies_invoices(&self) -> bool {
        self.requires_consent || self.has_request(|request| !request.is_plain())
    }

    /// Those that its requests name.
    pub(crate) fn coupons(&self) -> Vec<&'static CouponTerms> {
        let is_named = |index: &usize| self.has_request(|it| it.coupon() == Some(*index));
        (0..COUPONS.len()).filter(is_named).map(|index| &COUPONS[index]).collect()
    }

    /// Only where there is another record to go on with. It comes late in the scenario, since a
    /// damaged record is swept every ten minutes, and that takes time to simulate.
    fn draw_damage(&mut self, dice: &mut Dice) {
        let record = match (self.orders.len(), self.subscribers) {
            (2, _) if dice.percent(25) => Record::Order(dice.index(2)),
            (_, 2) if dice.percent(60) => Record::Subscription(dice.index(2)),
            _ => return,
        };
        let mut moments: Vec<_> = self.steps.iter().map(|(at, _)| *at).collect();
        let last = *moments.iter().max().expect("a scenario has steps");
        moments.retain(|at| *at > last - DAY * 3);
        let at = dice.pick(&moments) + dice.within(&[SECOND / 2, SECOND * 5, MINUTE * 5]);
        self.steps.push((at, Action::Damage { record, damage: dice.pick(&Damage::ALL) }));
    }

    /// Outages, sweeps and operators, each close to something that it can disturb.
    fn draw_disturbances(&mut self, dice: &mut Dice) {
        let moments: Vec<_> = self.steps.iter().map(|(at, _)| *at).collect();
        for _ in 0..dice.pick(&[0, 0, 1, 1, 2]) {
            let at =
                dice.pick(&moments) - SECOND + dice.within(&[SECOND, SECOND * 2, MINUTE, HOUR]);
            self.steps.push((at, Action::Outage(Outage::draw(dice))));
        }
        for _ in 0..dice.number(0..=3) {
            let at = dice.pick(&moments) + dice.within(&[SECOND, MINUTE, HOUR * 3]);
            self.steps.push((at, dice.pick(&[Action::Sweep, Action::Review, Action::Sync])));
        }
    }
}
