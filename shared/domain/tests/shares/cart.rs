//! A cart of several merchants, PortOne's books of it, and the steps that can befall it.

use std::collections::BTreeSet;

use hanbeon_domain::{
    gateway::{
        BooksStatus, Cancellation, CancellationStatus, ErrorKind, GatewayError, PaymentBooks,
        Trigger,
    },
    history::{Author, Remark},
    ids::{ItemId, MerchantId},
    money::{Currency, TaxSplit},
    payment::{
        Assessment, Bearer, Cancel, CancelRequest, CancelSend, LimitRoom, Line, Lookup, Payment,
        Progress, Registration, Settlement, Target,
    },
    policy::{Context, Policy},
    refusal::Refusal,
};
use jiff::{SignedDuration, Timestamp};
use proptest::{collection::vec, option, prelude::*, sample::Index};

/// The first is the payment's own.
pub const MERCHANTS: [&str; 4] = ["mall", "a", "b", "z"];

#[derive(Debug, Clone)]
pub enum Step {
    Ask(Wish),
    /// An earlier request is sent again, with this deduction if it takes one.
    Retry(Index, i64),
    Withdraw(Index, Settlement),
    /// The next in the queue goes to PortOne.
    Send(Fate),
    /// R5: a send that was given up takes effect, if the balance still covers it.
    LandLate,
    /// So many hundredths of the balance go back in PortOne's console.
    Console(i64),
    /// With the books' cancellations rotated, so that they come in any order.
    LookUp(Index),
}

#[derive(Debug, Clone, Copy)]
pub enum Fate {
    Made,
    Refused,
    Stranded,
}

#[derive(Debug, Clone)]
pub struct Wish {
    form: Form,
    lines: Vec<Index>,
    merchant: usize,
    /// Of what is left, for the forms with an amount.
    percent: i64,
    deduction: i64,
    deducted_from: Option<usize>,
}

#[derive(Debug, Clone, Copy)]
enum Form {
    Lines,
    Units,
    Remaining,
    Amount,
    AmountOfLine,
    AmountOfMerchant,
    All { keep_deductions: bool },
}

pub fn lines() -> impl Strategy<Value = Vec<Line>> {
    let part = || prop_oneof![2 => Just(0), 1 => 1..20_i64, 4 => 100..10_000_i64];
    let line = (part(), option::weighted(0.3, part()), 1..4_i64, 0..MERCHANTS.len(), part());
    let numbered = |(index, (taxable, tax_free, quantity, seller, points)): (usize, _)| Line {
        id: item(index),
        amount: TaxSplit::from_parts(taxable, Option::unwrap_or(tax_free, 0)),
        quantity,
        name: None,
        merchant: Some(merchant(seller)),
        points,
    };
    vec(line, 1..6)
        .prop_map(move |lines| lines.into_iter().enumerate().map(numbered).collect::<Vec<_>>())
        .prop_filter("it costs something", |lines| lines.iter().any(|it| it.amount.total > 0))
}

fn deduction() -> impl Strategy<Value = i64> {
    prop_oneof![Just(0), 1..400_i64]
}

pub fn wish() -> impl Strategy<Value = Wish> {
    let form = prop_oneof![
        3 => Just(Form::Lines),
        4 => Just(Form::Units),
        2 => Just(Form::Remaining),
        3 => Just(Form::Amount),
        3 => Just(Form::AmountOfLine),
        3 => Just(Form::AmountOfMerchant),
        1 => any::<bool>().prop_map(|keep_deductions| Form::All { keep_deductions }),
    ];
    let (merchant, percent) = (|| 0..MERCHANTS.len(), prop_oneof![4 => 1..60_i64, 1 => Just(100)]);
    (
        form,
        vec(any::<Index>(), 1..4),
        merchant(),
        percent,
        deduction(),
        option::weighted(0.2, merchant()),
    )
        .prop_map(|(form, lines, merchant, percent, deduction, deducted_from)| Wish {
            form,
            lines,
            merchant,
            percent,
            deduction,
            deducted_from,
        })
}

pub fn step() -> impl Strategy<Value = Step> {
    let settlement = prop_oneof![Just(Settlement::Unstated), Just(Settlement::Elsewhere)];
    prop_oneof![
        10 => wish().prop_map(Step::Ask),
        3 => (any::<Index>(), deduction()).prop_map(|(which, kept)| Step::Retry(which, kept)),
        2 => (any::<Index>(), settlement).prop_map(|(which, how)| Step::Withdraw(which, how)),
        5 => Just(Step::Send(Fate::Made)),
        2 => Just(Step::Send(Fate::Refused)),
        2 => Just(Step::Send(Fate::Stranded)),
        2 => Just(Step::LandLate),
        1 => (1..40_i64).prop_map(Step::Console),
        1 => any::<Index>().prop_map(Step::LookUp),
    ]
}

pub fn merchant(index: usize) -> MerchantId {
    MERCHANTS[index].parse().unwrap()
}

fn item(index: usize) -> ItemId {
    index.to_string().parse().unwrap()
}

pub struct Cart {
    pub payment: Payment,
    pub books: PaymentBooks,
    pub lines: Vec<Line>,
    pub has_late_landing: bool,
    asked: Vec<CancelRequest>,
    stranded: Vec<CancelSend>,
    policy: Policy,
    now: Timestamp,
}

impl Cart {
    /// Paid, and not yet registered.
    pub fn paid(lines: Vec<Line>) -> Self {
        let now = Timestamp::UNIX_EPOCH;
        let books = PaymentBooks {
            key: "p1".parse().unwrap(),
            store_id: "store".to_owned(),
            channel: None,
            status: BooksStatus::Paid,
            status_changed_at: now,
            currency: Currency::krw(),
            total: lines.iter().map(|line| line.amount).sum(),
            cancelled: TaxSplit::ZERO,
            paid_at: Some(now),
            failure: None,
            cancellations: Vec::new(),
            disputes: Vec::new(),
            processor: None,
            discount: 0,
            is_fully_cancelled: false,
            refund_undelivered: false,
            unknown_status: None,
            receipt_url: None,
        };
        let (payment, policy) = (Payment::new(books.key.clone()), Policy::new("store"));
        let (asked, stranded) = Default::default();
        let mut cart =
            Self { payment, books, lines, has_late_landing: false, asked, stranded, policy, now };
        cart.look_up();
        cart
    }

    pub fn register(&mut self) {
        let order = Registration::new(merchant(0), Currency::krw(), self.lines.clone()).unwrap();
        self.payment.register(&order, &Author::default(), self.now).unwrap();
    }

    /// A step that does not fit the moment is refused, and changes nothing.
    pub fn take(&mut self, step: &Step) {
        self.now += SignedDuration::from_secs(10);
        match step {
            Step::Ask(wish) => drop(self.ask(self.request(wish))),
            Step::Retry(which, kept) if !self.asked.is_empty() => {
                let mut request = which.get(&self.asked).clone();
                if let Target::Lines { deduction, .. } | Target::Units { deduction, .. } =
                    &mut request.target
                {
                    *deduction = *kept;
                }
                drop(self.ask(request));
            }
            Step::Withdraw(which, settlement) if !self.payment.cancels.is_empty() => {
                let id = which.get(&self.payment.cancels).id.clone();
                let remark = Remark { note: None, author: &Author::default() };
                drop(self.payment.withdraw(&id, *settlement, remark, self.now));
            }
            Step::Retry(..) | Step::Withdraw(..) => {}
            Step::Send(fate) => self.send(*fate),
            Step::LandLate => {
                let late = self.stranded.pop().filter(|it| it.order.amount.fits_in(self.balance()));
                if let Some(CancelSend { order, .. }) = late {
                    self.book(order.amount, order.reason, Trigger::Api);
                    self.has_late_landing = true;
                }
            }
            Step::Console(percent) => {
                let amount = self.balance().share(*percent, 100);
                if amount.total > 0 {
                    self.book(amount, String::new(), Trigger::Console);
                }
            }
            Step::LookUp(first) => {
                let listed = &mut self.books.cancellations;
                let first = first.index(listed.len() + 1);
                listed.rotate_left(first);
                self.look_up();
            }
        }
    }

    /// Every open request goes through, if it still can.
    pub fn drain(&mut self) {
        self.look_up();
        while self.payment.open_cancels().next().is_some() {
            self.take(&Step::Send(Fate::Made));
        }
    }

    /// The request's record as a preview shows it, unless it is a repeat.
    pub fn preview(&self, request: &CancelRequest) -> Result<Option<Cancel>, Refusal> {
        Ok(match self.payment.assess(request, &self.context())? {
            Assessment::New { cancel, .. } => Some(*cancel),
            Assessment::Duplicate(_) => None,
        })
    }

    /// Acknowledges whatever doubts it meets.
    pub fn ask(&mut self, mut request: CancelRequest) -> Result<(), Refusal> {
        let context = Context { now: self.now, policy: &self.policy, entropy: 0 };
        if let Assessment::New { doubted: Some(refusal), .. } =
            self.payment.assess(&request, &context)?
        {
            request.acknowledge.extend(refusal.doubts.into_iter().map(|doubt| doubt.id));
        }
        self.payment.admit_request(&request, LimitRoom::Assumed, &context)?;
        self.asked.push(request);
        Ok(())
    }

    pub fn request(&self, wish: &Wish) -> CancelRequest {
        let Wish { deduction, percent, .. } = *wish;
        let key = format!("claim{}", self.asked.len());
        let indexes = || wish.lines.iter().map(|line| line.index(self.lines.len()));
        let ids: BTreeSet<_> = indexes().map(item).collect();
        let part_of = |left: TaxSplit, bearer: Option<Bearer>| {
            let TaxSplit { total: amount, tax_free } = left.at_least_zero().share(percent, 100);
            let (key, tax_free) = (key.clone(), Some(tax_free));
            match bearer {
                Some(bearer) => Target::AmountOf { key, amount, tax_free, bearer },
                None => Target::Amount { key, amount, tax_free },
            }
        };
        let target = match wish.form {
            Form::Lines => Target::Lines { ids, deduction },
            Form::Units => {
                Target::Units { key, units: ids.into_iter().map(|id| (id, 1)).collect(), deduction }
            }
            Form::Remaining => Target::Remaining { ids, deduction },
            Form::All { keep_deductions } => Target::AllBut { deduction, keep_deductions },
            Form::Amount => part_of(self.payment.cancellable(), None),
            Form::AmountOfLine => {
                let line = indexes().next().unwrap();
                let left = self.payment.left_on_lines().get(line).copied();
                part_of(left.unwrap_or_default(), Some(Bearer::Line(item(line))))
            }
            Form::AmountOfMerchant => {
                let (merchant, balances) =
                    (merchant(wish.merchant), self.payment.merchant_balances());
                let left = balances.iter().find(|it| it.merchant == merchant).map(|it| it.left);
                part_of(left.unwrap_or_default(), Some(Bearer::Merchant(merchant)))
            }
        };
        let has_deduction =
            deduction > 0 && !matches!(target, Target::Amount { .. } | Target::AmountOf { .. });
        CancelRequest {
            deducted_from: wish.deducted_from.filter(|_| has_deduction).map(merchant),
            ..CancelRequest::new(target, "returned".to_owned(), Author::default())
        }
    }

    pub fn balance(&self) -> TaxSplit {
        self.books.total - self.books.cancelled
    }

    fn send(&mut self, fate: Fate) {
        self.look_up();
        let Some(send) = self.payment.begin_send(self.now) else { return };
        let error = |kind| Err(GatewayError::new(kind, "CODE", "message"));
        let answer = match fate {
            Fate::Made => Ok(self.book(send.order.amount, send.order.reason.clone(), Trigger::Api)),
            Fate::Refused => error(ErrorKind::Refused),
            Fate::Stranded => error(ErrorKind::Processor),
        };
        self.payment.record_answer(&send, &answer, self.now);
        if matches!(fate, Fate::Stranded) {
            self.stranded.push(send);
            self.now += SignedDuration::from_hours(1);
            self.look_up();
        }
    }

    fn look_up(&mut self) {
        let context = Context { now: self.now, policy: &self.policy, entropy: 0 };
        let lookup = Lookup::of_one(Some(self.books.clone()), self.now);
        while self.payment.sync(&lookup, &context) == Progress::Partial {}
    }

    fn context(&self) -> Context<'_> {
        Context { now: self.now, policy: &self.policy, entropy: 0 }
    }

    fn book(&mut self, amount: TaxSplit, reason: String, trigger: Trigger) -> Cancellation {
        assert!(amount.at_least_zero() == amount && amount.fits_in(self.balance()), "{amount:?}");
        let id = format!("c{}", self.books.cancellations.len()).parse().unwrap();
        self.books.cancelled = self.books.cancelled + amount;
        let (status, trigger) = (CancellationStatus::Succeeded, Some(trigger));
        let made = Cancellation { id, status, amount, reason, trigger, at: self.now };
        self.books.cancellations.push_mut(made).clone()
    }
}
