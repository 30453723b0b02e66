//! I1 to I3: what the shop asked for, against what PortOne refunded.

use std::collections::BTreeMap;

use hanbeon_contract::responses::{CancelView, PaymentView};
use hanbeon_domain::{
    incident::IncidentKind,
    payment::{CancelStatus, Target},
};
use hanbeon_engine::ports::Commit;
use jiff::{SignedDuration, tz::TimeZone};
use portone_sim::{Cancellation, CancellationStatus, Profile};

use super::{Findings, demand};
use crate::{
    books::hidden_discount,
    journal::RefundIntent,
    scenario::{Action, Order, Refunder, order_id},
    views::Views,
    world::World,
};

/// The ten minutes in which the same content under another key is doubted, less the clocks' skew.
const SAME_CONTENT_WINDOW: SignedDuration = SignedDuration::from_mins(8);

pub fn check(world: &World, views: &Views, findings: &mut Findings) {
    for (index, intent) in world.journal.intents.iter().enumerate() {
        check_answers(world, index, findings);
        check_outcome(world, views, intent, findings);
    }
    check_counters(world, views, findings);
    if !world.scenario.lands_overdue {
        (0..world.scenario.orders.len())
            .for_each(|order| check_units(world, views, order, findings));
        check_doubts(world, findings);
        check_causes(world, views, findings);
    }
}

/// Lost messages and crashes alone never make a request fail, or need a person.
fn check_causes(world: &World, views: &Views, findings: &mut Findings) {
    let scenario = &world.scenario;

    let may_be_unclear = !scenario.quirks.reason_echoed
        || scenario.has_step(|it| {
            matches!(
                it,
                Action::RefundOutside { .. } | Action::RefundCharge { by: Refunder::Console, .. }
            )
        });
    let is_refusal = |action: &Action| {
        use Action::{RejectAccount, ScriptCancel, SetLimit, SetRefundFunds};
        matches!(
            action,
            ScriptCancel(_) | SetLimit { .. } | RejectAccount { .. } | SetRefundFunds(_)
        )
    };
    // KSNET pays to no bank account at night, and a lost discount can be more than the refund.
    let is_refusable = |order: &Order| {
        order.is_asynchronous
            || (order.needs_account && scenario.profile == Profile::Ksnet)
            || order.promotion.is_some_and(|promotion| promotion.minimum_spend > 0)
    };
    let may_fail = may_be_unclear
        || scenario.has_step(is_refusal)
        || scenario.daily_limit.is_some()
        || scenario.orders.iter().any(is_refusable)
        || world.report.tally.get("fault Unauthorized") > 0;
    for cancel in views.payments.values().flat_map(|payment| &payment.cancels) {
        let was = |event| cancel.history.iter().any(|entry| entry.event == event);
        let has_cause = (may_be_unclear || !was("NEEDS_REVIEW")) && (may_fail || !was("FAILED"));
        demand!(
            findings,
            "I8 no request is given up without cause",
            has_cause,
            "{}",
            cancel.reason
        );
    }
}

fn is_recut(commit: &Commit) -> bool {
    let mut partitions = commit.writes.iter().map(|write| &write.key().partition);
    partitions.all(|it| it.starts_with("MERCHANT#") || it.starts_with("SLICE#"))
}

fn check_answers(world: &World, intent: usize, findings: &mut Findings) {
    let journal = &world.journal;
    let answers = || journal.calls_for(intent).filter_map(|call| call.answer.as_ref());
    for call in journal.calls_for(intent) {
        let Some((_, outcome)) = &call.answer else { continue };
        let (id, task) = (&outcome.cancel.cancel_request_id, call.task);
        let has_one_id = answers().all(|(_, other)| other.cancel.cancel_request_id == *id);
        demand!(findings, "I2 one request has one id", has_one_id, "intent {intent}");
        let was_completed = answers()
            .any(|(at, it)| *at < call.began_at && it.cancel.status == CancelStatus::Completed);
        if outcome.is_duplicate {
            // One that races the first may slice a limit before it loses. I3 shows that it took none.
            let mut commits = journal.commits.iter().filter(|(by, _)| *by == task);
            let acted = commits.any(|(_, commit)| was_completed || !is_recut(commit))
                || journal.sends.iter().any(|sent| sent.task == task);
            demand!(findings, "I2 a duplicate writes and sends nothing", !acted, "task {task}");
        }
        let is_replay = outcome.is_duplicate
            && outcome.cancel.status == CancelStatus::Completed
            && !journal.portone_callers.contains(&task);
        demand!(findings, "I2 a repeat is replayed", is_replay || !was_completed, "task {task}");
    }
}

fn check_outcome(world: &World, views: &Views, intent: &RefundIntent, findings: &mut Findings) {
    // An overdue send can carry the reason of an earlier acceptance of the same request.
    let is_same = |it: &&RefundIntent| {
        *it == intent || (world.scenario.lands_overdue && it.is_same_request(intent))
    };
    let (key, same) = (order_id(intent.order), || world.journal.intents.iter().filter(is_same));
    let made: Vec<_> = same().flat_map(|it| world.cancellations_of(it)).collect();
    let view = views.cancels(&key).iter().find(|view| same().any(|it| it.reason == view.reason));
    let shown = view.filter(|it| it.status == CancelStatus::Completed && it.amount > 0);
    // `all` is shown as the rest of the order, so it holds whatever the outside refunds hide.
    let hidden = if intent.is_all() { hidden_discount(&world.portone, &key) } else { 0 };
    let is_backed = |shown: &CancelView| {
        made.iter().any(|it| {
            Some(&it.id) == shown.cancellation_id.as_ref()
                && (0..=hidden).contains(&(shown.amount - it.amount))
        })
    };
    demand!(findings, "I7 COMPLETED means refunded", shown.is_none_or(is_backed), "{intent:?}");
    if world.scenario.lands_overdue {
        // Without its reason, only an operator can tell whose a cancellation is.
        if world.scenario.quirks.reason_echoed {
            demand!(
                findings,
                "R5 refunded means COMPLETED",
                made.is_empty() || shown.is_some(),
                "{intent:?}"
            );
            let is_reported = views.incident(IncidentKind::RefundedTwice, &key).is_some();
            demand!(
                findings,
                "R5 a second refund is reported",
                made.len() < 2 || is_reported,
                "{intent:?}"
            );
        }
        return;
    }
    demand!(findings, "I1 one refund for a request", made.len() < 2, "{intent:?}");
    let is_shown = made.is_empty() || shown.is_some();
    demand!(findings, "I7 refunded means COMPLETED", is_shown, "{intent:?}");
}

fn check_units(world: &World, views: &Views, index: usize, findings: &mut Findings) {
    let order = &world.scenario.orders[index];
    let mut left: Vec<_> = order.lines.iter().map(|line| line.quantity).collect();
    for intent in world.journal.intents.iter().filter(|intent| intent.order == index) {
        for (line, count) in world.cancellations_of(intent).flat_map(|_| intent.units(order)) {
            left[line] -= count;
        }
    }
    let settled = views
        .settled_elsewhere(&order_id(index))
        .filter_map(|it| world.journal.intent_of(&it.reason));
    for (line, count) in settled.flat_map(|intent| intent.units(order)) {
        left[line] -= count;
    }
    let is_within = left.iter().all(|&units| units >= 0);
    demand!(findings, "I1 one refund for a unit", is_within, "order {index} has {left:?} left");
}

/// A refund that may have been made already, outside or under another key, must be acknowledged.
fn check_doubts(world: &World, findings: &mut Findings) {
    let journal = &world.journal;
    let content = |intent: &RefundIntent| {
        let mut target = intent.target.clone();
        if let Target::Units { key, .. }
        | Target::Amount { key, .. }
        | Target::AmountOf { key, .. } = &mut target
        {
            key.clear();
        }
        (intent.order, target)
    };
    let acknowledged = || journal.cancel_calls.iter().flat_map(|call| &call.acknowledged);
    let refunded = || {
        let partial = journal.intents.iter().enumerate().filter(|(_, it)| !it.is_all());
        partial.filter_map(|(index, intent)| {
            Some((index, intent, world.cancellations_of(intent).next()?))
        })
    };
    for (index, intent, refund) in refunded() {
        let payment = world.portone.payment(&order_id(intent.order)).expect("it was refunded");
        // PortOne's balance check cannot see a refund that takes the place of a failed one.
        let replaces_a_failed_one = |outside: &Cancellation| {
            let failed = payment
                .cancellations
                .iter()
                .filter(|it| it.external && it.status == CancellationStatus::Failed);
            failed.map(|it| it.amount).any(|amount| amount == outside.amount)
        };
        let unacknowledged = payment.refunds().find(|outside| {
            outside.external
                && !replaces_a_failed_one(outside)
                && outside.cancelled_at < Some(refund.requested_at)
                && !acknowledged().any(|doubt| doubt.id == outside.id)
        });
        demand!(
            findings,
            "C5 an outside refund is acknowledged first",
            unacknowledged.is_none(),
            "{intent:?}"
        );
        for (twin, ..) in refunded().filter(|it| it.0 < index && content(it.1) == content(intent)) {
            let calls = || journal.calls_for(index).chain(journal.calls_for(twin));
            let times = || calls().map(|call| call.began_at);
            let is_meant = calls()
                .any(|call| !call.acknowledged.is_empty() || call.answer.is_none())
                || times().max() > times().min().map(|first| first + SAME_CONTENT_WINDOW);
            demand!(
                findings,
                "I1 a new key is no new refund",
                is_meant,
                "intents {twin} and {index}"
            );
        }
    }
}

fn check_counters(world: &World, views: &Views, findings: &mut Findings) {
    let seoul = TimeZone::get("Asia/Seoul").expect("the zone data is bundled");
    let mut expected = BTreeMap::new();
    let mut checked = BTreeMap::new();
    for payment in views.payments.values() {
        // What was not owed goes back outside the limit.
        let is_limited = |it: &&CancelView| {
            payment.summary.subscription_id.is_none() || world.journal.is_charge_refund(&it.reason)
        };
        for cancel in
            payment.cancels.iter().filter(is_limited).filter(|it| it.status != CancelStatus::Failed)
        {
            let day = seoul.to_datetime(cancel.accepted_at).date();
            for share in cancel.allocations.iter().filter(|share| share.amount > 0) {
                // The own merchant's share stays on the counter of whoever that was at the time.
                let is_own = share.merchant_id == payment.summary.merchant_id;
                let merchant = if is_own { &cancel.merchant_id } else { &share.merchant_id };
                let counter = format!("MERCHANT#{merchant} USED#{day}#KRW");
                if !may_have_been_shared_again(world, payment, cancel) {
                    *checked.entry(counter.clone()).or_insert(0) += share.amount;
                }
                *expected.entry(counter).or_insert(0) += share.amount;
            }
        }
    }
    expected.retain(|_, used| *used != 0);
    let counters = world.table.limit_use().into_iter().filter(|(_, used)| *used != 0);
    let counters: BTreeMap<_, _> =
        counters.map(|(key, used)| (format!("{} {}", key.partition, key.sort), used)).collect();
    demand!(
        findings,
        "I3 the counters are the sums",
        counters == expected,
        "{counters:?}, not {expected:?}"
    );

    let own_limits = world.scenario.steps.iter().filter_map(|(_, action)| match action {
        Action::SetLimit { daily, .. } => Some(*daily),
        _ => None,
    });
    if let Some(default) = world.scenario.daily_limit.filter(|_| !world.scenario.lands_overdue) {
        let highest = own_limits.fold(default, i64::max);
        let is_within = checked.values().all(|&used| used <= highest);
        demand!(findings, "I3 the limit holds", is_within, "{counters:?} against {highest}");
    }
}

/// Shares that change after a request was accepted move the counters, even past a limit. They do
/// when it comes to empty the payment, or ceases to.
fn may_have_been_shared_again(world: &World, payment: &PaymentView, cancel: &CancelView) -> bool {
    let names_no_merchant =
        |it: &RefundIntent| it.is_all() || matches!(it.target, Target::Amount { .. });
    payment.merchants.len() > 1
        && (world.journal.intent_of(&cancel.reason).is_some_and(names_no_merchant)
            || payment.summary.cancellable_amount == 0)
}
