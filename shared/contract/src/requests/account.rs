//! What a caller puts on a subscription's invoices: its coupon, credits and extras.

use hanbeon_domain::{
    ids::CouponId,
    refusal::Refusal,
    subscription::{Command, Coupon, Credit, EntryKey, Extra, ExtraTiming},
};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    Amount, Instruction, Label, TextLine, author, catalog::PositiveAmount, idempotency_key,
};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SetCouponBody {
    #[schema(value_type = String)]
    pub coupon_id: CouponId,
    expected_version: Option<u64>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RemoveCouponBody {
    /// Removes only this one, so that a late duplicate leaves a newer coupon alone.
    #[schema(value_type = Option<String>)]
    coupon_id: Option<CouponId>,
    expected_version: Option<u64>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CreditBody {
    /// In the subscription's currency.
    #[schema(value_type = i64, minimum = 1)]
    amount: PositiveAmount,
    description: TextLine,
    expected_version: Option<u64>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ExtraBody {
    /// In the subscription's currency.
    #[schema(value_type = i64, minimum = 1)]
    amount: PositiveAmount,
    /// The part of `amount` that carries no VAT.
    #[schema(value_type = Option<i64>, minimum = 0, default = 0)]
    tax_free_amount: Option<Amount>,
    description: TextLine,
    when: ExtraTiming,
    expected_version: Option<u64>,
    actor: Option<Label>,
}

impl SetCouponBody {
    /// `coupon` is the one that `coupon_id` names.
    pub fn into_instruction(self, coupon: Coupon, caller: String) -> Instruction {
        Instruction::new(
            Command::SetCoupon(coupon),
            self.expected_version,
            author(caller, self.actor),
        )
    }
}

impl RemoveCouponBody {
    pub fn into_instruction(self, caller: String) -> Instruction {
        let command = Command::RemoveCoupon(self.coupon_id);
        Instruction::new(command, self.expected_version, author(caller, self.actor))
    }
}

impl CreditBody {
    /// `key` is the `Idempotency-Key` header.
    pub fn into_instruction(
        self,
        key: Option<&[u8]>,
        caller: String,
    ) -> Result<Instruction, Refusal> {
        let credit = Credit {
            key: EntryKey::new(&idempotency_key(key)?),
            amount: self.amount.0,
            description: self.description.0,
        };
        Ok(Instruction::new(
            Command::GrantCredit(credit),
            self.expected_version,
            author(caller, self.actor),
        ))
    }
}

impl ExtraBody {
    /// `key` is the `Idempotency-Key` header.
    pub fn into_instruction(
        self,
        key: Option<&[u8]>,
        caller: String,
    ) -> Result<Instruction, Refusal> {
        let extra = Extra {
            key: EntryKey::new(&idempotency_key(key)?),
            amount: self.amount.0,
            tax_free: self.tax_free_amount.map_or(0, |amount| amount.0),
            description: self.description.0,
            when: self.when,
        };
        Ok(Instruction::new(
            Command::AddExtra(extra),
            self.expected_version,
            author(caller, self.actor),
        ))
    }
}
