//! One subscription, and a PortOne that answers as the test says.

use jiff::{SignedDuration, Timestamp};

use crate::{
    calendar::Interval,
    gateway::{BillingKeyBooks, BooksStatus, Customer, ErrorKind, GatewayError, PaymentBooks},
    gateway::{ScheduleBooks, ScheduleStatus},
    history::Author,
    ids::{BillingKey, PaymentKey},
    money::{Currency, Money, TaxSplit},
    policy::{Context, Policy},
    refusal::Refusal,
    subscription::*,
};

/// Where a row of a table starts. All are on the basic plan, which was signed up for on 1 January.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// Its first payment is sent, and not answered.
    SigningUp,
    /// Its first payment was declined.
    Incomplete,
    Trialing,
    /// With ten days left, and its renewal booked.
    Active,
    /// Active, and cancelled for the period's end.
    Leaving,
    /// Active, with an upgrade sent and not answered.
    Upgrading,
    /// The time of its booked renewal has come.
    Due,
    /// Its renewal's schedule failed without a reason, and a direct charge is sent.
    Renewing,
    /// That charge was refused through the merchant's fault.
    Postponed,
    PastDue,
    /// Past due, with the first retry sent.
    Retrying,
    /// Past due, with the last retry sent.
    LastRetry,
    /// Active, and paused for the period's end.
    Pausing,
    Paused,
    /// Paused, with a caller's first period after it sent.
    Resuming,
    Cancelled,
}

/// What becomes of the charge that is open.
#[derive(Debug, Clone, Copy)]
pub enum News {
    Paid,
    Declined,
    /// PortOne refuses the send, and makes no payment.
    Error(ErrorKind),
    /// The schedule has failed, and left no payment.
    ScheduleFailed,
    ScheduleRevoked,
}

pub struct Scene {
    pub subscription: Subscription,
    pub now: Timestamp,
    pub policy: Policy,
    pub health: RenewalHealth,
    /// What its cancels have asked of their payments.
    pub refunds: Vec<(PaymentKey, TaxSplit)>,
    last_charge: Option<(usize, Call)>,
}

pub fn days(count: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * count)
}

pub fn plan(id: &str) -> Plan {
    let (amount, interval) = match id {
        "free" => (0, Interval::Month),
        "lite" => (4_900, Interval::Month),
        "basic" => (9_900, Interval::Month),
        "pro" => (19_900, Interval::Month),
        _ => (99_000, Interval::Year),
    };
    let price = Money { amount, currency: Currency::krw() };
    Plan {
        id: id.parse().unwrap(),
        name: id.to_owned(),
        price,
        tax_free: 0,
        interval,
        interval_count: 1,
    }
}

/// `half` takes 50% off for ever, `once` for one period, and any other 9,850 KRW.
pub fn coupon(id: &str) -> Coupon {
    let discount = match id {
        "half" | "once" => Discount::Percent { percent: 50 },
        _ => Discount::Amount { off: Money { amount: 9_850, currency: Currency::krw() } },
    };
    let periods = (id == "once").then_some(1);
    Coupon { id: id.parse().unwrap(), discount, periods, redeem_by: None, max_redemptions: None }
}

pub fn change_now(id: &str, quantity: u32) -> Command {
    let (plan, quantity, when) = (Some(plan(id)), Some(quantity), Some(When::Now));
    Command::Change(Change { plan, quantity, when, billing_key: None })
}

pub fn credit(key: &str, amount: i64) -> Command {
    Command::GrantCredit(Credit { key: EntryKey::new(key), amount, description: key.to_owned() })
}

/// Half of it is tax-free.
pub fn extra(key: &str, amount: i64, when: ExtraTiming) -> Command {
    let (description, tax_free) = (key.to_owned(), amount / 2);
    Command::AddExtra(Extra { key: EntryKey::new(key), amount, tax_free, description, when })
}

pub fn cancel_with(refund: RefundKind) -> Command {
    Command::CancelWith(Cancellation { refund: Some(refund), ..When::Now.into() })
}

pub fn restart(id: &str) -> Command {
    Command::Restart(Box::new(Restart { sign_up: form(), plan: plan(id), coupon: None }))
}

pub fn key(name: &str) -> BillingKey {
    name.parse().unwrap()
}

pub fn form() -> SignUp {
    let [id, name, email, phone_number] = ["c1", "Kim", "kim@example.com", "010"].map(String::from);
    SignUp {
        id: "s1".parse().unwrap(),
        billing_key: Some(key("card")),
        customer: Customer { id, name, email, phone_number },
        trial_ends_at: None,
        trial_days: None,
        quantity: 1,
        coupon: None,
        author: Author::default(),
    }
}

impl Scene {
    pub fn new(start: Start) -> Self {
        use Start::*;
        match start {
            SigningUp => Self::signed_up(None),
            Trialing => Self::signed_up(Some(days(14))),
            Incomplete => Self::new(SigningUp).after(News::Declined).waiting(days(1)),
            Active => Self::new(SigningUp).after(News::Paid).waiting(days(21)),
            Leaving => Self::new(Active).asked(&Command::Cancel(When::PeriodEnd)),
            Upgrading => Self::new(Active).asked(&Command::ChangePlan(plan("pro"))),
            Due => Self::new(Active).waiting(days(10) + SignedDuration::from_hours(1)),
            Renewing => Self::new(Due).after(News::ScheduleFailed),
            Postponed => Self::new(Renewing).after(News::Error(ErrorKind::Misconfigured)),
            PastDue => Self::new(Due).after(News::Declined),
            Retrying => Self::new(PastDue).waiting(days(1)),
            LastRetry => Self::new(PastDue).waiting(days(7)),
            Pausing => Self::new(Active).asked(&Command::Pause { resume_at: None }),
            Paused => Self::new(Pausing).waiting(days(20)),
            Resuming => Self::new(Paused).asked(&Command::Resume),
            Cancelled => Self::new(Active).asked(&Command::Cancel(When::Now)),
        }
    }

    fn signed_up(trial: Option<SignedDuration>) -> Self {
        let now: Timestamp = "2028-01-01T03:00:00Z".parse().unwrap();
        let policy = Policy::new("store");
        let request = SignUp { trial_ends_at: trial.map(|length| now + length), ..form() };
        let context = Context { now, policy: &policy, entropy: 0 };
        let (subscription, _) = Subscription::sign_up(&request, &plan("basic"), &context).unwrap();
        Self {
            subscription,
            now,
            policy,
            health: RenewalHealth::Normal,
            refunds: Vec::new(),
            last_charge: None,
        }
        .waiting(days(0))
    }

    pub fn with_mobile_key(mut self) -> Self {
        let (channels, processors) = (Vec::new(), Vec::new());
        let books = BillingKeyBooks { deleted: false, channels, processors, is_mobile: true };
        self.subscription.record_billing_key(&key("card"), Some(&books));
        self
    }

    pub fn decide<T>(&mut self, decide: impl FnOnce(&mut Subscription, &Context) -> T) -> T {
        decide(&mut self.subscription, &Context { now: self.now, policy: &self.policy, entropy: 0 })
    }

    pub fn ask(&mut self, command: &Command) -> Result<Effect, Refusal> {
        self.decide(|subscription, context| {
            let version = Some(subscription.head.history.version());
            let effect = subscription.apply(command, version, &Author::default(), context)?;
            subscription.require_card_can_pay(effect, context).map(|()| effect)
        })
    }

    pub fn asked(mut self, command: &Command) -> Self {
        self.ask(command).unwrap();
        self.waiting(days(0))
    }

    /// Takes every step that is then due. Lookups show nothing new, bookings and revokes succeed,
    /// and a charge stays unanswered.
    pub fn waiting(mut self, time: SignedDuration) -> Self {
        self.now += time;
        let (mut visit, now) = (Visit::default(), self.now);
        while let Some(step) = self.decide(|it, context| it.next_step(&visit, context)) {
            let subscription = &mut self.subscription;
            match step {
                Step::Inquire(Inquiry { charge, .. }) => {
                    visit.asked.insert(charge);
                    visit.answered.insert(charge);
                }
                Step::LookUpCard(_) => visit.asked_about_card = true,
                Step::Refund(payment) => {
                    let owed = subscription.refund_due_from(&payment).unwrap();
                    subscription.record_refund_request(&payment, owed.total, now);
                    self.refunds.push((payment, owed));
                }
                Step::CheckRenewals => subscription.end_unless_renewals_fail(self.health, now),
                Step::Send { charge, call: Call::Book { .. } } => {
                    subscription.record_booking(charge, &"schedule".parse().unwrap(), now);
                }
                Step::Send { charge, call: Call::Revoke(schedule) } => {
                    subscription.record_revoke(charge, &schedule, now);
                }
                Step::Send { charge, call } => {
                    visit.sent.insert(charge);
                    self.last_charge = Some((charge, call));
                }
            }
        }
        self.subscription.note_overdue_charges(&visit, now);
        self
    }

    pub fn after(mut self, news: News) -> Self {
        let open = self.subscription.open_charge(self.now).expect("a charge is open").clone();
        let last_charge = self.last_charge.clone();
        self.decide(|subscription, context| {
            let mut schedule_is = |status| {
                let schedule = Some(schedule_books(&open, status));
                let absent = AbsentPayment { began_at: context.now, schedule };
                subscription.record_absent_payment(open.number, &absent, context);
            };
            match news {
                News::ScheduleFailed => schedule_is(ScheduleStatus::Failed),
                News::ScheduleRevoked => schedule_is(ScheduleStatus::Revoked),
                News::Error(kind) => {
                    let (number, call) = last_charge.expect("a charge was sent");
                    let error = GatewayError::new(kind, "CODE", "message");
                    subscription.record_error(number, &call, &error, context);
                }
                News::Paid | News::Declined => {
                    let books = payment_books(&open, news, context.now);
                    let _ = subscription.record_payment_lookup(&books, Some(context.now), context);
                }
            }
        });
        self.waiting(days(0))
    }

    /// PortOne turns out to have taken this charge, whatever has become of it here.
    pub fn paid_after_all(&mut self, charge: &Charge) -> Owed {
        self.decide(|subscription, context| {
            let books = payment_books(charge, News::Paid, context.now);
            subscription.record_payment_lookup(&books, Some(context.now), context)
        })
    }

    /// Such as "ACTIVE basic>lite, booked 4900": the status, the plan and any pending one, the
    /// charges that are not over, and the incidents.
    pub fn summary(&self) -> String {
        let head = &self.subscription.head;
        let pending = head.pending_plan.as_ref().map(|plan| format!(">{}", plan.id));
        let mut parts =
            vec![format!("{} {}{}", head.status.name(), head.plan.id, pending.unwrap_or_default())];
        parts.extend(self.subscription.charges.iter().filter_map(|charge| {
            let state = match charge.state {
                ChargeState::Charging => "charging",
                ChargeState::Booked { .. } => "booked",
                ChargeState::Postponed { .. } => "postponed",
                ChargeState::NotOwed => "refunding",
                _ => return None,
            };
            Some(format!("{state} {}", charge.price.amount))
        }));
        let retries = self.subscription.retries_left(&self.policy).filter(|&left| left > 0);
        parts.extend(retries.map(|left| format!("{left} to retry")));
        let concerns = self.subscription.concerns(self.now);
        parts.extend(concerns.iter().map(|concern| concern.kind.name().to_owned()));
        parts.join(", ")
    }
}

fn schedule_books(charge: &Charge, status: ScheduleStatus) -> ScheduleBooks {
    ScheduleBooks {
        id: charge.schedule.clone().expect("it is booked"),
        payment: charge.payment.clone(),
        billing_key: key("card"),
        status,
        price: charge.price.clone(),
        tax_free: None,
        time_to_pay: charge.period.start,
    }
}

fn payment_books(charge: &Charge, news: News, now: Timestamp) -> PaymentBooks {
    let is_paid = matches!(news, News::Paid);
    let decline = GatewayError::new(ErrorKind::Processor, "PAYMENT_FAILED", "declined");
    PaymentBooks {
        key: charge.payment.clone(),
        store_id: "store".to_owned(),
        channel: None,
        status: if is_paid { BooksStatus::Paid } else { BooksStatus::Failed },
        status_changed_at: now,
        currency: Currency::krw(),
        total: TaxSplit::from_parts(charge.price.amount, 0),
        cancelled: TaxSplit::ZERO,
        paid_at: is_paid.then_some(now),
        failure: (!is_paid).then(|| decline.with_pg_code(Some("51"))),
        cancellations: Vec::new(),
        disputes: Vec::new(),
        processor: None,
        discount: 0,
        is_fully_cancelled: false,
        refund_undelivered: false,
        unknown_status: None,
        receipt_url: None,
    }
}
