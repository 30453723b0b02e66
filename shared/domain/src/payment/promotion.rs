//! Payments that a PortOne promotion paid part of.
//!
//! A refund is asked for at the order's prices, and less cash goes back. PortOne does not say which
//! of the two its books and its balance check count, so nothing here depends on that: the ledger is
//! kept at the order's prices, and the balance is stated one way and, if that is refused, the other.

use std::borrow::Cow;

use super::{Ledger, Payment, ownership::Owner};
use crate::{
    gateway::{Cancellation, CancellationStatus, ErrorKind, PaymentBooks},
    money::TaxSplit,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Promotion {
    pub discount: i64,
    /// What PortOne's books show as cancelled, counted their way.
    pub cancelled_at_portone: i64,
    /// The balance is stated as the cash that is left, and not at the order's prices.
    pub states_cash: bool,
}

impl Ledger {
    /// `made` is PortOne's record of a refund of `amount`.
    pub(super) fn count_refund(&mut self, amount: TaxSplit, made: &Cancellation) {
        self.cancelled = self.cancelled + amount;
        if let Some(promotion) = &mut self.promotion {
            promotion.cancelled_at_portone += made.amount.total;
        }
    }

    pub(super) fn follow_promotion(&mut self, books: &PaymentBooks) {
        self.promotion = (books.discount > 0).then(|| Promotion {
            discount: books.discount,
            cancelled_at_portone: books.cancelled.total,
            states_cash: self.promotion.is_some_and(|known| known.states_cash),
        });
    }

    fn balance_under(&self, promotion: Promotion) -> i64 {
        let left = match promotion.states_cash {
            true => self.total.total - promotion.discount - promotion.cancelled_at_portone,
            false => self.total.total - self.cancelled.total.max(promotion.cancelled_at_portone),
        };
        left.max(0)
    }
}

impl Payment {
    /// The part of the price that a promotion paid.
    pub fn discount(&self) -> i64 {
        self.paid().and_then(|ledger| ledger.promotion).map_or(0, |promotion| promotion.discount)
    }

    /// What PortOne will compare `currentCancellableAmount` with, as far as Hanbeon knows.
    pub(super) fn expected_balance(&self) -> i64 {
        let under_promotion = self.paid().and_then(|it| Some(it.balance_under(it.promotion?)));
        under_promotion.unwrap_or(self.balance().total)
    }

    /// PortOne shows only the cash of an outside refund, and not what it was at the order's prices.
    pub(super) fn balance_is_a_guess(&self) -> bool {
        let states_cash = self.paid().and_then(|it| it.promotion).is_some_and(|it| it.states_cash);
        let mut outside = self.externals.iter().map(|external| &external.cancellation);
        states_cash && outside.any(|made| made.status == CancellationStatus::Succeeded)
    }

    /// If PortOne called a balance stale that a lookup shows to be current, it counts the other way.
    pub(super) fn try_other_way_of_counting(&mut self) {
        let (Some(ledger), Some(cancel)) = (self.paid(), self.blocker()) else { return };
        let (Some(present), Some(refused)) = (ledger.promotion, cancel.open_attempt()) else {
            return;
        };
        let other = Promotion { states_cash: !present.states_cash, ..present };
        let is_worth_trying = refused.sent.error_kind() == Some(ErrorKind::StaleBalance)
            && refused.balance == ledger.balance_under(present)
            && cancel.present_attempts().all(|it| it.balance != ledger.balance_under(other));
        if is_worth_trying && let Some(ledger) = &mut self.head.ledger {
            ledger.promotion = Some(other);
        }
    }

    /// The books with each cancellation at the order's prices. Ours are worth what was asked for.
    /// An outside one is taken as it is shown, except that the last gets what is missing from a
    /// payment that is wholly cancelled. Not while one is unclear: if ours, it is worth more than shown.
    pub(super) fn at_order_prices<'a>(&self, books: &'a PaymentBooks) -> Cow<'a, PaymentBooks> {
        if books.discount == 0 {
            return Cow::Borrowed(books);
        }
        let mut books = books.clone();
        let (mut outside, mut is_clear) = (Vec::new(), true);
        for (index, seen) in books.cancellations.iter_mut().enumerate() {
            let known = self.external(seen).filter(|it| it.cancellation.status == seen.status);
            match self.owner_of(seen) {
                Owner::Attempt { cancel, attempt } => {
                    seen.amount = self.cancels[cancel].attempts[attempt].amount;
                }
                Owner::Outside if seen.status == CancellationStatus::Succeeded => {
                    seen.amount = known.map_or(seen.amount, |known| known.cancellation.amount);
                    outside.push((seen.at, index));
                }
                Owner::Unclear => is_clear &= seen.status == CancellationStatus::Failed,
                Owner::Outside => {}
            }
        }
        let made =
            books.cancellations.iter().filter(|it| it.status == CancellationStatus::Succeeded);
        books.cancelled = made.map(|seen| seen.amount).sum::<TaxSplit>().min_of_parts(books.total);
        if books.is_fully_cancelled {
            if let Some((_, last)) = outside.into_iter().max().filter(|_| is_clear) {
                let last = &mut books.cancellations[last].amount;
                *last = *last + books.total.saturating_sub(books.cancelled);
            }
            books.cancelled = books.total;
        }
        Cow::Owned(books)
    }
}
