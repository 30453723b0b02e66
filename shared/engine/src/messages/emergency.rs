//! Money has moved and the store refuses to record it. No outbox can help, so this logs and
//! mails directly. The stored intent finishes the job once the store is back.

use hanbeon_domain::{
    ids::{CancelId, PaymentKey, SubscriptionId},
    money::Money,
};
use jiff::{SignedDuration, Timestamp};

use crate::{Engine, Error, ports::Mail};

/// For one process. Past it the log and its alarm carry on, and SES's quota is spared.
const MAX_MAILS_AN_HOUR: usize = 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct MovedMoney(String);

impl MovedMoney {
    pub(crate) fn refund(payment: &PaymentKey, request: &CancelId, amount: Money) -> Self {
        Self(format!("PortOne refunded {amount} of payment {payment} for cancel request {request}"))
    }

    pub(crate) fn charge(
        payment: &PaymentKey,
        subscription: &SubscriptionId,
        amount: Money,
    ) -> Self {
        Self(format!(
            "PortOne charged {amount} as payment {payment} of subscription {subscription}"
        ))
    }
}

/// Every sweep finds the same money again while the store is down.
#[derive(Default)]
pub(crate) struct RecentEmergencies(Vec<(Timestamp, MovedMoney)>);

impl RecentEmergencies {
    fn admit(&mut self, moved: &MovedMoney, now: Timestamp) -> bool {
        self.0.retain(|(at, _)| now < *at + SignedDuration::from_hours(1));
        let is_news = self.0.len() < MAX_MAILS_AN_HOUR && self.0.iter().all(|(_, it)| it != moved);
        if is_news {
            self.0.push((now, moved.clone()));
        }
        is_news
    }
}

impl Engine {
    pub(crate) async fn report_unrecorded(&self, moved: &MovedMoney, error: &Error) {
        tracing::error!(%error, "[CRITICAL] {}, and the table refused the write", moved.0);
        if !self.memory().emergencies.admit(moved, self.now()) {
            return;
        }
        let mail = Mail {
            to: self.config.admins.clone(),
            subject: "[CRITICAL] Hanbeon: money moved, and the table refused the write".to_owned(),
            text: format!(
                "{}.\nRecording it failed: {error}\n\nNext step: Check DynamoDB and the function's \
                 role. Do not refund or charge by hand: the intent is stored, and the sweeper \
                 finishes the record once the table takes writes.\n",
                moved.0
            ),
        };
        if let Err(error) = self.ports.mailer.send(&mail).await {
            tracing::error!(%error, "[CRITICAL] the alert could not be mailed either");
            self.memory().emergencies.0.retain(|(_, it)| it != moved);
        }
    }
}
