//! What the pages of a payment and of its refunds both say of its lines.

use hanbeon_contract::responses::{ItemView, PaymentItemId, PaymentView};

pub fn item_name(items: &[ItemView], id: &PaymentItemId) -> String {
    let item = items.iter().find(|item| item.payment_item_id.to_string() == id.to_string());
    item.and_then(|item| item.name.clone()).unwrap_or_else(|| t!("Item {id}", "상품 {id}"))
}

pub fn units_left(item: &ItemView) -> i64 {
    item.quantity - item.cancelled_quantity - item.reserved_quantity
}

/// A payment that is all its own merchant's needs no word about shares.
pub fn has_sellers(payment: &PaymentView) -> bool {
    payment.merchants.iter().any(|it| it.merchant_id != payment.summary.merchant_id)
}
