//! Banks by the names that customers give. Any other is typed as PortOne's code.

use crate::language;

const BANKS: [(&str, &str, &str); 23] = [
    ("KOOKMIN", "KB Kookmin Bank", "국민은행"),
    ("SHINHAN", "Shinhan Bank", "신한은행"),
    ("WOORI", "Woori Bank", "우리은행"),
    ("HANA", "Hana Bank", "하나은행"),
    ("NONGHYUP", "NH Nonghyup Bank", "농협은행"),
    ("LOCAL_NONGHYUP", "Local Nonghyup", "지역농축협"),
    ("IBK", "Industrial Bank of Korea", "기업은행"),
    ("KAKAO", "KakaoBank", "카카오뱅크"),
    ("TOSS", "Toss Bank", "토스뱅크"),
    ("K_BANK", "Kbank", "케이뱅크"),
    ("STANDARD_CHARTERED", "SC First Bank", "SC제일은행"),
    ("CITI", "Citibank Korea", "씨티은행"),
    ("KDB", "Korea Development Bank", "산업은행"),
    ("SUHYUP", "Suhyup Bank", "수협은행"),
    ("DAEGU", "iM Bank", "iM뱅크"),
    ("BUSAN", "Busan Bank", "부산은행"),
    ("KYONGNAM", "Kyongnam Bank", "경남은행"),
    ("KWANGJU", "Kwangju Bank", "광주은행"),
    ("JEONBUK", "Jeonbuk Bank", "전북은행"),
    ("JEJU", "Jeju Bank", "제주은행"),
    ("POST", "Korea Post", "우체국"),
    ("KFCC", "MG Community Credit", "새마을금고"),
    ("SHINHYUP", "Credit Union", "신협"),
];

pub fn bank_names() -> impl Iterator<Item = &'static str> {
    BANKS.iter().map(|(code, ..)| bank_name(code))
}

pub fn bank_name(code: &str) -> &str {
    let bank = BANKS.iter().find(|(known, ..)| *known == code);
    bank.map_or(code, |&(_, english, korean)| if language::is_korean() { korean } else { english })
}

/// In either language, with or without 은행 or 뱅크.
pub fn bank_code(typed: &str) -> &str {
    let bare = |name: &str| {
        let name = name.replace(' ', "").to_lowercase();
        name.trim_end_matches("은행").trim_end_matches("뱅크").to_owned()
    };
    let bank = BANKS
        .iter()
        .find(|(_, english, korean)| [bare(english), bare(korean)].contains(&bare(typed)));
    bank.map_or(typed, |(code, ..)| code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_leads_to_a_code_that_portone_has() {
        for (code, english, korean) in BANKS {
            assert_eq!(hanbeon_domain::codes::bank(code, &[]), Ok(code));
            assert_eq!([bank_code(english), bank_code(korean)], [code; 2]);
        }
        assert_eq!(["신한", "카카오 뱅크", "HSBC"].map(bank_code), ["SHINHAN", "KAKAO", "HSBC"]);
    }
}
