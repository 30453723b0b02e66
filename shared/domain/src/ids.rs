//! Identifiers. Each is checked when it is made, so the rest of the code can put it in a key.

use std::{cmp::Ordering, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// What an identifier must look like.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("must be {0}")]
pub struct InvalidId(&'static str);

fn check_slug(text: &str) -> Result<(), InvalidId> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.:-".contains(&byte);
    let valid = (1..=64).contains(&text.len()) && text.bytes().all(allowed);
    valid.then_some(()).ok_or(InvalidId("1 to 64 of A-Z a-z 0-9 _ . : -"))
}

/// PortOne sets no rule for its ids. These end up in URL paths, where dots would navigate.
fn check_opaque(text: &str) -> Result<(), InvalidId> {
    let valid = (1..=200).contains(&text.len())
        && !text.chars().any(char::is_control)
        && !matches!(text, "." | "..");
    valid
        .then_some(())
        .ok_or(InvalidId("1 to 200 bytes without control characters, and not . or .."))
}

macro_rules! identifier {
    ($(#[$doc:meta])* $name:ident, $check:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(pub(crate) String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidId;

            fn try_from(text: String) -> Result<Self, InvalidId> {
                $check(&text).map(|()| Self(text))
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    };
}

identifier!(
    /// PortOne's `paymentId`.
    PaymentKey,
    check_opaque
);
identifier!(
    /// PortOne's id of a cancellation, whoever made it.
    CancellationId,
    check_opaque
);
identifier!(
    /// Hanbeon's id of a cancel request.
    CancelId,
    check_slug
);
identifier!(ScheduleId, check_opaque);
identifier!(MerchantId, check_slug);
identifier!(SubscriptionId, check_slug);
identifier!(PlanId, check_slug);
identifier!(CouponId, check_slug);
identifier!(IncidentId, check_slug);

impl Default for MerchantId {
    fn default() -> Self {
        Self("default".to_owned())
    }
}

/// A line of an order. Integers sort by value and come first; the rest sort by bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ItemId(String);

impl ItemId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The digits of an integer in its one spelling: `5` and `-5`, but not `05` or `-0`.
    fn digits(&self) -> Option<&str> {
        let digits = self.0.strip_prefix('-').unwrap_or(&self.0);
        let numeric = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        (numeric && (self.0 == "0" || !digits.starts_with('0'))).then_some(digits)
    }

    /// Compares digit strings rather than parsing them, since an id may have 64 digits.
    fn cmp_as_integers(&self, other: &Self) -> Option<Ordering> {
        let (mine, theirs) = (self.digits()?, other.digits()?);
        let by_size = (mine.len(), mine).cmp(&(theirs.len(), theirs));
        Some(match (self.0.starts_with('-'), other.0.starts_with('-')) {
            (false, false) => by_size,
            (true, true) => by_size.reverse(),
            (negative, other_negative) => other_negative.cmp(&negative),
        })
    }
}

impl Ord for ItemId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.cmp_as_integers(other).unwrap_or_else(|| {
            (self.digits().is_none(), &self.0).cmp(&(other.digits().is_none(), &other.0))
        })
    }
}

impl PartialOrd for ItemId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for ItemId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        check_slug(text).map(|()| Self(text.to_owned()))
    }
}

impl fmt::Display for ItemId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Whoever holds one can charge the card, so it has no `Display` and a blank `Debug`.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BillingKey(String);

impl BillingKey {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl FromStr for BillingKey {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        check_opaque(text).map(|()| Self(text.to_owned()))
    }
}

impl fmt::Debug for BillingKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("BillingKey(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_sort_by_value_before_other_ids() {
        let sorted =
            ["-10", "-9", "0", "9", "10", "99999999999999999999999", "-0", "05", "A", "sku-1"];
        let mut ids: Vec<ItemId> = sorted.iter().rev().map(|id| id.parse().unwrap()).collect();
        ids.sort();
        assert_eq!(ids.iter().map(ItemId::as_str).collect::<Vec<_>>(), sorted);
    }

    #[test]
    fn a_payment_key_cannot_navigate_a_url() {
        assert!("..".parse::<PaymentKey>().is_err());
        assert!("주문/1 a".parse::<PaymentKey>().is_ok());
    }
}
