//! Doubts: reasons to suspect that a refund was made already, although its request is no duplicate.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{Cancel, CancelState, FailureCode, Payment};
use crate::{
    gateway::CancellationStatus,
    refusal::{Doubt, DoubtKind, Refusal, RefusalCode},
};

/// How long a client may go on retrying a refund under new keys.
const TWIN_WINDOW: SignedDuration = SignedDuration::from_mins(10);

impl Cancel {
    /// The doubt that this request leaves when it ends unconfirmed. Each attempt leaves its own.
    pub(super) fn unconfirmed_doubt(&self) -> Option<Doubt> {
        let CancelState::Failed { at, failure } = &self.state else { return None };
        let at = match self.withdrawal {
            Some(withdrawal) => withdrawal.unconfirmed_at,
            None => (failure.code == FailureCode::GatewayUnconfirmed).then_some(*at),
        };
        Some(Doubt {
            id: format!("{}-{}", self.id, self.attempts_made()),
            kind: DoubtKind::GatewayUnconfirmed,
            amount: self.amount.total,
            at: at?,
        })
    }

    /// The doubt that this request raises for another with the same content and another key.
    fn twin_doubt(&self, asking: &Cancel) -> Option<Doubt> {
        let same_content = self.id != asking.id && self.request_hash == asking.request_hash;
        let recent = match self.state {
            CancelState::Completed { at } | CancelState::Failed { at, .. } => {
                asking.terms.accepted_at < at + TWIN_WINDOW
            }
            _ => true,
        };
        let told_apart = self.acknowledged.contains(asking.id.as_str());
        // A client that retries under new keys must not undo a withdrawal, unless it has a new account.
        let is_withdrawn = self.withdrawal.is_some() && self.terms.payout == asking.terms.payout;
        (same_content && (self.holds() || is_withdrawn) && recent && !told_apart).then(|| Doubt {
            id: self.id.to_string(),
            kind: DoubtKind::SameContent,
            amount: self.amount.total,
            at: self.terms.accepted_at,
        })
    }
}

impl Payment {
    /// Keeps those of `ids` that name a doubt, and refuses if any doubt is left. An id that names
    /// none is dropped, so that no doubt can be acknowledged before it has arisen.
    pub(super) fn acknowledge(
        &self,
        cancel: &mut Cancel,
        ids: &BTreeSet<String>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let answered: Vec<_> = self
            .doubts(cancel)
            .into_iter()
            .map(|doubt| doubt.id)
            .filter(|id| ids.contains(id))
            .collect();
        if !answered.is_empty() {
            let detail = format!("{} possible duplicates", answered.len());
            cancel.history.record(now, "ACKNOWLEDGED").detail(detail);
            cancel.acknowledged.extend(answered);
        }
        self.require_no_doubt(cancel)
    }

    pub(super) fn require_no_doubt(&self, cancel: &Cancel) -> Result<(), Refusal> {
        let mut doubts = self.doubts(cancel);
        // Whatever has gone back already, all that is left can go back only once.
        doubts.retain(|doubt| !cancel.terms.all || doubt.kind == DoubtKind::Withdrawn);
        if cancel.is_cancel_refund() {
            // Its subscription has counted the refunds that are known to have been made (I12).
            doubts.retain(|it| {
                matches!(it.kind, DoubtKind::GatewayUnconfirmed | DoubtKind::Withdrawn)
            });
        }
        if doubts.is_empty() {
            return Ok(());
        }
        let cause = match doubts.iter().all(|doubt| doubt.kind == DoubtKind::Withdrawn) {
            true => format!("request {} was withdrawn", cancel.id),
            false => format!("payment {} may have been refunded for this already", self.key()),
        };
        let detail =
            format!("{cause}; check each of the doubts, then send their ids in acknowledge");
        Err(Refusal { doubts, ..RefusalCode::PossibleDuplicate.because(detail) })
    }

    pub(super) fn is_acknowledged(&self, doubt: &Doubt) -> bool {
        self.cancels.iter().any(|cancel| cancel.acknowledged.contains(&doubt.id))
    }

    fn doubts(&self, asking: &Cancel) -> Vec<Doubt> {
        let outside = (self.externals.iter().map(|external| &external.cancellation))
            .filter(|seen| seen.status != CancellationStatus::Failed)
            .map(|seen| Doubt {
                id: seen.id.to_string(),
                kind: DoubtKind::ExternalCancellation,
                amount: seen.amount.total,
                at: seen.at,
            })
            .filter(|doubt| !self.is_acknowledged(doubt));
        // Another request's word does not clear a blind retry of the unconfirmed one itself.
        let unconfirmed = self.cancels.iter().filter_map(|cancel| {
            let doubt = cancel.unconfirmed_doubt()?;
            (cancel.id == asking.id || !self.is_acknowledged(&doubt)).then_some(doubt)
        });
        let twins = self.cancels.iter().filter_map(|cancel| cancel.twin_doubt(asking));
        let withdrawn = self.cancel(&asking.id).and_then(Cancel::withdrawn_doubt);
        let doubts = outside.chain(unconfirmed).chain(twins).chain(withdrawn);
        doubts.filter(|doubt| !asking.acknowledged.contains(&doubt.id)).collect()
    }
}
