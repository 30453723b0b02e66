from typing import Literal

from hanbeon.types import CancelView, Doubt, ProblemCode, SubscriptionView

ErrorCode = ProblemCode | Literal["GATEWAY_REJECTED", "STILL_PENDING"]
"""`GATEWAY_REJECTED` is API Gateway's own answer: the signature, policy, region or URL is wrong."""


class HanbeonError(Exception):
    """Branch on `code`. Unless it is a subclass, the request was refused or has failed."""

    def __init__(
        self,
        code: ErrorCode,
        detail: str,
        *,
        status: int | None = None,
        doubts: list[Doubt] | None = None,
        cancel: CancelView | None = None,
        subscription: SubscriptionView | None = None,
    ) -> None:
        # As its arguments, so that a task queue can pickle it.
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.status = status
        """The HTTP status, if the error came as an answer."""
        self.doubts = doubts or []
        """With `POSSIBLE_DUPLICATE`. Show them to a person, and never acknowledge them unseen."""
        self.cancel = cancel
        """The refund that failed, or that stands in the way."""
        self.subscription = subscription

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


class UnavailableError(HanbeonError):
    """Every try went unanswered, so the request may have been stored. Make the same call again."""


class StillPendingError(HanbeonError):
    """`wait` ran out of time. Hanbeon goes on by itself, and sends an event when it is done."""
