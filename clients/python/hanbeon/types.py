# Generated from docs/openapi.json by clients/generate.sh. Do not edit.

from __future__ import annotations

from typing import Literal, NotRequired, TypeAlias, TypedDict


class AccountHint(TypedDict):
    """
    Enough to tell a refund account from another, and too little to use it.
    """

    bank: str
    lastDigits: str
    """
    The last four of the account's number.
    """


class Allocation(TypedDict):
    """
    One merchant's share of a refund. It can be negative in one that takes all that is left.
    """

    amount: int
    merchantId: str
    taxFreeAmount: int


Amount: TypeAlias = int
"""
In the currency's minor unit, VAT included.
"""


CancelStatus: TypeAlias = Literal['PENDING', 'COMPLETED', 'FAILED']


CancellationStatus: TypeAlias = Literal['REQUESTED', 'SUCCEEDED', 'FAILED']


class CouponView(TypedDict):
    amountOff: NotRequired[int | None]
    couponId: str
    currency: NotRequired[str | None]
    """
    Of `amountOff`.
    """
    maxRedemptions: NotRequired[int | None]
    percentOff: NotRequired[int | None]
    periods: NotRequired[int | None]
    """
    `null` is for ever.
    """
    redeemBy: NotRequired[str | None]
    redemptions: int
    """
    How often it has been taken. A sign-up whose payment is open counts.
    """


class CurrencyTotals(TypedDict):
    chargeAmount: int
    chargeCount: int
    currency: str
    netAmount: int
    refundAmount: int
    """
    Positive for money that went back.
    """
    refundCount: int


class DailyReport(TypedDict):
    complete: NotRequired[bool]
    """
    Reconciliation has passed the day's end, so no lost webhook can still add to it.
    """
    criticalIncidents: int
    """
    Opened on that day.
    """
    currencies: list[CurrencyTotals]
    date: str
    unfinished: int
    """
    Open movements and overdue timers at present.
    """


class DayTotals(TypedDict):
    currencies: list[CurrencyTotals]
    date: str


class DeductionBody(TypedDict):
    """
    Kept back from a refund of items or of `all`, for return shipping or a coupon.
    """

    amount: Amount
    merchantId: NotRequired[str | None]
    """
    Whose share it comes off. Without it, it comes off every share in proportion.
    """


class Dispute(TypedDict):
    createdAt: str
    reason: str
    """
    Cut to 600 bytes.
    """
    resolved: bool


DoubtKind: TypeAlias = Literal[
    'EXTERNAL_CANCELLATION', 'SAME_CONTENT', 'GATEWAY_UNCONFIRMED', 'WITHDRAWN'
]


EndCause: TypeAlias = Literal['REQUESTED', 'UNPAID', 'NO_CONSENT']


class EventWebhookHealth(TypedDict):
    lastError: NotRequired[str | None]
    """
    Why an event that still waits did not arrive. `null` while all is well.
    """


ExtraTiming: TypeAlias = Literal['NOW', 'NEXT_INVOICE']


FailureCode: TypeAlias = Literal[
    'RISK_LIMIT_EXCEEDED',
    'GATEWAY_REFUSED',
    'GATEWAY_UNCONFIRMED',
    'POSSIBLE_DUPLICATE',
    'ITEM_ALREADY_CANCELLED',
    'AMOUNT_EXCEEDS_BALANCE',
    'WITHDRAWN',
]


class Health(TypedDict):
    eventWebhook: NotRequired[EventWebhookHealth | None]
    lastSweepAt: NotRequired[str | None]
    now: str
    reconciledUntil: NotRequired[str | None]
    """
    All that changed at PortOne up to this time has been reconciled.
    """
    timeZone: str
    """
    The billing time zone, in which days and months begin.
    """


class HistoryEntry(TypedDict):
    actor: NotRequired[str | None]
    at: str
    caller: NotRequired[str | None]
    """
    The IAM identity behind the change; absent when Hanbeon acted by itself.
    """
    count: NotRequired[int | None]
    """
    How often it happened in a row, if more than once. `at` is then the last time.
    """
    detail: NotRequired[str | None]
    event: str


IncidentKind: TypeAlias = Literal[
    'AMOUNT_MISMATCH',
    'WRONG_CHANNEL',
    'NEEDS_REVIEW',
    'OUTCOME_UNKNOWN',
    'QUEUE_BLOCKED',
    'CREDENTIALS_REJECTED',
    'GATEWAY_UNCONFIRMED',
    'REFUNDED_TWICE',
    'REFUND_FAILED',
    'RENEWAL_NOT_BOOKED',
    'UNREADABLE_RECORD',
    'CANCELLATION_SLOW',
    'DISPUTE',
    'UNOWNED_PAYMENT',
    'PAYMENT_NOT_OWED',
    'AUDIT_REPAIR',
    'MESSAGE_UNDELIVERED',
    'PORTONE_UNREACHABLE',
    'UNREADABLE_PAYMENT',
    'REFUND_NOT_DELIVERED',
    'CHARGES_REFUSED',
    'RENEWALS_FAILING',
    'BILLING_KEY_NOT_DELETED',
]


IncidentStatus: TypeAlias = Literal['OPEN', 'RESOLVED']


Interval: TypeAlias = Literal['MONTH', 'YEAR']


InvoiceKind: TypeAlias = Literal['SIGN_UP', 'RENEWAL', 'CHANGE', 'EXTRA']


InvoiceStatus: TypeAlias = Literal['OPEN', 'PAID', 'UNPAID', 'VOID']


Label: TypeAlias = str
"""
At most 200 characters.
"""


class LastError(TypedDict):
    """
    What PortOne, or the way there, last reported.
    """

    code: str
    message: str
    pgCode: NotRequired[str | None]
    """
    The card processor's own code, if the error came from it.
    """


class LastFailure(TypedDict):
    at: str
    code: str
    message: str
    pgCode: NotRequired[str | None]
    """
    The card processor's own code, if the failure came from it.
    """


LineKind: TypeAlias = Literal['PLAN', 'DISCOUNT', 'PRORATION', 'EXTRA', 'CREDIT']


MatchedOn: TypeAlias = Literal[
    'PAYMENT_KEY',
    'SUBSCRIPTION_ID',
    'CUSTOMER_ID',
    'CUSTOMER_NAME',
    'CUSTOMER_EMAIL',
    'CUSTOMER_PHONE_NUMBER',
    'ORDER_NAME',
]


class MerchantBalance(TypedDict):
    """
    One merchant's part of a payment.
    """

    amount: int
    """
    What its lines add up to.
    """
    merchantId: str
    remainingAmount: int
    """
    Less its shares of open and completed refunds. That of the payment's own merchant can be negative.
    """


MovementKind: TypeAlias = Literal['CHARGE', 'REFUND']


class MrrTotals(TypedDict):
    """
    Last month's `mrr`, plus new and expansion, less contraction and churned, is this month's.
    """

    activeCount: int
    """
    Those subscriptions, free ones included.
    """
    churnedMrr: int
    contractionMrr: int
    currency: str
    expansionMrr: int
    mrr: int
    """
    The net price a month of ACTIVE and PAST_DUE subscriptions, at the month's end or now.
    """
    newMrr: int


NoticeReason: TypeAlias = Literal['TRIAL_ENDS', 'LONG_PERIOD', 'HIGHER_PRICE']


class Item(TypedDict):
    currency: str
    dailyLimit: NotRequired[int | None]
    """
    `null` means no limit.
    """
    date: str
    """
    Today, in the billing time zone.
    """
    history: list[HistoryEntry]
    """
    Who changed the limit, and why.
    """
    isDefault: NotRequired[bool]
    """
    The merchant has no limit of its own, so this is the stack's.
    """
    merchantId: str
    used: int
    """
    Open and completed cancels counted on that day.
    """


class PageCancelLimitView(TypedDict):
    items: list[Item]
    nextCursor: NotRequired[str | None]
    """
    Pass it as `cursor` for the next page. Only `null` means the end; a short page does not.
    """


class Item2(TypedDict):
    amountOff: NotRequired[int | None]
    couponId: str
    currency: NotRequired[str | None]
    """
    Of `amountOff`.
    """
    maxRedemptions: NotRequired[int | None]
    percentOff: NotRequired[int | None]
    periods: NotRequired[int | None]
    """
    `null` is for ever.
    """
    redeemBy: NotRequired[str | None]
    redemptions: int
    """
    How often it has been taken. A sign-up whose payment is open counts.
    """


class PageCouponView(TypedDict):
    items: list[Item2]
    nextCursor: NotRequired[str | None]
    """
    Pass it as `cursor` for the next page. Only `null` means the end; a short page does not.
    """


class Item5(TypedDict):
    """
    One merchant's share of a charge or a refund.
    """

    amount: int
    """
    Negative for a refund, unless the refund returns to this merchant what an earlier one took.
    """
    at: str
    """
    By PortOne's books.
    """
    cancelRequestId: NotRequired[str | None]
    """
    `null` for a refund that was made outside Hanbeon.
    """
    cancellationId: NotRequired[str | None]
    currency: str
    kind: MovementKind
    merchantId: str
    paymentKey: str
    reason: NotRequired[str | None]
    subscriptionId: NotRequired[str | None]
    taxFreeAmount: int


class PageMovement(TypedDict):
    items: list[Item5]
    nextCursor: NotRequired[str | None]
    """
    Pass it as `cursor` for the next page. Only `null` means the end; a short page does not.
    """


class Item8(TypedDict):
    amount: int
    currency: str
    interval: Interval
    intervalCount: NotRequired[int]
    """
    Left out if it is 1.
    """
    name: str
    planId: str
    taxFreeAmount: NotRequired[int | None]
    """
    The part of `amount` that carries no VAT; left out if there is none.
    """


class PagePlanView(TypedDict):
    items: list[Item8]
    nextCursor: NotRequired[str | None]
    """
    Pass it as `cursor` for the next page. Only `null` means the end; a short page does not.
    """


class PauseBody(TypedDict):
    actor: NotRequired[Label | None]
    expectedVersion: NotRequired[int | None]
    resumeAt: NotRequired[str | None]
    """
    After `currentPeriodEnd`. Without it, the pause lasts until `resume`.
    """


PaymentItemId: TypeAlias = int | str
"""
`5` and `"5"` are one id. Responses give it as a number where JavaScript reads that exactly.
"""


PaymentStatus: TypeAlias = Literal[
    'AWAITING_PAYMENT', 'PAID', 'PARTIAL_CANCELLED', 'CANCELLED', 'FAILED'
]


class PaymentSummary(TypedDict):
    """
    A ledger entry without its lists.
    """

    behind: NotRequired[bool]
    """
    PortOne shows a cancellation that these figures do not count yet, as during a review.
    """
    cancellableAmount: int
    cancelledAmount: int
    """
    At the order's prices, as `totalAmount` is.
    """
    currency: str
    discountAmount: NotRequired[int]
    """
    The part of `totalAmount` that a PortOne promotion paid.
    """
    merchantId: str
    paidAmount: NotRequired[int]
    """
    The part of `totalAmount` that the customer paid; 0 until then.
    """
    paidAt: NotRequired[str | None]
    paymentKey: str
    pointAmount: NotRequired[int]
    """
    The shop's points that were spent on its lines. They are no part of `totalAmount`.
    """
    reservedAmount: int
    """
    Held for cancellations that have not settled.
    """
    settledElsewhereAmount: NotRequired[int]
    """
    Given back outside PortOne, and so never refunded through it.
    """
    status: PaymentStatus
    subscriptionId: NotRequired[str | None]
    taxFreeAmount: int
    totalAmount: int
    version: int


PendingReason: TypeAlias = Literal[
    'QUEUED', 'IN_FLIGHT', 'OUTCOME_UNKNOWN', 'GATEWAY_PENDING', 'NEEDS_REVIEW'
]


PeriodKind: TypeAlias = Literal['INITIAL', 'RENEWAL', 'UPGRADE', 'RECOVERY', 'CHANGE', 'EXTRA']


PeriodStatus: TypeAlias = Literal['PAID', 'FAILED']


class PeriodView(TypedDict):
    amount: int
    at: str
    """
    When it was paid, or failed.
    """
    currency: str
    end: str
    failure: NotRequired[LastError | None]
    kind: PeriodKind
    paymentId: NotRequired[str | None]
    """
    `null` if nothing was to pay, and for a failure that left no payment at PortOne.
    """
    planId: str
    quantity: NotRequired[int]
    refundedAmount: NotRequired[int | None]
    """
    How much of its payment has gone back; `null` if the ledger's entry cannot be read.
    """
    start: str
    status: PeriodStatus


class PlanView(TypedDict):
    amount: int
    currency: str
    interval: Interval
    intervalCount: NotRequired[int]
    """
    Left out if it is 1.
    """
    name: str
    planId: str
    taxFreeAmount: NotRequired[int | None]
    """
    The part of `amount` that carries no VAT; left out if there is none.
    """


ProblemCode: TypeAlias = Literal[
    'AMOUNT_CHANGED',
    'AMOUNT_EXCEEDS_BALANCE',
    'AMOUNT_MISMATCH',
    'BILLING_KEY_DELETED',
    'BILLING_KEY_NOT_FOUND',
    'BILLING_KEY_UNSUITABLE',
    'CANCEL_IN_PROGRESS',
    'CANCEL_NOT_FOUND',
    'CHARGE_IN_PROGRESS',
    'COUPON_ALREADY_EXISTS',
    'COUPON_NOT_FOUND',
    'COUPON_NOT_VALID',
    'CURRENCY_MISMATCH',
    'FORBIDDEN',
    'GATEWAY_REFUSED',
    'GATEWAY_UNCONFIRMED',
    'IDEMPOTENCY_KEY_REQUIRED',
    'IDEMPOTENCY_KEY_REUSED',
    'INCIDENT_NOT_FOUND',
    'INVALID_REQUEST',
    'INVALID_SIGNATURE',
    'INVOICE_NOT_FOUND',
    'ITEM_ALREADY_CANCELLED',
    'LIMIT_EXCEEDED',
    'METHOD_NOT_ALLOWED',
    'NOT_FOUND',
    'NOT_IN_REVIEW',
    'PAYLOAD_TOO_LARGE',
    'PAYMENT_ALREADY_REGISTERED',
    'PAYMENT_DECLINED',
    'PAYMENT_NOT_FOUND',
    'PAYMENT_NOT_PAID',
    'PLAN_ALREADY_EXISTS',
    'PLAN_NOT_FOUND',
    'POSSIBLE_DUPLICATE',
    'REFUND_ACCOUNT_DIFFERS',
    'RISK_LIMIT_EXCEEDED',
    'SCHEDULE_MISMATCH',
    'SUBSCRIPTION_ALREADY_EXISTS',
    'SUBSCRIPTION_ENDED',
    'SUBSCRIPTION_NOT_FOUND',
    'UNAVAILABLE',
    'UNKNOWN_CANCELLATION',
    'UNKNOWN_ITEM',
    'UNKNOWN_PLAN',
    'UNREADABLE_RECORD',
    'VERSION_CONFLICT',
    'WITHDRAWN',
    'WRONG_CHANNEL',
    'WRONG_STATUS',
]
"""
Stable, and meant for programs. A later release may add more.
"""


PromotionOption: TypeAlias = Literal['RETAIN', 'RELEASE']


class RecoverBody(TypedDict):
    actor: NotRequired[Label | None]
    billingKey: NotRequired[str | None]
    """
    A new card; without it, the present one is tried again.
    """
    expectedVersion: NotRequired[int | None]


class RedeliverBody(TypedDict):
    actor: NotRequired[Label | None]


RefundForm: TypeAlias = Literal['PAYMENT_ITEM_IDS', 'REMAINING_OF', 'ALL', 'ITEMS', 'AMOUNT']
"""
The field by which a request said what to refund.
"""


RefundKind: TypeAlias = Literal['NONE', 'UNUSED', 'PERIOD']


class RemoveCouponBody(TypedDict):
    actor: NotRequired[Label | None]
    couponId: NotRequired[str | None]
    """
    Removes only this one, so that a late duplicate leaves a newer coupon alone.
    """
    expectedVersion: NotRequired[int | None]


class RenewalNoticeView(TypedDict):
    amount: int
    reason: NoticeReason
    renewsAt: str


Requester: TypeAlias = Literal['CUSTOMER', 'ADMIN']


class ResumeBody(TypedDict):
    actor: NotRequired[Label | None]
    expectedVersion: NotRequired[int | None]


class ReviewCandidate(TypedDict):
    amount: int
    at: str
    cancellationId: str


ReviewOutcome: TypeAlias = Literal['COMPLETED', 'FAILED']


SearchKind: TypeAlias = Literal['PAYMENT', 'SUBSCRIPTION']


class SearchSummary(TypedDict):
    amount: int
    """
    The payment's total, or the subscription's price for all seats.
    """
    at: NotRequired[str | None]
    """
    When it was paid or failed, or when the subscription was created.
    """
    cancelledAmount: int
    currency: str
    customerId: NotRequired[str | None]
    name: NotRequired[str | None]
    """
    The order's name, or the plan's.
    """
    recorded: bool
    """
    `false` for a payment that the ledger does not hold. A sync or a refund records it.
    """
    status: str
    """
    A payment's status or a subscription's.
    """
    subscriptionId: NotRequired[str | None]


class SentAs(TypedDict):
    form: RefundForm
    hasRefundEmail: bool
    """
    It had a `refundEmail`, which is never shown.
    """
    keepDeductions: bool
    merchantId: NotRequired[str | None]
    """
    The merchant that `AMOUNT` named.
    """
    paymentItemIds: list[PaymentItemId]
    """
    The lines that `PAYMENT_ITEM_IDS` or `REMAINING_OF` named.
    """
    promotionDiscountRetainOption: NotRequired[PromotionOption | None]


class SetCouponBody(TypedDict):
    actor: NotRequired[Label | None]
    couponId: str
    expectedVersion: NotRequired[int | None]


Severity: TypeAlias = Literal['CRITICAL', 'WARNING']


class StatementTotals(CurrencyTotals):
    """
    The three parts are net of refunds, and add up to `netAmount`.
    """

    supplyAmount: int
    taxFreeAmount: int
    vatAmount: int
    """
    An eleventh of the net taxable amount, rounded to the nearest.
    """


SubjectKind: TypeAlias = Literal['PAYMENT', 'SUBSCRIPTION', 'MESSAGE', 'STACK']


class SubscriptionReport(TypedDict):
    currencies: list[MrrTotals]
    """
    Each in which a subscription has counted by the month's end.
    """
    month: str
    """
    Such as `2027-03`.
    """


SubscriptionStatus: TypeAlias = Literal[
    'INCOMPLETE', 'TRIALING', 'ACTIVE', 'PAST_DUE', 'CANCELLED', 'PAUSED'
]


class TestEventData(TypedDict):
    pass


Text: TypeAlias = str
"""
At most 200 characters, and not blank.
"""


TextLine: TypeAlias = str
"""
One line of at most 200 characters, and not blank. Spaces around it are dropped.
"""


TimerKind: TypeAlias = Literal['PERIOD_END', 'RETRY', 'CHECK']


class TrialBody(TypedDict):
    actor: NotRequired[Label | None]
    expectedVersion: NotRequired[int | None]
    trialEndsAt: str
    """
    A time that is past ends the trial now.
    """


Trigger: TypeAlias = Literal['API', 'CONSOLE', 'PORTONE_ADMIN', 'CHARGEBACK']


class UnitsBody(TypedDict):
    paymentItemId: PaymentItemId
    quantity: int


class WebhookReport(TypedDict):
    """
    What became of the events that were posted to the shop's URL.
    """

    cutShort: bool
    """
    Time ran out before all were tried.
    """
    delivered: int
    """
    Answered with a 2xx.
    """
    errors: int
    """
    Rows that could not be read or written. They wait too.
    """
    lastError: NotRequired[str | None]
    """
    Why the last of those did not arrive.
    """
    undelivered: int
    """
    Tried, and still waiting.
    """


When: TypeAlias = Literal['PERIOD_END', 'NOW']


class WithdrawBody(TypedDict):
    actor: NotRequired[Label | None]
    note: NotRequired[Text | None]
    settledElsewhere: NotRequired[bool | None]
    """
    The customer got this money outside PortOne, so its units and amount stay used.
    """


WorkKind: TypeAlias = Literal['CANCEL', 'CHARGE', 'BOOKING', 'REVOKE', 'TIMER', 'MESSAGE']


class BillingKeyBody(TypedDict):
    actor: NotRequired[Label | None]
    billingKey: str
    expectedVersion: NotRequired[int | None]


class CancelLimitView(TypedDict):
    currency: str
    dailyLimit: NotRequired[int | None]
    """
    `null` means no limit.
    """
    date: str
    """
    Today, in the billing time zone.
    """
    history: list[HistoryEntry]
    """
    Who changed the limit, and why.
    """
    isDefault: NotRequired[bool]
    """
    The merchant has no limit of its own, so this is the stack's.
    """
    merchantId: str
    used: int
    """
    Open and completed cancels counted on that day.
    """


class CancelSubscriptionBody(TypedDict):
    actor: NotRequired[Label | None]
    deleteBillingKey: NotRequired[bool | None]
    """
    Deletes it at PortOne once the subscription has ended, unless a live one uses it.
    """
    expectedVersion: NotRequired[int | None]
    preview: NotRequired[bool | None]
    """
    Says what would be refunded, and stores nothing.
    """
    reason: NotRequired[Text | None]
    refund: NotRequired[RefundKind | None]
    when: When


class CancelledUnits(TypedDict):
    paymentItemId: PaymentItemId
    quantity: int


class ChangePlanBody(TypedDict):
    actor: NotRequired[Label | None]
    billingKey: NotRequired[str | None]
    """
    Becomes the subscription's card, unless the change is declined on it.
    """
    expectedVersion: NotRequired[int | None]
    planId: NotRequired[str | None]
    """
    Give this, `quantity` or both. What is left out stays as it is at present.
    """
    preview: NotRequired[bool | None]
    """
    Says what the change would cost, and stores nothing.
    """
    quantity: NotRequired[int | None]
    when: NotRequired[When | None]


class ConsentBody(TypedDict):
    actor: NotRequired[Label | None]
    amount: Amount
    """
    Of the upcoming invoice, as the customer was shown it.
    """
    expectedVersion: NotRequired[int | None]


class ContactsBody(TypedDict):
    """
    What is left out stays as it is.
    """

    actor: NotRequired[Label | None]
    email: NotRequired[str | None]
    expectedVersion: NotRequired[int | None]
    name: NotRequired[TextLine | None]
    phoneNumber: NotRequired[TextLine | None]


class CouponBody(TypedDict):
    actor: NotRequired[Label | None]
    amountOff: NotRequired[int | None]
    """
    Off a period's price for all seats.
    """
    currency: NotRequired[str | None]
    """
    Only with `amountOff`.
    """
    maxRedemptions: NotRequired[int | None]
    percentOff: NotRequired[int | None]
    """
    Give this or `amountOff`.
    """
    periods: NotRequired[int | None]
    """
    How many periods it discounts; all, if left out.
    """
    redeemBy: NotRequired[str | None]
    """
    The last moment at which a subscription can take it.
    """


class CreditBody(TypedDict):
    actor: NotRequired[Label | None]
    amount: int
    """
    In the subscription's currency.
    """
    description: TextLine
    expectedVersion: NotRequired[int | None]


class CustomerBody(TypedDict):
    """
    Some card processors refuse a charge that lacks any of these.
    """

    email: str
    id: TextLine
    name: TextLine
    phoneNumber: TextLine


class DailyTotals(TypedDict):
    days: list[DayTotals]
    """
    Every day of the range.
    """


class Doubt(TypedDict):
    """
    A reason to suspect that a refund has been made already.
    """

    amount: int
    at: str
    id: str
    """
    Send this in `acknowledge` to go on.
    """
    kind: DoubtKind


class ExternalCancellationView(TypedDict):
    """
    Made in PortOne's console, by a chargeback, or by another server.
    """

    allocations: NotRequired[list[Allocation]]
    amount: int
    at: str
    cancellationId: str
    reason: str
    status: CancellationStatus
    taxFreeAmount: int
    trigger: NotRequired[Trigger | None]


class ExtraBody(TypedDict):
    actor: NotRequired[Label | None]
    amount: int
    """
    In the subscription's currency.
    """
    description: TextLine
    expectedVersion: NotRequired[int | None]
    taxFreeAmount: NotRequired[int | None]
    """
    The part of `amount` that carries no VAT.
    """
    when: ExtraTiming


class Failure(TypedDict):
    code: FailureCode
    doubts: NotRequired[list[Doubt]]
    message: str


class FullestLimits(TypedDict):
    items: list[CancelLimitView]
    """
    The largest share in use first; then those without a limit, by what they have used.
    """


class ImportBody(TypedDict):
    actor: NotRequired[Label | None]
    anchor: str
    """
    Billing dates are whole months after this time.
    """
    billingKey: NotRequired[str | None]
    """
    Required, unless for a trial or a free plan.
    """
    cancelAtPeriodEnd: NotRequired[bool | None]
    """
    The customer has cancelled. Nothing is booked, and the schedule is revoked.
    """
    couponId: NotRequired[str | None]
    currentPeriodEnd: str
    currentPeriodStart: str
    customer: CustomerBody
    dryRun: NotRequired[bool | None]
    """
    Makes every check, and stores nothing.
    """
    planId: str
    quantity: NotRequired[int | None]
    scheduleId: NotRequired[str | None]
    """
    The PortOne schedule of its next renewal. Without one, Hanbeon books it.
    """
    status: SubscriptionStatus
    """
    `ACTIVE`, `TRIALING` or `PAST_DUE`.
    """
    trialEndsAt: NotRequired[str | None]
    """
    Of a trial it must equal `currentPeriodEnd`, and with any other status it must be past.
    """


class IncidentEventData(TypedDict):
    amount: NotRequired[int | None]
    count: NotRequired[int | None]
    """
    How many records share this cause; `null` for an incident about one thing.
    """
    currency: NotRequired[str | None]
    detail: str
    incidentId: str
    kind: IncidentKind
    nextStep: str
    openedAt: str
    resolvedAt: NotRequired[str | None]
    severity: Severity
    status: IncidentStatus
    subject: str
    """
    The id of the payment, subscription or message, or the part of the stack.
    """
    subjectKind: SubjectKind
    version: int


class IncidentView(TypedDict):
    amount: NotRequired[int | None]
    count: NotRequired[int | None]
    """
    How many records share this cause; `null` for an incident about one thing.
    """
    currency: NotRequired[str | None]
    detail: str
    history: list[HistoryEntry]
    incidentId: str
    kind: IncidentKind
    nextStep: str
    openedAt: str
    resolvedAt: NotRequired[str | None]
    severity: Severity
    status: IncidentStatus
    subject: str
    """
    The id of the payment, subscription or message, or the part of the stack.
    """
    subjectKind: SubjectKind
    version: int


class InvoiceLine(TypedDict):
    amount: int
    """
    For the whole quantity. Negative if it lowers the invoice.
    """
    description: str
    kind: LineKind
    quantity: int


class InvoiceView(TypedDict):
    amount: int
    """
    The sum of the lines, and what PortOne charges.
    """
    couponId: NotRequired[str | None]
    """
    The coupon of which it uses a period.
    """
    currency: str
    failure: NotRequired[LastError | None]
    invoiceId: NotRequired[str | None]
    """
    `null` only for an upcoming invoice that is not booked.
    """
    kind: InvoiceKind
    lines: list[InvoiceLine]
    paidAt: NotRequired[str | None]
    paymentId: NotRequired[str | None]
    """
    `null` if PortOne has no payment for it, and will make none.
    """
    periodEnd: str
    periodStart: str
    """
    For an extra, both are when it was asked for.
    """
    planId: str
    quantity: int
    receiptUrl: NotRequired[str | None]
    """
    PortOne's.
    """
    refundedAmount: NotRequired[int | None]
    """
    How much of its payment has gone back; `null` if the ledger's entry cannot be read.
    """
    status: InvoiceStatus
    subscriptionId: str
    taxFreeAmount: int


class ItemView(TypedDict):
    amount: int
    cancelledQuantity: int
    merchantId: NotRequired[str]
    name: NotRequired[str | None]
    paymentItemId: PaymentItemId
    pointAmount: NotRequired[int]
    quantity: int
    remainingAmount: NotRequired[int]
    """
    The part of `amount` that no open or completed refund has taken off this line.
    """
    reservedQuantity: int
    taxFreeAmount: int


class LimitBody(TypedDict):
    actor: NotRequired[Label | None]
    currency: NotRequired[str | None]
    dailyLimit: Amount
    """
    0 stops every refund.
    """
    note: NotRequired[Text | None]


class LineBody(TypedDict):
    amount: Amount
    """
    Of the whole line, net of coupons and points.
    """
    merchantId: NotRequired[str | None]
    """
    Its seller; by default the payment's own merchant. A payment's lines have 20 at most.
    """
    name: NotRequired[Label | None]
    paymentItemId: PaymentItemId
    pointAmount: NotRequired[Amount | None]
    quantity: NotRequired[int | None]
    taxFreeAmount: NotRequired[Amount | None]


class Movement(TypedDict):
    """
    One merchant's share of a charge or a refund.
    """

    amount: int
    """
    Negative for a refund, unless the refund returns to this merchant what an earlier one took.
    """
    at: str
    """
    By PortOne's books.
    """
    cancelRequestId: NotRequired[str | None]
    """
    `null` for a refund that was made outside Hanbeon.
    """
    cancellationId: NotRequired[str | None]
    currency: str
    kind: MovementKind
    merchantId: str
    paymentKey: str
    reason: NotRequired[str | None]
    subscriptionId: NotRequired[str | None]
    taxFreeAmount: int


class OpenCharge(TypedDict):
    amount: int
    kind: PeriodKind
    lastError: NotRequired[LastError | None]
    nextTryAt: NotRequired[str | None]
    """
    Set while the charge waits for a fault of the merchant's to be mended.
    """
    paymentId: str
    since: str


class Item1(TypedDict):
    abridged: NotRequired[bool]
    """
    Within a very large payment: `items` and `history` are left empty. The request's own route has them.
    """
    acceptedAt: str
    allocations: NotRequired[list[Allocation]]
    """
    They add up to `amount`.
    """
    amount: int
    """
    After the deduction.
    """
    attempts: int
    cancelRequestId: str
    cancellationId: NotRequired[str | None]
    completedAt: NotRequired[str | None]
    """
    When PortOne cancelled.
    """
    currency: str
    deductionAmount: int
    deductionMerchantId: NotRequired[str | None]
    failedAt: NotRequired[str | None]
    failure: NotRequired[Failure | None]
    history: list[HistoryEntry]
    idempotencyKey: NotRequired[str | None]
    """
    The `Idempotency-Key` that it was sent with.
    """
    items: list[CancelledUnits]
    lastError: NotRequired[LastError | None]
    merchantId: str
    """
    The payment's own. `allocations` says who bears the refund.
    """
    paymentItemId: NotRequired[PaymentItemId | None]
    paymentKey: str
    pendingReason: NotRequired[PendingReason | None]
    pointAmount: NotRequired[int]
    """
    The shop's points to give back, once it is `COMPLETED`.
    """
    reason: str
    refundAccountHint: NotRequired[AccountHint | None]
    requestHash: str
    requester: NotRequired[Requester | None]
    returnedDeductionAmount: NotRequired[int]
    """
    Of an `all`: the part of `amount` that earlier refunds had kept back.
    """
    reviewCancellationId: NotRequired[str | None]
    """
    Under review: the cancellation that may or may not be this request's.
    """
    reviewCandidates: NotRequired[list[ReviewCandidate]]
    """
    Under review: every cancellation that could be this request's.
    """
    sentAs: NotRequired[SentAs | None]
    settledElsewhere: NotRequired[bool]
    """
    It was withdrawn because the customer got this money outside PortOne.
    """
    status: CancelStatus
    taxFreeAmount: int
    vatAmount: NotRequired[int | None]
    """
    As the caller gave it.
    """
    version: int


class PageCancelView(TypedDict):
    items: list[Item1]
    nextCursor: NotRequired[str | None]
    """
    Pass it as `cursor` for the next page. Only `null` means the end; a short page does not.
    """


class Item3(TypedDict):
    amount: NotRequired[int | None]
    count: NotRequired[int | None]
    """
    How many records share this cause; `null` for an incident about one thing.
    """
    currency: NotRequired[str | None]
    detail: str
    history: list[HistoryEntry]
    incidentId: str
    kind: IncidentKind
    nextStep: str
    openedAt: str
    resolvedAt: NotRequired[str | None]
    severity: Severity
    status: IncidentStatus
    subject: str
    """
    The id of the payment, subscription or message, or the part of the stack.
    """
    subjectKind: SubjectKind
    version: int


class PageIncidentView(TypedDict):
    items: list[Item3]
    nextCursor: NotRequired[str | None]
    """
    Pass it as `cursor` for the next page. Only `null` means the end; a short page does not.
    """


class Item4(TypedDict):
    amount: int
    """
    The sum of the lines, and what PortOne charges.
    """
    couponId: NotRequired[str | None]
    """
    The coupon of which it uses a period.
    """
    currency: str
    failure: NotRequired[LastError | None]
    invoiceId: NotRequired[str | None]
    """
    `null` only for an upcoming invoice that is not booked.
    """
    kind: InvoiceKind
    lines: list[InvoiceLine]
    paidAt: NotRequired[str | None]
    paymentId: NotRequired[str | None]
    """
    `null` if PortOne has no payment for it, and will make none.
    """
    periodEnd: str
    periodStart: str
    """
    For an extra, both are when it was asked for.
    """
    planId: str
    quantity: int
    receiptUrl: NotRequired[str | None]
    """
    PortOne's.
    """
    refundedAmount: NotRequired[int | None]
    """
    How much of its payment has gone back; `null` if the ledger's entry cannot be read.
    """
    status: InvoiceStatus
    subscriptionId: str
    taxFreeAmount: int


class PageInvoiceView(TypedDict):
    items: list[Item4]
    nextCursor: NotRequired[str | None]
    """
    Pass it as `cursor` for the next page. Only `null` means the end; a short page does not.
    """


class Item6(TypedDict):
    """
    A ledger entry without its lists.
    """

    behind: NotRequired[bool]
    """
    PortOne shows a cancellation that these figures do not count yet, as during a review.
    """
    cancellableAmount: int
    cancelledAmount: int
    """
    At the order's prices, as `totalAmount` is.
    """
    currency: str
    discountAmount: NotRequired[int]
    """
    The part of `totalAmount` that a PortOne promotion paid.
    """
    merchantId: str
    paidAmount: NotRequired[int]
    """
    The part of `totalAmount` that the customer paid; 0 until then.
    """
    paidAt: NotRequired[str | None]
    paymentKey: str
    pointAmount: NotRequired[int]
    """
    The shop's points that were spent on its lines. They are no part of `totalAmount`.
    """
    reservedAmount: int
    """
    Held for cancellations that have not settled.
    """
    settledElsewhereAmount: NotRequired[int]
    """
    Given back outside PortOne, and so never refunded through it.
    """
    status: PaymentStatus
    subscriptionId: NotRequired[str | None]
    taxFreeAmount: int
    totalAmount: int
    version: int


class PagePaymentSummary(TypedDict):
    items: list[Item6]
    nextCursor: NotRequired[str | None]
    """
    Pass it as `cursor` for the next page. Only `null` means the end; a short page does not.
    """


class Item7(TypedDict):
    amount: int
    at: str
    """
    When it was paid, or failed.
    """
    currency: str
    end: str
    failure: NotRequired[LastError | None]
    kind: PeriodKind
    paymentId: NotRequired[str | None]
    """
    `null` if nothing was to pay, and for a failure that left no payment at PortOne.
    """
    planId: str
    quantity: NotRequired[int]
    refundedAmount: NotRequired[int | None]
    """
    How much of its payment has gone back; `null` if the ledger's entry cannot be read.
    """
    start: str
    status: PeriodStatus


class PagePeriodView(TypedDict):
    items: list[Item7]
    nextCursor: NotRequired[str | None]
    """
    Pass it as `cursor` for the next page. Only `null` means the end; a short page does not.
    """


class Item9(TypedDict):
    """
    A subscription without its history.
    """

    amount: int
    """
    The present plan's price times `quantity`, before any coupon.
    """
    anchor: NotRequired[str | None]
    billingKeyDeleted: NotRequired[bool]
    """
    Its key is deleted at PortOne. Unless it is CANCELLED, it needs another.
    """
    cancelAtPeriodEnd: bool
    cancelReason: NotRequired[str | None]
    """
    As the caller gave it.
    """
    cancelledAt: NotRequired[str | None]
    consentRequired: NotRequired[bool]
    """
    It ends instead of renewing, unless the customer consents.
    """
    consentedAt: NotRequired[str | None]
    """
    When the customer consented to the next period.
    """
    couponId: NotRequired[str | None]
    """
    Shown until the last period that it discounts is over.
    """
    couponPeriodsLeft: NotRequired[int | None]
    """
    The periods that the coupon will still discount; `null` is all.
    """
    createdAt: str
    creditBalance: NotRequired[int]
    """
    It includes what open invoices have reserved. A refund can take it below zero.
    """
    currency: str
    currentPeriodEnd: NotRequired[str | None]
    currentPeriodStart: NotRequired[str | None]
    customerId: str
    endCause: NotRequired[EndCause | None]
    hasBillingKey: NotRequired[bool]
    lastFailure: NotRequired[LastFailure | None]
    nextRetryAt: NotRequired[str | None]
    openCharge: NotRequired[OpenCharge | None]
    pauseAtPeriodEnd: NotRequired[bool]
    """
    Until the pause begins.
    """
    pendingExtrasAmount: NotRequired[int]
    """
    The sum of the extras that wait for an invoice.
    """
    pendingPlanId: NotRequired[str | None]
    pendingQuantity: NotRequired[int | None]
    planId: str
    quantity: NotRequired[int]
    refundAmount: NotRequired[int | None]
    """
    Once it is CANCELLED: what the cancel gives back to the card.
    """
    refundCreditAmount: NotRequired[int | None]
    """
    What the cancel has added to `creditBalance` instead.
    """
    refundStatus: NotRequired[CancelStatus | None]
    renewalNotice: NotRequired[RenewalNoticeView | None]
    resumeAt: NotRequired[str | None]
    """
    When its pause ends by itself.
    """
    retriesLeft: NotRequired[int | None]
    """
    How often Hanbeon will still try by itself, while it is INCOMPLETE or PAST_DUE.
    """
    scheduledPaymentId: NotRequired[str | None]
    status: SubscriptionStatus
    subscriptionId: str
    unbilledAmount: NotRequired[int | None]
    """
    Once it is CANCELLED: the extras that no invoice came for.
    """
    version: int


class PageSubscriptionSummary(TypedDict):
    items: list[Item9]
    nextCursor: NotRequired[str | None]
    """
    Pass it as `cursor` for the next page. Only `null` means the end; a short page does not.
    """


class Item10(TypedDict):
    """
    An open movement, an overdue timer, or a message that could not be delivered yet.
    """

    amount: NotRequired[int | None]
    currency: NotRequired[str | None]
    dueAt: str
    """
    When the sweeper takes it up next.
    """
    kind: WorkKind
    lastError: NotRequired[LastError | None]
    reference: NotRequired[str | None]
    """
    The cancel request's id, or the charge's payment id.
    """
    since: str
    state: str
    """
    A cancel's `pendingReason`, or what else it is waiting for.
    """
    subject: str
    subjectKind: SubjectKind
    timer: NotRequired[TimerKind | None]


class PageWorkItem(TypedDict):
    items: list[Item10]
    nextCursor: NotRequired[str | None]
    """
    Pass it as `cursor` for the next page. Only `null` means the end; a short page does not.
    """


class PaymentEventData(TypedDict):
    """
    A ledger entry without its lists.
    """

    behind: NotRequired[bool]
    """
    PortOne shows a cancellation that these figures do not count yet, as during a review.
    """
    cancellableAmount: int
    cancelledAmount: int
    """
    At the order's prices, as `totalAmount` is.
    """
    currency: str
    discountAmount: NotRequired[int]
    """
    The part of `totalAmount` that a PortOne promotion paid.
    """
    merchantId: str
    paidAmount: NotRequired[int]
    """
    The part of `totalAmount` that the customer paid; 0 until then.
    """
    paidAt: NotRequired[str | None]
    paymentKey: str
    pointAmount: NotRequired[int]
    """
    The shop's points that were spent on its lines. They are no part of `totalAmount`.
    """
    reservedAmount: int
    """
    Held for cancellations that have not settled.
    """
    settledElsewhereAmount: NotRequired[int]
    """
    Given back outside PortOne, and so never refunded through it.
    """
    status: PaymentStatus
    subscriptionId: NotRequired[str | None]
    taxFreeAmount: int
    totalAmount: int
    version: int


class PlanBody(TypedDict):
    actor: NotRequired[Label | None]
    amount: int
    """
    For one seat and one period, in the currency's minor unit. 0 makes a free plan.
    """
    currency: NotRequired[str | None]
    interval: Interval
    intervalCount: NotRequired[int | None]
    """
    A period is 1 to 12 months, or 1 to 3 years.
    """
    name: Text
    taxFreeAmount: NotRequired[int | None]
    """
    The part of `amount` that carries no VAT.
    """


class PlanPreview(TypedDict):
    """
    What a change or a cancel would do.
    """

    amount: int
    """
    What would be charged now.
    """
    creditAmount: NotRequired[int]
    """
    What would be added to `creditBalance`.
    """
    currency: str
    droppedPlanId: NotRequired[str | None]
    """
    The pending change that this one would replace.
    """
    droppedQuantity: NotRequired[int | None]
    effectiveAt: str
    lines: NotRequired[list[InvoiceLine]]
    """
    Of the invoice, if there would be one.
    """
    planId: str
    quantity: NotRequired[int]
    refundAmount: NotRequired[int | None]
    """
    Only of a cancel: what would go back to the card.
    """
    taxFreeAmount: NotRequired[int]


class RefundAccountBody(TypedDict):
    """
    Where a refund goes that cannot go back the way it came, as for a virtual account.
    """

    bank: TextLine
    """
    PortOne's name for it, such as `SHINHAN`.
    """
    holderName: TextLine
    holderPhoneNumber: NotRequired[TextLine | None]
    number: TextLine


class RegisterBody(TypedDict):
    """
    What was bought. The lines must add up to what PortOne shows as paid.
    """

    actor: NotRequired[Label | None]
    currency: NotRequired[str | None]
    items: list[LineBody]
    merchantId: NotRequired[str | None]
    """
    The payment's own merchant: that of lines which name none, and of refunds by amount alone.
    """


class RemoveLimitBody(TypedDict):
    actor: NotRequired[Label | None]
    currency: NotRequired[str | None]
    note: NotRequired[Text | None]


class ResolveCancelBody(TypedDict):
    actor: NotRequired[Label | None]
    cancellationId: NotRequired[str | None]
    """
    With `COMPLETED`: the cancellation at PortOne that is this refund.
    """
    note: Text
    outcome: ReviewOutcome


class ResolveIncidentBody(TypedDict):
    actor: NotRequired[Label | None]
    note: Text


class RestartBody(TypedDict):
    actor: NotRequired[Label | None]
    billingKey: NotRequired[str | None]
    """
    Required, unless for a free plan.
    """
    couponId: NotRequired[str | None]
    customer: CustomerBody
    """
    With the `id` that the subscription has.
    """
    expectedVersion: int
    """
    It keeps a late duplicate from reviving a subscription that has been cancelled again.
    """
    planId: str
    quantity: NotRequired[int | None]


class SearchBody(TypedDict):
    text: Text


class SearchHit(TypedDict):
    id: str
    """
    The payment's key, or the subscription's id.
    """
    kind: SearchKind
    matchedOn: MatchedOn
    summary: SearchSummary


class SearchResults(TypedDict):
    items: list[SearchHit]
    """
    At most 100.
    """
    partial: bool
    """
    PortOne did not answer, or not readably, so what only it could find may be missing.
    """
    truncated: bool
    """
    More may match than is shown.
    """


class SignUpBody(TypedDict):
    actor: NotRequired[Label | None]
    billingKey: NotRequired[str | None]
    """
    Required, unless for a trial or a free plan.
    """
    couponId: NotRequired[str | None]
    customer: CustomerBody
    planId: str
    quantity: NotRequired[int | None]
    trialDays: NotRequired[int | None]
    """
    In place of `trialEndsAt`; 0 is no trial.
    """
    trialEndsAt: NotRequired[str | None]
    """
    Nothing is charged before this time.
    """


Statement = TypedDict(
    'Statement',
    {
        'complete': bool,
        'currencies': list[StatementTotals],
        'from': str,
        'merchantId': str,
        'until': str,
    },
)


class SubscriptionEventData(TypedDict):
    """
    A subscription without its history.
    """

    amount: int
    """
    The present plan's price times `quantity`, before any coupon.
    """
    anchor: NotRequired[str | None]
    billingKeyDeleted: NotRequired[bool]
    """
    Its key is deleted at PortOne. Unless it is CANCELLED, it needs another.
    """
    cancelAtPeriodEnd: bool
    cancelReason: NotRequired[str | None]
    """
    As the caller gave it.
    """
    cancelledAt: NotRequired[str | None]
    consentRequired: NotRequired[bool]
    """
    It ends instead of renewing, unless the customer consents.
    """
    consentedAt: NotRequired[str | None]
    """
    When the customer consented to the next period.
    """
    couponId: NotRequired[str | None]
    """
    Shown until the last period that it discounts is over.
    """
    couponPeriodsLeft: NotRequired[int | None]
    """
    The periods that the coupon will still discount; `null` is all.
    """
    createdAt: str
    creditBalance: NotRequired[int]
    """
    It includes what open invoices have reserved. A refund can take it below zero.
    """
    currency: str
    currentPeriodEnd: NotRequired[str | None]
    currentPeriodStart: NotRequired[str | None]
    customerId: str
    endCause: NotRequired[EndCause | None]
    hasBillingKey: NotRequired[bool]
    lastFailure: NotRequired[LastFailure | None]
    nextRetryAt: NotRequired[str | None]
    openCharge: NotRequired[OpenCharge | None]
    pauseAtPeriodEnd: NotRequired[bool]
    """
    Until the pause begins.
    """
    pendingExtrasAmount: NotRequired[int]
    """
    The sum of the extras that wait for an invoice.
    """
    pendingPlanId: NotRequired[str | None]
    pendingQuantity: NotRequired[int | None]
    planId: str
    quantity: NotRequired[int]
    refundAmount: NotRequired[int | None]
    """
    Once it is CANCELLED: what the cancel gives back to the card.
    """
    refundCreditAmount: NotRequired[int | None]
    """
    What the cancel has added to `creditBalance` instead.
    """
    refundStatus: NotRequired[CancelStatus | None]
    renewalNotice: NotRequired[RenewalNoticeView | None]
    resumeAt: NotRequired[str | None]
    """
    When its pause ends by itself.
    """
    retriesLeft: NotRequired[int | None]
    """
    How often Hanbeon will still try by itself, while it is INCOMPLETE or PAST_DUE.
    """
    scheduledPaymentId: NotRequired[str | None]
    status: SubscriptionStatus
    subscriptionId: str
    unbilledAmount: NotRequired[int | None]
    """
    Once it is CANCELLED: the extras that no invoice came for.
    """
    version: int


class SubscriptionSummary(TypedDict):
    """
    A subscription without its history.
    """

    amount: int
    """
    The present plan's price times `quantity`, before any coupon.
    """
    anchor: NotRequired[str | None]
    billingKeyDeleted: NotRequired[bool]
    """
    Its key is deleted at PortOne. Unless it is CANCELLED, it needs another.
    """
    cancelAtPeriodEnd: bool
    cancelReason: NotRequired[str | None]
    """
    As the caller gave it.
    """
    cancelledAt: NotRequired[str | None]
    consentRequired: NotRequired[bool]
    """
    It ends instead of renewing, unless the customer consents.
    """
    consentedAt: NotRequired[str | None]
    """
    When the customer consented to the next period.
    """
    couponId: NotRequired[str | None]
    """
    Shown until the last period that it discounts is over.
    """
    couponPeriodsLeft: NotRequired[int | None]
    """
    The periods that the coupon will still discount; `null` is all.
    """
    createdAt: str
    creditBalance: NotRequired[int]
    """
    It includes what open invoices have reserved. A refund can take it below zero.
    """
    currency: str
    currentPeriodEnd: NotRequired[str | None]
    currentPeriodStart: NotRequired[str | None]
    customerId: str
    endCause: NotRequired[EndCause | None]
    hasBillingKey: NotRequired[bool]
    lastFailure: NotRequired[LastFailure | None]
    nextRetryAt: NotRequired[str | None]
    openCharge: NotRequired[OpenCharge | None]
    pauseAtPeriodEnd: NotRequired[bool]
    """
    Until the pause begins.
    """
    pendingExtrasAmount: NotRequired[int]
    """
    The sum of the extras that wait for an invoice.
    """
    pendingPlanId: NotRequired[str | None]
    pendingQuantity: NotRequired[int | None]
    planId: str
    quantity: NotRequired[int]
    refundAmount: NotRequired[int | None]
    """
    Once it is CANCELLED: what the cancel gives back to the card.
    """
    refundCreditAmount: NotRequired[int | None]
    """
    What the cancel has added to `creditBalance` instead.
    """
    refundStatus: NotRequired[CancelStatus | None]
    renewalNotice: NotRequired[RenewalNoticeView | None]
    resumeAt: NotRequired[str | None]
    """
    When its pause ends by itself.
    """
    retriesLeft: NotRequired[int | None]
    """
    How often Hanbeon will still try by itself, while it is INCOMPLETE or PAST_DUE.
    """
    scheduledPaymentId: NotRequired[str | None]
    status: SubscriptionStatus
    subscriptionId: str
    unbilledAmount: NotRequired[int | None]
    """
    Once it is CANCELLED: the extras that no invoice came for.
    """
    version: int


class SubscriptionView(SubscriptionSummary):
    droppedPlanId: NotRequired[str | None]
    """
    Only in the answer to a change of plan: the pending change that it replaces.
    """
    droppedQuantity: NotRequired[int | None]
    history: list[HistoryEntry]
    invoiceId: NotRequired[str | None]
    """
    Only in the answer to a request that has an invoice of its own.
    """
    preview: NotRequired[PlanPreview | None]


class SyncBody(TypedDict):
    actor: NotRequired[Label | None]
    note: NotRequired[Text | None]


class TestEvent(TypedDict):
    data: TestEventData
    eventId: str
    """
    The same on every delivery.
    """
    timestamp: str
    """
    When it happened.
    """
    type: Literal['webhook.test']
    """
    What happened.
    """
    version: int
    """
    The record's. Keep the highest that you have seen.
    """


class WorkItem(TypedDict):
    """
    An open movement, an overdue timer, or a message that could not be delivered yet.
    """

    amount: NotRequired[int | None]
    currency: NotRequired[str | None]
    dueAt: str
    """
    When the sweeper takes it up next.
    """
    kind: WorkKind
    lastError: NotRequired[LastError | None]
    reference: NotRequired[str | None]
    """
    The cancel request's id, or the charge's payment id.
    """
    since: str
    state: str
    """
    A cancel's `pendingReason`, or what else it is waiting for.
    """
    subject: str
    subjectKind: SubjectKind
    timer: NotRequired[TimerKind | None]


class CancelBody(TypedDict):
    """
    Holds exactly one of `paymentItemIds`, `remainingOf`, `all`, `items` and `amount`.
    """

    acknowledge: NotRequired[list[str] | None]
    """
    The ids of the `doubts` that a `POSSIBLE_DUPLICATE` listed.
    """
    actor: NotRequired[Label | None]
    all: NotRequired[bool | None]
    """
    `true` refunds all that is left.
    """
    amount: NotRequired[Amount | None]
    deduction: NotRequired[DeductionBody | None]
    expectedAmount: NotRequired[Amount | None]
    items: NotRequired[list[UnitsBody] | None]
    """
    Some units of some lines. Needs an `Idempotency-Key`.
    """
    keepDeductions: NotRequired[bool | None]
    """
    With `all`: `true` leaves what earlier refunds deducted with the shop.
    """
    merchantId: NotRequired[str | None]
    """
    With `amount`: the merchant who bears it, out of all its lines.
    """
    paymentItemId: NotRequired[PaymentItemId | None]
    paymentItemIds: NotRequired[list[PaymentItemId] | None]
    """
    Whole lines. It is a set: order and repeats do not count.
    """
    preview: NotRequired[bool | None]
    """
    `true` answers with what the refund would be, and stores and sends nothing.
    """
    promotionDiscountRetainOption: NotRequired[PromotionOption | None]
    reason: Text
    refundAccount: NotRequired[RefundAccountBody | None]
    refundEmail: NotRequired[str | None]
    """
    For the processors that refund by mail. Never shown again.
    """
    remainingOf: NotRequired[list[PaymentItemId] | None]
    """
    What is left of these lines. Earlier deductions stay kept.
    """
    requester: NotRequired[Requester | None]
    taxFreeAmount: NotRequired[Amount | None]
    vatAmount: NotRequired[Amount | None]


class CancelEventData(TypedDict):
    abridged: NotRequired[bool]
    """
    Within a very large payment: `items` and `history` are left empty. The request's own route has them.
    """
    acceptedAt: str
    allocations: NotRequired[list[Allocation]]
    """
    They add up to `amount`.
    """
    amount: int
    """
    After the deduction.
    """
    attempts: int
    cancelRequestId: str
    cancellationId: NotRequired[str | None]
    completedAt: NotRequired[str | None]
    """
    When PortOne cancelled.
    """
    currency: str
    deductionAmount: int
    deductionMerchantId: NotRequired[str | None]
    failedAt: NotRequired[str | None]
    failure: NotRequired[Failure | None]
    idempotencyKey: NotRequired[str | None]
    """
    The `Idempotency-Key` that it was sent with.
    """
    items: list[CancelledUnits]
    lastError: NotRequired[LastError | None]
    merchantId: str
    """
    The payment's own. `allocations` says who bears the refund.
    """
    paymentItemId: NotRequired[PaymentItemId | None]
    paymentKey: str
    pendingReason: NotRequired[PendingReason | None]
    pointAmount: NotRequired[int]
    """
    The shop's points to give back, once it is `COMPLETED`.
    """
    reason: str
    refundAccountHint: NotRequired[AccountHint | None]
    requestHash: str
    requester: NotRequired[Requester | None]
    returnedDeductionAmount: NotRequired[int]
    """
    Of an `all`: the part of `amount` that earlier refunds had kept back.
    """
    reviewCancellationId: NotRequired[str | None]
    """
    Under review: the cancellation that may or may not be this request's.
    """
    reviewCandidates: NotRequired[list[ReviewCandidate]]
    """
    Under review: every cancellation that could be this request's.
    """
    sentAs: NotRequired[SentAs | None]
    settledElsewhere: NotRequired[bool]
    """
    It was withdrawn because the customer got this money outside PortOne.
    """
    status: CancelStatus
    taxFreeAmount: int
    vatAmount: NotRequired[int | None]
    """
    As the caller gave it.
    """
    version: int


class CancelPreview(TypedDict):
    """
    What a refund would be, were it made now.
    """

    allocations: list[Allocation]
    amount: int
    cancellableAmountAfter: int
    currency: str
    deductionAmount: int
    doubts: list[Doubt]
    """
    Those that would stop it, unless they are acknowledged.
    """
    items: list[CancelledUnits]
    pointAmount: int
    returnedDeductionAmount: int
    taxFreeAmount: int


class CancelPreviewReply(TypedDict):
    preview: CancelPreview


class CancelView(TypedDict):
    abridged: NotRequired[bool]
    """
    Within a very large payment: `items` and `history` are left empty. The request's own route has them.
    """
    acceptedAt: str
    allocations: NotRequired[list[Allocation]]
    """
    They add up to `amount`.
    """
    amount: int
    """
    After the deduction.
    """
    attempts: int
    cancelRequestId: str
    cancellationId: NotRequired[str | None]
    completedAt: NotRequired[str | None]
    """
    When PortOne cancelled.
    """
    currency: str
    deductionAmount: int
    deductionMerchantId: NotRequired[str | None]
    failedAt: NotRequired[str | None]
    failure: NotRequired[Failure | None]
    history: list[HistoryEntry]
    idempotencyKey: NotRequired[str | None]
    """
    The `Idempotency-Key` that it was sent with.
    """
    items: list[CancelledUnits]
    lastError: NotRequired[LastError | None]
    merchantId: str
    """
    The payment's own. `allocations` says who bears the refund.
    """
    paymentItemId: NotRequired[PaymentItemId | None]
    paymentKey: str
    pendingReason: NotRequired[PendingReason | None]
    pointAmount: NotRequired[int]
    """
    The shop's points to give back, once it is `COMPLETED`.
    """
    reason: str
    refundAccountHint: NotRequired[AccountHint | None]
    requestHash: str
    requester: NotRequired[Requester | None]
    returnedDeductionAmount: NotRequired[int]
    """
    Of an `all`: the part of `amount` that earlier refunds had kept back.
    """
    reviewCancellationId: NotRequired[str | None]
    """
    Under review: the cancellation that may or may not be this request's.
    """
    reviewCandidates: NotRequired[list[ReviewCandidate]]
    """
    Under review: every cancellation that could be this request's.
    """
    sentAs: NotRequired[SentAs | None]
    settledElsewhere: NotRequired[bool]
    """
    It was withdrawn because the customer got this money outside PortOne.
    """
    status: CancelStatus
    taxFreeAmount: int
    vatAmount: NotRequired[int | None]
    """
    As the caller gave it.
    """
    version: int


class ExternalCancellationEventData(PaymentSummary):
    """
    A payment, and the refund of it that was made outside Hanbeon.
    """

    cancellation: ExternalCancellationView


class IncidentEvent(TypedDict):
    data: IncidentEventData
    eventId: str
    """
    The same on every delivery.
    """
    timestamp: str
    """
    When it happened.
    """
    type: Literal['incident.opened']
    """
    What happened.
    """
    version: int
    """
    The record's. Keep the highest that you have seen.
    """


class InvoiceEventData(TypedDict):
    amount: int
    """
    The sum of the lines, and what PortOne charges.
    """
    couponId: NotRequired[str | None]
    """
    The coupon of which it uses a period.
    """
    currency: str
    failure: NotRequired[LastError | None]
    invoiceId: NotRequired[str | None]
    """
    `null` only for an upcoming invoice that is not booked.
    """
    kind: InvoiceKind
    lines: list[InvoiceLine]
    paidAt: NotRequired[str | None]
    paymentId: NotRequired[str | None]
    """
    `null` if PortOne has no payment for it, and will make none.
    """
    periodEnd: str
    periodStart: str
    """
    For an extra, both are when it was asked for.
    """
    planId: str
    quantity: int
    receiptUrl: NotRequired[str | None]
    """
    PortOne's.
    """
    refundedAmount: NotRequired[int | None]
    """
    How much of its payment has gone back; `null` if the ledger's entry cannot be read.
    """
    status: InvoiceStatus
    subscriptionId: str
    taxFreeAmount: int


class PaymentEvent(TypedDict):
    data: PaymentEventData
    eventId: str
    """
    The same on every delivery.
    """
    timestamp: str
    """
    When it happened.
    """
    type: Literal['payment.paid', 'payment.failed']
    """
    What happened.
    """
    version: int
    """
    The record's. Keep the highest that you have seen.
    """


class PaymentView(PaymentSummary):
    cancels: list[CancelView]
    disputes: list[Dispute]
    externalCancellations: list[ExternalCancellationView]
    history: list[HistoryEntry]
    items: list[ItemView]
    merchants: NotRequired[list[MerchantBalance]]
    """
    By id. Empty until it is paid.
    """


class Problem(TypedDict):
    """
    Every error's body, as RFC 9457 defines it.
    """

    cancel: NotRequired[CancelView | None]
    code: ProblemCode
    detail: str
    """
    Names the field or record at fault.
    """
    doubts: NotRequired[list[Doubt]]
    """
    With `POSSIBLE_DUPLICATE`: what to acknowledge in order to go on.
    """
    status: int
    subscription: NotRequired[SubscriptionView | None]
    title: str
    type: str
    """
    Always `about:blank`: `code` tells problems apart.
    """


class SubscriptionEvent(TypedDict):
    data: SubscriptionEventData
    eventId: str
    """
    The same on every delivery.
    """
    timestamp: str
    """
    When it happened.
    """
    type: Literal[
        'subscription.activated',
        'subscription.renewed',
        'subscription.renewal_upcoming',
        'subscription.plan_changed',
        'subscription.past_due',
        'subscription.recovered',
        'subscription.paused',
        'subscription.resumed',
        'subscription.billing_key_deleted',
        'subscription.cancel_scheduled',
        'subscription.cancelled',
    ]
    """
    What happened.
    """
    version: int
    """
    The record's. Keep the highest that you have seen.
    """


CancelAnswer: TypeAlias = CancelPreviewReply | CancelView
"""
A preview of a request that was made before is answered with that request.
"""


class CancelEvent(TypedDict):
    data: CancelEventData
    eventId: str
    """
    The same on every delivery.
    """
    timestamp: str
    """
    When it happened.
    """
    type: Literal['cancel.completed', 'cancel.failed']
    """
    What happened.
    """
    version: int
    """
    The record's. Keep the highest that you have seen.
    """


class ExternalCancellationEvent(TypedDict):
    data: ExternalCancellationEventData
    eventId: str
    """
    The same on every delivery.
    """
    timestamp: str
    """
    When it happened.
    """
    type: Literal['payment.cancelled_externally']
    """
    What happened.
    """
    version: int
    """
    The record's. Keep the highest that you have seen.
    """


class InvoiceEvent(TypedDict):
    data: InvoiceEventData
    eventId: str
    """
    The same on every delivery.
    """
    timestamp: str
    """
    When it happened.
    """
    type: Literal['invoice.paid']
    """
    What happened.
    """
    version: int
    """
    The record's. Keep the highest that you have seen.
    """


Event: TypeAlias = (
    PaymentEvent
    | ExternalCancellationEvent
    | CancelEvent
    | InvoiceEvent
    | SubscriptionEvent
    | IncidentEvent
    | TestEvent
)
