//! Syncing a payment, settling a review and withdrawing a request. Each can move the payment's
//! queue on, so each says what has become of every refund that was open.

use axum::{extract::Path, response::Redirect};
use hanbeon_client::{Verdict, Withdrawal};
use hanbeon_contract::responses::{CancelView, PaymentView};
use hanbeon_domain::payment::{CancelStatus, PaymentStatus};

use crate::{
    clock::Clock,
    form::Submission,
    money::DisplayAmount,
    outcome::Outcome,
    problem::{Problem, Result, if_found},
    state::Console,
    words::{Label, refund_state},
    work,
};

/// The refunds that are open before an action.
struct Queue<'a> {
    console: &'a Console,
    key: &'a str,
    open: Vec<String>,
    clock: Clock,
}

impl<'a> Queue<'a> {
    async fn read(console: &'a Console, key: &'a str) -> Result<Self> {
        let (payment, clock) = tokio::join!(console.client.payment(key), console.clock());
        let cancels = if_found(payment)?.into_iter().flat_map(|payment| payment.cancels);
        let open = cancels.filter(is_open).map(|cancel| cancel.cancel_request_id).collect();
        Ok(Self { console, key, open, clock: clock? })
    }

    async fn states(&self, cancels: &[CancelView]) -> Vec<Outcome> {
        let concerned =
            cancels.iter().filter(|it| is_open(it) || self.open.contains(&it.cancel_request_id));
        let mut states: Vec<_> = concerned.map(refund_state).collect();
        if cancels.iter().any(is_open) {
            states.extend(work::next_try_of_payment(self.console, self.key, &self.clock).await);
        }
        states
    }

    /// The state of the request that was acted on, and then of the others.
    async fn after(&self, acted_on: &CancelView) -> Outcome {
        let state = refund_state(acted_on);
        let Ok(PaymentView { mut cancels, .. }) = self.console.client.payment(self.key).await
        else {
            return state;
        };
        cancels.retain(|cancel| cancel.cancel_request_id != acted_on.cancel_request_id);
        self.states(&cancels).await.into_iter().fold(state, Outcome::and)
    }
}

fn is_open(cancel: &CancelView) -> bool {
    cancel.status == CancelStatus::Pending
}

pub async fn sync(Path(key): Path<String>, form: Submission) -> Redirect {
    form.perform(async {
        let queue = Queue::read(&form.console, &key).await?;
        let payment = form.console.client.sync_payment(&key, &form.console.remark(None)).await?;
        let states = queue.states(&payment.cancels).await.into_iter();
        Ok(states.rfold(standing(&payment), |later, state| state.and(later)))
    })
    .await
}

fn standing(payment: &PaymentView) -> Outcome {
    let summary = &payment.summary;
    let (key, status) = (&summary.payment_key, Label::of_payment(summary.status));
    let refunded = DisplayAmount::new(summary.cancelled_amount, &summary.currency);
    match summary.status {
        PaymentStatus::AwaitingPayment | PaymentStatus::Failed => Outcome::warn(t!(
            "Payment {key} is still not paid: PortOne shows no completed payment under this key. If the customer pays, Hanbeon learns of it by itself, from the webhook or the next reconciliation.",
            "{key}: 아직 결제되지 않았습니다. 포트원에 이 번호로 완료된 결제가 없습니다. 고객이 결제하면 웹훅이나 다음 대조 때 자동으로 반영됩니다."
        )),
        _ if summary.behind => Outcome::warn(t!(
            "PortOne shows a refund of payment {key} that its figures do not count yet.",
            "{key}: 아직 금액에 반영되지 않은 환불이 포트원에 있습니다."
        )),
        _ => Outcome::good(t!(
            "Payment {key} is now: {status}, with {refunded} refunded.",
            "{key}의 현재 상태: {status}, 환불된 금액 {refunded}"
        )),
    }
}

pub async fn settle(Path((key, id)): Path<(String, String)>, form: Submission) -> Redirect {
    form.perform(async {
        let verdict = match form.fields.required("outcome")? {
            "COMPLETED" => Verdict::Completed {
                cancellation_id: form.fields.required("cancellationId")?.into(),
            },
            "FAILED" => Verdict::Failed,
            _ => return Err(Problem::unexpected()),
        };
        let (remark, queue) = (form.remark()?, Queue::read(&form.console, &key).await?);
        let cancel = form.console.client.resolve_refund(&key, &id, &verdict, &remark).await?;
        Ok(queue.after(&cancel).await)
    })
    .await
}

pub async fn withdraw(Path((key, id)): Path<(String, String)>, form: Submission) -> Redirect {
    form.perform(async {
        let withdrawal = match form.fields.required("withdrawal")? {
            "NOT_PAID" => Withdrawal::NotPaid,
            "SETTLED_ELSEWHERE" => Withdrawal::SettledElsewhere,
            _ => return Err(Problem::unexpected()),
        };
        let (remark, queue) = (form.remark()?, Queue::read(&form.console, &key).await?);
        let cancel = form.console.client.withdraw(&key, &id, withdrawal, &remark).await?;
        Ok(queue.after(&cancel).await)
    })
    .await
}
