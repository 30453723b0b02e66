//! A renewal that the customer may not expect is announced once, in time, with its amount.

use hanbeon_contract::responses::{
    InvoiceKind, InvoiceView, RenewalNoticeView, SubscriptionSummary,
};
use hanbeon_engine::ports::Write;
use jiff::SignedDuration;

use super::{
    Subscriber,
    events::{Delivered, delivered},
    pricing::{Terms, starts_period},
};
use crate::{
    audit::{Findings, demand},
    dice::SECOND,
    faults::GREATEST_SKEW,
    scenario::Action,
};

const NOTICE_TIME: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Longer than any scenario's faults hold up a change and the notice that follows from it.
const TIME_TO_ANNOUNCE: SignedDuration = SignedDuration::from_hours(3 * 24);

type Notice = Delivered<RenewalNoticeView>;

impl Subscriber<'_> {
    pub(super) fn check_notices(&self, findings: &mut Findings) {
        let notices = self.notices();
        for pair in notices.windows(2) {
            let [one, other] = [&pair[0].data, &pair[1].data].map(|it| (it.renews_at, it.amount));
            demand!(findings, "a notice is given once", one != other, "{one:?}");
        }
        for Notice { id, at, data, .. } in &notices {
            let is_in_time = (data.renews_at - NOTICE_TIME..data.renews_at).contains(at);
            demand!(findings, "a notice comes in the last week", is_in_time, "{data:?} at {at}");
            demand!(findings, "a notice has one mail", self.mails_beside(id) == 1, "{data:?}");
        }
        if !self.has_step(|action| matches!(action, Action::Damage { .. })) {
            self.check_announced(&notices, findings);
        }
    }

    fn notices(&self) -> Vec<Notice> {
        let id = &self.summary.subscription_id;
        let events =
            delivered::<SubscriptionSummary>(self.world, "subscription.renewal_upcoming", id);
        let notices = events.into_iter().map(|Delivered { id, at, version, data }| Notice {
            id,
            at,
            version,
            data: data.renewal_notice.expect("the event has its notice"),
        });
        notices.collect()
    }

    /// How many mails were queued in this event's commit.
    fn mails_beside(&self, event: &str) -> usize {
        let queues = |write: &Write, prefix: &str| {
            let message = write.key().partition.strip_prefix("OUTBOX#");
            message.is_some_and(|id| id.starts_with(prefix))
        };
        let mut commits = self.world.journal.commits.iter().map(|(_, commit)| &commit.writes);
        let writes = commits.find(|writes| writes.iter().any(|write| queues(write, event)));
        writes.into_iter().flatten().filter(|write| queues(write, "mail_")).count()
    }

    fn check_announced(&self, notices: &[Notice], findings: &mut Findings) {
        let mut periods: Vec<_> = self.paid_invoices().filter(|it| starts_period(it)).collect();
        periods.sort_by_key(|invoice| invoice.paid_at);
        for (index, invoice) in periods.iter().enumerate() {
            if invoice.kind != InvoiceKind::Renewal || !self.was_left_alone_before(invoice) {
                continue;
            }
            let is_unexpected = match periods[..index].last() {
                Some(last) => {
                    invoice.amount > last.amount
                        || (invoice.amount > 0 && Terms::of(invoice).months() >= 12)
                }
                None => self.began_with_trial() && Terms::of(invoice).price() > 0,
            };
            let is_for_it = |it: &&Notice| {
                it.data.renews_at.duration_since(invoice.period_start).abs() < SECOND
            };
            let told = notices.iter().rfind(is_for_it).map(|notice| notice.data.amount);
            let is_right = told.map_or(!is_unexpected, |amount| amount == invoice.amount);
            demand!(findings, "a renewal is as announced", is_right, "{told:?}: {invoice:?}");
        }
    }

    /// Nothing has moved its amount for so long that the last notice must have had it.
    fn was_left_alone_before(&self, invoice: &InvoiceView) -> bool {
        let last_days = invoice.period_start - TIME_TO_ANNOUNCE
            ..=invoice.paid_at.unwrap_or_default() + GREATEST_SKEW;
        let others = self.paid_invoices().filter(|it| it.invoice_id != invoice.invoice_id);
        let mut times = (self.calls().map(|call| call.began_at))
            .chain(self.world.journal.charge_refunds.iter().map(|refund| refund.asked_at))
            .chain(others.filter_map(|it| it.paid_at));
        // The console can run a schedule long before its notice is due.
        !last_days.is_empty() && !times.any(|time| last_days.contains(&time))
    }

    fn began_with_trial(&self) -> bool {
        self.has_asked(|request| request.sign_up().is_some_and(|it| it.trial_ends_at.is_some()))
    }
}
