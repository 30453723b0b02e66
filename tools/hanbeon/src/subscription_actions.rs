//! What support does to a subscription. What moves money is shown first, and is then sent with the
//! version that was shown, so that a change in between refuses it.

use clap::{ArgGroup, Args, Subcommand, ValueEnum};
use hanbeon_client::{ApiResponse, CancelRefund, Cancellation, Credit, Edit, PlanChange};
use hanbeon_contract::responses::{PlanPreview, SubscriptionSummary, SubscriptionView};
use hanbeon_domain::{
    payment::CancelStatus,
    subscription::{SubscriptionStatus, When},
};

use crate::{
    amounts::{AmountArg, money},
    exit::{Exit, Result},
    records::subscription_fields,
    table::fields,
    target::Session,
    terminal,
};

#[derive(Subcommand)]
pub enum Action {
    /// Cancel a subscription at its period's end, or now and with a refund
    Cancel(CancelOptions),
    /// Pause a subscription from its period's end
    Pause {
        subscription_id: String,
        /// When it resumes by itself, in the billing time zone [default: when it is resumed]
        #[arg(long, visible_alias = "resume-at", value_name = "DATE")]
        until: Option<String>,
    },
    /// End a pause, which charges now; or take back a pause or a cancel that has not begun
    Resume {
        subscription_id: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Give a subscription credit towards its next invoices
    Credit(CreditOptions),
    /// Change a subscription's plan or seats
    ChangePlan(ChangeOptions),
}

#[derive(Args)]
struct Asking {
    /// Show what would happen, and change nothing
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

#[derive(Args)]
pub struct CancelOptions {
    subscription_id: String,
    /// End it at once, and not at its period's end
    #[arg(long)]
    now: bool,
    /// What to give back of the running period [default: nothing]
    #[arg(long, requires = "now", ignore_case = true)]
    refund: Option<Refund>,
    /// Why, for the history
    #[arg(long)]
    reason: Option<String>,
    /// Delete the card at PortOne too, unless another subscription uses it
    #[arg(long)]
    delete_billing_key: bool,
    #[command(flatten)]
    asking: Asking,
}

#[derive(Clone, Copy, ValueEnum)]
enum Refund {
    /// The share of the period that is left
    Unused,
    /// All that the period took for the plan
    Period,
}

#[derive(Args)]
pub struct CreditOptions {
    subscription_id: String,
    /// Such as 5,000 or 12.00; digits alone are in the minor unit
    amount: AmountArg,
    /// Your own id of this credit. The same key credits once
    #[arg(long)]
    key: String,
    /// Why, for the history
    #[arg(long, visible_alias = "reason")]
    description: String,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

#[derive(Args)]
#[command(group(ArgGroup::new("terms").required(true).multiple(true)))]
pub struct ChangeOptions {
    subscription_id: String,
    /// The new plan's id
    #[arg(long, group = "terms")]
    plan: Option<String>,
    /// The new number of seats
    #[arg(long, visible_alias = "quantity", group = "terms")]
    seats: Option<i64>,
    /// Change at once, and credit or charge the rest of the period
    #[arg(long, conflicts_with = "at_period_end")]
    now: bool,
    /// Wait for the period's end. Without either, only a lower price or another interval waits
    #[arg(long)]
    at_period_end: bool,
    #[command(flatten)]
    asking: Asking,
}

impl Action {
    pub async fn run(self, session: &Session) -> Result {
        match self {
            Self::Cancel(options) => cancel(session, options).await,
            Self::Pause { subscription_id, until } => {
                let until = session.read_time("--until", until)?;
                let edit = Edit { expected_version: None, actor: session.actor.clone() };
                Ok(show(session, &session.client.pause(&subscription_id, until, &edit).await?))
            }
            Self::Resume { subscription_id, yes } => resume(session, &subscription_id, yes).await,
            Self::Credit(options) => credit(session, options).await,
            Self::ChangePlan(options) => change_plan(session, options).await,
        }
    }
}

async fn cancel(session: &Session, options: CancelOptions) -> Result {
    let CancelOptions { subscription_id: id, now, refund, reason, delete_billing_key, asking } =
        options;
    let refund = refund.map(|refund| match refund {
        Refund::Unused => CancelRefund::Unused,
        Refund::Period => CancelRefund::Period,
    });
    let when = if now { When::Now } else { When::PeriodEnd };
    let how = Cancellation { when, refund, reason, delete_billing_key };
    let shown = session.client.preview_cancellation(&id, &how).await?;
    let preview = preview_in(&shown)?;
    let money = |amount| money(amount, &preview.currency);
    let lines = fields([
        ("Stack", Some(session.target_name.clone())),
        ("Subscription", Some(format!("{id}, of customer {}", shown.summary.customer_id))),
        ("Ends", Some(session.time(preview.effective_at))),
        ("Refund", Some(money(preview.refund_amount.unwrap_or(0)))),
        ("As credit", (preview.credit_amount != 0).then(|| money(preview.credit_amount))),
        ("Card", delete_billing_key.then(|| "deleted at PortOne".to_owned())),
    ]);
    if !asking.goes_on(session, &shown, lines, "Cancel it?")? {
        return Ok(Exit::Done);
    }
    let answer =
        session.client.cancel_subscription(&id, &how, &edit(session, &shown.summary)).await?;
    let exit = show(session, &answer);
    if answer.record.summary.refund_status == Some(CancelStatus::Failed) {
        terminal::note("It is cancelled, but its refund failed. See `hanbeon refunds --failed`.");
        return Ok(Exit::Refused);
    }
    Ok(exit)
}

async fn resume(session: &Session, id: &str, yes: bool) -> Result {
    let shown = session.client.subscription(id).await?.summary;
    if shown.status == SubscriptionStatus::Paused && !yes {
        subscription_fields(session, &shown).iter().for_each(|line| terminal::note(line));
        terminal::confirm("A new period starts now, and the card is charged for it. Go on?")?;
    }
    Ok(show(session, &session.client.resume(id, &edit(session, &shown)).await?))
}

async fn credit(session: &Session, options: CreditOptions) -> Result {
    let CreditOptions { subscription_id: id, amount, key, description, yes } = options;
    let SubscriptionSummary { currency, customer_id, .. } =
        session.client.subscription(&id).await?.summary;
    let parsed =
        currency.parse().map_err(|why| Exit::Failed.because(format!("{currency} {why}")))?;
    let amount = amount.in_minor_units(&parsed)?;
    if !yes {
        let credit = money(amount, &currency);
        terminal::note(&format!("{credit} for {id}, of customer {customer_id}"));
        terminal::confirm("Credit cannot be taken back. Go on?")?;
    }
    let credit = Credit { idempotency_key: key, amount, description, actor: session.actor.clone() };
    Ok(show(session, &session.client.grant_credit(&id, &credit).await?))
}

async fn change_plan(session: &Session, options: ChangeOptions) -> Result {
    let ChangeOptions { subscription_id: id, plan, seats, now, at_period_end, asking } = options;
    let when = now.then_some(When::Now).or(at_period_end.then_some(When::PeriodEnd));
    let change = PlanChange { plan_id: plan, quantity: seats, when, billing_key: None };
    let shown = session.client.preview_plan_change(&id, &change).await?;
    let (present, preview) = (&shown.summary, preview_in(&shown)?);
    let money = |amount| money(amount, &preview.currency);
    let lines = fields([
        ("Stack", Some(session.target_name.clone())),
        ("Subscription", Some(format!("{id}, of customer {}", present.customer_id))),
        ("From", Some(format!("{} × {}", present.plan_id, present.quantity))),
        ("To", Some(format!("{} × {}", preview.plan_id, preview.quantity))),
        ("Takes effect", Some(session.time(preview.effective_at))),
        ("Charged now", Some(money(preview.amount))),
        ("Credited", (preview.credit_amount != 0).then(|| money(preview.credit_amount))),
        ("Drops the change to", preview.dropped_plan_id.clone()),
        ("Drops the seats", preview.dropped_quantity.map(|seats| seats.to_string())),
    ]);
    if !asking.goes_on(session, &shown, lines, "Change it?")? {
        return Ok(Exit::Done);
    }
    Ok(show(session, &session.client.change_plan(&id, &change, &edit(session, present)).await?))
}

impl Asking {
    /// Shows the preview's `lines`. `false` for a dry run, and an error if the answer is no.
    fn goes_on(
        &self,
        session: &Session,
        shown: &SubscriptionView,
        lines: Vec<String>,
        question: &str,
    ) -> Result<bool> {
        if self.dry_run {
            session.output.show(shown, || lines);
            return Ok(false);
        }
        lines.iter().for_each(|line| terminal::note(line));
        if !self.yes {
            terminal::confirm(question)?;
        }
        Ok(true)
    }
}

fn preview_in(view: &SubscriptionView) -> Result<&PlanPreview> {
    view.preview
        .as_ref()
        .ok_or_else(|| Exit::Failed.because("the stack answered without a preview"))
}

fn edit(session: &Session, shown: &SubscriptionSummary) -> Edit {
    Edit { expected_version: Some(shown.version), actor: session.actor.clone() }
}

fn show(session: &Session, answer: &ApiResponse<SubscriptionView>) -> Exit {
    session.output.show(&answer.record, || subscription_fields(session, &answer.record.summary));
    if answer.pending {
        terminal::note("It is accepted, and Hanbeon will finish it.");
        return Exit::Pending;
    }
    if answer.replayed {
        terminal::note("It was so already. Nothing changed now.");
    }
    Exit::Done
}
