//! What a caller asks to have refunded, and when two such requests are the same one.

use std::collections::{BTreeMap, BTreeSet};

use super::{Cancel, Payment};
use crate::{
    gateway::{PromotionOption, RefundAccount, Requester},
    history::Author,
    ids::{CancelId, ItemId, MerchantId, PaymentKey},
    money::TaxSplit,
    refusal::Refusal,
    text::{derived_id, sha256_hex},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CancelRequest {
    pub target: Target,
    /// The merchant whose share alone the target's deduction comes off.
    pub deducted_from: Option<MerchantId>,
    /// A new request that would refund another amount is refused.
    pub expected_amount: Option<i64>,
    /// A key that came with a target that needs none. It is only passed on, in events.
    pub idempotency_key: Option<String>,
    pub reason: String,
    pub requester: Option<Requester>,
    pub promotion: Option<PromotionOption>,
    pub account: Option<RefundAccount>,
    pub vat: Option<i64>,
    pub refund_email: Option<String>,
    pub acknowledge: BTreeSet<String>,
    pub author: Author,
}

impl CancelRequest {
    /// With none of the optional fields.
    pub fn new(target: Target, reason: String, author: Author) -> Self {
        Self {
            target,
            deducted_from: None,
            expected_amount: None,
            idempotency_key: None,
            reason,
            requester: None,
            promotion: None,
            account: None,
            vat: None,
            refund_email: None,
            acknowledge: BTreeSet::new(),
            author,
        }
    }

    /// Too short to give the address away, and long enough to notice another.
    pub(super) fn email_digest(&self, id: &CancelId) -> Option<String> {
        let email = self.refund_email.as_ref()?.to_lowercase();
        Some(sha256_hex(&format!("{id}\n{email}"))[..6].to_owned())
    }
}

/// Whole lines and what is left can be refunded only once, so their content identifies them. Units and
/// amounts can rightly be refunded twice, so the caller's key does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    Lines {
        ids: BTreeSet<ItemId>,
        deduction: i64,
    },
    All,
    /// The same request as `All`, with something left to the shop.
    AllBut {
        deduction: i64,
        keep_deductions: bool,
    },
    Units {
        key: String,
        units: BTreeMap<ItemId, i64>,
        deduction: i64,
    },
    Amount {
        key: String,
        amount: i64,
        tax_free: Option<i64>,
    },
    /// An amount that one line or one merchant bears.
    AmountOf {
        key: String,
        amount: i64,
        tax_free: Option<i64>,
        bearer: Bearer,
    },
    /// What is left of these lines.
    Remaining {
        ids: BTreeSet<ItemId>,
        deduction: i64,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Bearer {
    Line(ItemId),
    Merchant(MerchantId),
}

/// The hash of a request for whole lines: SHA-256 of the payment key and the sorted ids.
pub fn request_hash(payment: &PaymentKey, ids: &BTreeSet<ItemId>) -> String {
    sha256_hex(&format!("{payment}{}", listed(ids)))
}

fn listed(ids: &BTreeSet<ItemId>) -> String {
    ids.iter().map(ItemId::as_str).collect::<Vec<_>>().join(",")
}

/// The gate of a request that its `Idempotency-Key` identifies.
pub fn keyed_gate(key: &str) -> String {
    format!("KEY#{}", sha256_hex(key))
}

pub(super) struct Identity {
    pub id: CancelId,
    /// Unique within the payment: the row that the conditional put creates.
    pub gate: String,
    pub hash: String,
}

impl Payment {
    pub(super) fn identify(&self, target: &Target) -> Result<Identity, Refusal> {
        let payment = self.key();
        // The other forms use characters that no id holds, so no two forms share a hash.
        let hash_of = |content: String| sha256_hex(&format!("{payment}{content}"));
        let of_amount = |amount, tax_free, bearer| {
            let TaxSplit { total, tax_free } = self.with_tax(amount, tax_free, bearer)?;
            let bearer = match bearer {
                Some(Bearer::Line(id)) => format!("@{id}"),
                Some(Bearer::Merchant(id)) => format!("~{id}"),
                None => String::new(),
            };
            Ok::<_, Refusal>(hash_of(format!("={total}/{tax_free}{bearer}")))
        };
        let hash = match target {
            Target::Lines { ids, .. } => request_hash(payment, ids),
            Target::All | Target::AllBut { .. } => hash_of("*".to_owned()),
            Target::Remaining { ids, .. } => hash_of(format!("*{}", listed(ids))),
            Target::Units { units, .. } => {
                let units: Vec<_> =
                    units.iter().map(|(id, count)| format!("{id}*{count}")).collect();
                hash_of(units.join(","))
            }
            Target::Amount { amount, tax_free, .. } => of_amount(*amount, *tax_free, None)?,
            Target::AmountOf { amount, tax_free, bearer, .. } => {
                of_amount(*amount, *tax_free, Some(bearer))?
            }
        };
        let gate = target.key().map_or_else(|| hash.clone(), keyed_gate);
        Ok(Identity { id: CancelId(derived_id("cr_", &[payment.as_str(), &gate])), gate, hash })
    }

    /// What a request asked for, if its record holds enough to ask for the same again. The record
    /// does not name its form, so each is tried until one gives its identity.
    pub fn target_of(&self, cancel: &Cancel) -> Option<Target> {
        let (terms, deduction) = (&cancel.terms, cancel.terms.deduction);
        let lines = cancel.claims.iter().map(|claim| self.lines()[claim.line].id.clone());
        let ids: BTreeSet<_> = lines.collect();
        let mut forms = vec![
            Target::AllBut { deduction, keep_deductions: terms.keeps_deductions },
            Target::Lines { ids: ids.clone(), deduction },
            Target::Remaining { ids, deduction },
        ];
        if let Some(key) = cancel.idempotency_key.clone() {
            let units = self.claimed_items(cancel).map(|(id, count)| (id.clone(), count)).collect();
            forms.push(Target::Units { key: key.clone(), units, deduction });
            let (amount, tax_free) = (cancel.amount.total, Some(cancel.amount.tax_free));
            let line = self.goodwill_item(cancel).cloned().map(Bearer::Line);
            forms.push(match line.or(terms.borne_by.clone().map(Bearer::Merchant)) {
                Some(bearer) => Target::AmountOf { key, amount, tax_free, bearer },
                None => Target::Amount { key, amount, tax_free },
            });
        }
        forms.into_iter().find(|target| {
            self.identify(target)
                .is_ok_and(|it| it.id == cancel.id && it.hash == cancel.request_hash)
        })
    }

    /// The tax-free share may be left out only where what bears the amount leaves one possibility.
    pub(super) fn with_tax(
        &self,
        total: i64,
        tax_free: Option<i64>,
        bearer: Option<&Bearer>,
    ) -> Result<TaxSplit, Refusal> {
        let (paid, what) = match bearer {
            Some(Bearer::Line(id)) => (self.lines()[self.find_line(id)?].amount, "the item"),
            Some(Bearer::Merchant(id)) => (self.charged().get(id), "the merchant's part"),
            None => (self.paid_total(), "the payment"),
        };
        let tax_free = match tax_free {
            Some(tax_free) => tax_free,
            None if paid.tax_free == 0 || total == 0 => 0,
            None if paid.taxable() == 0 => total,
            None => {
                let problem = format!("is required, because {what} is partly tax-free");
                return Err(Refusal::invalid("taxFreeAmount", problem));
            }
        };
        Ok(TaxSplit { total, tax_free })
    }
}

impl Target {
    /// The `Idempotency-Key`, if that is what identifies it.
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Units { key, .. } | Self::Amount { key, .. } | Self::AmountOf { key, .. } => {
                Some(key)
            }
            Self::Lines { .. } | Self::All | Self::AllBut { .. } | Self::Remaining { .. } => None,
        }
    }

    pub(super) fn borne_by(&self) -> Option<&MerchantId> {
        match self {
            Self::AmountOf { bearer: Bearer::Merchant(merchant), .. } => Some(merchant),
            _ => None,
        }
    }

    pub(super) fn deduction(&self) -> i64 {
        match self {
            Self::Lines { deduction, .. }
            | Self::Units { deduction, .. }
            | Self::Remaining { deduction, .. }
            | Self::AllBut { deduction, .. } => *deduction,
            Self::All | Self::Amount { .. } | Self::AmountOf { .. } => 0,
        }
    }

    pub(super) fn is_all(&self) -> bool {
        matches!(self, Self::All | Self::AllBut { .. })
    }

    pub(super) fn keeps_deductions(&self) -> bool {
        matches!(self, Self::AllBut { keep_deductions: true, .. })
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::{
        money::Currency,
        payment::{Ledger, LedgerStatus},
    };

    fn hash(ids: &[&str]) -> String {
        request_hash(&"p_123".parse().unwrap(), &ids.iter().map(|id| id.parse().unwrap()).collect())
    }

    #[test]
    fn the_hash_covers_the_ids_in_numeric_order_with_commas() {
        assert_eq!(hash(&["5", "2", "9", "2"]), sha256_hex("p_1232,5,9"));
        assert_eq!(hash(&["10", "9"]), sha256_hex("p_1239,10"));
        assert_ne!(hash(&["1", "23"]), hash(&["12", "3"]));
    }

    #[test]
    fn an_implied_tax_free_share_is_the_same_content_as_a_stated_one() {
        let (mut payment, total) =
            (Payment::new("p".parse().unwrap()), TaxSplit::from_parts(0, 500));
        payment.head.ledger =
            Some(Ledger::new(LedgerStatus::Paid, Timestamp::UNIX_EPOCH, total, Currency::krw()));
        let hash = |tax_free| {
            let target = Target::Amount { key: "claim-1".to_owned(), amount: 100, tax_free };
            payment.identify(&target).unwrap().hash
        };
        assert_eq!([hash(None), hash(Some(100))], [(); 2].map(|()| sha256_hex("p=100/100")));
    }
}
