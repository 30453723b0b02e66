use async_trait::async_trait;
use hanbeon_domain::{
    calendar::Period,
    gateway::{
        BillingKeyBooks, CancelOrder, Cancellation, ChargeOrder, ErrorKind, GatewayError,
        GatewayResult, PaymentBooks, ScheduleBooks, ScheduleStatus,
    },
    ids::{BillingKey, PaymentKey, ScheduleId},
};
use hanbeon_engine::ports::{
    FoundPage, Gateway, PaymentPage, PaymentSearch, ScheduleListing, SchedulePage, TextSearch,
    UnreadablePayment,
};
use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;

use crate::{
    DefiniteRefusals, Request, Transport,
    errors::{Operation, classify, unreadable},
    processors,
    replies::{self, Listed},
    requests::{self, Page},
};

const SCHEDULE_PAGE_SIZE: u32 = 100;
const MAX_SCHEDULE_PAGES: u32 = 20;

/// The engine's [`Gateway`], for one PortOne store.
pub struct Client<T> {
    transport: T,
    store_id: String,
    definite_refusals: DefiniteRefusals,
}

impl<T: Transport> Client<T> {
    pub fn new(transport: T, store_id: impl Into<String>) -> Self {
        Self {
            transport,
            store_id: store_id.into(),
            definite_refusals: DefiniteRefusals::default(),
        }
    }

    /// Trusts these refusals, besides those in [`processors::PROCESSORS`].
    pub fn with_definite_refusals(self, definite_refusals: DefiniteRefusals) -> Self {
        Self { definite_refusals, ..self }
    }

    /// `private` lists what the request holds that no error may repeat.
    async fn call<R: DeserializeOwned>(
        &self,
        operation: Operation,
        request: Request,
        private: &[&str],
    ) -> GatewayResult<R> {
        match self.transport.send(request).await {
            Ok(reply) if reply.status == 200 => replies::parse(&reply.body),
            Ok(reply) => Err(classify(operation, &reply, private)),
            Err(error) => Err(GatewayError::new(ErrorKind::Unknown, "NO_REPLY", &error.0)),
        }
    }
}

#[async_trait]
impl<T: Transport> Gateway for Client<T> {
    async fn cancel(&self, order: &CancelOrder) -> GatewayResult<Cancellation> {
        let request = requests::cancel(&self.store_id, order);
        let [number, holder, phone_number] = order.account.as_ref().map_or([""; 3], |account| {
            let phone_number = account.holder_phone_number.as_deref().unwrap_or_default();
            [&account.number, &account.holder_name, phone_number]
        });
        let email = order.refund_email.as_deref().unwrap_or_default();
        let private = [number, holder, phone_number, email];
        let reply: replies::Cancelled = self.call(Operation::Cancel, request, &private).await?;
        Ok(reply.cancellation.into())
    }

    async fn charge(&self, order: &ChargeOrder) -> GatewayResult<Timestamp> {
        let request = requests::charge(&self.store_id, order);
        let reply: replies::Charged = self
            .call(Operation::Charge, request, &private_in(order))
            .await
            .map_err(|error| blame_merchant(error, &order.processors))?;
        Ok(reply.payment.paid_at.0)
    }

    async fn book(&self, order: &ChargeOrder, time_to_pay: Timestamp) -> GatewayResult<ScheduleId> {
        let request = requests::book(&self.store_id, order, time_to_pay);
        let reply: replies::Booked =
            self.call(Operation::Book, request, &private_in(order)).await?;
        Ok(reply.schedule.id)
    }

    async fn revoke(&self, schedule: &ScheduleId) -> GatewayResult<()> {
        let request = requests::revoke(&self.store_id, schedule);
        let result = self.call::<replies::Revoked>(Operation::Revoke, request, &[]).await;
        match none_if_refused_as("PAYMENT_SCHEDULE_ALREADY_REVOKED", result)? {
            Some(reply) if !reply.revoked_schedule_ids.contains(schedule) => {
                Err(unreadable("PortOne's reply does not list the schedule as revoked"))
            }
            _ => Ok(()),
        }
    }

    async fn payment(&self, key: &PaymentKey) -> GatewayResult<Option<PaymentBooks>> {
        let request = requests::payment(&self.store_id, key);
        let result = self.call::<replies::Payment>(Operation::Payment, request, &[]).await;
        match none_if_refused_as("PAYMENT_NOT_FOUND", result)?.map(PaymentBooks::from) {
            Some(books) if books.key != *key => Err(unreadable("PortOne sent another payment")),
            books => Ok(books),
        }
    }

    async fn payments(&self, search: &PaymentSearch) -> GatewayResult<PaymentPage> {
        let request = requests::payments(&self.store_id, search);
        let page: Listed<Box<RawValue>> = self.call(Operation::List, request, &[]).await?;
        let (mut payments, mut unreadable) = (Vec::new(), Vec::new());
        for item in page.items.iter().map(|item| item.get().as_bytes()) {
            match replies::parse::<replies::Payment>(item) {
                Ok(payment) => payments.push(payment.into()),
                Err(error) => {
                    let key = replies::parse::<replies::PaymentId>(item).ok().map(|it| it.id);
                    unreadable.push(UnreadablePayment { key, problem: error.message });
                }
            }
        }
        Ok(PaymentPage { payments, unreadable, full: page.items.len() >= search.size as usize })
    }

    async fn find_payments(&self, search: &TextSearch) -> GatewayResult<FoundPage> {
        let request = requests::find_payments(&self.store_id, search);
        let page: Listed<Box<RawValue>> =
            self.call(Operation::List, request, &[&search.text]).await?;
        let payments: Vec<_> = (page.items.iter())
            .filter_map(|item| replies::parse::<replies::Payment>(item.get().as_bytes()).ok())
            .filter_map(|payment| payment.into_found(search))
            .collect();
        let listed = page.items.len();
        let (is_incomplete, full) = (payments.len() < listed, listed >= search.size as usize);
        Ok(FoundPage { payments, is_incomplete, full })
    }

    async fn schedule(&self, id: &ScheduleId) -> GatewayResult<Option<ScheduleBooks>> {
        let request = requests::schedule(&self.store_id, id);
        let result = self.call::<replies::Schedule>(Operation::Schedule, request, &[]).await;
        match none_if_refused_as("PAYMENT_SCHEDULE_NOT_FOUND", result)?.map(ScheduleBooks::from) {
            Some(books) if books.id != *id => Err(unreadable("PortOne sent another schedule")),
            books => Ok(books),
        }
    }

    /// All or an error: a list with a gap could hide the booking that is being looked for.
    async fn schedules(
        &self,
        key: &BillingKey,
        range: Period,
    ) -> GatewayResult<Vec<ScheduleBooks>> {
        let mut schedules = Vec::new();
        for number in 0..MAX_SCHEDULE_PAGES {
            let page = Page { number, size: SCHEDULE_PAGE_SIZE };
            let request = requests::schedules(&self.store_id, key, range, page);
            let page: Listed<replies::Schedule> =
                self.call(Operation::List, request, &[key.expose()]).await?;
            let last = page.items.len() < SCHEDULE_PAGE_SIZE as usize;
            schedules.extend(page.items.into_iter().map(ScheduleBooks::from));
            if last {
                return Ok(schedules);
            }
        }
        let message = format!("the billing key has {} schedules or more", schedules.len());
        Err(GatewayError::new(ErrorKind::Unknown, "TOO_MANY_SCHEDULES", &message))
    }

    async fn waiting_schedules(&self, listing: &ScheduleListing) -> GatewayResult<SchedulePage> {
        let request = requests::waiting_schedules(&self.store_id, listing);
        let page: Listed<Box<RawValue>> = self.call(Operation::List, request, &[]).await?;
        let schedules = (page.items.iter())
            .filter_map(|item| replies::parse::<replies::Schedule>(item.get().as_bytes()).ok())
            .map(ScheduleBooks::from)
            .filter(|schedule| schedule.status == ScheduleStatus::Scheduled)
            .collect();
        Ok(SchedulePage { schedules, full: page.items.len() >= listing.size as usize })
    }

    async fn billing_key(&self, key: &BillingKey) -> GatewayResult<Option<BillingKeyBooks>> {
        let request = requests::billing_key(&self.store_id, key);
        let result: GatewayResult<replies::BillingKeyInfo> =
            self.call(Operation::BillingKey, request, &[key.expose()]).await;
        none_if_refused_as("BILLING_KEY_NOT_FOUND", result)?.map(TryInto::try_into).transpose()
    }

    async fn delete_billing_key(&self, key: &BillingKey) -> GatewayResult<()> {
        let request = requests::delete_billing_key(&self.store_id, key);
        let result =
            self.call::<IgnoredAny>(Operation::DeleteBillingKey, request, &[key.expose()]).await;
        let result = none_if_refused_as("BILLING_KEY_ALREADY_DELETED", result);
        none_if_refused_as("BILLING_KEY_NOT_FOUND", result).map(drop)
    }

    fn is_definite_refusal(&self, processor: &str, pg_code: &str) -> bool {
        processors::is_definite_refusal(processor, pg_code)
            || self.definite_refusals.contains(processor, pg_code)
    }
}

/// A processor reports a wrong channel key, say, in the same way as a declined card.
fn blame_merchant(error: GatewayError, providers: &[String]) -> GatewayError {
    let is_merchants =
        |code: &str| providers.iter().any(|it| processors::is_merchant_fault(it, code));
    if error.kind == ErrorKind::Processor && error.pg_code.as_deref().is_some_and(is_merchants) {
        return GatewayError { kind: ErrorKind::Misconfigured, ..error };
    }
    error
}

fn private_in(order: &ChargeOrder) -> [&str; 4] {
    let customer = &order.customer;
    [order.billing_key.expose(), &customer.name, &customer.email, &customer.phone_number]
}

fn none_if_refused_as<R>(error_type: &str, result: GatewayResult<R>) -> GatewayResult<Option<R>> {
    match result {
        Err(error) if error.kind == ErrorKind::Refused && error.code == error_type => Ok(None),
        result => result.map(Some),
    }
}
