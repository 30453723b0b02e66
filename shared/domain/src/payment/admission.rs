//! Admission: a request is a duplicate, is refused, or reserves all that it needs.

use std::collections::BTreeSet;

use super::{
    Cancel, CancelRequest, CancelState, Failure, FailureCode, Payment, Payout, Target, Terms,
    cancel_refund::is_cancel_refunds_gate,
    pricing::{Kept, Price},
    repeats::Repeat,
    request::Identity,
};
use crate::{
    calendar::day_of,
    codes,
    gateway::{RefundAccount, Requester},
    history::{Author, History},
    ids::{CancelId, MerchantId},
    money::TaxSplit,
    policy::{Context, Policy},
    refusal::{Refusal, RefusalCode},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Admission {
    pub id: CancelId,
    /// I2: it changed nothing, and must reach neither the limit nor PortOne.
    pub is_duplicate: bool,
}

/// Only the store can tell whether the merchant's daily limit has room for a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LimitRoom {
    /// The commit will check it.
    Assumed,
    /// The store has said no, so the request is recorded as failed.
    Full,
}

/// What a request comes to. A preview shows this, and admission stores it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Assessment {
    /// I2: it repeats this earlier request.
    Duplicate(CancelId),
    /// Its record, as it would be accepted.
    New {
        cancel: Box<Cancel>,
        /// `POSSIBLE_DUPLICATE`, if it has doubts that it does not acknowledge.
        doubted: Option<Refusal>,
    },
}

impl Payment {
    /// The id that the request has, or would get.
    pub fn request_id(&self, request: &CancelRequest) -> Result<CancelId, Refusal> {
        self.require_paid()?;
        Ok(self.identify(&request.target)?.id)
    }

    /// Every check but the daily limit's, and the request's amount, shares and points.
    pub fn assess(
        &self,
        request: &CancelRequest,
        context: &Context,
    ) -> Result<Assessment, Refusal> {
        let request = &with_checked_account(request, context.policy)?;
        self.require_paid()?;
        let (identity, now) = (self.identify(&request.target)?, context.now);
        self.require_key_not_reserved(&identity)?;
        if let Some(earlier) = self.cancel(&identity.id)
            && self.classify_repeat(earlier, &identity, request, now)? == Repeat::Replay
        {
            return Ok(Assessment::Duplicate(identity.id));
        }
        let price = self.price_request(request)?;
        self.require_possible(request, &price)?;
        let mut cancel = Box::new(self.accepted(identity, request, price, context));
        self.require_room_for(&cancel)?;
        let doubted = self.acknowledge(&mut cancel, &request.acknowledge, now).err();
        Ok(Assessment::New { cancel, doubted })
    }

    pub fn admit_request(
        &mut self,
        request: &CancelRequest,
        room: LimitRoom,
        context: &Context,
    ) -> Result<Admission, Refusal> {
        let without_room = (room == LimitRoom::Full).then(|| self.merchant());
        self.record_request(request, without_room.as_ref(), context)
    }

    /// Records the request as failed, since the store has no room in this merchant's daily limit.
    pub fn admit_over_limit(
        &mut self,
        request: &CancelRequest,
        merchant: &MerchantId,
        context: &Context,
    ) -> Result<Admission, Refusal> {
        self.record_request(request, Some(merchant), context)
    }

    pub fn limit_failure(&self, cancel: &Cancel, merchant: &MerchantId) -> Failure {
        let share = self.allocations(cancel).into_iter().find(|it| it.merchant == *merchant);
        let amount = self.money(share.map_or(cancel.amount, |share| share.amount));
        let message = format!("{amount} does not fit in merchant {merchant}'s daily limit");
        FailureCode::RiskLimitExceeded.because(message)
    }

    fn record_request(
        &mut self,
        request: &CancelRequest,
        without_room: Option<&MerchantId>,
        context: &Context,
    ) -> Result<Admission, Refusal> {
        let request = &with_checked_account(request, context.policy)?;
        let mut cancel = match self.assess(request, context)? {
            Assessment::Duplicate(id) => return Ok(Admission { id, is_duplicate: true }),
            Assessment::New { doubted: Some(refusal), .. } => return Err(refusal),
            Assessment::New { cancel, doubted: None } => *cancel,
        };
        let (id, now) = (cancel.id.clone(), context.now);
        if cancel.amount.total == 0 {
            cancel.complete(now);
        } else if let Some(merchant) = without_room {
            cancel.fail(self.limit_failure(&cancel, merchant), now);
        } else {
            self.accounts.extend(request.account.clone().map(|account| (id.clone(), account)));
            self.refund_emails
                .extend(request.refund_email.clone().map(|email| (id.clone(), email)));
        }
        self.put_cancel(cancel);
        Ok(Admission { id, is_duplicate: false })
    }

    /// I4: gives back all of a subscription's payment that bought nothing, past the limit.
    pub fn refund_as_not_owed(&mut self, context: &Context) {
        let author = Author::hanbeon();
        let request = CancelRequest {
            requester: Some(Requester::Admin),
            ..CancelRequest::new(Target::All, "청구 대상이 아닌 결제 자동 환불".to_owned(), author)
        };
        let Ok(identity) = self.identify(&request.target) else { return };
        self.head.not_owed = true;
        self.head.history.record(context.now, "NOT_OWED");
        if !self.cancel(&identity.id).is_some_and(Cancel::holds)
            && let Ok(price) = self.price_rest(self.cancellable(), Kept::default(), Cancel::holds)
        {
            self.put_cancel(self.accepted(identity, &request, price, context));
        }
    }

    fn require_paid(&self) -> Result<(), Refusal> {
        let key = self.key();
        match self.paid() {
            Some(_) => Ok(()),
            None if let Some(status) = &self.head.unknown_status => {
                Err(RefusalCode::PaymentNotPaid
                    .because(format!("payment {key} has the unknown status {status} at PortOne")))
            }
            None if self.is_known() => {
                Err(RefusalCode::PaymentNotPaid.because(format!("payment {key} is not paid")))
            }
            None => Err(Refusal::payment_not_found(key)),
        }
    }

    fn require_possible(&self, request: &CancelRequest, price: &Price) -> Result<(), Refusal> {
        if request.vat.is_some_and(|vat| vat > price.amount.taxable()) {
            let problem = format!("must be at most the taxable part, {}", price.amount.taxable());
            return Err(Refusal::invalid("vatAmount", problem));
        }
        if self.head.not_owed && matches!(request.target, Target::AllBut { .. }) {
            let detail =
                format!("all: payment {} was not owed, so nothing can be kept", self.key());
            return Err(RefusalCode::ItemAlreadyCancelled.because(detail));
        }
        if let Some(total) = request.expected_amount.filter(|it| *it != price.amount.total) {
            let (amount, expected) =
                (self.money(price.amount), self.money(TaxSplit { total, tax_free: 0 }));
            let detail = format!("expectedAmount: this would refund {amount}, not {expected}");
            return Err(RefusalCode::AmountChanged.because(detail));
        }
        Ok(())
    }

    /// The request's record as it will be once accepted. A retry keeps its attempts and its history.
    pub(super) fn accepted(
        &self,
        identity: Identity,
        request: &CancelRequest,
        Price { claims, amount, returned_deduction }: Price,
        context: &Context,
    ) -> Cancel {
        let is_outside_limit = (self.head.not_owed && request.target.is_all())
            || is_cancel_refunds_gate(&identity.gate);
        let terms = Terms {
            accepted_at: context.now,
            merchant: self.merchant(),
            currency: self.price().1,
            counted_on: (!is_outside_limit).then(|| day_of(context.now, &context.policy.zone)),
            all: request.target.is_all(),
            borne_by: request.target.borne_by().cloned(),
            deduction: request.target.deduction(),
            deducted_from: request.deducted_from.clone(),
            keeps_deductions: request.target.keeps_deductions(),
            returned_deduction,
            vat: request.vat,
            payout: Payout::to(request.account.as_ref()),
            email_digest: request.email_digest(&identity.id),
            reason: request.reason.clone(),
            requester: request.requester,
            promotion: request.promotion,
        };
        let (state, withdrawal) = (CancelState::Queued, None);
        let (mut cancel, event) = match self.cancel(&identity.id) {
            Some(earlier) => {
                (Cancel { terms, amount, claims, state, withdrawal, ..earlier.clone() }, "RETRIED")
            }
            None => {
                let cancel = Cancel {
                    id: identity.id,
                    gate: identity.gate,
                    request_hash: identity.hash,
                    idempotency_key: None,
                    sequence: self.request_count(),
                    terms,
                    amount,
                    claims,
                    seller_shares: Vec::new(),
                    acknowledged: BTreeSet::new(),
                    state,
                    withdrawal,
                    attempts: Vec::new(),
                    last_error: None,
                    history: History::default(),
                };
                (cancel, "ACCEPTED")
            }
        };
        let key = request.target.key().or(request.idempotency_key.as_deref());
        cancel.idempotency_key = key.map(str::to_owned).or(cancel.idempotency_key);
        cancel.seller_shares = self.earlier(Cancel::holds).share_out(&cancel);
        cancel.history.record(context.now, event).by(&request.author);
        cancel
    }

    pub(super) fn put_cancel(&mut self, cancel: Cancel) {
        match self.index_of(&cancel.id) {
            Some(index) => self.cancels[index] = cancel,
            None => self.cancels.push(cancel),
        }
    }
}

fn with_checked_account(
    request: &CancelRequest,
    policy: &Policy,
) -> Result<CancelRequest, Refusal> {
    let account = request.account.as_ref().map(|it| checked(it, policy)).transpose()?;
    Ok(CancelRequest { account, ..request.clone() })
}

/// The account with its bank spelt as PortOne spells it.
fn checked(account: &RefundAccount, policy: &Policy) -> Result<RefundAccount, Refusal> {
    let bank = codes::bank(&account.bank, &policy.extra_banks).map_err(|nearest| {
        let problem = format!("is not one of PortOne's bank codes; the nearest is {nearest}");
        Refusal::invalid("refundAccount.bank", problem)
    })?;
    if !account.number.contains(|c: char| c.is_ascii_digit()) {
        return Err(Refusal::invalid("refundAccount.number", "must hold digits"));
    }
    Ok(RefundAccount { bank: bank.to_owned(), ..account.clone() })
}
