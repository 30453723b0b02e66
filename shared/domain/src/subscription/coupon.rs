//! Coupons, and putting one on a subscription.

use jiff::Timestamp;

use super::{Effect, Subscription, SubscriptionStatus};
use crate::{
    history::Author,
    ids::CouponId,
    money::{MAX_AMOUNT, Money, share},
    refusal::{Refusal, RefusalCode},
};

/// A coupon never changes, so a subscription holds a copy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Coupon {
    pub id: CouponId,
    pub discount: Discount,
    /// How many periods it discounts; all, if absent.
    pub periods: Option<u32>,
    pub redeem_by: Option<Timestamp>,
    pub max_redemptions: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Discount {
    Percent {
        percent: u32,
    },
    /// Off a period's price for all seats.
    Amount {
        off: Money,
    },
}

/// A coupon on one subscription.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Redemption {
    pub coupon: Coupon,
    pub periods_used: u32,
}

impl Coupon {
    pub fn check(&self) -> Result<(), Refusal> {
        let (field, most) = match &self.discount {
            Discount::Percent { percent } if !(1..=100).contains(percent) => ("percentOff", 100),
            Discount::Amount { off } if !(1..=MAX_AMOUNT).contains(&off.amount) => {
                ("amountOff", MAX_AMOUNT)
            }
            _ if self.periods == Some(0) => ("periods", u32::MAX.into()),
            _ if self.max_redemptions == Some(0) => ("maxRedemptions", u32::MAX.into()),
            _ => return Ok(()),
        };
        Err(Refusal::invalid(field, format!("must be an integer from 1 to {most}")))
    }

    pub fn used_up(&self) -> Refusal {
        let (id, most) = (&self.id, self.max_redemptions.unwrap_or_default());
        RefusalCode::CouponNotValid
            .because(format!("couponId: {id} is used up; its maxRedemptions is {most}"))
    }
}

impl Discount {
    /// Rounded down, and never more than the price.
    pub(super) fn of(&self, price: i64) -> i64 {
        match self {
            Self::Percent { percent } => share(price, (*percent).into(), 100),
            Self::Amount { off } => off.amount.min(price),
        }
    }
}

impl Redemption {
    pub fn periods_left(&self) -> Option<u32> {
        self.coupon.periods.map(|periods| periods.saturating_sub(self.periods_used))
    }

    pub(super) fn is_spent(&self) -> bool {
        self.periods_left() == Some(0)
    }
}

impl Subscription {
    /// The coupon as the caller last left it, even if that change waits for a renewal to settle.
    pub fn redemption(&self) -> Option<&Redemption> {
        let account = &self.head.account;
        if account.held.replaces_coupon { &account.held.coupon } else { &account.coupon }.as_ref()
    }

    /// The coupon that was redeemed since `before`.
    pub fn coupon_taken(&self, before: Option<&Self>) -> Option<&Coupon> {
        let earlier = before.map_or(0, |before| before.head.account.redemptions);
        let redemption = self.redemption().filter(|_| self.head.account.redemptions > earlier);
        redemption.map(|it| &it.coupon)
    }

    /// The coupon that a sign-up held in `before`, and has given up without paying.
    pub fn coupon_given_back<'a>(&self, before: &'a Self) -> Option<&'a Coupon> {
        let has_lost_it = before.head.status == SubscriptionStatus::Incomplete
            && (self.redemption().is_none() || self.coupon_taken(Some(before)).is_some());
        before.redemption().filter(|_| has_lost_it).map(|it| &it.coupon)
    }

    pub(super) fn has_coupon(&self, id: &CouponId) -> bool {
        self.redemption().is_some_and(|it| it.coupon.id == *id)
    }

    /// The coupon that discounts the next period.
    pub(super) fn next_coupon(&self) -> Option<&Coupon> {
        self.head.account.coupon.as_ref().filter(|it| !it.is_spent()).map(|it| &it.coupon)
    }

    /// Whether any redemptions are left is for the commit to find out, since only it is atomic.
    pub(super) fn redeem(
        &mut self,
        coupon: &Coupon,
        now: Timestamp,
    ) -> Result<Redemption, Refusal> {
        let (id, ours) = (&coupon.id, &self.head.plan.price.currency);
        if let Some(time) = coupon.redeem_by.filter(|&time| time < now) {
            let detail = format!("couponId: {id} expired at {time}");
            return Err(RefusalCode::CouponNotValid.because(detail));
        }
        if let Discount::Amount { off } = &coupon.discount
            && off.currency != *ours
        {
            let detail =
                format!("couponId: {id} is in {}, the subscription in {ours}", off.currency);
            return Err(RefusalCode::CurrencyMismatch.because(detail));
        }
        self.head.account.redemptions += 1;
        Ok(Redemption { coupon: coupon.clone(), periods_used: 0 })
    }

    /// `None` removes it. The running period keeps the discount that it was paid with.
    pub(super) fn replace_coupon(
        &mut self,
        coupon: Option<&Coupon>,
        author: &Author,
        now: Timestamp,
    ) -> Result<Effect, Refusal> {
        self.require_invoices_to_come("change its coupon", now)?;
        self.require_card_takes_any_amount("couponId")?;
        let (event, id) = match coupon {
            Some(coupon) => ("COUPON_SET", Some(coupon.id.clone())),
            None => ("COUPON_REMOVED", self.redemption().map(|it| it.coupon.id.clone())),
        };
        let redemption = coupon.map(|coupon| self.redeem(coupon, now)).transpose()?;
        let is_held = self.is_renewal_near(now);
        let account = &mut self.head.account;
        (account.held.replaces_coupon, account.held.coupon) = (is_held, None);
        *(if is_held { &mut account.held.coupon } else { &mut account.coupon }) = redemption;
        self.head
            .history
            .record(now, event)
            .with_note(id.as_ref().map(CouponId::as_str))
            .by(author);
        Ok(Effect::CHANGED)
    }
}
