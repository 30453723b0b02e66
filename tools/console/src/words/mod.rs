//! The API's codes and states, in the words that support would use with a customer.

mod banks;
mod fields;
mod gateway;
mod incidents;
mod label;
mod refunds;
mod refusals;
mod subscriptions;

pub use banks::{bank_code, bank_name, bank_names};
pub use fields::{amount_advice, check_the_form, field, field_advice};
pub use gateway::{charge_failure, gateway_error};
pub use incidents::{incident_cause, incident_step};
pub use label::{Label, capitalised};
pub use refunds::{doubt, refund_failure, refund_state, refund_wait};
pub use refusals::refusal;
pub use subscriptions::{end_cause, invoice_line, next_event, plan_price, subscription_state};

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::language;

    const OPENAPI: &str = include_str!("../../../../docs/openapi.json");

    #[test]
    fn every_state_and_kind_that_the_api_declares_has_a_korean_word() {
        let api: Value = serde_json::from_str(OPENAPI).unwrap();
        let shown = [
            "PaymentStatus",
            "CancelStatus",
            "PendingReason",
            "SubscriptionStatus",
            "InvoiceKind",
            "InvoiceStatus",
            "PeriodKind",
            "LineKind",
            "IncidentKind",
            "MatchedOn",
        ];
        for name in shown {
            for code in api["components"]["schemas"][name]["enum"].as_array().expect(name) {
                let word = language::in_korean(|| Label::of(code).to_string());
                assert!(!word.is_ascii(), "{name} {code}");
                let is_explained = incidents::KOREAN.iter().any(|(kind, ..)| code == kind);
                assert!(is_explained || name != "IncidentKind", "{code}");
            }
        }
    }
}
