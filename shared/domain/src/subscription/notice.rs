//! Telling the customer of a renewal that they may not expect: once, and again only if its amount
//! or its date changes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Subscription;
use crate::{calendar::days, policy::Context};

const LONG_PERIOD_MONTHS: i64 = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RenewalNotice {
    pub renews_at: Timestamp,
    pub amount: i64,
    pub reason: NoticeReason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum NoticeReason {
    TrialEnds,
    /// A year or more.
    LongPeriod,
    HigherPrice,
}

impl Subscription {
    /// The notice that has been given since `before`.
    pub fn new_notice(&self, before: Option<&Self>) -> Option<RenewalNotice> {
        self.head.notice.filter(|&notice| before.and_then(|it| it.head.notice) != Some(notice))
    }

    /// The last notice, if its renewal is still to come on that date.
    pub fn standing_notice(&self) -> Option<RenewalNotice> {
        self.head.notice.filter(|notice| Some(notice.renews_at) == self.next_charge_at())
    }

    pub(super) fn follow_notice_setting(&mut self, context: &Context) {
        self.head.notice_days = context.policy.renewal_notice_days;
    }

    pub(super) fn announce_renewal(&mut self, context: &Context) {
        let Some(notice) = self.notice_to_give() else { return };
        self.follow_notice_setting(context);
        let now = context.now;
        // An open charge may change the amount again within seconds.
        if self.notice_due_at(now).is_some_and(|at| at <= now) && self.open_charge(now).is_none() {
            let detail = format!("{} at {}", self.terms().money(notice.amount), notice.renews_at);
            self.head.notice = Some(notice);
            self.head.history.record(now, "RENEWAL_ANNOUNCED").detail(detail);
        }
    }

    /// It is derived, since a webhook or a refund can move the amount and advance nothing.
    pub(super) fn notice_due_at(&self, now: Timestamp) -> Option<Timestamp> {
        let lead = self.head.notice_days;
        let notice = self.notice_to_give().filter(|it| lead > 0 && now < it.renews_at)?;
        Some(notice.renews_at - days(lead.into()))
    }

    fn notice_to_give(&self) -> Option<RenewalNotice> {
        let renews_at = self.next_charge_at().filter(|_| self.head.dunning.is_none())?;
        let (amount, given) = (self.renewal_invoice().amount(), self.head.notice);
        if given.is_some_and(|it| (it.renews_at, it.amount) == (renews_at, amount)) {
            return None;
        }
        let reason = self.reason_for_notice(amount).or(given.map(|notice| notice.reason))?;
        Some(RenewalNotice { renews_at, amount, reason })
    }

    fn reason_for_notice(&self, amount: i64) -> Option<NoticeReason> {
        let Some(paid) = &self.head.account.period else {
            return (!self.next_plan().is_free()).then_some(NoticeReason::TrialEnds);
        };
        let months = self.head.plan.months().max(self.next_plan().months());
        if amount > paid.first_invoice.unwrap_or(self.net_price()) || self.lacks_consent() {
            Some(NoticeReason::HigherPrice)
        } else {
            (amount > 0 && months >= LONG_PERIOD_MONTHS).then_some(NoticeReason::LongPeriod)
        }
    }
}
