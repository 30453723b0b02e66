//! I11: the invoices as they end up, against PortOne's books and the delivered events.

use std::collections::BTreeSet;

use hanbeon_contract::responses::{InvoiceStatus, InvoiceView};
use hanbeon_domain::subscription::LineKind;
use portone_sim::Profile;

use super::{
    Subscriber,
    pricing::{Cover, Terms, next_coupon, total},
    waiting_schedules,
};
use crate::{
    audit::{Findings, demand},
    scenario::{ExtraForm, extra_name},
};

impl Subscriber<'_> {
    pub(super) fn check_invoices(&self, findings: &mut Findings) {
        let mut ids = BTreeSet::new();
        for invoice in self.invoices {
            let sum: i64 = invoice.lines.iter().map(|line| line.amount).sum();
            let adds_up = sum == invoice.amount && sum >= 0;
            demand!(findings, "I11 the lines add up", adds_up, "{invoice:?}");
            let own_ids: BTreeSet<_> =
                invoice.invoice_id.iter().chain(&invoice.payment_id).collect();
            let is_new = !own_ids.is_empty() && own_ids.into_iter().all(|id| ids.insert(id));
            demand!(findings, "I11 an invoice has its own ids", is_new, "{invoice:?}");
            self.check_against_books(invoice, findings);

            let events =
                self.paid_events.iter().filter(|it| it.data.invoice_id == invoice.invoice_id);
            let told: Vec<_> = events.map(|event| &event.data.lines).collect();
            let is_told = told == Vec::from_iter(is_paid(invoice).then_some(&invoice.lines));
            demand!(findings, "I11 an invoice is paid once", is_told, "{invoice:?}: {told:?}");
        }
        for event in &self.paid_events {
            let is_listed = self.invoices.iter().any(|it| it.invoice_id == event.data.invoice_id);
            demand!(findings, "I11 a paid invoice stays listed", is_listed, "{}", event.id);
        }
    }

    fn check_against_books(&self, invoice: &InvoiceView, findings: &mut Findings) {
        let id = invoice.payment_id.as_deref().unwrap_or_default();
        let payment = self.world.portone.payment(id);
        if is_paid(invoice) {
            let is_backed = match payment.filter(|payment| payment.was_paid()) {
                Some(payment) => invoice.refunded_amount == Some(payment.refunded()),
                None => invoice.amount == 0 && invoice.payment_id.is_none(),
            };
            demand!(findings, "I11 a paid invoice has its payment", is_backed, "{invoice:?}");
        }
        let schedule =
            waiting_schedules(self.world, self.number).find(|it| it.charge.payment_id == id);
        let booked = schedule.map(|it| (it.charge.amount, it.charge.tax_free));
        let Some((amount, tax_free)) = payment.map(|it| (it.total, it.tax_free)).or(booked) else {
            return;
        };
        let is_charged = amount == invoice.amount && amount >= self.minimum();
        demand!(findings, "I11 PortOne charges the invoice", is_charged, "{amount}: {invoice:?}");
        // Eximbay takes no tax-free amount.
        let is_stated = self.world.scenario.profile != Profile::Eximbay;
        let share = if is_stated { self.tax_free_share(invoice) } else { 0 };
        // The extras' share may be rounded once or for each.
        let rounding = invoice.lines.iter().filter(|line| line.kind == LineKind::Extra).count();
        let is_right = tax_free.abs_diff(share) <= rounding as u64;
        demand!(findings, "I4 a charge has its tax-free share", is_right, "{share}: {invoice:?}");
    }

    /// Credit pays for the plan first, so the card pays for the extras first.
    fn tax_free_share(&self, invoice: &InvoiceView) -> i64 {
        let extras = total(invoice, LineKind::Extra);
        let for_extras = extras.min(invoice.amount);
        let tax_free: i64 = self.extras_on(invoice).iter().map(|extra| extra.tax_free).sum();
        self.world.scenario.tax_free_part(invoice.amount - for_extras)
            + tax_free * for_extras / extras.max(1)
    }

    /// Leaves out a line that no caller has asked for.
    pub(super) fn extras_on(&self, invoice: &InvoiceView) -> Vec<ExtraForm> {
        let lines = invoice.lines.iter().filter(|line| line.kind == LineKind::Extra);
        let asked = lines.filter_map(|line| {
            let mut extras = self.calls().filter_map(|call| call.request.extra());
            extras.find(|it| it.amount == line.amount && extra_name(*it) == line.description)
        });
        asked.collect()
    }

    /// What the next renewal must cost, now that all has settled.
    pub(super) fn upcoming_amount(&self) -> i64 {
        let summary = self.summary;
        let net_price = Terms::upcoming(summary).net_price(next_coupon(summary));
        let due = net_price + summary.pending_extras_amount;
        due - Cover::of(due, summary.credit_balance, self.minimum()).sum()
    }
}

pub fn is_paid(invoice: &InvoiceView) -> bool {
    invoice.status == InvoiceStatus::Paid
}
