//! The `hanbeon` command line.

mod amounts;
mod aws;
mod batch;
mod billing;
mod causes;
mod dates;
mod doctor;
mod exit;
mod export;
mod import;
mod lists;
mod operate;
mod probe;
mod records;
mod refund;
mod revenue;
mod search;
mod serve;
mod sheet;
mod statement;
mod subscription_actions;
mod table;
mod target;
mod terminal;
mod withdraw;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use hanbeon_domain::{
    incident::IncidentStatus, payment::PaymentStatus, subscription::SubscriptionStatus,
};

use crate::{
    exit::{Exit, Result},
    lists::{Filter, RowLimit, status},
    target::{Session, TargetOptions},
    terminal::Output,
};

/// Refunds and subscription billing on PortOne, each exactly once
#[derive(Parser)]
#[command(version, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: TargetOptions,
    /// Print JSON, for scripts
    #[arg(long, global = true, help_heading = "Common options")]
    json: bool,
    /// Who is acting, for the history [default: the OS user]
    #[arg(long, global = true, env = "HANBEON_ACTOR", help_heading = "Common options")]
    actor: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Tell the story of a refund and a subscription that go wrong, on a stack of its own
    Demo,
    /// Run the whole stack on loopback, with an embedded DynamoDB and a PortOne simulator
    Dev(serve::Dev),
    /// Serve the web console on loopback
    Console {
        /// 0 picks a free one
        #[arg(long, default_value_t = 8788)]
        port: u16,
    },
    /// Check a deployment, and say how to fix each finding
    Doctor,
    /// Test your card processor, with a billing key of a TEST channel
    Probe(Box<probe::Options>),
    #[command(flatten)]
    Operation(Box<Operation>),
}

#[derive(Subcommand)]
enum Operation {
    /// Find payments and subscriptions by an id, a customer's name or contact, or an order's name
    Search {
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Show a payment, its refunds and its timeline
    Payment { key: String },
    /// Show a subscription, its periods and its timeline
    Subscription { id: String },
    /// List payments, newest first
    Payments {
        /// AWAITING_PAYMENT, PAID, PARTIAL_CANCELLED, CANCELLED or FAILED
        #[arg(long, value_parser = status::<PaymentStatus>)]
        status: Option<PaymentStatus>,
        #[command(flatten)]
        filter: Filter,
    },
    /// List subscriptions, newest first
    Subscriptions {
        /// INCOMPLETE, TRIALING, ACTIVE, PAST_DUE, PAUSED or CANCELLED
        #[arg(long, value_parser = status::<SubscriptionStatus>)]
        status: Option<SubscriptionStatus>,
        #[command(flatten)]
        filter: Filter,
    },
    /// List plans
    Plans(RowLimit),
    /// List coupons, and how often each has been redeemed
    Coupons(RowLimit),
    /// List a subscription's invoices and their lines, newest first
    Invoices(billing::Invoices),
    /// Refund a payment or a part of it, or every row of a file
    Refund(Box<refund::Options>),
    /// List the refunds that failed and were not withdrawn, newest first
    Refunds {
        /// Required: open refunds are in `hanbeon work`, and completed ones in `hanbeon export`
        #[arg(long, required = true)]
        failed: bool,
        /// One merchant's refunds only
        #[arg(long)]
        merchant: Option<String>,
        #[command(flatten)]
        filter: Filter,
    },
    /// Give up a refund that is queued or has failed
    Withdraw(withdraw::Options),
    #[command(flatten)]
    OnSubscription(subscription_actions::Action),
    /// List incidents and what to do about each, newest first
    Incidents {
        /// OPEN or RESOLVED
        #[arg(long, default_value = "OPEN", value_parser = status::<IncidentStatus>)]
        status: IncidentStatus,
        #[command(flatten)]
        filter: Filter,
    },
    /// Close an incident, or settle a refund that needs review
    #[command(subcommand)]
    Resolve(operate::Resolve),
    /// List open refunds and charges, and overdue timers
    Work(RowLimit),
    /// Read PortOne's books now, and advance what is open
    Sync(operate::Sync),
    /// Post the events that wait for the shop's URL, now
    Redeliver,
    /// Show, set or remove a merchant's daily refund limit
    Limit(operate::Limit),
    /// List the limits that are set, with today's use
    Limits(RowLimit),
    /// Show a day's charges and refunds, and what needs attention; or a month's MRR
    Report {
        /// In the billing time zone [default: today]
        #[arg(long)]
        date: Option<String>,
        /// Show this month's recurring revenue instead, such as 2026-11
        #[arg(long, conflicts_with = "date", value_parser = dates::month)]
        month: Option<jiff::civil::Date>,
    },
    /// Show a merchant's charges, refunds and tax for a month
    Statement(statement::Options),
    /// Write a month's charges and refunds as CSV for Excel
    Export(export::Options),
    /// Adopt running subscriptions from a CSV file, without charging
    Import(import::Options),
}

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let output = if cli.json { Output::Json } else { Output::Text };
    cli.run(output).await.unwrap_or_else(|failure| output.show_failure(failure)).into()
}

impl Cli {
    async fn run(self, output: Output) -> Result {
        if self.json
            && matches!(self.command, Command::Demo | Command::Dev(_) | Command::Console { .. })
        {
            terminal::note("--json has no effect on this command.");
        }
        match self.command {
            Command::Demo => {
                self.target.require_none("demo")?;
                serve::demo().await
            }
            Command::Dev(options) => {
                self.target.require_none("dev")?;
                serve::dev(options, actor(self.actor)).await
            }
            Command::Console { port } => {
                let target = self.target.find().await?;
                let session = Session::open(&target, actor(self.actor), output).await?;
                serve::console(session, port).await
            }
            Command::Doctor => doctor::run(&self.target.find().await?, output).await,
            Command::Probe(options) => {
                self.target.require_none("probe")?;
                probe::run(*options, output).await
            }
            Command::Operation(operation) => {
                let target = self.target.find().await?;
                operation.run(&Session::open(&target, actor(self.actor), output).await?).await
            }
        }
    }
}

impl Operation {
    async fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Search { text } => search::run(session, &text).await,
            Self::OnSubscription(action) => action.run(session).await,
            Self::Payment { key } => records::payment(session, &key).await,
            Self::Subscription { id } => records::subscription(session, &id).await,
            Self::Payments { status, filter } => lists::payments(session, status, filter).await,
            Self::Subscriptions { status, filter } => {
                lists::subscriptions(session, status, filter).await
            }
            Self::Plans(row_limit) => billing::plans(session, row_limit).await,
            Self::Coupons(row_limit) => billing::coupons(session, row_limit).await,
            Self::Invoices(options) => billing::invoices(session, options).await,
            Self::Refund(options) => refund::run(session, *options).await,
            Self::Refunds { merchant, filter, .. } => {
                lists::failed_refunds(session, merchant.as_deref(), filter).await
            }
            Self::Withdraw(options) => withdraw::run(session, options).await,
            Self::Incidents { status, filter } => lists::incidents(session, status, filter).await,
            Self::Resolve(what) => operate::resolve(session, what).await,
            Self::Work(row_limit) => lists::work(session, row_limit).await,
            Self::Sync(options) => operate::sync(session, options).await,
            Self::Redeliver => operate::redeliver(session).await,
            Self::Limit(options) => operate::limit(session, options).await,
            Self::Limits(row_limit) => lists::limits(session, row_limit).await,
            Self::Statement(options) => statement::run(session, options).await,
            Self::Report { month: Some(month), .. } => revenue::run(session, month).await,
            Self::Report { date, .. } => operate::report(session, date).await,
            Self::Export(options) => export::run(session, options).await,
            Self::Import(options) => import::run(session, options).await,
        }
    }
}

fn actor(given: Option<String>) -> Option<String> {
    let os_user = ["USER", "LOGNAME", "USERNAME"].map(|name| std::env::var(name).ok());
    given.into_iter().chain(os_user.into_iter().flatten()).find(|name| !name.trim().is_empty())
}
