//! Subscribers who pause, cancel with a refund, come back, move their trial or must consent.

use hanbeon_domain::subscription::{RefundKind, When};
use jiff::Timestamp;
use portone_sim::CancelScript;

use super::{
    Action, CARDS, Scenario, SignUpForm, SubscriptionRequest,
    catalogue::{COUPONS, WELCOME},
    invoices, subscriptions,
};
use crate::{
    calendar::months_after,
    dice::{DAY, Dice, HOUR, MINUTE, SECOND},
};

/// One subscriber's steps, as they are drawn.
struct Story<'a> {
    scenario: &'a mut Scenario,
    dice: &'a mut Dice,
    subscriber: usize,
    start: Timestamp,
    /// When the next period is expected to begin.
    renewal: Timestamp,
}

pub fn draw(scenario: &mut Scenario, start: Timestamp, dice: &mut Dice) {
    scenario.requires_consent = dice.percent(30);
    for subscriber in 0..scenario.subscribers {
        let renewal = months_after(start, 1);
        let mut story = Story { scenario, dice, subscriber, start, renewal };
        let last = match story.dice.number(0..=9) {
            0..3 => story.pause(),
            3..7 => story.cancel(),
            _ => story.trial(),
        };
        if subscriber == 0 && dice.percent(8) {
            subscriptions::draw_misconfiguration(scenario, start, &[last], dice);
        }
        scenario.steps.push((last + dice.pick(&[HOUR * 3, HOUR * 3, DAY * 2]), Action::Sweep));
    }
}

impl Story<'_> {
    /// Each story returns the time of the last thing that it has happen.
    fn pause(&mut self) -> Timestamp {
        self.sign_up(None);
        let (asked_at, resume_at) = (self.hard_moment(), self.pause_end());
        self.ask(asked_at, SubscriptionRequest::Pause { resume_at });
        let mut end = resume_at.unwrap_or(self.renewal);
        if self.dice.percent(if resume_at.is_some() { 40 } else { 85 }) {
            let from = self.dice.pick(&[asked_at, self.renewal, self.renewal, end - MINUTE]);
            end = from + self.dice.within(&[SECOND * 10, MINUTE * 10, DAY]);
            self.ask(end, SubscriptionRequest::Resume);
        }
        if self.dice.percent(25) {
            subscriptions::decline_renewal(self.scenario, self.subscriber, end, self.dice);
        }
        self.maybe_consent();
        end.max(self.renewal)
    }

    fn cancel(&mut self) -> Timestamp {
        if self.dice.percent(6) {
            let request = SubscriptionRequest::Import { start: self.start, end: self.renewal };
            let import = Action::Ask { subscriber: self.subscriber, request, retries: 3 };
            self.scenario.steps.push((self.start, import));
        } else {
            self.sign_up(None);
        }
        let mut at = self.hard_moment();
        // These make the period's payments several, and have credit pay a part of it.
        for _ in 0..self.dice.number(0..=2) {
            let request = match self.dice.percent(70) {
                true => SubscriptionRequest::Change(invoices::draw_change(self.dice)),
                false => SubscriptionRequest::Credit(4_000),
            };
            let earlier = self.start + self.dice.up_to(at.duration_since(self.start));
            let step = Action::Ask { subscriber: self.subscriber, request, retries: 2 };
            self.scenario.steps.push((earlier, step));
        }
        self.cancel_at(at);
        while self.dice.percent(45) {
            at += self.dice.within(&[SECOND * 10, MINUTE * 10, DAY]);
            self.restart_at(at);
            if self.dice.percent(60) {
                break;
            }
            at += self.dice.within(&[SECOND * 10, HOUR, DAY * 2]);
            self.cancel_at(at);
        }
        at
    }

    fn trial(&mut self) -> Timestamp {
        let length = MINUTE * 2 + self.dice.within(&[HOUR * 3, DAY * 7, DAY * 14]);
        self.sign_up(Some(self.start + length));
        for _ in 0..self.dice.pick(&[0, 1, 1, 2]) {
            let at = self.hard_moment();
            let end = at + self.dice.within(&[MINUTE * 20, HOUR * 3, DAY * 10]) - MINUTE * 15;
            self.ask(at, SubscriptionRequest::MoveTrialEnd(end));
            if at < self.renewal {
                self.renewal = end.max(at);
            }
        }
        self.maybe_consent();
        self.renewal
    }

    fn sign_up(&mut self, trial_ends_at: Option<Timestamp>) {
        let mut form = invoices::draw_form(self.start, self.dice);
        form.trial_ends_at = trial_ends_at.or(form.trial_ends_at);
        if trial_ends_at.is_some() && self.dice.percent(20) {
            form.card = None;
        }
        // Its end raises the price.
        if self.scenario.requires_consent && self.dice.percent(50) {
            form.coupon = Some(WELCOME);
        }
        invoices::draw_sign_up(self.scenario, self.subscriber, form, self.start, self.dice);
        self.renewal = form.trial_ends_at.unwrap_or(self.renewal);
    }

    /// Support may be refunding the same payment, and its processor may fail.
    fn cancel_at(&mut self, at: Timestamp) {
        if self.dice.percent(40) {
            let goodwill = invoices::draw_goodwill(self.subscriber, self.dice);
            let when = self.near(at);
            self.scenario.steps.push((when, goodwill));
        }
        if self.dice.percent(6) {
            self.scenario.steps.push((at, Action::ScriptCancel(CancelScript::ProcessorError)));
        }
        let request = self.cancellation();
        for _ in 0..self.dice.pick(&[1, 1, 2]) {
            self.ask(at, request);
        }
    }

    fn restart_at(&mut self, at: Timestamp) {
        let form = SignUpForm {
            card: Some(self.dice.index(CARDS)),
            trial_ends_at: None,
            ..invoices::draw_form(at, self.dice)
        };
        self.ask(at, SubscriptionRequest::Restart(form));
        if self.dice.percent(25) {
            subscriptions::decline_renewal(self.scenario, self.subscriber, at, self.dice);
            let coupon = self.dice.percent(30).then(|| self.dice.index(COUPONS.len()));
            let again = at + self.dice.within(&[SECOND * 10, HOUR]);
            self.ask(again, SubscriptionRequest::Restart(SignUpForm { coupon, ..form }));
        }
    }

    fn maybe_consent(&mut self) {
        if self.scenario.requires_consent && self.dice.percent(80) {
            let at = self.hard_moment();
            self.ask(at, SubscriptionRequest::Consent);
        }
    }

    /// Other things happen around it, and a late duplicate often comes after them.
    fn ask(&mut self, at: Timestamp, request: SubscriptionRequest) {
        let step = self.on_view(request);
        self.scenario.steps.push((at, step));
        for _ in 0..self.dice.pick(&[0, 0, 1, 2]) {
            let step = (self.near(at), self.any_action());
            self.scenario.steps.push(step);
        }
    }

    fn on_view(&mut self, request: SubscriptionRequest) -> Action {
        let delay = self.dice.within(&[SECOND, MINUTE * 10, HOUR * 3, DAY]);
        Action::AskOnView {
            subscriber: self.subscriber,
            request,
            retries: self.dice.pick(&[0, 3, 3]),
            duplicate_after: self.dice.percent(50).then_some(delay),
        }
    }

    fn any_action(&mut self) -> Action {
        let request = match self.dice.number(0..=19) {
            0 | 1 => SubscriptionRequest::Pause { resume_at: self.pause_end() },
            2 | 3 => SubscriptionRequest::Resume,
            4 | 5 => SubscriptionRequest::ChangeAddress(1 + self.dice.index(2)),
            6 => SubscriptionRequest::Consent,
            7 => self.cancellation(),
            8 => {
                let (subscriber, trouble) =
                    (self.subscriber, subscriptions::draw_trouble(self.dice));
                return Action::Trouble { subscriber, card: 0, trouble };
            }
            _ => return invoices::draw_action(self.subscriber, self.dice),
        };
        self.on_view(request)
    }

    fn cancellation(&mut self) -> SubscriptionRequest {
        use RefundKind::{Period, Unused};
        if self.dice.percent(8) {
            return SubscriptionRequest::Cancel(When::PeriodEnd);
        }
        let refund = self.dice.pick(&[Unused, Unused, Unused, Period, Period, RefundKind::None]);
        SubscriptionRequest::CancelNow { refund, deletes_key: self.dice.percent(25) }
    }

    fn pause_end(&mut self) -> Option<Timestamp> {
        let length = self.dice.within(&[HOUR, DAY, DAY * 10]);
        self.dice.percent(55).then_some(self.renewal + length)
    }

    fn hard_moment(&mut self) -> Timestamp {
        let Self { scenario, dice, subscriber, start, renewal } = self;
        invoices::draw_burst_start(scenario, *subscriber, *start, &[*renewal], dice)
    }

    fn near(&mut self, at: Timestamp) -> Timestamp {
        let gap = self.dice.within(&[SECOND / 2, SECOND * 10, MINUTE * 10, HOUR * 3]);
        (if self.dice.percent(40) { at - gap } else { at + gap }).max(self.start + SECOND)
    }
}
