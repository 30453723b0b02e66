//! The columns of an import, and the names that they go by.

use std::collections::BTreeMap;

use crate::sheet::SheetColumn;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Column {
    Id,
    Plan,
    BillingKey,
    Customer,
    Name,
    Email,
    Phone,
    Status,
    Anchor,
    PeriodStart,
    PeriodEnd,
    Schedule,
    CancelAtPeriodEnd,
    Quantity,
    Coupon,
}

impl SheetColumn for Column {
    const NAMES: &[(Self, &[&str])] = &[
        (Self::Id, &["subscriptionId", "subscription", "id", "구독ID"]),
        (Self::Plan, &["planId", "plan", "요금제"]),
        (Self::BillingKey, &["billingKey", "빌링키"]),
        (Self::Customer, &["customerId", "고객ID"]),
        (Self::Name, &["customerName", "name", "이름"]),
        (Self::Email, &["customerEmail", "email", "이메일"]),
        (
            Self::Phone,
            &["customerPhoneNumber", "customerPhone", "phoneNumber", "phone", "전화번호"],
        ),
        (Self::Status, &["status", "상태"]),
        (Self::Anchor, &["anchor", "기준일"]),
        (Self::PeriodStart, &["currentPeriodStart", "periodStart", "시작일"]),
        (Self::PeriodEnd, &["currentPeriodEnd", "periodEnd", "종료일"]),
        (Self::Schedule, &["scheduleId", "schedule", "예약ID"]),
        (Self::CancelAtPeriodEnd, &["cancelAtPeriodEnd", "해지예정", "해지예정여부"]),
        (Self::Quantity, &["quantity", "seats", "수량", "좌석수"]),
        (Self::Coupon, &["couponId", "coupon", "쿠폰ID", "쿠폰"]),
    ];
    const FEWEST_CELLS: usize = 11;

    fn is_required(self) -> bool {
        !matches!(self, Self::Schedule | Self::CancelAtPeriodEnd | Self::Quantity | Self::Coupon)
    }

    fn is_like_a_row(cells: &BTreeMap<Self, String>) -> bool {
        cells.len() >= Self::FEWEST_CELLS && cells.values().any(|cell| cell.contains('@'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sheet::Sheet;

    const HEADER: &str = "id,plan,billing key,customer id,name,email,phone,status,anchor,\
        period start,period end";

    #[test]
    fn a_row_knows_its_line_in_the_file() {
        let text = format!("sep=,\nStatus,Report\n\n{HEADER}\na\n\n,,\n\nb,\"x\ny\"\n{HEADER}\nc");
        for ending in ["\n", "\r\n", "\r"] {
            let rows: Vec<_> =
                Sheet::<Column>::parse(&text.replace('\n', ending)).unwrap().rows().collect();
            let lines: Vec<_> =
                rows.iter().map(|row| (&*row.cells[&Column::Id], row.line)).collect();
            assert_eq!(lines, [("a", 5), ("b", 9), ("c", 12)]);
        }
    }

    #[test]
    fn a_wrong_header_is_named() {
        let error = |text: String| Sheet::<Column>::parse(&text).err().unwrap();
        assert!(error(HEADER.replace("anchor", "x")).ends_with("line 1 lacks anchor"));
        assert!(error(format!("{HEADER},E-mail")).contains("both email and E-mail"));
        assert!(error(HEADER.to_owned()).contains("no rows"));
        assert!(error(String::new()).contains("no header row"));
    }
}
