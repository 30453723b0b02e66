//! Counting which paths a run took, to show that the seeds reach them.

use hanbeon_domain::payment::FailureCode;

use super::subscriptions;
use crate::{journal::RefundIntent, views::Views, world::World};

pub fn count(world: &mut World, views: &Views) {
    let features = subscriptions::features(world, views);
    let tally = &mut world.report.tally;
    features.into_iter().for_each(|feature| tally.note_feature(feature));
    tally.count(if world.scenario.lands_overdue { "runs with overdue landings" } else { "runs" });
    tally.count(format!("profile {:?}", world.scenario.profile));
    for cancel in views.payments.values().flat_map(|payment| &payment.cancels) {
        let intent = world.journal.intent_of(&cancel.reason);
        // A flood is meant to fail, and would drown the other requests' shares.
        if intent.is_some_and(RefundIntent::is_part_of_flood) {
            tally.count(format!("flood ended {:?}", cancel.status));
            continue;
        }
        let code = cancel.failure.as_ref().map(|failure| failure.code);
        let has_failed = cancel.history.iter().any(|entry| entry.event == "FAILED");
        match code {
            // The shop gave this one up, and Hanbeon did not.
            Some(FailureCode::Withdrawn) if !has_failed => {
                tally.count("cancel ended withdrawn from the queue")
            }
            _ => tally.count(format!("cancel ended {:?}", cancel.status)),
        }
        if cancel.allocations.len() > 1 {
            tally.count(format!("cancel of several merchants ended {:?}", cancel.status));
        }
        if cancel.allocations.iter().any(|share| share.amount < 0) {
            tally.count("cancel with a negative share");
        }
        cancel.failure.iter().for_each(|it| tally.count(format!("cancel failure {:?}", it.code)));
        cancel.history.iter().for_each(|it| tally.count(format!("cancel history {}", it.event)));
    }
    for (subscription, periods) in views.subscriptions.values() {
        tally.count(format!("subscription ended {:?}", subscription.summary.status));
        for entry in &subscription.history {
            tally.count(format!("subscription history {}", entry.event));
        }
        periods.iter().for_each(|it| tally.count(format!("period {:?} {:?}", it.kind, it.status)));
    }
    for payment in world.portone.payments() {
        if payment.billing_key.is_some() && payment.was_paid() {
            tally.count("charge paid");
            let unasked = payment.refunds().filter(|it| {
                !world.journal.is_charge_refund(&it.reason)
                    && !views.is_refund_on_cancel(&payment.id, &it.reason)
            });
            unasked.for_each(|_| tally.count("charge refunded as not owed"));
        } else if payment.was_paid() {
            tally.count("order paid");
            let counted =
                if world.scenario.quirks.promotion_counts_cash { "cash" } else { "prices" };
            let discounted = payment.refunds().filter(|it| it.discount > 0 && !it.external);
            discounted.for_each(|_| {
                tally.count(format!("refund under a promotion counted in {counted}"))
            });
        }
    }
    views.incidents.iter().for_each(|it| tally.count(format!("incident {}", it.kind.name())));
    for (index, sent) in world.journal.sends.iter().enumerate() {
        let is_resend = world.journal.sends[..index].iter().any(|earlier| earlier.key == sent.key);
        tally.count(format!("{} {:?}", if is_resend { "resent" } else { "sent" }, sent.operation));
    }
}
