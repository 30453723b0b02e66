//! The options of `hanbeon refund`, and the spellings that a file's cells share with them.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use encoding_rs::Encoding;
use hanbeon_contract::responses::{CancelledUnits, PaymentItemId};
use hanbeon_domain::{
    gateway::{RefundAccount, Requester},
    ids::ItemId,
};

use crate::{amounts::AmountArg, sheet};

const NOT_AMOUNT: [&str; 4] = ["all", "items", "units", "remaining_of"];
/// A file's rows say these for themselves.
const OF_ONE_REFUND: [&str; 16] = [
    "payment_key",
    "reason",
    "key",
    "tax_free",
    "vat",
    "item",
    "merchant",
    "deduction",
    "deduction_merchant",
    "keep_deductions",
    "refund_email",
    "acknowledge",
    "bank",
    "account",
    "holder",
    "holder_phone",
];

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true)))]
pub struct Options {
    #[arg(required_unless_present = "file")]
    pub payment_key: Option<String>,
    /// All that is left
    #[arg(long, group = "what")]
    pub all: bool,
    /// Whole lines, by item id: 2,5,9
    #[arg(long, group = "what", value_name = "IDS", value_delimiter = ',', value_parser = item)]
    pub items: Option<Vec<PaymentItemId>>,
    /// Some units of lines: sku-9=1,5=2
    #[arg(long, group = "what", value_name = "ID=N", value_delimiter = ',', value_parser = units)]
    #[arg(requires = "key")]
    pub units: Option<Vec<CancelledUnits>>,
    /// What is left of these lines, after earlier returns and goodwill: 2,5
    #[arg(long, group = "what", value_name = "IDS", value_delimiter = ',', value_parser = item)]
    pub remaining_of: Option<Vec<PaymentItemId>>,
    /// An amount, such as 12,000 or 12.50; digits alone are in the currency's minor unit
    #[arg(long, group = "what", requires = "key")]
    pub amount: Option<AmountArg>,
    /// Many refunds: a CSV file of paymentKey, reason, and items, all, or amount with key
    #[arg(long, group = "what", conflicts_with_all = OF_ONE_REFUND)]
    pub file: Option<PathBuf>,
    /// The line that --amount comes off, and whose merchant bears it
    #[arg(long, value_name = "ID", value_parser = item, conflicts_with_all = NOT_AMOUNT)]
    pub item: Option<PaymentItemId>,
    /// The merchant that bears --amount [default: the payment's own]
    #[arg(long, value_name = "ID", conflicts_with_all = NOT_AMOUNT, conflicts_with = "item")]
    pub merchant: Option<String>,
    /// The tax-free part of --amount, on a payment of mixed tax
    #[arg(long, value_name = "AMOUNT", conflicts_with_all = NOT_AMOUNT)]
    pub tax_free: Option<AmountArg>,
    /// The VAT in --amount, if the processor should not work it out
    #[arg(long, value_name = "AMOUNT", conflicts_with_all = NOT_AMOUNT)]
    pub vat: Option<AmountArg>,
    /// Your own id for this refund, such as the claim's number. One key refunds once
    #[arg(long)]
    pub key: Option<String>,
    /// Kept in the history, and sent to PortOne
    #[arg(long, required_unless_present = "file")]
    pub reason: Option<String>,
    /// Kept back from any form but --amount, such as return shipping
    #[arg(long, value_name = "AMOUNT", conflicts_with = "amount")]
    pub deduction: Option<AmountArg>,
    /// The merchant that keeps --deduction [default: all of the refund's, in proportion]
    #[arg(long, value_name = "ID", requires = "deduction", conflicts_with = "amount")]
    pub deduction_merchant: Option<String>,
    /// With --all: keep what earlier refunds kept back, which would otherwise go back too
    #[arg(long, conflicts_with_all = ["items", "units", "remaining_of", "amount"])]
    pub keep_deductions: bool,
    /// The customer's address, for a processor that asks them for an account by mail
    #[arg(long, value_name = "ADDRESS")]
    pub refund_email: Option<String>,
    /// Go on in spite of these doubts, which an earlier try has listed
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    pub acknowledge: Vec<String>,
    /// Tell PortOne that the customer asked for it, and not an admin
    #[arg(long)]
    pub by_customer: bool,
    /// Show what would be refunded, and refund nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten, next_help_heading = "Refund account, for a virtual account's payment")]
    pub account: Account,
    #[command(flatten, next_help_heading = "With --file")]
    pub with_file: FileOptions,
}

#[derive(Args)]
pub struct Account {
    /// PortOne's code for it, such as SHINHAN
    #[arg(long, requires_all = ["account", "holder"])]
    bank: Option<String>,
    #[arg(long, value_name = "NUMBER", requires = "bank")]
    account: Option<String>,
    #[arg(long, value_name = "NAME", requires = "bank")]
    holder: Option<String>,
    #[arg(long, value_name = "NUMBER", requires = "bank")]
    holder_phone: Option<String>,
}

#[derive(Args)]
pub struct FileOptions {
    /// The result file [default: FILE.result.csv, or FILE.dry-run.csv]
    #[arg(long, short, value_name = "FILE", conflicts_with = "payment_key")]
    pub output: Option<PathBuf>,
    /// Korean Excel's plain CSV is cp949 [default: utf-8]
    #[arg(long, value_parser = sheet::encoding, conflicts_with = "payment_key")]
    pub encoding: Option<&'static Encoding>,
}

impl Options {
    pub fn requester(&self) -> Requester {
        if self.by_customer { Requester::Customer } else { Requester::Admin }
    }
}

pub fn item(text: &str) -> Result<PaymentItemId, String> {
    text.trim().parse().map(|id: ItemId| (&id).into()).map_err(|error| format!("an id {error}"))
}

pub fn units(text: &str) -> Result<CancelledUnits, String> {
    let wrong = "must be an item id, = and a number of units, such as sku-9=1";
    let (id, quantity) = text.split_once('=').ok_or(wrong)?;
    let quantity = quantity.trim().parse().ok().filter(|units| *units > 0).ok_or(wrong)?;
    Ok(CancelledUnits { payment_item_id: item(id)?, quantity })
}

impl Account {
    pub fn given(self) -> Option<RefundAccount> {
        Some(RefundAccount {
            bank: self.bank?.to_uppercase(),
            number: self.account?,
            holder_name: self.holder?,
            holder_phone_number: self.holder_phone,
        })
    }
}
