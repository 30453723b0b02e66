//! The API's fields as the forms label them, and what each takes.

use hanbeon_client::AmountError;

pub fn check_the_form() -> String {
    t!("Check what you typed", "입력 내용을 확인해 주세요")
}

pub fn field(name: &str) -> String {
    match name {
        "amount" => t!("Amount", "금액"),
        "taxFreeAmount" => t!("Tax-free part", "면세 금액"),
        "deduction.amount" => t!("Deduction", "차감액"),
        "deduction.merchantId" => t!("Kept by", "차감액을 받을 판매자"),
        "refundAccount.bank" => t!("Bank", "은행"),
        "refundAccount.number" => t!("Account number", "계좌번호"),
        "refundAccount.holderName" => t!("Account holder", "예금주"),
        "refundAccount.holderPhoneNumber" => t!("Holder's phone", "예금주 연락처"),
        "refundEmail" => t!("Refund mail address", "환불 안내 이메일"),
        "reason" | "description" => t!("Reason", "사유"),
        "note" => t!("Note", "메모"),
        "cancellationId" => t!("Cancellation", "취소 내역"),
        "merchantId" => t!("Merchant", "판매자"),
        "dailyLimit" => t!("Daily limit", "일일 한도"),
        "currency" => t!("Currency", "통화"),
        "planId" => t!("Plan", "요금제"),
        "quantity" => t!("Seats", "이용 인원"),
        "units" => t!("Quantity", "수량"),
        "resumeAt" => t!("Resume on", "재개일"),
        "name" => t!("Name", "이름"),
        "email" => t!("Mail address", "이메일"),
        "phoneNumber" => t!("Phone number", "전화번호"),
        "text" => t!("Search", "검색어"),
        _ => t!("Request", "요청 내용"),
    }
}

/// For a value that the console or the API would not take.
pub fn field_advice(name: &str) -> String {
    let advice = match name {
        "taxFreeAmount" => t!(
            "Part of this payment is tax-free. Say how much of the refund is, from 0 up to its amount and to what is left tax-free.",
            "면세 상품이 포함된 결제입니다. 환불 금액 중 면세분을 0 이상, 환불 금액과 남은 면세 금액 이하로 입력해 주세요."
        ),
        "deduction.amount" => t!(
            "It cannot be more than what is being refunded.",
            "환불 대상 금액보다 클 수 없습니다."
        ),
        "deduction.merchantId" => t!(
            "Choose a merchant that has a share in this refund.",
            "이번 환불에 포함된 상품의 판매자를 선택해 주세요."
        ),
        "refundAccount.bank" => t!(
            "Choose one from the list, or type PortOne's code for it.",
            "목록에서 선택하거나 포트원 은행 코드를 입력해 주세요."
        ),
        "refundAccount.number" => t!("Type its digits.", "숫자로 입력해 주세요."),
        "email" | "refundEmail" => {
            t!("Write it like name@example.com.", "name@example.com 형식으로 입력해 주세요.")
        }
        "merchantId" => t!(
            "An id has 1 to 64 letters, digits or _ . : - and letter case counts.",
            "판매자 ID는 영문, 숫자, _ . : - 로 된 64자 이내이며 대소문자를 구분합니다."
        ),
        "currency" => {
            t!("Use a code such as KRW or USD.", "KRW, USD 같은 통화 코드를 입력해 주세요.")
        }
        "amount" | "dailyLimit" => {
            t!("It is too small or too large.", "금액이 너무 작거나 큽니다.")
        }
        "quantity" => {
            t!("Use a whole number from 1 to 100,000.", "1부터 100,000까지의 정수를 입력해 주세요.")
        }
        "units" => t!(
            "Use a whole number from 1 to what is left.",
            "1 이상, 남은 수량 이하의 정수를 입력해 주세요."
        ),
        "resumeAt" => t!(
            "Choose a day after the present period ends.",
            "현재 이용 기간이 끝난 뒤의 날짜를 선택해 주세요."
        ),
        "billingKey" => {
            return t!(
                "This change costs money, and the subscription has no card. The customer must add one first.",
                "결제가 필요한 변경인데 등록된 결제 수단이 없습니다. 고객이 결제 수단을 먼저 등록해야 합니다."
            );
        }
        "cursor" => {
            return t!(
                "Go back to the list's first page.",
                "목록의 첫 페이지부터 다시 열어 주세요."
            );
        }
        _ => t!("Use one line of 1 to 200 characters.", "200자 이내 한 줄로 입력해 주세요."),
    };
    format!("{}: {advice}", field(name))
}

pub fn amount_advice(name: &str, typed: &str, why: &AmountError) -> String {
    let advice = match why {
        AmountError::Unreadable => {
            t!("Write it like 12,000 or 12.50.", "12,000처럼 숫자로 입력해 주세요.")
        }
        AmountError::TooLarge => t!("It is too large.", "금액이 너무 큽니다."),
        AmountError::OtherCurrency(currency) => {
            t!("It must be in {currency}.", "{currency} 금액으로 입력해 주세요.")
        }
        AmountError::TooManyDecimals(currency) => t!(
            "It has too many decimals for {currency}.",
            "{currency}에서 쓸 수 없는 소수 자릿수입니다."
        ),
        AmountError::Ambiguous { as_major_units, as_minor_units } => t!(
            "It could be {as_major_units} or {as_minor_units}. Write it with its decimals.",
            "{as_major_units}인지 {as_minor_units}인지 알 수 없습니다. 소수점까지 입력해 주세요."
        ),
    };
    format!("{} “{typed}”: {advice}", field(name))
}
