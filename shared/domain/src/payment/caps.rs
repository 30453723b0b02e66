//! The caps that keep a payment small. Failures that moved nothing never use them up (I14): such a
//! request counts for nothing, and is moved to an archive when the payment holds too many.

use super::{Cancel, CancelAttempt, Payment};
use crate::{
    attempt::MAX_ATTEMPTS,
    ids::CancelId,
    refusal::{Refusal, RefusalCode},
};

/// The most cancel requests of one payment that moved money, may yet, or may have.
pub const MAX_CANCELS: usize = 100;

/// Past the cap, so many more are let in if they take all that is left.
const ROOM_FOR_THE_REST: usize = 10;

/// One more than a commit adds, so that a payment which holds too many shrinks.
const ARCHIVED_AT_ONCE: usize = 2;

/// What a payment remembers of its archived requests.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Archive {
    pub requests: usize,
    /// The sum of their versions, so that the payment's version never falls.
    pub versions: u64,
}

impl Cancel {
    /// It failed, holds nothing, and leaves no doubt that money moved.
    fn is_spent(&self) -> bool {
        !self.holds() && !self.attempts.iter().any(CancelAttempt::is_unconfirmed)
    }
}

impl Payment {
    /// Every request that it has ever had.
    pub fn request_count(&self) -> usize {
        self.cancels.len() + self.head.archive.requests
    }

    /// Whether a request that the payment does not hold could be in its archive.
    pub fn may_have_archived(&self, id: &CancelId) -> bool {
        self.head.archive.requests > 0 && self.cancel(id).is_none()
    }

    /// Takes out spent requests while there are too many, for the caller to store elsewhere.
    pub fn archive_surplus(&mut self, keep: &CancelId) -> Vec<Cancel> {
        let surplus = self.cancels.len().saturating_sub(MAX_CANCELS).min(ARCHIVED_AT_ONCE);
        (0..surplus).filter_map(|_| self.archive_one(keep)).collect()
    }

    pub fn restore_from_archive(&mut self, cancel: Cancel) {
        let archive = &mut self.head.archive;
        archive.requests = archive.requests.saturating_sub(1);
        archive.versions = archive.versions.saturating_sub(cancel.history.version());
        let index = self.cancels.partition_point(|other| other.sequence < cancel.sequence);
        self.cancels.insert(index, cancel);
    }

    /// `accepted` is a new request, or the retry of a failed one.
    pub(super) fn require_room_for(&self, accepted: &Cancel) -> Result<(), Refusal> {
        let (id, key) = (&accepted.id, self.key());
        let unconfirmed = accepted.attempts.iter().filter(|it| it.is_unconfirmed()).count();
        if unconfirmed >= MAX_ATTEMPTS as usize {
            return Err(RefusalCode::LimitExceeded.because(format!(
                "request {id} has had {MAX_ATTEMPTS} attempts that the card processor left \
                 unconfirmed; make a new request"
            )));
        }
        let others = self.cancels.iter().filter(|it| it.id != *id && !it.is_spent()).count();
        let takes_the_rest = accepted.amount.total > 0 && accepted.amount == self.cancellable();
        let room = MAX_CANCELS + if takes_the_rest { ROOM_FOR_THE_REST } else { 0 };
        if others >= room && !accepted.terms.all {
            return Err(RefusalCode::LimitExceeded.because(format!(
                "payment {key} has had its {MAX_CANCELS} refunds; only all that is left can still go back"
            )));
        }
        Ok(())
    }

    /// A request whose send could still land (R5) goes last. Those whose ids Hanbeon itself uses stay.
    fn archive_one(&mut self, keep: &CancelId) -> Option<Cancel> {
        let spent = self.cancels.iter().enumerate().filter(|(_, it)| {
            it.is_spent() && it.id != *keep && !it.terms.all && !it.is_cancel_refund()
        });
        let could_land = |it: &Cancel| it.attempts.iter().any(CancelAttempt::is_unaccounted_for);
        let (index, _) = spent.min_by_key(|(_, it)| (could_land(it), it.terms.accepted_at))?;
        let cancel = self.cancels.remove(index);
        self.head.archive.requests += 1;
        self.head.archive.versions += cancel.history.version();
        Some(cancel)
    }
}
