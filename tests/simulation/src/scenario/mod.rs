//! What happens to a stack, and when: written out for one case, or drawn from a seed.

mod refunds;
mod subscriptions;

use hanbeon_domain::{calendar::Interval, payment::Target, subscription::When};
use jiff::{SignedDuration, Timestamp};
use portone_sim::{CancelScript, ChargeScript, Declines, Quirks, Trigger, WebhookFormat};

use crate::{
    dice::{DAY, Dice, HOUR, MINUTE, SECOND},
    faults::{Aim, LATEST_LANDING, Outage, Weather},
};

/// Each plan's id, price and interval.
pub const PLANS: [(&str, i64, Interval); 4] = [
    ("basic", 9_900, Interval::Month),
    ("pro", 19_900, Interval::Month),
    ("max", 29_900, Interval::Month),
    ("yearly", 99_000, Interval::Year),
];
/// How many cards each subscriber has.
pub const CARDS: usize = 3;
/// When requests land in a run that breaks what the guarantee rests on.
pub const OVERDUE_LANDING: SignedDuration = SignedDuration::from_hours(6);

#[derive(Debug, Clone, Default)]
pub struct Scenario {
    pub seed: u64,
    pub quirks: Quirks,
    pub webhook_format: WebhookFormat,
    pub weather: Weather,
    pub aim: Option<Aim>,
    /// Requests may land after R3's 40 minutes, so only the repair of the books is demanded (R5).
    pub lands_overdue: bool,
    pub daily_limit: Option<i64>,
    pub orders: Vec<Order>,
    pub subscribers: usize,
    /// In any order. The faults stop soon after the last.
    pub steps: Vec<(Timestamp, Action)>,
}

#[derive(Debug, Clone, Default)]
pub struct Order {
    pub merchant: &'static str,
    /// A line's id is its index.
    pub lines: Vec<OrderLine>,
    /// Its processor answers every cancel with REQUESTED.
    pub is_asynchronous: bool,
    pub needs_account: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct OrderLine {
    pub amount: i64,
    pub tax_free: i64,
    pub quantity: i64,
}

#[derive(Debug, Clone)]
pub enum Action {
    Register {
        order: usize,
    },
    Pay {
        order: usize,
    },
    FailToPay {
        order: usize,
    },
    Cancel {
        order: usize,
        target: Target,
        manner: Manner,
    },
    RefundOutside {
        order: usize,
        amount: Option<i64>,
        trigger: Trigger,
    },
    /// What the processor does with the next cancel of any payment.
    ScriptCancel(CancelScript),
    SetLimit {
        merchant: &'static str,
        daily: i64,
    },
    Ask {
        subscriber: usize,
        request: Request,
        retries: u32,
    },
    /// Another server books the renewal that an import adopts.
    BookOutside {
        subscriber: usize,
        at: Timestamp,
    },
    Trouble {
        subscriber: usize,
        card: usize,
        trouble: Trouble,
    },
    ConsoleRetry {
        subscriber: usize,
    },
    ConsoleRevoke {
        subscriber: usize,
    },
    Outage(Outage),
    Sweep,
    /// An operator settles every review, truthfully.
    Review,
    /// An operator syncs every payment and subscription.
    Sync,
}

/// How a shop's backend behaves when it gets no final answer.
#[derive(Debug, Clone, Copy, Default)]
pub struct Manner {
    pub retries: u32,
    pub acknowledges: bool,
    pub makes_new_keys: bool,
}

/// Plans and cards are named by their index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Request {
    SignUp { plan: usize, card: usize, trial_ends_at: Option<Timestamp> },
    Import { start: Timestamp, end: Timestamp },
    ChangePlan(usize),
    ChangeCard(usize),
    Recover(Option<usize>),
    Cancel(When),
    Resume,
}

#[derive(Debug, Clone)]
pub enum Trouble {
    Declines(Declines),
    Once(ChargeScript),
    Dies,
}

pub fn order_id(order: usize) -> String {
    format!("order{order}")
}

/// Of the subscription, and of its customer.
pub fn subscriber_id(subscriber: usize) -> String {
    format!("subscriber{subscriber}")
}

pub fn card_id(subscriber: usize, card: usize) -> String {
    format!("subscriber{subscriber}card{card}")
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
            webhook_format: dice.pick(&[Current, Current, LegacyJson, LegacyForm]),
            weather: Weather::draw(dice, latest_landing),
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
        scenario.draw_surroundings(dice);
        scenario
    }

    /// Outages, sweeps and operators, each close to something that it can disturb.
    fn draw_surroundings(&mut self, dice: &mut Dice) {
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
