//! I11: a coupon discounts as many periods, of as many subscribers, as it says.

use hanbeon_domain::subscription::SubscriptionStatus;

use super::{Account, Step};
use crate::{
    audit::{
        Findings, demand,
        subscriptions::{
            Subscriber,
            pricing::{next_coupon, starts_period},
        },
    },
    dice::HOUR,
    scenario::{
        SubscriptionRequest,
        catalogue::{COUPONS, CouponTerms},
    },
    views::Views,
};

/// A coupon's id and the periods that it has left, if it has a limit.
type Held<'a> = Option<(&'a str, Option<u32>)>;

impl Account<'_> {
    pub(super) fn follow_coupon(&mut self, step: &Step, findings: &mut Findings) {
        let shown = next_coupon(step.after).map(|id| (id, step.after.coupon_periods_left));
        // A sign-up that was declined has given its coupon back.
        let is_declined =
            step.after.status == SubscriptionStatus::Incomplete && step.after.open_charge.is_none();
        let is_right = shown == self.kept_coupon(step).filter(|_| !is_declined)
            || step.asked_coupon().is_some_and(|asked| shown == self.after_use(step, asked))
            || (self.is_coupon_held && shown == step.earlier_coupon())
            || step.after.status == SubscriptionStatus::Cancelled;
        if shown.is_some_and(|(id, _)| step.redeems(id)) {
            let last_hour = step.before.current_period_end.map(|end| end - HOUR);
            self.is_coupon_held = step.moment.is_past(last_hour);
        } else if step.paid.iter().any(|invoice| starts_period(invoice)) {
            self.is_coupon_held = false;
        }
        demand!(
            findings,
            "I11 a coupon's period is used once",
            is_right,
            "{shown:?} at {}",
            step.moment.at
        );
    }

    fn kept_coupon<'a>(&self, step: &Step<'a>) -> Held<'a> {
        self.after_use(step, step.earlier_coupon())
    }

    /// What is left of a coupon after the periods that this step has paid.
    fn after_use<'a>(&self, step: &Step, held: Held<'a>) -> Held<'a> {
        let (id, Some(left)) = held? else { return held };
        let uses = self
            .periods
            .iter()
            .filter(|it| it.since == step.index && it.coupon.as_deref() == Some(id));
        left.checked_sub(uses.count() as u32).filter(|&left| left > 0).map(|left| (id, Some(left)))
    }
}

impl<'a> Step<'a> {
    fn earlier_coupon(&self) -> Held<'a> {
        let id = next_coupon(self.before).filter(|_| !self.restarts())?;
        Some((id, self.before.coupon_periods_left))
    }

    /// What the caller of this step wants it to hold, if the call is about that.
    fn asked_coupon(&self) -> Option<Held<'static>> {
        let request = self.call?.request;
        let coupon = request.coupon().map(|index| (COUPONS[index].id, COUPONS[index].periods));
        let is_about_it = coupon.is_some()
            || request.sign_up().is_some()
            || request == SubscriptionRequest::RemoveCoupon;
        is_about_it.then_some(coupon)
    }

    fn redeems(&self, coupon: &str) -> bool {
        use SubscriptionStatus::{Cancelled, Incomplete};
        let is_held = next_coupon(self.after) == Some(coupon);
        let is_used = self.paid.iter().any(|it| it.coupon_id.as_deref() == Some(coupon));
        if self.index == 0 || self.before.status == Incomplete || self.restarts() {
            return is_used || (is_held && !matches!(self.after.status, Incomplete | Cancelled));
        }
        let was_held = next_coupon(self.before) == Some(coupon);
        let is_set_and_used = is_used
            && self.before.coupon_id.as_deref() != Some(coupon)
            && self.asked_coupon().flatten().is_some_and(|(id, _)| id == coupon);
        (is_held || is_set_and_used)
            && (!was_held || self.after.coupon_periods_left > self.before.coupon_periods_left)
    }
}

/// A sign-up that was never paid keeps none.
pub fn check_redemptions(subscribers: &[Subscriber], views: &Views, findings: &mut Findings) {
    for view in &views.coupons {
        let id = &view.coupon_id;
        let steps = subscribers.iter().flat_map(Subscriber::steps);
        let count = steps.filter(|step| step.redeems(id)).count() as i64;
        let most = CouponTerms::named(id).max_redemptions.map_or(i64::MAX, i64::from);
        demand!(findings, "I11 a coupon keeps its limit", count <= most, "{id}: {count}");
        let is_exact = view.redemptions == count;
        demand!(findings, "I11 each redemption counts once", is_exact, "{count}: {view:?}");
    }
}
