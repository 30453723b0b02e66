//! The settings that the rules depend on, and the rest of what a decision is handed.

use jiff::{Timestamp, tz::TimeZone};

use crate::{
    gateway::{Channel, PaymentBooks},
    ids::PaymentKey,
    money::Currency,
    refusal::{Refusal, RefusalCode},
};

/// The longest payment id that every card processor takes.
pub const MAX_PAYMENT_ID_LEN: usize = 32;
/// Leaves 20 random characters in a payment id.
pub const MAX_PREFIX_LEN: usize = 12;

/// In minor units. Card processors refuse smaller charges.
const DEFAULT_MINIMUM_CHARGE: i64 = 100;

#[derive(Debug, Clone)]
pub struct Policy {
    pub store_id: String,
    pub channel: Channel,
    pub zone: TimeZone,
    /// In KRW, for a merchant without a limit of its own.
    pub daily_cancel_limit: Option<i64>,
    /// Days after a failed renewal, ascending.
    pub dunning_days: Vec<u16>,
    pub instant_prefix: String,
    pub scheduled_prefix: String,
    pub notice_url: Option<String>,
    /// Bank codes that PortOne has added since this release, in upper case.
    pub extra_banks: Vec<String>,
    /// In KRW: the smallest charge that the card processor takes.
    pub minimum_charge: i64,
    /// How long before a renewal its notice goes out; 0 for none.
    pub renewal_notice_days: u16,
    /// A first payment after a trial, or a price that rises by itself, needs the customer's consent.
    pub consent_required: bool,
}

impl Policy {
    /// The documented defaults.
    pub fn new(store_id: impl Into<String>) -> Self {
        Self {
            store_id: store_id.into(),
            channel: Channel::Live,
            zone: TimeZone::get("Asia/Seoul").expect("the zone data is bundled"),
            daily_cancel_limit: None,
            dunning_days: vec![1, 3, 7],
            instant_prefix: "swpay".to_owned(),
            scheduled_prefix: "swsch".to_owned(),
            notice_url: None,
            extra_banks: Vec::new(),
            minimum_charge: DEFAULT_MINIMUM_CHARGE,
            renewal_notice_days: 7,
            consent_required: false,
        }
    }

    /// Why a payment is none of this stack's business, if so.
    pub fn refusal_if_foreign(&self, books: &PaymentBooks) -> Option<Refusal> {
        if books.store_id != self.store_id {
            return Some(Refusal::payment_not_found(&books.key));
        }
        books.channel.filter(|&channel| channel != self.channel).map(|channel| {
            let (key, ours) = (&books.key, self.channel);
            RefusalCode::WrongChannel
                .because(format!("payment {key} is on a {channel} channel; this stack is {ours}"))
        })
    }

    pub fn smallest_charge(&self, currency: &Currency) -> i64 {
        if *currency == Currency::krw() { self.minimum_charge } else { DEFAULT_MINIMUM_CHARGE }
    }

    pub fn has_our_prefix(&self, key: &PaymentKey) -> bool {
        [&self.instant_prefix, &self.scheduled_prefix]
            .iter()
            .any(|it| key.as_str().starts_with(*it))
    }
}

/// Everything outside a record that a decision about it may use.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    pub now: Timestamp,
    pub policy: &'a Policy,
    /// Fresh for each decision; new payment ids are derived from it.
    pub entropy: u128,
}

/// When a record next needs the sweeper, and in which lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Due {
    /// A movement is open.
    Money(Timestamp),
    Timer(Timestamp),
}
