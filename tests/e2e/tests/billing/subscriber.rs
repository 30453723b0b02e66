//! One customer's subscription: as the API shows it, and as PortOne's books have it.

use hanbeon_e2e::Reply;
use jiff::Timestamp;
use portone_sim::{Declines, NewBillingKey, Payment, Schedule};
use serde_json::{Value, json};

use crate::shop::{Answer, Shop, minutes, text, time};

pub const NAME: &str = "김한번";
pub const PHONE: &str = "01023456789";

/// Its id is also the customer's, by which PortOne's books are searched.
pub struct Subscriber<'a> {
    pub shop: &'a Shop,
    pub id: String,
    pub card: String,
}

impl Shop {
    /// A customer with a card, who has not signed up yet.
    pub fn customer(&self, id: &str) -> Subscriber<'_> {
        Subscriber { shop: self, id: id.to_owned(), card: self.card(&format!("card-of-{id}")) }
    }

    pub fn card(&self, key: &str) -> String {
        self.portone.with(|books| books.issue_billing_key(NewBillingKey::named(key))).unwrap()
    }

    pub async fn subscribe(&self, id: &str, plan: &str) -> Subscriber<'_> {
        let customer = self.customer(id);
        customer.sign_up(customer.form(plan)).await.is(201);
        customer
    }

    /// On the basic plan, just after its first renewal was declined. The card goes on declining.
    pub async fn past_due(&self, id: &str) -> Subscriber<'_> {
        let customer = self.subscribe(id, "basic").await;
        customer.declines(Declines::Always);
        assert_eq!(customer.pass_renewal().await["status"], "PAST_DUE");
        customer
    }
}

impl Subscriber<'_> {
    pub fn email(&self) -> String {
        format!("{}@customers.example", self.id)
    }

    pub fn form(&self, plan: &str) -> Value {
        let customer =
            json!({"id": self.id, "name": NAME, "email": self.email(), "phoneNumber": PHONE});
        json!({"planId": plan, "billingKey": self.card, "customer": customer})
    }

    pub fn path(&self) -> String {
        format!("/v1/subscriptions/{}", self.id)
    }

    pub async fn sign_up(&self, form: Value) -> Reply {
        self.shop.put(&self.path(), form).await
    }

    pub async fn post(&self, action: &str, body: Value) -> Reply {
        self.shop.post(&format!("{}/{action}", self.path()), body).await
    }

    pub async fn change_plan(&self, plan: &str) -> Reply {
        self.post("change-plan", json!({"planId": plan})).await
    }

    pub async fn change_card(&self, key: &str) -> Reply {
        self.shop.put(&format!("{}/billing-key", self.path()), json!({"billingKey": key})).await
    }

    pub async fn cancel(&self, when: &str) -> Reply {
        self.post("cancel", json!({"when": when})).await
    }

    pub async fn view(&self) -> Value {
        self.shop.get(&self.path()).await.is(200).json
    }

    pub async fn periods(&self) -> Vec<Value> {
        self.shop.list(&format!("{}/periods?limit=100", self.path())).await
    }

    /// Each period as "RENEWAL PAID 9900".
    pub async fn period_lines(&self) -> Vec<String> {
        let line =
            |it: &Value| format!("{} {} {}", text(&it["kind"]), text(&it["status"]), it["amount"]);
        self.periods().await.iter().map(line).collect()
    }

    pub async fn period_end(&self) -> Timestamp {
        time(&self.view().await["currentPeriodEnd"])
    }

    /// Later than the renewal, whatever its place in the hour, and than the sweeper's check of it.
    pub async fn after_renewal(&self) -> Timestamp {
        self.period_end().await + minutes(67)
    }

    pub async fn pass_renewal(&self) -> Value {
        self.shop.run_until(self.after_renewal().await).await;
        self.view().await
    }

    pub async fn pass_retry(&self) -> Value {
        self.shop.run_until(time(&self.view().await["nextRetryAt"])).await;
        self.view().await
    }

    pub fn declines(&self, declines: Declines) {
        self.shop.portone.with(|books| books.set_declines(&self.card, declines)).unwrap();
    }

    /// Makes a request twice. Unless the machine stalls for five seconds, the second is a replay.
    pub async fn is_declined_once(&self, request: impl AsyncFn() -> Reply) {
        let (began_at, tried) = (self.shop.now(), self.tried().len());
        request().await.is_problem(402, "PAYMENT_DECLINED");
        let again = request().await.is_problem(402, "PAYMENT_DECLINED");
        assert!(again.is_replay() || self.shop.now().duration_since(began_at).as_secs() >= 5);
        assert_eq!(self.tried().len() - tried, if again.is_replay() { 1 } else { 2 });
    }

    pub fn kill_card(&self) {
        self.shop.portone.with(|books| books.kill_billing_key(&self.card)).unwrap();
    }

    /// Every payment that PortOne tried, in the order of their last tries.
    pub fn tried(&self) -> Vec<Payment> {
        let is_theirs = |it: &&Payment| it.customer.id.as_ref() == Some(&self.id);
        let mut tried: Vec<_> =
            self.shop.portone.read(|books| books.payments().filter(is_theirs).cloned().collect());
        tried.sort_by_key(|it| it.attempts.last().map(|last| last.transaction_id.clone()));
        tried
    }

    pub fn paid(&self) -> Vec<Payment> {
        self.tried().into_iter().filter(Payment::was_paid).collect()
    }

    /// What each paid payment has cost the customer: 0 if it was refunded in full.
    pub fn costs(&self) -> Vec<i64> {
        self.paid().iter().map(|payment| payment.total - payment.refunded()).collect()
    }

    /// Oldest first.
    pub fn schedules(&self) -> Vec<Schedule> {
        let is_theirs = |it: &&Schedule| it.charge.customer.id.as_ref() == Some(&self.id);
        self.shop.portone.read(|books| books.schedules().filter(is_theirs).cloned().collect())
    }

    pub fn live_schedules(&self) -> Vec<Schedule> {
        self.schedules().into_iter().filter(Schedule::is_open).collect()
    }

    /// The one live schedule, which must be the one that Hanbeon shows.
    pub async fn booking(&self) -> Schedule {
        let [booking] = self.live_schedules().try_into().expect("exactly one live schedule");
        assert_eq!(self.view().await["scheduledPaymentId"], booking.charge.payment_id);
        booking
    }
}
