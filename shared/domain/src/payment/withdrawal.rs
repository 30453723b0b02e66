//! Taking back a request that is not at PortOne, because it was wrong or was paid another way.

use jiff::Timestamp;

use super::{Cancel, CancelState, Failure, FailureCode, Payment};
use crate::{
    history::Remark,
    ids::CancelId,
    money::TaxSplit,
    refusal::{Doubt, DoubtKind, Refusal, RefusalCode},
};

/// Kept until the request is retried, also while R5 has reopened it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Withdrawal {
    /// The request's version then. It is in the doubt's id, so that acknowledging one withdrawal
    /// does not acknowledge the next.
    pub version: u64,
    pub settled_elsewhere: bool,
    /// When it had failed as unconfirmed, if it had. That doubt outlasts the withdrawal.
    pub unconfirmed_at: Option<Timestamp>,
}

/// What the caller says about the customer's money.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Settlement {
    Unstated,
    NotPaid,
    /// The customer got it outside PortOne, so it must never be refunded again.
    Elsewhere,
}

impl Withdrawal {
    pub(super) fn failure(self) -> Failure {
        FailureCode::Withdrawn.because(match self.settled_elsewhere {
            true => "the request was withdrawn, since the customer got the money outside PortOne",
            false => "the request was withdrawn",
        })
    }
}

impl Cancel {
    /// It has failed at PortOne, and yet its units and its amount are used.
    pub fn is_settled_elsewhere(&self) -> bool {
        self.failure().is_some() && self.withdrawal.is_some_and(|it| it.settled_elsewhere)
    }

    /// Failed, and nobody has said that this is as it should be.
    pub fn unattended_failure_at(&self) -> Option<Timestamp> {
        self.failed_at().filter(|_| self.withdrawal.is_none())
    }

    /// Stops a duplicate that arrives late from reviving the request.
    pub(super) fn withdrawn_doubt(&self) -> Option<Doubt> {
        Some(Doubt {
            id: format!("{}{}", self.withdrawn_doubt_prefix(), self.withdrawal?.version),
            kind: DoubtKind::Withdrawn,
            amount: self.amount.total,
            at: self.failed_at()?,
        })
    }

    fn withdrawn_doubt_prefix(&self) -> String {
        format!("{}-withdrawn-", self.id)
    }

    fn withdraw(&mut self, settlement: Settlement, remark: Remark, now: Timestamp) {
        let settled_elsewhere = settlement == Settlement::Elsewhere;
        let unconfirmed_at = self.unconfirmed_doubt().map(|doubt| doubt.at);
        let event = if settled_elsewhere { "SETTLED_ELSEWHERE" } else { "WITHDRAWN" };
        self.history.record(now, event).with_remark(remark);
        let withdrawal =
            Withdrawal { version: self.history.version(), settled_elsewhere, unconfirmed_at };
        let earlier_withdrawals = self.withdrawn_doubt_prefix();
        self.acknowledged.retain(|id| !id.starts_with(&earlier_withdrawals));
        self.withdrawal = Some(withdrawal);
        self.state = CancelState::Failed { at: now, failure: withdrawal.failure() };
    }
}

impl Payment {
    /// A repeat changes nothing, but its note is kept.
    pub fn withdraw(
        &mut self,
        id: &CancelId,
        settlement: Settlement,
        remark: Remark,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let index = self.require_index(id)?;
        let cancel = &self.cancels[index];
        let refuse = |code: RefusalCode, why: &str| {
            Err(code.because(format!("request {id} {why}")).about(id))
        };
        match (&cancel.state, cancel.withdrawal, settlement) {
            (CancelState::Completed { .. }, ..) => {
                return refuse(RefusalCode::WrongStatus, "is COMPLETED: its money has gone back");
            }
            (CancelState::AtGateway | CancelState::NeedsReview { .. }, ..) => {
                let why = "is at PortOne, or may be; it can be withdrawn only if it fails";
                return refuse(RefusalCode::CancelInProgress, why);
            }
            (_, Some(Withdrawal { settled_elsewhere: true, .. }), Settlement::NotPaid) => {
                let why = "was settled outside PortOne, which cannot be taken back";
                return refuse(RefusalCode::WrongStatus, why);
            }
            (
                _,
                None | Some(Withdrawal { settled_elsewhere: false, .. }),
                Settlement::Elsewhere,
            ) => {
                self.require_still_free(index)?;
            }
            (_, None, _) => {}
            (_, Some(_), _) => {
                self.cancels[index].history.add_note(now, remark);
                return Ok(());
            }
        }
        self.cancels[index].withdraw(settlement, remark, now);
        if settlement == Settlement::Elsewhere {
            self.share_out_again(index, Cancel::holds);
        }
        self.forget_spent_accounts();
        Ok(())
    }

    /// What customers got outside PortOne. PortOne's balance still holds it.
    pub fn settled_elsewhere(&self) -> TaxSplit {
        self.cancels.iter().filter(|it| it.is_settled_elsewhere()).map(|it| it.amount).sum()
    }

    /// Since the request failed, others may have refunded what it was for.
    fn require_still_free(&self, index: usize) -> Result<(), Refusal> {
        let mut without_it = self.clone();
        let cancel = without_it.cancels.remove(index);
        without_it.require_units_free(&cancel.claims, Cancel::holds)?;
        without_it.require_fit(cancel.amount, without_it.cancellable())?;
        without_it.require_bearers_have(&cancel, Cancel::holds)
    }
}
