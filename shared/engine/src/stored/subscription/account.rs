//! A subscription's account, which is part of its head, and the rows of its used keys.

use hanbeon_domain::{
    ids::PaymentKey,
    money::MAX_AMOUNT,
    payment::CancelStatus,
    subscription::{
        Account, EntryKey, Extra, ExtraTiming, Held, PeriodAccount, PlanPayment, Redemption,
        Refunds,
    },
};
use serde::{Deserialize, Serialize};

use super::catalog::CouponRow;
use crate::stored::{Damage, Format, Row, require, values::Amount};

stored_as_is!(EntryKey);

/// A balance, a line, or a sum of amounts. It is small enough to be added to others.
#[derive(Default, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub(crate) struct SignedAmount(i64);

impl TryFrom<i64> for SignedAmount {
    type Error = Damage;

    fn try_from(amount: i64) -> Result<Self, Damage> {
        let most = 1_000 * MAX_AMOUNT;
        require((-most..=most).contains(&amount), "out of range").map(|()| Self(amount))
    }
}

impl Format for SignedAmount {
    type Value = i64;

    fn from_value(amount: &i64) -> Self {
        Self(*amount)
    }

    fn into_value(self) -> i64 {
        self.0
    }
}

pub(super) fn validate(account: &Account) -> Result<(), Damage> {
    let redeemed = account.coupon.iter().chain(&account.held.coupon).map(|it| &it.coupon);
    let paid_with = account.period.iter().flat_map(|period| &period.coupon);
    redeemed.chain(paid_with).try_for_each(CouponRow::validate)?;
    let mut periods = account.period.iter().chain(&account.earlier_periods);
    let is_sound = |it: &PeriodAccount| it.taken >= 0 && it.credited >= 0 && it.waived >= 0;
    require(periods.all(is_sound), "has a period with a negative sum")
}

stored_struct!(AccountJson for Account {
    "credit" => credit: SignedAmount,
    "coupon" => coupon: Option<RedemptionJson>,
    "redemptions" => redemptions: u32,
    "extras" => extras: Vec<ExtraJson>,
    "held" => held: HeldJson,
    "minimumCharge" => minimum_charge: Option<Amount>,
    "period" => period: Option<PeriodAccountJson>,
    "earlierPeriods" => earlier_periods: Vec<PeriodAccountJson>,
});

stored_struct!(HeldJson for Held {
    "credit" => credit: SignedAmount,
    "extras" => extras: Vec<ExtraJson>,
    "replacesCoupon" => replaces_coupon: bool,
    "coupon" => coupon: Option<RedemptionJson>,
});

stored_struct!(RedemptionJson for Redemption {
    "coupon" => coupon: CouponRow,
    "periodsUsed" => periods_used: u32,
});

stored_struct!(ExtraJson for Extra {
    "key" => key: EntryKey,
    "amount" => amount: Amount,
    "taxFree" => tax_free: Amount,
    "description" => description: String,
    "when" => when: ExtraTimingJson,
});

stored_enum!(ExtraTimingJson for ExtraTiming {
    "NOW" => Now,
    "NEXT_INVOICE" => NextInvoice,
});

stored_struct!(PeriodAccountJson for PeriodAccount {
    "coupon" => coupon: Option<CouponRow>,
    "firstInvoice" => first_invoice: Option<Amount>,
    "taken" => taken: SignedAmount,
    "credited" => credited: SignedAmount,
    "waived" => waived: SignedAmount,
    "payments" => payments: Vec<PlanPaymentJson>,
});

stored_struct!(PlanPaymentJson for PlanPayment {
    "payment" => payment: PaymentKey,
    "forPlan" => for_plan: Amount,
    #[serde(default)]
    "taxFree" => tax_free: SignedAmount,
    "refunds" => refunds: RefundsJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    "cancelRefund" => cancel_refund: Option<RefundStatusJson>,
    #[serde(default)]
    "cancelAmount" => cancel_amount: SignedAmount,
});

stored_enum!(RefundStatusJson for CancelStatus {
    "PENDING" => Pending,
    "COMPLETED" => Completed,
    "FAILED" => Failed,
});

stored_struct!(RefundsJson for Refunds {
    "completed" => completed: SignedAmount,
    "open" => open: SignedAmount,
});

/// A credit or an extra that has taken effect. Creating its row is the duplicate check.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub digest: String,
    /// The charge that paid it, if that was its own.
    pub charge: Option<usize>,
}

stored_struct!(EntryRow for Entry {
    "digest" => digest: String,
    "charge" => charge: Option<usize>,
});

impl Row for EntryRow {
    const SCHEMA: u32 = 1;
}
