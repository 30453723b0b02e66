//! Turns a row's cells into a request, or into all that is wrong with them.

use std::{collections::BTreeSet, hash::Hash};

use hanbeon_client::{Deduction, Refund, TypedAmount};
use hanbeon_contract::responses::{CancelledUnits, PaymentItemId};
use hanbeon_domain::{gateway::RefundAccount, ids::PaymentKey, money::Currency};

use super::columns::Column;
use crate::{
    causes::Cause,
    refund::options::{item, units},
    sheet::{
        CellReader, Repeats, Row, Sheet, SheetColumn,
        cells::{self, CrossMeans, id, quote, text},
    },
};

/// A refund whose amounts are still as typed, since only its payment knows their currency.
pub struct Request {
    pub payment_key: String,
    refund: Refund,
    amount: Option<AmountCell>,
    tax_free: Option<AmountCell>,
    deduction: Option<AmountCell>,
}

struct AmountCell {
    column: Column,
    text: String,
    amount: TypedAmount,
    /// Without the `.0` or `.00` that a number format adds, in a currency without cents too.
    whole: Option<TypedAmount>,
}

enum Items {
    Lines(Vec<PaymentItemId>),
    Units(Vec<CancelledUnits>),
}

pub struct RowReader {
    /// What the command line adds to every row.
    common: Refund,
    repeats: Repeats,
    cross: CrossMeans,
}

impl RowReader {
    /// Goes through the sheet, for what only the other rows can say about a row.
    pub fn new(sheet: &Sheet<Column>, common: Refund) -> Self {
        let cross = sheet.rows().find_map(|row| row.cross_in(Column::All));
        let cross = cross.unwrap_or(CrossMeans::Unknown);
        let mut reader = Self { common, repeats: Repeats::of("refund"), cross };
        for row in sheet.rows() {
            if let Ok(request) = reader.read_alone(&row) {
                reader.repeats.record(&request.identity(), row.line, &money_cells(&row));
            }
        }
        reader
    }

    pub fn read(&self, row: &Row<Column>) -> Result<Request, Cause> {
        let request = self.read_alone(row)?;
        self.repeats.check(&request.identity(), row.line, &money_cells(row))?;
        Ok(request)
    }

    fn read_alone(&self, row: &Row<Column>) -> Result<Request, Cause> {
        let mut cells = CellReader::new(row);
        let is_yes = |cell: &str| cells::yes_or_no(cell, self.cross);
        let payment_key = cells.read(Column::Payment, payment_key);
        let (payment_item_ids, items) = match cells.optional(Column::Items, items) {
            Some(Items::Lines(ids)) => (Some(ids), None),
            Some(Items::Units(units)) => (None, Some(units)),
            None => (None, None),
        };
        let refund = Refund {
            reason: cells.read(Column::Reason, cells::words),
            payment_item_ids,
            items,
            all: cells.read(Column::All, is_yes).then_some(true),
            remaining_of: cells.optional(Column::RemainingOf, |cell| list(cell, item)),
            idempotency_key: cells.optional(Column::Key, id),
            payment_item_id: cells.optional(Column::Item, |cell| item(&id(cell)?)),
            merchant_id: cells.optional(Column::Merchant, id),
            keep_deductions: cells.read(Column::KeepDeductions, is_yes),
            refund_account: account(&mut cells, row),
            acknowledge: cells.read(Column::Acknowledge, |it| list(it, |id| Ok(id.to_owned()))),
            ..self.common.clone()
        };
        let [amount, tax_free, deduction] = [Column::Amount, Column::TaxFree, Column::Deduction]
            .map(|column| cells.optional(column, |cell| AmountCell::read(column, cell)));
        cells.finish()?;
        let request = Request { payment_key, refund, amount, tax_free, deduction };
        request.require_whole().map_err(Cause::new)?;
        Ok(request)
    }
}

impl Request {
    pub fn has_amounts(&self) -> bool {
        self.amount.is_some() || self.tax_free.is_some() || self.deduction.is_some()
    }

    /// Such a refund can rightly be made twice, so only its key tells a repeat from another.
    pub fn is_known_by_key(&self) -> bool {
        self.amount.is_some() || self.refund.items.is_some()
    }

    /// `currency` may be left out only if it has no amounts.
    pub fn into_refund(self, currency: Option<&Currency>) -> Result<Refund, Cause> {
        let minor_units = |cell: Option<AmountCell>| {
            cell.map(|it| it.in_minor_units(currency.expect("amounts have a currency"))).transpose()
        };
        Ok(Refund {
            amount: minor_units(self.amount)?,
            tax_free_amount: minor_units(self.tax_free)?,
            // A column that is filled with zeros keeps nothing back, in any form.
            deduction: (minor_units(self.deduction)?.filter(|amount| *amount > 0))
                .map(|amount| Deduction { amount }),
            ..self.refund
        })
    }

    fn require_whole(&self) -> Result<(), &'static str> {
        let Refund { payment_item_ids, items, all, remaining_of, .. } = &self.refund;
        let has_items = payment_item_ids.is_some() || items.is_some();
        let forms = [has_items, all.is_some(), self.amount.is_some(), remaining_of.is_some()];
        let account = self.refund.refund_account.as_ref();
        match forms.into_iter().filter(|is_given| *is_given).count() {
            0 => Err("it does not say what to refund; fill in items, all or amount"),
            2.. => Err("it fills in more than one of items, all, amount and remainingOf"),
            _ if self.is_known_by_key() && self.refund.idempotency_key.is_none() => {
                Err("key: an amount or units need your own id for the refund, such as the claim's")
            }
            _ if account.is_some_and(|it| {
                [&it.bank, &it.number, &it.holder_name].iter().any(|part| part.is_empty())
            }) =>
            {
                Err("a refund account needs all of bank, account and holder")
            }
            _ => Ok(()),
        }
    }

    /// Rows that share it are one request to Hanbeon, and must not count twice in the total.
    fn identity(&self) -> String {
        let Refund { payment_item_ids, remaining_of, idempotency_key, .. } = &self.refund;
        let set = |ids: &[PaymentItemId]| {
            Vec::from_iter(BTreeSet::from_iter(ids.iter().map(ToString::to_string))).join(" ")
        };
        let what = match (payment_item_ids, remaining_of, idempotency_key) {
            (Some(ids), ..) => format!("items {}", set(ids)),
            (_, Some(ids), _) => format!("the rest of items {}", set(ids)),
            (.., Some(key)) if self.is_known_by_key() => format!("key {key}"),
            _ => "all".to_owned(),
        };
        format!("{what} of {}", self.payment_key)
    }
}

impl AmountCell {
    fn read(column: Column, cell: &str) -> Result<Self, String> {
        let amount = text(cell).parse().map_err(|why| format!("{} {why}", quote(cell)))?;
        // `1.000` is a thousand in much of Europe, so three zeros are not dropped.
        let whole = [".0", ".00"].iter().find_map(|it| text(cell).strip_suffix(it)?.parse().ok());
        Ok(Self { column, text: quote(cell), amount, whole })
    }

    /// Digits alone are not taken for cents, as they are on the command line: a spreadsheet saves
    /// 12.00 as 12.
    fn in_minor_units(&self, currency: &Currency) -> Result<i64, Cause> {
        let name = self.column.name();
        let whole = self.whole.as_ref().filter(|_| currency.decimals() == 0);
        (whole.unwrap_or(&self.amount).in_minor_units(currency))
            .map_err(|why| Cause::in_group(name, format!("{name}: {} {why}", self.text)))
    }
}

/// Two rows of one refund differ if they would move other money; how they name it does not count.
fn money_cells(row: &Row<Column>) -> impl Hash {
    let is_naming =
        |column: &Column| matches!(column, Column::Payment | Column::Reason | Column::Key);
    row.cells.iter().filter(|(column, _)| !is_naming(column)).collect::<Vec<_>>()
}

fn payment_key(cell: &str) -> Result<String, String> {
    let key = id(cell)?;
    key.parse::<PaymentKey>().map(|_| key).map_err(|error| error.to_string())
}

fn items(cell: &str) -> Result<Items, String> {
    match text(cell).contains('=') {
        true => list(cell, units).map(Items::Units),
        false => list(cell, item).map(Items::Lines),
    }
}

fn list<T>(cell: &str, read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
    if cell.contains(',') && !cell.contains(' ') && cells::count(cell).is_ok() {
        return Err(format!("{} could be one id or several; part ids with a space", quote(cell)));
    }
    let is_separator = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '|');
    let parts = text(cell).split(is_separator).filter(|part| !part.is_empty());
    // An apostrophe before the cell vouches for every number in it.
    let checked = |part: &str| if text(cell) == cell { id(part) } else { Ok(part.to_owned()) };
    parts.map(|part| read(&checked(part)?)).collect()
}

fn account(cells: &mut CellReader<Column>, row: &Row<Column>) -> Option<RefundAccount> {
    let columns = [Column::Bank, Column::Account, Column::Holder, Column::HolderPhone];
    columns.iter().any(|column| row.cells.contains_key(column)).then(|| RefundAccount {
        bank: cells.read(Column::Bank, cells::words).to_uppercase(),
        number: cells.read(Column::Account, account_number),
        holder_name: cells.read(Column::Holder, cells::words),
        holder_phone_number: cells.optional(Column::HolderPhone, cells::phone_number),
    })
}

/// A spreadsheet drops the leading zeros of bare digits, and the rest could be another's account.
fn account_number(cell: &str) -> Result<String, String> {
    if crate::dates::is_digits(cell) && !cell.starts_with('0') {
        let fix = "write it with its hyphens, or put an apostrophe before it";
        return Err(format!("is digits alone, and may have lost a leading 0; {fix}"));
    }
    id(cell)
}
