//! The auditor. It calls none of the engine's rules, and judges by PortOne's own books, the
//! journal, and the views that any caller can read.

mod accounts;
mod amounts;
mod containment;
mod ledger;
mod messages;
mod paths;
mod refunds;
mod reports;
mod sends;
mod shares;
mod subscriptions;
mod withdrawals;

pub use containment::left_to_refund;
use hanbeon_contract::responses::PaymentView;
use hanbeon_engine::Error;
pub use reports::{Counts, Reports};

use crate::{journal::SentRequest, report::Violation, views::Views, world::World};

#[derive(Default)]
struct Findings(Vec<Violation>);

/// Notes a violation of the named check unless the condition holds.
macro_rules! demand {
    ($findings:expr, $check:literal, $holds:expr, $($detail:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            let detail = format!($($detail)+);
            $findings.0.push($crate::report::Violation { check: $check, detail });
        }
    };
}
use demand;

fn examine(world: &mut World, checks: impl FnOnce(&World, &mut Findings)) {
    let mut findings = Findings::default();
    checks(world, &mut findings);
    findings.0.into_iter().for_each(|violation| world.violate(violation));
}

pub fn before_send(world: &mut World, sent: &SentRequest) {
    examine(world, |world, findings| {
        sends::check(world, sent, findings);
        withdrawals::check_send(world, sent, findings);
    });
}

pub fn after_landing(world: &mut World) {
    examine(world, subscriptions::check_one_schedule);
}

pub fn after_error(world: &mut World, error: &Error) {
    examine(world, |world, findings| containment::check_error(world, error, findings));
}

/// I14: while one record is still damaged, all the others have finished.
pub fn beside_damage(world: &mut World, views: &Views) {
    examine(world, |world, findings| {
        let mut others = Findings::default();
        ledger::check_payments(world, views, &mut others);
        subscriptions::check(world, views, &mut others);
        let first = others.0.first();
        demand!(findings, "I14 the other records finish", first.is_none(), "{first:?}");
        containment::check_report(world, views, findings);
    });
}

pub fn at_the_end(world: &mut World, views: &Views) {
    examine(world, |world, findings| {
        refunds::check(world, views, findings);
        amounts::check(world, views, findings);
        shares::check(world, views, findings);
        accounts::check(world, views, findings);
        withdrawals::check(world, views, findings);
        subscriptions::check(world, views, findings);
        ledger::check_payments(world, views, findings);
        ledger::check_incidents(world, views, findings);
        containment::check_incidents(world, views, findings);
        messages::check(world, views, findings);
    });
    paths::count(world, views);
}

/// `views` are from before it, and `payment` from after.
pub fn after_report(world: &mut World, recorded: Counts, reported: Counts) {
    world.report.tally.count("report beside folding");
    examine(world, |world, findings| reports::check_running(world, recorded, reported, findings));
}

pub fn reports_at_the_end(world: &mut World, views: &Views, reports: &Reports) {
    examine(world, |world, findings| {
        reports::check(world, views, reports, findings);
        subscriptions::check_revenue(world, views, &reports.months, findings);
    });
    if world.table.counters.keys().any(|key| key.partition.starts_with("SLICE#")) {
        world.report.tally.count("runs with a sliced limit");
    }
}

pub fn after_final_refund(world: &mut World, views: &Views, payment: &PaymentView) {
    examine(world, |world, findings| {
        containment::check_refunded(world, views, &payment.summary.payment_key, findings);
        shares::check_balances(world, payment, findings);
    });
}
