//! I13: a report counts each movement once, whatever runs beside it, and misses none.

use std::collections::{BTreeMap, BTreeSet};

use hanbeon_contract::responses::{
    CurrencyTotals, Movement, MovementKind, PaymentView, SubscriptionReport,
};
use hanbeon_domain::{gateway::CancellationStatus, payment::CancelStatus};
use portone_sim::PortOne;

use super::{Findings, demand};
use crate::{views::Views, world::World};

/// What a report must agree on with the books. A refund's amount is left out, since PortOne and the
/// ledger can count a promotion differently.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    charges: usize,
    charged: i64,
    refunds: usize,
}

/// The journal, as the lists and reports show it.
#[derive(Default)]
pub struct Reports {
    pub rows: Vec<Movement>,
    pub days: Vec<CurrencyTotals>,
    pub statements: BTreeMap<String, Vec<CurrencyTotals>>,
    /// Oldest first, up to the present one.
    pub months: Vec<SubscriptionReport>,
}

impl Counts {
    pub fn in_books(portone: &PortOne) -> Self {
        let paid = portone.payments().filter(|payment| payment.was_paid());
        paid.fold(Self::default(), |sum, it| sum.and(1, it.total, it.refunds().count()))
    }

    /// What the payments' own views show to have been recorded.
    pub fn in_ledger<'a>(payments: impl Iterator<Item = &'a PaymentView>) -> Self {
        let paid =
            payments.filter(|it| it.summary.paid_at.is_some() && it.summary.total_amount > 0);
        paid.fold(Self::default(), |sum, payment| {
            let ours = (payment.cancels.iter())
                .filter(|it| it.status == CancelStatus::Completed && it.cancellation_id.is_some());
            let outside = (payment.external_cancellations.iter())
                .filter(|it| it.status == CancellationStatus::Succeeded);
            sum.and(1, payment.summary.total_amount, ours.count() + outside.count())
        })
    }

    pub fn in_totals(totals: &[CurrencyTotals]) -> Self {
        let add = |sum: Self, it: &CurrencyTotals| {
            sum.and(it.charge_count, it.charge_amount, it.refund_count)
        };
        totals.iter().fold(Self::default(), add)
    }

    fn and(self, charges: usize, charged: i64, refunds: usize) -> Self {
        let (charges, refunds) = (self.charges + charges, self.refunds + refunds);
        Self { charges, charged: self.charged + charged, refunds }
    }

    fn is_within(self, other: Self) -> bool {
        self.charges <= other.charges
            && self.charged <= other.charged
            && self.refunds <= other.refunds
    }
}

/// For a report that ran beside the folding, and beside whatever else the scenario did.
pub fn check_running(world: &World, recorded: Counts, reported: Counts, findings: &mut Findings) {
    let books = Counts::in_books(&world.portone);
    let (is_whole, is_once) = (recorded.is_within(reported), reported.is_within(books));
    demand!(findings, "I13 a report misses nothing", is_whole, "{reported:?} after {recorded:?}");
    demand!(findings, "I13 a report counts once", is_once, "{reported:?} of {books:?}");
}

pub fn check(world: &World, views: &Views, reports: &Reports, findings: &mut Findings) {
    let (books, reported) = (Counts::in_books(&world.portone), Counts::in_totals(&reports.days));
    demand!(
        findings,
        "I13 the totals are the books",
        reported == books,
        "{reported:?}, not {books:?}"
    );

    let rows = reports.rows.iter();
    let listed: BTreeSet<_> =
        rows.clone().map(|it| (&it.payment_key, &it.cancellation_id, &it.merchant_id)).collect();
    let movements =
        BTreeSet::from_iter(listed.iter().map(|&(payment, refund, _)| (payment, refund)));
    let is_once = listed.len() == rows.len() && movements.len() == books.charges + books.refunds;
    demand!(findings, "I13 each movement is listed once", is_once, "{:?}", reports.rows);

    for (key, payment) in &views.payments {
        let refunds =
            rows.clone().filter(|it| it.payment_key == *key && it.kind == MovementKind::Refund);
        let (listed, ledger) =
            (-refunds.map(|it| it.amount).sum::<i64>(), payment.summary.cancelled_amount);
        let is_equal = listed == ledger || payment.summary.discount_amount > 0;
        demand!(
            findings,
            "I13 the refunds are the ledger's",
            is_equal,
            "{key}: {listed}, not {ledger}"
        );
    }

    let net = |totals: &[CurrencyTotals]| totals.iter().map(|it| it.net_amount).sum::<i64>();
    for (merchant, statement) in &reports.statements {
        let listed: i64 =
            rows.clone().filter(|it| it.merchant_id == *merchant).map(|it| it.amount).sum();
        let is_equal = net(statement) == listed;
        demand!(
            findings,
            "I13 a statement is its rows",
            is_equal,
            "{merchant}: {statement:?}, not {listed}"
        );
    }
    let (stated, days) =
        (reports.statements.values().map(|it| net(it)).sum::<i64>(), net(&reports.days));
    demand!(findings, "I13 the statements add up", stated == days, "{stated}, not {days}");
}
