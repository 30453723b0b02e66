//! Charging a billing key, under the strictest rules of PortOne's processors.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::checkout::{already_paid, check_price};
use crate::{
    Checkout, Customer, Failure, Outcome, Payment, PaymentStatus, PortOne, Quirks, Refusal,
    Schedule,
};

/// NICE bans the first nine, and TossPay the last two.
const BANNED_IN_ORDER_NAME: [char; 11] = ['%', '&', '|', '$', '-', '+', '=', '[', ']', '\\', ','];
const ORDER_NAME_BYTES: usize = 40;

/// What to take from a billing key, now or by a schedule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Charge {
    pub payment_id: String,
    pub billing_key: String,
    pub amount: i64,
    pub tax_free: i64,
    pub currency: String,
    pub order_name: String,
    pub customer: Customer,
    pub custom_data: Option<String>,
    pub store_id: Option<String>,
}

impl Default for Charge {
    fn default() -> Self {
        Self::new("", "", 0)
    }
}

impl Charge {
    /// A charge in KRW, with a customer whom every processor accepts.
    pub fn new(payment_id: &str, billing_key: &str, amount: i64) -> Self {
        Self {
            payment_id: payment_id.into(),
            billing_key: billing_key.into(),
            amount,
            tax_free: 0,
            currency: "KRW".into(),
            order_name: "Subscription".into(),
            customer: Customer {
                id: Some("customer1".into()),
                name: Some("Test Customer".into()),
                phone_number: Some("01000000000".into()),
                email: Some("customer@example.com".into()),
            },
            custom_data: None,
            store_id: None,
        }
    }

    fn id_fault(&self, quirks: &Quirks) -> Option<Failure> {
        let id = &self.payment_id;
        let (lengths, specials, rule) = if quirks.toss_payment_ids {
            (6..=64, "-_", "paymentId must be 6 to 64 letters, digits, `-` and `_`")
        } else {
            (1..=32, "", "paymentId must be at most 32 letters and digits")
        };
        let allowed = |c: char| c.is_ascii_alphanumeric() || specials.contains(c);
        let valid = lengths.contains(&id.len()) && id.chars().all(allowed);
        (!valid).then(|| Failure::new("INVALID_ORDER_ID", rule))
    }

    fn content_fault(&self) -> Option<Failure> {
        let Customer { id, name, phone_number, email } = &self.customer;
        let fields = [("id", id), ("name", name), ("phoneNumber", phone_number), ("email", email)];
        let blank = |value: &Option<String>| value.as_deref().is_none_or(|v| v.trim().is_empty());
        if let Some((field, _)) = fields.iter().find(|(_, value)| blank(value)) {
            return Some(Failure::new("MISSING_FIELD", format!("customer.{field} is required")));
        }
        let name = &self.order_name;
        let rule = r"orderName must be at most 40 bytes, without any of % & | $ - + = [ ] \ ,";
        (name.len() > ORDER_NAME_BYTES || name.contains(BANNED_IN_ORDER_NAME))
            .then(|| Failure::new("INVALID_ORDER_NAME", rule))
    }
}

/// What the processor does with a valid charge, instant or scheduled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum ChargeScript {
    Decline,
    /// The payment is PAY_PENDING until [`PortOne::settle_payment`].
    Pending,
    /// An instant charge is answered with an error, although it may have been taken.
    Timeout {
        charged: bool,
    },
}

/// The body of an instant charge, and the `payment` of a schedule.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChargeBody {
    billing_key: String,
    order_name: String,
    amount: AmountInput,
    currency: String,
    customer: Option<CustomerInput>,
    custom_data: Option<String>,
    store_id: Option<String>,
    skip_webhook: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AmountInput {
    total: i64,
    tax_free: Option<i64>,
    vat: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct CustomerInput {
    id: Option<String>,
    name: Option<NameInput>,
    phone_number: Option<String>,
    email: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum NameInput {
    Full(String),
    Separated { first: String, last: String },
}

impl ChargeBody {
    pub fn into_charge(self, payment_id: &str) -> Result<Charge, Refusal> {
        let AmountInput { total, tax_free, vat } = self.amount;
        let tax_free = tax_free.unwrap_or(0);
        check_price(total, tax_free, vat.unwrap_or(0), &self.currency)?;
        if self.order_name.is_empty() {
            return Err(Refusal::invalid("orderName is empty"));
        }
        let CustomerInput { id, name, phone_number, email } = self.customer.unwrap_or_default();
        let name = name.map(|name| match name {
            NameInput::Full(full) => full,
            NameInput::Separated { first, last } => format!("{last}{first}"),
        });
        Ok(Charge {
            payment_id: payment_id.into(),
            billing_key: self.billing_key,
            amount: total,
            tax_free,
            currency: self.currency,
            order_name: self.order_name,
            customer: Customer { id, name, phone_number, email },
            custom_data: self.custom_data,
            store_id: self.store_id,
        })
    }
}

/// What came of a charge at the processor.
pub(crate) struct Verdict {
    pub status: PaymentStatus,
    failure: Option<Failure>,
    timed_out: bool,
}

impl Verdict {
    pub fn failed(failure: Failure) -> Self {
        Self { status: PaymentStatus::Failed, failure: Some(failure), timed_out: false }
    }

    fn accepted(status: PaymentStatus) -> Self {
        Self { status, failure: None, timed_out: false }
    }
}

impl PortOne {
    /// Queues the processor's behaviour for one charge, of this billing key or of any.
    pub fn script_charge(&mut self, billing_key: Option<&str>, script: ChargeScript) {
        self.charge_scripts.push(billing_key, script);
    }

    /// Ends a payment that is waiting: pending approval, a deposit, or the buyer.
    pub fn settle_payment(&mut self, payment_id: &str, outcome: Outcome) -> Result<(), Refusal> {
        let mut payment = self.payment_to_change(payment_id)?;
        if payment.was_paid() || payment.status == PaymentStatus::Failed {
            return Err(Refusal::invalid("the payment is not waiting for anything"));
        }
        let Verdict { status, failure, .. } = match outcome {
            Outcome::Succeeded => Verdict::accepted(PaymentStatus::Paid),
            Outcome::Failed => Verdict::failed(Failure::declined()),
        };
        payment.status = status;
        payment.status_changed_at = self.now;
        payment.paid_at = failure.is_none().then_some(self.now);
        if let Some(attempt) = payment.attempts.last_mut() {
            (attempt.status, attempt.failure) = (status, failure);
        }
        if let Some(schedule_id) = &payment.schedule_id {
            self.complete_schedule(schedule_id, status);
        }
        self.announce_status(&payment);
        self.save_payment(payment);
        Ok(())
    }

    pub(crate) fn api_charge(&mut self, id: &str, body: ChargeBody) -> Result<Value, Refusal> {
        let silent = body.skip_webhook == Some(true);
        let charge = body.into_charge(id)?;
        self.usable_key(&charge.billing_key, &self.store_or_default(charge.store_id.clone()))?;
        if self.payment(id).is_some_and(Payment::is_taken) {
            return Err(already_paid(id));
        }
        if self.schedules_for(id).any(Schedule::is_open) {
            let message = "a schedule holds this payment id";
            return Err(Refusal::conflict("PAYMENT_SCHEDULE_ALREADY_EXISTS", message));
        }
        let verdict = self.ask_processor(&charge);
        let payment = self.charged(charge, &verdict);
        let pg_tx_id = format!("pg-{}", payment.transaction_id());
        if !silent {
            self.announce_status(&payment);
        }
        self.save_payment(payment);
        match verdict.failure {
            _ if verdict.timed_out => Err(self.timeout()),
            Some(failure) => Err(Refusal::processor(&failure.pg_code, &failure.pg_message)),
            None => Ok(json!({"payment": {"pgTxId": pg_tx_id, "paidAt": self.now}})),
        }
    }

    pub(crate) fn ask_processor(&mut self, charge: &Charge) -> Verdict {
        match charge.id_fault(self.quirks()).or_else(|| charge.content_fault()) {
            Some(failure) => Verdict::failed(failure),
            None => self.ask_card(&charge.billing_key),
        }
    }

    pub(crate) fn ask_card(&mut self, billing_key: &str) -> Verdict {
        if self.billing_keys.get_mut(billing_key).is_some_and(|key| key.declines.strike()) {
            return Verdict::failed(Failure::declined());
        }
        match self.charge_scripts.take(billing_key) {
            None => Verdict::accepted(PaymentStatus::Paid),
            Some(ChargeScript::Pending) => Verdict::accepted(PaymentStatus::PayPending),
            Some(ChargeScript::Decline) => Verdict::failed(Failure::declined()),
            Some(ChargeScript::Timeout { charged: true }) => {
                Verdict { timed_out: true, ..Verdict::accepted(PaymentStatus::Paid) }
            }
            Some(ChargeScript::Timeout { charged: false }) => {
                let failure = Failure::new("TIMEOUT", "the processor did not answer in time");
                Verdict { timed_out: true, ..Verdict::failed(failure) }
            }
        }
    }

    /// The payment that a charge leaves, not saved yet.
    pub(crate) fn charged(&mut self, charge: Charge, verdict: &Verdict) -> Payment {
        let key = self.billing_key(&charge.billing_key);
        let checkout = Checkout {
            payment_id: charge.payment_id,
            amount: charge.amount,
            tax_free: charge.tax_free,
            currency: charge.currency,
            order_name: charge.order_name,
            channel: key.map(|key| key.channel).unwrap_or_default(),
            store_id: charge.store_id,
            customer: charge.customer,
            custom_data: charge.custom_data,
            status: verdict.status,
            ..Checkout::default()
        };
        let payment = self.attempt(checkout, verdict.failure.clone());
        Payment { billing_key: Some(charge.billing_key), ..payment }
    }
}
