from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeVar, cast, overload

from botocore.session import Session

from hanbeon import types as api
from hanbeon._errors import HanbeonError, StillPendingError
from hanbeon._target import target_of
from hanbeon._transport import Signer, Transport

Order = Literal["ASC", "DESC"]
Reply = TypeVar("Reply")


class Hanbeon:
    """The shop's API. It is safe to share between threads.

    Each call is sent again after a 5xx, a 429 or no answer, and takes effect once. One that is
    accepted but not finished returns its record as it stands: pass that to `wait`.

    Args:
        url: The stack's `ShopApiUrl`, or the local stack's URL. By default `HANBEON_URL`.
        sign: By default, requests to an `https` URL are signed and others are not.
        region: By default the one in the URL, or else `AWS_REGION` or the session's.
        session: Gives the credentials. By default a new one, with AWS's credential chain.
        tries: How often a request is sent before `UnavailableError`.
        timeout: In seconds, for one try. The API may take 30.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        sign: bool | None = None,
        region: str | None = None,
        session: Session | None = None,
        tries: int = 5,
        timeout: float = 35,
    ) -> None:
        url = (os.environ.get("HANBEON_URL", "") if url is None else url).strip()
        if not url.lower().startswith(("https://", "http://")):
            raise ValueError("url, or HANBEON_URL, must start with https:// or http://")
        signs = url.lower().startswith("https:") if sign is None else sign
        signer = Signer(url, region, session) if signs else None
        self._transport = Transport(url, signer, tries, timeout)

    def register_payment(self, payment_key: str, body: api.RegisterBody) -> api.PaymentView:
        """Registers an order's lines, so that they can be refunded by id."""
        return self._call(api.PaymentView, "PUT /v1/payments/{paymentKey}", [payment_key], body)

    def get_payment(self, payment_key: str) -> api.PaymentView:
        return self._call(api.PaymentView, "GET /v1/payments/{paymentKey}", [payment_key])

    def refund(
        self, payment_key: str, body: api.CancelBody, *, idempotency_key: str | None = None
    ) -> api.CancelView:
        """Refunds lines, units, an amount or all.

        Units or an amount can rightly be refunded twice, so they need `idempotency_key`: your own
        id of the claim, and never a new one for each try.
        """
        if body.get("preview"):
            raise HanbeonError("INVALID_REQUEST", "preview: call preview_refund")
        if body.get("amount") is not None or body.get("items") is not None:
            _require_key(idempotency_key)
        route = "POST /v1/payments/{paymentKey}/cancels"
        return self._call(api.CancelView, route, [payment_key], body, idempotency_key)

    def preview_refund(
        self, payment_key: str, body: api.CancelBody, *, idempotency_key: str | None = None
    ) -> api.CancelAnswer:
        """Moves nothing. Returns `preview` or, if this refund was asked for before, that."""
        route, preview = "POST /v1/payments/{paymentKey}/cancels", {**body, "preview": True}
        return self._call(api.CancelPreviewReply, route, [payment_key], preview, idempotency_key)

    def get_refund(self, payment_key: str, cancel_request_id: str) -> api.CancelView:
        route = "GET /v1/payments/{paymentKey}/cancels/{cancelRequestId}"
        return self._call(api.CancelView, route, [payment_key, cancel_request_id])

    def withdraw_refund(
        self, payment_key: str, cancel_request_id: str, body: api.WithdrawBody | None = None
    ) -> api.CancelView:
        """Takes back a refund that is queued or has failed."""
        route = "POST /v1/payments/{paymentKey}/cancels/{cancelRequestId}/withdraw"
        return self._call(api.CancelView, route, [payment_key, cancel_request_id], body)

    def put_plan(self, plan_id: str, body: api.PlanBody) -> api.PlanView:
        return self._call(api.PlanView, "PUT /v1/plans/{planId}", [plan_id], body)

    def get_plan(self, plan_id: str) -> api.PlanView:
        return self._call(api.PlanView, "GET /v1/plans/{planId}", [plan_id])

    def list_plans(
        self, *, order: Order | None = None, page_size: int | None = None
    ) -> Iterator[api.PlanView]:
        return self._list("/v1/plans", [], order, page_size)

    def put_coupon(self, coupon_id: str, body: api.CouponBody) -> api.CouponView:
        return self._call(api.CouponView, "PUT /v1/coupons/{couponId}", [coupon_id], body)

    def get_coupon(self, coupon_id: str) -> api.CouponView:
        return self._call(api.CouponView, "GET /v1/coupons/{couponId}", [coupon_id])

    def list_coupons(
        self, *, order: Order | None = None, page_size: int | None = None
    ) -> Iterator[api.CouponView]:
        return self._list("/v1/coupons", [], order, page_size)

    def subscribe(self, subscription_id: str, body: api.SignUpBody) -> api.SubscriptionView:
        """Signs a customer up under your own id, and charges unless it is a trial."""
        route = "PUT /v1/subscriptions/{id}"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def import_subscription(
        self, subscription_id: str, body: api.ImportBody
    ) -> api.SubscriptionView:
        """Adopts a subscription that is running elsewhere. It never charges."""
        route = "POST /v1/subscriptions/{id}/import"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def get_subscription(self, subscription_id: str) -> api.SubscriptionView:
        return self._call(api.SubscriptionView, "GET /v1/subscriptions/{id}", [subscription_id])

    def change_plan(self, subscription_id: str, body: api.ChangePlanBody) -> api.SubscriptionView:
        """Changes the plan, the seats or both. With `preview` it only says what that would cost."""
        route = "POST /v1/subscriptions/{id}/change-plan"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def set_billing_key(
        self, subscription_id: str, body: api.BillingKeyBody
    ) -> api.SubscriptionView:
        route = "PUT /v1/subscriptions/{id}/billing-key"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def set_contacts(self, subscription_id: str, body: api.ContactsBody) -> api.SubscriptionView:
        route = "PUT /v1/subscriptions/{id}/customer"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def set_coupon(self, subscription_id: str, body: api.SetCouponBody) -> api.SubscriptionView:
        route = "PUT /v1/subscriptions/{id}/coupon"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def remove_coupon(
        self, subscription_id: str, body: api.RemoveCouponBody | None = None
    ) -> api.SubscriptionView:
        route = "DELETE /v1/subscriptions/{id}/coupon"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def grant_credit(
        self, subscription_id: str, body: api.CreditBody, *, idempotency_key: str
    ) -> api.SubscriptionView:
        _require_key(idempotency_key)
        route = "POST /v1/subscriptions/{id}/credits"
        return self._call(api.SubscriptionView, route, [subscription_id], body, idempotency_key)

    def add_extra(
        self, subscription_id: str, body: api.ExtraBody, *, idempotency_key: str
    ) -> api.SubscriptionView:
        """Bills something besides the plan, now or on the next invoice."""
        _require_key(idempotency_key)
        route = "POST /v1/subscriptions/{id}/extras"
        return self._call(api.SubscriptionView, route, [subscription_id], body, idempotency_key)

    def move_trial_end(self, subscription_id: str, body: api.TrialBody) -> api.SubscriptionView:
        route = "POST /v1/subscriptions/{id}/trial"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def record_consent(self, subscription_id: str, body: api.ConsentBody) -> api.SubscriptionView:
        """Records the customer's consent to the upcoming invoice."""
        route = "POST /v1/subscriptions/{id}/consent"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def recover_subscription(
        self, subscription_id: str, body: api.RecoverBody | None = None
    ) -> api.SubscriptionView:
        """Charges a past-due subscription now."""
        route = "POST /v1/subscriptions/{id}/recover"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def pause_subscription(
        self, subscription_id: str, body: api.PauseBody | None = None
    ) -> api.SubscriptionView:
        route = "POST /v1/subscriptions/{id}/pause"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def resume_subscription(
        self, subscription_id: str, body: api.ResumeBody | None = None
    ) -> api.SubscriptionView:
        """Ends a pause, or takes back a pause or a cancel that waits for the period's end."""
        route = "POST /v1/subscriptions/{id}/resume"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def cancel_subscription(
        self, subscription_id: str, body: api.CancelSubscriptionBody
    ) -> api.SubscriptionView:
        route = "POST /v1/subscriptions/{id}/cancel"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def restart_subscription(
        self, subscription_id: str, body: api.RestartBody
    ) -> api.SubscriptionView:
        """Starts a cancelled subscription again, under its id."""
        route = "POST /v1/subscriptions/{id}/restart"
        return self._call(api.SubscriptionView, route, [subscription_id], body)

    def list_invoices(
        self, subscription_id: str, *, order: Order | None = None, page_size: int | None = None
    ) -> Iterator[api.InvoiceView]:
        return self._list("/v1/subscriptions/{id}/invoices", [subscription_id], order, page_size)

    def get_upcoming_invoice(self, subscription_id: str) -> api.InvoiceView:
        route = "GET /v1/subscriptions/{id}/invoices/upcoming"
        return self._call(api.InvoiceView, route, [subscription_id])

    def list_periods(
        self, subscription_id: str, *, order: Order | None = None, page_size: int | None = None
    ) -> Iterator[api.PeriodView]:
        return self._list("/v1/subscriptions/{id}/periods", [subscription_id], order, page_size)

    def list_customer_subscriptions(
        self, customer_id: str, *, order: Order | None = None, page_size: int | None = None
    ) -> Iterator[api.SubscriptionSummary]:
        return self._list(
            "/v1/customers/{customerId}/subscriptions", [customer_id], order, page_size
        )

    def get_customer_payments(self, customer_id: str) -> api.SearchResults:
        """The customer's newest payments."""
        route = "GET /v1/customers/{customerId}/payments"
        return self._call(api.SearchResults, route, [customer_id])

    @overload
    def wait(self, record: api.CancelView, *, timeout: float = 120) -> api.CancelView: ...
    @overload
    def wait(
        self, record: api.SubscriptionView, *, timeout: float = 120
    ) -> api.SubscriptionView: ...
    def wait(self, record: Any, *, timeout: float = 120) -> api.CancelView | api.SubscriptionView:
        """Follows a refund, or a subscription's charge or refund, until it has settled.

        It ends as the call would have had it been answered at once: with the record, or with the
        failure raised.
        """
        if "cancelRequestId" in record:
            return self._wait_for_refund(record, _Poller(timeout))
        return self._wait_for_subscription(record, _Poller(timeout))

    def _wait_for_refund(self, cancel: api.CancelView, poller: _Poller) -> api.CancelView:
        while cancel["status"] == "PENDING":
            poller.pause(cancel=cancel)
            cancel = self.get_refund(cancel["paymentKey"], cancel["cancelRequestId"])
        if cancel["status"] == "FAILED" and (failure := cancel.get("failure")):
            doubts = failure.get("doubts")
            raise HanbeonError(failure["code"], failure["message"], doubts=doubts, cancel=cancel)
        return cancel

    def _wait_for_subscription(
        self, asked: api.SubscriptionView, poller: _Poller
    ) -> api.SubscriptionView:
        """It only reads: to repeat the request would be a new try at a card that has declined."""
        now, subscription_id = asked, asked["subscriptionId"]
        while now.get("openCharge") or now.get("refundStatus") == "PENDING":
            poller.pause(subscription=now)
            now = self.get_subscription(subscription_id)
        if not asked.get("openCharge") or not (invoice_id := asked.get("invoiceId")):
            return now
        for invoice in self.list_invoices(subscription_id, order="DESC"):
            if invoice.get("invoiceId") != invoice_id:
                continue
            failure = invoice.get("failure")
            detail = failure["message"] if failure else f"the invoice is {invoice['status']}"
            if invoice["status"] == "UNPAID":
                raise HanbeonError("PAYMENT_DECLINED", detail, subscription=now)
            if invoice["status"] == "VOID" and now["status"] == "CANCELLED":
                raise HanbeonError("SUBSCRIPTION_ENDED", detail, subscription=now)
            break
        return {**now, "invoiceId": invoice_id}

    def _call(
        self,
        _reply: type[Reply],
        route: str,
        ids: Sequence[str],
        body: object = None,
        key: str | None = None,
    ) -> Reply:
        if key is not None and not re.fullmatch(r"[ -~]+", key):
            detail = "idempotency_key: must be printable ASCII, and not empty"
            raise HanbeonError("INVALID_REQUEST", detail)
        method, path = route.split()
        return cast(Reply, self._transport.send(method, target_of(path, ids, {}), body, key))

    def _list(
        self, path: str, ids: Sequence[str], order: Order | None, page_size: int | None
    ) -> Iterator[Any]:
        query: dict[str, object] = {"order": order, "limit": page_size}
        while True:
            page = self._transport.send("GET", target_of(path, ids, query), None, None)
            yield from page["items"]
            if not page["nextCursor"]:
                return
            query["cursor"] = page["nextCursor"]


def _require_key(key: str | None) -> None:
    if not key:
        detail = "give idempotency_key: your own id of the claim, credit or extra"
        raise HanbeonError("IDEMPOTENCY_KEY_REQUIRED", detail)


class _Poller:
    """A pause that grows to the API's `Retry-After`, and raises once the time is up."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self._deadline, self._pause = timeout, time.monotonic() + timeout, 0.25

    def pause(
        self,
        *,
        cancel: api.CancelView | None = None,
        subscription: api.SubscriptionView | None = None,
    ) -> None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            detail = f"it has not settled in {self._timeout} s, and Hanbeon will finish it"
            raise StillPendingError(
                "STILL_PENDING", detail, cancel=cancel, subscription=subscription
            )
        self._pause = min(2 * self._pause, 5)
        time.sleep(min(self._pause, left))
