//! Reasons to suspect that a refund was made already, where the gate cannot know.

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
        (failure.code == FailureCode::GatewayUnconfirmed).then(|| Doubt {
            id: format!("{}-{}", self.id, self.attempts.len()),
            kind: DoubtKind::GatewayUnconfirmed,
            amount: self.amount.total,
            at: *at,
        })
    }

    fn twin_doubt(&self, asking: &Cancel) -> Option<Doubt> {
        let same_content = self.id != asking.id && self.request_hash == asking.request_hash;
        let recent =
            self.completed_at().is_none_or(|at| asking.terms.accepted_at < at + TWIN_WINDOW);
        let told_apart = self.acknowledged.contains(asking.id.as_str());
        (same_content && self.holds() && recent && !told_apart).then(|| Doubt {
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
        // Whatever has gone back already, all that is left can go back only once.
        let doubts = if cancel.terms.all { Vec::new() } else { self.doubts(cancel) };
        if doubts.is_empty() {
            return Ok(());
        }
        let detail = format!(
            "payment {} may have been refunded for this already; check each of the doubts, then \
             send their ids in acknowledge",
            self.key()
        );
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
        let doubts = outside.chain(unconfirmed).chain(twins);
        doubts.filter(|doubt| !asking.acknowledged.contains(&doubt.id)).collect()
    }
}
