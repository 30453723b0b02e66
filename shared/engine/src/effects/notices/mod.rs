//! Which mail a change of a subscription sends to its customer. The wording is in a file for each
//! language, and all of it is plain text.

mod english;
mod korean;

use hanbeon_domain::{
    calendar::day_of,
    money::Money,
    subscription::{Charge, ChargeState, Line, NoticeReason, Plan, Subscription},
    text::one_line,
};
use jiff::civil::Date;

use crate::{
    config::{CustomerNotices, Language, Receipts, SUBSCRIPTION_ID_PLACEHOLDER},
    outbox,
    ports::Mail,
    transaction::Transaction,
};

enum Notice<'a> {
    PastDue { price: Money, retry_on: Date },
    EndedUnpaid { price: Money },
    Renewal { price: Money, on: Date, reason: NoticeReason, needs_consent: bool },
    KeyDeleted,
    Receipt { charge: &'a Charge, invoice_id: &'a str, paid_on: Date, period: Option<[Date; 2]> },
}

/// What every mail has. A customer's or a shop's text is on one line, so it cannot pose as another.
struct Letter {
    name: String,
    product: String,
    manage_url: Option<String>,
}

struct Wording {
    subject: String,
    text: String,
}

pub(super) fn tell_customer(
    before: Option<&Subscription>,
    after: &Subscription,
    transaction: &mut Transaction,
) {
    let config = transaction.invocation.config;
    if config.customer_notices != CustomerNotices::Email {
        return;
    }
    let day = |time| day_of(time, &config.policy.zone);
    let price = |amount| Money { amount, ..after.head.plan.price.clone() };
    let (head, version) = (&after.head, after.head.history.version().to_string());

    // A cancellation drops the wallet and the pending plan, so these are from `before` it.
    if let Some(before) = before.filter(|before| before.head.status != head.status) {
        let price = price(before.renewal_invoice().amount());
        let notice = match (head.dunning, head.ending) {
            (Some(it), _) => Some(Notice::PastDue { price, retry_on: day(it.next_retry_at) }),
            (_, Some(ending)) if ending.unpaid => Some(Notice::EndedUnpaid { price }),
            _ => None,
        };
        if let Some(notice) = notice {
            let occasion = ["notice", &before.head.history.version().to_string()];
            send(before, before.next_plan(), &notice, occasion, transaction);
        }
    }
    if let Some(it) = after.new_notice(before) {
        let (on, needs_consent) = (day(it.renews_at), after.lacks_consent());
        let notice =
            Notice::Renewal { price: price(it.amount), on, reason: it.reason, needs_consent };
        send(after, after.next_plan(), &notice, ["renewal", &version], transaction);
    }
    if after.has_lost_billing_key(before) {
        send(after, &head.plan, &Notice::KeyDeleted, ["key-deleted", &version], transaction);
    }
}

/// For an invoice that has just been paid. A free plan's has nothing to show, and gets none.
pub(super) fn send_receipt(
    before: Option<&Subscription>,
    after: &Subscription,
    charge: &Charge,
    transaction: &mut Transaction,
) {
    let config = transaction.invocation.config;
    let is_wanted =
        config.receipts == Receipts::Email && charge.invoice.lines.iter().any(|it| it.amount != 0);
    let (true, ChargeState::Paid { at, .. }) = (is_wanted, &charge.state) else { return };
    let day = |time| day_of(time, &config.policy.zone);
    let period =
        charge.extra().is_none().then(|| [charge.period.start, charge.period.end].map(day));
    let invoice_id = &after.invoice_id(charge.number);
    let receipt = Notice::Receipt { charge, invoice_id, paid_on: day(*at), period };
    let with_contacts = before.filter(|_| after.wallet.is_none()).unwrap_or(after);
    send(with_contacts, &charge.plan, &receipt, ["receipt", invoice_id], transaction);
}

/// `occasion` tells this mail from every other of the subscription.
fn send(
    subscription: &Subscription,
    plan: &Plan,
    notice: &Notice,
    [kind, occasion]: [&str; 2],
    transaction: &mut Transaction,
) {
    let Some(wallet) = &subscription.wallet else { return };
    let (config, id) = (transaction.invocation.config, subscription.id().as_str());
    // No character of an id needs escaping in a URL.
    let manage_url =
        config.manage_url.as_ref().map(|it| it.replace(SUBSCRIPTION_ID_PLACEHOLDER, id));
    let (name, product) = (one_line(&wallet.customer.name), one_line(&plan.name));
    let letter = Letter { name, product, manage_url };
    let Wording { subject, text } = match config.notice_language {
        Language::Korean => korean::word(&letter, notice),
        Language::English => english::word(&letter, notice),
    };
    let mail = Mail { to: vec![wallet.customer.email.clone()], subject, text };
    outbox::mail(transaction, &[kind, id, occasion], mail);
}

/// An invoice's lines, each under the name that `label` gives it.
fn lines_of(charge: &Charge, label: impl Fn(&Line) -> String) -> String {
    let line = |line: &Line| {
        let seats =
            if line.quantity == 1 { String::new() } else { format!(" × {}", line.quantity) };
        let amount = Money { amount: line.amount, ..charge.price.clone() };
        format!("- {}{seats}: {amount}\n", one_line(&label(line)))
    };
    charge.invoice.lines.iter().map(line).collect()
}

/// A line for each label that has a value.
fn fields<const N: usize>(fields: [(&str, Option<String>); N]) -> String {
    let line =
        |(label, value): (&str, Option<String>)| Some(format!("{label}: {}\n", one_line(&value?)));
    fields.into_iter().filter_map(line).collect()
}
