//! The life of a cancel request, as a table: what happens to it, and where that leaves it.
//!
//! Each row starts from a paid payment of 10,000, and is about one request for 3,000 of it.

use std::collections::BTreeSet;

use hanbeon_domain::{
    gateway::{
        BooksStatus, Cancellation, CancellationStatus, ErrorKind, GatewayError, PaymentBooks,
        Trigger,
    },
    history::{Author, Remark},
    money::{Currency, TaxSplit},
    payment::{
        CancelRequest, CancelSend, CancelStatus, FailureCode, LimitRoom, Lookup, Payment,
        PendingReason, Resolution, Settlement, Target,
    },
    policy::{Context, Policy},
    refusal::{Refusal, RefusalCode},
};
use jiff::{SignedDuration, Timestamp};

use self::{Expected::*, Step::*};
use CancellationStatus::{Failed as ShownFailed, Requested, Succeeded};
use ErrorKind::{Processor, Refused, StaleBalance, Unknown};
use FailureCode::{GatewayRefused, GatewayUnconfirmed, RiskLimitExceeded, Withdrawn};
use PendingReason::{GatewayPending, InFlight, NeedsReview, OutcomeUnknown, Queued};
use RefusalCode::{CancelInProgress, NotInReview, PossibleDuplicate, WrongStatus};

#[derive(Debug, Clone, Copy)]
enum Step {
    /// The caller sends the request, or sends it again.
    Ask,
    AskOverLimit,
    /// The same, acknowledging every doubt that it meets.
    Insist,
    /// Its turn comes, for a first send or a resend.
    Send,
    /// PortOne answers the last send with a cancellation, or with an error.
    Answer(CancellationStatus),
    Error(ErrorKind),
    /// The last send takes effect at PortOne, which nobody hears of.
    Lands,
    /// The same, but PortOne drops the token from the reason.
    LandsUnmarked,
    ConsoleRefund,
    LookUp,
    Minutes(i64),
    Withdraw,
    SettleElsewhere,
    ResolveFailed,
    ResolveCompleted,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Expected {
    Pending(PendingReason),
    Completed,
    Failed(FailureCode),
    /// The last step is refused.
    No(RefusalCode),
}

/// The rule, what happens, where that leaves the request, and what is then left for other requests.
#[rustfmt::skip]
const TABLE: &[(&str, &[Step], Expected, i64)] = &[
    ("acceptance reserves",          &[Ask], Pending(Queued), 7_000),
    ("I3: no room in the limit",     &[AskOverLimit], Failed(RiskLimitExceeded), 10_000),
    ("a send holds a lease",         &[Ask, Send], Pending(InFlight), 7_000),
    ("a refund completes",           &[Ask, Send, Answer(Succeeded)], Completed, 7_000),
    ("I2: a repeat is a replay",     &[Ask, Send, Answer(Succeeded), Minutes(60), Ask], Completed, 7_000),
    ("C6: requested is not done",    &[Ask, Send, Answer(Requested)], Pending(GatewayPending), 7_000),
    ("C6: a 200 can be a failure",   &[Ask, Send, Answer(ShownFailed)], Failed(GatewayRefused), 10_000),

    ("R3: a lone send is refused",   &[Ask, Send, Error(Refused)], Failed(GatewayRefused), 10_000),
    ("R3: a resend's refusal waits", &[Ask, Send, Minutes(1), Send, Error(Refused)], Pending(OutcomeUnknown), 7_000),
    ("R3: until it has had time",    &[Ask, Send, Minutes(1), Send, Error(Refused), Minutes(40), LookUp], Failed(GatewayRefused), 10_000),
    ("I6: time alone fails nothing", &[Ask, Send, Error(Unknown), Minutes(10_000)], Pending(OutcomeUnknown), 7_000),
    ("I7: the books complete it",    &[Ask, Send, Lands, LookUp], Completed, 7_000),
    ("R4: silence starts over",      &[Ask, Send, Minutes(120), LookUp], Pending(Queued), 7_000),
    ("C2: a stale balance too",      &[Ask, Send, ConsoleRefund, Error(StaleBalance), LookUp], Pending(Queued), 6_000),
    ("C5: but meets the new doubt",  &[Ask, Send, ConsoleRefund, Error(StaleBalance), LookUp, Send], Failed(FailureCode::PossibleDuplicate), 9_000),

    ("a processor's error waits",    &[Ask, Send, Error(Processor), Minutes(39), LookUp], Pending(OutcomeUnknown), 7_000),
    ("then it leaves a doubt",       &[Ask, Send, Error(Processor), Minutes(40), LookUp], Failed(GatewayUnconfirmed), 10_000),
    ("which stops a blind retry",    &[Ask, Send, Error(Processor), Minutes(40), LookUp, Minutes(1), Ask], No(PossibleDuplicate), 10_000),
    ("but not an acknowledged one",  &[Ask, Send, Error(Processor), Minutes(40), LookUp, Minutes(1), Insist], Pending(Queued), 7_000),
    ("an operator ends the wait",    &[Ask, Send, Error(Processor), ResolveFailed], Failed(GatewayRefused), 10_000),
    ("unless a send is unanswered",  &[Ask, Send, Minutes(1), Send, Error(Processor), ResolveFailed], No(CancelInProgress), 7_000),
    ("or nothing has answered",      &[Ask, Send, Error(Unknown), ResolveFailed], No(NotInReview), 7_000),

    ("a double click is no retry",   &[AskOverLimit, Ask], Failed(RiskLimitExceeded), 10_000),
    ("a later request is one",       &[AskOverLimit, Minutes(1), Ask], Pending(Queued), 7_000),
    ("R5: a failure is overruled",   &[Ask, Send, Error(Processor), Minutes(40), LookUp, Lands, LookUp], Completed, 7_000),

    ("C4: never guessed by amount",  &[Ask, Send, LandsUnmarked, Minutes(120), LookUp], Pending(NeedsReview), 7_000),
    ("a review finds it made",       &[Ask, Send, LandsUnmarked, Minutes(120), LookUp, ResolveCompleted], Completed, 7_000),
    ("or finds it someone else's",   &[Ask, Send, LandsUnmarked, Minutes(120), LookUp, ResolveFailed], Failed(GatewayRefused), 7_000),

    ("a queued one is withdrawn",    &[Ask, Withdraw], Failed(Withdrawn), 10_000),
    ("and so is a failed one",       &[AskOverLimit, Withdraw, Withdraw], Failed(Withdrawn), 10_000),
    ("but not one at PortOne",       &[Ask, Send, Withdraw], No(CancelInProgress), 7_000),
    ("nor a completed one",          &[Ask, Send, Answer(Succeeded), Withdraw], No(WrongStatus), 7_000),
    ("a duplicate cannot revive it", &[Ask, Withdraw, Ask], No(PossibleDuplicate), 10_000),
    ("an acknowledgement can",       &[Ask, Withdraw, Insist], Pending(Queued), 7_000),
    ("settled elsewhere stays used", &[AskOverLimit, SettleElsewhere], Failed(Withdrawn), 7_000),
    ("and is never retried",         &[AskOverLimit, SettleElsewhere, Minutes(1), Insist], No(WrongStatus), 7_000),
    ("R5 holds for it too",          &[Ask, Send, Error(Processor), Minutes(40), LookUp, SettleElsewhere, Lands, LookUp], Completed, 7_000),
];

#[test]
fn a_cancel_request_moves_as_the_table_says() {
    for (rule, steps, expected, left) in TABLE {
        let mut scene = Scene::new();
        let (last, earlier) = steps.split_last().unwrap();
        for step in earlier {
            scene.take(*step).unwrap_or_else(|refusal| panic!("{rule}: {step:?}: {refusal}"));
        }
        let found = scene.take(*last).map_or_else(|refusal| No(refusal.code), |()| scene.state());
        assert_eq!((found, scene.payment.cancellable().total), (*expected, *left), "{rule}");
    }
}

#[test]
fn i14_refusals_never_use_up_a_requests_attempts_or_grow_its_record() {
    let mut scene = Scene::new();
    for _ in 0..150 {
        for step in [Ask, Send, Error(ErrorKind::Unauthorized), Minutes(1)] {
            scene.take(step).unwrap();
        }
    }
    for step in [Ask, Send, Lands, LookUp] {
        scene.take(step).unwrap();
    }
    let cancel = &scene.payment.cancels[0];
    assert_eq!(
        (scene.state(), cancel.attempts_made(), cancel.attempts.len()),
        (Completed, 151, 20)
    );
}

/// A payment, PortOne's books of it, and a clock.
struct Scene {
    payment: Payment,
    books: PaymentBooks,
    last_send: Option<CancelSend>,
    now: Timestamp,
}

impl Scene {
    fn new() -> Self {
        let (key, now) = ("p1".parse().unwrap(), Timestamp::UNIX_EPOCH);
        let books = PaymentBooks {
            key,
            store_id: "store".to_owned(),
            channel: None,
            status: BooksStatus::Paid,
            status_changed_at: now,
            currency: Currency::krw(),
            total: TaxSplit::from_parts(10_000, 0),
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
        let mut scene =
            Self { payment: Payment::new(books.key.clone()), books, last_send: None, now };
        scene.take(LookUp).unwrap();
        scene
    }

    fn take(&mut self, step: Step) -> Result<(), Refusal> {
        let (policy, now) = (&Policy::new("store"), self.now);
        let context = &Context { now, policy, entropy: 0 };
        match step {
            Ask => self.ask(LimitRoom::Assumed, BTreeSet::new(), context)?,
            AskOverLimit => self.ask(LimitRoom::Full, BTreeSet::new(), context)?,
            Insist => {
                let doubts =
                    self.ask(LimitRoom::Assumed, BTreeSet::new(), context).unwrap_err().doubts;
                self.ask(
                    LimitRoom::Assumed,
                    doubts.into_iter().map(|it| it.id).collect(),
                    context,
                )?;
            }
            Send => self.last_send = self.payment.begin_send(now),
            Answer(status) => {
                let made = self.book(status, 3_000, self.sent().order.reason, Trigger::Api);
                self.payment.record_answer(&self.sent(), &Ok(made), now);
            }
            Error(kind) => {
                let error = GatewayError::new(kind, "CODE", "message");
                self.payment.record_answer(&self.sent(), &Err(error), now);
            }
            Lands => drop(self.book(Succeeded, 3_000, self.sent().order.reason, Trigger::Api)),
            LandsUnmarked => drop(self.book(Succeeded, 3_000, String::new(), Trigger::Api)),
            ConsoleRefund => drop(self.book(Succeeded, 1_000, String::new(), Trigger::Console)),
            LookUp => {
                let _ = self.payment.sync(&Lookup::of_one(Some(self.books.clone()), now), context);
            }
            Minutes(minutes) => self.now += SignedDuration::from_mins(minutes),
            Withdraw => self.withdraw(Settlement::Unstated)?,
            SettleElsewhere => self.withdraw(Settlement::Elsewhere)?,
            ResolveFailed => self.resolve(&Resolution::Failed)?,
            ResolveCompleted => self.resolve(&Resolution::Completed("c0".parse().unwrap()))?,
        }
        Ok(())
    }

    fn state(&self) -> Expected {
        let cancel = &self.payment.cancels[0];
        match cancel.status() {
            CancelStatus::Pending => Pending(cancel.pending_reason(self.now).unwrap()),
            CancelStatus::Completed => Completed,
            CancelStatus::Failed => Failed(cancel.failure().unwrap().code),
        }
    }

    fn ask(
        &mut self,
        room: LimitRoom,
        acknowledge: BTreeSet<String>,
        context: &Context,
    ) -> Result<(), Refusal> {
        let target = Target::Amount { key: "claim".to_owned(), amount: 3_000, tax_free: None };
        let request = CancelRequest::new(target, "returned".to_owned(), Author::default());
        self.payment
            .admit_request(&CancelRequest { acknowledge, ..request }, room, context)
            .map(drop)
    }

    fn withdraw(&mut self, settlement: Settlement) -> Result<(), Refusal> {
        let (id, author) = (self.payment.cancels[0].id.clone(), &Author::default());
        self.payment.withdraw(&id, settlement, Remark { note: None, author }, self.now)
    }

    fn resolve(&mut self, resolution: &Resolution) -> Result<(), Refusal> {
        let (id, author) = (self.payment.cancels[0].id.clone(), &Author::default());
        let remark = Remark { note: Some("checked"), author };
        self.payment.settle_review(&id, resolution, &self.books, remark, self.now)?;
        self.take(LookUp)
    }

    fn sent(&self) -> CancelSend {
        self.last_send.clone().expect("the row has a Send before this")
    }

    fn book(
        &mut self,
        status: CancellationStatus,
        amount: i64,
        reason: String,
        trigger: Trigger,
    ) -> Cancellation {
        let id = format!("c{}", self.books.cancellations.len()).parse().unwrap();
        let amount = TaxSplit::from_parts(amount, 0);
        if status == Succeeded {
            self.books.cancelled = self.books.cancelled + amount;
        }
        let made =
            Cancellation { id, status, amount, reason, trigger: Some(trigger), at: self.now };
        self.books.cancellations.push_mut(made).clone()
    }
}
