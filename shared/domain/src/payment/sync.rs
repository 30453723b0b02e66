//! I7: brings a payment in line with PortOne's books, whoever looked them up and however stale
//! they are. Applying the same lookup again changes nothing.

use jiff::Timestamp;

use super::{
    Ledger, LedgerStatus, Payment,
    disputes::was_opened_at,
    ownership::{Owner, progress_of},
};
use crate::{
    attempt::LANDING_TIME,
    gateway::{BooksStatus, Cancellation, CancellationStatus, Channel, PaymentBooks},
    ids::CancellationId,
    money::{Money, TaxSplit},
    policy::Context,
    refusal::RefusalCode,
};

/// Keeps a commit within the store's limit when a lookup holds a long list of news.
const MAX_CHANGES_AT_ONCE: usize = 8;

/// As many as the requests that could have made them.
const MAX_UNATTRIBUTED: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lookup {
    /// `None` if PortOne knows no such payment.
    pub books: Option<PaymentBooks>,
    /// When a lookup of this one payment began. Lists lag more, so they prove no absence (R3).
    pub began_at: Option<Timestamp>,
    /// What the webhook that prompted it said.
    pub announced: WebhookEvent,
    /// When the webhook says that it happened.
    pub announced_at: Option<Timestamp>,
}

impl Lookup {
    pub fn of_one(books: Option<PaymentBooks>, began_at: Timestamp) -> Self {
        Self { books, began_at: Some(began_at), announced: WebhookEvent::Other, announced_at: None }
    }

    pub fn listed(books: PaymentBooks) -> Self {
        Self {
            books: Some(books),
            began_at: None,
            announced: WebhookEvent::Other,
            announced_at: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Progress {
    Done,
    /// Commit, then apply the same lookup again.
    Partial,
}

/// What a webhook says has happened.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WebhookEvent {
    Paid,
    Failed,
    Cancelled(Option<CancellationId>),
    CancelRequested(Option<CancellationId>),
    Disputed,
    DisputeResolved,
    Other,
}

impl Lookup {
    /// Whether the books show what the webhook announced. A webhook can beat the lookup that it prompts.
    fn shows_announcement(&self, books: &PaymentBooks) -> bool {
        let status_of = |id: &Option<CancellationId>| {
            let named =
                books.cancellations.iter().filter(|it| id.as_ref().is_none_or(|id| it.id == *id));
            named.max_by_key(|it| progress_of(it)).map(|it| it.status)
        };
        let is_unlisted = books.cancelled.total > 0 && books.disputes.is_empty();
        match &self.announced {
            WebhookEvent::Paid => books.status == BooksStatus::Paid,
            WebhookEvent::Failed => books.status != BooksStatus::Waiting,
            WebhookEvent::Cancelled(id) => {
                status_of(id).is_some_and(|status| status != CancellationStatus::Requested)
            }
            WebhookEvent::CancelRequested(id) => status_of(id).is_some(),
            WebhookEvent::Disputed | WebhookEvent::DisputeResolved if is_unlisted => true,
            WebhookEvent::Disputed => (books.disputes.iter())
                .any(|dispute| self.announced_at.is_none_or(|at| was_opened_at(dispute, at))),
            WebhookEvent::DisputeResolved => books.disputes.iter().any(|dispute| dispute.resolved),
            WebhookEvent::Other => true,
        }
    }
}

impl Payment {
    pub fn sync(&mut self, lookup: &Lookup, context: &Context) -> Progress {
        let Some(books) = &lookup.books else {
            self.note_absence(context.now);
            return Progress::Done;
        };
        if let Some(refusal) = context.policy.refusal_if_foreign(books) {
            if refusal.code == RefusalCode::WrongChannel {
                self.note_wrong_channel(books, context);
            }
            return Progress::Done;
        }
        let now = context.now;
        self.head.unknown_status = books.unknown_status.clone();
        self.follow_status(books, now);
        if !lookup.shows_announcement(books) {
            self.poll_for(LANDING_TIME, now);
        }
        if books.status != BooksStatus::Paid {
            return Progress::Done;
        }
        self.follow_disputes(books, lookup, now);
        if self.knows_more_than(books) {
            return Progress::Done;
        }
        let progress = self.follow_cancellations(books, lookup.began_at, now);
        self.forget_spent_accounts();
        progress
    }

    /// A stack on the test channel shares its store with real traffic, which is not its business.
    fn note_wrong_channel(&mut self, books: &PaymentBooks, context: &Context) {
        let matters = context.policy.channel == Channel::Live || self.registration.is_some();
        if matters && books.status == BooksStatus::Paid {
            let paid = Money { amount: books.total.total, currency: books.currency.clone() };
            self.head.wrong_channel =
                Some(paid).filter(|_| !books.is_fully_cancelled && books.cancelled != books.total);
            self.head.watch = None;
        }
    }

    fn follow_status(&mut self, books: &PaymentBooks, now: Timestamp) {
        let standing = LedgerStatus::from(books.status);
        let is_news =
            self.head.ledger.as_ref().is_none_or(|known| match (known.standing, standing) {
                (LedgerStatus::Paid, _) => known.is_free && standing == LedgerStatus::Paid,
                (_, LedgerStatus::Paid) | (LedgerStatus::Waiting, LedgerStatus::Failed) => true,
                (known_standing, _) => {
                    known_standing != standing && books.status_changed_at > known.since
                }
            });
        if !is_news {
            return;
        }
        let since = books.paid_at.unwrap_or(books.status_changed_at);
        let ledger = Ledger::new(standing, since, books.total, books.currency.clone());
        self.head.ledger = Some(Ledger { processor: books.processor.clone(), ..ledger });
        let event = match standing {
            LedgerStatus::Waiting => "AWAITING_PAYMENT",
            LedgerStatus::Failed => "PAYMENT_FAILED",
            LedgerStatus::Paid => {
                self.head.watch = None;
                "PAID"
            }
        };
        self.head.history.record(now, event);
    }

    /// C3: a lookup older than what is known already says nothing. Nor does one that counts a
    /// cancellation without listing any. Failed ones need not be listed.
    pub(super) fn knows_more_than(&self, books: &PaymentBooks) -> bool {
        let is_stale = |known: &Cancellation| match books
            .cancellations
            .iter()
            .find(|seen| seen.id == known.id)
        {
            Some(seen) => progress_of(seen) < progress_of(known),
            None => known.status != CancellationStatus::Failed,
        };
        let lists_none = books.cancellations.iter().all(|s| s.status == CancellationStatus::Failed);
        (books.cancelled.total > 0 && lists_none) || self.known_cancellations().any(is_stale)
    }

    fn follow_cancellations(
        &mut self,
        books: &PaymentBooks,
        looked_up_at: Option<Timestamp>,
        now: Timestamp,
    ) -> Progress {
        let mut changes = 0;
        // With sellers, one request alone can move a counter for each of them.
        let per_request = if self.has_sellers() { MAX_CHANGES_AT_ONCE } else { 1 };
        self.head.has_unrecorded_cancellations = true;
        if let Some(ledger) = self.head.ledger.as_mut().filter(|it| it.promotion.is_none()) {
            ledger.follow_promotion(books);
        }
        // Ours first: an attempt that is traced is no candidate for the others.
        for seen in &books.cancellations {
            if let Owner::Attempt { cancel, attempt } = self.owner_of(seen) {
                changes += per_request * usize::from(self.attribute(cancel, attempt, seen, now));
            }
            if changes >= MAX_CHANGES_AT_ONCE {
                return Progress::Partial;
            }
        }
        let priced = self.at_order_prices(books);
        self.head.unattributed.clear();
        for seen in &priced.cancellations {
            match self.owner_of(seen) {
                Owner::Outside => changes += usize::from(self.record_external(seen, None, now)),
                Owner::Unclear if seen.status != CancellationStatus::Failed => {
                    self.head
                        .unattributed
                        .push(Cancellation { reason: String::new(), ..seen.clone() });
                }
                Owner::Unclear | Owner::Attempt { .. } => {}
            }
            self.head.unattributed.truncate(MAX_UNATTRIBUTED);
            if changes >= MAX_CHANGES_AT_ONCE {
                return Progress::Partial;
            }
        }
        let unclear = self.head.unattributed.first().map(|seen| seen.id.clone());
        if unclear.is_none() {
            self.accept_balance(books, priced.cancelled);
        }
        let balance = self.expected_balance();
        for cancel in &mut self.cancels {
            let before = cancel.history.version();
            match &unclear {
                Some(unclear) => cancel.begin_review(unclear, now),
                None => {
                    cancel.end_review(now);
                    cancel.end_fruitless_attempt(balance, looked_up_at, now);
                }
            }
            changes += per_request * usize::from(cancel.history.version() != before);
            if changes >= MAX_CHANGES_AT_ONCE {
                return Progress::Partial;
            }
        }
        Progress::Done
    }

    /// C3: every cancellation has its owner, so PortOne's balance is taken, even a higher one.
    fn accept_balance(&mut self, books: &PaymentBooks, cancelled: TaxSplit) {
        let Some(ledger) = &mut self.head.ledger else { return };
        ledger.cancelled = cancelled;
        // PortOne reports only on the latest transfer, which says nothing of the earlier ones.
        let made =
            books.cancellations.iter().filter(|it| it.status == CancellationStatus::Succeeded);
        if let Some(latest) = made.max_by_key(|made| made.at) {
            ledger.undelivered.retain(|id| *id != latest.id);
            ledger.undelivered.extend(books.refund_undelivered.then(|| latest.id.clone()));
        }
        ledger.processor = books.processor.clone().or(ledger.processor.take());
        ledger.follow_promotion(books);
        self.head.has_unrecorded_cancellations = false;
        self.try_other_way_of_counting();
    }
}
