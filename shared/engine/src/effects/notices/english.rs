use hanbeon_domain::subscription::NoticeReason;
use jiff::civil::Date;

use super::{Letter, Notice, Wording, fields, lines_of};

fn day(date: Date) -> String {
    date.strftime("%-d %B %Y").to_string()
}

pub(super) fn word(letter: &Letter, notice: &Notice) -> Wording {
    let Letter { name, product, manage_url } = letter;
    let (subject, body) = match notice {
        Notice::PastDue { price, retry_on } => (
            format!("Your payment for {product} failed"),
            format!(
                "We could not collect {price} for {product}.\nWe will try again on {}. To keep \
                 your subscription, please check your card or change your payment method before \
                 then.\n",
                day(*retry_on)
            ),
        ),
        Notice::EndedUnpaid { price } => (
            format!("Your subscription to {product} has ended"),
            format!(
                "We could still not collect {price} for {product}, so your subscription has \
                 ended.\nYou will not be charged again.\n"
            ),
        ),
        Notice::Renewal { price, on, reason, needs_consent } => {
            let on = day(*on);
            let cause = match reason {
                NoticeReason::TrialEnds => format!("Your free trial of {product} is ending."),
                NoticeReason::LongPeriod => {
                    format!("Your subscription to {product} is about to renew.")
                }
                NoticeReason::HigherPrice => {
                    format!("Your next payment for {product} is changing.")
                }
            };
            let charge = if *needs_consent {
                format!(
                    "If you agree, we will charge {price} on {on}. Please give your consent before \
                     that day: without it your subscription ends then, and nothing is charged."
                )
            } else {
                format!("We will charge {price} on {on}.")
            };
            let how = match manage_url {
                Some(_) => "at the link below",
                None => "in your account or through our customer service",
            };
            let asks = if *needs_consent { "Your consent is needed: " } else { "" };
            (
                format!("{asks}{price} for {product} is due on {on}"),
                format!("{cause}\n{charge}\nTo avoid this charge, cancel before that day {how}.\n"),
            )
        }
        Notice::KeyDeleted => (
            format!("Your payment method for {product} was removed"),
            format!(
                "The payment method that you saved for {product} has been removed, so we cannot \
                 charge it again.\nTo keep your subscription, please add another before your next \
                 payment is due.\n"
            ),
        ),
        Notice::Receipt { charge, invoice_id, paid_on, period } => {
            let lines = lines_of(charge, |line| line.description.clone());
            let details = fields([
                ("Paid", Some(charge.price.to_string())),
                ("Date", Some(day(*paid_on))),
                ("Period", period.map(|[start, end]| format!("{} to {}", day(start), day(end)))),
                ("Invoice", Some((*invoice_id).to_owned())),
                ("Card receipt", charge.receipt_url.clone()),
            ]);
            (
                format!("Your receipt for {product}"),
                format!("Thank you for your payment.\n\n{lines}\n{details}"),
            )
        }
    };
    let link = manage_url.as_ref().map(|url| format!("\nManage your subscription: {url}\n"));
    Wording { subject, text: format!("Hello {name},\n\n{body}{}", link.unwrap_or_default()) }
}
