//! Movements of money as the journal keeps them, and their totals.

use jiff::Timestamp;

use crate::{
    ids::{CancelId, CancellationId, MerchantId, PaymentKey, SubscriptionId},
    money::{Currency, TaxSplit},
};

/// One merchant's part of a movement: what it took of a charge, or gave back in a refund.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Share {
    pub merchant: MerchantId,
    /// Negative for a merchant that an earlier refund had taken too much from.
    pub amount: TaxSplit,
}

/// A charge or a refund, with all that a list shows of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Movement {
    pub payment: PaymentKey,
    /// By PortOne's books.
    pub at: Timestamp,
    pub currency: Currency,
    pub subscription: Option<SubscriptionId>,
    /// `None` for the payment's charge.
    pub refund: Option<Refund>,
    /// One for each merchant, by id. They add up to the movement (I10).
    pub shares: Vec<Share>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refund {
    pub cancellation: CancellationId,
    /// `None` if it was made outside Hanbeon.
    pub request: Option<CancelId>,
    pub reason: String,
}
