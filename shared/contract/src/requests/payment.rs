use std::collections::{BTreeMap, BTreeSet};

use hanbeon_domain::{
    gateway::{PromotionOption, RefundAccount, Requester},
    history::Author,
    ids::{InvalidId, ItemId, MerchantId},
    money::{Currency, TaxSplit},
    payment::{
        Bearer, CancelRequest, Line, MAX_LINES, MAX_QUANTITY, Registration, Settlement, Target,
    },
    refusal::{Refusal, RefusalCode},
};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Amount, Email, Label, Text, TextLine, author, known_currency, within};
use crate::responses::PaymentItemId;

const MAX_KEY_BYTES: usize = 256;
const MAX_DOUBTS: usize = 1_000;
const MAX_DOUBT_ID_BYTES: usize = 200;

/// What was bought. The lines must add up to what PortOne shows as paid.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RegisterBody {
    /// The payment's own merchant: that of lines which name none, and of refunds by amount alone.
    #[schema(value_type = Option<String>, default = "default")]
    merchant_id: Option<MerchantId>,
    #[schema(value_type = Option<String>, default = "KRW")]
    #[serde(default, deserialize_with = "known_currency")]
    currency: Option<Currency>,
    #[schema(min_items = 1, max_items = 500)]
    items: Vec<LineBody>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct LineBody {
    #[schema(value_type = PaymentItemId)]
    payment_item_id: Item,
    /// Of the whole line, net of coupons and points.
    amount: Amount,
    tax_free_amount: Option<Amount>,
    #[schema(value_type = Option<i64>, minimum = 1, maximum = 1_000_000, default = 1)]
    quantity: Option<Quantity>,
    name: Option<Label>,
    /// Its seller; by default the payment's own merchant. A payment's lines have 20 at most.
    #[schema(value_type = Option<String>)]
    merchant_id: Option<MerchantId>,
    /// The shop's points that were spent on all its units. They are no part of `amount`.
    point_amount: Option<Amount>,
}

/// Holds exactly one of `paymentItemIds`, `remainingOf`, `all`, `items` and `amount`.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CancelBody {
    /// Whole lines. It is a set: order and repeats do not count.
    #[schema(value_type = Option<Vec<PaymentItemId>>)]
    payment_item_ids: Option<Vec<Item>>,
    /// What is left of these lines. Earlier deductions stay kept.
    #[schema(value_type = Option<Vec<PaymentItemId>>)]
    remaining_of: Option<Vec<Item>>,
    /// `true` refunds all that is left.
    all: Option<bool>,
    /// Some units of some lines. Needs an `Idempotency-Key`.
    items: Option<Vec<UnitsBody>>,
    /// Needs an `Idempotency-Key`.
    amount: Option<Amount>,
    /// With `amount`: the line that it comes off. Its units stay with the customer.
    #[schema(value_type = Option<PaymentItemId>)]
    payment_item_id: Option<Item>,
    /// With `amount`: the merchant who bears it, out of all its lines.
    #[schema(value_type = Option<String>)]
    merchant_id: Option<MerchantId>,
    /// The share of `amount` that is tax-free; required if what it comes off is partly so.
    tax_free_amount: Option<Amount>,
    /// The VAT in `amount`; without it, PortOne works it out.
    vat_amount: Option<Amount>,
    deduction: Option<DeductionBody>,
    /// With `all`: `true` leaves what earlier refunds deducted with the shop.
    keep_deductions: Option<bool>,
    /// `true` answers with what the refund would be, and stores and sends nothing.
    preview: Option<bool>,
    /// Refuses a new request that would refund another amount.
    expected_amount: Option<Amount>,
    reason: Text,
    requester: Option<Requester>,
    refund_account: Option<RefundAccountBody>,
    /// For the processors that refund by mail. Never shown again.
    #[schema(value_type = Option<String>, format = Email)]
    refund_email: Option<Email>,
    promotion_discount_retain_option: Option<PromotionOption>,
    /// The ids of the `doubts` that a `POSSIBLE_DUPLICATE` listed.
    acknowledge: Option<Vec<String>>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct UnitsBody {
    #[schema(value_type = PaymentItemId)]
    payment_item_id: Item,
    #[schema(value_type = i64, minimum = 1, maximum = 1_000_000)]
    quantity: Quantity,
}

/// Kept back from a refund of items or of `all`, for return shipping or a coupon.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DeductionBody {
    amount: Amount,
    /// Whose share it comes off. Without it, it comes off every share in proportion.
    #[schema(value_type = Option<String>)]
    merchant_id: Option<MerchantId>,
}

/// Where a refund goes that cannot go back the way it came, as for a virtual account.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RefundAccountBody {
    /// PortOne's name for it, such as `SHINHAN`.
    bank: TextLine,
    number: TextLine,
    holder_name: TextLine,
    holder_phone_number: Option<TextLine>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WithdrawBody {
    pub note: Option<Text>,
    /// The customer got this money outside PortOne, so its units and amount stay used.
    settled_elsewhere: Option<bool>,
    pub actor: Option<Label>,
}

impl WithdrawBody {
    pub fn settlement(&self) -> Settlement {
        match self.settled_elsewhere {
            None => Settlement::Unstated,
            Some(false) => Settlement::NotPaid,
            Some(true) => Settlement::Elsewhere,
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "i64")]
struct Quantity(i64);

impl TryFrom<i64> for Quantity {
    type Error = String;

    fn try_from(quantity: i64) -> Result<Self, String> {
        within(quantity, 1..=MAX_QUANTITY).map(Self)
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Spelling")]
struct Item(ItemId);

#[derive(Deserialize)]
#[serde(untagged, expecting = "must be an integer of at most 64 bits, or a string")]
enum Spelling {
    Signed(i64),
    Unsigned(u64),
    Text(String),
}

impl TryFrom<Spelling> for Item {
    type Error = InvalidId;

    fn try_from(spelling: Spelling) -> Result<Self, InvalidId> {
        let text = match spelling {
            Spelling::Signed(id) => id.to_string(),
            Spelling::Unsigned(id) => id.to_string(),
            Spelling::Text(id) => id,
        };
        text.parse().map(Self)
    }
}

impl RegisterBody {
    pub fn into_registration(self, caller: String) -> Result<(Registration, Author), Refusal> {
        let line = |(index, item): (usize, LineBody)| {
            let field = format!("items[{index}].taxFreeAmount");
            let tax_free = tax_free_share(&field, item.tax_free_amount, item.amount)?;
            Ok(Line {
                id: item.payment_item_id.0,
                amount: TaxSplit { total: item.amount.0, tax_free: tax_free.unwrap_or(0) },
                quantity: item.quantity.map_or(1, |quantity| quantity.0),
                name: item.name.map(|name| name.0),
                merchant: item.merchant_id,
                points: item.point_amount.map_or(0, |points| points.0),
            })
        };
        let lines = self.items.into_iter().enumerate().map(line).collect::<Result<_, Refusal>>()?;
        let merchant = self.merchant_id.unwrap_or_default();
        let currency = self.currency.unwrap_or_else(Currency::krw);
        Ok((Registration::new(merchant, currency, lines)?, author(caller, self.actor)))
    }
}

impl CancelBody {
    pub fn is_preview(&self) -> bool {
        self.preview == Some(true)
    }

    /// `key` is the `Idempotency-Key` header.
    pub fn into_request(
        mut self,
        key: Option<&[u8]>,
        caller: String,
    ) -> Result<CancelRequest, Refusal> {
        Ok(CancelRequest {
            target: self.take_target(key)?,
            deducted_from: self
                .deduction
                .filter(|it| it.amount.0 > 0)
                .and_then(|it| it.merchant_id),
            expected_amount: self.expected_amount.map(|amount| amount.0),
            idempotency_key: idempotency_key(key).ok(),
            reason: self.reason.0,
            requester: self.requester,
            promotion: self.promotion_discount_retain_option,
            account: self.refund_account.map(RefundAccount::from),
            vat: self.vat_amount.map(|vat| vat.0),
            refund_email: self.refund_email.map(|email| email.0),
            acknowledge: doubt_ids(self.acknowledge.unwrap_or_default())?,
            author: author(caller, self.actor),
        })
    }

    fn take_target(&mut self, key: Option<&[u8]>) -> Result<Target, Refusal> {
        let deduction = self.deduction.as_ref().map_or(0, |deduction| deduction.amount.0);
        let keep_deductions = self.keep_deductions == Some(true);
        let forms = (
            self.payment_item_ids.take(),
            self.remaining_of.take(),
            self.all,
            self.items.take(),
            self.amount,
        );
        let target = match forms {
            (Some(ids), None, None, None, None) => {
                Target::Lines { ids: whole_lines("paymentItemIds", ids)?, deduction }
            }
            (None, Some(ids), None, None, None) => {
                Target::Remaining { ids: whole_lines("remainingOf", ids)?, deduction }
            }
            (None, None, Some(true), None, None) if deduction == 0 && !keep_deductions => {
                Target::All
            }
            (None, None, Some(true), None, None) => Target::AllBut { deduction, keep_deductions },
            (_, _, Some(false), ..) => {
                return Err(Refusal::invalid("all", "must be true, or absent"));
            }
            (None, None, None, Some(items), None) => {
                Target::Units { units: units(items)?, key: self.required_key(key)?, deduction }
            }
            (None, None, None, None, Some(amount)) => self.amount_target(amount, key)?,
            _ => {
                let problem =
                    "must hold exactly one of paymentItemIds, remainingOf, all, items and amount";
                return Err(Refusal::invalid("body", problem));
            }
        };
        let (by_amount, is_all) = (self.amount.is_some(), self.all.is_some());
        for (field, is_misplaced, goes_with) in [
            ("taxFreeAmount", self.tax_free_amount.is_some() && !by_amount, "amount"),
            ("vatAmount", self.vat_amount.is_some() && !by_amount, "amount"),
            ("paymentItemId", self.payment_item_id.is_some() && !by_amount, "amount"),
            ("merchantId", self.merchant_id.is_some() && !by_amount, "amount"),
            (
                "deduction",
                self.deduction.is_some() && by_amount,
                "paymentItemIds, remainingOf, items or all",
            ),
            ("keepDeductions", self.keep_deductions.is_some() && !is_all, "all"),
        ] {
            if is_misplaced {
                return Err(Refusal::invalid(field, format!("goes only with {goes_with}")));
            }
        }
        Ok(target)
    }

    fn amount_target(&self, amount: Amount, key: Option<&[u8]>) -> Result<Target, Refusal> {
        let tax_free = tax_free_share("taxFreeAmount", self.tax_free_amount, amount)?;
        let (key, amount) = (self.required_key(key)?, amount.0);
        let bearer = match (&self.payment_item_id, &self.merchant_id) {
            (None, None) => return Ok(Target::Amount { key, amount, tax_free }),
            (Some(item), None) => Bearer::Line(item.0.clone()),
            (None, Some(merchant)) => Bearer::Merchant(merchant.clone()),
            (Some(_), Some(_)) => {
                let problem = "cannot go with paymentItemId, whose own merchant bears the amount";
                return Err(Refusal::invalid("merchantId", problem));
            }
        };
        Ok(Target::AmountOf { key, amount, tax_free, bearer })
    }

    /// A preview without a key gets the empty one, which no stored request has.
    fn required_key(&self, header: Option<&[u8]>) -> Result<String, Refusal> {
        idempotency_key(header).or_else(|refusal| match refusal.code {
            RefusalCode::IdempotencyKeyRequired if self.is_preview() => Ok(String::new()),
            _ => Err(refusal),
        })
    }
}

impl From<RefundAccountBody> for RefundAccount {
    fn from(account: RefundAccountBody) -> Self {
        Self {
            bank: account.bank.0.to_ascii_uppercase(),
            number: account.number.0,
            holder_name: account.holder_name.0,
            holder_phone_number: account.holder_phone_number.map(|number| number.0),
        }
    }
}

fn tax_free_share(field: &str, share: Option<Amount>, of: Amount) -> Result<Option<i64>, Refusal> {
    match share {
        Some(share) if share.0 > of.0 => Err(Refusal::invalid(field, "must be at most amount")),
        share => Ok(share.map(|share| share.0)),
    }
}

fn require_some_lines(field: &str, count: usize) -> Result<(), Refusal> {
    let problem = || Refusal::invalid(field, format!("must hold 1 to {MAX_LINES} items"));
    (1..=MAX_LINES).contains(&count).then_some(()).ok_or_else(problem)
}

fn whole_lines(field: &str, ids: Vec<Item>) -> Result<BTreeSet<ItemId>, Refusal> {
    let ids: BTreeSet<_> = ids.into_iter().map(|id| id.0).collect();
    require_some_lines(field, ids.len()).map(|()| ids)
}

/// An item that is named twice could mean the sum or a repeat.
fn units(items: Vec<UnitsBody>) -> Result<BTreeMap<ItemId, i64>, Refusal> {
    require_some_lines("items", items.len())?;
    let mut units = BTreeMap::new();
    for (index, item) in items.into_iter().enumerate() {
        if units.insert(item.payment_item_id.0, item.quantity.0).is_some() {
            let field = format!("items[{index}].paymentItemId");
            return Err(Refusal::invalid(&field, "appears twice; give one quantity for each item"));
        }
    }
    Ok(units)
}

fn doubt_ids(ids: Vec<String>) -> Result<BTreeSet<String>, Refusal> {
    if ids.len() > MAX_DOUBTS {
        return Err(Refusal::invalid("acknowledge", format!("must hold at most {MAX_DOUBTS} ids")));
    }
    if let Some(index) = ids.iter().position(|id| id.len() > MAX_DOUBT_ID_BYTES) {
        let problem = format!("must be at most {MAX_DOUBT_ID_BYTES} bytes");
        return Err(Refusal::invalid(&format!("acknowledge[{index}]"), problem));
    }
    Ok(ids.into_iter().collect())
}

/// The header's standard form is quoted and most clients send it bare, so both are one key.
pub(super) fn idempotency_key(header: Option<&[u8]>) -> Result<String, Refusal> {
    let invalid = || {
        Refusal::invalid("Idempotency-Key", format!("must be 1 to {MAX_KEY_BYTES} bytes of UTF-8"))
    };
    let sent = str::from_utf8(header.unwrap_or_default()).map_err(|_| invalid())?.trim();
    let key = sent.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(sent).trim();
    if key.is_empty() {
        let detail =
            "Idempotency-Key: this request could rightly be made twice, so it needs this header";
        return Err(RefusalCode::IdempotencyKeyRequired.because(detail));
    }
    (key.len() <= MAX_KEY_BYTES).then(|| key.to_owned()).ok_or_else(invalid)
}
