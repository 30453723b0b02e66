//! The sample's customers, named after characters of Korean folk tales.

use serde_json::{Value, json};

const NAMES: [&str; 12] = [
    "홍길동",
    "성춘향",
    "이몽룡",
    "심청",
    "연흥부",
    "연놀부",
    "전우치",
    "배장화",
    "배홍련",
    "최콩쥐",
    "옹고집",
    "심학규",
];

/// Customers are numbered from 1, and the numbers wrap around.
pub fn customer(number: usize) -> Value {
    let index = (number - 1) % NAMES.len();
    let number = index + 1;
    json!({
        "id": format!("member-{number}"), "name": NAMES[index],
        "email": format!("customer{number}@example.com"), "phoneNumber": format!("0100000{number:04}"),
    })
}
