//! The parts of a subscription's head that tell of its pause, consent, notice, end and restart.

use hanbeon_domain::subscription::{
    CancelOptions, CancelRefund, Consent, Ending, KeyDeletion, NoticeReason, Pause, RefundKind,
    RenewalNotice, Restarted,
};

use super::{OriginJson, account::SignedAmount};
use crate::stored::values::{Amount, Time};

stored_struct!(PauseJson for Pause {
    "resumeAt" => resume_at: Option<Time>,
});

stored_struct!(ConsentJson for Consent {
    "at" => at: Time,
    "netPrice" => net_price: Amount,
});

stored_struct!(NoticeJson for RenewalNotice {
    "renewsAt" => renews_at: Time,
    "amount" => amount: Amount,
    "reason" => reason: NoticeReasonJson,
});

stored_enum!(NoticeReasonJson for NoticeReason {
    "TRIAL_ENDS" => TrialEnds,
    "LONG_PERIOD" => LongPeriod,
    "HIGHER_PRICE" => HigherPrice,
});

stored_struct!(
    #[derive(Default)]
    CancelOptionsJson for CancelOptions {
        "reason" => reason: Option<String>,
        "deletesBillingKey" => deletes_billing_key: bool,
    }
);

impl CancelOptionsJson {
    pub(super) fn is_empty(&self) -> bool {
        self.reason.is_none() && !self.deletes_billing_key
    }
}

stored_struct!(EndingJson for Ending {
    "at" => at: Time,
    "unpaid" => unpaid: bool,
    #[serde(default)]
    "lackedConsent" => lacked_consent: bool,
    #[serde(default)]
    "unbilled" => unbilled: SignedAmount,
    "refund" => refund: Option<CancelRefundJson>,
});

stored_struct!(CancelRefundJson for CancelRefund {
    "kind" => kind: RefundKindJson,
    "amount" => amount: SignedAmount,
    "credit" => credit: SignedAmount,
    "unassigned" => unassigned: SignedAmount,
    "isOverdue" => is_overdue: bool,
});

stored_enum!(RefundKindJson for RefundKind {
    "NONE" => None,
    "UNUSED" => Unused,
    "PERIOD" => Period,
});

stored_struct!(KeyDeletionJson for KeyDeletion {
    "card" => card: u32,
    "since" => since: Time,
    "dueAt" => due_at: Time,
    "problem" => problem: Option<String>,
});

stored_struct!(RestartedJson for Restarted {
    "expectedVersion" => expected_version: u64,
    "origin" => origin: OriginJson,
});
