//! Reading payments and schedules through the API, which may show an earlier state.
//!
//! A filter that is not simulated is refused, since ignoring it would give a wrong answer.

use std::ops::RangeInclusive;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::lag::Lookup;
use crate::{
    Channel, Garbling, Payment, PaymentStatus, PortOne, Refusal, Schedule, ScheduleStatus, render,
};

const DEFAULT_RANGE: SignedDuration = SignedDuration::from_hours(90 * 24);
const DEEPEST_ITEM: usize = 60_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct PaymentQuery {
    page: Page,
    filter: PaymentFilter,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct PaymentFilter {
    store_id: Option<String>,
    from: Option<Timestamp>,
    until: Option<Timestamp>,
    timestamp_type: TimestampType,
    status: Vec<StatusFilter>,
    is_test: Option<bool>,
    is_scheduled: Option<bool>,
    currency: Option<String>,
    sort_by: PaymentSort,
    sort_order: Order,
    text_search: Vec<TextSearch>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TextSearch {
    field: TextField,
    value: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum TextField {
    All,
    PaymentId,
    OrderName,
    CustomerName,
    CustomerEmail,
    CustomerPhoneNumber,
}

impl TextSearch {
    /// PortOne does not say how it compares. This finds a part of the field, in any letter case,
    /// and takes a phone number's hyphens as they are.
    fn finds(&self, payment: &Payment) -> bool {
        let customer = &payment.customer;
        let fields = match self.field {
            TextField::PaymentId => vec![Some(&payment.id)],
            TextField::OrderName => vec![Some(&payment.order_name)],
            TextField::CustomerName => vec![customer.name.as_ref()],
            TextField::CustomerEmail => vec![customer.email.as_ref()],
            TextField::CustomerPhoneNumber => vec![customer.phone_number.as_ref()],
            TextField::All => vec![
                Some(&payment.id),
                Some(&payment.order_name),
                customer.name.as_ref(),
                customer.email.as_ref(),
                customer.phone_number.as_ref(),
            ],
        };
        let wanted = self.value.to_lowercase();
        fields.into_iter().flatten().any(|text| text.to_lowercase().contains(&wanted))
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum TimestampType {
    CreatedAt,
    #[default]
    StatusChangedAt,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum PaymentSort {
    #[default]
    RequestedAt,
    StatusChangedAt,
}

/// The filter says PENDING where a payment says PAY_PENDING.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum StatusFilter {
    Ready,
    Pending,
    VirtualAccountIssued,
    Paid,
    Failed,
    PartialCancelled,
    Cancelled,
}

impl PaymentFilter {
    fn time_of(&self, payment: &Payment) -> Timestamp {
        match self.timestamp_type {
            TimestampType::CreatedAt => payment.requested_at,
            TimestampType::StatusChangedAt => payment.status_changed_at,
        }
    }

    /// Without a `storeId`, every store of the merchant is searched.
    fn admits(&self, payment: &Payment) -> bool {
        let status = match payment.status {
            PaymentStatus::Ready => StatusFilter::Ready,
            PaymentStatus::PayPending => StatusFilter::Pending,
            PaymentStatus::VirtualAccountIssued => StatusFilter::VirtualAccountIssued,
            PaymentStatus::Paid => StatusFilter::Paid,
            PaymentStatus::Failed => StatusFilter::Failed,
            PaymentStatus::PartialCancelled => StatusFilter::PartialCancelled,
            PaymentStatus::Cancelled => StatusFilter::Cancelled,
        };
        (self.status.is_empty() || self.status.contains(&status))
            && self.text_search.iter().all(|search| search.finds(payment))
            && self.store_id.as_ref().is_none_or(|id| *id == payment.store_id)
            && self.currency.as_ref().is_none_or(|currency| *currency == payment.currency)
            && self.is_test.is_none_or(|test| test == (payment.channel == Channel::Test))
            && self.is_scheduled.is_none_or(|scheduled| scheduled == payment.schedule_id.is_some())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ScheduleQuery {
    page: Page,
    sort: ScheduleSort,
    filter: ScheduleFilter,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ScheduleSort {
    by: ScheduleSortKey,
    order: Order,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum ScheduleSortKey {
    #[serde(rename = "CREATED_AT")]
    Created,
    #[default]
    TimeToPay,
    #[serde(rename = "COMPLETED_AT")]
    Completed,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct ScheduleFilter {
    store_id: Option<String>,
    billing_key: Option<String>,
    from: Option<Timestamp>,
    until: Option<Timestamp>,
    status: Vec<ScheduleStatus>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Order {
    Asc,
    #[default]
    Desc,
}

#[derive(Deserialize)]
#[serde(default)]
struct Page {
    number: usize,
    size: usize,
}

impl Default for Page {
    fn default() -> Self {
        Self { number: 0, size: 10 }
    }
}

impl Page {
    /// This page of `items`, which are in ascending order.
    fn of<T>(
        &self,
        mut items: Vec<&T>,
        order: &Order,
        render: impl Fn(&T) -> Value,
    ) -> Result<Value, Refusal> {
        let Self { number, size } = *self;
        if !(1..=DEEPEST_ITEM).contains(&number.saturating_add(1).saturating_mul(size)) {
            return Err(Refusal::invalid("(page.number + 1) * page.size must be 1 to 60,000"));
        }
        if *order == Order::Desc {
            items.reverse();
        }
        let page = json!({"number": number, "size": size, "totalCount": items.len()});
        let items = items.into_iter().skip(number * size).take(size).map(render).collect();
        Ok(Value::from_iter([("items", Value::Array(items)), ("page", page)]))
    }
}

impl PortOne {
    /// Spoils a payment in every lookup and list, or with `None` makes it readable again.
    pub fn set_garbling(
        &mut self,
        payment_id: &str,
        garbling: Option<Garbling>,
    ) -> Result<(), Refusal> {
        self.payment(payment_id).ok_or_else(|| Refusal::no_payment(payment_id))?;
        match garbling {
            Some(garbling) => self.garbled.insert(payment_id.into(), garbling),
            None => self.garbled.remove(payment_id),
        };
        Ok(())
    }

    pub(crate) fn api_get_payment(&self, id: &str, store_id: &str) -> Result<Value, Refusal> {
        let seen = self.payments.get(id).and_then(|p| p.seen_by(Lookup::Single, self.now));
        let payment = seen.filter(|payment| payment.store_id == store_id);
        payment.map(|payment| self.show(payment)).ok_or_else(|| Refusal::no_payment(id))
    }

    pub(crate) fn api_get_schedule(&self, id: &str, store_id: &str) -> Result<Value, Refusal> {
        let seen = self.schedules.get(id).and_then(|s| s.seen_by(Lookup::Single, self.now));
        let schedule = seen.filter(|schedule| schedule.store_id == store_id);
        schedule.map(render::schedule).ok_or_else(|| Refusal::no_schedule(id))
    }

    pub(crate) fn api_list_payments(&self, query: PaymentQuery) -> Result<Value, Refusal> {
        let PaymentQuery { page, filter } = query;
        let range = self.range(filter.from, filter.until)?;
        let mut found: Vec<&Payment> = self
            .payment_times
            .range((*range.start(), String::new())..)
            .take_while(|(at, _)| range.contains(at))
            .filter_map(|(at, id)| {
                let payment = self.payments.get(id)?.seen_by(Lookup::List, self.now)?;
                (filter.time_of(payment) == *at && filter.admits(payment)).then_some(payment)
            })
            .collect();
        found.sort_by_key(|payment| match filter.sort_by {
            PaymentSort::RequestedAt => payment.requested_at,
            PaymentSort::StatusChangedAt => payment.status_changed_at,
        });
        page.of(found, &filter.sort_order, |payment| self.show(payment))
    }

    pub(crate) fn api_list_schedules(&self, query: ScheduleQuery) -> Result<Value, Refusal> {
        let ScheduleQuery { page, sort, filter } = query;
        let range = self.range(filter.from, filter.until)?;
        let store_id = self.store_or_default(filter.store_id);
        let candidates: Vec<&Schedule> = match &filter.billing_key {
            Some(key) => self.schedules_on(key).collect(),
            None => self.schedules().collect(),
        };
        let mut found: Vec<&Schedule> = candidates
            .into_iter()
            .filter_map(|latest| self.schedules.get(&latest.id)?.seen_by(Lookup::List, self.now))
            .filter(|s| s.store_id == store_id && range.contains(&s.time_to_pay))
            .filter(|s| filter.status.is_empty() || filter.status.contains(&s.status))
            .collect();
        found.sort_by_key(|schedule| match sort.by {
            ScheduleSortKey::Created => Some(schedule.created_at),
            ScheduleSortKey::TimeToPay => Some(schedule.time_to_pay),
            ScheduleSortKey::Completed => schedule.completed_at,
        });
        page.of(found, &sort.order, render::schedule)
    }

    fn show(&self, payment: &Payment) -> Value {
        let mut shown = render::payment(payment, self.profile(), self.quirks());
        if let Some(garbling) = self.garbled.get(&payment.id) {
            render::garble(&mut shown, *garbling);
        }
        shown
    }

    /// By default the past 90 days, which hides every schedule that has yet to run.
    fn range(
        &self,
        from: Option<Timestamp>,
        until: Option<Timestamp>,
    ) -> Result<RangeInclusive<Timestamp>, Refusal> {
        let until = until.unwrap_or(self.now);
        let from = from.unwrap_or(until.checked_sub(DEFAULT_RANGE).unwrap_or(Timestamp::MIN));
        if from > until {
            return Err(Refusal::invalid("filter.from is after filter.until"));
        }
        Ok(from..=until)
    }
}
