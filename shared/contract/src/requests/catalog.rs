//! Plans and coupons.

use hanbeon_domain::{
    calendar::Interval,
    ids::{CouponId, PlanId},
    money::{Currency, MAX_AMOUNT, Money},
    refusal::Refusal,
    subscription::{Coupon, Discount, Plan},
};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Amount, Label, Text, Time, known_currency, within};

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "i64")]
pub(super) struct Count<const LEAST: u32, const MOST: u32>(pub u32);

impl<const LEAST: u32, const MOST: u32> TryFrom<i64> for Count<LEAST, MOST> {
    type Error = String;

    fn try_from(count: i64) -> Result<Self, String> {
        within(count, LEAST.into()..=MOST.into()).map(|count| Self(count as u32))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "i64")]
pub(super) struct PositiveAmount(pub i64);

impl TryFrom<i64> for PositiveAmount {
    type Error = String;

    fn try_from(amount: i64) -> Result<Self, String> {
        within(amount, 1..=MAX_AMOUNT).map(Self)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PlanBody {
    name: Text,
    /// For one seat and one period, in the currency's minor unit. 0 makes a free plan.
    #[schema(value_type = i64, minimum = 0)]
    amount: Amount,
    /// The part of `amount` that carries no VAT.
    #[schema(value_type = Option<i64>, minimum = 0, default = 0)]
    tax_free_amount: Option<Amount>,
    #[serde(default, deserialize_with = "known_currency")]
    #[schema(value_type = Option<String>, default = "KRW")]
    currency: Option<Currency>,
    interval: Interval,
    /// A period is 1 to 12 months, or 1 to 3 years.
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 12, default = 1)]
    interval_count: Option<Count<1, 12>>,
    /// Accepted as on every change, though a plan keeps no history.
    pub actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CouponBody {
    /// Give this or `amountOff`.
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 100)]
    percent_off: Option<Count<1, 100>>,
    /// Off a period's price for all seats.
    #[schema(value_type = Option<i64>, minimum = 1)]
    amount_off: Option<PositiveAmount>,
    /// Only with `amountOff`.
    #[serde(default, deserialize_with = "known_currency")]
    #[schema(value_type = Option<String>, default = "KRW")]
    currency: Option<Currency>,
    /// How many periods it discounts; all, if left out.
    #[schema(value_type = Option<u32>, minimum = 1)]
    periods: Option<Count<1, { u32::MAX }>>,
    /// The last moment at which a subscription can take it.
    #[schema(value_type = Option<String>, format = DateTime)]
    redeem_by: Option<Time>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    max_redemptions: Option<Count<1, { u32::MAX }>>,
    /// Accepted as on every change, though a coupon keeps no history.
    pub actor: Option<Label>,
}

impl PlanBody {
    pub fn into_plan(self, id: PlanId) -> Plan {
        let currency = self.currency.unwrap_or_else(Currency::krw);
        Plan {
            id,
            name: self.name.0,
            price: Money { amount: self.amount.0, currency },
            tax_free: self.tax_free_amount.map_or(0, |amount| amount.0),
            interval: self.interval,
            interval_count: self.interval_count.map_or(1, |count| count.0),
        }
    }
}

impl CouponBody {
    pub fn into_coupon(self, id: CouponId) -> Result<Coupon, Refusal> {
        let discount = match (self.percent_off, self.amount_off, self.currency) {
            (Some(percent), None, None) => Discount::Percent { percent: percent.0 },
            (Some(_), None, Some(_)) => {
                return Err(Refusal::invalid("currency", "goes only with amountOff"));
            }
            (None, Some(amount), currency) => {
                let currency = currency.unwrap_or_else(Currency::krw);
                Discount::Amount { off: Money { amount: amount.0, currency } }
            }
            _ => {
                return Err(Refusal::invalid(
                    "body",
                    "must hold exactly one of percentOff and amountOff",
                ));
            }
        };
        Ok(Coupon {
            id,
            discount,
            periods: self.periods.map(|count| count.0),
            redeem_by: self.redeem_by.map(|time| time.0),
            max_redemptions: self.max_redemptions.map(|count| count.0),
        })
    }
}
