use hanbeon_domain::{ids::SubscriptionId, refusal::RefusalCode};
use hanbeon_engine::Error;
use hanbeon_http::{Call, Result};

/// `SUBSCRIPTION_ENDED` comes with the record, so that the caller sees when and how it ended.
pub async fn show_if_ended<T>(
    call: &Call,
    id: &SubscriptionId,
    outcome: hanbeon_engine::Result<T>,
) -> Result<T> {
    match outcome {
        Err(Error::Refused(refusal)) if refusal.code == RefusalCode::SubscriptionEnded => {
            let subscription = call.engine.subscription(id, call.deadline).await?;
            Err(hanbeon_http::Error::from(refusal).with_subscription(subscription))
        }
        outcome => Ok(outcome?),
    }
}
