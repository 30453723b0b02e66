//! The one function that prices an invoice. Previews, the upcoming invoice, bookings and charges
//! all come from it, so they cannot disagree (I11).

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Coupon, EntryKey, Extra, Terms};
use crate::money::{MAX_AMOUNT, share};

/// What a charge is for. Its lines add up to what PortOne is asked for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Invoice {
    pub lines: Vec<Line>,
    pub tax_free: i64,
    /// The coupon of which it uses a period.
    pub coupon: Option<Coupon>,
    pub extras: Vec<EntryKey>,
    /// What it takes for the plan, by card, credit or unused time. No more can ever go back (I12).
    pub for_plan: i64,
    /// The part of that which the card pays.
    pub for_plan_by_card: i64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub kind: LineKind,
    pub description: String,
    pub quantity: u32,
    /// For the whole quantity. Negative if it lowers the invoice.
    pub amount: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum LineKind {
    Plan,
    Discount,
    Proration,
    Extra,
    Credit,
}

/// All that an invoice depends on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Bill<'a> {
    pub terms: &'a Terms,
    pub time: BilledTime<'a>,
    pub extras: &'a [Extra],
    /// The most credit that it may use.
    pub credit: i64,
    /// The smallest charge that a card processor takes.
    pub minimum: i64,
}

/// How much of the plan an invoice buys.
#[derive(Debug, Clone, Copy)]
pub(super) enum BilledTime<'a> {
    /// A whole period, less what is `unused` of one that it cuts short.
    Period {
        coupon: Option<&'a Coupon>,
        unused: i64,
    },
    /// Dearer terms for the rest of the running period, which cost `amount` more.
    Rest {
        amount: i64,
    },
    None,
}

impl Invoice {
    /// Credit pays the plan before the extras, so what the card pays is extras first.
    pub(super) fn price(bill: Bill) -> Self {
        let mut invoice = Self::default();
        let plan_due = invoice.add_plan(bill.terms, bill.time);
        let (mut extras_due, mut extras_tax_free) = (0, 0);
        for extra in bill.extras {
            // One that does not fit waits for the invoice after this.
            if plan_due + extras_due + extra.amount <= MAX_AMOUNT {
                invoice.add(LineKind::Extra, &extra.description, extra.amount);
                invoice.extras.push(extra.key.clone());
                extras_due += extra.amount;
                extras_tax_free += extra.tax_free;
            }
        }

        let due = plan_due + extras_due;
        let credit = if bill.credit >= due { due } else { bill.credit.min(due - bill.minimum) };
        let credit = credit.max(0);
        // A plan that is itself priced under the minimum is the merchant's mistake, and stays one.
        let is_bare_price = invoice.lines.iter().all(|line| line.kind == LineKind::Plan);
        let waived = if due - credit < bill.minimum && !is_bare_price { due - credit } else { 0 };
        invoice.add(LineKind::Credit, "Credit", -credit);
        invoice.add(LineKind::Discount, "Under the minimum charge", -waived);

        let by_card = due - credit - waived;
        let for_extras = by_card.min(extras_due);
        invoice.for_plan -= waived.min(plan_due);
        invoice.for_plan_by_card = by_card - for_extras;
        invoice.tax_free =
            tax_free_part(bill.terms.tax_free(), invoice.for_plan_by_card, bill.terms.price())
                + tax_free_part(extras_tax_free, for_extras, extras_due);
        invoice
    }

    pub fn amount(&self) -> i64 {
        self.lines.iter().map(|line| line.amount).sum()
    }

    /// The credit that it uses. Negative if it leaves a surplus of unused time as credit.
    pub fn credit(&self) -> i64 {
        -self.sum_of(LineKind::Credit)
    }

    /// What it gives back for the period that it cuts short.
    pub(super) fn unused_time(&self) -> i64 {
        (-self.sum_of(LineKind::Proration)).max(0)
    }

    /// Whether one can stand for the other. Their wording makes no difference.
    pub(super) fn bills_the_same_as(&self, other: &Self) -> bool {
        let figures = |it: &Self| (it.amount(), it.tax_free, it.credit());
        figures(self) == figures(other)
            && self.coupon == other.coupon
            && self.extras == other.extras
    }

    /// Returns what is to pay for it.
    fn add_plan(&mut self, terms: &Terms, time: BilledTime) -> i64 {
        let Terms { plan, quantity } = terms;
        match time {
            BilledTime::Period { coupon, unused } => {
                let (description, amount) = (plan.name.clone(), terms.price());
                self.lines.push(Line {
                    kind: LineKind::Plan,
                    description,
                    quantity: *quantity,
                    amount,
                });
                self.for_plan = net_price(terms, coupon);
                if let Some(coupon) = coupon.filter(|_| self.for_plan < amount) {
                    let description = format!("Coupon {}", coupon.id);
                    self.add(LineKind::Discount, &description, self.for_plan - amount);
                    self.coupon = Some(coupon.clone());
                }
                self.add(LineKind::Proration, "Unused time", -unused);
                self.add(LineKind::Credit, "Kept as credit", (unused - self.for_plan).max(0));
            }
            BilledTime::Rest { amount } => {
                let description = format!("{}, for the rest of the period", plan.name);
                let kind = LineKind::Proration;
                self.lines.push(Line { kind, description, quantity: *quantity, amount });
                self.for_plan = amount;
            }
            BilledTime::None => {}
        }
        self.amount()
    }

    /// A line of 0 is left out.
    fn add(&mut self, kind: LineKind, description: &str, amount: i64) {
        if amount != 0 {
            self.lines.push(Line {
                kind,
                description: description.to_owned(),
                quantity: 1,
                amount,
            });
        }
    }

    fn sum_of(&self, kind: LineKind) -> i64 {
        self.lines.iter().filter(|line| line.kind == kind).map(|line| line.amount).sum()
    }
}

/// A period's price for all seats, less its coupon.
pub(super) fn net_price(terms: &Terms, coupon: Option<&Coupon>) -> i64 {
    terms.price() - coupon.map_or(0, |coupon| coupon.discount.of(terms.price()))
}

/// A part of a price carries its share of the tax-free amount, rounded down.
pub(super) fn tax_free_part(tax_free: i64, part: i64, whole: i64) -> i64 {
    share(tax_free, part.min(whole), whole.max(1))
}
