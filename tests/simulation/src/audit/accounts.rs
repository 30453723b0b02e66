//! A refund goes only to the bank account of its request, as that was last accepted.

use hanbeon_domain::payment::CancelStatus;

use super::{Findings, demand};
use crate::{dice::MINUTE, journal::CancelCall, scenario::order_id, views::Views, world::World};

pub fn check(world: &World, views: &Views, findings: &mut Findings) {
    let journal = &world.journal;
    for (index, intent) in journal.intents.iter().enumerate() {
        let Some(made) = world.cancellations_of(intent).next() else { continue };
        let paid = &made.refund_account_number;
        // A refused call and a duplicate commit nothing.
        let has_committed =
            |call: &CancelCall| journal.commits.iter().any(|(by, _)| *by == call.task);
        let is_asked = journal.calls_for(index).any(|it| it.account == *paid && has_committed(it));
        demand!(findings, "I1 the account is one that was accepted", is_asked, "{paid:?}");

        // An overdue send can carry the account of an earlier acceptance.
        let cancels = views.cancels(&order_id(intent.order));
        let view =
            cancels.iter().find(|it| it.reason == intent.reason && !world.scenario.lands_overdue);
        let Some(accepted_at) = view.map(|view| view.accepted_at) else { continue };
        // A call that stalled can answer with a later caller's retry, which is not about its account.
        let was_retried_by = |call: &CancelCall, until| {
            let mut others = journal.calls_for(index).filter(|it| it.account == *paid);
            others.any(|it| (call.began_at..until).contains(&it.began_at) && has_committed(it))
        };
        let was_told_yes = |call: &&CancelCall| {
            call.answer.as_ref().is_some_and(|(answered_at, outcome)| {
                outcome.cancel.status != CancelStatus::Failed
                    && outcome.cancel.accepted_at == accepted_at
                    && accepted_at < call.began_at + MINUTE
                    && (outcome.is_duplicate || !was_retried_by(call, *answered_at))
            })
        };
        let misled = journal.calls_for(index).filter(was_told_yes).find(|it| it.account != *paid);
        let asked = misled.map(|call| &call.account);
        demand!(
            findings,
            "I1 no corrected account is dropped",
            asked.is_none(),
            "{paid:?}, not {asked:?}"
        );
    }
}
