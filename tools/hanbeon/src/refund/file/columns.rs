//! The columns of a file of refunds, and the names that they go by.

use std::collections::BTreeMap;

use hanbeon_client::TypedAmount;

use crate::sheet::{
    SheetColumn,
    cells::{self, CrossMeans},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Column {
    Payment,
    Reason,
    Items,
    All,
    Amount,
    Key,
    RemainingOf,
    Item,
    Merchant,
    TaxFree,
    Deduction,
    KeepDeductions,
    Bank,
    Account,
    Holder,
    HolderPhone,
    Acknowledge,
}

impl SheetColumn for Column {
    const NAMES: &[(Self, &[&str])] = &[
        (Self::Payment, &["paymentKey", "paymentId", "결제ID", "결제키", "결제번호"]),
        (Self::Reason, &["reason", "사유", "환불사유", "취소사유"]),
        (Self::Items, &["items", "paymentItemIds", "품목", "품목ID"]),
        (Self::All, &["all", "전액", "전액환불"]),
        (Self::Amount, &["amount", "금액", "환불금액", "환불액"]),
        (Self::Key, &["key", "idempotencyKey", "키", "접수번호"]),
        (Self::RemainingOf, &["remainingOf", "잔여품목"]),
        (Self::Item, &["paymentItemId", "대상품목"]),
        (Self::Merchant, &["merchantId", "판매자ID"]),
        (Self::TaxFree, &["taxFreeAmount", "taxFree", "면세금액"]),
        (Self::Deduction, &["deduction", "deductionAmount", "공제액", "공제금액", "차감액"]),
        (Self::KeepDeductions, &["keepDeductions", "공제유지"]),
        (Self::Bank, &["bank", "은행"]),
        (Self::Account, &["account", "accountNumber", "계좌번호"]),
        (Self::Holder, &["holder", "holderName", "예금주"]),
        (Self::HolderPhone, &["holderPhone", "holderPhoneNumber", "예금주전화번호"]),
        (Self::Acknowledge, &["acknowledge", "중복확인"]),
    ];
    const FEWEST_CELLS: usize = 3;

    fn is_required(self) -> bool {
        matches!(self, Self::Payment | Self::Reason)
    }

    fn is_like_a_row(cells: &BTreeMap<Self, String>) -> bool {
        let says_what = |(column, cell): (&Self, &String)| match column {
            Self::All => cells::yes_or_no(cell, CrossMeans::No) == Ok(true),
            Self::Amount => cell.parse::<TypedAmount>().is_ok(),
            Self::Items | Self::RemainingOf => cell.is_ascii(),
            _ => false,
        };
        Self::required().all(|column| cells.contains_key(&column)) && cells.iter().any(says_what)
    }

    fn could_run_on(self, cell: &str, next: &str) -> bool {
        matches!(self, Self::Amount | Self::TaxFree | Self::Deduction)
            && !cell.contains(',')
            && format!("{cell},{next}").parse::<TypedAmount>().is_ok()
            && next.starts_with(|c: char| c.is_ascii_digit())
    }
}
