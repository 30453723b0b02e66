//! An operator's short actions: resolve, sync, redeliver, limit and report.

use clap::{ArgGroup, Args, Subcommand};
use hanbeon_client::Verdict;
use hanbeon_domain::{calendar::day_of, money::Currency, payment::CancelStatus};

use crate::{
    amounts::{AmountArg, money, totals_table},
    exit::{Exit, Result},
    lists::incident_lines,
    records::{payment_lines, refund_lines, subscription_fields, timeline},
    table::{fields, name, section},
    target::Session,
    terminal,
};

#[derive(Subcommand)]
pub enum Resolve {
    /// Close an incident
    Incident {
        id: String,
        /// What was done about it
        #[arg(long)]
        note: String,
    },
    /// Settle a refund in NEEDS_REVIEW, after a look at PortOne's console
    #[command(group(ArgGroup::new("verdict").required(true)))]
    Refund {
        payment_key: String,
        /// The refund's request id, from `hanbeon work` or `hanbeon payment`
        request_id: String,
        /// It was made, as this cancellation of PortOne's
        #[arg(long, value_name = "CANCELLATION_ID", group = "verdict")]
        completed: Option<String>,
        /// It was not made
        #[arg(long, group = "verdict")]
        failed: bool,
        /// How you know
        #[arg(long)]
        note: String,
    },
}

pub async fn resolve(session: &Session, what: Resolve) -> Result {
    match what {
        Resolve::Incident { id, note } => {
            let incident =
                session.client.resolve_incident(&id, &session.remark(Some(note))).await?;
            session.output.show(&incident, || incident_lines(session, &incident));
        }
        Resolve::Refund { payment_key, request_id, completed, note, .. } => {
            let verdict = completed
                .map_or(Verdict::Failed, |cancellation_id| Verdict::Completed { cancellation_id });
            let remark = session.remark(Some(note));
            let refund =
                session.client.resolve_refund(&payment_key, &request_id, &verdict, &remark).await?;
            session.output.show(&refund, || refund_lines(&refund));
            let asked = match verdict {
                Verdict::Completed { .. } => CancelStatus::Completed,
                Verdict::Failed => CancelStatus::Failed,
            };
            if refund.status != asked {
                terminal::note(&format!("It is {}, and not {}.", name(refund.status), name(asked)));
                return Ok(Exit::Refused);
            }
        }
    }
    Ok(Exit::Done)
}

#[derive(Args)]
pub struct Sync {
    #[command(subcommand)]
    record: Record,
    /// Why, for the history
    #[arg(long, global = true)]
    note: Option<String>,
}

#[derive(Subcommand)]
enum Record {
    /// Sync a payment and its refunds
    Payment { key: String },
    /// Sync a subscription and its charges
    Subscription { id: String },
}

pub async fn sync(session: &Session, Sync { record, note }: Sync) -> Result {
    let remark = session.remark(note);
    let is_pending = match record {
        Record::Payment { key } => {
            let payment = session.client.sync_payment(&key, &remark).await?;
            session.output.show(&payment, || payment_lines(session, &payment));
            payment.cancels.iter().any(|refund| refund.status == CancelStatus::Pending)
        }
        Record::Subscription { id } => {
            let answer = session.client.sync_subscription(&id, &remark).await?;
            let summary = &answer.record.summary;
            session.output.show(&answer.record, || subscription_fields(session, summary));
            answer.pending || summary.open_charge.is_some()
        }
    };
    Ok(if is_pending { Exit::Pending } else { Exit::Done })
}

#[derive(Args)]
pub struct Limit {
    #[command(subcommand)]
    action: Option<LimitAction>,
    /// Whose limit
    #[arg(long, global = true, default_value = "default")]
    merchant: String,
    /// Each currency has a limit of its own
    #[arg(long, global = true, default_value = "KRW")]
    currency: Currency,
}

#[derive(Subcommand)]
enum LimitAction {
    /// Show the limit and today's use of it (the default)
    Show,
    /// Set the limit
    Set {
        /// Such as 500,000 or 1,200.00; digits alone are in the minor unit. 0 stops all refunds
        amount: AmountArg,
        /// Why, for the history
        #[arg(long)]
        note: Option<String>,
    },
    /// Remove the limit, so that the stack's default applies
    Remove {
        /// Why, for the history
        #[arg(long)]
        note: Option<String>,
    },
}

pub async fn limit(session: &Session, Limit { action, merchant, currency }: Limit) -> Result {
    let code = Some(currency.as_str());
    let limit = match action {
        None | Some(LimitAction::Show) => session.client.limit(&merchant, code).await?,
        Some(LimitAction::Set { amount, note }) => {
            let amount = amount.in_minor_units(&currency)?;
            session.client.set_limit(&merchant, code, amount, &session.remark(note)).await?
        }
        Some(LimitAction::Remove { note }) => {
            session.client.remove_limit(&merchant, code, &session.remark(note)).await?
        }
    };
    session.output.show(&limit, || {
        let money = |amount| money(amount, &limit.currency);
        let daily = limit.daily_limit.map_or("none".to_owned(), money);
        let source = if limit.is_default { ", by the stack's default" } else { "" };
        let head = fields([
            ("Merchant", Some(limit.merchant_id.clone())),
            ("Daily limit", Some(daily + source)),
            ("Used", Some(format!("{} on {}", money(limit.used), limit.date))),
            ("Left", limit.daily_limit.map(|daily| money((daily - limit.used).max(0)))),
        ]);
        [head, timeline(session, &limit.history, &[])].concat()
    });
    Ok(Exit::Done)
}

pub async fn redeliver(session: &Session) -> Result {
    let report = session.client.redeliver_events(session.actor.as_deref()).await?;
    session.output.show(&report, || {
        fields([
            ("Delivered", Some(report.delivered.to_string())),
            ("Still waiting", Some((report.undelivered + report.errors).to_string())),
            ("Last error", report.last_error.clone()),
        ])
    });
    if report.cut_short {
        terminal::note(
            "Time ran out before all were tried. Run it again, or leave them to the sweeper.",
        );
    }
    let is_done = report.undelivered + report.errors == 0 && !report.cut_short;
    Ok(if is_done { Exit::Done } else { Exit::Pending })
}

pub async fn report(session: &Session, date: Option<String>) -> Result {
    let date = session.read_time("--date", date)?.map(|time| day_of(time, &session.zone));
    let report = session.client.daily_report(date).await?;
    session.output.show(&report, || {
        let head = fields([
            ("Date", Some(report.date.to_string())),
            ("Critical incidents", Some(report.critical_incidents.to_string())),
            ("Unfinished now", Some(report.unfinished.to_string())),
        ]);
        [head, section("Movements", totals_table(&report.currencies))].concat()
    });
    if !report.complete {
        terminal::note("This day is not reconciled with PortOne to its end yet, and may change.");
    }
    Ok(Exit::Done)
}
