//! What a shop asks about a subscription. Plans, coupons and cards are named by their index.

use hanbeon_domain::subscription::{ExtraTiming, RefundKind, When};
use jiff::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SubscriptionRequest {
    /// For one seat, without a coupon.
    SignUp {
        plan: usize,
        card: usize,
        trial_ends_at: Option<Timestamp>,
    },
    Subscribe(SignUpForm),
    Import {
        start: Timestamp,
        end: Timestamp,
    },
    /// Of a subscriber who has already cancelled for the period's end.
    ImportCancelled {
        start: Timestamp,
        end: Timestamp,
    },
    ChangePlan(usize),
    Change(ChangeForm),
    ChangeCard(usize),
    SetCoupon(usize),
    RemoveCoupon,
    /// A credit's amount is also its key, and so is an extra's.
    Credit(i64),
    Extra(ExtraForm),
    Recover(Option<usize>),
    Cancel(When),
    Resume,
    CancelNow {
        refund: RefundKind,
        deletes_key: bool,
    },
    Pause {
        resume_at: Option<Timestamp>,
    },
    Restart(SignUpForm),
    MoveTrialEnd(Timestamp),
    /// To the subscriber's mail address with this number. A sign-up has number 0.
    ChangeAddress(usize),
    /// To the upcoming invoice, as the shop has just read it.
    Consent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SignUpForm {
    pub plan: usize,
    pub quantity: u32,
    pub coupon: Option<usize>,
    pub card: Option<usize>,
    pub trial_ends_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ChangeForm {
    pub plan: Option<usize>,
    pub quantity: Option<u32>,
    pub when: Option<When>,
    pub card: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ExtraForm {
    pub amount: i64,
    pub tax_free: i64,
    pub timing: ExtraTiming,
}

impl SignUpForm {
    /// One seat, on the first card.
    pub fn new(plan: usize) -> Self {
        Self { plan, quantity: 1, coupon: None, card: Some(0), trial_ends_at: None }
    }
}

impl ChangeForm {
    pub fn seats_now(quantity: u32) -> Self {
        Self { quantity: Some(quantity), when: Some(When::Now), ..Self::default() }
    }

    pub fn plan_now(plan: usize) -> Self {
        Self { plan: Some(plan), when: Some(When::Now), ..Self::default() }
    }
}

impl ExtraForm {
    pub const fn taxable(amount: i64, timing: ExtraTiming) -> Self {
        Self { amount, tax_free: 0, timing }
    }
}

impl SubscriptionRequest {
    pub(crate) fn is_cancelled_import(self) -> bool {
        matches!(self, Self::ImportCancelled { .. })
    }

    /// When it asks for the subscription to end, if it does.
    pub(crate) fn ending(self) -> Option<When> {
        match self {
            Self::Cancel(when) => Some(when),
            Self::CancelNow { .. } => Some(When::Now),
            Self::ImportCancelled { .. } => Some(When::PeriodEnd),
            _ => None,
        }
    }

    /// Whether it leaves every invoice at one plan's price, and every period on the first anchor.
    pub(crate) fn is_plain(self) -> bool {
        use SubscriptionRequest::*;
        matches!(
            self,
            SignUp { .. }
                | Import { .. }
                | ImportCancelled { .. }
                | ChangePlan(_)
                | ChangeCard(_)
                | Recover(_)
                | Cancel(_)
                | Resume
        )
    }

    pub(crate) fn is_restart(self) -> bool {
        matches!(self, Self::Restart(_))
    }

    /// Whether it has the next period charged at once.
    pub(crate) fn asks_to_pay(self) -> bool {
        matches!(self, Self::Recover(_) | Self::Resume)
    }

    pub(crate) fn refund(self) -> RefundKind {
        if let Self::CancelNow { refund, .. } = self { refund } else { RefundKind::None }
    }

    /// The number of the mail address that it gives.
    pub(crate) fn address(self) -> Option<usize> {
        if let Self::ChangeAddress(number) = self {
            Some(number)
        } else {
            self.sign_up().map(|_| 0)
        }
    }

    pub(crate) fn sign_up(self) -> Option<SignUpForm> {
        match self {
            Self::SignUp { plan, card, trial_ends_at } => {
                Some(SignUpForm { card: Some(card), trial_ends_at, ..SignUpForm::new(plan) })
            }
            Self::Subscribe(form) | Self::Restart(form) => Some(form),
            Self::Import { .. } | Self::ImportCancelled { .. } => Some(SignUpForm::new(0)),
            _ => None,
        }
    }

    pub(crate) fn change(self) -> Option<ChangeForm> {
        match self {
            Self::ChangePlan(plan) => {
                Some(ChangeForm { plan: Some(plan), ..ChangeForm::default() })
            }
            Self::Change(form) => Some(form),
            _ => None,
        }
    }

    pub(crate) fn extra(self) -> Option<ExtraForm> {
        if let Self::Extra(form) = self { Some(form) } else { None }
    }

    pub(crate) fn coupon(self) -> Option<usize> {
        match self {
            Self::SetCoupon(coupon) => Some(coupon),
            _ => self.sign_up()?.coupon,
        }
    }

    pub(crate) fn card(self) -> Option<usize> {
        match self {
            Self::ChangeCard(card) => Some(card),
            Self::Recover(card) | Self::Change(ChangeForm { card, .. }) => card,
            _ => self.sign_up()?.card,
        }
    }
}
