//! The payment that a refund is of.

use hanbeon_contract::responses::PaymentView;

use crate::target::Session;

/// A payment that is older than the stack is known only to PortOne until it is synced.
pub async fn find_payment(session: &Session, key: &str) -> hanbeon_client::Result<PaymentView> {
    match session.client.payment(key).await {
        Err(error) if error.problem().is_some_and(|it| it.code == "PAYMENT_NOT_FOUND") => {
            session.client.sync_payment(key, &session.remark(None)).await
        }
        found => found,
    }
}
